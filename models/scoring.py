"""Maximum likelihood for a clicks observer by Fisher scoring, which needs few evaluations of a costly likelihood."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from .canoe.declaration import Parameter
from .clicks.observers import Observer, Trains, with_lapse

_FLOOR = 1e-12
_NUDGE = 3e-4
_SETTLED_NATS = 2e-4


def choice_nll(p_right: np.ndarray, chose_right: np.ndarray) -> float:
    """`chose_right` may also be another observer's probabilities, which gives the expected value."""
    right, left = np.log(np.maximum([p_right, 1 - p_right], _FLOOR))
    return float(-(left + chose_right * (right - left)).sum())


@dataclass(frozen=True)
class Estimate:
    values: dict[str, float]
    nll: float
    intervals: dict[str, tuple[float, float, float]]  # standard error, and the 95% limits


class Scoring:
    """Works on x = asinh(value/fine), on which the likelihood is close to quadratic."""

    def __init__(
        self,
        observer: Observer,
        trains: Trains,
        right: np.ndarray,
        free: Sequence[Parameter],
        fixed: Mapping[str, float],
    ) -> None:
        self.observer, self.trains, self.right, self.fixed = observer, trains, right, dict(fixed)
        self.names = [p.name for p in free]
        self.fine = np.array([p.fine or p.high - p.low for p in free], dtype=float)
        self.bounds = np.array([[p.low for p in free], [p.high for p in free]], dtype=float)
        self.low, self.high = np.arcsinh(self.bounds / self.fine)

    def values(self, x: np.ndarray) -> dict[str, float]:
        return self.fixed | dict(zip(self.names, np.clip(self.fine * np.sinh(x), *self.bounds).tolist()))

    def _at(self, x: np.ndarray) -> tuple[float, np.ndarray]:
        values = self.values(x)
        attentive = self.observer.attentive(self.trains, values)
        return choice_nll(with_lapse(attentive, values["lapse"]), self.right), attentive

    def _derivatives(self, x: np.ndarray, attentive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The score and the Fisher information."""
        p = with_lapse(attentive, self.values(x)["lapse"])
        slopes = np.empty((len(x), len(p)))
        for i, name in enumerate(self.names):
            step = _NUDGE if x[i] + _NUDGE < self.high[i] else -_NUDGE
            values = self.values(x + step * (np.arange(len(x)) == i))
            changed = attentive if name == "lapse" else self.observer.attentive(self.trains, values)
            slopes[i] = (with_lapse(changed, values["lapse"]) - p) / step
        score = slopes @ (self.right / np.maximum(p, _FLOOR) - (1.0 - self.right) / np.maximum(1 - p, _FLOOR))
        # Near-certain trials carry unbounded expected information about a lapse rate of 0; the data hold far less.
        return score, slopes / np.maximum(p * (1 - p), 1 / len(p)) @ slopes.T

    def climb(self, start: Mapping[str, float], iterations: int = 60) -> Estimate:
        x = np.clip(np.arcsinh(np.array([start[name] for name in self.names]) / self.fine), self.low, self.high)
        (nll, attentive), damping = self._at(x), 1.0
        for _ in range(iterations):
            score, information = self._derivatives(x, attentive)
            free = ~(((x <= self.low) & (score < 0)) | ((x >= self.high) & (score > 0)))
            inner, gain = information[np.ix_(free, free)], 0.0
            for _ in range(8 if free.any() else 0):
                step = np.zeros(len(x))
                step[free] = np.linalg.solve(
                    inner + damping * (np.eye(free.sum()) + 0.01 * np.diag(np.diag(inner))), score[free]
                )
                tried = np.clip(x + step / max(1, np.abs(step).max()), self.low, self.high)
                if (found := self._at(tried))[0] < nll:
                    gain, x, (nll, attentive), damping = nll - found[0], tried, found, damping / 4
                    break
                damping = max(damping, 0.1) * 6
            if gain < _SETTLED_NATS:
                break
        information = self._derivatives(x, attentive)[1]
        spread = np.sqrt(np.abs(np.diag(np.linalg.inv(information + 1e-9 * np.eye(len(x))))))
        low, high = (self.values(np.clip(x + z * spread, self.low, self.high)) for z in (-1.96, 1.96))
        errors = (spread * self.fine * np.cosh(x)).tolist()
        return Estimate(self.values(x), nll, {n: (se, low[n], high[n]) for n, se in zip(self.names, errors)})
