"""Blocks of a set number of trials, with a point for each correct answer: the rules and the screens."""

from typing import TYPE_CHECKING, TypeVar

from ..records.schema import Row
from ..stimuli import artwork
from ..stimuli.fixed_blocks import FixedBlockSettings
from ..stimuli.trial import Response, side_name
from .protocol import Cells, Protocol, Shown
from .rig.stage import Screen, Stage

if TYPE_CHECKING:
    import pandas as pd

TaskSettings = TypeVar("TaskSettings", bound=FixedBlockSettings)


class FixedBlocks(Protocol[TaskSettings, Shown, Row]):
    def judge(self, stimulus: Shown, response: Response) -> Cells:
        if response.side is None or response.rt > self.time_limit(stimulus):
            return {"choice": None, "correct": 0, "rt": None, "ended_by": "timeout"}
        correct = response.side == side_name(stimulus.correct_right)
        return {"choice": response.side, "correct": int(correct), "rt": round(response.rt, 6), "ended_by": "key"}

    def points(self, row: Row) -> int:
        return row.correct or 0

    def cost(self, row: Row) -> float:
        return 1

    @property
    def block_length(self) -> float:
        return self.settings.trials_per_block

    @classmethod
    def length_played(cls, trials: "pd.DataFrame") -> Cells:
        return {"trials_per_block": min(round(trials.groupby(["participant", "block"]).size().median()), 10_000)}


class FixedBlockScreens(Stage[TaskSettings, Shown, Row]):
    def verdict(self, row: Row) -> str:
        """The feedback. It is green if the trial earned points."""
        text = self.settings.text
        if row.ended_by == "timeout":
            return text.too_slow
        return text.correct if row.correct else text.wrong

    def aftermath(self, row: Row) -> list[Screen]:
        said, colour = self.say(self.verdict(row)), artwork.GOOD if self.protocol.points(row) > 0 else artwork.BAD
        return [Screen(lambda: self.display.write(said, 0, 40, colour), self.settings.feedback_s)]
