"""The canoe report: what the fitted models say."""

from collections.abc import Iterator
from typing import cast

import numpy as np
import pandas as pd
from natsort import natsorted

from ...models.canoe import Model
from ...models.canoe.declaration import CONDITIONS
from ...models.canoe.likelihood import CanoeLikelihood
from ..fitting import Fitted, best_of
from ..output.blocks import Block, Heading, Table
from ..output.charts import Bars, Chart, Line, Panel
from ..sections.models import MOST_PANELS
from ..study import Study


def _model(fitted: Fitted) -> Model:
    return cast(Model, fitted.model)


def thresholds(study: Study) -> Iterator[Block]:
    times = np.linspace(0, study.usable["rt"].quantile(0.95), 61)
    curves = np.array([cast(CanoeLikelihood, best.likelihood()).curves(best.values, times) for best in study.best])
    panels = []
    for state, name in enumerate(CONDITIONS):
        if name not in set(study.usable["condition"]):
            continue
        each = [Line(times, curve, "a participant", "lightgrey") for curve in curves[:MOST_PANELS, state]]
        median = Line(times, np.median(curves[:, state], axis=0), f"{name}, median", study.colours.get(name))
        panels.append(Panel([*each, median], "Time (s)", "Threshold (px)", name))
    caption = (
        "The threshold of each participant's best model at its mean level over the session (grey), and the median. "
        "Under detection, easy and hard are what the trial is taken for."
    )
    yield Heading("The fitted thresholds")
    yield Chart("thresholds", caption, panels, columns=2)


def _detections(fitted: Fitted) -> dict[str, object]:
    trials = fitted.unit.trials.assign(**fitted.quantities())
    row: dict[str, object] = {"participant": fitted.unit.label}
    row |= {name: fitted.values[name] for name in ("detection_height", "detection_deadline")}
    detected = trials["detected_easy"].map({1: "easy", 0: "hard"})
    for name in CONDITIONS:
        thresholds = trials.loc[detected == name, "predicted_threshold"]
        row |= {f"{name} detected": (detected[trials["condition"] == name] == name).mean()}
        row |= {f"{name} first 20": thresholds.head(20).median(), f"{name} last 20": thresholds.tail(20).median()}
    return row


def detection(study: Study) -> Iterator[Block]:
    """The paper's Figure 20."""
    detecting = best_of(each for each in study.fitted if _model(each).detects and each.unit.trials["steps"].count())
    table = pd.DataFrame(map(_detections, natsorted(detecting, lambda each: each.unit.participant)))
    if table.empty:
        return
    rightly = Bars(
        list(table["participant"]),
        {name: table[f"{name} detected"] for name in CONDITIONS},
        colours=list(study.colours.values()),
    )
    heights = table.filter(regex="height|20")
    names = [name.replace("_", " ").replace(" ", "\n", 1) for name in heights]
    caption = (
        "A: how often each participant's best detection model takes a trial for what it is. B: the detection "
        "height, and the thresholds after each detection in the first and last 20 such trials (±1 SE)."
    )
    panels = [
        Panel([rightly], ylabel="Detected rightly", ylim=(0, 1.25)),
        Panel([Bars(names, {"": heights.mean()}, heights.sem().fillna(0), colours=["grey"])], ylabel="px"),
    ]
    yield Heading("Detecting the condition")
    yield Chart("detection", caption, panels)
    yield Table(table)
