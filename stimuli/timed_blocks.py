"""The settings and pictures of a task in timed blocks, whose easy and hard trials have different stakes."""

from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from .artwork import Picture, ring
from .settings import Settings, Text, Texts


class Stakes(NamedTuple):
    coins: int
    error_wait_s: float


class TimedBlockTexts(Texts):
    OWN_WORDS: ClassVar[dict[str, tuple[str, ...]]] = {"gain": ("coins",), "loss": ("coins",)}

    stakes: Text = (
        "Some trials are worth {easy_coins} coins and others {hard_coins}. You win them if you are right and lose them "
        "if you are wrong.\n\nA block lasts {block_s} seconds however many trials you do. Win as many coins as you can."
    )
    """These texts may also use {easy_coins}, {hard_coins} and {block_s}."""
    cues: Text = "Before each trial you will see one of these two signs.\nEach stands for one kind of trial."
    gain: Text = "+{coins}"
    loss: Text = "−{coins}"
    wait: Text = "Please wait"
    total: Text = "Coins: {total}"
    rest: Text = "Block {block} of {blocks} is done.\n\nCoins so far: {total}\n\nRest for as long as you like."
    goodbye: Text = "That was the last trial. Thank you!\n\nCoins: {total}\nYou have earned {payment}."


class TimedBlockSettings(Settings):
    INCIDENTAL: ClassVar[set[str]] = Settings.INCIDENTAL | {"block_s"}
    PILOT: ClassVar[dict[str, float]] = Settings.PILOT | {"block_s": 35.0}

    blocks: int = Field(default=40, ge=1, le=1000)
    block_s: float = Field(default=60.0, gt=0, le=3600)
    """No trial starts after this much of a block; a started one finishes."""
    easy_share: float = Field(default=0.5, ge=0, le=1)
    coins_easy: int = Field(default=20, ge=0, le=1000)
    """Won by a correct answer and lost by an error."""
    coins_hard: int = Field(default=1, ge=0, le=1000)
    error_wait_easy_s: float = Field(default=3.0, ge=0, le=60)
    error_wait_hard_s: float = Field(default=0.0, ge=0, le=60)
    deadline_s: float = Field(default=15.0, gt=0, le=60)
    """No answer by then is scored as an error."""
    fixation_s: float = Field(default=1.5, ge=0.05, le=60)
    cue_s: float = Field(default=1.0, ge=0, le=60)
    """With 0, nothing tells the participant the condition."""
    feedback_s: float = Field(default=0.5, ge=0.05, le=60)
    blank_s: float = Field(default=1.05, ge=0, le=60)
    text: TimedBlockTexts = TimedBlockTexts()

    @property
    def cued(self) -> bool:
        return self.cue_s > 0

    @property
    def fixed_s(self) -> float:
        """What a trial takes besides the decision and the wait after an error."""
        return self.fixation_s + self.cue_s + self.feedback_s + self.blank_s

    def stakes(self, condition: str) -> Stakes:
        if condition == "hard":
            return Stakes(self.coins_hard, self.error_wait_hard_s)
        return Stakes(self.coins_easy, self.error_wait_easy_s)

    def words(self) -> dict[str, float]:
        return super().words() | {"easy_coins": self.coins_easy, "hard_coins": self.coins_hard, "block_s": self.block_s}


def cue(name: str) -> Picture:
    return [("#0072b2", ring(55))] if name == "circle" else [("#e69f00", ring(72, 3) - np.array([0, 14]))]


def coin() -> Picture:
    return [("#b98a00", ring(34)), ("#f5c518", ring(30)), ("#d9a400", ring(21)), ("#f5c518", ring(18))]
