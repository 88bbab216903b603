"""The decision process: the likelihood L(u) of each trial's response time, for each threshold u that it may have had.

At onset, and then in each cell of 0.1 s, someone who is undecided and not absent decides with probability

    look · logistic((|x + side_bias + momentum·heading| − momentum − m(t; u))/jitter),    m(t; u) = u − fall(t).

The key follows after a log-normal delay. None of this depends on learning, so one table serves any rule.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from ..engine import clip, exp, inline, kernel, log, normal_cdf, summing
from .lattice import LONGEST_DELAY_S, ONSET

# A lapse answers at a time uniform over this many deadlines, so that it can also miss the deadline.
LAPSE_DEADLINES = 2
# u is tabulated in equal bins. The two at the ends also stand for all that lies beyond them.
LOWEST_PX, SPAN_PX = -108.0, 576.0
FINEST_JITTER_PX = 3.0  # below this, the usual bins are too wide
_BINS = 64
_MEAN_ABSENCE_S = 1.5
_GUESS_SOFTNESS_PX = 10.0
_WINDOW_SIGMAS = 6.0
_MIDDLE_PX = LOWEST_PX + SPAN_PX / 2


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
    return _middles(_BINS * math.ceil(FINEST_JITTER_PX / max(jitter, FINEST_JITTER_PX / 9)))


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
def _hazards(hazard: np.ndarray, u: np.ndarray, odds: np.ndarray, reach: float, p: Process) -> None:
    """look·logistic((reach − u)/jitter). `odds` holds the factor that depends on u, unless that would overflow."""
    if p.jitter < FINEST_JITTER_PX:
        for j in range(len(u)):
            hazard[j] = p.look * logistic(reach - u[j], p.jitter)
    else:
        factor = exp((_MIDDLE_PX - reach) / p.jitter)
        for j in range(len(u)):
            hazard[j] = p.look / (1 + odds[j] * factor)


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
    bins, states = len(u), table.shape[1]
    odds = np.exp((u - _MIDDLE_PX) / max(p.jitter, FINEST_JITTER_PX))
    first_cell = np.maximum(first_step * g.cells + 1, 0)
    weights = np.empty((len(trials), (math.ceil(LONGEST_DELAY_S / (g.cells * g.cell_s)) + 2) * g.cells + 2))
    weighed = np.zeros(len(trials), np.bool_)
    for visit in visits:
        k = visit.trial
        if not weighed[k]:
            _key_weights(weights[k], trials[k]["rt"], trials[k]["censored"] > 0, g.cell_s, first_cell[k], p)
            weighed[k] = True

    # After each node's step: who has not decided, which of those are absent, and who has not yet detected.
    undecided, absent = np.empty((len(nodes), states, bins)), np.empty((len(nodes), states, bins))
    undetected = np.zeros(len(nodes))
    back, leave = comings_and_goings(g.cell_s, p)
    hazard, decided = np.empty(bins), np.empty((g.cells, states, bins))
    for n in range(len(nodes)):
        node, cells = nodes[n], 1 if n == ONSET else g.cells
        for s in range(states):
            if n == ONSET:
                undecided[n, s], undetected[n] = 1.0 if states == 1 else 0.0, states - 1
                absent[n, s] = p.absence if states == 1 else 0.0
            else:
                other, both = max(node.other_parent, 0), 1.0 if node.other_parent >= 0 else 0.0
                undetected[n] = undetected[node.parent] + both * undetected[other]
                for j in range(bins):
                    undecided[n, s, j] = undecided[node.parent, s, j] + both * undecided[other, s, j]
                for j in range(bins):
                    absent[n, s, j] = absent[node.parent, s, j] + both * absent[other, s, j]
        first = max(node.step * g.cells + 1, 0)
        for i in range(cells):
            x = perceived((node.start + node.heading * (i + 1) / cells) * g.step_px, node.heading, p)
            away = distance(x, node.heading, p)
            _hazards(hazard, u, odds, away + fall[first + i], p)
            easy, hard = detections(away, (first + i) * g.cell_s, g.cell_s, p) if undetected[n] else (0.0, 0.0)
            for s in range(states):
                arriving = undetected[n] * (hard if s else easy)
                for j in range(bins):
                    waiting = undecided[n, s, j] + arriving
                    gone = absent[n, s, j] * (1 - back - leave) + waiting * leave
                    deciding = (waiting - gone) * hazard[j]
                    decided[i, s, j], undecided[n, s, j], absent[n, s, j] = deciding, waiting - deciding, gone
            undetected[n] *= max(1 - easy - hard, 0.0) if hard < 1 - easy else 0.0

        for v in range(node.first, node.last):
            k, share = visits[v].trial, visits[v].share
            for i in range(cells):
                weight = share * weights[k, first + i - first_cell[k]]
                for s in range(states if weight > 1e-14 * share else 0):
                    for j in range(bins):
                        table[k, s, j] += weight * decided[i, s, j]
            if visits[v].final and trials[k]["censored"]:
                for s in range(states):
                    for j in range(bins):
                        table[k, s, j] += share * (undecided[n, s, j] + s * undetected[n])


@kernel
def with_slips(waited: np.ndarray, trials: np.ndarray, u: np.ndarray, deadline_s: float, slips: Slips) -> np.ndarray:
    """The whole L(u), from that of those who waited and attended. It comes as `integrate` reads it."""
    count, states, bins = waited.shape
    table, whole, guess = np.empty((count, states, 2, bins)), np.empty(bins + 1), np.empty(bins)
    for j in range(bins):
        guess[j] = guessing(u[j], slips)
    span = LAPSE_DEADLINES * deadline_s
    whole[0] = 0.0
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
                whole[j + 1] = watching + guess[j] * (counted * guessed - watching)
            for j in range(bins):
                table[k, s, 0, j] = whole[j + 1] - whole[j]
                table[k, s, 1, j] = whole[j + 1] * u[j] - whole[j] * (u[j] - SPAN_PX / bins)
    return table


@summing
def integrate(table: np.ndarray, k: int, state: int, level: float, sigma: float) -> tuple[float, float]:
    """∫L(u)·Normal(u; ψ, σ) du, and the same with a factor u − ψ.

    The table holds the rise of L and of u·L at each bin's lower edge, so that each edge takes just one Φ.
    """
    bins = table.shape[3]
    width, precision = SPAN_PX / bins, 1 / sigma
    last = int(clip((level + _WINDOW_SIGMAS * sigma - LOWEST_PX) / width + 1, 1.0, bins)) if level == level else bins
    mass, moment = table[k, state, 0, 0], table[k, state, 1, 0]
    for j in range(1, last):
        above = normal_cdf((level - LOWEST_PX - j * width) * precision)
        mass, moment = mass + above * table[k, state, 0, j], moment + above * table[k, state, 1, j]
    return mass, moment - level * mass
