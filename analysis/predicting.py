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
from .catalogue import known_task, models_called
from .fits_table import best_fits
from .options import Options
from .request import Problem, Request, Unit
from .task import Task
from .trials import by_task

_SAME_NATS = 0.01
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
        recorded = known_task(unit.trials["task"].iloc[0]).row.model_fields
        for quantity, column in likelihood.quantities(values).items():
            if quantity.name in [*recorded, *_KEYS, *(known.name for known in columns)]:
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


def _predictor(task: Task, unit: Unit, fit: dict, named: list[Model]) -> Predictor:
    """A table names a model, but cannot hold it. The right one, on the right trials, gives the fit's own likelihood."""
    models = [model for model in named if model.name == fit["model"]] or models_called(task, fit["model"])
    if not models:
        raise ChoicelabError(
            f"Model {fit['model']!r} is not one of task {task.name}'s. Give its .py file as the model."
        )
    for model in models:
        problem = Problem(model, unit.data, fit["estimates"])
        likelihood = problem.likelihood()
        values = {**likelihood.idle, **fit["estimates"]}
        if {p.name for p in likelihood.parameters} == set(values):
            fitted = likelihood.by_trial(values)[likelihood.counted][: fit["n_trials"]]
            if abs(fitted.sum() + fit["nll"]) < _SAME_NATS:
                return Predictor(unit, problem, values)
    raise ChoicelabError(
        f"These trials and this {fit['model']} do not give participant {unit.label}'s fit: one of them has changed. "
        "Give all the trials that were fitted, with any later ones, and filter the predictions afterwards."
    )


def _predictors(task: Task, trials: pd.DataFrame, fits: pd.DataFrame, named: list[Model]) -> Iterator[Predictor]:
    by = fits["by"].iloc[0] if "by" in fits else None
    if by and by not in trials:
        raise ChoicelabError(f"These fits were made by {by}, and the trials have no such column.")
    own = task.options.of(json.loads(fits["options"].iloc[0]), f"task {task.name}")
    request = Request(task, trials[trials["participant"].isin(fits["participant"])], [], Options(by=by), own)
    units = {(unit.participant, unit.level): unit for unit in request.units}
    for fit in fits.to_dict("records"):
        if unit := units.get((fit["participant"], fit.get("level"))):
            yield _predictor(task, unit, fit, named)


def predict(trials: pd.DataFrame, fits: pd.DataFrame, model: ModelName | None = None) -> pd.DataFrame:
    """predictions.csv: a row for each trial of each fitted participant, by their best model (BIC) or the one named.

    `trials` are those that were fitted, and may go on beyond them. The table joins them on `session_id` and `trial`.
    A quantity follows from earlier trials and the stimulus alone, unless `attrs["columns"]`, which describes each,
    says that it uses the response.

    >>> from choicelab.analysis import fit, simulate
    >>> trials = simulate("clicks", "linear", seed=1)
    >>> list(predict(trials, fit(trials, "linear")).columns[-3:])
    ['log_likelihood', 'p_right', 'accumulator_mean']
    """
    if fits.empty or "estimates" not in fits:
        raise ChoicelabError("Give fits as `fit` returns them, or the `fits` of an analysis's results.")
    if "options" not in fits:
        raise ChoicelabError(
            "These fits do not say which options made them, as those of release 0.1 do not. Fit again."
        )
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
