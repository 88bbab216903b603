"""A likelihood as a function of just the parameters that are searched."""

from collections.abc import Mapping

import numpy as np

from ...models.likelihood import Likelihood
from ...models.parameter import Values
from ...models.space import Space


class Objective:
    """`values` are searched parameters × candidates. `points` are candidates × coordinates, as `Space` has them."""

    def __init__(self, likelihood: Likelihood, fixed: Mapping[str, float]) -> None:
        self.likelihood, self.held = likelihood, dict(fixed)
        self.rows = [row for row, p in enumerate(likelihood.parameters) if p.name not in self.held]
        self.parameters = [likelihood.parameters[row] for row in self.rows]
        self.space = Space(self.parameters)
        self.template = np.array([[self.held.get(p.name, 0.0)] for p in likelihood.parameters], dtype=float)

    def columns(self, *values: Mapping[str, float]) -> np.ndarray:
        return np.array([[each[p.name] for each in values] for p in self.parameters], dtype=float)

    def whole(self, values: np.ndarray) -> np.ndarray:
        """The likelihood's candidates, with the held parameters put back."""
        if len(self.rows) == len(self.template):
            return values
        candidates = self.template.repeat(values.shape[1], axis=1)
        candidates[self.rows] = values
        return candidates

    def named(self, column: np.ndarray) -> Values:
        return self.likelihood.named(self.whole(column[:, None])[:, 0])

    def loss(self, values: np.ndarray) -> np.ndarray:
        """Parts × candidates."""
        return self.likelihood.loss(self.whole(values))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        return self.loss(self.space.values(points))

    @np.errstate(over="ignore", invalid="ignore")  # far from a fit; callers drop what is not finite
    def information(self, centre: np.ndarray, nudged: np.ndarray, nudges: np.ndarray | float) -> np.ndarray:
        """The Fisher information at `centre`, along the directions in which each column of `nudged` differs from it.

        It is the sum of the trials' squared scores. With two outcomes a trial, their expectation is known and steadier.
        """
        likelihood = self.likelihood
        trials = likelihood.each_trial(self.whole(np.column_stack([centre, nudged])))[likelihood.counted].T
        here = trials[0]
        scores = np.expm1(trials[1:] - here) / np.reshape(nudges, (-1, 1))
        if not likelihood.binary:
            return scores @ scores.T
        p = np.exp(here)
        # Near-certain trials carry unbounded expected information about a lapse rate of 0; the data hold far less.
        return scores * (p * p / np.maximum(p * (1 - p), 1 / len(p))) @ scores.T
