"""P(right) of the bounded accumulator (Brunton, Botvinick and Brody 2013): `linear-adapting` with a sticky bound.

Where the bound cannot change the choice, the closed form stands. Elsewhere the density of y/bound is carried from click
to click, by matrices that all trials share: one for each length of silence, and a ladder of them for click sizes.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..engine import Record, clip, exact_normal_cdf, exp, inline, kernel, log, multiply
from .equations import Linear, click_sizes, linear, linear_parameters
from .legendre import Quadrature, basis, dot, normal_moments, silences
from .trains import Trains

_TICK_S, _LONGEST_TICKS, _LAST_TICKS = 0.001, 256, 16  # the last silence is taken in shorter steps
_STICKS_AT = 0.4  # of such a step, on average, since more sticks early in it than late
_RUNG, _FINE_SIZE = 0.06, 0.3  # rung j of the ladder is the size _FINE_SIZE·sinh(j·_RUNG)
_NEGLIGIBLE, _OUT_OF_REACH = 1e-4, 4.8  # a change in P, and a distance in SDs
_STATE_SIZES, _TERMS_A_SIGMA = (16, 24, 32, 40, 48, 64), 3.0


_RELEVANCE = np.dtype(
    [
        ("most", "f8"),  # that the bound can change P by
        ("carried", "i8"),  # the jumps after which it no longer matters
        ("mean_to_come", "f8"),  # what the rest of the trial then adds to y
        ("variance_to_come", "f8"),
        ("narrowest", "f8"),  # the density's least SD until then
    ]
)


class _Jumps(NamedTuple):
    """The clicks at one instant make one jump. Trial k has those from first[k] up to first[k + 1]."""

    first: np.ndarray
    times: np.ndarray
    size: np.ndarray  # of each of its clicks
    lead: np.ndarray  # right less left clicks
    clicks: np.ndarray


class _Tables(NamedTuple):
    start: np.ndarray
    silences: np.ndarray
    jumps: np.ndarray  # to the right, or to neither side
    norms: np.ndarray
    mirror: np.ndarray
    cumulative: np.ndarray
    rule: Quadrature


@kernel
def _jumps(first: np.ndarray, times: np.ndarray, sides: np.ndarray, p: Linear) -> _Jumps:
    sizes, own_first, own_times, n = click_sizes(first, times, p), np.zeros_like(first), np.empty(len(times)), 0
    lead, clicks = np.zeros(len(times), np.int64), np.zeros(len(times), np.int64)
    for k in range(len(first) - 1):
        for i in range(first[k], first[k + 1]):
            if i == first[k] or times[i] > times[i - 1]:
                own_times[n], sizes[n], n = times[i], sizes[i], n + 1
            lead[n - 1] += int(sides[i])
            clicks[n - 1] += 1
        own_first[k + 1] = n
    return _Jumps(own_first, own_times[:n], sizes[:n], lead[:n], clicks[:n])


@inline
def _diffused(seconds: float, p: Linear) -> float:
    """The variance that a silence adds."""
    x = 2 * p.discount * seconds
    return p.accumulator_noise**2 * seconds * (1 - x / 2 + x * x / 6 if abs(x) < 1e-3 else (1 - exp(-x)) / x)


@inline
def _squared_sigmas(distance: float, variance: float) -> float:
    return max(distance, 0.0) ** 2 / max(variance, 1e-200)


@kernel
def _relevance(jumps: _Jumps, duration: np.ndarray, p: Linear, bound: float) -> np.ndarray:
    """A row of _RELEVANCE for each trial.

    A bound matters only if an unbounded y can reach it and yet end on the other side, so the tails of those two events
    are summed over the silences, from the last one back.
    """
    found = np.zeros(len(duration), _RELEVANCE)
    # At the start and the end of each silence: the unbounded y's mean and variance, and the time left.
    mean, variance, left = np.empty((3, 2 * np.diff(jumps.first).max() + 2))
    for k in range(len(duration)):
        first, count, own = jumps.first[k], jumps.first[k + 1] - jumps.first[k], found[k]
        mean[0], variance[0], left[0] = 0.0, p.initial_noise**2, duration[k]
        for j in range(count + 1):
            i, n = first + j, 2 * j + 1
            left[n] = duration[k] - jumps.times[i] if j < count else 0.0
            kept = exp(p.discount * (left[n] - left[n - 1]))
            mean[n], variance[n] = mean[n - 1] * kept, variance[n - 1] * kept**2 + _diffused(left[n - 1] - left[n], p)
            if j < count:
                mean[n + 1], left[n + 1] = mean[n] + jumps.lead[i] * jumps.size[i], left[n]
                variance[n + 1] = variance[n] + jumps.clicks[i] * (p.noise * jumps.size[i]) ** 2
        last = 2 * count + 1
        for j in range(count, -1, -1):
            n = 2 * j
            early, late = exp(-p.discount * left[n]), exp(-p.discount * left[n + 1])
            to_come, spread = mean[last] - mean[n] * early, max(variance[last] - variance[n] * early**2, 0.0)
            tries = 1 + 2 * abs(p.discount) * (left[n] - left[n + 1])  # a leak soon forgets, and y can try again
            for side in (-1, 1):
                reach = min(
                    _squared_sigmas(bound - side * mean[n], variance[n]),
                    _squared_sigmas(bound - side * mean[n + 1], variance[n + 1]),
                )
                ending = _squared_sigmas(side * (to_come - p.bias) + bound * min(early, late), spread)
                own.most += tries * exp(-(reach + ending) / 2)
            if j == count or (j and own.most < _NEGLIGIBLE / 100):
                own.carried, own.mean_to_come, own.variance_to_come = j, to_come, spread
        after_jumps = variance[min(2, last) : max(2 * own.carried, 1) + 1 : 2].min()
        own.narrowest = math.sqrt(min(after_jumps, variance[last] * exp(2 * p.discount * duration[k])))
    return found


@inline
def _tick(seconds: float) -> int:
    return int(seconds / _TICK_S + 0.5)


@kernel
def _ladder(
    jumps: _Jumps, trials: np.ndarray, carried: np.ndarray, p: Linear
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The means and SDs of the jumps to tabulate. Then each jump's row among them, and its share of the next row."""
    row, share = np.zeros(len(jumps.size), np.int64), np.zeros(len(jumps.size))
    kinds = [(1, 1)]  # each a lead and a number of clicks, with a ladder of its own
    rungs = _FINE_SIZE * np.sinh(_RUNG * np.arange(260))
    for k in trials:
        for i in range(jumps.first[k], jumps.first[k] + carried[k]):
            # A jump is moved to the nearest tick, and takes the size that it would have had there.
            size = jumps.size[i] * exp(p.discount * (jumps.times[i] - _tick(jumps.times[i]) * _TICK_S))
            x = size / _FINE_SIZE
            row[i] = min(int(max(log(x + math.sqrt(x * x + 1)), 0.0) / _RUNG), len(rungs) - 2)
            share[i] = min((size - rungs[row[i]]) / (rungs[row[i] + 1] - rungs[row[i]]), 1.0)
            if jumps.clicks[i] > 1:
                own = (abs(jumps.lead[i]), jumps.clicks[i])
                if own not in kinds:
                    kinds.append(own)
                row[i] += kinds.index(own) * len(rungs)
    used = np.zeros(len(kinds) * len(rungs), np.bool_)
    for k in trials:
        for i in range(jumps.first[k], jumps.first[k] + carried[k]):
            used[row[i]] = used[row[i] + 1] = True
    means, sds = np.empty(used.sum()), np.empty(used.sum())
    for n, place in enumerate(np.flatnonzero(used)):
        (lead, clicks), size = kinds[place // len(rungs)], rungs[place % len(rungs)]
        means[n], sds[n] = lead * size, math.sqrt(clicks) * p.noise * size
    return means, sds, (np.cumsum(used) - 1)[row], share


@inline
def _wait(state: np.ndarray, spare: np.ndarray, ticks: int, waits: np.ndarray) -> None:
    while ticks > 0:
        for j in range(len(state)):
            spare[j] = state[j]
        multiply(state, spare, waits, min(ticks, _LONGEST_TICKS) * len(state))
        ticks -= _LONGEST_TICKS


@inline
def _begin(state: np.ndarray, spare: np.ndarray, ticks: int, tables: _Tables, p: Linear, bound: float) -> None:
    """The state after the first silence. A narrow start rings at the bounds, where some of it would seem to stick, so
    the normal density stands for as long as they are out of reach."""
    seconds = ticks * _TICK_S
    sd = math.sqrt((p.initial_noise * exp(-p.discount * seconds)) ** 2 + _diffused(seconds, p))
    near = clip(_OUT_OF_REACH - bound / max(sd, p.initial_noise, 1e-9), 0.0, 1.0)
    state[:] = tables.start
    _wait(state, spare, ticks if near else 0, tables.silences)
    free = normal_moments(0.0, sd / bound, len(state), tables.rule)
    for j in range(len(state)):
        state[j] = near * state[j] + (1 - near) * free[j] * tables.norms[j]


@inline
def _ends_right(y: float, seconds: float, p: Linear) -> float:
    """The chance of that, for an unbounded y with so much silence to come."""
    return exact_normal_cdf((y * exp(-p.discount * seconds) - p.bias) / math.sqrt(_diffused(seconds, p) + 1e-200))


@inline
def _free_choice(state: np.ndarray, rest: Record, seconds: float, tables: _Tables, p: Linear, bound: float) -> float:
    """P(right), if nothing more sticks in the seconds that are left."""
    free, scale = math.sqrt(2) * state[0], exp(min(p.discount * seconds, 100.0)) / bound
    criterion, sd = (p.bias - rest.mean_to_come) * scale, max(math.sqrt(rest.variance_to_come) * scale, 1e-9)
    moments, below = normal_moments(criterion, sd, len(state), tables.rule), 0.0
    for i in range(len(state)):
        below += state[i] * dot(tables.cumulative[i], moments)
    return (1 - free + state[-1]) / 2 + free * exact_normal_cdf((1 - criterion) / sd) - below


@inline
def _last_silence(
    state: np.ndarray, spare: np.ndarray, seconds: float, tables: _Tables, p: Linear, bound: float
) -> float:
    """What sticking in it adds to P(right): Σ stuck above·P(a free y ends left from there), less the mirror of that.

    The density at its end would not do, since a leak may by then have shrunk it beyond what the polynomials resolve.
    """
    free, lead, right = math.sqrt(2) * state[0], state[-1], 0.0
    steps, before = math.ceil(seconds / (_LAST_TICKS * _TICK_S)), state.copy()
    for step in range(steps):
        state[:] = before
        _wait(state, spare, _tick(seconds * (step + 1) / steps), tables.silences)
        stuck, gained, left = (
            free - math.sqrt(2) * state[0],
            state[-1] - lead,
            seconds * (1 - (step + _STICKS_AT) / steps),
        )
        right += (stuck + gained) / 2 * (1 - _ends_right(bound, left, p))
        right -= (stuck - gained) / 2 * _ends_right(-bound, left, p)
        free, lead = free - stuck, lead + gained
    return right


@kernel
def _carry(
    jumps: _Jumps,
    duration: np.ndarray,
    trials: np.ndarray,
    relevance: np.ndarray,
    row: np.ndarray,
    share: np.ndarray,
    tables: _Tables,
    p: Linear,
    bound: float,
) -> np.ndarray:
    right, state, spare, mirror = np.empty(len(trials)), tables.start.copy(), tables.start.copy(), tables.mirror
    size, waits, rungs = len(state), tables.silences, tables.jumps
    shared = np.empty(2 * size)  # the state, split between two neighbouring rungs
    for n, k in enumerate(trials):
        now = _tick(jumps.times[jumps.first[k]]) if jumps.first[k + 1] > jumps.first[k] else 0
        _begin(state, spare, now, tables, p, bound)
        until = jumps.first[k] + relevance["carried"][k]
        for i in range(jumps.first[k], until):
            _wait(state, spare, _tick(jumps.times[i]) - now, waits)
            now, leftward = _tick(jumps.times[i]), jumps.lead[i] < 0
            for j in range(size):
                facing = state[j] * (mirror[j] if leftward else 1.0)
                shared[j], shared[size + j] = (1 - share[i]) * facing, share[i] * facing
            multiply(state, shared, rungs, row[i] * size)
            for j in range(size):
                state[j] *= mirror[j] if leftward else 1.0
        seconds = max(duration[k] - now * _TICK_S, 0.0)
        right[n] = _free_choice(state, relevance[k], seconds, tables, p, bound)
        if until == jumps.first[k + 1]:
            right[n] += _last_silence(state, spare, seconds, tables, p, bound)
    return np.clip(right, 0.0, 1.0)


def bounded(trains: Trains, values: Mapping[str, float]) -> np.ndarray:
    p, bound, right = linear_parameters(values), float(values.get("bound", math.inf)), linear(trains, values)
    if bound == math.inf:
        return right
    if abs(p.bias) >= bound:
        return np.full(len(right), float(p.bias < 0))
    jumps = _jumps(trains.first, trains.times, trains.sides, p)
    relevance = _relevance(jumps, trains.duration, p, bound)
    most = relevance["most"] - _NEGLIGIBLE
    trials = np.flatnonzero(most > 0)
    if not len(trials):
        return right
    wanted = _TERMS_A_SIGMA * bound / max(np.quantile(relevance["narrowest"][trials], 0.05), 1e-9)
    own = basis(next((size for size in _STATE_SIZES if size >= wanted), _STATE_SIZES[-1]))
    means, sds, row, share = _ladder(jumps, trials, relevance["carried"], p)
    tables = _Tables(
        start=own.start(p.initial_noise / bound),
        silences=silences(own.size, p.discount, p.accumulator_noise / bound, _TICK_S, _LONGEST_TICKS),
        jumps=own.jumps(means / bound, sds / bound),
        norms=np.append(own.norms, 0),
        mirror=own.mirror,
        cumulative=own.cumulative,
        rule=own.rule,
    )
    carried = _carry(jumps, trains.duration, trials, relevance, row, share, tables, p, bound)
    right[trials] += np.clip(carried - right[trials], -most[trials], most[trials])
    return right
