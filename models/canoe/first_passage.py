"""The probability of a response time, given the path that the canoe took.

The boundary is m(t) + ε, with one ε ~ Normal(0, σ) a trial. With M(t) the running maximum of |x| − m, the decision has
been made by t with probability F(t) = Φ(M(t)/σ). The response follows after a log-normal non-decision time, cut off at
LONGEST_DELAY_S. F is taken at the path's cell edges and is linear between them.
"""

import math

import numpy as np

from ..engine import clip, kernel, log, normal_cdf
from ..space import Space
from .declaration import CONDITIONS, Model, Parameter, by_condition
from .history import History
from .walk import DROP, LANES, LEVEL, SIGMA, START_DISTANCE, START_TIME, Walk, chunks

LONGEST_DELAY_S = 1.2
# A lapse answers at a time uniform over this many deadlines, so that it can also miss the deadline.
LAPSE_DEADLINES = 2
RESPONSE = (
    Parameter("nondecision", 0.05, 0.8, (0.2, 0.35), fine=0.1),
    Parameter("nondecision_spread", 0.1, 1, (0.2, 0.35), fine=0.1),
    Parameter("lapse", 1e-4, 0.5, (0.002, 0.02), fine=0.003),
)
ANTICIPATION = by_condition((Parameter("anticipation", 0, 1, (0, 0), each=True),))
_MOST_MAGNIFICATION, _NUDGE_PX = 20.0, 0.05
_LAG_S = 0.01
_LAGS = round((LONGEST_DELAY_S + 0.1) / _LAG_S) + 3
# The rows of one scratch array: constant offsets let LLVM prove that they do not overlap.
_PEAK, _DECIDED, _WAITING, _SUM, _LEVEL, _DROP, _SCALE, _START = (row * LANES for row in range(8))


@kernel
def _response_times(
    response: np.ndarray,
    trials: np.ndarray,
    distance: np.ndarray,
    cell_s: float,
    deadline_s: float,
    trace: np.ndarray,
    curve: np.ndarray,
    detection: np.ndarray,
) -> np.ndarray:
    n = response.shape[1]
    # [0] is the non-decision time's distribution function, for densities; [1] its integral, for censored trials.
    delay = np.zeros((2, _LAGS, LANES))
    for i in range(1, _LAGS):
        lag = min(i * _LAG_S, LONGEST_DELAY_S)
        for c in range(n):
            delay[0, i, c] = normal_cdf(log(lag / response[0, c]) / response[1, c])
    for i in range(1, _LAGS):
        whole = delay[0, _LAGS - 1]
        for c in range(n):
            delay[0, i, c] /= whole[c]
        for c in range(n):
            delay[1, i, c] = delay[1, i - 1, c] + (delay[0, i - 1, c] + delay[0, i, c]) * (_LAG_S / 2)

    nll, w = np.zeros((2, n)), np.empty(8 * LANES)
    for k in range(len(trials)):
        if trials[k].anticipated or not (trials[k].answered or trials[k].censored):
            continue
        rt, hard, censored = trials[k].rt, trials[k].hard, int(trials[k].censored)
        first = max(0, math.floor((rt - LONGEST_DELAY_S) / cell_s))
        last = min(math.ceil(rt / cell_s), distance.shape[1] - 1)
        for c in range(n):
            w[_LEVEL + c], w[_DROP + c] = trace[k, LEVEL, c] - trace[k, DROP, c], trace[k, DROP, c]
            w[_SCALE + c], w[_PEAK + c], w[_START + c], w[_SUM + c] = 1 / trace[k, SIGMA, c], -1e9, -1.0, 0.0
        if len(detection):
            for c in range(n):
                w[_START + c] = detection[k, START_TIME, c] / cell_s
                w[_PEAK + c] = detection[k, START_DISTANCE, c] - trace[k, LEVEL, c]
        for cell in range(last + 1):
            x = distance[k, cell]
            for c in range(n):
                excess = x - w[_LEVEL + c] - curve[hard, cell, c] * w[_DROP + c]
                peak = w[_PEAK + c]
                w[_PEAK + c] = peak if (excess <= peak) | (cell < w[_START + c]) else excess
            if cell < first:
                continue
            position = max(rt - cell * cell_s, 0.0) / _LAG_S
            i = int(position)
            part, opening = position - i, cell == first
            for c in range(n):
                decided = normal_cdf(w[_PEAK + c] * w[_SCALE + c]) * clip(cell + 0.5 - w[_START + c], 0.0, 1.0)
                rise = delay[censored, i + 1, c] - delay[censored, i, c]
                waiting = delay[censored, i, c] + part * rise
                within = (decided - w[_DECIDED + c]) * (w[_WAITING + c] - waiting) / cell_s
                w[_SUM + c] += decided * rise / _LAG_S if opening else within
                w[_DECIDED + c], w[_WAITING + c] = decided, waiting
        span = LAPSE_DEADLINES * deadline_s
        lapsed = 1 - rt / span if censored else 1 / span
        for c in range(n):
            attended = clip(1 - w[_SUM + c] if censored else w[_SUM + c], 0.0, math.inf)
            nll[hard, c] -= log((1 - response[2, c]) * attended + response[2, c] * lapsed)
    return nll


@kernel
def _largest_change(trace: np.ndarray, other: np.ndarray, trials: np.ndarray, n: int) -> np.ndarray:
    largest = np.zeros((2, n))
    for k in range(len(trials)):
        row = largest[trials[k].hard]
        for c in range(n):
            row[c] = max(row[c], abs(trace[k, LEVEL, c] - other[k, LEVEL, c]))
    return largest


class FirstPassage:
    """Like `Walk`, with RESPONSE after the model's parameters. It leaves out the anticipations' own term.

    With `stable`, it adds a steep penalty where learning magnifies a change of `height` over twentyfold. Such a rule
    can store later trials in the digits of its starting height, and so fits any wandering threshold.
    """

    def __init__(self, model: Model, history: History, stable: bool = False) -> None:
        self.walk, self.twin = (Walk(model, history, traced=True, first_passage=True) for _ in range(2))
        self.nudge = _NUDGE_PX * np.array([[p.name.startswith("height")] for p in model.parameters + RESPONSE])
        self.stable = False
        if stable:  # most rules magnify nothing, and need not pay for the check
            probes = Space(model.parameters + RESPONSE).values(
                np.random.default_rng(0).random((LANES, len(self.nudge)))
            )
            self.walk(probes)
            self.stable = self._magnification(probes).max() > 1.5

    def _magnification(self, chunk: np.ndarray) -> np.ndarray:
        """Condition × candidate, for the chunk that `walk` has just walked."""
        self.twin(chunk + self.nudge)
        return _largest_change(self.walk.trace, self.twin.trace, self.walk.history.trials, chunk.shape[1]) / _NUDGE_PX

    def __call__(self, values: np.ndarray) -> np.ndarray:
        walk, parts = self.walk, []
        trials, paths = walk.history.trials, walk.history.paths
        assert paths is not None
        for chunk in chunks(values):
            walk(chunk)
            thresholds = walk.trace, walk.curve, walk.detection
            response = chunk[-len(RESPONSE) :]
            parts.append(_response_times(response, trials, paths.distance, paths.cell_s, paths.deadline_s, *thresholds))
            if self.stable:
                parts[-1] += 5 * np.log(np.maximum(self._magnification(chunk) / _MOST_MAGNIFICATION, 1)) ** 2
        return np.concatenate(parts, axis=1)


def anticipation_shares(history: History) -> dict[str, float]:
    """Their maximum-likelihood values, which need no search."""
    anticipated, hard = history.timed["anticipated"], history.timed["hard"]
    return {
        f"anticipation_{name}": float(anticipated[hard == s].sum() / max((hard == s).sum(), 1))
        for s, name in enumerate(CONDITIONS)
    }


def anticipation_nll(history: History, values: dict[str, float]) -> float:
    share = np.array([values[p.name] for p in ANTICIPATION])[history.timed["hard"]]
    with np.errstate(divide="ignore"):
        return float(-np.log(np.where(history.timed["anticipated"], share, 1 - share)).sum())
