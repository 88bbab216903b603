"""95% intervals around a fit."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ...models.likelihood import Likelihood, Surface
from .objective import Objective
from .profiling import profile

_NUDGE = 3e-4


class Interval(NamedTuple):
    """`high` is infinite where the data allow a parameter to be so large that it has no effect."""

    se: float = np.nan  # only where the surface is smooth, and not flat
    low: float = np.nan
    high: float = np.nan


def _standard_errors(objective: Objective, best: np.ndarray) -> list[float]:
    """From the Fisher information on each parameter's scale, on which a smooth likelihood is closest to quadratic."""
    parameters = objective.parameters
    x = [p.to_scale(value) for p, value in zip(parameters, best)]
    nudges = np.array([_NUDGE if at + _NUDGE < p.to_scale(p.high) else -_NUDGE for p, at in zip(parameters, x)])
    moved = [p.from_scale(at + nudge) for p, at, nudge in zip(parameters, x, nudges)]
    information = objective.information(best, np.where(np.eye(len(x)), moved, best).T, nudges)
    errors = np.sqrt(np.abs(np.diag(np.linalg.inv(information + 1e-9 * np.eye(len(x)))))).tolist()
    errors = [se * p.unit * math.cosh(at) for p, at, se in zip(parameters, x, errors)]
    return [se if se < p.high - p.low else np.nan for p, se in zip(parameters, errors)]


def intervals(likelihood: Likelihood, best: Mapping[str, float], fixed: Mapping[str, float]) -> dict[str, Interval]:
    """For each parameter that is searched."""
    objective = Objective(likelihood, {**likelihood.idle, **fixed})
    if not objective.parameters:
        return {}
    values = objective.columns(best)[:, 0]
    errors = _standard_errors(objective, values) if likelihood.surface is Surface.SMOOTH else [np.nan] * len(values)
    return {
        p.name: Interval(se, low, math.inf if p.neutral == math.inf and math.isclose(high, p.high) else high)
        for p, se, (low, high) in zip(objective.parameters, errors, profile(objective, values).tolist())
    }
