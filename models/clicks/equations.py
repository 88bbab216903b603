"""The observers of the dynamic clicks task (Radillo, Veliz-Cuba, Josić and Kilpatrick 2019).

Each click moves y by Normal(±κ, σ), right positive. Between clicks dy/dt = −γy (`linear`) or −2h·sinh y (`nonlinear`).
The choice is right if y ends above `bias`.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..engine import clip, exact_normal_cdf, exp, kernel, log
from . import density
from .density import before_silence, leak_of, relax
from .trains import Trains

_TIE = 1e-9


class Linear(NamedTuple):
    """The linear observers' parameters. Each default switches its effect off."""

    discount: float
    noise: float
    bias: float = 0.0
    adaptation: float = 1.0
    adaptation_time: float = 1.0
    accumulator_noise: float = 0.0
    initial_noise: float = 0.0


@kernel
def click_sizes(first: np.ndarray, times: np.ndarray, p: Linear) -> np.ndarray:
    """C is multiplied by `adaptation` after each click in either ear, and recovers over `adaptation_time`."""
    sizes = np.ones(len(times))
    if p.adaptation == 1:
        return sizes
    for i in range(len(times) - 1):  # first, what remains of the last click's adaptation
        sizes[i + 1] = exp((times[i] - times[i + 1]) / p.adaptation_time)
    for k in range(len(first) - 1):
        size, after = 1.0, 1.0
        for i in range(first[k], first[k + 1]):
            if i > first[k] and times[i] > times[i - 1]:
                size = after = 1 + (after - 1) * sizes[i]
            sizes[i], after = size, min(after * p.adaptation, 1e6)
    return sizes


@kernel
def _linear(
    first: np.ndarray, times: np.ndarray, sides: np.ndarray, duration: np.ndarray, p: Linear
) -> tuple[np.ndarray, np.ndarray]:
    """P(y > bias) and the mean of y. With w = exp(−γ(T − t)), y is normal with mean ΣsCw and variance

    noise²·ΣC²w² + accumulator_noise²·∫w² dt + initial_noise²·w(0)².
    """
    right, mean = np.empty(len(duration)), np.empty(len(duration))
    weights = click_sizes(first, times, p)
    for k in range(len(duration)):
        start, end = first[k], first[k + 1]
        # Weights are relative to the heaviest click, so that they cannot all underflow.
        origin = duration[k] if start == end else times[end - 1] if p.discount > 0 else times[start]
        own_times, own_weights = times[start:end], weights[start:end]
        for i in range(end - start):
            own_weights[i] *= exp(p.discount * (own_times[i] - origin))
        total, squares = 0.0, 0.0
        for i in range(start, end):
            total, squares = total + sides[i] * weights[i], squares + weights[i] ** 2
        scale = exp(min(p.discount * (duration[k] - origin), 300.0))
        variance = p.noise**2 * squares + (p.initial_noise * exp(min(-p.discount * origin, 300.0))) ** 2
        if p.accumulator_noise > 0:
            span = -math.expm1(-2 * p.discount * duration[k]) / (2 * p.discount) if p.discount else duration[k]
            variance += (p.accumulator_noise * scale) ** 2 * span
        mean[k], lead = total / scale, total - p.bias * scale
        if variance > 0:
            right[k] = exact_normal_cdf(lead / math.sqrt(variance))
        else:
            right[k] = 0.5 if abs(lead) < _TIE else lead > 0
    return right, mean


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


def linear_parameters(values: Mapping[str, float]) -> Linear:
    return Linear(**{name: float(values[name]) for name in Linear._fields if name in values})


def linear(trains: Trains, values: Mapping[str, float]) -> np.ndarray:
    right, _ = _linear(*trains.arrays, linear_parameters(values))
    return right


def linear_mean(trains: Trains, values: Mapping[str, float]) -> np.ndarray:
    _, mean = _linear(*trains.arrays, linear_parameters(values))
    return mean


def _with_kappa(trains: Trains, values: Mapping[str, float]) -> Trains:
    return replace(trains, kappa=np.full(len(trains.kappa), float(values["kappa"]))) if "kappa" in values else trains


def nonlinear(trains: Trains, values: Mapping[str, float]) -> np.ndarray:
    hazard, sigma, bias = float(values["discount"]), float(values["sigma"]), float(values.get("bias", 0))
    trains = _with_kappa(trains, values)
    if hazard == 0:
        return linear(replace(trains, sides=trains.jumps), {"discount": 0, "noise": sigma, "bias": bias})
    if sigma == 0:
        chosen = choices(trains.first, trains.times, trains.jumps, trains.duration, np.array([hazard]), True, bias)
        return chosen[:, 0].astype(float)
    return density.carry(trains, hazard, sigma, bias).right


def nonlinear_mean(trains: Trains, values: Mapping[str, float]) -> np.ndarray:
    hazard, trains = float(values["discount"]), _with_kappa(trains, values)
    if hazard == 0:
        return linear_mean(replace(trains, sides=trains.jumps), {"discount": 0, "noise": 0})
    return density.carry(trains.with_clicks_at_end(), hazard, float(values["sigma"]), 0.0).mean
