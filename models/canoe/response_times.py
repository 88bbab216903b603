"""The probability of a response time, given the path and the threshold.

The boundary is m(t) + ε, with one ε ~ Normal(0, σ) a trial. With M(t) the running maximum of |x| − m, the decision has
been made by t with probability F(t) = Φ(M(t)/σ). The response follows after a log-normal delay, cut off at
LONGEST_DELAY_S. F is taken at the edges of the path's cells and is linear between them.
"""

import math

import numpy as np

from ..engine import LANES, clip, inline, kernel, lane, lane_type, log, normal_cdf

LONGEST_DELAY_S = 1.2
# A lapse answers at a time uniform over this many deadlines, so that it can also miss the deadline.
LAPSE_DEADLINES = 2
_LAG_S = 0.01
_LAGS = round((LONGEST_DELAY_S + 0.1) / _LAG_S) + 3
# One candidate, part of the way through one trial.
_PASSAGE = lane_type(
    (
        "floor",  # m(∞)
        "drop",
        "precision",  # 1/σ
        "first_cell",  # in which a decision is possible
        "peak",  # M(t)
        "decided",  # F(t)
        "waiting",  # the delay's distribution at the time that is left until the key
        "probability",  # the convolution of the two so far
    )
)


@inline
def _delay_tables(median: np.ndarray, log_sd: np.ndarray) -> np.ndarray:
    """Censored (0 or 1) × lag × lane: the delay's distribution function, and for censored trials its integral."""
    tables = np.zeros((2, _LAGS, LANES))
    distribution, integral = tables[0], tables[1]
    for i in range(1, _LAGS):
        lag = min(i * _LAG_S, LONGEST_DELAY_S)
        for c in range(len(median)):
            distribution[i, c] = normal_cdf(log(lag / median[c]) / log_sd[c])
    whole = distribution[_LAGS - 1]
    for i in range(1, _LAGS):
        for c in range(len(median)):
            distribution[i, c] /= whole[c]
        for c in range(len(median)):
            integral[i, c] = integral[i - 1, c] + (distribution[i - 1, c] + distribution[i, c]) * (_LAG_S / 2)
    return tables


@kernel
def response_times(
    median: np.ndarray,
    log_sd: np.ndarray,
    lapse: np.ndarray,
    trials: np.ndarray,
    distance: np.ndarray,
    cell_s: float,
    deadline_s: float,
    steps: np.ndarray,
    decay: np.ndarray,
    detects: bool,
) -> np.ndarray:
    """The negative log-likelihood, as condition × candidate. Each trial's own is left in `steps` as its `exponent`."""
    n, delay = len(median), _delay_tables(median, log_sd)
    nll, passage = np.zeros((2, n)), np.empty(1, _PASSAGE)
    for k in range(len(trials)):
        if trials[k].anticipated or not (trials[k].answered or trials[k].censored):
            continue
        rt, hard, censored = trials[k].rt, trials[k].hard, int(trials[k].censored)
        for c in range(n):
            now, step = lane(passage, 0, c), lane(steps, k, c)
            now.floor, now.drop, now.precision = step.level - step.drop, step.drop, 1 / step.sigma
            now.peak, now.first_cell, now.probability = -1e9, -1.0, 0.0
        if detects:
            for c in range(n):
                now, step = lane(passage, 0, c), lane(steps, k, c)
                now.first_cell, now.peak = step.start_s / cell_s, step.start_px - step.level

        earliest = max(0, math.floor((rt - LONGEST_DELAY_S) / cell_s))  # the first cell that can have led to this key
        for cell in range(min(math.ceil(rt / cell_s), distance.shape[1] - 1) + 1):
            x = distance[k, cell]
            for c in range(n):
                now = lane(passage, 0, c)
                beyond, peak = x - now.floor - decay[hard, cell, c] * now.drop, now.peak
                now.peak = peak if (beyond <= peak) | (cell < now.first_cell) else beyond
            if cell < earliest:
                continue
            lag = max(rt - cell * cell_s, 0.0) / _LAG_S
            i = int(lag)
            part, opening = lag - i, cell == earliest
            for c in range(n):
                now = lane(passage, 0, c)
                decided = normal_cdf(now.peak * now.precision) * clip(cell + 0.5 - now.first_cell, 0.0, 1.0)
                rise = delay[censored, i + 1, c] - delay[censored, i, c]
                waiting = delay[censored, i, c] + part * rise
                within = (decided - now.decided) * (now.waiting - waiting) / cell_s
                now.probability += decided * rise / _LAG_S if opening else within
                now.decided, now.waiting = decided, waiting

        span = LAPSE_DEADLINES * deadline_s
        lapsed = 1 - rt / span if censored else 1 / span
        for c in range(n):
            probability = lane(passage, 0, c).probability
            attended = clip(1 - probability if censored else probability, 0.0, math.inf)
            exponent = -log((1 - lapse[c]) * attended + lapse[c] * lapsed)
            lane(steps, k, c).exponent = exponent
            nll[hard, c] += exponent
    return nll
