"""Simulated studies whose truth is known."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ...experiments.agents import Person
from ...models.model import Model
from ...models.parameter import Values, unknown_names, values_for
from ...records.reading import read_table
from ...stimuli.errors import ChoicelabError
from ...stimuli.settings import Settings
from ..task import Task
from ..trials import made_up, play_people
from ..work import seed_for


def study_estimates(folder: Path, task: Task) -> dict[str, list[Values]]:
    """Each model's fits, from a result folder's parameters.csv. A person gives one for each level of `by`."""
    names = ["task", "participant", "model", "parameter", "estimate"]
    table = read_table(folder / "parameters.csv", names)
    if table is None or set(names) - set(table.names):
        raise ChoicelabError(f"{folder} should hold the parameters.csv that `choicelab fit` writes.")
    rows = pd.DataFrame({name: table.column(name) for name in names}, dtype=str)
    rows["level"] = table.column("level") if "level" in table.names else ""
    rows["estimate"] = pd.to_numeric(rows["estimate"].str.replace(",", "."), errors="coerce")
    if rows["estimate"].isna().any():
        raise table.fault(int(rows["estimate"].isna().argmax()), "the estimate is not a number.")
    people: dict[str, list[Values]] = {}
    for (model, _, _), own in rows[rows["task"] == task.name].groupby(["model", "participant", "level"]):
        people.setdefault(model, []).append(dict(zip(own["parameter"], own["estimate"])))
    return people


def simulate_study(
    task: Task,
    settings: Settings,
    models: Sequence[Model],
    count: int,
    seed: int,
    given: Mapping[str, float] | None = None,
    fitted: Mapping[str, list[Values]] | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`count` people of each model: their trials, and their true model and parameters, a row a parameter.

    Their values are those `given`, and otherwise those `fitted` to a study's people in turn, or else typical ones.
    """
    if not models:
        raise ChoicelabError(f"There is no model of task {task.name} to simulate.")
    if unknown := unknown_names([p for model in models for p in model.simulated + model.optional], given or {}):
        raise ChoicelabError(f"None of the models has a parameter {unknown[0]!r} to set.")
    settings, sessions, truth = settings.changed(practice_trials=0), [], []
    for model in models:
        own = values_for(model.simulated + model.optional, given or {})
        if fitted is not None and model.name not in fitted:
            raise ChoicelabError(f"The study has no fits of {model.name} in task {task.name}. Check --models.")
        estimated = {name for values in (fitted or {}).get(model.name, []) for name in values}
        if unknown := unknown_names(model.simulated + model.optional, sorted(estimated)):
            raise ChoicelabError(f"{model.name} has no parameter {unknown[0]!r}, which parameters.csv gives it.")
        for number in range(count):
            name, own_seed = f"{len(sessions) + 1:04}", seed_for(seed, model.name, number)
            if fitted is None:
                values = model.draw_values(np.random.default_rng(own_seed), own)
            else:
                values = model.playable(fitted[model.name][number % len(fitted[model.name])]) | own
            sessions.append((settings, Person(made_up(task, name, own_seed), model, values)))
            label = f"{model.name}-{number + 1}"
            truth += [(name, label, model.name, parameter, value) for parameter, value in values.items()]
    table = pd.DataFrame(truth, columns=["id", "participant", "model", "parameter", "true"])
    trials = play_people(task, sessions)
    # A model's name need not be one that a session's file could carry, so people get theirs only now.
    trials["participant"] = trials["participant"].map(dict(zip(table["id"], table["participant"])))
    return trials, table.drop(columns="id")
