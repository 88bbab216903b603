"""One participant's canoe trials under either likelihood."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..models.canoe.declaration import Model, Parameter
from ..models.canoe.first_passage import ANTICIPATION, RESPONSE, FirstPassage, anticipation_nll, anticipation_shares
from ..models.canoe.history import History, Paths
from ..models.canoe.walk import ERROR, Walk
from ..stimuli.canoe import steps_of
from ..stimuli.errors import ChoicelabError
from ..stimuli.tasks import settings_of_design
from .inference.descent import Objective
from .inference.search import Budget, minimise, profile_intervals
from .problem import Found, Problem, Values

BUDGETS = {
    ("position", "quick"): Budget(starts=2, hops=1, children=6, sprint=10, polish=100, agree=2, screened=12),
    ("position", "standard"): Budget(starts=6, hops=4, children=9, sprint=16, polish=1200, agree=4),
    ("position", "thorough"): Budget(starts=16, hops=8, children=12, sprint=24, polish=4000, agree=10),
    # An evaluation costs about ten times as much.
    ("first-passage", "quick"): Budget(starts=2, hops=1, children=2, sprint=6, polish=60, agree=2, screened=12),
    ("first-passage", "standard"): Budget(starts=3, hops=2, children=5, sprint=8, polish=150, agree=2, screened=16),
    ("first-passage", "thorough"): Budget(starts=8, hops=5, children=9, sprint=16, polish=1000, agree=5),
}
_PUBLISHED_OVERHEAD_S = 4.05


def has_paths(trials: pd.DataFrame) -> bool:
    return bool(trials["steps"].notna().all())


def settings_of(trials: pd.DataFrame) -> Any:
    """The design of the first trial, at the length of these trials."""
    settings = settings_of_design(trials["task"].iloc[0], trials["design"].iloc[0])
    blocks = trials.groupby(["participant", "block"])["duration"]
    block_s = float((blocks.sum() - blocks.last() / 2).median())
    return settings.changed(blocks=min(int(trials["block"].max()), 1000), block_s=block_s, practice_trials=0)


def _paths(trials: pd.DataFrame) -> Paths:
    designs = [settings_of_design(trials["task"].iloc[0], design) for design in trials["design"].unique()]
    geometries = {(s.step_px, s.step_s, s.deadline_s) for s in designs}
    if len(geometries) > 1:
        raise ChoicelabError("One participant's sessions differ in step or deadline. Fit them apart with --by design.")
    return Paths(steps_of("".join(trials["steps"])).reshape(len(trials), -1), *geometries.pop())


def history_of(trials: pd.DataFrame, as_published: bool = False) -> History:
    rt, duration, ended_by = (trials[name].to_numpy() for name in ("rt", "duration", "ended_by"))
    sound = trials["clock_fault"].to_numpy() != 1
    answered = (ended_by != "timeout") & sound
    if as_published:
        fixed_s = settings_of_design(trials["task"].iloc[0], trials["design"].iloc[0]).fixed_s
        rt = duration = np.where(ended_by == "timeout", 0, rt) + _PUBLISHED_OVERHEAD_S + (duration - rt - fixed_s)
        answered = sound
    return History.of(
        _paths(trials) if has_paths(trials) else None,
        hard=trials["condition"].to_numpy() == "hard",
        rt=rt,
        duration=duration,
        threshold=np.abs(trials["position"].to_numpy()),
        answered=answered,
        censored=(ended_by != "key") & sound,
        **{name: trials[name].to_numpy() for name in ("coins", "correct", "anticipated")},
    )


class CanoeProblem(Problem):
    def __init__(self, history: History, likelihood: str, fixed: Mapping[str, float]) -> None:
        self.history, self.likelihood, self.fixed = history, likelihood, fixed
        self.timed = likelihood == "first-passage"
        self.n_trials = len(history.timed) if self.timed else int(history.trials["answered"].sum())

    def content(self) -> Any:
        paths = self.history.paths
        geometry = paths and (paths.steps.tobytes(), paths.step_px, paths.step_s, paths.deadline_s)
        return self.history.trials.tobytes(), geometry

    def _in_kernel(self, model: Model) -> tuple[Parameter, ...]:
        return model.parameters + (RESPONSE if self.timed else ())

    def all_parameters(self, model: Model) -> tuple[Parameter, ...]:
        return self._in_kernel(model) + (ANTICIPATION if self.timed else ())

    def _column(self, parameters: tuple[Parameter, ...], *values: Mapping[str, float]) -> np.ndarray:
        return np.array([[each[p.name] for each in values] for p in parameters], dtype=float)

    def _objective(self, model: Model) -> tuple[Objective, tuple[Parameter, ...]]:
        """The kernel as a function of the parameters that are searched."""
        kernel = FirstPassage(model, self.history, stable=True) if self.timed else Walk(model, self.history)
        names = self._in_kernel(model)
        searched = [i for i, p in enumerate(names) if p.name not in self.fixed]
        if len(searched) == len(names):
            return kernel, names
        if not searched:
            raise ChoicelabError(f"Every parameter of {model.name} is fixed. Leave one free.")
        held = np.array([[self.fixed.get(p.name, 0.0)] for p in names])

        def objective(values: np.ndarray) -> np.ndarray:
            whole = held.repeat(values.shape[1], axis=1)
            whole[searched] = values
            return kernel(whole)

        return objective, tuple(names[i] for i in searched)

    def nll(self, model: Model, values: Mapping[str, float]) -> float:
        kernel = (FirstPassage if self.timed else Walk)(model, self.history)
        nll = float(kernel(self._column(self._in_kernel(model), values)).sum())
        return nll + (anticipation_nll(self.history, dict(values)) if self.timed else 0)

    def guess(self, model: Model, simpler: Mapping[str, float]) -> Values:
        """A Weibull is flat with its asymptote at half its height, and its E of 1 doubles the actor's steps."""
        flat = dict(simpler)
        if model.shape.parameters and not any(name.startswith("asymptote") for name in simpler):
            flat |= {name.replace("height", "asymptote"): v / 2 for name, v in simpler.items() if "height" in name}
            flat |= {name: v / 2 for name, v in simpler.items() if name.startswith("actor_rate")}
        return super().guess(model, flat)

    def solve(self, model: Model, effort: str, seed: int, hints: list[Values]) -> Found:
        objective, searched = self._objective(model)
        guesses = self._column(searched, *(self.guess(model, hint) for hint in hints)) if hints else None
        best = minimise(objective, searched, self.n_trials, BUDGETS[self.likelihood, effort], seed, guesses)
        if not np.isfinite(best.nll):
            raise ChoicelabError(f"Model {model.name} gives no finite likelihood. Does its rule divide by zero?")
        known = (anticipation_shares(self.history) if self.timed else {}) | dict(self.fixed)
        known |= dict(zip((p.name for p in searched), best.values.tolist()))
        values = {p.name: known[p.name] for p in self.all_parameters(model)}
        nll = self.nll(model, values)  # with the anticipations' term, and without the search's penalty
        return Found(values, nll, (best.by_start - best.nll + nll).tolist())

    def intervals(self, model: Model, values: Values) -> dict[str, tuple[float, float, float]]:
        """95% profile-likelihood limits, after a standard error that they do not give."""
        objective, searched = self._objective(model)
        best, budget = self._column(searched, values)[:, 0], BUDGETS[self.likelihood, "standard"]
        limits = profile_intervals(objective, searched, self.n_trials, best, budget)
        return {p.name: (np.nan, *pair) for p, pair in zip(searched, limits.tolist())}

    def residuals(self, model: Model, values: Values) -> np.ndarray:
        """The observed threshold minus the model's, on each trial."""
        walk = Walk(model, self.history, traced=True, first_passage=self.timed)
        walk(self._column(self._in_kernel(model), values))
        return walk.trace[:, ERROR, 0].copy()
