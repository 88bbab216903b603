"""Many trials' clicks, as the arrays that the observers read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ...stimuli.clicks import Times


class _NoColumns(dict[str, np.ndarray]):
    def __missing__(self, name: str) -> np.ndarray:
        raise KeyError(f"to read the column {name}, declare the observer with uses_columns=True")


@dataclass(frozen=True)
class Trains:
    """Many trials' clicks in time order: trial k has those from first[k] up to first[k + 1].

    `columns` has the rest of each trial's row, for an observer that is declared with `uses_columns`.
    """

    first: np.ndarray
    times: np.ndarray
    sides: np.ndarray
    duration: np.ndarray
    kappa: np.ndarray  # NaN where the rates are unknown
    columns: Mapping[str, np.ndarray] = field(default_factory=_NoColumns)

    @classmethod
    def of(
        cls, left: Sequence[Times], right: Sequence[Times], duration: Times, kappa: Times | float = math.nan
    ) -> "Trains":
        counts = np.array([[len(ear) for ear in pair] for pair in zip(left, right)])
        times = np.concatenate([ear for pair in zip(left, right) for ear in pair], dtype=float)
        sides = np.repeat(np.tile([-1.0, 1.0], len(counts)), counts.ravel())
        trial, lengths = np.repeat(np.arange(len(counts)), counts.sum(axis=1)), np.array(duration, dtype=float)
        order = np.lexsort((times, trial))
        first = np.concatenate([[0], counts.sum(axis=1).cumsum()])
        return cls(first, np.minimum(times[order], lengths[trial]), sides[order], lengths, np.full(len(counts), kappa))

    def join(self, other: "Trains") -> "Trains":
        first = np.concatenate([self.first, self.first[-1] + other.first[1:]])
        names = ("times", "sides", "duration", "kappa")
        return replace(self, first=first, **{n: np.concatenate([getattr(self, n), getattr(other, n)]) for n in names})

    def only(self, trials: np.ndarray) -> "Trains":
        """Those that a mask selects."""
        first, clicks = np.append(0, np.diff(self.first)[trials].cumsum()), trials[self.trial]
        return Trains(first, self.times[clicks], self.sides[clicks], self.duration[trials], self.kappa[trials])

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.first, self.times, self.sides, self.duration

    @property
    def trial(self) -> np.ndarray:
        """Each click's trial."""
        return np.repeat(np.arange(len(self.duration)), np.diff(self.first))

    @property
    def jumps(self) -> np.ndarray:
        """±κ for each click."""
        return self.sides * self.kappa[self.trial]

    def with_clicks_at_end(self) -> "Trains":
        """Each trial with one more click, at its very end, that moves nothing."""
        times, sides = np.insert(self.times, self.first[1:], self.duration), np.insert(self.sides, self.first[1:], 0)
        return Trains(self.first + np.arange(len(self.first)), times, sides, self.duration, self.kappa)
