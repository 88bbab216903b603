"""Global search: independent starts, each hopping between local optima that a race of short descents finds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...models.canoe.declaration import Parameter
from ...models.space import Space
from .descent import Descent, Objective

SAME_OPTIMUM_NATS = 0.1
_REDRAWN = 0.4  # the share of a child's parameters that are drawn afresh, on average


@dataclass(frozen=True)
class Budget:
    starts: int
    hops: int
    children: int
    sprint: int  # iterations for every child; its start's leaders then get several times that
    polish: int  # iterations for each start's best point at the end
    agree: int  # the hopping ends early when this many starts have found the same optimum
    screened: int = 24  # each child is the best of this many random proposals


@dataclass(frozen=True)
class Optimum:
    values: np.ndarray
    nll: float
    by_start: np.ndarray  # what each independent start reached on its own


class _Search:
    def __init__(
        self, objective: Objective, parameters: Sequence[Parameter], n_trials: int, seed: int, budget: Budget
    ) -> None:
        self.space, self.budget, self.rng = Space(parameters), budget, np.random.default_rng(seed)
        self.evaluate: Objective = lambda points: objective(self.space.values(points))
        self.size, self.stiffness = len(parameters), 2.0 * n_trials
        self.usual = self.space.fractions(np.array([p.usual for p in parameters], dtype=float))
        self.affects = self._dependence()

    def _dependence(self) -> np.ndarray:
        """Which conditions' terms each parameter changes, found by trying, so that a model need not declare it."""
        tries = 6
        base = self.space.unease(self.rng.uniform(self.usual[0], self.usual[1], (tries, self.size)))
        moved = np.where(np.eye(self.size + 1, self.size, dtype=bool)[:, None], self.random(tries), base)
        nll = self.evaluate(moved.reshape(-1, self.size)).reshape(2, self.size + 1, tries)
        affects = (nll[:, :-1] != nll[:, -1:]).any(axis=2)
        return affects | ~affects.any(axis=0)

    def random(self, *shape: int) -> np.ndarray:
        return self.space.unease(self.rng.uniform(0, 1, (*shape, self.size)))

    def best_of(self, points: np.ndarray) -> np.ndarray:
        """The best along the last axis but one."""
        nll = np.nan_to_num(self.evaluate(points.reshape(-1, self.size)).sum(axis=0), nan=np.inf)
        best = nll.reshape(points.shape[:-1]).argmin(axis=-1)
        return np.take_along_axis(points, best[..., None, None], axis=-2)[..., 0, :]

    def race(self, points: np.ndarray) -> np.ndarray:
        """Descend from starts × children, giving more iterations to each start's leaders."""
        starts, children, _ = points.shape
        descent = Descent(self.evaluate, points.reshape(-1, self.size), self.affects, self.stiffness)
        for leaders, length in ((children, 1), (-(-children // 3), 2), (1, 4), (1, 4)):
            # A point that is still descending may yet pass one that has settled.
            order = np.where(descent.settled, np.inf, descent.total).reshape(starts, -1).argsort(axis=1, kind="stable")
            descent.run(self.budget.sprint * length, order[:, :leaders] + children * np.arange(starts)[:, None])
        return descent.points.reshape(points.shape)

    def graft(self, points: np.ndarray) -> np.ndarray:
        """Each start's best point, when any member's shared parameters may take any other's easy or hard ones."""
        starts, count, _ = points.shape
        easy, hard = self.affects & ~self.affects[::-1]
        crossed = np.where(easy | hard, points[:, None], points[:, :, None])
        nll = np.nan_to_num(self.evaluate(crossed.reshape(-1, self.size)), nan=np.inf).reshape(2, starts, count, count)
        each = np.arange(starts)
        host = nll.min(axis=3).sum(axis=0).argmin(axis=1)
        donor = nll[:, each, host].argmin(axis=2)
        grafted = np.where(easy, points[each, donor[0]], np.where(hard, points[each, donor[1]], points[each, host]))
        return self.best_of(np.concatenate([grafted[:, None], points], axis=1))

    def children(self, parents: np.ndarray, share: float) -> np.ndarray:
        """Copies of each start's parent, with some parameters drawn afresh."""
        shape = len(parents), self.budget.children, self.budget.screened
        redrawn = self.rng.random((*shape[:2], 1, self.size)) < share * self.rng.uniform(0.4, 1.6, (*shape[:2], 1, 1))
        return self.best_of(np.where(redrawn, self.random(*shape), parents[:, None, None]))


def minimise(
    objective: Objective,
    parameters: Sequence[Parameter],
    n_trials: int,
    budget: Budget,
    seed: int,
    hints: np.ndarray | None = None,
) -> Optimum:
    """Minimise an objective that maps parameters × candidates to condition × candidates.

    `hints` (parameters × any number) are good guesses. The result is never worse than the best of them.
    """
    search = _Search(objective, parameters, n_trials, seed, budget)
    space = search.space
    guesses = space.unease(search.usual.mean(axis=0, keepdims=True)) if hints is None else space.points(hints)
    parents = guesses[np.arange(budget.starts) % len(guesses)]
    for hop in range(budget.hops):
        children = search.children(parents, _REDRAWN * (1 if hop else 2))
        # A point exactly on a bound has no gradient to leave it by.
        children[:, 0] = parents + search.rng.normal(0, 0.01, parents.shape) * (np.abs(parents - 0.5) > 0.499)
        parents = search.graft(np.concatenate([parents[:, None], search.race(children)], axis=1))
        reached = search.evaluate(parents).sum(axis=0)
        if hop and (reached < reached.min() + SAME_OPTIMUM_NATS / 5).sum() >= budget.agree:
            break
    final = Descent(
        search.evaluate, np.vstack([parents, search.graft(parents[None])]), search.affects, search.stiffness
    )
    final.run(budget.polish)
    values = space.values(final.points)
    values = values if hints is None else np.ascontiguousarray(np.hstack([values, hints]))
    nll = np.nan_to_num(objective(values).sum(axis=0), nan=np.inf, posinf=np.inf)
    return Optimum(values[:, nll.argmin()], float(nll.min()), nll[: budget.starts])


def profile_intervals(
    objective: Objective, parameters: Sequence[Parameter], n_trials: int, best: np.ndarray, budget: Budget
) -> np.ndarray:
    """Parameters × (low, high): how far each can go, with the others refitted, for a loss of 1.92 nats (95%)."""
    search = _Search(objective, parameters, n_trials, 0, budget)
    space, size = search.space, search.size
    moved, direction = np.repeat(np.arange(size), 2), np.tile([-1.0, 1.0], size)
    points = space.points(best[:, None]).repeat(2 * size, axis=0)
    floor = search.evaluate(points[:1]).sum()
    inside, z_inside = space.fractions(best[:, None])[0, moved], np.zeros(2 * size)
    limit, open_ends = (direction + 1) / 2, np.arange(2 * size)
    for stride in 0.005 * 2.0 ** np.arange(8):
        ahead = np.clip(inside[open_ends] + direction[open_ends] * stride, 0, 1)
        start = points[open_ends] + 0.003 * (np.abs(points[open_ends] - 0.5) > 0.499)
        start[np.arange(len(start)), moved[open_ends]] = space.unease(ahead)
        descent = Descent(search.evaluate, start, search.affects, search.stiffness)
        descent.frozen = moved[open_ends]
        descent.run(3 * budget.sprint)
        z = np.sqrt(2 * np.clip(descent.total - floor, 0, 1e6))
        passed, before = z > 1.96, z_inside[open_ends]
        crossing = inside[open_ends] + (ahead - inside[open_ends]) * (1.96 - before) / np.maximum(z - before, 1e-9)
        limit[open_ends[passed]] = crossing[passed]
        inside[open_ends], z_inside[open_ends], points[open_ends] = ahead, z, descent.points
        open_ends = open_ends[~passed & (ahead > 0) & (ahead < 1)]
        if not len(open_ends):
            break
    return space.values(space.unease(limit.reshape(size, 2).T))
