"""The search of a likelihood in two layers: many cheap candidates on one costly table, then a descent in both."""

from collections.abc import Mapping, Sequence

import numpy as np

from .objective import Objective
from .search import SAME_OPTIMUM_NATS, Budget, Search

_SHAKEN = 0.6
_INNER = Budget(starts=2, agree=2, polish=30, hops=1, children=3, sprint=5, screened=16)


class LayeredSearch(Search):
    def _among_the_cheap(self, point: np.ndarray) -> np.ndarray:
        objective, likelihood = self.objective, self.objective.likelihood
        values = objective.named(self.space.values(point[None])[:, 0])
        inner = Objective(likelihood, objective.held | {name: values[name] for name in likelihood.costly})
        if not inner.parameters:
            return point
        best = Search(inner, _INNER, int(self.rng.integers(2**32))).minimise([values])
        return self.space.points(objective.columns(best.values))[0]

    def _loss(self, point: np.ndarray) -> float:
        return float(np.nan_to_num(self.objective(point[None]).sum(), nan=np.inf))

    def _settle(self, point: np.ndarray) -> np.ndarray:
        for hop in range(self.budget.hops):
            before, moved = self._loss(point), self._among_the_cheap(point)
            if hop and self._loss(moved) > before - SAME_OPTIMUM_NATS:
                return moved
            point = self.polished(self.off_the_bounds(moved[None])).points[0]
        return point

    def _redrawn(self, parent: np.ndarray, fresh: np.ndarray) -> np.ndarray:
        """The best of some proposals that differ from the parent in the `fresh` parameters, half of them typical."""
        count = self.budget.screened
        typical = self.space.unease(self.rng.uniform(self.usual[0], self.usual[1], (count, self.size)))
        drawn = np.where(self.rng.random((count, self.size)) < 0.5, typical, self.random(count))
        return self.best_of(np.where(fresh, drawn, parent))

    def _shaken(self, point: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Some parameters put back among their typical values, to leave an optimum that a simpler fit handed down."""
        typical = self.space.unease(self.rng.uniform(self.usual[0], self.usual[1]))
        return np.where(among & (self.rng.random(self.size) < _SHAKEN), typical, point)

    def _first_guesses(
        self, simpler: Sequence[Mapping[str, float]], hinted: np.ndarray, new: np.ndarray
    ) -> list[np.ndarray]:
        objective, typical = self.objective, self.space.unease(self.usual.mean(axis=0))
        if not simpler:
            return [typical]
        guesses = list(hinted)
        if len(simpler) > 1:  # each may have a part of this model, as one its shape and another its learning
            both = {name: value for fit in reversed(simpler) for name, value in fit.items()}
            guesses.insert(0, self.space.points(objective.columns(objective.likelihood.start_from(both)))[0])
        if new.any():  # at their neutral values, costly parameters often have no gradient
            guesses = [np.where(new, typical, guesses[0])]
        return guesses

    def _explore(self, simpler: Sequence[Mapping[str, float]], guesses: np.ndarray) -> tuple[np.ndarray, int]:
        parameters = self.objective.parameters
        fresh = np.array([not any(p.name in fit for fit in simpler) for p in parameters])
        costly = np.array([p.name in self.objective.likelihood.costly for p in parameters])
        first, points, reached = self._first_guesses(simpler, guesses, fresh & costly), [], []
        for start in range(self.budget.starts):
            if start < len(first):
                guess = first[start]
            else:
                guess = self._redrawn(points[int(np.argmin(reached))], fresh)
                if start % 2 == 0 or not (fresh & costly).any():
                    guess = self._shaken(guess, costly & ~fresh)
            points.append(self._settle(guess))
            reached.append(self._loss(points[-1]))
            if sum(loss < min(reached) + SAME_OPTIMUM_NATS for loss in reached) >= self.budget.agree:
                break
        return np.array(points), len(points)
