"""One participant's canoe trials, as the arrays that the kernels read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from ...stimuli.canoe import CanoeSettings
from ..engine import kernel

LONGEST_WINDOW = 50
TRIAL = np.dtype(
    [
        ("hard", "i8"),
        ("rt", "f8"),
        ("duration", "f8"),
        ("coins", "f8"),
        ("correct", "f8"),
        ("position", "f8"),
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


def fill_from_rows(trials: np.ndarray, rows: Mapping[str, object]) -> None:
    """Set all but the recent means from a session's columns, or from the cells of one row."""
    for name in ("rt", "duration", "coins", "correct", "anticipated", "position"):
        trials[name] = rows[name]
    ended_by, intact = rows["ended_by"], np.asarray(rows.get("intact", True), bool)
    trials["hard"] = rows["condition"] == "hard"
    trials["threshold"] = np.abs(trials["position"])
    trials["answered"] = (ended_by != "timeout") & intact
    trials["censored"] = (ended_by != "key") & intact


@dataclass(frozen=True)
class Paths:
    """Where the canoe would have gone on each trial. `steps` is trials × steps, of ±1, or 0 where not recorded."""

    steps: np.ndarray
    step_px: float
    step_s: float
    deadline_s: float
    flag_px: float

    @classmethod
    def of(cls, settings: CanoeSettings, steps: np.ndarray | None = None) -> "Paths":
        """Without `steps` there are no trials, only the task's grid of times."""
        steps = np.empty((0, settings.n_steps), int) if steps is None else steps.reshape(-1, settings.n_steps)
        return cls(steps, settings.step_px, settings.step_s, settings.deadline_s, settings.flag_px)

    @property
    def cell_s(self) -> float:
        """The spacing of `times`: 0.1 s or less, and a whole number of cells to a step."""
        return self.step_s / math.ceil(self.step_s / 0.1 - 1e-9)

    @cached_property
    def times(self) -> np.ndarray:
        return np.arange(round(self.steps.shape[1] * self.step_s / self.cell_s) + 1) * self.cell_s

    @cached_property
    def known(self) -> np.ndarray:
        return self.steps[:, 0] != 0

    @property
    def widest(self) -> int:
        """The most steps from the centre that are short of a flag."""
        return math.ceil(self.flag_px / self.step_px) - 1

    @cached_property
    def arrival(self) -> np.ndarray:
        """[k, n]: when trial k's canoe is first n steps from the centre; infinite if never."""
        away = np.abs(self.steps.cumsum(axis=1))
        arrival = np.full((len(away), self.steps.shape[1] + 2), np.inf)
        arrival[:, 0] = 0
        np.minimum.at(arrival, (np.arange(len(away))[:, None], away), np.arange(1, away.shape[1] + 1) * self.step_s)
        return arrival


Method = Literal["first-passage", "position", "as-published"]


@dataclass(frozen=True)
class History:
    """The trials, what is known of their paths, and how they are to be judged."""

    trials: np.ndarray
    paths: Paths | None
    method: Method
    lattices: dict[bool, list] = field(default_factory=dict)  # kept here, so that all models share them

    @classmethod
    def of(cls, columns: Mapping[str, np.ndarray], paths: Paths | None, method: Method) -> "History":
        trials = np.zeros(len(columns["rt"]), TRIAL)
        fill_from_rows(trials, columns)
        fill_recent(trials, 0)
        return cls(trials, paths, method)
