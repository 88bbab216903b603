"""How well the clicks observers can do, on samples of simulated trials."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...stimuli.clicks import draw_clicks, snr
from ..engine import inline, kernel
from .equations import choices, linear
from .trains import Trains

_draw = inline(draw_clicks)


def snr_at(time_s: float, rate_high: float, rate_low: float, hazard_rate: float) -> float:
    """The paper's signal-to-noise ratio of the click difference after a time: S√T without swaps."""
    s, x = float(snr(rate_high, rate_low)), hazard_rate * time_s
    if x < 1e-6:
        return s * math.sqrt(time_s)
    scaled, grown = s / math.sqrt(hazard_rate), -math.expm1(-x)
    return grown * scaled / math.sqrt((1 - 2 * x * math.exp(-x) - math.exp(-2 * x)) * scaled**2 + grown)


@kernel
def _fill(
    rng: np.random.Generator, high: float, low: float, hazard: float, duration: np.ndarray
) -> tuple[np.ndarray, ...]:
    expected = (high + low) * duration.sum()
    times, sides = (
        np.empty(int(expected + 10 * expected**0.5 + 100)),
        np.empty(int(expected + 10 * expected**0.5 + 100)),
    )
    first, answer, steady = np.zeros(len(duration) + 1, np.int64), np.empty(len(duration)), np.empty(len(duration))
    for k in range(len(duration)):
        own_times, own_sides, swaps, answer[k] = _draw(rng, high, low, hazard, duration[k])
        first[k + 1], steady[k] = first[k] + len(own_times), duration[k] - swaps[-1] if len(swaps) else np.nan
        for i in range(len(own_times)):
            times[first[k] + i], sides[first[k] + i] = own_times[i], own_sides[i]
    return first, times[: first[-1]], sides[: first[-1]], answer, steady


@dataclass(frozen=True)
class Sample:
    trains: Trains
    right: np.ndarray  # whether right is correct
    since_swap: np.ndarray
    kappa: float
    hazard_rate: float
    noise: np.ndarray  # one standard normal for each click

    @classmethod
    def draw(
        cls, high: float, low: float, hazard: float, duration: tuple[float, float], count: int, seed: int
    ) -> "Sample":
        rng, kappa = np.random.default_rng(seed), math.log(high / low)
        lengths = rng.uniform(*duration, count)
        first, times, sides, answer, steady = _fill(rng, float(high), float(low), float(hazard), lengths)
        trains = Trains(first, times, sides, lengths, np.full(count, kappa))
        return cls(trains, answer > 0, steady, kappa, hazard, rng.standard_normal(len(times), np.float32))

    def choices(self, model: str, discounts: ArrayLike, sigma: float, noise: np.ndarray | None = None) -> np.ndarray:
        """Trials × discounts: one draw of the observer's choices, with the same sensory noise at every discount."""
        t, grid = self.trains, np.array(discounts, dtype=float, ndmin=1)
        jumps = self.kappa * t.sides + sigma * (self.noise if noise is None else noise)
        return choices(t.first, t.times, jumps, t.duration, grid, model == "nonlinear", 0.0)

    def hits(self, model: str, discounts: ArrayLike, sigma: float = 0.0) -> np.ndarray:
        """Trials × discounts: 1 for a correct choice, 0 for an error, ½ for a tie; or the linear one's probability."""
        if model == "linear" and sigma:
            values = [{"discount": d, "noise": sigma / self.kappa} for d in np.atleast_1d(np.array(discounts))]
            right = np.column_stack([linear(self.trains, each) for each in values])
        else:
            right = self.choices(model, discounts, sigma)
        return np.where(self.right[:, None], right, 1 - right)

    def accuracy(self, model: str, discounts: ArrayLike, sigma: float = 0.0) -> np.ndarray:
        return self.hits(model, discounts, sigma).mean(axis=0, dtype=float)

    def best_discount(self, model: str, sigma: float = 0.0) -> float:
        """The peak of a cubic through accuracies around the best of a coarse grid: the top is too flat for less."""
        if self.hazard_rate == 0 or (model == "nonlinear" and sigma == 0):
            return self.hazard_rate
        coarse = self.hazard_rate * np.geomspace(0.05, 100 if model == "linear" else 10, 12)
        peak = np.log(coarse[self.accuracy(model, coarse, sigma).argmax()])
        for reach in (0.8, 0.45):
            x, fine = (peak + np.linspace(-reach, reach, count) for count in (12, 800))
            peak = fine[np.polynomial.Polynomial.fit(x, self.accuracy(model, np.exp(x), sigma), 3)(fine).argmax()]
        return float(np.exp(peak))
