"""The rules of a task: which trial comes next and what an answer earns. No files, screens or clocks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from ..records.schema import INTERRUPTED, Row
from ..records.writer import Identity
from ..stimuli.settings import MOST_TRIALS, Settings
from ..stimuli.trial import Response, Stimulus, side_name

if TYPE_CHECKING:
    import pandas as pd

_MOST_REDRAWS = 200
Cells = dict[str, object]
TaskSettings = TypeVar("TaskSettings", bound=Settings)
Shown = TypeVar("Shown", bound=Stimulus)
TaskRow = TypeVar("TaskRow", bound=Row)


@dataclass(frozen=True)
class Plan(Generic[Shown]):
    trial: int
    block: int  # 0 for practice
    stimulus: Shown


class Protocol(ABC, Generic[TaskSettings, Shown, TaskRow]):
    """Its state follows from the rows played so far, so a resumed session is the one that was interrupted.

    A subclass must therefore keep no state of its own, and draw all that is random from the generator it is given.
    """

    def __init__(
        self, settings: TaskSettings, row_type: type[TaskRow], identity: Identity, rows: Iterable[TaskRow] = ()
    ) -> None:
        self.settings, self.row_type, self.identity = settings, row_type, identity
        self.constant = identity.columns | {"design": settings.design}
        self.rows: list[TaskRow] = []
        self.total, self.block, self.block_used, self.practised = 0, 1, 0.0, 0
        for row in rows:
            self._count(row)

    @abstractmethod
    def draw(self, rng: np.random.Generator, block: int) -> Shown:
        """The next stimulus. `block` is 0 in practice."""

    def columns(self, stimulus: Shown) -> Cells:
        """What the row records of the stimulus, besides its condition and correct side."""
        return {}

    @abstractmethod
    def judge(self, stimulus: Shown, response: Response) -> Cells:
        """What the row records of the response: at least choice, correct, rt and ended_by."""

    @abstractmethod
    def points(self, row: TaskRow) -> int: ...

    @abstractmethod
    def cost(self, row: TaskRow) -> float:
        """What the trial uses of `block_length`."""

    @property
    @abstractmethod
    def block_length(self) -> float: ...

    @classmethod
    @abstractmethod
    def length_played(cls, trials: "pd.DataFrame") -> Cells:
        """The setting that gives blocks as long as these, which the design does not record."""

    def time_limit(self, stimulus: Shown) -> float:
        """When the trial ends if no key is pressed."""
        return self.settings.deadline_s

    def unplayed(self) -> Cells:
        """What the row of an interrupted trial holds, where that differs from a timeout's."""
        return {"ended_by": INTERRUPTED, "choice": None}

    def blank_s(self, trial: int) -> float:
        """Jitter has a generator of its own, so that a seed gives the same stimuli with it and without."""
        usual, jitter = self.settings.blank_s, self.settings.blank_jitter_s
        if not jitter:
            return usual
        return round(usual + np.random.default_rng([self.identity.seed or 0, trial, 1]).uniform(-jitter, jitter), 4)

    def _count(self, row: TaskRow) -> None:
        self.rows.append(row)
        if row.ended_by == INTERRUPTED:
            return
        if row.practice:
            self.practised += 1
            return
        self.total, self.block_used = self.total + self.points(row), self.block_used + self.cost(row)
        if self.block_used >= self.block_length:
            self.block, self.block_used = self.block + 1, 0.0

    @property
    def finished(self) -> bool:
        return self.block > self.settings.blocks or len(self.rows) == MOST_TRIALS

    def next_trial(self) -> Plan[Shown] | None:
        if self.finished:
            return None
        trial = len(self.rows) + 1
        block = self.block if self.practised >= self.settings.practice_length else 0
        stimulus = self.draw(rng := np.random.default_rng([self.identity.seed or 0, trial]), block)
        # A broken trial comes again in the same condition, or hiding the window would skip those that pay little.
        for _ in range(_MOST_REDRAWS if self.rows and self.rows[-1].ended_by == INTERRUPTED else 0):
            if stimulus.condition != self.rows[-1].condition:
                stimulus = self.draw(rng, block)
        return Plan(trial, block, stimulus)

    def score(self, plan: Plan[Shown], response: Response) -> TaskRow:
        stimulus = plan.stimulus
        cells = self.constant | {"trial": plan.trial, "block": plan.block, "practice": int(plan.block == 0)}
        cells |= {"condition": stimulus.condition, "correct_side": side_name(stimulus.correct_right)}
        cells |= {"blank": self.blank_s(plan.trial) if self.settings.blank_jitter_s else None}
        cells |= {**self.columns(stimulus), **response.measured, **self.judge(stimulus, response)}
        row = self.row_type.of(cells | self.unplayed() if response.interrupted else cells)
        self._count(row)
        row.total, row.last_trial = self.total, int(self.finished)
        return row
