"""The decision process: the likelihood L(u) of each trial's response time, for each threshold u that it may have had.

At onset, and then in each cell of 0.1 s, someone who is undecided and not absent decides with probability

    look · logistic((|x + side_bias + momentum·heading| − momentum − m(t; u))/jitter),    m(t; u) = u − fall(t).

The key follows after a log-normal delay. None of this depends on learning, so one table serves any rule.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ..engine import LANES, clip, exp, inline, kernel, lane, lane_type, log, normal_cdf
from .lattice import LONGEST_DELAY_S, ONSET

# A lapse answers at a time uniform over this many deadlines, so that it can also miss the deadline.
LAPSE_DEADLINES = 2
# u is tabulated in equal bins. The two at the ends also stand for all that lies beyond them.
LOWEST_PX, SPAN_PX = -108.0, 576.0
FINEST_JITTER_PX = 3.0  # below this, the usual bins are too wide
_MEAN_ABSENCE_S = 1.5
_GUESS_SOFTNESS_PX = 10.0
_MIDDLE_PX = LOWEST_PX + SPAN_PX / 2
_WAITING = lane_type(("undecided", "absent"))  # for each u: who has not decided, and which of those are absent
_BIN = lane_type(("u", "odds", "hazard", "undecided", "absent"))


class Process(NamedTuple):
    """What turns a threshold into a response time."""

    look: float
    jitter: float
    side_bias: float
    momentum: float
    absence: float
    nondecision: float
    nondecision_spread: float
    detection_height: float = 0.0
    detection_deadline: float = -1.0  # negative for someone who detects nothing


class Slips(NamedTuple):
    """The responses that have nothing to do with the canoe."""

    lapse: float
    anticipation_easy: float
    anticipation_hard: float
    guess_height: float
    guess_holding: float
    guess_time: float


class Geometry(NamedTuple):
    step_px: float
    cell_s: float
    cells: int  # in a step
    deadline_s: float


@cache
def _middles(bins: int) -> np.ndarray:
    return LOWEST_PX + (np.arange(bins) + 0.5) * SPAN_PX / bins


def thresholds(jitter: float) -> np.ndarray:
    """The middle of each bin of u."""
    return _middles(LANES * math.ceil(FINEST_JITTER_PX / max(jitter, FINEST_JITTER_PX / 9)))


@inline
def logistic(x: float, scale: float) -> float:
    return 1 / (1 + exp(-x / max(scale, 1e-9)))


@inline
def perceived(x: float, heading: int, p: Process) -> float:
    return x + p.side_bias + p.momentum * heading


@inline
def distance(seen: float, heading: int, p: Process) -> float:
    """Momentum is taken off again, or it could stand in for the height. It only makes a returning canoe seem near."""
    return abs(seen) - p.momentum * abs(heading)


@inline
def comings_and_goings(cell_s: float, p: Process) -> tuple[float, float]:
    """The chances of coming back in a cell, and of going away, that keep someone away for the share `absence`."""
    back = cell_s / _MEAN_ABSENCE_S
    return back, back * p.absence / (1 - p.absence)


@inline
def guessing(u: float, slips: Slips) -> float:
    """The probability that someone with this threshold does not wait for the canoe at all."""
    return logistic(slips.guess_height - u, _GUESS_SOFTNESS_PX)


@inline
def detections(away: float, t: float, cell_s: float, p: Process) -> tuple[float, float]:
    """The chances that someone yet to detect takes the trial for easy, or for hard, in the cell that ends at t."""
    easy = logistic(away - p.detection_height, p.jitter)
    return easy, (1 - easy) * clip((t - p.detection_deadline) / cell_s + 1, 0.0, 1.0)


@inline
def _delay_distribution(t: float, p: Process) -> float:
    """G(t), but for the factor that its being cut off adds."""
    return normal_cdf(log(clip(t, 1e-9, LONGEST_DELAY_S) / p.nondecision) / p.nondecision_spread)


@inline
def _delay_integral(t: float, p: Process) -> float:
    """∫G up to t."""
    capped, s = clip(t, 1e-9, LONGEST_DELAY_S), p.nondecision_spread
    z = log(capped / p.nondecision) / s
    return max(t, 0.0) * normal_cdf(z) - p.nondecision * exp(s * s / 2) * normal_cdf(z - s)


@inline
def _key_weights(weights: np.ndarray, rt: float, censored: bool, cell_s: float, first_cell: int, p: Process) -> None:
    """For a decision in each cell from the first: the density of a key at rt or, if censored, of no key by then."""
    whole = _delay_distribution(LONGEST_DELAY_S, p)
    lag = rt - first_cell * cell_s
    # First G, or its integral, at the lag from each cell's start; a cell's mean is then a difference of neighbours.
    if censored:
        for i in range(len(weights)):
            weights[i] = _delay_integral(lag - (i - 1) * cell_s, p)
    else:
        for i in range(len(weights)):
            weights[i] = _delay_distribution(lag - (i - 1) * cell_s, p)
    for i in range(len(weights) - 1):
        mean = (weights[i] - weights[i + 1]) / (cell_s * whole)
        weights[i] = max(1 - mean, 0.0) if censored else mean
    if first_cell == 0:  # the onset, which takes no time
        z = log(max(rt, 1e-9) / p.nondecision) / p.nondecision_spread
        density = exp(-z * z / 2) / (max(rt, 1e-9) * p.nondecision_spread * math.sqrt(2 * math.pi))
        weights[0] = 1 - _delay_distribution(rt, p) / whole if censored else density * (rt <= LONGEST_DELAY_S) / whole


@inline
def _hazards(bins: np.ndarray, reach: float, p: Process) -> None:
    """look·logistic((reach − u)/jitter). `odds` holds the factor that depends on u, unless that would overflow."""
    if p.jitter < FINEST_JITTER_PX:
        for j in range(LANES):
            lane(bins, 0, j).hazard = p.look * logistic(reach - lane(bins, 0, j).u, p.jitter)
    else:
        factor = exp((_MIDDLE_PX - reach) / p.jitter)
        for j in range(LANES):
            lane(bins, 0, j).hazard = p.look / (1 + lane(bins, 0, j).odds * factor)


@kernel
def _all_key_weights(
    trials: np.ndarray, visits: np.ndarray, first_cell: np.ndarray, g: Geometry, p: Process
) -> np.ndarray:
    weights = np.empty((len(trials), (math.ceil(LONGEST_DELAY_S / (g.cells * g.cell_s)) + 2) * g.cells + 2))
    weighed = np.zeros(len(trials), np.bool_)
    for visit in visits:
        k = visit.trial
        if not weighed[k]:
            _key_weights(weights[k], trials[k]["rt"], trials[k]["censored"] > 0, g.cell_s, first_cell[k], p)
            weighed[k] = True
    return weights


@kernel
def response_times(
    table: np.ndarray,
    trials: np.ndarray,
    nodes: np.ndarray,
    visits: np.ndarray,
    first_step: np.ndarray,
    u: np.ndarray,
    fall: np.ndarray,
    g: Geometry,
    p: Process,
) -> None:
    """Add L(u) of the lattice's trials to `table`, which is trial × state × u. Only detection has a second state."""
    first_cell, states = np.maximum(first_step * g.cells + 1, 0), table.shape[1]
    weights, (back, leave) = _all_key_weights(trials, visits, first_cell, g, p), comings_and_goings(g.cell_s, p)
    bins, after, undetected = np.empty(1, _BIN), np.empty(len(nodes), _WAITING), np.zeros(len(nodes))
    decided = np.empty((g.cells, LANES))
    for part in range(states * len(u) // LANES):  # each a state, and as many bins of u as there are lanes
        state, lowest = part % states, part // states * LANES
        for j in range(LANES):
            own = lane(bins, 0, j)
            own.u, own.odds = u[lowest + j], exp((u[lowest + j] - _MIDDLE_PX) / max(p.jitter, FINEST_JITTER_PX))
        for n in range(len(nodes)):
            node, cells = nodes[n], 1 if n == ONSET else g.cells
            parent, other, both = node.parent, max(node.other_parent, 0), 1.0 if node.other_parent >= 0 else 0.0
            if n == ONSET:
                undetected[n] = states - 1
                for j in range(LANES):
                    own = lane(bins, 0, j)
                    own.undecided, own.absent = (1.0, p.absence) if states == 1 else (0.0, 0.0)
            else:
                undetected[n] = undetected[parent] + both * undetected[other]
                for j in range(LANES):
                    own, one, another = lane(bins, 0, j), lane(after, parent, j), lane(after, other, j)
                    own.undecided, own.absent = (
                        one.undecided + both * another.undecided,
                        one.absent + both * another.absent,
                    )
            first = max(node.step * g.cells + 1, 0)
            for i in range(cells):
                x = perceived((node.start + node.heading * (i + 1) / cells) * g.step_px, node.heading, p)
                away = distance(x, node.heading, p)
                _hazards(bins, away + fall[first + i], p)
                easy, hard = detections(away, (first + i) * g.cell_s, g.cell_s, p) if undetected[n] else (0.0, 0.0)
                arriving = undetected[n] * (hard if state else easy)
                for j in range(LANES):
                    own = lane(bins, 0, j)
                    waiting = own.undecided + arriving
                    own.absent = own.absent * (1 - back - leave) + waiting * leave
                    deciding = (waiting - own.absent) * own.hazard
                    decided[i, j], own.undecided = deciding, waiting - deciding
                undetected[n] *= max(1 - easy - hard, 0.0) if hard < 1 - easy else 0.0
            for j in range(LANES):
                own, kept = lane(bins, 0, j), lane(after, n, j)
                kept.undecided, kept.absent = own.undecided, own.absent

            for v in range(node.first, node.last):
                k, share = visits[v].trial, visits[v].share
                row = table[k, state, lowest:]
                for i in range(cells):
                    weight = weights[k, first + i - first_cell[k]]
                    if weight > 1e-14:
                        for j in range(LANES):
                            row[j] += share * weight * decided[i, j]
                if visits[v].final and trials[k]["censored"]:
                    for j in range(LANES):
                        row[j] += share * (lane(bins, 0, j).undecided + state * undetected[n])


@kernel
def with_slips(waited: np.ndarray, trials: np.ndarray, u: np.ndarray, deadline_s: float, slips: Slips) -> np.ndarray:
    """The whole L(u), from that of those who waited and attended."""
    count, states, bins = waited.shape
    table, guess = np.empty_like(waited), np.empty(bins)
    for j in range(bins):
        guess[j] = guessing(u[j], slips)
    span = LAPSE_DEADLINES * deadline_s
    for k in range(count):
        trial = trials[k]
        habit = slips.anticipation_hard if trial.hard else slips.anticipation_easy
        lapsed = slips.lapse * (1 - trial.rt / span if trial.censored else 1 / span)
        late = exp(-trial.rt / slips.guess_time) * (1 if trial.censored else 1 / slips.guess_time)
        if not (trial.answered or trial.censored):  # mistimed, so it says nothing
            base, attended, guessed = 1.0, 0.0, 1.0
        elif trial.anticipated:
            base, attended, guessed = habit, 0.0, habit + (1 - habit) * slips.guess_holding
        else:
            base, attended = (1 - habit) * lapsed, (1 - habit) * (1 - slips.lapse)
            guessed = (1 - habit) * (1 - slips.guess_holding) * late
        for s in range(states):
            counted = 1.0 if s == states - 1 else 0.0  # what needs no detection must be counted once
            for j in range(bins):
                watching = counted * base + attended * waited[k, s, j]
                table[k, s, j] = watching + guess[j] * (counted * guessed - watching)
    return table
