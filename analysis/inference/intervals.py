"""95% intervals around a fit: from the Fisher information, or by profiling where the surface is rough."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...models.likelihood import Likelihood, Surface
from .objective import Objective
from .search import BUDGETS, Search

_Z = 1.96
_NUDGE = 3e-4


class Interval(NamedTuple):
    se: float = np.nan  # which profiling does not give
    low: float = np.nan
    high: float = np.nan


def _quadratic(objective: Objective, best: np.ndarray) -> list[Interval]:
    """Symmetric on each parameter's scale, on which a smooth likelihood is closest to quadratic."""
    parameters = objective.parameters
    x = [p.to_scale(value) for p, value in zip(parameters, best)]
    nudges = np.array([_NUDGE if at + _NUDGE < p.to_scale(p.high) else -_NUDGE for p, at in zip(parameters, x)])
    moved = [p.from_scale(at + nudge) for p, at, nudge in zip(parameters, x, nudges)]
    information = objective.information(best, np.where(np.eye(len(x)), moved, best).T, nudges)
    errors = np.sqrt(np.abs(np.diag(np.linalg.inv(information + 1e-9 * np.eye(len(x)))))).tolist()
    return [
        Interval(se * p.unit * math.cosh(at), p.from_scale(at - _Z * se), p.from_scale(at + _Z * se))
        for p, at, se in zip(parameters, x, errors)
    ]


def _profile(objective: Objective, best: np.ndarray) -> list[Interval]:
    """How far each parameter can go, with the others refitted, for a loss of 1.92 nats. All ends advance together."""
    search, space, size = (
        Search(objective, BUDGETS[objective.likelihood.surface]["standard"], 0),
        objective.space,
        len(best),
    )
    moved, direction = np.repeat(np.arange(size), 2), np.tile([-1.0, 1.0], size)
    points = space.points(best[:, None]).repeat(2 * size, axis=0)
    floor = objective(points[:1]).sum()
    inside, z_inside = space.fractions(best[:, None])[0, moved], np.zeros(2 * size)
    limit, open_ends = (direction + 1) / 2, np.arange(2 * size)
    for stride in 0.005 * 2.0 ** np.arange(8):
        ahead = np.clip(inside[open_ends] + direction[open_ends] * stride, 0, 1)
        start = points[open_ends] + 0.003 * (np.abs(points[open_ends] - 0.5) > 0.499)
        start[np.arange(len(start)), moved[open_ends]] = space.unease(ahead)
        descent = search.descent(start)
        descent.frozen = moved[open_ends]
        descent.run(3 * search.budget.sprint)
        z = np.sqrt(2 * np.clip(descent.total - floor, 0, 1e6))
        passed, before = z > _Z, z_inside[open_ends]
        crossing = inside[open_ends] + (ahead - inside[open_ends]) * (_Z - before) / np.maximum(z - before, 1e-9)
        limit[open_ends[passed]] = crossing[passed]
        inside[open_ends], z_inside[open_ends], points[open_ends] = ahead, z, descent.points
        open_ends = open_ends[~passed & (ahead > 0) & (ahead < 1)]
        if not len(open_ends):
            break
    limits = space.values(space.unease(limit.reshape(size, 2).T))
    return [Interval(low=low, high=high) for low, high in limits.tolist()]


def profiled(likelihood: Likelihood) -> bool:
    """Whether its intervals take a search of their own."""
    return likelihood.surface not in (Surface.SMOOTH, Surface.LAYERED)


def _intervals(likelihood: Likelihood, best: Mapping[str, float], fixed: Mapping[str, float]) -> dict[str, Interval]:
    objective = Objective(likelihood, fixed)
    if not objective.parameters:
        return {}
    method = _profile if profiled(likelihood) else _quadratic
    found = method(objective, objective.columns(best)[:, 0])
    return {p.name: interval for p, interval in zip(objective.parameters, found)}


def intervals(likelihood: Likelihood, best: Mapping[str, float], fixed: Mapping[str, float]) -> dict[str, Interval]:
    """For each parameter that is searched."""
    fixed = {**likelihood.idle, **fixed}
    if likelihood.surface is not Surface.LAYERED:
        return _intervals(likelihood, best, fixed)
    # Shares at 0 all have the same score on every trial, which leaves the information singular. So they go one by one.
    bounded = {p.name: best[p.name] for p in likelihood.parameters if p.name not in fixed and p.at_bound(best[p.name])}
    found = _intervals(likelihood, best, bounded | dict(fixed))
    for name in bounded:
        others = {other: value for other, value in bounded.items() if other != name}
        found[name] = _intervals(likelihood, best, others | dict(fixed))[name]
    return found
