"""Observers of the dynamic clicks task (Radillo, Veliz-Cuba, Josić and Kilpatrick 2019).

Each click moves y by Normal(±κ, σ), right positive. Between clicks dy/dt = −γy (`linear`) or −2h·sinh y (`nonlinear`).
The choice is right if y ends above `bias`.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...stimuli.errors import ChoicelabError
from ..canoe.declaration import Parameter
from ..engine import clip, exact_normal_cdf, exp, kernel, log
from . import density
from .density import before_silence, leak_of, relax

_TIE = 1e-9


@dataclass(frozen=True)
class Trains:
    """Many trials' clicks in time order: trial k has those from first[k] up to first[k + 1]."""

    first: np.ndarray
    times: np.ndarray
    sides: np.ndarray
    duration: np.ndarray
    kappa: np.ndarray  # NaN where the rates are unknown

    @classmethod
    def of(cls, left: Sequence[Any], right: Sequence[Any], duration: Any, kappa: Any = math.nan) -> "Trains":
        counts = np.array([[len(ear) for ear in pair] for pair in zip(left, right)])
        times = np.concatenate([ear for pair in zip(left, right) for ear in pair], dtype=float)
        sides = np.repeat(np.tile([-1.0, 1.0], len(counts)), counts.ravel())
        trial, duration = np.repeat(np.arange(len(counts)), counts.sum(axis=1)), np.array(duration, dtype=float)
        order = np.lexsort((times, trial))
        first = np.concatenate([[0], counts.sum(axis=1).cumsum()])
        return cls(
            first, np.minimum(times[order], duration[trial]), sides[order], duration, np.full(len(counts), kappa)
        )

    def join(self, other: "Trains") -> "Trains":
        first = np.concatenate([self.first, self.first[-1] + other.first[1:]])
        names = ("times", "sides", "duration", "kappa")
        return Trains(first, *(np.concatenate([getattr(self, name), getattr(other, name)]) for name in names))

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.first, self.times, self.sides, self.duration

    @property
    def trial(self) -> np.ndarray:
        """Each click's trial."""
        return np.repeat(np.arange(len(self.duration)), np.diff(self.first))


@kernel
def _linear(
    first: np.ndarray,
    times: np.ndarray,
    sides: np.ndarray,
    duration: np.ndarray,
    discount: float,
    noise: float,
    bias: float,
    adaptation: float,
    recovery_s: float,
    accumulator_noise: float,
    initial_noise: float,
) -> np.ndarray:
    """Φ((ΣsCw − bias)/√(noise²ΣC²w² + accumulator_noise²·∫w² dt + initial_noise²·w(0)²)), w = exp(−γ(T − t)).

    A click's size C is multiplied by `adaptation` after each click in either ear, and returns to 1 over `recovery_s`.
    """
    result = np.empty(len(duration))
    for k in range(len(result)):
        start, end = first[k], first[k + 1]
        # Weights are relative to the heaviest click, so that they cannot all underflow.
        origin = duration[k] if start == end else times[end - 1] if discount > 0 else times[start]
        total, squares, size, after = 0.0, 0.0, 1.0, 1.0
        for i in range(start, end):
            if adaptation != 1:
                if i > start and times[i] > times[i - 1]:
                    size = after = 1 + (after - 1) * exp((times[i - 1] - times[i]) / recovery_s)
                after = min(after * adaptation, 1e6)
            weight = size * exp(discount * (times[i] - origin))
            total, squares = total + sides[i] * weight, squares + weight * weight
        scale = exp(min(discount * (duration[k] - origin), 300.0))
        variance = noise**2 * squares + (initial_noise * exp(min(-discount * origin, 300.0))) ** 2
        if accumulator_noise > 0:
            span = -math.expm1(-2 * discount * duration[k]) / (2 * discount) if discount else duration[k]
            variance += (accumulator_noise * scale) ** 2 * span
        lead = total - bias * scale
        if variance > 0:
            result[k] = exact_normal_cdf(lead / math.sqrt(variance))
        else:
            result[k] = 0.5 if abs(lead) < _TIE else lead > 0
    return result


@kernel
def choices(
    first: np.ndarray,
    times: np.ndarray,
    jumps: np.ndarray,
    duration: np.ndarray,
    discounts: np.ndarray,
    nonlinear: bool,
    bias: float,
) -> np.ndarray:
    """Trials × discounts: 1 for right, 0 for left and ½ for a tie, when each click moves y by exactly its jump."""
    result, state = np.empty((len(duration), len(discounts)), np.float32), np.empty(len(discounts))
    for k in range(len(duration)):
        state[:] = 1.0 if nonlinear else 0.0
        moved, jump = 0.0, 0.0
        for i in range(first[k], first[k + 1]):
            jump += jumps[i]
            # Clicks at one instant act as one, so that a pair that cancels cannot swallow a tiny y.
            if jump == 0 or (i + 1 < first[k + 1] and times[i + 1] == times[i]):
                continue
            gap, factor = times[i] - moved, exp(jump)
            if nonlinear:
                for c in range(len(state)):
                    state[c] = clip(relax(state[c], leak_of(discounts[c] * gap)) * factor, 1e-300, 1e300)
            else:
                for c in range(len(state)):
                    state[c] = state[c] * exp(-discounts[c] * gap) + jump
            moved, jump = times[i], 0.0
        for c in range(len(state)):
            silence = discounts[c] * (duration[k] - moved)
            lead = log(state[c]) - before_silence(bias, silence) if nonlinear else state[c] - bias * exp(silence)
            result[k, c] = 0.5 if abs(lead) < _TIE else lead > 0
    return result


def linear(trains: Trains, values: Mapping[str, float]) -> np.ndarray:
    off = {"bias": 0, "adaptation": 1, "adaptation_time": 1, "accumulator_noise": 0, "initial_noise": 0}
    rest = (float(values.get(name, neutral)) for name, neutral in off.items())
    return _linear(*trains.arrays, float(values["discount"]), float(values["noise"]), *rest)


def nonlinear(trains: Trains, values: Mapping[str, float]) -> np.ndarray:
    hazard, sigma, bias = float(values["discount"]), float(values["sigma"]), float(values.get("bias", 0))
    kappa = np.full(len(trains.duration), float(values["kappa"])) if "kappa" in values else trains.kappa
    if hazard == 0:
        jumps = trains.sides * kappa[trains.trial]
        return _linear(trains.first, trains.times, jumps, trains.duration, 0.0, sigma, bias, 1.0, 1.0, 0.0, 0.0)
    if sigma == 0:
        jumps = trains.sides * kappa[trains.trial]
        return choices(trains.first, trains.times, jumps, trains.duration, np.array([hazard]), True, bias)[:, 0] * 1.0
    return density.probability(*trains.arrays, kappa, hazard, sigma, bias)


@dataclass(frozen=True)
class Observer:
    """`attentive(trains, values)` is P(y > bias) on each trial. `lapse` is added to the parameters and applied here."""

    name: str
    declared: tuple[Parameter, ...]
    attentive: Callable[[Trains, Mapping[str, float]], np.ndarray]
    nests: tuple[str, ...] = ()
    source: str = ""

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        return (*self.declared, LAPSE)

    def probability(self, trains: Trains, values: Mapping[str, float]) -> np.ndarray:
        return with_lapse(self.attentive(trains, values), values.get("lapse", 0))


def with_lapse(attentive: np.ndarray, lapse: float) -> np.ndarray:
    return lapse / 2 + (1 - lapse) * attentive


LAPSE = Parameter("lapse", 0, 1, (0.02, 0.1))
KAPPA = Parameter("kappa", 0.05, 5, (0.5, 2), fine=0.1)
_BIAS = Parameter("bias", -20, 20, (-0.2, 0.2), fine=1)
_LINEAR = (Parameter("discount", -20, 100, (3, 8), fine=2), Parameter("noise", 0.02, 50, (0.5, 1.2), fine=0.1), _BIAS)
_ADAPTATION = (
    Parameter("adaptation", 0, 1.5, (0.2, 0.6), neutral=1),
    Parameter("adaptation_time", 0.005, 1, (0.05, 0.2), fine=0.01),
    Parameter("accumulator_noise", 0, 30, (0.3, 1), fine=1, neutral=0),
    Parameter("initial_noise", 0, 30, (0.3, 1), fine=1, neutral=0),
)
_NONLINEAR = (
    Parameter("discount", 0, 50, (0.5, 2), fine=0.1),
    Parameter("sigma", 0.05, 10, (0.7, 1.5), fine=0.1),
    _BIAS,
)
OBSERVERS = {
    observer.name: observer
    for observer in (
        Observer("linear", _LINEAR, linear),
        Observer("nonlinear", _NONLINEAR, nonlinear),
        Observer("linear-adapting", _LINEAR + _ADAPTATION, linear, nests=("linear",)),
    )
}


def choice_probability(
    left: Sequence[float],
    right: Sequence[float],
    duration: float,
    model: str = "nonlinear",
    *,
    kappa: float,
    discount: float,
    sigma: float,
    bias: float = 0.0,
    lapse: float = 0.0,
    **adaptation: float,
) -> float:
    """P(right) for one trial's click times in seconds. `bias` is in clicks for the linear observers, else in y.

    >>> round(choice_probability([], [0.5], 1.0, model="linear", kappa=1.0, discount=2.0, sigma=1.0), 4)
    0.8413
    """
    if model not in OBSERVERS:
        raise ChoicelabError(f"There is no observer {model!r}. Choose from {', '.join(OBSERVERS)}.")
    if unknown := set(adaptation) - {p.name for p in OBSERVERS[model].parameters if p in _ADAPTATION}:
        raise ChoicelabError(f"{model} has no parameter {', '.join(sorted(unknown))}.")
    if not all(0 <= t <= duration + 1e-6 for t in (*left, *right)):
        raise ChoicelabError(f"Click times must lie between 0 and the duration, {duration} s.")
    if not (kappa > 0 and sigma >= 0 and 0 <= lapse <= 1 and (discount >= 0 or model != "nonlinear")):
        raise ChoicelabError(
            "kappa must be positive, lapse from 0 to 1, and sigma and a nonlinear discount at least 0."
        )
    values = {"discount": discount, "sigma": sigma, "noise": sigma / kappa, "bias": bias, "lapse": lapse} | adaptation
    return float(OBSERVERS[model].probability(Trains.of([left], [right], [duration], float(kappa)), values)[0])
