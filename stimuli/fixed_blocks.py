"""The settings of a task whose blocks hold a set number of trials, each of which is right or wrong."""

from typing import ClassVar

from pydantic import Field

from .settings import Settings, Text, Texts


class FixedBlockTexts(Texts):
    correct: Text = "Correct"
    wrong: Text = "Wrong"


class FixedBlockSettings(Settings):
    INCIDENTAL: ClassVar[set[str]] = Settings.INCIDENTAL | {"trials_per_block"}
    PILOT: ClassVar[dict[str, float]] = {"blocks": 2, "trials_per_block": 10, "practice_trials": 3}

    trials_per_block: int = Field(default=60, ge=1, le=10_000)
    text: FixedBlockTexts = FixedBlockTexts()

    def most_trials(self) -> int:
        return self.practice_length + self.blocks * self.trials_per_block
