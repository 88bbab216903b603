"""The population, given a Gaussian `site` in place of each unit's likelihood.

    z_unit = design_unit·β + a_person + e_unit,    a ~ Normal(0, σ²),    e ~ Normal(0, τ²)

Each parameter has its own σ and τ, and there is no e where everyone has one unit. Given the spreads σ and τ everything
is Gaussian and is integrated exactly, so only the spreads are sampled.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .gaussian import Gaussian, dot, times
from .sample import effective_size, normalised

USUAL_SPREAD = 0.2  # the logarithm of a spread has a normal prior around this one's, with an SD of 1, as β has around 0
_SMALLEST_SPREAD = 1e-3
# The bins of a spread's logarithm, around its mode. Sites say nothing of people who lie much further out.
_EDGES = np.array([-3, -2.2, -1.6, -1.1, -0.75, -0.5, -0.3, -0.15, 0, 0.15, 0.3, 0.5, 0.75, 1.1, 1.5, 2])
_NUMBERS_AT_ONCE = 500_000


@dataclass(frozen=True)
class Layout:
    """`design` is unit × parameter × coefficient. `person` numbers each unit's participant from 0, in order."""

    design: np.ndarray
    person: np.ndarray

    @property
    def repeated(self) -> bool:
        return len(self.first_units) < len(self.person)

    @cached_property
    def first_units(self) -> np.ndarray:
        return np.unique(self.person, return_index=True)[1]

    def by_person(self, of_units: np.ndarray) -> np.ndarray:
        """Sums along the second axis."""
        return np.add.reduceat(of_units, self.first_units, axis=1) if self.repeated else of_units


class _Deviation(NamedTuple):
    """A deviation with a Gaussian prior, under a factor."""

    covariance: np.ndarray
    log_integral: np.ndarray

    @classmethod
    def under(cls, factor: Gaussian, spread: np.ndarray) -> "_Deviation":
        scale = spread[:, None, :, None] * spread[:, None, None, :]
        whitened = factor.precision * scale + np.eye(spread.shape[-1])
        covariance = np.linalg.inv(whitened) * scale
        energy = dot(factor.linear, times(covariance, factor.linear))
        return cls(covariance, (energy - np.linalg.slogdet(whitened)[1]).sum(axis=1) / 2)

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        return times(np.linalg.cholesky(self.covariance), rng.standard_normal(self.covariance.shape[:-1]))


class Given:
    """The posterior at each of a batch of `spreads`, which are batch × (σ, and τ if there is one) × parameter.

    `log_joint` is the integral of the sites over all else, times the prior density of the spreads' logarithms.
    """

    def __init__(self, layout: Layout, sites: Gaussian, spreads: np.ndarray) -> None:
        self.layout, self.sites, self.spreads = layout, sites, spreads
        design, precision, linear = layout.design, sites.precision[None], sites.linear[None]
        self.log_joint = -(np.log(2 * np.pi) + np.log(spreads / USUAL_SPREAD) ** 2).sum(axis=(1, 2)) / 2
        if layout.repeated:
            self.e = _Deviation.under(sites, spreads[:, 1])
            self.kept = np.eye(design.shape[1]) - self.e.covariance @ precision  # of design·β + a, in z
            precision, linear = precision @ self.kept, times(self.kept.mT, linear)
            self.log_joint += self.e.log_integral
        coupling = layout.by_person(precision @ design)
        own = Gaussian(layout.by_person(precision), layout.by_person(linear))
        self.a = _Deviation.under(own, spreads[:, 0])
        # The mean of a is `at_zero` − `slope`·β.
        self.at_zero, self.slope = times(self.a.covariance, own.linear), self.a.covariance @ coupling
        count = design.shape[2]
        self.beta = Gaussian(
            np.eye(count) + _summed(design[None], precision @ design) - _summed(coupling, self.slope),
            (_summed(design[None], linear[..., None]) - _summed(coupling, self.at_zero[..., None]))[..., 0],
        )
        self.log_joint += self.a.log_integral + self.beta.log_integral - count * np.log(2 * np.pi) / 2

    def _shared(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and covariance of design·β + a, for each unit."""
        person = self.layout.person
        slope = self.layout.design - self.slope[:, person]
        mean = self.at_zero[:, person] + times(slope, self.beta.mean[:, None])
        return mean, self.a.covariance[:, person] + slope @ self.beta.covariance[:, None] @ slope.mT

    def cavities(self) -> list[Gaussian]:
        """What all the other units say of each one's z, at the first spreads."""
        mean, covariance = self._shared()
        if self.layout.repeated:
            mean = times(self.kept, mean) + times(self.e.covariance, self.sites.linear)
            covariance = self.e.covariance + self.kept @ covariance @ self.kept.mT
        return Gaussian.of(mean[0], covariance[0]).divided(self.sites).unstacked()

    def gradient(self) -> np.ndarray:
        """Of `log_joint`, by the logarithms of the spreads."""
        a_mean = self.at_zero - times(self.slope, self.beta.mean[:, None])
        moments = [(a_mean, self.a.covariance + self.slope @ self.beta.covariance[:, None] @ self.slope.mT)]
        if self.layout.repeated:
            (mean, covariance), pull = self._shared(), self.e.covariance @ self.sites.precision
            e_mean = times(self.e.covariance, self.sites.linear) - times(pull, mean)
            moments.append((e_mean, self.e.covariance + pull @ covariance @ pull.mT))
        slopes = [
            ((mean**2 + covariance.diagonal(0, -2, -1)) / self.spreads[:, None, level] ** 2 - 1).sum(axis=1)
            for level, (mean, covariance) in enumerate(moments)
        ]
        return np.stack(slopes, axis=1) - np.log(self.spreads / USUAL_SPREAD)

    def draw(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """β, and each unit's z."""
        beta = self.beta.draw(rng)
        a = self.at_zero - times(self.slope, beta[:, None]) + self.a.draw(rng)
        z = times(self.layout.design, beta[:, None]) + a[:, self.layout.person]
        if self.layout.repeated:
            z = times(self.kept, z) + times(self.e.covariance, self.sites.linear) + self.e.draw(rng)
        return beta, z


def _summed(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Σ leftᵀ·right over the second axis."""
    return left.reshape(len(left), -1, left.shape[-1]).mT @ right.reshape(len(right), -1, right.shape[-1])


def likeliest_spreads(layout: Layout, sites: Gaussian, start: np.ndarray, reach: float) -> np.ndarray:
    """The mode of their logarithms. None moves from `start` by more than the factor `reach`."""
    from scipy.optimize import minimize

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        given = Given(layout, sites, np.exp(logs).reshape(1, *start.shape))
        return -given.log_joint[0], -given.gradient().ravel()

    logs = np.log(start).ravel()
    bounds = np.maximum(logs[:, None] + np.log([1 / reach, reach]), np.log(_SMALLEST_SPREAD))
    found = minimize(loss, logs, jac=True, method="L-BFGS-B", bounds=bounds, options={"gtol": 0.02, "maxiter": 30})
    return np.exp(found.x).reshape(start.shape)


class Draws(NamedTuple):
    """The first axis of each array counts draws."""

    spreads: np.ndarray
    beta: np.ndarray
    z: np.ndarray
    log_integral: float  # of the sites, over the whole prior
    effective: float  # the number of independent draws that these are worth


def _batches(layout: Layout, sites: Gaussian, spreads: np.ndarray) -> Iterator[Given]:
    size = max(_NUMBERS_AT_ONCE // layout.design.size, 1)
    return (Given(layout, sites, spreads[first : first + size]) for first in range(0, len(spreads), size))


def _log_joint(layout: Layout, sites: Gaussian, spreads: np.ndarray) -> np.ndarray:
    return np.concatenate([given.log_joint for given in _batches(layout, sites, spreads)])


def posterior(layout: Layout, sites: Gaussian, mode: np.ndarray, count: int, rng: np.random.Generator) -> Draws:
    """By importance sampling. Each spread is proposed from a histogram: first of its density with the others at the
    `mode`, and then of the weighted draws."""
    from scipy.special import logsumexp, softmax

    size, widths = mode.size, np.diff(_EDGES)
    factors = np.where(np.eye(size, dtype=bool)[:, None], np.exp(_EDGES[:-1] + widths / 2)[:, None], 1)
    along = _log_joint(layout, sites, factors.reshape(-1, *mode.shape) * mode).reshape(size, -1)
    shares = softmax(0.85 * along + np.log(widths), axis=1)  # a little too wide is safer than too narrow

    def sample(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        bins = np.column_stack([rng.choice(len(widths), count, p=row) for row in shares])
        spreads = np.exp(_EDGES[bins] + widths[bins] * rng.random(bins.shape)).reshape(-1, *mode.shape) * mode
        log_proposal = np.log(shares[np.arange(size), bins] / widths[bins]).sum(axis=1)
        return bins, spreads, _log_joint(layout, sites, spreads) - log_proposal

    bins, _, log_weights = sample(count // 2)
    trust = 1 / (1 + 100 / effective_size(log_weights))
    seen = np.array([np.bincount(column, normalised(log_weights), len(widths)) for column in bins.T])
    shares = (1 - trust) * shares + trust * seen
    _, spreads, log_weights = sample(count)
    chosen = np.searchsorted(normalised(log_weights).cumsum(), (np.arange(count) + rng.random()) / count)
    spreads = spreads[rng.permutation(np.minimum(chosen, count - 1))]
    beta, z = map(np.concatenate, zip(*(given.draw(rng) for given in _batches(layout, sites, spreads))))
    return Draws(spreads, beta, z, float(logsumexp(log_weights) - np.log(count)), effective_size(log_weights))
