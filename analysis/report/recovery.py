"""The page of a recovery study."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ...analysis.catalogue import find_task
from ...analysis.lookup import find_models
from ..options import Options
from ..page import Page
from ..recovery import (
    IDENTIFIED_R,
    confusion,
    fit_with,
    paired_estimates,
    parameter_recovery,
    simulate_study,
    study_estimates,
)
from ..results import write_table


def _matrix(axes: Any, shares: pd.DataFrame, title: str) -> None:
    axes.imshow(shares, vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares.to_numpy()):
        if share > 0:
            axes.text(
                column,
                row,
                f"{share:.0%}"[:-1],
                ha="center",
                va="center",
                fontsize=7,
                color="white" if share < 0.6 else "black",
            )
    axes.set_xticks(range(shares.shape[1]), shares.columns, rotation=60, ha="right")
    axes.set_yticks(range(len(shares)), shares.index)
    axes.set(title=title, xlabel="Chosen by BIC", ylabel="True model")


def recover(
    settings: Any, count: int, out: Path, options: Options, given: dict[str, float], study: Path | None
) -> list[str]:
    """Simulate `count` people of each model, fit every model to all of them, and return the findings."""
    models = find_models(settings.task, options.models)
    fitted = study_estimates(study, settings.task) if study else None
    if fitted and options.models is None:
        models = [model for model in models if model.name in fitted]
    trials, truth = simulate_study(settings, models, count, options.seed, given, fitted)
    fits = fit_with(trials, options, models=models)
    counts, pairs = confusion(fits, truth), paired_estimates(fits, truth)
    table = parameter_recovery(pairs)
    for name, content in {"confusion": counts.reset_index(), "recovery": table, "estimates": pairs}.items():
        write_table(out / f"{name}.csv", content)

    page = Page(f"Recovery study: {find_task(settings.task).title}", out)
    source = "a study's own fits" if study else "their typical ranges"
    page.findings.append(
        f"{count} people of each model were simulated with parameters from {source}, and fitted by the "
        f"{fits['likelihood'].iloc[0]} likelihood."
    )
    for name in counts.index:
        lost = table.loc[(table["model"] == name) & (table["identified"] == "no"), "parameter"]
        page.findings.append(
            f"{name}: recognised in {counts.loc[name, name]} of {count}."
            + f" Not identified: {', '.join(lost)}." * bool(len(lost))
        )
    page.heading("Model recovery")
    caption = (
        "Left: the percentage of each true model's people given to each model. Right: the inverse, which is how far "
        "to believe a choice."
    )
    with page.figure("confusion", caption, 2, 2, 3 + 0.2 * len(counts)) as (left, right):
        _matrix(left, counts.div(counts.sum(axis=1), axis=0), "P(chosen | true)")
        _matrix(right, (counts / counts.sum()).fillna(0), "P(true | chosen)")
    page.heading("Parameter recovery")
    page.text(f"A parameter counts as identified if true and fitted values correlate at {IDENTIFIED_R} or more.")
    page.table(table.dropna(axis=1, how="all"))
    for number, (model, own) in enumerate(pairs.groupby("model", sort=False), 1):
        varied = [(name, part) for name, part in own.groupby("parameter", sort=False) if part["true"].nunique() > 1]
        if varied:
            with page.figure(
                f"parameters-{number}", f"{model}: fitted (up) against true (across).", len(varied), 6, 1.6
            ) as panels:
                for axes, (name, part) in zip(panels, varied):
                    axes.plot(part["true"], part["estimate"], ".")
                    axes.axline((part["true"].mean(),) * 2, slope=1, color="grey", linewidth=0.5)
                    axes.set_title(name, fontsize=8)
    page.save()
    return page.findings
