"""Global search: independent starts, each hopping between local optima that a race of short descents finds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...models.likelihood import Surface
from ...models.parameter import Values
from .descent import DIRECT, FRUGAL, WARY, Descent, Pace
from .objective import Objective

SAME_OPTIMUM_NATS = 0.1
_NEGLIGIBLE_NATS, _NEAR_A_BOUND = 5e-4, 0.1
ESTIMATE_DIGITS, _ROUNDING_NATS = 4, 0.3
_REDRAWN = 0.4  # the share of a child's parameters that are drawn afresh, on average


@dataclass(frozen=True)
class Budget:
    starts: int
    agree: int  # the search ends early when this many starts have found the same optimum
    polish: int  # iterations for each start's best point at the end
    hops: int = 0
    children: int = 0  # in each hop
    sprint: int = 0  # iterations for every child; its start's leaders then get several times that
    screened: int = 24  # each new point is the best of this many random proposals
    pace: Pace = WARY


BUDGETS = {
    Surface.SMOOTH: {
        "quick": Budget(starts=1, agree=1, polish=80, screened=4, pace=DIRECT),
        "standard": Budget(starts=4, agree=2, polish=80, screened=4, pace=DIRECT),
        "thorough": Budget(starts=8, agree=8, polish=80, screened=4, pace=DIRECT),
    },
    Surface.ROUGH: {
        "quick": Budget(starts=2, agree=2, polish=60, hops=1, children=2, sprint=6, screened=12),
        "standard": Budget(starts=3, agree=2, polish=150, hops=2, children=5, sprint=8, screened=16),
        "thorough": Budget(starts=8, agree=5, polish=1000, hops=5, children=9, sprint=16),
    },
    # Here a hop is a search of the cheap parameters, followed by a descent in all of them.
    Surface.LAYERED: {
        "quick": Budget(starts=2, agree=2, polish=40, hops=1, screened=16, pace=FRUGAL),
        "standard": Budget(starts=4, agree=3, polish=80, hops=2, screened=24, pace=FRUGAL),
        "thorough": Budget(starts=12, agree=5, polish=200, hops=4, screened=48, pace=FRUGAL),
    },
    Surface.ROUGH_AND_CHEAP: {
        "quick": Budget(starts=2, agree=2, polish=100, hops=1, children=6, sprint=10, screened=12),
        "standard": Budget(starts=6, agree=4, polish=1200, hops=4, children=9, sprint=16),
        "thorough": Budget(starts=16, agree=10, polish=4000, hops=8, children=12, sprint=24),
    },
}


@dataclass(frozen=True)
class Optimum:
    values: Values
    loss: float
    by_start: np.ndarray  # what each independent start reached on its own


class Search:
    """Points are arrays whose last axis holds the coordinates of `Space`."""

    def __init__(self, objective: Objective, budget: Budget, seed: int) -> None:
        self.objective, self.space, self.size = objective, objective.space, len(objective.parameters)
        self.budget, self.rng = budget, np.random.default_rng(seed)
        self.usual = self.space.fractions(np.array([p.usual for p in objective.parameters], dtype=float))
        self.affects = self._dependence()

    def _dependence(self) -> np.ndarray:
        """Which parts of the loss each parameter changes, found by trying, so that a model need not declare it."""
        parts, tries = self.objective.likelihood.parts, 6
        if parts == 1 or self.budget.pace.refresh:  # where evaluations are dear, finding out costs more than it saves
            return np.ones((parts, self.size), bool)
        base = self.space.unease(self.rng.uniform(self.usual[0], self.usual[1], (tries, self.size)))
        moved = np.where(np.eye(self.size + 1, self.size, dtype=bool)[:, None], self.random(tries), base)
        loss = self.objective(moved.reshape(-1, self.size)).reshape(parts, self.size + 1, tries)
        affects = (loss[:, :-1] != loss[:, -1:]).any(axis=2)
        return affects | ~affects.any(axis=0)

    def descent(self, points: np.ndarray) -> Descent:
        return Descent(self.objective, points, self.affects, self.budget.pace)

    def random(self, *shape: int) -> np.ndarray:
        return self.space.unease(self.rng.uniform(0, 1, (*shape, self.size)))

    def best_of(self, points: np.ndarray) -> np.ndarray:
        """The best along the last axis but one."""
        loss = np.nan_to_num(self.objective(points.reshape(-1, self.size)).sum(axis=0), nan=np.inf)
        best = loss.reshape(points.shape[:-1]).argmin(axis=-1)
        return np.take_along_axis(points, best[..., None, None], axis=-2)[..., 0, :]

    def _race(self, points: np.ndarray) -> np.ndarray:
        """Descend from starts × children, giving more iterations to each start's leaders."""
        starts, children, _ = points.shape
        descent = self.descent(points.reshape(-1, self.size))
        for leaders, length in ((children, 1), (-(-children // 3), 2), (1, 4), (1, 4)):
            # A point that is still descending may yet pass one that has settled.
            order = np.where(descent.settled, np.inf, descent.total).reshape(starts, -1).argsort(axis=1, kind="stable")
            descent.run(self.budget.sprint * length, order[:, :leaders] + children * np.arange(starts)[:, None])
        return descent.points.reshape(points.shape)

    def _graft(self, points: np.ndarray) -> np.ndarray:
        """Each start's best point, when a member's shared parameters may take each part's own from any other member."""
        if len(self.affects) == 1:
            return self.best_of(points)
        starts, count, _ = points.shape
        own, each = self.affects & (self.affects.sum(axis=0) == 1), np.arange(starts)
        crossed = np.where(own.any(axis=0), points[:, None], points[:, :, None])
        loss = np.nan_to_num(self.objective(crossed.reshape(-1, self.size)), nan=np.inf)
        loss = loss.reshape(-1, starts, count, count)  # part × start × host × donor
        host = loss.min(axis=3).sum(axis=0).argmin(axis=1)
        grafted = points[each, host]
        for parameters, donor in zip(own, loss[:, each, host].argmin(axis=2)):
            grafted = np.where(parameters, points[each, donor], grafted)
        return self.best_of(np.concatenate([grafted[:, None], points], axis=1))

    def _children(self, parents: np.ndarray, share: float) -> np.ndarray:
        """Copies of each start's parent, with some parameters drawn afresh."""
        shape = len(parents), self.budget.children, self.budget.screened
        redrawn = self.rng.random((*shape[:2], 1, self.size)) < share * self.rng.uniform(0.4, 1.6, (*shape[:2], 1, 1))
        return self.best_of(np.where(redrawn, self.random(*shape), parents[:, None, None]))

    def off_the_bounds(self, points: np.ndarray) -> np.ndarray:
        """A point exactly on a bound has no gradient to leave it by."""
        return points + self.rng.normal(0, 0.01, points.shape) * (np.abs(points - 0.5) > 0.499)

    def agreeing(self, reached: np.ndarray) -> int:
        return (reached < reached.min() + SAME_OPTIMUM_NATS / 5).sum()

    def polished(self, points: np.ndarray) -> Descent:
        descent = self.descent(points)
        descent.run(self.budget.polish)
        return descent

    def _hop(self, guesses: np.ndarray) -> np.ndarray:
        """Each start's best point, and last the best that can be grafted from them all."""
        parents = guesses[np.arange(self.budget.starts) % len(guesses)]
        for hop in range(self.budget.hops):
            children = self._children(parents, _REDRAWN * (1 if hop else 2))
            children[:, 0] = self.off_the_bounds(parents)
            parents = self._graft(np.concatenate([parents[:, None], self._race(children)], axis=1))
            if hop and self.agreeing(self.objective(parents).sum(axis=0)) >= self.budget.agree:
                break
        return self.polished(np.vstack([parents, self._graft(parents[None])])).points

    def _scattered(self, count: int) -> np.ndarray:
        """Starts that range well beyond the typical values."""
        shape = self.size, count * self.budget.screened
        low, high = np.array([p.usual for p in self.objective.parameters]).T[..., None]
        wide = self.space.points(self.rng.uniform(low, high, shape) * np.exp(self.rng.normal(size=shape)))
        return self.best_of(wide.reshape(count, self.budget.screened, self.size))

    def _descend(self, guesses: np.ndarray) -> np.ndarray:
        """Each start's nearest optimum. The last starts are spent only if the first ones disagree."""
        first = self.polished(self.off_the_bounds(np.vstack([guesses, self._scattered(self.budget.agree - 1)])))
        if self.agreeing(first.total) == len(first.points):
            return first.points
        rest = self.polished(self.off_the_bounds(self._scattered(self.budget.starts - self.budget.agree)))
        return np.vstack([first.points, rest.points])

    def _onto_bounds(self, values: np.ndarray, loss: float) -> tuple[np.ndarray, float]:
        """A short descent stops just short of a bound at which the loss is flat, as it is for a noise of 0."""
        allowed = loss + _NEGLIGIBLE_NATS
        for i, fraction in enumerate(self.space.fractions(values[:, None])[0]):
            if 0 < min(fraction, 1 - fraction) < _NEAR_A_BOUND:
                p, moved = self.objective.parameters[i], values.copy()
                moved[i] = p.low if fraction < 0.5 else p.high
                if (found := float(self.objective.loss(moved[:, None]).sum())) <= allowed:
                    values, loss = moved, found
        return values, loss

    def _explore(self, simpler: Sequence[Mapping[str, float]], guesses: np.ndarray) -> tuple[np.ndarray, int]:
        """Good points, and how many of the first are each one start's own."""
        typical = self.space.unease(self.usual.mean(axis=0, keepdims=True))
        if self.budget.hops:
            return self._hop(guesses if len(guesses) else typical), self.budget.starts
        points = self._descend(np.vstack([guesses, typical]))
        return points, len(points)

    def minimise(self, simpler: Sequence[Mapping[str, float]]) -> Optimum:
        """`simpler` holds nested models' fits. The result is never worse than the best of them."""
        objective = self.objective
        hinted = objective.columns(*map(objective.likelihood.start_from, simpler))
        points, starts = self._explore(simpler, self.space.points(hinted))
        values = np.ascontiguousarray(np.hstack([self.space.values(points), hinted]))
        loss = np.nan_to_num(objective.loss(values).sum(axis=0), nan=np.inf, posinf=np.inf)
        if objective.likelihood.stable:
            values, loss = _safe_to_round(objective, values, loss)
        best, lowest = values[:, loss.argmin()], float(loss.min())
        if not self.budget.hops:
            best, lowest = self._onto_bounds(best, lowest)
        return Optimum(objective.named(best), lowest, loss[:starts])


def rounded(value: float) -> float:
    """As a report prints an estimate."""
    return float(f"{value:.{ESTIMATE_DIGITS}g}")


def _safe_to_round(objective: Objective, values: np.ndarray, loss: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A candidate that hangs on digits that nobody will print is worth only what it is without them."""
    if objective.likelihood.surface is Surface.SMOOTH:
        return values, loss
    printed = np.vectorize(rounded)(values)
    after = np.nan_to_num(objective.loss(printed).sum(axis=0), nan=np.inf, posinf=np.inf)
    fragile = after > loss + _ROUNDING_NATS
    return np.where(fragile, printed, values), np.where(fragile, after, loss)
