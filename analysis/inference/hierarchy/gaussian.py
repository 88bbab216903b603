"""Gaussian factors, exp(h·z − z·Qz/2), one or a stack of them."""

from typing import NamedTuple

import numpy as np


def times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]


def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second).sum(axis=-1)


def capped(precision: np.ndarray, most: float) -> np.ndarray:
    """With every eigenvalue from 0 to `most`. A spike in a likelihood would otherwise leave no digits for the rest."""
    values, axes = np.linalg.eigh(precision)
    return axes * np.clip(values, 0, most) @ axes.T


class Gaussian(NamedTuple):
    """A factor that stands for a likelihood may be flat in some directions, and then has no mean."""

    precision: np.ndarray  # Q
    linear: np.ndarray  # h

    @classmethod
    def of(cls, mean: np.ndarray, covariance: np.ndarray) -> "Gaussian":
        precision = np.linalg.inv(covariance)
        precision = (precision + precision.mT) / 2
        return cls(precision, times(precision, mean))

    @classmethod
    def stacked(cls, factors: "list[Gaussian]") -> "Gaussian":
        return cls(np.array([each.precision for each in factors]), np.array([each.linear for each in factors]))

    def unstacked(self) -> "list[Gaussian]":
        return [Gaussian(precision, linear) for precision, linear in zip(self.precision, self.linear)]

    @property
    def covariance(self) -> np.ndarray:
        return np.linalg.inv(self.precision)

    @property
    def mean(self) -> np.ndarray:
        return np.linalg.solve(self.precision, self.linear[..., None])[..., 0]

    @property
    def log_integral(self) -> np.ndarray:
        size = self.linear.shape[-1]
        return (dot(self.linear, self.mean) - np.linalg.slogdet(self.precision)[1] + size * np.log(2 * np.pi)) / 2

    def log_density(self, points: np.ndarray) -> np.ndarray:
        """Of one factor, scaled to integrate to 1."""
        return dot(points, self.linear - points @ self.precision / 2) - self.log_integral

    def given(self, kept: np.ndarray, point: np.ndarray) -> "Gaussian":
        """One factor as a function of the `kept` coordinates, with the others as in the point."""
        pull = self.precision[np.ix_(kept, ~kept)] @ point[~kept]
        return Gaussian(self.precision[np.ix_(kept, kept)], self.linear[kept] - pull)

    def multiplied(self, other: "Gaussian") -> "Gaussian":
        return Gaussian(self.precision + other.precision, self.linear + other.linear)

    def divided(self, other: "Gaussian") -> "Gaussian":
        return Gaussian(self.precision - other.precision, self.linear - other.linear)

    def towards(self, other: "Gaussian", share: float) -> "Gaussian":
        return Gaussian(*((1 - share) * mine + share * theirs for mine, theirs in zip(self, other)))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """One from each of the stack."""
        return self.mean + times(np.linalg.cholesky(self.covariance), rng.standard_normal(self.linear.shape))
