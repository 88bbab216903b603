"""The rules of each task: which trial comes next and what an answer earns. No files, screens or clocks."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..records.schema import MOST_TRIALS, format_times
from ..records.writer import Identity
from ..stimuli.canoe import CanoeSettings, CanoeTrial
from ..stimuli.clicks import ClicksSettings, ClicksTrial
from ..stimuli.trial import Response, side_name

Row = dict[str, Any]


@dataclass(frozen=True)
class Plan:
    trial: int
    block: int  # 0 for practice
    stimulus: Any


class Protocol(ABC):
    """Its state follows from the rows played so far, so a resumed session is the one that was interrupted."""

    def __init__(self, settings: Any, identity: Identity, rows: Iterable[Row] = ()) -> None:
        self.settings, self.identity = settings, identity
        self.constant = identity.columns | {"design": settings.design}
        self.rows: list[Row] = []
        self.total, self.block, self.block_used = 0, 1, 0.0
        for row in rows:
            self._count(row)

    @abstractmethod
    def _draw(self, rng: np.random.Generator, block: int) -> Any: ...

    @abstractmethod
    def _judge(self, plan: Plan, response: Response) -> Row: ...

    @abstractmethod
    def _worth(self, row: Row) -> tuple[int, float, float]:
        """A trial's points, what it uses of its block, and how much a block holds."""

    def _count(self, row: Row) -> None:
        self.rows.append(row)
        if not row["practice"]:
            points, used, length = self._worth(row)
            self.total, self.block_used = self.total + points, self.block_used + used
            if self.block_used >= length:
                self.block, self.block_used = self.block + 1, 0.0

    @property
    def finished(self) -> bool:
        return self.block > self.settings.blocks or len(self.rows) == MOST_TRIALS

    def next_trial(self) -> Plan | None:
        if self.finished:
            return None
        trial = len(self.rows) + 1
        block = self.block if trial > self.settings.practice_trials else 0
        return Plan(trial, block, self._draw(np.random.default_rng([self.identity.seed or 0, trial]), block))

    def score(self, plan: Plan, response: Response) -> Row:
        row = self.constant | {"trial": plan.trial, "block": plan.block, "practice": int(plan.block == 0)}
        row |= (
            {"correct_side": side_name(plan.stimulus.correct_right)} | response.measured | self._judge(plan, response)
        )
        self._count(row)
        row["total"] = self.total
        return row


class CanoeProtocol(Protocol):
    settings: CanoeSettings

    def cue(self, hard: bool) -> str | None:
        """The circle means easy for odd-numbered participants. An ID without digits gets a parity from its hash."""
        name = self.identity.participant
        digits = [int(c) for c in name if c.isdigit()] or hashlib.sha256(name.encode()).digest()
        return ("triangle", "circle")[(digits[-1] + hard) % 2] if self.settings.task == "a" else None

    def _draw(self, rng: np.random.Generator, block: int) -> CanoeTrial:
        return CanoeTrial.draw(self.settings, rng)

    def _worth(self, row: Row) -> tuple[int, float, float]:
        return row["coins"], row["duration"], self.settings.block_s

    def _judge(self, plan: Plan, response: Response) -> Row:
        trial: CanoeTrial = plan.stimulus
        _, stake, wait = self.settings.stakes(trial.hard)
        keyed = response.side is not None and response.rt <= trial.end_s
        rt = round(response.rt if keyed else trial.end_s, 6)
        ended_by = "key" if keyed else "flag" if trial.end_s < self.settings.deadline_s else "timeout"
        position = response.measured.get("position", trial.position(rt)) if keyed else trial.position(rt)
        choice = response.side if keyed else side_name(position > 0) if ended_by == "flag" else None
        correct = choice == side_name(trial.correct_right)
        return {
            "condition": "hard" if trial.hard else "easy",
            "choice": choice,
            "correct": int(correct),
            "rt": rt,
            "ended_by": ended_by,
            "anticipated": int(response.anticipated),
            "position": round(position, 3),
            "coins": stake if correct else -stake,
            "duration": round(rt + self.settings.fixed_s + (0 if correct else wait), 6),
            "block_time": round(self.block_used, 6),
            "cue": self.cue(trial.hard),
            "steps": np.where(trial.steps > 0, b"R", b"L").tobytes().decode(),
        }


class ClicksProtocol(Protocol):
    settings: ClicksSettings
    sample_rate = 48_000  # a real rig sets its device's

    def _draw(self, rng: np.random.Generator, block: int) -> ClicksTrial:
        difficulty = 1.0 if block else (len(self.rows) + 1) / self.settings.practice_trials
        return ClicksTrial.draw(self.settings, rng, block, difficulty, self.sample_rate)

    def _worth(self, row: Row) -> tuple[int, float, float]:
        return row["correct"], 1, self.settings.trials_per_block

    def _judge(self, plan: Plan, response: Response) -> Row:
        trial: ClicksTrial = plan.stimulus
        keyed = response.side is not None and response.rt <= self.settings.deadline_s
        ended_by = "timeout" if not keyed else "early" if response.rt < 0 else "key"
        copied = ("condition", "duration", "rate_high", "rate_low", "hazard_rate", "sample_rate")
        return {name: getattr(trial, name) for name in copied} | {
            "choice": response.side if keyed else None,
            "correct": int(ended_by == "key" and response.side == side_name(trial.correct_right)),
            "rt": round(response.rt, 6) if keyed else None,
            "ended_by": ended_by,
            "swap_times": format_times(trial.swaps),
            "left_clicks": format_times(trial.left),
            "right_clicks": format_times(trial.right),
        }


def protocol_for(settings: Any, identity: Identity, rows: Iterable[Row] = ()) -> Protocol:
    return (ClicksProtocol if settings.task == "clicks" else CanoeProtocol)(settings, identity, rows)
