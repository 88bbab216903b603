"""The canoe report: what the models say, and how well they describe the data."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import pandas as pd

from ...models.canoe import Model
from ...models.canoe.declaration import CONDITIONS
from ...models.canoe.model import NONDECISION_S
from ...models.parameter import Values
from ..analyzing import fit_tables
from ..fitting import Fitted, fit_request, table_of
from ..inference.comparison import compare
from ..output.blocks import Block, Finding, Heading, Table, Text
from ..output.charts import Bars, Chart, Guide, Line, Panel, binned, mean_line
from ..sections import behaviour
from ..sections.models import MOST_PANELS, comparison_chart
from ..study import Study
from .bootstrap import ALPHA, shape_tests
from .trials import CanoeOptions, anticipation_shares, has_paths, usable


def _options(study: Study) -> CanoeOptions:
    return cast(CanoeOptions, study.own_options)


def _model(fitted: Fitted) -> Model:
    return cast(Model, fitted.model)


def other_likelihood(study: Study) -> Iterator[Block]:
    options = _options(study)
    if options.as_published or not has_paths(study.trials):
        return
    other = "position" if options.likelihood == "first-passage" else "first-passage"
    request = replace(study.request, own=options.changed(likelihood=other), notes=[], dropped=[])
    fits = table_of({request: fit_request(request)})
    yield from fit_tables(fits, f"{other}/")
    if fits["model"].nunique() > 1:
        table = compare(fits)
        yield Text("The other likelihood describes different data, so the two are never compared with each other.")
        yield comparison_chart(f"{other}-comparison", table)
        yield Table(table.drop(columns=["task", "by"], errors="ignore"))


def _learning(fitted: list[Model], winners: list[Model], first_passage: bool) -> Finding:
    if not any(model.is_control for model in fitted):
        sentence = (
            "No drift control was fitted, so these fits cannot tell learning from a threshold that merely wanders."
        )
        return Finding("learning wins", "undecided", sentence)
    count = f"{sum(model.rule.uses_reward for model in winners)} of {len(winners)}"
    sentence = f"A model that learns from reward beats those that stay put or merely drift in {count} case(s), by BIC."
    if not first_passage:
        sentence += " That is no proof of learning: by this likelihood, wandering thresholds often do so too."
    return Finding("learning wins", count, sentence)


def _bootstrap(study: Study) -> Iterator[Block]:
    table = shape_tests(study.trials, study.options)
    yield Heading("Does the threshold change within a trial?")
    if table.empty:
        yield Text("No participant has the 30 trials that the bootstrap needs.")
        return
    yield Text(
        "The margin is the BIC of a constant threshold minus that of a Weibull, without anticipated trials. It is set "
        "against the margins of simulated people whose threshold is constant within trials, who drift and anticipate "
        f"as this person did, and whose non-decision time is {NONDECISION_S} s. The test is two-sided, since a "
        "collapsing threshold gives a smaller margin than a constant one. A rejection rules out that constant "
        "threshold; it does not show that the Weibull is right."
    )
    yield Table(table, "bootstrap")
    count = f"{table['time_varying'].sum()} of {len(table)}"
    yield Finding(
        "changing threshold wins",
        count,
        f"A parametric bootstrap rejects a threshold that is constant within trials for {count} participant(s), where "
        f"chance would give {ALPHA * len(table):.1f}.",
    )


def conclusions(study: Study) -> Iterator[Block]:
    first_passage = _options(study).likelihood == "first-passage"
    fitted, winners = [_model(each) for each in study.fitted], [_model(each) for each in study.best]
    if any(model.rule.uses_reward for model in fitted):
        yield _learning(fitted, winners, first_passage)
    if not first_passage:
        yield from _bootstrap(study)
    elif len({bool(model.shape.parameters) for model in fitted}) > 1:
        count = f"{sum(bool(model.shape.parameters) for model in winners)} of {len(winners)}"
        sentence = f"The best model's threshold changes within the trial in {count} case(s)."
        yield Finding("changing threshold wins", count, sentence)


def with_residuals(fitted: Fitted) -> pd.DataFrame:
    """The unit's usable trials, with the model's quantities."""
    trials = fitted.unit.trials.assign(**fitted.quantities())
    return trials[usable(trials)]


def residuals(study: Study) -> Iterator[Block]:
    parts = [with_residuals(best) for best in study.best]
    lines = [
        mean_line(own.assign(time=binned(own["rt"], 10)), "time", "threshold_residual", c, study.colours[c], marker="o")
        for c, own in pd.concat(parts).groupby("condition")
    ]
    caption = (
        "Observed minus modelled threshold against response time (±1 SE). A high threshold takes longer to reach, "
        "so even a true model's residuals rise with time."
    )
    yield Heading("The best models beside the data")
    yield Chart("residuals", caption, [Panel([*lines, Guide(y=0)], "Response time (s)", "Residual (px)")])

    panels = []
    for best, trials in zip(study.best[:MOST_PANELS], parts):
        marks = []
        for condition, own in trials.groupby("condition"):
            means, colour = own.groupby("block")[["threshold", "threshold_residual"]].mean(), study.colours[condition]
            marks.append(Line(means.index, means["threshold"], colour=colour, style="none", marker="."))
            marks.append(Line(means.index, means["threshold"] - means["threshold_residual"], colour=colour))
        panels.append(Panel(marks, title=f"{best.unit.label}: {best.model.name}"))
    caption = (
        f"Thresholds by block (dots) and the best model's (lines), easy in blue and hard in orange: {len(panels)} of "
        f"{len(study.best)} shown."
    )
    yield Chart("participants", caption, panels, 4, 1.7 if len(panels) > 1 else 3, "Block", "Threshold (px)")


def _as_played(best: Fitted) -> Values:
    """A position fit says nothing of anticipations."""
    return anticipation_shares(best.unit.trials) | best.values


def predictive_checks(study: Study) -> Iterator[Block]:
    options, caveats = _options(study), []
    if options.likelihood == "position":
        caveats.append(f"A position fit has no non-decision time, so {NONDECISION_S} s is assumed.")
    if options.as_published:
        caveats.append("These fits count time as the authors' code does, about 4 s late, so expect a poor match.")
    yield from behaviour.predictive_checks(study, _as_played, " ".join(caveats))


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
    table = pd.DataFrame(_detections(each) for each in study.fitted if each.model.name == "difficulty-detection")
    if table.empty:
        return
    rightly = Bars(list(table["participant"]), {name: table[f"{name} detected"] for name in CONDITIONS})
    heights = table.filter(regex="height|20")
    names = [name.replace("_", " ").replace(" ", "\n", 1) for name in heights]
    caption = (
        "Left: how often each participant's fitted model takes a trial for what it is. Right: the detection height, "
        "and the thresholds after each detection in the first and last 20 such trials (±1 SE)."
    )
    panels = [
        Panel([rightly], ylabel="Detected rightly", ylim=(0, 1.25)),
        Panel([Bars(names, {"": heights.mean()}, heights.sem().fillna(0))], ylabel="px"),
    ]
    yield Heading("Detecting the condition")
    yield Chart("detection", caption, panels)
    yield Table(table)
