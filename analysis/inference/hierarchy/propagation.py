"""A hierarchical fit: the units and the population are fitted in turn, until each suits the other."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from ..objective import Objective
from .gaussian import Gaussian
from .member import Integral, Member, Sampling, site_of
from .population import Draws, Given, Layout, likeliest_spreads, posterior
from .target import Moments

_DAMPING = 0.7
_HINTS = 12
_FURTHEST_START = 2.0
# A fit is sound if, in nats a unit, its evidence has settled and is precise to these limits; and if the draws of the
# spreads are worth this many.
_SETTLED, _UNSETTLED, _IMPRECISE, _FEWEST_EFFECTIVE = 0.04, 0.2, 0.2, 50


@dataclass(frozen=True)
class Budget:
    rounds: range  # at least its start and, while the evidence has not settled, up to its stop
    rough: Sampling  # of each unit in a round
    fine: Sampling  # and at the end
    draws: int  # of the population


BUDGETS = {
    "quick": Budget(range(2, 4), Sampling(50, 192, 2), Sampling(100, 384, 6), 600),
    "standard": Budget(range(3, 8), Sampling(100, 320, 2), Sampling(300, 640, 16), 1000),
    "thorough": Budget(range(8, 20), Sampling(400, 1024, 4), Sampling(2000, 4096, 24), 4000),
}


@dataclass(frozen=True)
class Hierarchy:
    """`evidence` is each unit's log density given the others, less an equal share of what the population costs.

    Its sum is the log marginal likelihood. `error` is that sum's, and `errors` are the units' own.
    """

    evidence: np.ndarray
    errors: np.ndarray
    error: float
    fault: str  # which diagnostic failed, if any did
    sites: Gaussian
    spreads: np.ndarray  # at their mode
    draws: Draws


class _Attempt:
    def __init__(
        self, objectives: Sequence[Callable[[], Objective]], layout: Layout, fits: np.ndarray, rng: np.random.Generator
    ) -> None:
        starts = np.clip(fits, -_FURTHEST_START, _FURTHEST_START)
        self.layout, self.rng, self.members = layout, rng, list(map(Member, objectives, starts, fits))
        centre = np.median(starts, axis=0)
        spread = np.clip(1.48 * np.median(np.abs(starts - centre), axis=0), 0.2, 0.7)
        self.spreads = np.tile(spread, (1 + layout.repeated, 1))
        self.cavities = [Gaussian.of(centre, np.diag(spread**2))] * len(starts)
        self.sites: Gaussian | None = None
        self.log_scale = 0.0  # what the sites must be multiplied by, to integrate as the likelihoods do
        self.log_joint = -math.inf  # of the data and the spreads

    def update(self, found: Sequence[Moments], share: float = _DAMPING) -> Gaussian:
        """Move the sites that share of the way to what was found, and fit the population to them."""
        cavities = Gaussian.stacked(self.cavities)
        sites = Gaussian.stacked([site_of(moments, cavity) for moments, cavity in zip(found, self.cavities)])
        self.sites = sites = self.sites.towards(sites, share) if self.sites else sites
        unscaled = sites.multiplied(cavities).log_integral - cavities.log_integral
        self.log_scale = sum(moments.log_integral for moments in found) - float(unscaled.sum())
        self.spreads = likeliest_spreads(self.layout, sites, self.spreads, reach=1.6)
        given = Given(self.layout, sites, self.spreads[None])
        self.cavities, self.log_joint = given.cavities(), self.log_scale + float(given.log_joint[0])
        return sites

    def climb(self, steps: int, hinted: bool = False) -> list[Moments]:
        """With `hinted`, each unit also tries the modes of some others, which may lie by a better optimum."""
        modes, found = np.array([member.mode for member in self.members]), []
        for i, (member, cavity) in enumerate(zip(self.members, self.cavities)):
            hints = modes[(i + 1 + np.arange(min(_HINTS, len(modes) - 1))) % len(modes)]
            found.append(member.climb(cavity, steps, hints if hinted else None))
        return found

    def search(self) -> None:
        for member, cavity in zip(self.members, self.cavities):
            member.search(cavity, self.rng)

    def approach(self) -> float:
        """By Laplace's approximation alone. Returns how well each unit is then predicted from the rest."""
        self.search()
        self.update(self.climb(4))
        self.update(self.climb(2, hinted=True))
        self.update(found := self.climb(2))
        return sum(moments.log_integral for moments in found)

    def refine(self, sampling: Sampling, searching: bool = False) -> tuple[list[Integral], Gaussian, float]:
        """A round of sampling: the units' integrals, the new sites, and the change in the evidence."""
        before = self.log_joint
        if searching:
            self.search()
            for member, cavity in zip(self.members, self.cavities):
                member.restart(cavity, 10)
        self.climb(8, hinted=searching)
        found = [member.integrate(cavity, sampling, self.rng) for member, cavity in zip(self.members, self.cavities)]
        sites = self.update([each.moments for each in found])
        return found, sites, self.log_joint - before


def population_draws(layout: Layout, sites: Gaussian, spreads: np.ndarray, effort: str, seed: int) -> Draws:
    """The same arguments give the same draws, so that they need not be kept."""
    rng, count = np.random.default_rng([seed, 1]), BUDGETS[effort].draws
    draws = posterior(layout, sites, spreads, count, rng)
    if draws.effective < 2 * _FEWEST_EFFECTIVE:
        draws = posterior(layout, sites, spreads, 4 * count, rng)
    return draws


def _fault(errors: np.ndarray, change: float, draws: Draws) -> str:
    if not np.sqrt(np.mean(errors**2)) <= _IMPRECISE:
        return "some people's posteriors could not be sampled well"
    if not abs(change) <= _UNSETTLED * len(errors):
        return "its population did not settle"
    return "its spreads could not be sampled well" if draws.effective < _FEWEST_EFFECTIVE else ""


def fit_hierarchy(
    objectives: Sequence[Callable[[], Objective]], layout: Layout, starts: Sequence[np.ndarray], effort: str, seed: int
) -> Hierarchy:
    """Each of `starts` is unit × parameter, in z. The work goes on from the one that leads furthest."""
    budget, rng = BUDGETS[effort], np.random.default_rng([seed, 0])
    attempt = max((_Attempt(objectives, layout, start, rng) for start in starts), key=_Attempt.approach)
    settled = False
    for number in range(1, budget.rounds.stop + 1):
        # Which peak is a unit's highest depends on the population, so they are sought again once that has settled.
        _, _, change = attempt.refine(budget.rough, searching := number in (1, budget.rounds.stop - 2) or settled)
        settled = number + 1 >= budget.rounds.start and abs(change) < _SETTLED * len(objectives)
        if settled and searching and number > 1:
            break
    found, sites, change = attempt.refine(budget.fine)
    if abs(change) > _UNSETTLED * len(found):
        found, sites, change = attempt.refine(budget.fine)
    draws = population_draws(layout, sites, attempt.spreads, effort, seed)
    alone, errors = np.array([(each.moments.log_integral, each.error) for each in found]).T
    evidence = alone + (attempt.log_scale + draws.log_integral - alone.sum()) / len(alone)
    error = math.sqrt(errors @ errors + 1 / draws.effective + change**2)
    return Hierarchy(evidence, errors, error, _fault(errors, change, draws), sites, attempt.spreads, draws)
