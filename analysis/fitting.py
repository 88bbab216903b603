"""Maximum-likelihood fits of every model to every participant."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.lookup import find_models
from ..models.model import Model as AnyModel
from ..stimuli.errors import ChoicelabError
from .clicks_problem import usable
from .options import Options, check_designs, fixed_for, likelihood_for, models_for, problem_of, units_of
from .solving import held_out_scores, solve_all

_COLUMNS = ["task", "participant", "model", "likelihood", "n_trials", "n_parameters", "nll", "aic", "bic", "estimates"]


def _fit_task(task: str, trials: pd.DataFrame, options: Options, notes: list[str]) -> list[dict[str, Any]]:
    check_designs(trials, options, notes)
    models, likelihood = models_for(trials, options, notes), likelihood_for(trials, options)
    if not models:
        notes.append(f"None of the models asked for can be fitted to task {task}.")
        return []
    if options.by and (unplaced := trials.loc[trials[options.by].isna(), "participant"].unique()).size:
        notes.append(f"Trials with no {options.by} are not fitted: participant {', '.join(unplaced)}.")
    fixed, units, problems = fixed_for(models, options.fix), {}, []
    for key, unit in units_of(trials, options.by).items():
        answered = len(usable(unit)) if task == "clicks" else (unit["ended_by"] != "timeout").sum()
        if answered <= (needed := max(len(model.parameters) for model in models) + 5):
            notes.append(
                f"Participant {', '.join(map(str, key))} is not fitted in task {task}: {answered} usable trials, "
                f"and the models need over {needed}."
            )
            continue
        units[key] = unit
        problems.append(problem_of(unit, likelihood, options, fixed))
    found = solve_all(task, problems, models, options)
    later = held_out_scores(task, list(units.values()), problems, models, options) if options.held_out else None
    rows = []
    for i, (key, problem) in enumerate(zip(units, problems)):
        for model in models:
            best, free, n = found[i][model.name], problem.free(model), problem.of(model).n_trials
            edge = {p.name: p.at_bound(best.values[p.name]) for p in free}
            rows.append(
                {"task": task, "participant": key[0]}
                | ({"by": options.by, "level": key[1]} if options.by else {})
                | {"model": model.name, "likelihood": likelihood, "n_trials": n, "n_parameters": len(free)}
                | {"nll": best.nll, "aic": 2 * (best.nll + len(free)), "bic": 2 * best.nll + len(free) * math.log(n)}
                | ({"held_out_nll": later[i][model.name]} if later else {})
                | {"starts": len(best.by_start), "starts_at_best": best.starts_at_best, "doubt": best.doubt}
                | {"estimates": best.values, "at_bound": edge, "intervals": best.intervals}
            )
    return rows


def in_order(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials that count, in the order played. pandas copies `attrs` at every step, so they are left behind."""
    trials = pd.DataFrame(trials)
    return trials[trials["practice"] == 0].sort_values(["task", "participant", "session", "mode", "trial"])


def fit(trials: pd.DataFrame, models: str | Iterable[Any] | None = None, **choices: Any) -> pd.DataFrame:
    """Fit each model to each participant: fits.csv's columns, and each fit's `estimates` as a dictionary.

    `models` are names, `.py` files or declarations; the default is the task's whole set. The other `choices` are those
    of `choicelab fit`: likelihood, as_published, by, fix, loss, held_out, pool, effort, seed and jobs. `keep=False`
    neither reads nor stores finished fits. `attrs["notes"]` says what could not be fitted.

    >>> fit(load("data/"), ["constant", "weibull"], effort="quick")  # doctest: +SKIP
    """
    options, trials, notes = Options(models, **choices), in_order(trials), []
    if options.by and options.by not in trials:
        raise ChoicelabError(f"There is no column {options.by!r} to fit by. There are {', '.join(trials.columns)}.")
    every_model = [model for task in trials["task"].unique() for model in find_models(task, models)]
    for name, value in (options.fix or {}).items():
        if not fixed_for(every_model, {name: value}):
            raise ChoicelabError(f"None of the models has a parameter {name!r} to fix.")
    rows = [row for task, part in trials.groupby("task") for row in _fit_task(str(task), part, options, notes)]
    fits = pd.DataFrame(rows, columns=None if rows else _COLUMNS)
    fits.attrs["notes"] = notes
    return fits


def parameters(fits: pd.DataFrame) -> pd.DataFrame:
    """parameters.csv: a row an estimate, with its standard error and 95% limits where they were computed."""
    keys = [name for name in ("task", "participant", "by", "level", "model") if name in fits]
    rows = [
        [
            *(row[key] for key in keys),
            *(name, value, row["at_bound"].get(name, False), name not in row["at_bound"]),
            *row["intervals"].get(name, [np.nan] * 3),
        ]
        for row in fits.to_dict("records")
        for name, value in row["estimates"].items()
    ]
    return pd.DataFrame(rows, columns=[*keys, "parameter", "estimate", "at_bound", "fixed", "se", "low", "high"])


def negative_log_likelihood(
    trials: pd.DataFrame,
    model: str | AnyModel,
    values: Mapping[str, float],
    as_published: bool = False,
    likelihood: str | None = None,
) -> float:
    """For one participant's trials of one task. The likelihood is first passage if `values` has `nondecision`."""
    trials = in_order(trials)
    if len(trials.drop_duplicates(["task", "participant"])) != 1:
        raise ChoicelabError("Give the trials of exactly one participant in one task.")
    options = Options(as_published=as_published)
    options = replace(options, likelihood=likelihood or ("first-passage" if "nondecision" in values else "position"))
    found = models_for(trials, replace(options, models=[model]), notes := [])
    if len(found) != 1:
        raise ChoicelabError(notes[0] if notes else f"Name one model of task {trials['task'].iloc[0]}.")
    problem = problem_of(trials, likelihood_for(trials, options), options, values)
    wanted = [p.name for p in problem.of(found[0]).parameters]
    if set(wanted) != set(values):
        raise ChoicelabError(
            f"{found[0].name} takes {', '.join(wanted)}. Check {', '.join(set(wanted) ^ set(values))}."
        )
    return problem.of(found[0]).nll(values)
