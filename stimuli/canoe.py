"""The canoe task's settings and paths. Positions are in task pixels, right positive."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from .settings import Settings, Text, Texts


class CanoeTexts(Texts):
    instructions: Text = (
        "A canoe is heading for one of two flags, but the water keeps pushing it back and forth.\n\n"
        "Press {left} if you think it is heading left, and {right} if right.\n\n"
        "Answer whenever you like, within {deadline_s} seconds. The longer you watch, the surer you can be."
    )
    stakes: Text = (
        "Some trials are worth {easy_coins} coins and others {hard_coins}. You win them if you are right and lose them "
        "if you are wrong.\n\nA block lasts {block_s} seconds however many trials you do. Win as many coins as you can."
    )
    cues: Text = "Before each trial you will see one of these two signs.\nEach stands for one kind of trial."
    gain: Text = "+{coins}"
    loss: Text = "−{coins}"
    wait: Text = "Please wait"
    total: Text = "Coins: {total}"
    rest: Text = "Block {block} of {blocks} is done.\n\nCoins so far: {total}\n\nRest for as long as you like."
    goodbye: Text = "That was the last trial. Thank you!\n\nCoins: {total}\nYou have earned {payment}."


class CanoeSettings(Settings):
    INCIDENTAL: ClassVar[set[str]] = Settings.INCIDENTAL | {"block_s"}
    PILOT: ClassVar[dict[str, Any]] = {"blocks": 2, "block_s": 35.0, "practice_trials": 2}

    task: Literal["a", "b"] = "a"  # pyright: ignore[reportIncompatibleVariableOverride]
    blocks: int = Field(default=40, ge=1, le=1000)
    block_s: float = Field(default=60.0, gt=0, le=3600)
    """No trial starts after this much of a block; a started one finishes."""
    easy_share: float = Field(default=0.5, ge=0, le=1)
    p_easy: float = Field(default=0.65, ge=0.5, le=1)
    """The probability that a step goes towards the correct flag."""
    p_hard: float = Field(default=0.51, ge=0.5, le=1)
    coins_easy: int = Field(default=20, ge=0, le=1000)
    """Won by a correct answer and lost by an error."""
    coins_hard: int = Field(default=1, ge=0, le=1000)
    error_wait_easy_s: float = Field(default=3.0, ge=0, le=60)
    error_wait_hard_s: float = Field(default=0.0, ge=0, le=60)
    step_px: float = Field(default=45.0, ge=1, le=500)
    step_s: float = Field(default=0.5, ge=0.05, le=5)
    flag_px: float = Field(default=420.0, gt=0, le=2000)
    """Reaching a flag ends the trial as a choice of that side."""
    deadline_s: float = Field(default=15.0, gt=0, le=60)
    """No answer by then is scored as an error."""
    fixation_s: float = Field(default=1.5, ge=0.05, le=60)
    cue_s: float = Field(default=1.0, ge=0, le=60)
    """Experiment B has no cue."""
    feedback_s: float = Field(default=0.5, ge=0.05, le=60)
    blank_s: float = Field(default=1.05, ge=0, le=60)
    text: CanoeTexts = CanoeTexts()

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_b(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {"blocks": 35, "p_easy": 0.75, "cue_s": 0.0} | values if values.get("task") == "b" else values

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if (self.cue_s > 0) != (self.task == "a"):
            raise ValueError("cue_s must be above 0 in Experiment A, and 0 in Experiment B")
        if self.flag_px <= self.step_px or self.deadline_s < self.step_s:
            raise ValueError("flag_px must exceed step_px, and deadline_s be at least step_s")
        return self

    @property
    def fixed_s(self) -> float:
        """What a trial takes besides the decision and the wait after an error."""
        return self.fixation_s + self.cue_s + self.feedback_s + self.blank_s

    @property
    def n_steps(self) -> int:
        return math.ceil(self.deadline_s / self.step_s - 1e-9)

    def stakes(self, hard: bool) -> tuple[float, int, float]:
        """A condition's step probability, coins and wait after an error."""
        if hard:
            return self.p_hard, self.coins_hard, self.error_wait_hard_s
        return self.p_easy, self.coins_easy, self.error_wait_easy_s


def steps_of(letters: str) -> np.ndarray:
    """A row's `LRRL` as −1 for left and 1 for right."""
    return np.where(np.frombuffer(letters.encode(), "S1") == b"R", 1, -1)


@dataclass(frozen=True)
class CanoeTrial:
    settings: CanoeSettings
    hard: bool
    correct_right: bool
    steps: np.ndarray

    @classmethod
    def draw(cls, settings: CanoeSettings, rng: np.random.Generator) -> "CanoeTrial":
        draws = rng.random(settings.n_steps + 2)
        hard, right = bool(draws[0] >= settings.easy_share), bool(draws[1] < 0.5)
        return cls(settings, hard, right, np.where((draws[2:] < settings.stakes(hard)[0]) == right, 1, -1))

    @cached_property
    def corners(self) -> list[float]:
        return [0.0, *(self.steps.cumsum() * self.settings.step_px).tolist()]

    def position(self, t: float) -> float:
        steps = max(t, 0) / self.settings.step_s
        done = min(int(steps), len(self.steps) - 1)
        return self.corners[done] + (steps - done) * (self.corners[done + 1] - self.corners[done])

    @cached_property
    def end_s(self) -> float:
        """When the trial ends if no key is pressed: at a flag, or at the deadline."""
        s = self.settings
        for step, x in enumerate(self.corners):
            if abs(x) >= s.flag_px:
                return min((step - (abs(x) - s.flag_px) / s.step_px) * s.step_s, s.deadline_s)
        return s.deadline_s
