"""What is integrated for one unit: its likelihood times its `cavity`, the prior that the rest of the study gives it."""

from typing import NamedTuple

import numpy as np

from ..objective import Objective
from .gaussian import Gaussian, capped, dot
from .scale import Scale

_NUDGE, _SHARPEST = 1e-5, 1e8
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(5)
_NARROWEST, _WIDEST = 0.3, 4.0  # the variances that these nodes can measure


class Moments(NamedTuple):
    log_integral: float
    mean: np.ndarray
    covariance: np.ndarray


class Penalised(Objective):
    """The loss of the `free` parameters under a cavity, with the others as in z."""

    def __init__(self, whole: Objective, cavity: Gaussian, z: np.ndarray, free: np.ndarray) -> None:
        values = Scale(whole.parameters).values(z)
        held = {p.name: value for p, value, is_free in zip(whole.parameters, values, free) if not is_free}
        super().__init__(whole.likelihood, whole.held | held)
        self.prior, self.scale = cavity.given(free, z), Scale(self.parameters)

    def loss(self, values: np.ndarray) -> np.ndarray:
        loss, z = super().loss(values), self.scale.z(values.T)
        loss[0] -= dot(z, self.prior.linear - z @ self.prior.precision / 2)
        return loss


class Target:
    """A function of z. It holds large tables, so one is made for each use and then dropped."""

    def __init__(self, objective: Objective, cavity: Gaussian) -> None:
        self.objective, self.cavity, self.scale = objective, cavity, Scale(objective.parameters)

    def log_likelihood(self, points: np.ndarray) -> np.ndarray:
        loss = self.objective.loss(np.ascontiguousarray(self.scale.values(points).T)).sum(axis=0)
        return -np.nan_to_num(loss, nan=np.inf, posinf=np.inf)

    def heights(self, points: np.ndarray) -> np.ndarray:
        return self.log_likelihood(points) + self.cavity.log_density(points)

    def highest(self, points: np.ndarray) -> tuple[np.ndarray, float]:
        heights = self.heights(points)
        return points[heights.argmax()], float(heights.max())

    def quadratic(self, z: np.ndarray) -> Gaussian:
        """With the slope at z, and the Fisher information as the likelihood's curvature."""
        points = np.vstack([z, z + _NUDGE * np.eye(len(z))])
        heights, values = self.log_likelihood(points), self.scale.values(points).T
        with np.errstate(all="ignore"):
            gradient = np.nan_to_num((heights[1:] - heights[0]) / _NUDGE, posinf=0, neginf=0)
            information = self.objective.information(values[:, 0], values[:, 1:], _NUDGE)
        # Near a bound the information vanishes, and it is the scale that bends the likelihood.
        precision = np.nan_to_num(information, posinf=0, neginf=0) + np.diag(np.maximum(gradient * z, 0))
        precision = capped(precision, _SHARPEST)
        return Gaussian(precision, precision @ z + gradient).multiplied(self.cavity)

    def along(self, centre: np.ndarray, axes: np.ndarray) -> Moments:
        """Of x, in centre + axes·x, by quadrature on each axis alone. The height at the centre counts as 1."""
        points = centre + (axes.T[:, None] * np.delete(_NODES, 2)[:, None]).reshape(-1, len(centre))
        heights = self.heights(np.vstack([centre, points]))
        relative = np.insert((heights[1:] - heights[0]).reshape(-1, 4), 2, 0, axis=1)
        # A node above the centre belongs to a slope or to another peak, which another axis may count as well.
        mass = _WEIGHTS * np.exp(np.minimum(relative, 0.5) + _NODES**2 / 2)
        total = mass.sum(axis=1)
        mean = mass @ _NODES / total
        variance = np.clip(mass @ _NODES**2 / total - mean**2, _NARROWEST, _WIDEST)
        return Moments(float(np.log(total).sum()), mean, np.diag(variance))
