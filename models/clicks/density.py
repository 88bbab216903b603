"""P(right) of the noisy nonlinear observer, by carrying the density of y from click to click on a grid of nodes.

The trapezoid rule converges geometrically here, since each click convolves the density with a Gaussian. Trials share
the SIMD lanes. The mass that a window loses is measured, and a trial that loses too much is redone with a wider one.
"""

import math
from typing import NamedTuple

import numpy as np

from ..engine import clip, exact_normal_cdf, exp, inline, kernel, log
from .trains import Trains

_LANES = 32
_TILE = 4
_SPACING, _WIDEST_SPACING = 0.8, 1.0  # in σ; and absolute, because the decay is singular at y = ±iπ
_BLOCK = 25.0  # the σs that one recurrence can span before its terms overflow
_WIDTHS = (6.0, 9.0, 16.0)  # each pass's half-window, in standard deviations


@inline
def relax(odds: float, leak: float) -> float:
    """e^y after a silence Δt, where leak = tanh(hΔt). This is tanh(y/2) shrinking by exp(−2hΔt)."""
    return (odds + leak) / (leak * odds + 1)


@inline
def leak_of(hazard_time: float) -> float:
    return hazard_time if hazard_time < 1e-4 else 2 / (1 + exp(-2 * hazard_time)) - 1


@inline
def before_silence(bias: float, hazard_time: float) -> float:
    """The y that a final silence turns into `bias`; infinite if none does."""
    if bias == 0 or hazard_time == 0:
        return bias
    stretched = math.tanh(bias / 2) * exp(2 * hazard_time)
    return 2 * math.atanh(stretched) if abs(stretched) < 1 else bias * math.inf


@inline
def _scatter(terms: np.ndarray, first: int, target: np.ndarray, n: int) -> None:
    """Add _TILE sources' geometric series to _TILE nodes. `terms` alternates rows of terms and of their ratios."""
    tile = terms[first:]
    for c in range(n):
        t0, t1, t2, t3 = tile[c], tile[2 * _LANES + c], tile[4 * _LANES + c], tile[6 * _LANES + c]
        r0, r1, r2, r3 = tile[_LANES + c], tile[3 * _LANES + c], tile[5 * _LANES + c], tile[7 * _LANES + c]
        for j in range(_TILE):
            target[j * _LANES + c] += (t0 + t1) + (t2 + t3)
            t0, t1, t2, t3 = t0 * r0, t1 * r1, t2 * r2, t3 * r3
        tile[c], tile[2 * _LANES + c], tile[4 * _LANES + c], tile[6 * _LANES + c] = t0, t1, t2, t3


@kernel
def _carry(
    leak: np.ndarray, jump: np.ndarray, criterion: np.ndarray, sigma: float, width: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """P(right), the mean of y after the last click, and the mass lost, for trials given as clicks × lanes."""
    n = len(criterion)
    spacing = min(_SPACING * sigma, _WIDEST_SPACING)
    delta, growth = spacing / sigma, math.exp(spacing)
    block = int(_BLOCK / delta) // _TILE * _TILE + _TILE
    bell = np.exp(-0.5 * (np.arange(block) * delta) ** 2) * delta / math.sqrt(2 * math.pi)

    # The window follows the noise-free path, and its edges follow the paths that are `width` deviations from it.
    lowest, nodes = np.zeros(leak.shape), np.full(len(leak), _TILE)
    edges = np.zeros((3, _LANES))
    for k in range(len(leak) - 1):
        for edge in range(3):
            for c in range(n):
                edges[edge, c] = log(relax(exp(edges[edge, c]), leak[k, c])) + jump[k, c]
        for c in range(n):
            below, above = edges[1, c] - edges[0, c], edges[2, c] - edges[1, c]
            edges[0, c] = edges[1, c] - math.sqrt(below**2 + (width * sigma) ** 2)
            edges[2, c] = edges[1, c] + math.sqrt(above**2 + (width * sigma) ** 2)
        span = (edges[2] - edges[0]).max()
        nodes[k + 1] = math.ceil((span / spacing + 1) / _TILE) * _TILE
        for c in range(n):
            lowest[k + 1, c] = (edges[0, c] + edges[2, c] - (nodes[k + 1] - 1) * spacing) / 2

    room = nodes.max() * _LANES
    mass, fresh, mean, terms, odds = np.zeros(room), np.zeros(room), np.zeros(room), np.zeros(2 * room), np.ones(_LANES)
    mass[:_LANES] = 1.0
    right, moment, total = np.zeros(n), np.zeros(n), np.zeros(n)
    for k in range(len(leak)):
        for c in range(n):
            odds[c] = exp(lowest[k, c])
        for i in range(nodes[k]):
            row = mean[i * _LANES :]
            for c in range(n):
                row[c] = log(relax(odds[c], leak[k, c])) + jump[k, c]
                odds[c] *= growth
        if k == len(leak) - 1:
            for i in range(nodes[k]):
                for c in range(n):
                    right[c] += mass[i * _LANES + c] * exact_normal_cdf((mean[i * _LANES + c] - criterion[c]) / sigma)
                    moment[c] += mass[i * _LANES + c] * mean[i * _LANES + c]
                    total[c] += mass[i * _LANES + c]
            break
        # exp(−(x − jδ)²/2) = exp(−x²/2) · exp(xδ)^j · exp(−(jδ)²/2): two exponentials serve a block of nodes.
        fresh[: nodes[k + 1] * _LANES] = 0.0
        for first in range(0, nodes[k + 1], block):
            last = min(first + block, nodes[k + 1])
            for i in range(nodes[k]):
                row, weight, pair = mean[i * _LANES :], mass[i * _LANES :], terms[2 * i * _LANES :]
                for c in range(n):
                    x = clip((row[c] - lowest[k + 1, c]) / sigma - first * delta, -14.0, 37.0)
                    pair[c], pair[_LANES + c] = weight[c] * exp(-0.5 * x * x), exp(x * delta)
            for i in range(0, nodes[k], _TILE):
                for j in range(first, last, _TILE):
                    _scatter(terms, 2 * i * _LANES, fresh[j * _LANES :], n)
            for j in range(first, last):
                row, factor = fresh[j * _LANES :], bell[j - first]
                for c in range(n):
                    row[c] *= factor
        mass, fresh = fresh, mass
    return right / total, moment / total, np.abs(1 - total)


@kernel
def _group(
    group: np.ndarray,
    first: np.ndarray,
    times: np.ndarray,
    sides: np.ndarray,
    duration: np.ndarray,
    kappa: np.ndarray,
    hazard: float,
    bias: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Trials end together. A shorter one is padded in front with leaks of 1, which reset y to 0."""
    clicks = first[group[-1] + 1] - first[group[-1]]
    leak, jump, criterion = np.ones((clicks, _LANES)), np.zeros((clicks, _LANES)), np.empty(len(group))
    for c, trial in enumerate(group):
        end = first[trial + 1]
        for i in range(first[trial], end):
            jump[clicks - end + i, c] = kappa[trial] * sides[i]
            leak[clicks - end + i, c] = leak_of(hazard * (times[i] - times[i - 1])) if i > first[trial] else 1.0
        criterion[c] = before_silence(bias, hazard * (duration[trial] - times[end - 1]))
    return leak, jump, criterion


class Carried(NamedTuple):
    right: np.ndarray  # P(y > bias) at the sound's end, to 1e-5, and to 1% in tails down to 1e-12
    mean: np.ndarray  # of y just after the last click


def carry(trains: Trains, hazard: float, sigma: float, bias: float) -> Carried:
    counts = np.diff(trains.first)
    right, mean = np.full(len(counts), np.heaviside(-bias, 0.5)), np.zeros(len(counts))
    pending = np.argsort(counts, kind="stable")[(counts == 0).sum() :]
    for width in _WIDTHS:
        lost = np.zeros(len(counts))
        for first in range(0, len(pending), _LANES):
            group = pending[first : first + _LANES]
            leak, jump, criterion = _group(group, *trains.arrays, trains.kappa, hazard, bias)
            right[group], mean[group], lost[group] = _carry(leak, jump, criterion, sigma, width)
            lost[group[np.isinf(criterion)]] = 0
        tail = np.minimum(right, 1 - right)
        pending = pending[(lost > np.clip(0.005 * tail, 1e-11, 4e-6))[pending]]
    return Carried(np.clip(right, 0, 1), mean)
