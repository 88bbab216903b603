"""What a silence and a click do to the density of an accumulator between sticky bounds at ±1.

A state is a row: the density's coefficients in the orthonormal Legendre polynomials φ, and last the mass stuck at +1
less that at −1. Each change is a matrix, applied on the right. These polynomials are finest at the ends, where the
bounds make the density steep.
"""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from ..engine import aligned, exp, kernel, summing

_WINDOW_SIGMAS, _FINEST = 6.0, 64


class Quadrature(NamedTuple):
    nodes: np.ndarray
    weights: np.ndarray


@summing
def dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for q in range(len(first)):
        total += first[q] * second[q]
    return total


@kernel
def normal_moments(mean: float, sd: float, count: int, rule: Quadrature) -> np.ndarray:
    """∫P_n(x)·Normal(x; mean, sd) from −1 to 1, for the first `count` of Legendre's P_n."""
    sd, moments = max(sd, 1e-9), np.zeros(count)
    low, high = max((-1 - mean) / sd, -_WINDOW_SIGMAS), min((1 - mean) / sd, _WINDOW_SIGMAS)
    if low >= high:
        return moments
    size = len(rule.nodes)
    x, mass, term, before = np.empty(size), np.empty(size), np.ones(size), np.zeros(size)
    for q in range(size):
        z = (low + high + (high - low) * rule.nodes[q]) / 2
        x[q], mass[q] = mean + sd * z, rule.weights[q] * (high - low) * exp(-z * z / 2) / math.sqrt(8 * math.pi)
    for n in range(count):
        moments[n] = dot(mass, term)
        grown, kept = (2 * n + 1) / (n + 1), n / (n + 1)
        for q in range(size):
            term[q], before[q] = grown * x[q] * term[q] - kept * before[q], term[q]
    return moments


class Basis:
    """For states of `size` numbers."""

    def __init__(self, size: int) -> None:
        self.size, count = size, size - 1
        self.norms = np.sqrt(np.arange(count) + 0.5)
        self.mirror = np.append((-1.0) ** np.arange(count), -1)  # a state times this is its mirror image
        self.rule = Quadrature(*legendre.leggauss(size + 16))
        # A state times this gives the mass below x, as a series in P_n.
        self.cumulative = np.vstack([legendre.legint(np.diag(self.norms), lbnd=-1).T, np.zeros(size)])

        x, weights = self.rule
        slopes = legendre.legder(np.diag(self.norms))
        inside, at_ends = legendre.legval(x, slopes), legendre.legval([-1, 1], slopes) * [-1, 1]
        ends = self._values(np.array([-1.0, 1.0])).T
        gaps = np.vstack([ends, [1, -1]])  # at each bound, the function less the value that it should have there
        # The backward equation in Galerkin's form. Nitsche's terms impose the bounds, and fade as the noise does.
        self._leak, self._outflow, self._diffusion = np.zeros((3, size, size))
        self._leak[:-1, :-1] = -(self._values(x).T * weights * x) @ inside.T
        self._outflow[:-1] = -ends @ gaps.T
        self._diffusion[:-1] = at_ends @ gaps.T + size**2 * self._outflow[:-1]
        self._diffusion[:-1, :-1] += ends @ at_ends.T - inside * weights @ inside.T

        # The matrix of a step d from 0 to 2 is a polynomial in d − 1. These are its coefficients.
        x, weights = legendre.leggauss(2 * size)
        steps = np.array([self._step(1 + node).ravel() for node in x])
        self._steps = (legendre.legvander(x, 2 * size - 1) * weights[:, None] * (np.arange(2 * size) + 0.5)).T @ steps

    def _values(self, x: np.ndarray) -> np.ndarray:
        return legendre.legvander(x, self.size - 2) * self.norms

    def _step(self, d: float) -> np.ndarray:
        x, weights = self.rule
        staying, leaving = (x + 1) * (1 - d / 2) - 1, 1 - (x + 1) * d / 2
        matrix = np.zeros((self.size, self.size))
        matrix[:-1, :-1] = self._values(staying).T * weights * (1 - d / 2) @ self._values(staying + d)
        matrix[:-1, -1] = weights * d / 2 @ self._values(leaving)
        return matrix

    def start(self, sd: float) -> np.ndarray:
        """The state of a normal density around 0."""
        return np.append(normal_moments(0.0, sd, self.size - 1, self.rule) * self.norms, 0)

    def jumps(self, means: np.ndarray, sds: np.ndarray) -> np.ndarray:
        """A matrix for each normal jump."""
        from scipy.special import ndtr

        sds, size = np.maximum(sds, 1e-9), self.size
        moments = [
            normal_moments(mean - 1, sd, 2 * size, self.rule) for side in (1, -1) for mean, sd in zip(side * means, sds)
        ]
        up, down = (np.reshape(moments, (-1, 2 * size)) @ self._steps).reshape(2, len(means), size, size)
        matrices = np.add(up, down * np.outer(self.mirror, self.mirror), out=aligned(*up.shape))
        matrices[:, 0, -1] += math.sqrt(2) * (
            ndtr((means - 2) / sds) - ndtr((-means - 2) / sds)
        )  # those that clear it all
        matrices[:, -1, -1] = 1
        return matrices

    def generator(self, discount: float, noise: float) -> np.ndarray:
        """Of dx = −discount·x·dt + noise·dW."""
        return discount * self._leak + max(-discount, 0) * self._outflow + noise**2 / 2 * self._diffusion


basis = cache(Basis)


@lru_cache(4)
def silences(size: int, discount: float, noise: float, tick_s: float, longest: int) -> np.ndarray:
    """A matrix for each number of ticks from 0 to `longest`, which 16 divides.

    A leak squeezes the density, and one that is too narrow for its polynomials rings at the bounds, where some of it
    would seem to stick. So more polynomials are used during a silence than are kept after it.
    """
    from scipy.linalg import expm

    finer = max(size, _FINEST)
    tick, kept = expm(tick_s * basis(finer).generator(discount, noise)), np.append(np.arange(size - 1), finer - 1)
    rows, columns = [np.eye(finer)[kept]], [np.eye(finer)[:, kept]]
    stride = np.linalg.matrix_power(tick, 16)
    for _ in range(longest // 16):
        rows.append(rows[-1] @ stride)
    for _ in range(15):
        columns.append(tick @ columns[-1])
    table = aligned(len(rows), 16, size, size)
    np.matmul(np.array(rows)[:, None], np.array(columns), out=table)
    return table.reshape(-1, size, size)
