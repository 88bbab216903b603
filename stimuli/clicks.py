"""The dynamic clicks task's settings, click trains and waveforms."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Annotated, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from .fixed_blocks import FixedBlockSettings, FixedBlockTexts
from .levels import FULL_PEAK
from .section import Section
from .settings import Pages, Question, Text

HIGHEST_RATE_HZ = 200
LONGEST_SOUND_S = 10
Hazard = Annotated[float, Field(ge=0, le=100)]
Times = Sequence[float] | np.ndarray


def snr(rate_high: ArrayLike, rate_low: ArrayLike) -> np.ndarray:
    """S = (λ_high − λ_low)/√(λ_high + λ_low)"""
    return np.subtract(rate_high, rate_low) / np.sqrt(np.add(rate_high, rate_low))


def rates(snr: float, kappa: float) -> tuple[float, float]:
    """The high and low rates that have this S and κ = log(λ_high/λ_low)."""
    ratio = math.exp(kappa)
    low = snr**2 * (ratio + 1) / (ratio - 1) ** 2
    return ratio * low, low


class Condition(Section):
    name: str = Field(default="standard", pattern=r"^[A-Za-z][A-Za-z0-9_-]{0,31}$")
    rate_high: float = Field(gt=0, le=HIGHEST_RATE_HZ)
    rate_low: float = Field(gt=0)
    weight: float = Field(default=1.0, gt=0)
    hazard_rate: Hazard | None = None

    @property
    def kappa(self) -> float:
        return math.log(self.rate_high / self.rate_low)

    def rates(self, factor: float) -> tuple[float, float]:
        """With the same sum, and with κ multiplied by the factor."""
        if factor == 1:
            return self.rate_high, self.rate_low
        low = (self.rate_high + self.rate_low) / (1 + math.exp(min(factor * self.kappa, 10)))
        return round(self.rate_high + self.rate_low - low, 6), max(round(low, 6), 1e-6)  # as a file holds them

    @model_validator(mode="before")
    @classmethod
    def _from_snr(cls, values: object) -> object:
        if not isinstance(values, dict) or not {"snr", "kappa"} & set(values):
            return values
        rest = dict(values)
        given = rest.pop("snr", None), rest.pop("kappa", None)
        if {"rate_high", "rate_low"} & set(rest) or not all(isinstance(v, int | float) and 0 < v < 50 for v in given):
            raise ValueError("give either rate_high and rate_low, or snr and kappa (both between 0 and 50)")
        return rest | dict(zip(("rate_high", "rate_low"), rates(values["snr"], values["kappa"])))

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.rate_low >= self.rate_high:
            raise ValueError("rate_low must be below rate_high")
        return self


_QUESTIONS = [
    Question(
        ask="Which side do you choose?", correct="The faster side at the end", wrong="The faster side at the start"
    ),
    Question(ask="When do you answer?", correct="When the circle appears", wrong="As soon as I know"),
]


class ClicksTexts(FixedBlockTexts):
    volume: Text = (
        "Put on the headphones.\n\nPress {right} for louder and {left} for quieter, until the clicks are clear and "
        "comfortable."
    )
    fixed_volume: Text = "Put on the headphones."
    """In place of volume, where the rig fixes the level."""
    loudest: Text = "That is the loudest."
    ear_check: Text = "Which ear hears the clicks?\n\n{left} = left        {right} = right"
    replay: Text = "{next} plays them again"
    ear_check_failed: Text = (
        "That did not match.\n\nCheck that each side of the headphones is on the ear that it is made for, and that the "
        "computer's sound is not set to mono. Then try again."
    )
    instructions: Pages = (
        "You will hear clicks in both ears. One side clicks faster than the other, and the fast side can swap at any "
        "moment.\n\nWhich side was faster at the very end?\n\nWait until the cross turns into a circle. Then press "
        "{left} for left or {right} for right."
    )
    """One page, or a list of pages. The pages of rules and pay follow; an empty text is left out."""
    timeouts: Text = (
        "You have {deadline_s} seconds to answer once the circle appears. An answer before the circle, or none in "
        "time, counts as an error."
    )
    questions: list[Question] = Field(default=_QUESTIONS, max_length=20)
    """The comprehension check. A wrong answer brings the instructions back. With [], there is none."""
    staircase: Text = (
        "The next trials find the right level for you, and do not count towards your score.\n\nRest for as long as "
        "you like."
    )
    """Before a staircase, and after each block's worth of its trials."""
    too_early: Text = "Too early: wait for the circle"


class ClicksSettings(FixedBlockSettings):
    INCIDENTAL: ClassVar[set[str]] = FixedBlockSettings.INCIDENTAL | {"ear_checks", "staircase_trials"}
    PILOT: ClassVar[dict[str, float]] = FixedBlockSettings.PILOT | {"staircase_trials": 10}
    ORDER: ClassVar[tuple[str, ...]] = (
        *("trials_per_block", "ear_checks", "conditions", "hazard_rates", "min_duration_s", "max_duration_s"),
        *("start_click", "click_s", "lowest_tone_hz", "fixation_s", "deadline_s", "feedback_s", "blank_s"),
    )

    task: str = "clicks"
    practice_trials: int = Field(default=12, ge=0, le=200)
    """They go from easy to as hard as the task."""
    ear_checks: int = Field(default=6, ge=0, le=50)
    """Sounds in one ear that must all be placed rightly before the task starts."""
    conditions: list[Condition] = Field(default=[Condition(rate_high=20, rate_low=5)], min_length=1, max_length=50)
    """Interleaved at random by weight. Each has rate_high and rate_low in Hz, or snr and kappa,
    and may have a hazard_rate of its own."""
    hazard_rates: list[Hazard] = Field(default=[1.0], min_length=1, max_length=1000)
    """Swaps per second, block by block; the list repeats. 0 is the static task."""
    min_duration_s: float = Field(default=0.5, ge=0.01)
    """Durations are uniform between these two. Make them equal for a fixed one."""
    max_duration_s: float = Field(default=2.0, le=LONGEST_SOUND_S)
    staircase_accuracy: float | None = Field(default=None, ge=0.55, le=0.95)
    """If set, a staircase after practice finds the rates at which each person has this accuracy, such as 0.75.
    It moves each condition's two rates apart or together, and keeps their sum."""
    staircase_trials: int = Field(default=240, ge=10, le=2000)
    """From 10 to 2000. They count as practice."""
    start_click: bool = False
    """Begin each sound with a click in both ears."""
    click_s: float = Field(default=0.003, ge=0.001, le=0.02)
    lowest_tone_hz: float = Field(default=2000.0, ge=100, le=8000)
    """A click sums this tone and four octaves above it, as far as the device can play them."""
    fixation_s: float = Field(default=0.6, ge=0.3, le=60)
    deadline_s: float = Field(default=2.0, gt=0, le=60)
    """Counted from the sound's end."""
    text: ClicksTexts = ClicksTexts()

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.min_duration_s > self.max_duration_s:
            raise ValueError("min_duration_s must not exceed max_duration_s")
        if len({c.name for c in self.conditions}) < len(self.conditions):
            raise ValueError("conditions must each have a name of their own")
        return self

    @property
    def mean_kappa(self) -> float:
        return float(np.average([c.kappa for c in self.conditions], weights=[c.weight for c in self.conditions]))

    @property
    def staircase_length(self) -> int:
        return self.staircase_trials if self.staircase_accuracy else 0

    @property
    def practice_length(self) -> int:
        return self.practice_trials + self.staircase_length

    def hazard_in(self, block: int) -> float:
        """Practice takes the first block's."""
        return self.hazard_rates[max(block - 1, 0) % len(self.hazard_rates)]

    def condition_names(self) -> list[str]:
        return [condition.name for condition in self.conditions]


def draw_clicks(
    rng: np.random.Generator, rate_high: float, rate_low: float, hazard_rate: float, duration: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Click times, their sides (right is 1, left −1), swap times, and the fast side at the end.

    Both ears together click at a steady rate, and each click goes to the fast side with a fixed probability.
    """
    swaps = np.sort(rng.random(rng.poisson(hazard_rate * duration))) * duration
    times = np.sort(rng.random(rng.poisson((rate_high + rate_low) * duration))) * duration
    last = 1.0 if rng.random() < 0.5 else -1.0
    fast = last * (1 - 2 * ((len(swaps) - np.searchsorted(swaps, times)) % 2))
    return times, np.where(rng.random(len(times)) < rate_high / (rate_high + rate_low), fast, -fast), swaps, last


@dataclass(frozen=True)
class ClicksTrial:
    condition: str
    rate_high: float
    rate_low: float
    hazard_rate: float
    duration: float
    left: np.ndarray
    right: np.ndarray
    swaps: np.ndarray
    correct_right: bool
    sample_rate: int
    block: int  # whose hazard rate it has

    @classmethod
    def draw(
        cls,
        settings: ClicksSettings,
        rng: np.random.Generator,
        block: int,
        difficulty: float,
        sample_rate: int,
        factor: float = 1.0,
    ) -> "ClicksTrial":
        """A `difficulty` under 1 is for practice: fewer swaps, and fewer clicks on the slow side.

        `factor` is a staircase's.
        """
        weights = np.cumsum([c.weight for c in settings.conditions])
        condition = settings.conditions[np.searchsorted(weights, rng.random() * weights[-1])]
        hazard = difficulty * (settings.hazard_in(block) if condition.hazard_rate is None else condition.hazard_rate)
        high, low = condition.rates(factor)
        low *= difficulty
        duration = round(rng.uniform(settings.min_duration_s, settings.max_duration_s) * sample_rate) / sample_rate
        times, sides, swaps, last = draw_clicks(rng, high, low, hazard, duration)
        times, start = np.round(times * sample_rate) / sample_rate, [0.0] if settings.start_click else []
        left, right = (np.concatenate([start, times[sides == side]]) for side in (-1, 1))
        return cls(condition.name, high, low, hazard, duration, left, right, swaps, last > 0, sample_rate, block)


@cache
def click(click_s: float, lowest_tone_hz: float, sample_rate: int) -> np.ndarray:
    """Octave-spaced tones under cos² ramps, with a peak of 1."""
    t = np.arange(round(click_s * sample_rate)) / sample_rate
    tones = [hz for hz in lowest_tone_hz * 2.0 ** np.arange(5) if hz < sample_rate / 2]
    wave = np.sin(2 * np.pi * np.outer(tones, t)).sum(axis=0) * np.sin(np.pi * t / click_s) ** 2
    return wave / np.abs(wave).max()


def waveform(
    settings: ClicksSettings, ears: tuple[Times, Times], duration: float, rate: int, volume: float
) -> np.ndarray:
    """Samples × (left, right). Overlapping clicks add; a volume of 1 leaves room for four to coincide."""
    one = click(settings.click_s, settings.lowest_tone_hz, rate) * volume * FULL_PEAK
    sound = np.zeros((round(duration * rate) + len(one), 2), np.float32)
    for ear, times in enumerate(ears):
        for first in np.round(np.asarray(times) * rate).astype(int):
            sound[first : first + len(one), ear] += one
    return sound / np.float32(max(1.0, np.abs(sound).max()))
