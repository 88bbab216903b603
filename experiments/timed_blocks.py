"""Blocks of a set time, in which easy and hard trials win or lose coins: the columns, the rules and the screens."""

import hashlib
from functools import partial
from typing import TYPE_CHECKING, Literal, TypeVar

from ..records.schema import Flag, Row, Seconds
from ..stimuli import artwork
from ..stimuli.timed_blocks import TimedBlockSettings, coin, cue
from ..stimuli.trial import Response, Side, side_name
from .protocol import Cells, Protocol, Shown
from .rig.devices import Devices
from .rig.dialogue import Page
from .rig.stage import Screen, Stage

if TYPE_CHECKING:
    import pandas as pd

TaskSettings = TypeVar("TaskSettings", bound=TimedBlockSettings)
_COIN_ROOM_PX = 76


class TimedBlockRow(Row):
    condition: Literal["easy", "hard"]
    """`easy` or `hard`."""
    correct: Flag  # pyright: ignore[reportGeneralTypeIssues]
    rt: Seconds  # pyright: ignore[reportGeneralTypeIssues]
    """Seconds from the flip that showed the stimulus to the key's timestamp or, if no key ended the trial, its end."""
    anticipated: Flag
    """1 if the key was already down at onset. It then answers on the first frame."""
    coins: int
    """Coins won or lost."""
    duration: Seconds
    """All that the trial cost, in seconds: `rt`, the fixed phases and the wait after an error."""
    block_time: Seconds | None = None
    """Seconds of the block used before this trial. Pauses do not count."""
    cue: Literal["circle", "triangle"] | None = None
    """The cue shown, where conditions are cued."""
    cue_onset: float | None = None
    """The flip that showed the cue."""


def cue_for(participant: str, condition: str) -> str:
    """The circle means easy for odd-numbered participants. An ID without digits gets a parity from its hash."""
    digits = [int(c) for c in participant if c.isdigit()] or hashlib.sha256(participant.encode()).digest()
    return "circle" if (digits[-1] % 2 == 1) == (condition == "easy") else "triangle"


class TimedBlocks(Protocol[TaskSettings, Shown, TimedBlockRow]):
    def unanswered(self, stimulus: Shown) -> tuple[str, Side | None]:
        """What ends a trial that no key does, and the choice that this counts as."""
        return "timeout", None

    def judge(self, stimulus: Shown, response: Response) -> Cells:
        settings, limit = self.settings, self.time_limit(stimulus)
        keyed = response.side is not None and response.rt <= limit
        ended_by, choice = ("key", response.side) if keyed else self.unanswered(stimulus)
        rt, correct = round(response.rt if keyed else limit, 6), choice == side_name(stimulus.correct_right)
        stakes = settings.stakes(stimulus.condition, self.block)
        jitter = self.blank_s(len(self.rows) + 1) - settings.blank_s
        return {
            "choice": choice,
            "correct": int(correct),
            "rt": rt,
            "ended_by": ended_by,
            "anticipated": int(response.anticipated),
            "coins": stakes.gain if correct else -stakes.loss,
            "duration": round(rt + settings.fixed_s + jitter + (0 if correct else stakes.error_wait_s), 6),
            "block_time": round(self.block_used, 6),
            "cue": cue_for(self.identity.participant, stimulus.condition) if settings.cued else None,
        }

    def unplayed(self) -> Cells:
        return super().unplayed() | {"correct": 0, "rt": 0, "coins": 0, "duration": 0}

    def points(self, row: TimedBlockRow) -> int:
        return row.coins

    def cost(self, row: TimedBlockRow) -> float:
        return row.duration

    @property
    def block_length(self) -> float:
        return self.settings.block_s

    @classmethod
    def length_played(cls, trials: "pd.DataFrame") -> Cells:
        blocks = trials.groupby(["participant", "block"])["duration"]
        return {"block_s": min(float((blocks.sum() - blocks.last() / 2).median()), 3600)}


class TimedBlockScreens(Stage[TaskSettings, Shown, TimedBlockRow]):
    # Holding a key through the cue is how people answer as fast as can be.
    held_keys_answer = True

    def __init__(self, settings: TaskSettings, devices: Devices) -> None:
        super().__init__(settings, devices)
        self.cues = {name: self.display.picture(cue(name)) for name in ("circle", "triangle")}
        self.coin = self.display.picture(coin())

    def _both_cues(self) -> None:
        self.cues["circle"](-130, -195)
        self.cues["triangle"](130, -195)

    def _stakes(self, block: int) -> Page:
        easy, hard = (self.settings.stakes(condition, block) for condition in ("easy", "hard"))
        words = {"easy_coins": easy.gain, "easy_loss": easy.loss, "hard_coins": hard.gain, "hard_loss": hard.loss}
        words |= {"easy_wait_s": easy.error_wait_s, "hard_wait_s": hard.error_wait_s}
        text = self.settings.text.payoffs if self.settings.payoffs else self.settings.text.stakes
        return Page(self.say(text, **words), partial(self.coin, 0, -190))

    def task_pages(self) -> list[Page]:
        cues = self.settings.text.cues if self.settings.cued else ""
        return [*super().task_pages(), self._stakes(1), Page(self.say(cues), self._both_cues)]

    def rules(self) -> list[str]:
        return [*super().rules(), self.settings.text.error_waits if self.settings.longest_wait_s else ""]

    def announce(self, block: int, resumed: bool) -> None:
        stakes = self.settings.stakes
        changed = any(stakes(condition, block) != stakes(condition, block - 1) for condition in ("easy", "hard"))
        if self.settings.payoffs and (changed or resumed):
            self.leaf_through([self._stakes(block)])

    def lead_in(self, stimulus: Shown) -> dict[str, Screen]:
        screens = super().lead_in(stimulus)
        if self.settings.cued:
            shown = cue_for(self.protocol.identity.participant, stimulus.condition)
            screens["cue"] = Screen(self.cues[shown], self.settings.cue_s)
        return screens

    def aftermath(self, row: TimedBlockRow) -> list[Screen]:
        settings, text, label = self.settings, self.settings.text, self.display.label
        said = self.say(text.gain if row.correct else text.loss, coins=abs(row.coins))
        amount = label(said, 52, artwork.GOOD if row.correct else artwork.BAD, 800, 120)
        total = self.say(text.practice_total if row.practice else text.total)

        def feedback() -> None:
            self.coin(-amount.width / 2)
            amount(_COIN_ROOM_PX / 2)
            self.display.write(self.say(text.too_slow) if row.ended_by == "timeout" else "", 110)
            self.display.write(total, -110)

        def wait() -> None:
            self.display.write(self.say(text.wait))
            self.display.write(total, -110)

        wait_s = 0 if row.correct else settings.stakes(row.condition, row.block).error_wait_s
        return [Screen(feedback, settings.feedback_s), Screen(wait, wait_s)]
