"""Likelihoods that are estimated by simulation, and so have no slopes to search by or to take intervals from."""

import numpy as np

from ...models.likelihood import Surface
from ...models.parameter import Values
from .objective import Objective

_SMALL, _LARGE = 2e-4, 2e-2  # shares of a parameter's typical range
_EVALUATIONS_A_PARAMETER = 60


def _typical(objective: Objective) -> np.ndarray:
    """Not the very middle, where symmetry could hide a step."""
    low, high = np.array([p.usual for p in objective.parameters], dtype=float).T
    return objective.space.fractions((low + 0.47 * (high - low))[:, None])[0]


def is_noisy(objective: Objective) -> bool:
    """Whether the same values give another result or, where it is taken to be smooth, its slopes are not slopes."""
    if not objective.parameters:
        return False
    centre, likelihood = _typical(objective), objective.likelihood
    spans = np.ptp(objective.space.fractions(np.array([p.usual for p in objective.parameters], dtype=float)), axis=0)
    inward = np.diag(np.where(centre < 0.5, 1.0, -1.0) * np.clip(spans, 1e-3, 0.2))

    def by_trial(places: np.ndarray) -> np.ndarray:
        candidates = objective.whole(np.ascontiguousarray(objective.space.at_fractions(places).T))
        return np.nan_to_num(likelihood.each_trial(candidates)[likelihood.counted], posinf=0, neginf=0)

    here = by_trial(centre[None])
    if likelihood.surface is not Surface.SMOOTH:
        return not np.allclose(here, by_trial(centre[None]), rtol=0, atol=1e-9)
    fine, coarse = ((by_trial(centre + step * inward) - here) / step for step in (_SMALL, _LARGE))
    return bool((np.abs(fine - coarse).mean(axis=0) > 0.5 * np.abs(coarse).mean(axis=0) + 0.002).any())


def rough_fit(objective: Objective) -> Values:
    """By Nelder and Mead's simplex, which needs no slopes."""
    from scipy.optimize import minimize

    start = objective.space.unease(_typical(objective))
    simplex = start + 0.1 * np.eye(len(start) + 1, len(start), -1)
    found = minimize(
        lambda point: np.nan_to_num(objective(point[None]).sum(), nan=np.inf),
        start,
        method="Nelder-Mead",
        options={"initial_simplex": simplex, "maxfev": _EVALUATIONS_A_PARAMETER * len(start)},
    )
    return objective.named(objective.space.values(found.x[None])[:, 0])
