"""The first-passage likelihood: the probability of each response time, given what is known of the canoe's path.

It has two layers. `process` tabulates each trial's likelihood L(u) for any threshold u. The walk then takes
u ~ Normal(ψ, σ) around the learned ψ, and rules learn from e, the posterior mean of u − ψ.
"""

import weakref
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache, partial
from itertools import pairwise
from operator import itemgetter
from typing import TYPE_CHECKING

import numpy as np

from ..engine import Record, chunks, clip, log
from ..likelihood import Surface
from ..parameter import Parameter, Values, by_condition
from .declaration import CONDITIONS
from .detection import DETECTION
from .history import History, Paths
from .lattice import Lattice, lattice_of
from .likelihood import CanoeLikelihood
from .process import FINEST_JITTER_PX, Geometry, Process, Slips, response_times, thresholds, with_slips
from .thresholds import Reading
from .weighing import weigh

if TYPE_CHECKING:
    from .model import CanoeModel

NONDECISION = Parameter("nondecision", 0.05, 0.8, (0.2, 0.35), fine=0.1)
RESPONSE = (
    NONDECISION,
    Parameter("nondecision_spread", 0.1, 1, (0.2, 0.35), fine=0.1),
    Parameter("lapse", 1e-4, 0.5, (0.002, 0.02), fine=0.003, neutral=0),
    *by_condition((Parameter("anticipation", 0, 1, (0, 0), each=True, fine=0.01),), CONDITIONS),
)
HABITS = (
    Parameter("look", 0.03, 1, (0.3, 0.9), fine=0.2, neutral=1),
    Parameter("jitter", FINEST_JITTER_PX, 80, (6, 20), fine=10, neutral=0),
    Parameter("side_bias", -60, 60, (-10, 10), neutral=0),
    Parameter("momentum", -20, 60, (0, 25), neutral=0),
    Parameter("absence", 0, 0.5, (0.01, 0.08), fine=0.03, neutral=0),
)
# Only a cue can tell someone beforehand that a trial is not worth waiting for.
GUESSING = (
    Parameter("guess_height", -100, 150, (-10, 20), neutral=-1000),
    Parameter("guess_holding", 0.001, 0.999, (0.2, 0.6), neutral=0.5),
    Parameter("guess_time", 0.05, 1, (0.2, 0.35), fine=0.1, neutral=0.25),
)
NEUTRAL = {p.name: p.neutral for p in HABITS + GUESSING if p.neutral is not None}
_UNLESS_GIVEN = Process._field_defaults | NEUTRAL
_OF_PROCESS, _OF_SLIPS = itemgetter(*Process._fields), itemgetter(*Slips._fields)
_RAREST = 0.005
_TABLES_KEPT = 48  # enough for every nudge of one step of a search


def _observe(own: Record, other: Record, _trial: Record, step: Record) -> tuple[float, float]:
    likelihood = clip(step.likelihood, 1e-300, np.inf)
    share = 1 / likelihood if likelihood > 1e-14 else 0.0  # or else e is rounding error
    own.error = step.residual = step.residual * share
    if step.other_sigma:  # under detection
        other.error = step.other_residual * share
    return -log(likelihood), 1.0


BY_RESPONSE_TIME = Reading(
    moment=lambda own, trial: max(trial.rt - own.nondecision, 0.0),
    observe=_observe,
    consult=weigh,
    parameters=(NONDECISION,),
    infers_both=True,
)


def terms_of(model: "CanoeModel") -> tuple[Parameter, ...]:
    """What first passage adds to the model's parameters. One whose name the model itself uses stays neutral."""
    optional = HABITS + GUESSING if model.conditions == "cued" else HABITS
    taken = {p.family or p.name for p in model.parameters}
    return RESPONSE + tuple(p for p in optional if p.name not in taken)


def neutral_terms(model: "CanoeModel") -> dict[str, float]:
    return {p.name: NEUTRAL[p.name] for p in terms_of(model) if p.name in NEUTRAL}


def process_of(values: Mapping[str, float]) -> tuple[Process, Slips]:
    """From the values of a model's terms and of its detection."""
    known = _UNLESS_GIVEN | dict(values)
    return Process(*map(float, _OF_PROCESS(known))), Slips(*map(float, _OF_SLIPS(known)))


def process_names(model: "CanoeModel") -> list[str]:
    return [p.name for p in terms_of(model) + (DETECTION if model.detects else ())]


def geometry_of(paths: Paths) -> Geometry:
    return Geometry(float(paths.step_px), paths.cell_s, round(paths.step_s / paths.cell_s), float(paths.deadline_s))


def waited_on(trials: np.ndarray) -> np.ndarray:
    return (trials["answered"] + trials["censored"] > 0) & (trials["anticipated"] == 0)


class FirstPassage(CanoeLikelihood):
    name = "first-passage"
    method = (
        "maximising the first-passage likelihood of each response time given the path shown, or summed over the "
        "possible paths where none was recorded, with intermittent and noisy looks, absences, a side bias, "
        "momentum, a log-normal non-decision time, guesses and lapses, and with timeouts and flags censored"
    )
    surface = Surface.LAYERED
    allowance = 1.1  # its habits can stand in for one another, and several lie near a bound
    reading = BY_RESPONSE_TIME

    def __init__(self, model: "CanoeModel", history: History) -> None:
        super().__init__(model, history)
        assert history.paths is not None
        self.paths, self.geometry, terms = history.paths, geometry_of(history.paths), terms_of(model)
        self.parameters = model.parameters + terms
        self.implied = neutral_terms(model)
        # A trial that is neither answered nor censored was mistimed, and only teaches.
        self.counted = self.trials["answered"] + self.trials["censored"] > 0
        shaping = {p.name for p in model.shape.parameters} | ({"height"} if model.shape.parameters else set())
        self._shape_names = [p.name for p in model.parameters if (p.family or p.name) in shaping]
        self._process_names, self._middles = process_names(model), {p.name: p.middle for p in self.parameters}
        self.costly = (*self._shape_names, *self._process_names)
        self._costly_rows = [self.row[name] for name in self.costly]
        # Held weakly, or the tables would outlive this likelihood until a rare collection of cycles.
        kept, me = lru_cache(_TABLES_KEPT), weakref.proxy(self)
        self._falls = kept(partial(FirstPassage._fall_bytes, me))
        self._waited = kept(partial(FirstPassage._tabulate, me))
        self._table = kept(partial(FirstPassage._whole_table, me))

    @cached_property
    def _lattices(self) -> list[Lattice]:
        """One for each curve that the threshold can follow."""
        waited = waited_on(self.trials)
        by_condition = self.model.conditions == "cued" and bool(self.model.shape.parameters)
        if by_condition not in self.history.lattices:
            groups = [waited & (self.states == s) for s in (0, 1)] if by_condition else [waited]
            made = [lattice_of(self.trials, self.paths, np.flatnonzero(group)) for group in groups]
            self.history.lattices[by_condition] = made
        return self.history.lattices[by_condition]

    def _tabulate(self, curve: int, fall: bytes, process: Process) -> np.ndarray:
        u = thresholds(process.jitter)
        table = np.zeros((len(self.trials), 2 if self.model.detects else 1, len(u)))
        response_times(table, self.trials, *self._lattices[curve], u, np.frombuffer(fall), self.geometry, process)
        return table

    def _fall_bytes(self, *shape: float) -> list[bytes]:
        values = self._middles | dict(zip(self._shape_names, shape))
        return [fall.tobytes() for fall in self.falls(values, self.paths.times)]

    def _whole_table(self, *costly: float) -> np.ndarray:
        split = len(self._shape_names)
        falls, (process, slips) = (
            self._falls(*costly[:split]),
            process_of(dict(zip(self._process_names, costly[split:]))),
        )
        parts = [self._waited(curve, falls[curve], process) for curve in range(len(self._lattices))]
        waited = parts[0] if len(parts) == 1 else parts[0] + parts[1]
        return with_slips(waited, self.trials, thresholds(process.jitter), self.geometry.deadline_s, slips)

    def batches(self, candidates: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Neighbours that differ only in how they learn share a table."""
        costly = candidates[self._costly_rows]
        edges = [0, *(np.flatnonzero((costly[:, 1:] != costly[:, :-1]).any(axis=0)) + 1), costly.shape[1]]
        for first, last in pairwise(edges) if costly.size else []:
            table = self._table(*costly[:, first].tolist())
            for chunk in chunks(candidates[:, first:last]):
                yield chunk, table

    def hedged(self, values: Mapping[str, float]) -> Values:
        shares = [p.name for p in RESPONSE if p.family == "anticipation"]
        return dict(values) | {name: min(max(values[name], _RAREST), 1 - _RAREST) for name in shares}

    @cached_property
    def shown_s(self) -> np.ndarray:
        """Nobody answers before detecting, so the answer cannot cut a detection off."""
        return np.full(len(self.trials), np.inf)
