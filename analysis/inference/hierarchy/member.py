"""One unit's posterior and evidence, under the `cavity` that the rest of the study gives it.

Parameters are integrated by importance sampling. Where some are costly, the others are sampled with those at their
mode, and the costly ones are integrated by quadrature along the ridge on which the others follow them.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ....models.likelihood import Surface
from ..objective import Objective
from ..search import Budget, Search
from .gaussian import Gaussian, capped
from .sample import Sample, proposed
from .target import Moments, Penalised, Target

_STRIDES = np.array([[3.0], [1.0], [0.4], [0.1]])  # an outlier's scores overstate the curvature, so the first is long
_SETTLED_NATS, _LEFT_BEHIND_NATS = 0.05, 1.0
_BEST_DRAWS = 32
_SEARCH = Budget(starts=2, agree=2, polish=60, hops=1, children=4, sprint=6, screened=12)
_SHARPEST_SITE = 3e5


class Sampling(NamedTuple):
    """Up to so many `batches` are drawn, until they are worth the `wanted` number of independent draws."""

    wanted: int
    batch: int
    batches: int


class Integral(NamedTuple):
    moments: Moments
    error: float  # the Monte Carlo standard error of its logarithm


def _nearest_axes(covariance: np.ndarray) -> np.ndarray:
    """Directions of independent unit variance, each as close as can be to one coordinate."""
    scale = np.sqrt(covariance.diagonal())
    variances, axes = np.linalg.eigh(covariance / np.outer(scale, scale))
    return scale[:, None] * (axes * np.sqrt(variances) @ axes.T)


def _shrunk(sample: Sample, laplace: Gaussian, prior: Gaussian) -> tuple[np.ndarray, np.ndarray]:
    """The sample's mean and covariance, drawn towards Laplace's as far as their noise demands.

    Summed over a study, noise would pass for knowledge of a parameter that nobody's data show. So the sample is
    believed only along directions that the likelihood bears on, or where it differs beyond doubt.
    """
    root = np.linalg.cholesky(prior.covariance)
    precisions, axes = np.linalg.eigh(root.T @ laplace.precision @ root)
    basis = root @ axes / np.sqrt(precisions)  # in which Laplace's approximation is standard normal
    (mean, covariance), effective, inverse, size = sample.moments(), sample.effective, np.linalg.inv(basis), len(basis)
    shift, excess = inverse @ (mean - laplace.mean), inverse @ covariance @ inverse.T - np.eye(size)
    # The squared shift that is to be expected or is plain to see, in units of the noise.
    signal = effective * np.maximum(1 - 1 / precisions, 0) / 4 + np.maximum(effective * shift**2 - 6, 0)
    trust = signal / (signal + 1) * effective / (effective + size)
    spread = np.eye(size) + excess * np.sqrt(np.outer(trust, trust))
    return laplace.mean + basis @ (trust * shift), basis @ spread @ basis.T


def site_of(moments: Moments, cavity: Gaussian) -> Gaussian:
    """The factor that gives the cavity this mean and, as far as a factor with a peak can, this covariance."""
    root = np.linalg.cholesky(cavity.covariance)
    precisions, axes = np.linalg.eigh(root.T @ np.linalg.solve(moments.covariance, root))
    # A site that slopes must also bend, or it would promise ever more further out.
    slopes = axes.T @ np.linalg.solve(root, moments.mean - cavity.mean)
    back = np.linalg.solve(root.T, axes)
    precision = back * np.maximum(precisions - 1, np.minimum(np.abs(slopes), 1) / 3) @ back.T
    precision = capped(precision, _SHARPEST_SITE)
    return Gaussian(precision, (precision + cavity.precision) @ moments.mean - cavity.linear)


def _ascent(target: Target, starts: np.ndarray, steps: int) -> tuple[np.ndarray, float, Gaussian]:
    """From the highest of the starts: the point reached, its height, and the last quadratic on the way."""
    point, height = target.highest(starts)
    while True:
        local = target.quadratic(point)
        moved, reached = target.highest(point + _STRIDES * (local.mean - point))
        gain, steps = reached - height if reached > height else 0.0, steps - 1
        if gain:
            point, height = moved, reached
        if gain < _SETTLED_NATS or not steps:
            return point, height, local


class Member:
    def __init__(self, objective: Callable[[], Objective], start: np.ndarray, alone: np.ndarray) -> None:
        self.objective, self.mode, self.alone = objective, start, alone
        self.laplace = Gaussian(np.eye(len(start)), start)
        own = objective()
        costly = np.array([p.name in own.likelihood.costly for p in own.parameters])
        self.sampled = np.ones(len(start), bool) if costly.all() else ~costly
        self.rough = own.likelihood.surface is not Surface.SMOOTH
        self.proposal: Gaussian | None = None
        self.sample: Sample | None = None  # weighted by the likelihood, and not yet by a prior

    def _consider(self, target: Target, peak: np.ndarray) -> None:
        before, after = target.heights(np.array([self.mode, peak]))
        if after > before + _SETTLED_NATS:
            self.mode, self.proposal, self.sample = peak, None, None

    def search(self, cavity: Gaussian, rng: np.random.Generator) -> None:
        """Move to a higher peak in the sampled parameters, if there is one."""
        if not self.rough:
            return
        target = Target(self.objective(), cavity)
        cheap = Penalised(target.objective, cavity, self.mode, self.sampled)
        guesses = [target.objective.named(target.scale.values(z)) for z in (self.mode, self.alone)]
        found = Search(cheap, _SEARCH, int(rng.integers(2**32))).minimise(guesses)
        self._consider(target, self._whole(cheap.scale.z(cheap.columns(found.values).T))[0])

    def restart(self, cavity: Gaussian, steps: int) -> None:
        """Climb afresh from where the others would put this unit, and move if that leads higher."""
        if not self.rough:
            return
        target, middle = Target(self.objective(), cavity), cavity.mean
        # Each start keeps the unit's own values in one more of the parameters that its data fix best.
        order = np.argsort(np.argsort(self.laplace.covariance.diagonal() / cavity.covariance.diagonal()))
        starts = np.where(self.sampled | (order < np.arange(3)[:, None]), self.mode, middle)
        self._consider(target, _ascent(target, starts, steps)[0])

    def climb(self, cavity: Gaussian, steps: int, hints: np.ndarray | None = None) -> Moments:
        """Laplace's approximation, after moving towards the mode from the best of the last one and the `hints`."""
        target = Target(self.objective(), cavity)
        before, tried = self.mode, [self.mode] if hints is None else [self.mode, cavity.mean, hints]
        if self.sample:  # on a rough surface, a draw often lies higher than the last climb got
            best = self.sample.points[np.argsort(-self.sample.log_likelihoods)[:_BEST_DRAWS]]
            tried.append(self._whole(best))
        self.mode, height, local = _ascent(target, np.vstack(tried), steps)
        self.laplace = Gaussian(local.precision, local.precision @ self.mode)
        if self.proposal:
            here, there = self.proposal.log_density(np.array([self.mode, before])[:, self.sampled])
            if there - here > _LEFT_BEHIND_NATS:
                self.proposal = None
        if not self.sampled.all():
            self.sample = None  # it was drawn at the last mode
        return Moments(height - float(self.laplace.log_density(self.mode)), self.mode, self.laplace.covariance)

    def _whole(self, points: np.ndarray) -> np.ndarray:
        """Points of the sampled parameters, with the others at the mode."""
        whole = np.tile(self.mode, (len(points), 1))
        whole[:, self.sampled] = points
        return whole

    def _draw(self, target: Target, prior: Gaussian, count: int, rng: np.random.Generator) -> Sample:
        """Add to the sample, move the proposal towards it, and return it weighted by the prior too."""
        last = self.proposal or self.laplace.given(self.sampled, self.mode)
        points, log_densities = proposed(last, count, rng)
        log_likelihoods = target.log_likelihood(self._whole(points))
        batch = Sample(points, log_likelihoods - log_densities, log_likelihoods)
        self.sample = self.sample.joined(batch) if self.sample else batch
        capped = self.sample.times(prior).capped()
        (mean, covariance), trust = capped.moments(), capped.effective / (capped.effective + len(last.linear))
        self.proposal = Gaussian.of(mean, trust * covariance + (1 - trust) * last.covariance)
        return self.sample.times(prior)

    def integrate(self, cavity: Gaussian, sampling: Sampling, rng: np.random.Generator) -> Integral:
        wanted, batch, batches = sampling
        target, sampled = Target(self.objective(), cavity), self.sampled
        prior = cavity.given(sampled, self.mode)
        sample = self.sample.times(prior) if self.sample else None
        if sample is None or sample.effective < min(wanted, len(sample.points) / 10):
            self.sample = None
            sample, batches = self._draw(target, prior, batch, rng), batches - 1
        for _ in range(batches):
            if sample.effective < wanted:
                sample = self._draw(target, prior, batch, rng)
        mean, covariance = self.mode.copy(), np.zeros_like(self.laplace.precision)
        block = np.ix_(sampled, sampled)
        mean[sampled], covariance[block] = _shrunk(sample, self.laplace.given(sampled, self.mode), prior)
        log_integral = sample.log_integral
        if not sampled.all():
            whole = self.laplace.covariance
            marginal = whole[np.ix_(~sampled, ~sampled)]
            axes = whole[:, ~sampled] @ np.linalg.solve(marginal, _nearest_axes(marginal))
            ridge = target.along(self.mode, axes)
            mean, covariance = mean + axes @ ridge.mean, covariance + axes @ ridge.covariance @ axes.T
            at_mode = cavity.log_density(self.mode) - prior.log_density(self.mode[sampled])
            log_integral += ridge.log_integral + at_mode + np.linalg.slogdet(marginal)[1] / 2
        return Integral(Moments(float(log_integral), mean, covariance), sample.error)
