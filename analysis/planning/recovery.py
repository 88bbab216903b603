"""Recovery studies: simulate people from known models, fit them as real data would be, and see what comes back."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ...experiments.experiment import ModelNames
from ...stimuli.errors import ChoicelabError
from ...stimuli.settings import Settings
from ..fits_table import best_fits, parameters
from ..fitting import fit_request, table_of
from ..options import Options
from ..output.blocks import Block, Finding, Heading, Table, Text
from ..output.charts import Chart, Guide, Line, Panel, Shares
from ..output.results import Results
from ..request import own_options, requests
from ..task import Task
from .people import simulate_study, study_estimates
from .study_recovery import whole_studies

IDENTIFIED_R = 0.5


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


def _confusion_panel(shares: pd.DataFrame, title: str) -> Panel:
    matrix = Shares(list(shares.index), list(shares.columns), shares.fillna(0).to_numpy())
    return Panel([matrix], "Chosen by BIC", "True model", title)


def _blocks(fits: pd.DataFrame, truth: pd.DataFrame) -> Iterator[Block]:
    counts, pairs = confusion(fits, truth), paired_estimates(fits, truth)
    table = parameter_recovery(pairs)
    for name, chosen in counts.iterrows():
        recognised = f"{chosen[name]} of {chosen.sum()}"
        sentence = f"{name}: recognised in {recognised}."
        if lost := list(table.loc[(table["model"] == name) & (table["identified"] == "no"), "parameter"]):
            sentence += f" Not identified: {', '.join(lost)}."
        yield Finding(f"{name} recognised", recognised, sentence)
    yield Table(counts.reset_index(), "confusion", shown=False)
    yield Table(table, "recovery", shown=False)
    yield Table(pairs, "estimates", shown=False)

    caption = (
        "Left: the percentage of each true model's people given to each model. Right: the inverse, which is how far "
        "to believe a choice."
    )
    panels = [
        _confusion_panel(counts.div(counts.sum(axis=1), axis=0), "P(chosen | true)"),
        _confusion_panel(counts / counts.sum(), "P(true | chosen)"),
    ]
    yield Heading("Model recovery")
    yield Chart("confusion", caption, panels, columns=2, height=3 + 0.2 * len(counts))
    yield Heading("Parameter recovery")
    yield Text(
        f"A parameter counts as identified if true and fitted values correlate at {IDENTIFIED_R} or more. With few "
        "people, or a narrow typical range, that is a rough guide."
    )
    yield Table(table.dropna(axis=1, how="all"))
    for number, (model, own) in enumerate(pairs.groupby("model", sort=False), 1):
        panels = []
        for name, part in own.groupby("parameter", sort=False):
            if part["true"].nunique() > 1:
                points, middle = Line(part["true"], part["estimate"], style="none", marker="o"), part["true"].mean()
                panels.append(Panel([points, Guide(middle, middle)], title=name))
        if panels:
            yield Chart(f"parameters-{number}", f"The parameters of {model}.", panels, 6, 1.8, "True", "Fitted")


def recover(
    task: Task,
    settings: Settings,
    models: ModelNames,
    count: int,
    given: Mapping[str, float],
    study: Path | None,
    options: Options,
    own: Mapping[str, object],
    studies: int | None = None,
) -> Results:
    """Simulate `count` people of each model, and fit every model to all of them; or so many whole `studies`."""
    own_options([task], own)  # refused now, and not after the simulation
    chosen, fitted = task.find_models(models), study_estimates(study, task) if study else None
    if fitted and models is None:
        chosen = [model for model in chosen if model.name in fitted]
    results = Results(f"Recovery study: {task.title}")
    if studies:
        simulated = partial(simulate_study, task, settings, count=count, given=given, fitted=fitted)
        results.add(whole_studies(simulated, chosen, count, studies, options, own), task.name)
        return results
    trials, truth = simulate_study(task, settings, chosen, count, options.seed, given, fitted)
    (request,) = requests(trials, chosen, options.changed(hierarchy=False), own)
    fits = table_of({request: fit_request(request)})
    if fits.empty:
        raise ChoicelabError(f"These sessions are too short to fit. {request.notes[0]} Lengthen them with --config.")
    source = "a study's own fits" if study else "their typical ranges"
    sentence = (
        f"{count} people of each model were simulated with parameters from {source}, and fitted by the "
        f"{fits['likelihood'].iloc[0]} likelihood."
    )
    if unfitted := trials["participant"].nunique() - fits["participant"].nunique():
        sentence += f" {unfitted} gave too few trials to fit."
    results.add([Finding("participants", str(count), sentence), *_blocks(fits, truth)], task.name)
    return results
