"""Fits of every model to every participant: each alone, and then all together."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from ..experiments.experiment import ModelName, ModelNames
from ..models.likelihood import Likelihood, Surface
from ..models.model import Model
from ..stimuli.errors import ChoicelabError
from .catalogue import remember_model
from .fits_table import NESTED
from .inference.intervals import Interval, intervals
from .inference.maximum import Fit
from .options import Effort, Options, given
from .populations import Membership, fit_populations, members, plans
from .request import Problem, Request, Unit, own_options, requests
from .solving import as_intervals, content_of, fingerprint, held_out_scores, solve_all
from .trials import by_task
from .work import digest, run_jobs

_COLUMNS = ["task", "participant", "model", "likelihood", "n_trials", "n_parameters", "nll", "aic", "bic", *NESTED]
_SPARE_TRIALS = 5
PROFILED_BY_FIT = (Surface.LAYERED,)
PROFILED_BY_ANALYZE = (Surface.LAYERED, Surface.ROUGH, Surface.ROUGH_AND_CHEAP)


@dataclass(frozen=True, eq=False)
class Fitted:
    unit: Unit
    problem: Problem
    fit: Fit
    n_trials: int
    n_parameters: int
    held_out_nll: float | None = None
    membership: Membership | None = None

    @property
    def model(self) -> Model:
        return self.problem.model

    @property
    def values(self) -> dict[str, float]:
        return self.fit.values

    @property
    def bic(self) -> float:
        return 2 * self.fit.nll + self.n_parameters * math.log(self.n_trials)

    def likelihood(self) -> Likelihood:
        return self.problem.likelihood()

    def quantities(self) -> pd.DataFrame:
        """The model's quantities, with the index of the unit's trials."""
        columns = {quantity.name: column for quantity, column in self.likelihood().quantities(self.values).items()}
        return pd.DataFrame(columns, self.unit.trials.index)


def _fittable(request: Request) -> list[Unit]:
    task, by, notes = request.task, request.by, request.notes
    if not request.models:
        notes.append(f"None of the models asked for can be fitted to task {task.name}.")
        return []
    if by and (unplaced := request.trials.loc[request.trials[by].isna(), "participant"].unique()).size:
        notes.append(f"Trials with no {by} are not fitted: participant {', '.join(unplaced)}.")
    needed, units = max(len(model.parameters) for model in request.models) + _SPARE_TRIALS, []
    for unit in request.units:
        if (usable := (task.fitted or task.usable)(unit.trials).sum()) > needed:
            units.append(unit)
        else:
            notes.append(
                f"Participant {unit.label} is not fitted in task {task.name}: {usable} usable trials, and the models "
                f"need over {needed}."
            )
    return units


def fit_request(request: Request) -> list[Fitted]:
    """What could not be fitted is added to the request's notes."""
    units, fitted = _fittable(request), []
    pooled = members(request, units)
    if not units:
        return []
    planned = plans(request, pooled)
    later = held_out_scores(request, units) if request.options.held_out else [{} for _ in units]
    alone = dict(zip(units, solve_all(request, units)))
    starts = [{name: found.values for name, found in alone[unit].items()} for unit in pooled]
    memberships = {
        (unit, model): Membership(population, number)
        for model, population in fit_populations(request, pooled, planned, starts).items()
        for number, unit in enumerate(pooled)
    }
    for unit, scores in zip(units, later):
        for model in request.models:
            remember_model(request.task, model)
            problem = Problem(model, unit.data, request.fixed)
            likelihood = problem.likelihood()
            free = sum(p.name not in {**likelihood.idle, **request.fixed} for p in likelihood.parameters)
            found, score, membership = alone[unit][model.name], scores.get(model.name), memberships.get((unit, model))
            fitted.append(Fitted(unit, problem, found, likelihood.n_trials, free, score, membership))
    return fitted


def best_of(fitted: Iterable[Fitted]) -> list[Fitted]:
    """Each unit's best fit by BIC."""
    best: dict[Unit, Fitted] = {}
    for each in fitted:
        if each.unit not in best or each.bic < best[each.unit].bic:
            best[each.unit] = each
    return list(best.values())


def _intervals(problem: Problem, values: Mapping[str, float]) -> dict[str, Interval]:
    return intervals(problem.likelihood(), values, problem.fixed)


def with_intervals(request: Request, fitted: Sequence[Fitted], surfaces: Collection[Surface]) -> list[Fitted]:
    """The fits, with intervals for each unit's best on these surfaces. A smooth one's come with every fit."""
    lacking = [
        each for each in best_of(fitted) if each.likelihood().surface in surfaces and each.model not in request.noisy
    ]
    keys = [
        digest("intervals", content_of(request, each.unit), fingerprint(request, each.problem), each.values)
        for each in lacking
        if request.options.keep
    ]
    jobs = [(each.problem, each.values) for each in lacking]
    found = dict(zip(lacking, run_jobs(_intervals, jobs, "Profiling", keys=keys, jobs_at_once=request.options.jobs)))
    return [replace(f, fit=replace(f.fit, intervals=as_intervals(found[f]))) if f in found else f for f in fitted]


def _row(request: Request, fitted: Fitted) -> dict[str, object]:
    unit, found, likelihood = fitted.unit, fitted.fit, fitted.likelihood()
    row = {"task": request.task.name, "participant": unit.participant, "participant_id": f"sub-{unit.participant}"}
    if request.by:
        row |= {"by": request.by, "level": unit.level}
    row |= {"model": fitted.model.name, "likelihood": likelihood.name}
    row |= {"n_trials": fitted.n_trials, "n_parameters": fitted.n_parameters}
    row |= {"nll": found.nll, "aic": 2 * (found.nll + fitted.n_parameters), "bic": fitted.bic}
    if fitted.held_out_nll is not None:
        row |= {"held_out_nll": fitted.held_out_nll}
    if membership := fitted.membership:
        row |= {"log_evidence": membership.evidence, "evidence_error": membership.error}
        row |= {"study_error": membership.population.error, "failed": membership.population.fault}
    row |= {"starts": len(found.by_start), "starts_at_best": found.starts_at_best, "doubt": found.doubt}
    shown = [p for p in likelihood.parameters if p.name not in likelihood.idle or p.name in request.fixed]
    at_bound = {p.name: p.at_bound(found.values[p.name]) for p in shown if p.name not in request.fixed}
    row |= {"options": request.own.model_dump_json(exclude_defaults=True)}
    return row | {
        "estimates": {p.name: found.values[p.name] for p in shown},
        "at_bound": at_bound,
        "intervals": found.intervals,
        "shrunken": membership.shrunken if membership else {},
        "population": membership.population if membership else None,
    }


def table_of(fitted: Mapping[Request, Sequence[Fitted]]) -> pd.DataFrame:
    rows = [_row(request, each) for request, own in fitted.items() for each in own]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=_COLUMNS)


def fit(
    trials: pd.DataFrame,
    models: ModelNames = None,
    *,
    by: str | None = None,
    effects: str | Sequence[str] = (),
    hierarchy: bool = True,
    fix: Mapping[str, float] | None = None,
    held_out: bool = False,
    pool: bool = False,
    effort: Effort = "standard",
    seed: int = 0,
    jobs: int | None = None,
    keep: bool = True,
    **own: object,
) -> pd.DataFrame:
    """Fit each model to each participant: fits.csv's columns, and each fit's `estimates` as a dictionary.

    `models` are names, `.py` files or declarations; the default is the task's whole set. The keywords are the options
    of `choicelab fit`, the task's own among them. `keep=False` neither reads nor stores finished fits.
    From five people up there is a hierarchy too: see `group` and `draws`.
    `attrs["notes"]` says what could not be fitted.

    >>> from choicelab.analysis import simulate
    >>> trials = simulate("clicks", "linear", seed=1)
    >>> fits = fit(trials, "linear", fix={"lapse": 0.05})
    >>> fits[["participant", "n_trials", "n_parameters"]].values.tolist()
    [['001', 600, 3]]
    """
    shared = {"by": by, "fix": fix, "held_out": held_out, "pool": pool, "effort": effort, "seed": seed, "jobs": jobs}
    asked = requests(
        trials,
        models,
        Options.of(given(shared) | {"effects": effects, "hierarchy": hierarchy, "keep": keep}, "fitting"),
        own,
    )
    fits = table_of({request: with_intervals(request, fit_request(request), PROFILED_BY_FIT) for request in asked})
    fits.attrs["notes"] = [note for request in asked for note in request.notes]
    return fits


def negative_log_likelihood(
    trials: pd.DataFrame, model: ModelName, values: Mapping[str, float], **own: object
) -> float:
    """For one participant's trials of one task. `own` are the task's own options of `fit`.

    Where a task has two likelihoods, the names of the `values` choose between them.

    >>> from choicelab.analysis import simulate
    >>> guessing = {"discount": 1, "noise": 1, "bias": 0, "lapse": 1}
    >>> round(negative_log_likelihood(simulate("clicks", "linear", seed=1), "linear", guessing) / math.log(2))
    600
    """
    parts = by_task(trials)
    task, trials = parts.popitem()
    if parts or trials["participant"].nunique() > 1:
        raise ChoicelabError("Give the trials of exactly one participant in one task.")
    declared, options = task.find_model(model), own_options([task], own)[task].for_values(values).settled(trials)
    likelihood = declared.likelihood(task.data(trials, options), values)
    values = {**likelihood.idle, **likelihood.implied, **values}
    wanted = [p.name for p in likelihood.parameters]
    if differing := sorted(set(wanted) ^ set(values)):
        raise ChoicelabError(f"{declared.name} takes {', '.join(wanted)}. Check {', '.join(differing)}.")
    return likelihood.nll(values)
