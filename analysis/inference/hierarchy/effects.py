"""What a population's means are regressed on, and its draws in each parameter's own units."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ....models.parameter import Parameter
from .population import Draws, Layout
from .scale import Scale

INTERCEPT, SPREAD, VISIT_SPREAD, RELIABILITY = "intercept", "sd", "sd_within", "reliability"
NOT_EFFECTS = (INTERCEPT, SPREAD, VISIT_SPREAD, RELIABILITY)
_EFFECT_PRIOR = 0.5  # the SD, in z, of the effect of one SD of a covariate
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


@dataclass(frozen=True)
class Terms:
    """One parameter's regressors: unit × term."""

    names: list[str]
    columns: np.ndarray

    @classmethod
    def constant(cls, units: int) -> "Terms":
        return cls([INTERCEPT], np.ones((units, 1)))

    @property
    def basis(self) -> np.ndarray:
        """The same regressors, centred and uncorrelated, so that no prior depends on their coding or their units."""
        centred = self.columns - self.columns.mean(axis=0)
        centred = centred / np.maximum(np.abs(centred).max(axis=0), 1e-300) * (np.ptp(self.columns, axis=0) > 0)
        directions, sizes, _ = np.linalg.svd(centred, full_matrices=False)
        effects = directions[:, sizes > 1e-8] * _EFFECT_PRIOR * len(centred) ** 0.5
        return np.column_stack([np.ones(len(centred)), effects])


def layout_of(terms: Sequence[Terms], person: np.ndarray) -> Layout:
    bases = [each.basis for each in terms]
    edges = np.cumsum([0] + [basis.shape[1] for basis in bases])
    design = np.zeros((len(person), len(terms), edges[-1]))
    for j, basis in enumerate(bases):
        design[:, j, edges[j] : edges[j + 1]] = basis
    return Layout(design, person)


class Estimate(NamedTuple):
    """A posterior's mean, SD and central 95%."""

    estimate: float = np.nan
    se: float = np.nan
    low: float = np.nan
    high: float = np.nan

    @classmethod
    def of(cls, draws: np.ndarray) -> "Estimate":
        return cls(float(draws.mean()), float(draws.std()), *np.quantile(draws, [0.025, 0.975]).tolist())


class TermDraws(NamedTuple):
    parameter: str
    term: str
    draws: np.ndarray


def in_own_units(
    parameters: Sequence[Parameter], terms: Sequence[Terms], layout: Layout, draws: Draws
) -> Iterator[TermDraws]:
    """A term's value is its coefficient when the mean of people like each unit, in the parameter's own units, is
    regressed on the terms. For a group, that is the difference between two means."""
    weights = _WEIGHTS / _WEIGHTS.sum()
    for j, (parameter, own) in enumerate(zip(parameters, terms)):
        rows, which = np.unique(layout.design[:, j].round(9), axis=0, return_inverse=True)
        variances = draws.spreads[:, :, j] ** 2
        total = variances.sum(axis=1)
        z = (draws.beta @ rows.T)[..., None] + np.sqrt(total)[:, None, None] * _NODES
        values = Scale([parameter]).values(z[..., None])[..., 0]
        means = values @ weights
        variance = ((values - means[..., None]) ** 2 @ weights)[:, which].mean(axis=1)
        for name, coefficients in zip(own.names, np.linalg.pinv(own.columns) @ means[:, which].T):
            yield TermDraws(parameter.name, name, coefficients)
        stable = variances[:, 0] / total
        yield TermDraws(parameter.name, SPREAD, np.sqrt(stable * variance))
        if layout.repeated:
            yield TermDraws(parameter.name, VISIT_SPREAD, np.sqrt((1 - stable) * variance))
            yield TermDraws(parameter.name, RELIABILITY, stable)
