"""Importance samples."""

import math
from dataclasses import dataclass, replace

import numpy as np

from .gaussian import Gaussian

_DEGREES = 12  # of freedom, in a proposal's t distribution


def normalised(log_weights: np.ndarray) -> np.ndarray:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def effective_size(log_weights: np.ndarray) -> float:
    """The number of independent draws that the weighted ones are worth."""
    return float(1 / (normalised(log_weights) ** 2).sum())


def proposed(around: Gaussian, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Points with heavier tails than the Gaussian's, in mirrored pairs; and their log densities."""
    size, root = len(around.linear), np.linalg.cholesky(around.covariance)
    x = rng.standard_normal((count // 2, size)) / np.sqrt(rng.chisquare(_DEGREES, (count // 2, 1)) / _DEGREES)
    x, power = np.vstack([x, -x]), (_DEGREES + size) / 2
    constant = math.lgamma(power) - math.lgamma(_DEGREES / 2) - size * math.log(_DEGREES * math.pi) / 2
    log_density = constant - np.log(root.diagonal()).sum() - power * np.log1p((x * x).sum(axis=1) / _DEGREES)
    return around.mean + x @ root.T, log_density


@dataclass(frozen=True)
class Sample:
    points: np.ndarray
    log_weights: np.ndarray
    log_likelihoods: np.ndarray

    def joined(self, other: "Sample") -> "Sample":
        return Sample(
            np.vstack([self.points, other.points]),
            np.append(self.log_weights, other.log_weights),
            np.append(self.log_likelihoods, other.log_likelihoods),
        )

    def times(self, prior: Gaussian) -> "Sample":
        return replace(self, log_weights=self.log_weights + prior.log_density(self.points))

    @property
    def effective(self) -> float:
        return effective_size(self.log_weights)

    @property
    def log_integral(self) -> float:
        return float(np.logaddexp.reduce(self.log_weights) - np.log(len(self.points)))

    @property
    def error(self) -> float:
        """The standard error of `log_integral`."""
        return math.sqrt(max(1 / self.effective - 1 / len(self.points), 0))

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        weights = normalised(self.log_weights)
        mean = weights @ self.points
        return mean, (self.points - mean).T * weights @ (self.points - mean)

    def capped(self) -> "Sample":
        """Without the extreme weights by which a few lucky points would draw a proposal onto themselves."""
        finite = np.sort(self.log_weights[np.isfinite(self.log_weights)])
        if not len(finite):
            raise np.linalg.LinAlgError("no draw has a finite likelihood")
        cap = finite[-math.ceil(0.4 * math.sqrt(len(finite)))]
        return replace(self, log_weights=np.minimum(self.log_weights, cap))
