"""The settings and pictures of a task in timed blocks, whose easy and hard trials have different stakes."""

import math
from typing import ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field

from .artwork import Picture, ring
from .section import Section
from .settings import TIMEOUT_QUESTION, Question, Settings, Text, Texts


class Stakes(NamedTuple):
    gain: int
    loss: int
    error_wait_s: float

    @property
    def swing(self) -> int:
        """The coins that hang on being right."""
        return self.gain + self.loss


class BlockPayoffs(Section):
    """One block's. What is left out is as in the main settings, and a loss is then the same as its gain."""

    coins_easy: int | None = Field(default=None, ge=0, le=1000)
    coins_hard: int | None = Field(default=None, ge=0, le=1000)
    loss_easy: int | None = Field(default=None, ge=0, le=1000)
    loss_hard: int | None = Field(default=None, ge=0, le=1000)
    error_wait_easy_s: float | None = Field(default=None, ge=0, le=60)
    error_wait_hard_s: float | None = Field(default=None, ge=0, le=60)


_UNCHANGED = BlockPayoffs()
TIME_QUESTION = Question(
    ask="What if you answer faster?", correct="More trials fit into the block", wrong="The block ends sooner"
)


class TimedBlockTexts(Texts):
    OWN_WORDS: ClassVar[dict[str, tuple[str, ...]]] = {
        "gain": ("coins",),
        "loss": ("coins",),
        "payoffs": ("easy_loss", "hard_loss", "easy_wait_s", "hard_wait_s"),
    }

    stakes: Text = (
        "Some trials are worth {easy_coins} coins and others {hard_coins}. You win them if you are right and lose them "
        "if you are wrong.\n\nA block lasts {block_s} seconds however many trials you do. Win as many coins as you can."
    )
    """These texts may also use {easy_coins}, {hard_coins}, {block_s} and {error_wait_s}."""
    payoffs: Text = (
        "The stakes change from block to block. Next, some trials win {easy_coins} or lose {easy_loss}, and others win "
        "{hard_coins} or lose {hard_loss}. An error makes you wait {easy_wait_s} seconds in the first kind, and "
        "{hard_wait_s} in the second.\n\nA block lasts {block_s} seconds however many trials you do."
    )
    """With payoffs, this replaces the stakes, and is shown again whenever they change."""
    cues: Text = "Before each trial you will see one of these two signs.\nEach stands for one kind of trial."
    timeouts: Text = "If you give no answer within {deadline_s} seconds, that counts as an error and loses coins."
    error_waits: Text = (
        "An error can also make you wait for up to {error_wait_s} seconds, while the block's time runs on."
    )
    """Left out where errors cost no wait."""
    pay: Text = (
        "Coins become money. You receive {base_payment} for taking part, and {rate_money} more for every {rate_points} "
        "coins that you have at the end.\n\nIf you end below zero, you still receive {base_payment}."
    )
    questions: list[Question] = Field(default=[TIMEOUT_QUESTION, TIME_QUESTION], max_length=20)
    """The comprehension check. A wrong answer brings the instructions back. With [], there is none."""
    gain: Text = "+{coins}"
    loss: Text = "−{coins}"
    wait: Text = "Please wait"
    total: Text = "Coins: {total}"
    practice_total: Text = "Practice: these coins do not count"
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
    payoffs: list[BlockPayoffs] | None = Field(default=None, min_length=1, max_length=1000)
    """Other coins, losses and waits, block by block; the list repeats."""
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
        """What a trial takes besides the decision and the wait after an error, on average if the blank is jittered."""
        return self.fixation_s + self.cue_s + self.feedback_s + self.blank_s

    def stakes(self, condition: str, block: int = 1) -> Stakes:
        """Practice, which is block 0, has the first block's."""
        own = self.payoffs[max(block - 1, 0) % len(self.payoffs)] if self.payoffs else _UNCHANGED
        if condition == "hard":
            usual, changed = (
                (self.coins_hard, self.error_wait_hard_s),
                (own.coins_hard, own.loss_hard, own.error_wait_hard_s),
            )
        else:
            usual, changed = (
                (self.coins_easy, self.error_wait_easy_s),
                (own.coins_easy, own.loss_easy, own.error_wait_easy_s),
            )
        (usual_gain, usual_wait_s), (gain, loss, wait_s) = usual, changed
        gain = usual_gain if gain is None else gain
        return Stakes(gain, gain if loss is None else loss, usual_wait_s if wait_s is None else wait_s)

    def by_block(self) -> list[Self]:
        """For each block of the cycle, settings with its payoffs throughout."""
        return [self.model_copy(update={"payoffs": [own]}) for own in self.payoffs] if self.payoffs else [self]

    @property
    def longest_wait_s(self) -> float:
        return max(own.stakes(name).error_wait_s for own in self.by_block() for name in self.condition_names())

    def most_trials(self) -> int:
        return self.practice_length + self.blocks * math.ceil(
            self.block_s / (self.fixed_s - (self.blank_jitter_s or 0))
        )

    def condition_names(self) -> list[str]:
        return ["easy", "hard"]

    def words(self) -> dict[str, float]:
        coins = {"easy_coins": self.coins_easy, "hard_coins": self.coins_hard}
        return super().words() | coins | {"block_s": self.block_s, "error_wait_s": self.longest_wait_s}


def cue(name: str) -> Picture:
    return [("#0072b2", ring(55))] if name == "circle" else [("#e69f00", ring(72, 3) - np.array([0, 14]))]


def coin() -> Picture:
    return [("#b98a00", ring(34)), ("#f5c518", ring(30)), ("#d9a400", ring(21)), ("#f5c518", ring(18))]
