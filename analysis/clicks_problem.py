"""One participant's clicks trials."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..models.canoe.declaration import Parameter
from ..models.clicks.observers import KAPPA, Observer, Trains
from ..models.scoring import Scoring, choice_nll
from .problem import Found, Problem, Values

_STARTS = {"quick": 1, "standard": 3, "thorough": 8}


def usable(trials: pd.DataFrame) -> pd.DataFrame:
    """Trials answered in time, after a sound that played whole."""
    return trials[(trials["ended_by"] == "key") & (trials["sound_broken"] != 1) & (trials["clock_fault"] != 1)]


def trains_of(trials: pd.DataFrame) -> Trains:
    kappa = np.log(trials["rate_high"].to_numpy(float) / trials["rate_low"].to_numpy(float))
    return Trains.of(trials["left_clicks"].tolist(), trials["right_clicks"].tolist(), trials["duration"], kappa)


class ClicksProblem(Problem):
    """With the likelihood `zero-one`, the discount is the one that agrees with most choices, which is biased."""

    def __init__(self, trains: Trains, right: np.ndarray, likelihood: str, fixed: Mapping[str, float]) -> None:
        self.trains, self.right, self.likelihood, self.fixed = trains, right, likelihood, fixed
        self.n_trials = len(right)

    @classmethod
    def of(cls, trials: pd.DataFrame, likelihood: str, fixed: Mapping[str, float]) -> "ClicksProblem":
        trials = usable(trials)
        return cls(trains_of(trials), (trials["choice"] == "right").to_numpy(), likelihood, fixed)

    def content(self) -> Any:
        return [array.tobytes() for array in (*self.trains.arrays, self.trains.kappa, self.right)]

    def all_parameters(self, model: Observer) -> tuple[Parameter, ...]:
        """κ comes from each trial's rates, unless they are unknown or it is fixed."""
        own_kappa = model.name == "nonlinear" and ("kappa" in self.fixed or np.isnan(self.trains.kappa).any())
        return model.parameters + ((KAPPA,) if own_kappa else ())

    def nll(self, model: Observer, values: Mapping[str, float]) -> float:
        return choice_nll(model.probability(self.trains, values), self.right)

    def _starts(self, model: Observer, count: int, seed: int, hints: list[Values]) -> list[Values]:
        """The simpler models' fits, typical values, and the best of some draws from a wider range."""
        rng, free = np.random.default_rng(seed), self.free(model)
        fixed = {p.name: self.fixed[p.name] for p in self.all_parameters(model) if p.name in self.fixed}
        starts = [self.guess(model, hint) for hint in hints] + [{p.name: float(np.mean(p.usual)) for p in free}]
        while len(starts) < max(count, len(hints) + 1):
            wide = [{p.name: rng.uniform(*p.usual) * np.exp(rng.normal()) for p in free} for _ in range(4)]
            starts.append(min((self.guess(model, w) for w in wide), key=lambda w: self.nll(model, w | fixed)))
        return starts

    def solve(self, model: Observer, effort: str, seed: int, hints: list[Values]) -> Found:
        fixed = {p.name: self.fixed[p.name] for p in self.all_parameters(model) if p.name in self.fixed}
        if not self.free(model):
            return Found(fixed, self.nll(model, fixed), [self.nll(model, fixed)])
        scoring = Scoring(model, self.trains, self.right, self.free(model), fixed)
        estimates = [scoring.climb(start) for start in self._starts(model, _STARTS[effort], seed, hints)]
        best = min(estimates, key=lambda estimate: estimate.nll)
        if self.likelihood == "zero-one" and "discount" not in fixed:
            grid = discount_grid(model)
            agreement = self.agreement(model, best.values, grid).mean(axis=1)
            values = best.values | {"discount": float(grid[agreement.argmax()])}
            return Found(values, self.nll(model, values), [self.nll(model, values)])
        return Found(best.values, best.nll, [estimate.nll for estimate in estimates], best.intervals)

    def agreement(self, model: Observer, values: Mapping[str, float], grid: np.ndarray) -> np.ndarray:
        """Discounts × trials: the probability of the choice that was made."""
        right = np.array([model.probability(self.trains, dict(values) | {"discount": d}) for d in grid])
        return np.where(self.right, right, 1 - right)

    def posterior(self, model: Observer, values: Mapping[str, float], grid: np.ndarray) -> np.ndarray:
        """The discount's posterior on a grid, under a flat prior and with the other parameters held at `values`."""
        log_likelihood = np.log(np.maximum(self.agreement(model, values, grid), 1e-12)).sum(axis=1)
        density = np.exp(log_likelihood - log_likelihood.max())
        return density / np.trapezoid(density, grid)


def discount_grid(model: Observer) -> np.ndarray:
    """The paper's: 200 hazard rates up to 10, or 800 linear discounts up to 40."""
    return np.linspace(0, 10, 200) if model.name == "nonlinear" else np.linspace(0, 40, 800)
