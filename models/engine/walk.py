"""Compiles a learner's scalar equations into one kernel that walks many candidates through the trials side by side."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np
from numba.core.errors import NumbaError

from ...stimuli.errors import ChoicelabError
from .compiling import inline, kernel
from .elementary import log
from .lanes import LANES, Record, lane, lane_type

NO_TABLE = np.empty((0, 0, 0))
_NO_TIMES, _NO_CURVE, _NO_SNAPSHOTS = np.empty(0), np.empty((2, 0, LANES)), np.empty((0, 2, 0))
_TRIALS_A_LOGARITHM = 128  # their scales multiply without overflow if each lies between 0.01 and 100


# (own, other, trial, step); the trial's likelihood is exp(−exponent)/scale
Observe = Callable[[Record, Record, Record, Record], tuple[float, float]]
# (the caller's table, the trial's index, steps, the trial's row in them, the number of lanes, a row of scratch)
Consult = Callable[[np.ndarray, int, np.ndarray, int, int, np.ndarray], None]


@dataclass(frozen=True)
class Learner:
    """Someone who keeps a record for each of two states, and on each trial uses `own` and may change `other`.

    A record has `fields`, and also `count` (its trials so far, this one included) and `switch` (whether the next trial
    is in the other state). `trial` is the same for all candidates. `step` is a candidate's own for that trial: it has
    the fields `exponent` and `scale`, and `state` too if `finds_state`.
    """

    name: str
    fields: tuple[str, ...]
    start: Callable[[Record], object]  # (own), before the first trial
    curve: Callable[[Record, float], float]  # (own, t), tabulated once
    prepare: Callable[[Record, Record, Record, Record], None]  # (own, other, trial, step)
    consult: Consult  # for work that is quicker for all candidates at once
    observe: Observe
    learn: Callable[[Record, Record, Record], None]  # (own, other, trial)
    scratch: np.dtype
    finds_state: bool = False


# Each learner's copy of `_walk` has its own values of these.
_start: Any = None
_curve: Any = None
_prepare: Any = None
_consult: Any = None
_observe: Any = None
_learn: Any = None
_RECORD: Any = None
_SCRATCH: Any = None
_FINDS_STATE = False
_FIELDS = 0


def _walk(
    candidates: np.ndarray,
    sources: np.ndarray,
    trials: np.ndarray,
    states: np.ndarray,
    steps: np.ndarray,
    table: np.ndarray,
    times: np.ndarray,
    curve: np.ndarray,
    snapshots: np.ndarray,
    carried: np.ndarray,
) -> np.ndarray:
    nll = np.zeros((2, candidates.shape[1]))
    memory = np.empty(2 * _FIELDS * LANES)
    records, scratch = memory.view(_RECORD), np.zeros(1, _SCRATCH)
    for first in range(0, candidates.shape[1], LANES):
        n = min(LANES, candidates.shape[1] - first)
        for row in range(len(sources)):
            target, source = memory[row * LANES :], candidates[max(sources[row], 0), first:]
            for c in range(n):
                target[c] = source[c] if sources[row] >= 0 else 0.0
        for s in range(2):
            for c in range(n):
                own = lane(records, s, c)
                own.product_of_scales = 1.0
                _start(own)
            for i in range(len(times)):
                t = times[i]
                for c in range(n):
                    curve[s, i, c] = _curve(lane(records, s, c), t)
        if len(carried) and not np.isnan(carried[0]):
            for field in range(len(carried)):
                memory[field * LANES] = carried[field]

        for k in range(len(trials)):
            for field in range(len(carried) if k == len(trials) - 1 else 0):
                carried[field] = memory[field * LANES]
            trial, row, upcoming = trials[k], min(k, len(steps) - 1), min(k + 1, len(trials) - 1)
            state, next_state = states[k], states[upcoming]
            if len(snapshots):
                state = int(lane(steps, row, 0).state) if _FINDS_STATE else state
                for field in range(_FIELDS):
                    snapshots[k, 0, field] = memory[(state * _FIELDS + field) * LANES]
            # Three short loops keep more lanes in flight than one long one.
            for c in range(n):
                step = lane(steps, row, c)
                s = int(step.state) if _FINDS_STATE else state
                own = lane(records, s, c)
                own.count += 1
                _prepare(own, lane(records, 1 - s, c), trial, step)
            _consult(table, k, steps, row, n, scratch)
            for c in range(n):
                step = lane(steps, row, c)
                s = int(step.state) if _FINDS_STATE else state
                own = lane(records, s, c)
                exponent, scale = _observe(own, lane(records, 1 - s, c), trial, step)
                own.sum_of_exponents += exponent
                own.product_of_scales *= scale
                step.exponent, step.scale = exponent, scale
            for c in range(n):
                s = int(lane(steps, row, c).state) if _FINDS_STATE else state
                own = lane(records, s, c)
                own.switch = s != (lane(steps, upcoming, c).state if _FINDS_STATE else next_state)
                _learn(own, lane(records, 1 - s, c), trial)
            if len(snapshots):
                for field in range(_FIELDS):
                    snapshots[k, 1, field] = memory[(state * _FIELDS + field) * LANES]

            if (k + 1) % _TRIALS_A_LOGARITHM == 0 or k == len(trials) - 1:
                for s in range(2):
                    for c in range(n):
                        own = lane(records, s, c)
                        own.sum_of_exponents += log(own.product_of_scales)
                        own.product_of_scales = 1.0
                        nll[s, first + c] = own.sum_of_exponents
    return nll


class Snapshots(NamedTuple):
    """Each field of the record in use, on each trial."""

    before: dict[str, np.ndarray]
    after: dict[str, np.ndarray]


class Walk:
    """A compiled learner. `rows[s]` says which row of the candidates fills each field in state s; others start at 0.

    Give it `keep` only if every file that the learner's code comes from is the same in every run.
    """

    def __init__(self, learner: Learner, rows: Sequence[Mapping[str, int]], *, keep: bool) -> None:
        record = lane_type(("count", "switch", "sum_of_exponents", "product_of_scales", *learner.fields))
        self.name, self.fields = learner.name, list(record.names or ())
        self.sources = np.array([of_state.get(field, -1) for of_state in rows for field in self.fields])
        scope = globals() | {"_RECORD": record, "_FIELDS": len(self.fields), "_FINDS_STATE": learner.finds_state}
        scope["_SCRATCH"] = learner.scratch
        for part in ("start", "curve", "prepare", "consult", "observe", "learn"):
            scope[f"_{part}"] = inline(getattr(learner, part))
        function = FunctionType(_walk.__code__, scope)
        function.__qualname__ = re.sub(r"\W", "_", learner.name)
        self.kernel = kernel(function, keep=keep)

    def __call__(
        self,
        candidates: np.ndarray,
        trials: np.ndarray,
        states: np.ndarray,
        steps: np.ndarray,
        table: np.ndarray = NO_TABLE,
        *,
        times: np.ndarray = _NO_TIMES,
        curve: np.ndarray = _NO_CURVE,
        snapshots: np.ndarray = _NO_SNAPSHOTS,
        carried: np.ndarray = _NO_TIMES,
    ) -> np.ndarray:
        """The negative log-likelihood, as state × candidate.

        `steps` has a row for each trial, for up to LANES candidates; or one row of scratch, for any number.
        `curve`, of state × time × lane, is filled in at `times`. With `carried`, from `new_memory`, one candidate
        takes up its records as they stood before the last trial of the previous call, and so must begin with it.
        """
        try:
            return self.kernel(candidates, self.sources, trials, states, steps, table, times, curve, snapshots, carried)
        except (NumbaError, KeyError) as error:  # numba reports an unknown field as a KeyError
            cause = re.sub(r"\x1b\[\d*m|Record\(.*?False\)|Failed in nopython.*", "", str(error))
            cause = cause.strip().split("\nDuring")[0]
            raise ChoicelabError(
                f"Model {self.name} cannot be compiled. Check this name or line: {cause}. A variable of your own must "
                "be listed in `state`."
            ) from error

    def new_memory(self) -> np.ndarray:
        return np.full(2 * len(self.fields), np.nan)

    def follow(
        self,
        candidate: np.ndarray,
        trials: np.ndarray,
        states: np.ndarray,
        steps: np.ndarray,
        table: np.ndarray = NO_TABLE,
    ) -> Snapshots:
        """Walk one candidate, and keep its record as it stood before and after each trial."""
        snapshots = np.empty((len(trials), 2, len(self.fields)))
        self(candidate, trials, states, steps, table, snapshots=snapshots)
        return Snapshots(*(dict(zip(self.fields, snapshots[:, when].T)) for when in range(2)))
