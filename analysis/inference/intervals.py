"""95% intervals around a fit: by profiling, or from the Fisher information where that would take too long."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...models.likelihood import Likelihood, Surface
from .objective import Objective
from .profiling import profile

_Z = 1.96
_NUDGE = 3e-4


class Interval(NamedTuple):
    """`high` is infinite where the data allow a parameter to be so large that it has no effect."""

    se: float = np.nan  # which a rough surface does not give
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


def _profiled(objective: Objective, best: np.ndarray) -> list[Interval]:
    smooth = objective.likelihood.surface is Surface.SMOOTH
    errors = [each.se for each in _quadratic(objective, best)] if smooth else [np.nan] * len(best)
    return [
        Interval(se, low, math.inf if p.neutral == math.inf and math.isclose(high, p.high) else high)
        for p, se, (low, high) in zip(objective.parameters, errors, profile(objective, best).tolist())
    ]


def costly(likelihood: Likelihood) -> bool:
    """Whether its intervals take much longer than its fit."""
    return likelihood.surface not in (Surface.SMOOTH, Surface.LAYERED)


def _intervals(likelihood: Likelihood, best: Mapping[str, float], fixed: Mapping[str, float]) -> dict[str, Interval]:
    objective = Objective(likelihood, fixed)
    if not objective.parameters:
        return {}
    method = _quadratic if likelihood.surface is Surface.LAYERED else _profiled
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
