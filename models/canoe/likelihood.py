"""What the two canoe likelihoods share: the walk through the trials, and the quantities that it leaves."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..engine import LANES, NO_TABLE, Walk, chunks, kernel, lane
from ..likelihood import Likelihood, Quantity
from ..parameter import Values, of_conditions
from ..space import Space
from .declaration import CONDITIONS
from .detection import taken_for_hard
from .history import History
from .thresholds import STEP, Reading, falls_of, walk_of

if TYPE_CHECKING:
    from .model import CanoeModel

_THRESHOLD = Quantity("predicted_threshold", "ψ, the threshold in px with which the trial begins.")
_NOISE = Quantity("threshold_sd", "σ, the threshold's noise in px.")
_DETECTED = Quantity("detected_easy", "1 if the whole path reaches the detection height by the detection deadline.")
_RESIDUAL = Quantity(
    "threshold_residual",
    "e: how far the response shows this trial's threshold to lie from the model's, in px.",
    uses_response=True,
)


_MOST_MAGNIFICATION, _NUDGE_PX = 20.0, 0.05


@kernel
def _largest_change(steps: np.ndarray, other: np.ndarray, states: np.ndarray, n: int) -> np.ndarray:
    largest = np.zeros((2, n))
    for k in range(len(states)):
        row = largest[states[k]]
        for c in range(n):
            row[c] = max(row[c], abs(lane(steps, k, c).level - lane(other, k, c).level))
    return largest


class CanoeLikelihood(Likelihood):
    reading: Reading
    parts = len(CONDITIONS)

    def __init__(self, model: "CanoeModel", history: History) -> None:
        self.model, self.history, self.trials = model, history, history.trials
        self.parameters, self.stable = model.parameters, history.method != "as-published"
        self.states, self.rt = self.trials["hard"].copy(), self.trials["rt"].copy()

    @cached_property
    def idle(self) -> Values:
        """A detection model's own parameters belong to what a trial is taken for, and not to its condition."""
        bound = [p for p in self.parameters if not (self.model.detects and p in self.model.parameters)]
        return of_conditions(bound, [name for state, name in enumerate(CONDITIONS) if state not in self.states])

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

    def batches(self, candidates: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The candidates, as many at a time as can be walked together, each lot with the table that it reads."""
        return ((chunk, NO_TABLE) for chunk in chunks(candidates))

    @cached_property
    def shown_s(self) -> np.ndarray:
        """How much of each path counts for a detection."""
        return self.rt

    def _detect(self, chunk: np.ndarray, steps: np.ndarray, shown_s: np.ndarray) -> None:
        if self.model.detects:
            assert self.history.paths is not None
            heights, deadlines = chunk[self.row["detection_height"]], chunk[self.row["detection_deadline"]]
            steps["state"][:, : chunk.shape[1]] = taken_for_hard(heights, deadlines, self.history.paths, shown_s)

    def _walked(self, chunk: np.ndarray, table: np.ndarray, steps: np.ndarray) -> np.ndarray:
        self._detect(chunk, steps, self.shown_s)
        return self.walk(chunk, self.trials, self.states, steps, table)

    def each_trial(self, candidates: np.ndarray) -> np.ndarray:
        parts = []
        for chunk, table in self.batches(candidates):
            self._walked(chunk, table, self.steps)
            lanes = slice(chunk.shape[1])
            parts.append(-self.steps["exponent"][:, lanes] - np.log(self.steps["scale"][:, lanes]))
        return np.hstack(parts)

    def by_trial(self, values: Mapping[str, float]) -> np.ndarray:
        return self.each_trial(self.candidates(values))[:, 0]

    def total(self, candidates: np.ndarray) -> np.ndarray:
        return -np.hstack([self._walked(*batch, self.steps) for batch in self.batches(candidates)]).sum(axis=0)

    @cached_property
    def _nudged_steps(self) -> np.ndarray:
        return np.zeros(len(self.trials), STEP)

    @cached_property
    def _nudge(self) -> np.ndarray:
        return _NUDGE_PX * np.array([[p.answers_to("height")] for p in self.parameters])

    def _magnification(self, chunk: np.ndarray, table: np.ndarray) -> np.ndarray:
        """Condition × candidate: how much a change of `height` grows, for the chunk that has just been walked."""
        self._walked(chunk + self._nudge, table, self._nudged_steps)
        return _largest_change(self.steps, self._nudged_steps, self.states, chunk.shape[1]) / _NUDGE_PX

    @cached_property
    def guarded(self) -> bool:
        """Whether the prior must keep learning stable. Most rules magnify nothing, and need not pay for the check."""
        if not (self.stable and self.model.rule.parameters):
            return False
        probes = Space(self.parameters).values(np.random.default_rng(0).random((LANES, len(self.parameters))))
        for name in self.costly:
            probes[self.row[name]] = self.parameters[self.row[name]].middle
        ((chunk, table),) = self.batches(probes)
        self._walked(chunk, table, self.steps)
        return self._magnification(chunk, table).max() > 1.5

    def _penalty(self, chunk: np.ndarray, table: np.ndarray) -> np.ndarray:
        """A rule that magnifies greatly can store later trials in the digits of `height`, and so fit anything."""
        return 5 * np.log(np.maximum(self._magnification(chunk, table) / _MOST_MAGNIFICATION, 1)) ** 2

    def log_prior(self, candidates: np.ndarray) -> np.ndarray:
        return -self.loss(candidates).sum(axis=0) - self.total(candidates)

    def loss(self, candidates: np.ndarray) -> np.ndarray:
        guarded, parts = self.guarded, []
        for chunk, table in self.batches(candidates):
            nll = self._walked(chunk, table, self.steps)
            parts.append(nll + self._penalty(chunk, table) if guarded else nll)
        return np.concatenate(parts, axis=1)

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
        if "asymptote" in [p.name for p in self.model.shape.parameters] and not any(
            name.startswith("asymptote") for name in simpler
        ):
            flat |= {name.replace("height", "asymptote"): v / 2 for name, v in simpler.items() if "height" in name}
            flat |= {name: v / 2 for name, v in simpler.items() if name.startswith("actor_rate")}
        return super().start_from(flat)

    def falls(self, values: Mapping[str, float], times: np.ndarray) -> np.ndarray:
        return falls_of(self.walk, np.array([[values[p.name]] for p in self.parameters], dtype=float), times)[..., 0]

    def falls_of_each(self, candidates: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Condition × time × candidate."""
        return np.concatenate([falls_of(self.walk, chunk, times) for chunk in chunks(candidates)], axis=2)

    def curves(self, values: Mapping[str, float], times: np.ndarray) -> np.ndarray:
        """Condition × time: the threshold at its mean level."""
        self.nll(values)
        states = self.steps["state"][:, 0] if self.model.detects else self.states
        levels = [
            np.mean(
                self.steps["level"][states == state, 0] if state in states else values.get(f"height_{name}", np.nan)
            )
            for state, name in enumerate(CONDITIONS)
        ]
        return np.maximum(np.array(levels)[:, None] - self.falls(values, times), 0)

    def _read_quantities(self, values: Mapping[str, float], shown_s: np.ndarray) -> dict[Quantity, np.ndarray]:
        ((candidate, table),) = self.batches(self.candidates(values))
        self._detect(candidate, self.steps, shown_s)
        before, after = self.walk.follow(candidate, self.trials, self.states, self.steps, table)
        fields = {_THRESHOLD: "level", _NOISE: "sigma", _RESIDUAL: "residual"}
        found = {quantity: self.steps[field][:, 0].copy() for quantity, field in fields.items()}
        if self.model.detects:
            found[_DETECTED] = 1 - self.steps["state"][:, 0]
        return found | {q: (after if q.uses_response else before)[q.name] for q in self.model.rule.quantities}

    def quantities(self, values: Mapping[str, float]) -> dict[Quantity, np.ndarray]:
        found = self._read_quantities(values, shown_s := self.shown_s)
        found[_RESIDUAL][self.trials["answered"] == 0] = np.nan
        if not self.model.detects:
            return found
        assert self.history.paths is not None
        # An early answer can cut off a detection, and so sets the state that the trial is fitted in. What is predicted
        # for such a trial must not know that, and comes from a walk in which that one trial was shown whole.
        whole = self._read_quantities(values, np.full(len(self.rt), np.inf))
        for k in np.flatnonzero(whole[_DETECTED] != found[_DETECTED]):
            unanswered = self._read_quantities(values, np.where(np.arange(len(self.rt)) == k, np.inf, shown_s))
            for quantity in found:
                if not quantity.uses_response:
                    found[quantity][k] = unanswered[quantity][k]
        for column in found.values():  # without the path, nothing says which threshold is meant
            column[~self.history.paths.known] = np.nan
        return found
