"""The first-passage likelihood: the probability of each response time, given the path that the canoe took."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..engine import LANES, Record, chunks, clip, kernel, lane
from ..parameter import Parameter, Values, by_condition
from ..space import Space
from .declaration import CONDITIONS
from .history import History, distance_at
from .likelihood import CanoeLikelihood
from .response_times import response_times
from .thresholds import Reading, beyond_threshold

if TYPE_CHECKING:
    from .model import CanoeModel

RESPONSE = (
    Parameter("nondecision", 0.05, 0.8, (0.2, 0.35), fine=0.1),
    Parameter("nondecision_spread", 0.1, 1, (0.2, 0.35), fine=0.1),
    Parameter("lapse", 1e-4, 0.5, (0.002, 0.02), fine=0.003, neutral=0),
)
ANTICIPATION = by_condition((Parameter("anticipation", 0, 1, (0, 0), each=True),), CONDITIONS)
_CENTRE_PX, _WILDEST_SIGMAS = 3.0, 2.5
_MOST_MAGNIFICATION, _NUDGE_PX = 20.0, 0.05


@kernel
def locate_decisions(
    steps: np.ndarray, delays: np.ndarray, rt: np.ndarray, distance: np.ndarray, cell_s: float
) -> None:
    """Models learn from where the canoe was one median delay before the key.

    The position at the key lies further out, and a rule that followed it would climb for ever.
    """
    for k in range(len(rt)):
        for c in range(len(delays)):
            step, t = lane(steps, k, c), max(rt[k] - delays[c], 0.0)
            step.decision_s, step.decision_px = t, distance_at(distance, k, t, cell_s)


def _observe(own: Record, trial: Record, step: Record) -> tuple[float, float]:
    """e estimates the boundary's noise ε. The likelihood itself comes afterwards, from `response_times`."""
    step.residual = beyond_threshold(step.decision_px, step.level, own.decay, step.drop)
    timed_out = trial.censored > trial.answered
    # A timeout only bounds ε from below, and a decision at the centre only from above.
    noise = step.residual - step.sigma if step.decision_px < _CENTRE_PX else step.residual
    noise = step.sigma if timed_out else noise
    wildest = _WILDEST_SIGMAS * step.sigma  # anything beyond is more likely a lapse
    own.error = clip(noise, -wildest, wildest) * ((trial.answered + timed_out) * (1 - trial.anticipated))
    return 0.0, 1.0


BEFORE_THE_KEY = Reading(moment=lambda trial, step: step.decision_s, observe=_observe)


@kernel
def _largest_change(steps: np.ndarray, other: np.ndarray, states: np.ndarray, n: int) -> np.ndarray:
    largest = np.zeros((2, n))
    for k in range(len(states)):
        row = largest[states[k]]
        for c in range(n):
            row[c] = max(row[c], abs(lane(steps, k, c).level - lane(other, k, c).level))
    return largest


class FirstPassage(CanoeLikelihood):
    """Its prior falls steeply where learning magnifies a change of `height` over twentyfold.

    Such a rule can store later trials in the digits of its starting height, and so fits any wandering threshold.
    """

    name = "first-passage"
    method = (
        "maximising the first-passage likelihood of each response time given the path shown, with a log-normal "
        "non-decision time, lapses and anticipations, and with timeouts and flags censored"
    )
    reading = BEFORE_THE_KEY

    def __init__(self, model: "CanoeModel", history: History) -> None:
        super().__init__(model, history)
        assert history.paths is not None
        self.paths, self.parameters = history.paths, model.parameters + RESPONSE + ANTICIPATION
        # A trial that is neither answered nor censored was mistimed, and only teaches.
        self.counted = self.trials["answered"] + self.trials["censored"] > 0

    @cached_property
    def decay(self) -> np.ndarray:
        return np.empty((2, len(self.paths.times), LANES))

    def prepare(self, chunk: np.ndarray, steps: np.ndarray, shown_s: np.ndarray) -> None:
        super().prepare(chunk, steps, shown_s)
        locate_decisions(steps, chunk[self.row["nondecision"]], self.rt, self.paths.distance, self.paths.cell_s)

    def _thresholds(self, chunk: np.ndarray, steps: np.ndarray) -> None:
        self.prepare(chunk, steps, self.rt)
        self.walk(chunk, self.trials, self.states, steps, self.paths.times, self.decay)

    def _waited(self, chunk: np.ndarray) -> np.ndarray:
        """The negative log-likelihood of the trials that were not anticipated, as condition × candidate."""
        self._thresholds(chunk, self.steps)
        response, paths = (chunk[self.row[p.name]] for p in RESPONSE), self.paths
        geometry = paths.distance, paths.cell_s, paths.deadline_s
        return response_times(*response, self.trials, *geometry, self.steps, self.decay, self.model.detects)

    def _anticipated(self, candidates: np.ndarray) -> np.ndarray:
        """log P(the key was down at onset, or was not), as trial × candidate."""
        share = candidates[[self.row[p.name] for p in ANTICIPATION]][self.states]
        with np.errstate(divide="ignore"):
            return np.log(np.where(self.trials["anticipated"][:, None], share, 1 - share))

    def by_trial(self, values: Mapping[str, float]) -> np.ndarray:
        candidate = self.candidates(values)
        self._waited(candidate)
        return self._anticipated(candidate)[:, 0] - self.steps["exponent"][:, 0]

    def total(self, candidates: np.ndarray) -> np.ndarray:
        waited = np.hstack([self._waited(chunk) for chunk in chunks(candidates)])
        return self._anticipated(candidates)[self.counted].sum(axis=0) - waited.sum(axis=0)

    def closed_form(self) -> Values:
        anticipated, states = self.trials["anticipated"][self.counted], self.states[self.counted]
        shares = np.bincount(states, anticipated, 2) / np.maximum(np.bincount(states, minlength=2), 1)
        return {p.name: float(share) for p, share in zip(ANTICIPATION, shares)}

    @cached_property
    def _nudged_steps(self) -> np.ndarray:
        return np.zeros_like(self.steps)

    @cached_property
    def _nudge(self) -> np.ndarray:
        return _NUDGE_PX * np.array([[p.answers_to("height")] for p in self.parameters])

    def _magnification(self, chunk: np.ndarray) -> np.ndarray:
        """Condition × candidate, for the chunk whose thresholds are in `steps`."""
        self._thresholds(chunk + self._nudge, self._nudged_steps)
        return _largest_change(self.steps, self._nudged_steps, self.states, chunk.shape[1]) / _NUDGE_PX

    @cached_property
    def _can_magnify(self) -> bool:
        """Most rules magnify nothing, and need not pay for the check."""
        searched = self.model.parameters + RESPONSE
        probes = Space(searched).values(np.random.default_rng(0).random((LANES, len(searched))))
        probes = np.vstack([probes, np.zeros((len(ANTICIPATION), LANES))])
        self._thresholds(probes, self.steps)
        return self._magnification(probes).max() > 1.5

    def _penalty(self, chunk: np.ndarray) -> np.ndarray:
        return 5 * np.log(np.maximum(self._magnification(chunk) / _MOST_MAGNIFICATION, 1)) ** 2

    def log_prior(self, candidates: np.ndarray) -> np.ndarray:
        if not self._can_magnify:
            return super().log_prior(candidates)
        parts = []
        for chunk in chunks(candidates):
            self._thresholds(chunk, self.steps)
            parts.append(-self._penalty(chunk).sum(axis=0))
        return np.concatenate(parts)

    def loss(self, candidates: np.ndarray) -> np.ndarray:
        penalised, parts = self._can_magnify, []
        for chunk in chunks(candidates):
            parts.append(self._waited(chunk) + self._penalty(chunk) if penalised else self._waited(chunk))
        return np.concatenate(parts, axis=1)
