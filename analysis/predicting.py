"""What fitted models say about each trial: predictions.csv."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..experiments.experiment import ModelName, choose_models
from ..models.likelihood import Quantity
from ..models.model import Model
from ..models.parameter import Values
from ..stimuli.errors import ChoicelabError
from .catalogue import fitted_model
from .fits_table import best_fits
from .options import Options
from .request import Problem, Request, Unit
from .task import Task
from .trials import by_task

_KEYS = ["task", "participant", "participant_id", "session", "session_id", "trial", "model"]
_LOG_LIKELIHOOD = Quantity(
    "log_likelihood",
    "The log probability, or density, of this trial's response. It is empty where the fit leaves the trial out.",
    uses_response=True,
)


class Predictor(NamedTuple):
    unit: Unit
    problem: Problem
    values: Values


def prediction_table(predictors: Iterable[Predictor]) -> pd.DataFrame:
    """`attrs["columns"]` says what each of the models' columns means."""
    parts, meanings = [], {}
    for unit, problem, values in predictors:
        likelihood, name = problem.likelihood(), problem.model.name
        columns = {_LOG_LIKELIHOOD: np.where(likelihood.counted, likelihood.by_trial(values), np.nan)}
        for quantity, column in likelihood.quantities(values).items():
            if quantity.name in unit.trials or quantity.name in [*_KEYS, *(known.name for known in columns)]:
                raise ChoicelabError(
                    f"Model {name}: its quantity {quantity.name} has the name of another column. Give it its own."
                )
            columns[quantity] = column
        keys = unit.trials.assign(participant_id=f"sub-{unit.participant}", model=name)[_KEYS]
        parts.append(keys.assign(**{quantity.name: column for quantity, column in columns.items()}))
        meanings |= {q.name: {"Description": q.meaning, "UsesResponse": q.uses_response} for q in columns}
    table = (
        pd.concat(parts).sort_index(ignore_index=True) if parts else pd.DataFrame(columns=[*_KEYS, "log_likelihood"])
    )
    table.attrs["columns"] = meanings
    return table


def _predictors(task: Task, trials: pd.DataFrame, fits: pd.DataFrame, models: list[Model]) -> Iterator[Predictor]:
    by, named = fits["by"].iloc[0] if "by" in fits else None, {model.name: model for model in models}
    for stored, same in fits.groupby("options"):
        own = task.options.of(json.loads(str(stored)), f"task {task.name}")
        mine = trials[trials["participant"].isin(same["participant"])]
        request = Request(task, mine, [], Options(by=by), own.settled(mine))
        units = {(unit.participant, unit.level): unit for unit in request.units}
        for fit in same.to_dict("records"):
            if unit := units.get((fit["participant"], fit.get("level"))):
                model = named.get(fit["model"]) or fitted_model(task, fit["model"])
                yield Predictor(unit, Problem(model, unit.data, fit["estimates"]), fit["estimates"])


def predict(trials: pd.DataFrame, fits: pd.DataFrame, model: ModelName | None = None) -> pd.DataFrame:
    """predictions.csv: a row for each trial of each fitted participant, by their best model (BIC) or the one named.

    It joins the trials on `session_id` and `trial`. A quantity follows from earlier trials and the stimulus alone,
    unless `attrs["columns"]`, which describes each, says that it uses the response.

    >>> from choicelab.analysis import fit, simulate
    >>> trials = simulate("clicks", "linear", seed=1)
    >>> list(predict(trials, fit(trials, "linear")).columns[-3:])
    ['log_likelihood', 'p_right', 'accumulator_mean']
    """
    if fits.empty or not {"estimates", "options"} <= set(fits):
        raise ChoicelabError("Give fits as `fit` returns them, or the `fits` of an analysis's results.")
    fits, parts = pd.DataFrame(fits).reset_index(drop=True), by_task(trials)
    models: list[Model] = []
    if model is not None:
        if not (isinstance(model, str) and model in set(fits["model"])):
            models = [each for found in choose_models(list(parts), [model]).values() for each in found]
        names = [each.name for each in models] or [model]
        if not fits["model"].isin(names).any():
            raise ChoicelabError(f"{names[0]} was not fitted. The fits are of {', '.join(fits['model'].unique())}.")
        fits = fits[fits["model"].isin(names)]
    if len(fits.drop_duplicates(["task", "options"])) > fits["task"].nunique():
        raise ChoicelabError("These fits were made under different options, so none is best. Give those of one run.")
    fits, predictors = best_fits(fits), []
    for task, own in parts.items():
        if len(of_task := fits[fits["task"] == task.name]):
            predictors += _predictors(task, own, of_task, models)
    if not predictors:
        raise ChoicelabError("None of these trials belongs to a participant in the fits.")
    return prediction_table(predictors)
