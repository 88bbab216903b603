"""What the two canoe likelihoods share: the walk through the trials, and the quantities that it leaves."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..engine import Snapshots, Walk
from ..likelihood import Likelihood, Quantity
from ..parameter import Values
from .declaration import CONDITIONS
from .detection import detect
from .history import History
from .thresholds import STEP, Reading, walk_of

if TYPE_CHECKING:
    from .model import CanoeModel

_THRESHOLD = Quantity("predicted_threshold", "ψ, the threshold in px with which the trial begins.")
_NOISE = Quantity("threshold_sd", "σ, the threshold's noise in px.")
_DETECTED = Quantity("detected_easy", "1 if the whole path reaches the detection height by the detection deadline.")
_RESIDUAL = Quantity(
    "threshold_residual", "The observed threshold minus the model's at that moment, in px.", uses_response=True
)


class CanoeLikelihood(Likelihood):
    reading: Reading
    parts = len(CONDITIONS)

    def __init__(self, model: "CanoeModel", history: History) -> None:
        self.model, self.history, self.trials = model, history, history.trials
        self.parameters = model.parameters
        self.states, self.rt = self.trials["hard"].copy(), self.trials["rt"].copy()

    @cached_property
    def walk(self) -> Walk:
        return walk_of(self.model, self.reading)

    @cached_property
    def steps(self) -> np.ndarray:
        """A row a trial, which each walk overwrites."""
        return np.zeros(len(self.trials), STEP)

    @cached_property
    def row(self) -> dict[str, int]:
        """Each parameter's row among the candidates."""
        return {p.name: row for row, p in enumerate(self.parameters)}

    def prepare(self, chunk: np.ndarray, steps: np.ndarray, shown_s: np.ndarray) -> None:
        """Put into `steps` what the walk needs beforehand."""
        if self.model.detects:
            assert self.history.paths is not None
            heights, deadlines = chunk[self.row["detection_height"]], chunk[self.row["detection_deadline"]]
            detect(steps, heights, deadlines, self.history.paths, shown_s)

    def candidates(self, *values: Mapping[str, float]) -> np.ndarray:
        # These index arrays, which compiled code does not check.
        for p in self.parameters:
            if p.name.endswith("_window") or p.name.startswith("detection_"):
                for each in values:
                    p.checked(each[p.name])
        return super().candidates(*values)

    def start_from(self, simpler: Mapping[str, float]) -> Values:
        """A Weibull is flat with its asymptote at half its height, and its E of 1 doubles the actor's steps."""
        flat = dict(simpler)
        if self.model.shape.parameters and not any(name.startswith("asymptote") for name in simpler):
            flat |= {name.replace("height", "asymptote"): v / 2 for name, v in simpler.items() if "height" in name}
            flat |= {name: v / 2 for name, v in simpler.items() if name.startswith("actor_rate")}
        return super().start_from(flat)

    def follow(self, values: Mapping[str, float], shown_s: np.ndarray) -> Snapshots:
        """Walk one candidate, which leaves its thresholds in the first lane of `steps`."""
        candidate = self.candidates(values)
        self.prepare(candidate, self.steps, shown_s)
        return self.walk.follow(candidate, self.trials, self.states, self.steps)

    def _read_quantities(self, values: Mapping[str, float], shown_s: np.ndarray) -> dict[Quantity, np.ndarray]:
        before, after = self.follow(values, shown_s)
        fields = {_THRESHOLD: "level", _NOISE: "sigma", _RESIDUAL: "residual"}
        found = {quantity: self.steps[field][:, 0].copy() for quantity, field in fields.items()}
        if self.model.detects:
            found[_DETECTED] = 1 - self.steps["state"][:, 0]
        return found | {q: (after if q.uses_response else before)[q.name] for q in self.model.rule.quantities}

    def quantities(self, values: Mapping[str, float]) -> dict[Quantity, np.ndarray]:
        found = self._read_quantities(values, self.rt)
        found[_RESIDUAL][self.trials["answered"] == 0] = np.nan
        if not self.model.detects:
            return found
        # An early answer can cut off a detection, and so sets the state that the trial is fitted in. What is predicted
        # for such a trial must not know that, and comes from a walk in which that one trial was shown whole.
        whole = self._read_quantities(values, np.full(len(self.rt), np.inf))
        for k in np.flatnonzero(whole[_DETECTED] != found[_DETECTED]):
            unanswered = self._read_quantities(values, np.where(np.arange(len(self.rt)) == k, np.inf, self.rt))
            for quantity in found:
                if not quantity.uses_response:
                    found[quantity][k] = unanswered[quantity][k]
        return found
