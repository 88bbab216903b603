"""Recovery studies: simulate people from known models, fit them as real data would be, and see what comes back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..models.model import Model as AnyModel
from ..records.tables import read_table
from ..stimuli.errors import ChoicelabError
from .comparison import best_fits
from .fitting import fit, parameters
from .options import Options
from .simulation import playable, simulated_trials
from .work import seed_for, spread

IDENTIFIED_R = 0.5


def study_estimates(folder: Path, task: str) -> dict[str, list[dict[str, float]]]:
    """Each model's fitted people, from a result folder's parameters.csv."""
    names = ("task", "participant", "model", "parameter", "estimate")
    table = read_table(folder / "parameters.csv", names)
    if table is None or set(names) - set(table.names):
        raise ChoicelabError(f"{folder} should hold the parameters.csv that `choicelab fit` writes.")
    rows = pd.DataFrame({name: table.column(name) for name in names})
    rows["estimate"] = pd.to_numeric(rows["estimate"].str.replace(",", "."), errors="coerce")
    if rows["estimate"].isna().any():
        raise table.fault(int(rows["estimate"].isna().argmax()), "the estimate is not a number.")
    people: dict[str, list[dict[str, float]]] = {}
    for (model, _), own in rows[rows["task"] == task].groupby(["model", "participant"]):
        people.setdefault(str(model), []).append(dict(zip(own["parameter"], own["estimate"])))
    return people


def simulate_study(
    settings: Any,
    models: Sequence[AnyModel],
    count: int,
    seed: int,
    given: Mapping[str, float] | None = None,
    fitted: Mapping[str, list[dict[str, float]]] | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`count` people of each model: their trials, and their true model and parameters, a row a parameter."""
    jobs, truth = [], []
    known = [set(model.draw_values(np.random.default_rng(0), {})) for model in models]
    if not models:
        raise ChoicelabError(f"None of these models belongs to task {settings.task}.")
    if unknown := [name for name in given or {} if not {name, f"{name}_easy"} & set.union(*known)]:
        raise ChoicelabError(f"None of the models has a parameter {unknown[0]!r} to set.")
    for model, names in zip(models, known):
        own = {name: value for name, value in (given or {}).items() if {name, f"{name}_easy"} & names}
        if fitted is not None and model.name not in fitted:
            raise ChoicelabError(f"The study has no fits of {model.name} in task {settings.task}. Check --models.")
        for number in range(count):
            person, again = f"{model.name}-{number + 1}", seed_for(seed, model.name, number)
            values = model.draw_values(np.random.default_rng(again), own)
            if fitted is not None:
                values = playable(model, fitted[model.name][number % len(fitted[model.name])]) | {
                    name: value for name, value in values.items() if {name, name.rsplit("_", 1)[0]} & set(own)
                }
            jobs.append((settings, model, values, again, person))
            truth += [(person, model.name, name, value) for name, value in values.items()]
    trials = pd.concat(spread(simulated_trials, jobs, "Simulating", small=len(jobs) < 200), ignore_index=True)
    return trials, pd.DataFrame(truth, columns=["participant", "model", "parameter", "true"])


def fit_with(trials: pd.DataFrame, options: Options, **changes: Any) -> pd.DataFrame:
    return fit(trials, **vars(replace(options, **changes)))


def confusion(fits: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """How many people of each true model (rows) BIC gives to each model (columns)."""
    winners, true = best_fits(fits).set_index("participant")["model"], truth.groupby("participant")["model"].first()
    counts = pd.crosstab(true.rename("true"), winners.rename("chosen"))
    return counts.reindex(index=truth["model"].unique(), columns=fits["model"].unique(), fill_value=0)


def paired_estimates(fits: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    return parameters(fits).merge(truth, on=["participant", "model", "parameter"])


def parameter_recovery(pairs: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (model, name), own in pairs.groupby(["model", "parameter"], sort=False):
        error, varied = own["estimate"] - own["true"], own["true"].nunique() > 2
        r = (own["true"].corr(own["estimate"]) if own["estimate"].nunique() > 1 else 0) if varied else np.nan
        covered = own["true"].between(own["low"], own["high"]).mean() if own["low"].notna().all() else np.nan
        rows.append(
            {"model": model, "parameter": name, "bias": error.mean(), "rmse": np.sqrt((error**2).mean())}
            | {
                "correlation": r,
                "coverage": covered,
                "identified": ("yes" if r >= IDENTIFIED_R else "no") if varied else "",
            }
        )
    return pd.DataFrame(rows)
