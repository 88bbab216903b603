"""The canoe task's settings and paths. Positions are in task pixels, right positive."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from .settings import TIMEOUT_QUESTION, Pages, Question, Text
from .timed_blocks import TIME_QUESTION, TimedBlockSettings, TimedBlockTexts

_FLAG_QUESTION = Question(
    ask="What if the canoe reaches a flag first?",
    correct="That side counts as my answer",
    wrong="The trial starts again",
)


class CanoeTexts(TimedBlockTexts):
    instructions: Pages = (
        "A canoe is heading for one of two flags, but the water keeps pushing it back and forth.\n\n"
        "Press {left} if you think it is heading left, and {right} if right.\n\n"
        "Answer whenever you like, within {deadline_s} seconds. The longer you watch, the surer you can be."
    )
    """One page, or a list of pages. The pages of rules and pay follow; an empty text is left out."""
    flags: Text = "If the canoe reaches a flag before you answer, that side counts as your answer."
    questions: list[Question] = Field(default=[_FLAG_QUESTION, TIMEOUT_QUESTION, TIME_QUESTION], max_length=20)
    """The comprehension check. A wrong answer brings the instructions back. With [], there is none."""


class CanoeSettings(TimedBlockSettings):
    ORDER: ClassVar[tuple[str, ...]] = (
        *("block_s", "easy_share", "p_easy", "p_hard", "coins_easy", "coins_hard"),
        *("error_wait_easy_s", "error_wait_hard_s", "step_px", "step_s", "flag_px"),
        *("deadline_s", "fixation_s", "cue_s", "feedback_s", "blank_s"),
    )

    task: str = "a"
    p_easy: float = Field(default=0.65, ge=0.5, le=1)
    """The probability that a step goes towards the correct flag."""
    p_hard: float = Field(default=0.51, ge=0.5, le=1)
    step_px: float = Field(default=45.0, ge=1, le=500)
    step_s: float = Field(default=0.5, ge=0.05, le=5)
    flag_px: float = Field(default=420.0, gt=0, le=2000)
    """Reaching a flag ends the trial as a choice of that side."""
    text: CanoeTexts = CanoeTexts()

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.flag_px <= self.step_px or self.deadline_s < self.step_s:
            raise ValueError("flag_px must exceed step_px, and deadline_s be at least step_s")
        return self

    def slips(self) -> Iterator[str]:
        yield from super().slips()
        if self.p_easy < self.p_hard:
            yield "p_easy is below p_hard, which would make the easy trials the harder ones. Swap them"

    @property
    def n_steps(self) -> int:
        return math.ceil(self.deadline_s / self.step_s - 1e-9)

    def p_towards(self, condition: str) -> float:
        return self.p_hard if condition == "hard" else self.p_easy


class SettingsOfA(CanoeSettings):
    cue_s: float = Field(default=1.0, gt=0, le=60)


class SettingsOfB(CanoeSettings):
    task: str = "b"
    blocks: int = Field(default=35, ge=1, le=1000)
    p_easy: float = Field(default=0.75, ge=0.5, le=1)
    """The probability that a step goes towards the correct flag."""
    cue_s: float = Field(default=0.0, ge=0, le=0)
    """Experiment B has no cue."""


def steps_of(letters: str) -> np.ndarray:
    """A row's `LRRL` as −1 for left and 1 for right. Any other letter is 0."""
    codes = np.frombuffer(letters.encode(), np.uint8)
    return (codes == ord("R")).astype(int) - (codes == ord("L"))


@dataclass(frozen=True)
class CanoeTrial:
    settings: CanoeSettings
    condition: str
    correct_right: bool
    steps: np.ndarray

    @classmethod
    def draw(cls, settings: CanoeSettings, rng: np.random.Generator) -> "CanoeTrial":
        draws = rng.random(settings.n_steps + 2)
        condition, right = "easy" if draws[0] < settings.easy_share else "hard", bool(draws[1] < 0.5)
        return cls(settings, condition, right, np.where((draws[2:] < settings.p_towards(condition)) == right, 1, -1))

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
