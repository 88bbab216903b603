"""Weighing a trial's table by each candidate's threshold: ∫L(u)·Normal(u; ψ, σ) du, and the same times u − ψ.

Here u is counted in bins. The two at the ends also take the normal's tails.
"""

import math

import numpy as np

from ..engine import WIDTH, Record, clip, exp, inline, lane, lane_type, normal_cdf, summing
from .process import LOWEST_PX, SPAN_PX

_RUN = 16
_MANY = 3  # from this many candidates up, they take the lanes; below it, the bins do
NORMAL = lane_type(
    (
        "level",
        "sigma",
        "place",  # ψ, in bins
        "spacing",  # of the bins, in σs
        "shrinkage",  # of the ratio between neighbouring heights, from one bin to the next
        "total",  # the sums so far of the normal's heights, of those times L, and of those times L and u
        "mass",
        "moment",
    )
)


@inline
def _begin(normal: Record, bins: int, lowest: float, highest: float) -> None:
    width = SPAN_PX / bins
    normal.place = (normal.level - LOWEST_PX) / width - 0.5
    normal.spacing = width / math.sqrt(
        max(normal.sigma, 5.0) ** 2 + width**2 / 12
    )  # a bin's own width adds to the variance
    normal.shrinkage = exp(-(normal.spacing**2))
    scale = math.sqrt(2 * math.pi) / normal.spacing
    below = scale * normal_cdf(-(normal.place + 0.5) * normal.spacing)
    above = scale * normal_cdf((normal.place + 0.5 - bins) * normal.spacing)
    normal.total, normal.mass, normal.moment = (
        below + above,
        below * lowest + above * highest,
        above * highest * (bins - 1),
    )


@summing
def _add_bins(normal: Record, table: np.ndarray, k: int, state: int) -> None:
    place, spacing, total, mass, moment = normal.place, normal.spacing, 0.0, 0.0, 0.0
    for j in range(table.shape[2]):
        height = exp(-min(((place - j) * spacing) ** 2 / 2, 300.0))
        total, mass, moment = (
            total + height,
            mass + height * table[k, state, j],
            moment + height * table[k, state, j] * j,
        )
    normal.total, normal.mass, normal.moment = normal.total + total, normal.mass + mass, normal.moment + moment


@inline
def _add_bins_of_many(normals: np.ndarray, n: int, table: np.ndarray, k: int, state: int) -> None:
    """The same sums. Evenly spaced heights of a normal follow from one another by two products, which is far quicker
    than an exponential each. They would underflow over all the bins, so each run of bins starts afresh."""
    for run in range(table.shape[2] // _RUN):
        cells = table[k, state, run * _RUN :]
        for c in range(n):
            normal = lane(normals, 0, c)
            z = clip((normal.place - run * _RUN) * normal.spacing, -11.0, 37.0)
            height, ratio = exp(-z * z / 2) * (-11 < z < 37), exp((z - normal.spacing / 2) * normal.spacing)
            total, mass, summed_masses = 0.0, 0.0, 0.0
            for j in range(_RUN):
                total, mass = total + height, mass + height * cells[j]
                summed_masses += mass
                height, ratio = height * ratio, ratio * normal.shrinkage
            normal.total, normal.mass = normal.total + total, normal.mass + mass
            normal.moment += (run + 1) * _RUN * mass - summed_masses


def weigh(table: np.ndarray, k: int, steps: np.ndarray, row: int, n: int, normals: np.ndarray) -> None:
    """Set each step's `likelihood`, and its residuals times that. Under detection, either state may have answered."""
    bins, alone = table.shape[2], table.shape[1] == 1
    n = n if n < _MANY else -(-n // WIDTH) * WIDTH  # a few idle lanes cost less than a remainder
    for state in range(table.shape[1]):
        lowest, highest = table[k, state, 0], table[k, state, bins - 1]
        for c in range(n):
            step, normal = lane(steps, row, c), lane(normals, 0, c)
            own = alone or step.state == state
            normal.level, normal.sigma = (step.level, step.sigma) if own else (step.other_level, step.other_sigma)
        for c in range(n):
            _begin(lane(normals, 0, c), bins, lowest, highest)
        if n < _MANY:
            for c in range(n):
                _add_bins(lane(normals, 0, c), table, k, state)
        else:
            _add_bins_of_many(normals, n, table, k, state)
        for c in range(n):
            step, normal = lane(steps, row, c), lane(normals, 0, c)
            step.likelihood = normal.mass / normal.total + (step.likelihood if state else 0.0)
            residual = (normal.moment - normal.place * normal.mass) / normal.total * SPAN_PX / bins
            if alone or step.state == state:
                step.residual = residual
            else:
                step.other_residual = residual
