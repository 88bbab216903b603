"""One model's maximum-likelihood fit to one participant, and its score on trials that it has not seen."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ...models.likelihood import Likelihood, Surface
from ...models.parameter import Values
from .intervals import Interval, intervals
from .layered import LayeredSearch
from .noise import rough_fit
from .objective import Objective
from .search import BUDGETS, SAME_OPTIMUM_NATS, Search


@dataclass(frozen=True)
class Fit:
    """`by_start` is the negative log-likelihood that each independent start reached."""

    values: Values
    nll: float
    by_start: list[float]
    intervals: dict[str, Interval] = field(default_factory=dict)

    @property
    def starts_at_best(self) -> int:
        return sum(nll < self.nll + SAME_OPTIMUM_NATS for nll in self.by_start)

    @property
    def doubt(self) -> float:
        """Nats between the best value and the second-best start. Another seed can differ by more."""
        ranked = sorted(self.by_start)
        return max(ranked[1] - self.nll, 0.0) if len(ranked) > 1 else 0.0


def maximise(
    likelihood: Likelihood,
    fixed: Mapping[str, float],
    effort: str = "standard",
    seed: int = 0,
    simpler: Sequence[Mapping[str, float]] = (),
) -> Fit:
    """`simpler` holds the fits of nested models. Intervals come with the fit only where they cost little."""
    fixed = {**likelihood.idle, **fixed}
    objective = Objective(likelihood, fixed)
    if not objective.parameters:
        values = objective.named(np.empty(0))
        return Fit(values, likelihood.nll(values), [likelihood.nll(values)])
    kind = LayeredSearch if likelihood.surface is Surface.LAYERED else Search
    search = kind(objective, BUDGETS[likelihood.surface][effort], seed)
    best = search.minimise(simpler)
    if not math.isfinite(best.loss):
        return Fit(best.values, math.inf, [math.inf])
    values = likelihood.estimate(best.values, fixed)
    nll = likelihood.nll(values)
    if values != best.values:
        return Fit(values, nll, [nll])
    limits = intervals(likelihood, values, fixed) if likelihood.surface is Surface.SMOOTH else {}
    return Fit(values, nll, (best.by_start - best.loss + nll).tolist(), limits)


def maximise_noisy(likelihood: Likelihood, fixed: Mapping[str, float]) -> Fit:
    fixed = {**likelihood.idle, **fixed}
    values = likelihood.estimate(rough_fit(Objective(likelihood, fixed)), fixed)
    return Fit(values, nll := likelihood.nll(values), [nll])


def held_out_nll(likelihood: Likelihood, values: Mapping[str, float], held_out: np.ndarray) -> float:
    """−log P(the `held_out` trials | the earlier ones), at values that were fitted without them."""
    values = likelihood.hedged(likelihood.start_from(values) | dict(values))
    return -float(likelihood.by_trial(values)[held_out & likelihood.counted].sum())
