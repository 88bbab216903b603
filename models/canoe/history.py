"""One participant's canoe trials, as the arrays that the kernels read."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..engine import kernel

LONGEST_WINDOW = 50
TRIAL = np.dtype(
    [
        ("hard", "i8"),
        ("rt", "f8"),
        ("duration", "f8"),
        ("coins", "f8"),
        ("correct", "f8"),
        ("threshold", "f8"),
        ("answered", "f8"),  # 0 for a timeout
        ("anticipated", "f8"),
        ("censored", "f8"),  # ended by the deadline or a flag
        ("recent_accuracy", "f8", LONGEST_WINDOW + 1),  # [w]: the mean over this condition's last w trials
        ("recent_duration", "f8", LONGEST_WINDOW + 1),
    ]
)


@kernel
def fill_recent(trials: np.ndarray, first: int) -> None:
    for k in range(first, len(trials)):
        trial, past, seen, hits, time = trials[k], k, 0, 0.0, 0.0
        for window in range(1, LONGEST_WINDOW + 1):
            while past >= 0 and trials[past].hard != trial.hard:
                past -= 1
            if past >= 0:
                seen, hits, time, past = seen + 1, hits + trials[past].correct, time + trials[past].duration, past - 1
            trial.recent_accuracy[window], trial.recent_duration[window] = hits / seen, time / seen


@dataclass(frozen=True)
class Paths:
    """Where the canoe would have gone on each trial. `steps` is trials × steps, of ±1."""

    steps: np.ndarray
    step_px: float
    step_s: float
    deadline_s: float

    @property
    def cell_s(self) -> float:
        """The spacing of `times`: 0.1 s or less, and a whole number of cells to a step."""
        return self.step_s / math.ceil(self.step_s / 0.1 - 1e-9)

    @cached_property
    def times(self) -> np.ndarray:
        return np.arange(round(self.steps.shape[1] * self.step_s / self.cell_s) + 1) * self.cell_s

    @cached_property
    def distance(self) -> np.ndarray:
        """|x| on each trial at each of `times`."""
        cells = round(self.step_s / self.cell_s)
        distance = np.zeros((len(self.steps), self.steps.shape[1] * cells + 1))
        distance[:, 1:] = np.abs(self.steps.repeat(cells, axis=1).cumsum(axis=1)) * (self.step_px / cells)
        return distance

    @cached_property
    def arrival(self) -> np.ndarray:
        """[k, n]: when trial k's canoe is first n steps from the centre; infinite if never."""
        away = np.abs(self.steps.cumsum(axis=1))
        arrival = np.full((len(away), self.steps.shape[1] + 2), np.inf)
        arrival[:, 0] = 0
        np.minimum.at(arrival, (np.arange(len(away))[:, None], away), np.arange(1, away.shape[1] + 1) * self.step_s)
        return arrival


@dataclass(frozen=True)
class History:
    trials: np.ndarray
    paths: Paths | None = None

    @property
    def timed(self) -> np.ndarray:
        """The trials whose timing can be trusted. One that is neither answered nor censored only teaches."""
        return self.trials[(self.trials["answered"] + self.trials["censored"]) > 0]

    @classmethod
    def of(cls, paths: Paths | None = None, **columns: np.ndarray) -> "History":
        trials = np.zeros(len(columns["rt"]), TRIAL)
        for name, values in columns.items():
            trials[name] = values
        fill_recent(trials, 0)
        return cls(trials, paths)
