"""Walks many candidate parameter sets through one participant's trials at once, a candidate to a SIMD lane.

A shape or rule is scalar code on a record, `own`. The records of neighbouring candidates overlap in memory, eight bytes
apart, so `own.height` across candidates is one contiguous row, and the loop over candidates vectorises.
"""

import math
import re
import types
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError
from numba.extending import intrinsic

from ...stimuli.errors import ChoicelabError
from ..engine import clip, inline, kernel, log
from .declaration import CONDITIONS, Model
from .history import History, Paths
from .rules import MODELS

LANES = 64
LEVEL, DROP, SIGMA, ERROR = range(4)  # the rows of a trace
STATE, START_TIME, START_DISTANCE = range(3)  # the rows of a detection
_CENTRE_PX, _WILDEST_SIGMAS = 3.0, 2.5
_BUILT_IN = ("level", "count", "error", "decay", "switch", "misfit", "spread", "sigma_slope")

# `_specialise` gives each model's copy of `_walk` its own values of these.
lane: Any = None
start: Any = None
decay: Any = None
drop: Any = None
learn: Any = None
HALF, SINGLE, DETECTS = 0, False, False


def _walk(
    values: np.ndarray,
    sources: np.ndarray,
    trials: np.ndarray,
    detection: np.ndarray,
    decisions: np.ndarray,
    times: np.ndarray,
    curve: np.ndarray,
    trace: np.ndarray,
) -> np.ndarray:
    """The position likelihood's negative log, condition × candidate.

    For up to LANES candidates it also fills `curve` (the decay at `times`) and `trace`, if that has a row a trial.
    """
    nll = np.empty((2, values.shape[1]))
    work = np.empty(2 * HALF + LANES)
    observed = work[2 * HALF :]
    for first in range(0, values.shape[1], LANES):
        n = min(LANES, values.shape[1] - first)
        for row in range(len(sources)):
            target, source = work[row * LANES :], values[max(sources[row], 0), first:]
            for c in range(n):
                target[c] = source[c] if sources[row] >= 0 else 0.0
        for s in range(2):
            for c in range(n):
                own = lane(work, s * HALF + c)
                own.level, own.spread = own.height, 1.0
                start(own)
            for i in range(len(times)):
                t = times[i]
                for c in range(n):
                    curve[s, i, c] = decay(lane(work, s * HALF + c), t)
        for k in range(len(trials)):
            trial, upcoming = trials[k], min(k + 1, len(trials) - 1)
            t, threshold, answered, hard = trial.rt, trial.threshold, trial.answered, trial.hard
            explored, timed_out, centre, wildest = answered, False, -1.0, math.inf
            if len(decisions):
                timed_out, centre, wildest = trial.censored > answered, _CENTRE_PX, _WILDEST_SIGMAS
                explored = (answered + timed_out) * (1 - trial.anticipated)
            next_hard, row = trials[upcoming].hard, min(k, len(trace) - 1)
            if len(decisions):
                for c in range(n):
                    own = lane(work, hard * HALF + c)
                    own.decay, observed[c] = decay(own, decisions[k, 0, c]), decisions[k, 1, c]
            else:
                for c in range(n):
                    own = lane(work, hard * HALF + c)
                    own.decay, observed[c] = decay(own, t), threshold
            for c in range(n):
                s = int(detection[k, STATE, c]) if DETECTS else hard
                own = lane(work, s * HALF + c)
                own.count += 1
                sigma = clip(own.sigma - own.sigma_slope * own.count, 5.0, 100.0)
                depth = drop(own)
                error = observed[c] - own.level + (1 - own.decay) * depth
                # Under first passage, a timeout or a decision at the centre only bounds the boundary's noise,
                # and a wild error is more likely a lapse.
                bounded = sigma if timed_out else error - sigma if observed[c] < centre else error
                own.error = clip(bounded, -wildest * sigma, wildest * sigma) * explored
                own.misfit += answered * (0.5 * (error / sigma) ** 2 + 0.5 * math.log(2 * math.pi))
                own.spread *= sigma if answered else 1.0
                trace[row, LEVEL, c], trace[row, DROP, c] = own.level, depth
                trace[row, SIGMA, c], trace[row, ERROR, c] = sigma, error
            for c in range(n):
                s = int(detection[k, STATE, c]) if DETECTS else hard
                own, other = lane(work, s * HALF + c), lane(work, (1 - s) * HALF + c)
                own.switch = s != (detection[upcoming, STATE, c] if DETECTS else next_hard)
                learn(own, other, trial)
                if SINGLE:
                    other.level, other.count = own.level, own.count
            # One logarithm serves 128 trials: their product of σs stays under 1e256.
            if k % 128 == 127 or k == len(trials) - 1:
                for s in range(2):
                    for c in range(n):
                        own = lane(work, s * HALF + c)
                        own.misfit, own.spread = own.misfit + log(own.spread), 1.0
                        nll[s, first + c] = own.misfit
    return nll


@kernel
def _detect(
    heights: np.ndarray,
    deadlines: np.ndarray,
    shown_s: np.ndarray,
    arrival: np.ndarray,
    distance: np.ndarray,
    step_px: float,
    step_s: float,
    cell_s: float,
) -> np.ndarray:
    """A trial is taken for easy if the canoe, as far as it was shown, reaches the height by the deadline."""
    detection = np.empty((len(shown_s), 3, LANES))
    for c in range(len(heights)):
        away = min(math.ceil(heights[c] / step_px), arrival.shape[1] - 1)
        early = (away - heights[c] / step_px) * step_s
        cell = min(int(deadlines[c] / cell_s), distance.shape[1] - 2)
        part = deadlines[c] / cell_s - cell
        for k in range(len(shown_s)):
            reached = arrival[k, away] - early
            at_deadline = distance[k, cell] + part * (distance[k, cell + 1] - distance[k, cell])
            detection[k, STATE, c] = reached > min(deadlines[c], shown_s[k])
            detection[k, START_TIME, c] = min(reached, deadlines[c])
            detection[k, START_DISTANCE, c] = heights[c] if reached <= deadlines[c] else at_deadline
    return detection


@kernel
def decisions_of(delays: np.ndarray, rt: np.ndarray, distance: np.ndarray, cell_s: float) -> np.ndarray:
    """Trials × (time, distance) × lanes, a median non-decision time before each key.

    Under first passage, models learn from this threshold. The position at the key lies further out, and a rule that
    followed it would climb for ever.
    """
    decisions = np.empty((len(rt), 2, LANES))
    for k in range(len(rt)):
        for c in range(len(delays)):
            t = max(rt[k] - delays[c], 0.0)
            cell = min(int(t / cell_s), distance.shape[1] - 2)
            decisions[k, 0, c] = t
            decisions[k, 1, c] = distance[k, cell] + (t / cell_s - cell) * (distance[k, cell + 1] - distance[k, cell])
    return decisions


@cache
def _specialise(model: Model) -> tuple[Any, np.ndarray]:
    """The model's own compiled walk, and for each row of its records the parameter that fills it, or −1."""
    model = MODELS.get(model.token, model)
    fields = list(dict.fromkeys([*_BUILT_IN, *(p.name for p in model.declared), *model.shape.state, *model.rule.state]))
    # A last field of its own keeps numba from taking one model's record for an extension of another's.
    fields.append("_".join(fields))
    layout = {"names": fields, "formats": ["f8"] * len(fields), "offsets": np.arange(len(fields)) * LANES * 8}
    record = numba.from_dtype(np.dtype(layout))  # pyright: ignore[reportArgumentType, reportCallIssue]

    @intrinsic
    def record_at(_context: Any, work: Any, offset: Any) -> Any:
        def address(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            data = context.make_array(work)(context, builder, args[0]).data
            return builder.bitcast(builder.gep(data, [args[1]], inbounds=True), context.get_value_type(record))

        return record(work, offset), address

    parts = {
        "start": model.shape.start,
        "decay": model.shape.decay,
        "drop": model.shape.drop,
        "learn": model.rule.learn,
    }
    scope = globals() | {name: inline(part) for name, part in parts.items()}
    scope |= {"lane": record_at, "HALF": len(fields) * LANES}
    scope |= {"SINGLE": model.conditions == "single", "DETECTS": model.conditions == "detected"}
    walk = types.FunctionType(_walk.__code__, scope)
    walk.__qualname__ = model.name.replace("-", "_")
    index = {p.name: i for i, p in enumerate(model.parameters)}
    sources = [index.get(name, index.get(f"{name}_{condition}", -1)) for condition in CONDITIONS for name in fields]
    # A lab's model may call code anywhere, so only ours are safe to keep compiled on disk.
    return kernel(walk, keep=model.token in MODELS), np.array(sources)


class Walk:
    """Calling it on parameters × candidates gives the position likelihood's negative log, condition × candidate.

    With `traced`, it takes at most LANES candidates and leaves each trial's threshold in `trace`, `curve` and
    `detection`. With `first_passage` too, the non-decision time follows the model's parameters.
    """

    def __init__(self, model: Model, history: History, *, traced: bool = False, first_passage: bool = False) -> None:
        self.model, self.history, self.first_passage = model, history, first_passage
        self.kernel, self.sources = _specialise(model)
        self.times = history.paths.times if history.paths and first_passage else np.empty(0)
        self.curve = np.empty((2, len(self.times), LANES))
        self.trace = np.empty((len(history.trials) if traced else 1, 4, LANES))
        self.detection, self.decisions = np.zeros((0, 3, LANES)), np.zeros((0, 2, LANES))

    def detect(self, values: np.ndarray, paths: Paths, shown_s: np.ndarray) -> np.ndarray:
        height, deadline = values[len(self.model.parameters) - 2 :][:2]
        geometry = paths.arrival, paths.distance, paths.step_px, paths.step_s, paths.cell_s
        return _detect(height, deadline, shown_s, *geometry)

    def run(self, values: np.ndarray, trials: np.ndarray, times: np.ndarray) -> np.ndarray:
        try:
            return self.kernel(
                values, self.sources, trials, self.detection, self.decisions, times, self.curve, self.trace
            )
        except (NumbaError, KeyError) as error:  # numba reports an unknown field as a KeyError
            cause = (
                re.sub(r"\x1b\[\d*m|Record\(.*?False\)|Failed in nopython.*", "", str(error))
                .strip()
                .split("\nDuring")[0]
            )
            raise ChoicelabError(
                f"Model {self.model.name} cannot be compiled. Check this name or line: {cause}"
            ) from error

    def __call__(self, values: np.ndarray) -> np.ndarray:
        trials, paths = self.history.trials, self.history.paths
        if self.model.conditions == "detected":
            if values.shape[1] > LANES:
                return np.hstack([self(chunk) for chunk in chunks(values)])
            assert paths is not None
            self.detection = self.detect(values, paths, trials["rt"].copy())
        if self.first_passage:
            assert paths is not None
            delays = values[len(self.model.parameters)]
            self.decisions = decisions_of(delays, trials["rt"].copy(), paths.distance, paths.cell_s)
        return self.run(values, trials, self.times)


def chunks(values: np.ndarray) -> list[np.ndarray]:
    return [np.ascontiguousarray(values[:, first : first + LANES]) for first in range(0, values.shape[1], LANES)]
