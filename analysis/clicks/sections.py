"""The clicks report."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from ...models.clicks import Observer
from ...models.clicks.equations import choices
from ...stimuli.clicks import ClicksSettings
from ..fitting import Fitted
from ..output.blocks import Block, Finding, Heading, Table, Text
from ..output.charts import Chart, Guide, Line, Panel, binned, mean_line
from ..output.words import listing
from ..sections.models import MOST_PANELS
from ..study import Study
from .kernel import reverse_correlation
from .trials import after_swap, had_staircase, lead, trains_of

_MOST_KINDS = 12
_TITLE = "How accurate are the choices?"


def _p_right(study: Study, fitted: list[Fitted]) -> pd.Series:
    """On the usable trials; NaN where nobody's fit covers one."""
    p_right = pd.Series(np.nan, study.trials.index)
    for each in fitted:
        chosen, trials = np.exp(each.likelihood().by_trial(each.values)), each.unit.trials
        p_right[trials.index] = np.where(trials["choice"] == "right", chosen, 1 - chosen)
    return p_right[study.usable.index]


def _normative(data: pd.DataFrame) -> pd.Series:
    """P(right) of the noise-free observer who knows each trial's rates and hazard rate."""
    right = pd.Series(np.nan, data.index)
    for hazard, own in data.groupby("hazard_rate"):
        t = trains_of(own)
        right[own.index] = choices(t.first, t.times, t.jumps, t.duration, np.array([hazard], float), True, 0.0)[:, 0]
    return right


def _accuracy_panel(data: pd.DataFrame, column: str, title: str) -> Panel:
    data = data.dropna(subset=column)
    data = data.assign(x=binned(data[column], 20 if column == "block" else 8))
    lines = [mean_line(data, "x", "correct", "participants", "black", marker="o")]
    if data["predicted"].notna().any():
        lines.append(mean_line(data, "x", "predicted", "best model", "#555555", style="dashed"))
    if data["normative"].notna().any():
        lines.append(mean_line(data, "x", "normative", "normative", "#888888", style="dotted"))
    return Panel(lines, title, "Accuracy")


def accuracy(study: Study) -> Iterator[Block]:
    data = study.usable
    yield Heading("Accuracy")
    if data["correct"].isna().all():
        yield Text("Accuracy is left out: these files do not say which side was correct.")
        return
    known = data[["rate_high", "rate_low", "hazard_rate", "correct_side"]].notna().all(axis=None)
    observers = {"predicted": _p_right(study, study.best), "normative": _normative(data) if known else np.nan}
    correct = {name: np.where(data["correct_side"] == "right", p, 1 - p) for name, p in observers.items()}
    data = data.assign(after_swap=after_swap(data), **correct)
    across = {"duration": "Duration (s)", "after_swap": "Time since the last swap (s)", "block": "Block"}
    if data["block"].nunique() == 1:
        del across["block"]
    if data["after_swap"].isna().all():
        yield Text("Accuracy against time since the last swap is left out: no swaps are recorded.")
        del across["after_swap"]
    caption = (
        "Participants (±1 SE), each one's best model as a predictive check, and the normative observer, all on the "
        "same trials."
    )
    yield Chart("accuracy", caption, [_accuracy_panel(data, column, title) for column, title in across.items()])

    overall = data.groupby("participant")[["correct", "normative"]].mean().mean()
    theirs = f"{overall['correct']:.1%}"
    if not known:
        yield Text(
            "The normative observer and D are left out: these files do not give the click rates and hazard rate."
        )
        yield Finding("accuracy", theirs, f"Accuracy is {theirs}.", _TITLE)
        return
    people = data.groupby(["condition", "hazard_rate", "participant"])[["correct", "normative"]].mean()
    people["D"] = 1 - people["correct"] / people["normative"]
    groups = people.groupby(level=["condition", "hazard_rate"])
    yield Text("D is the accuracy lost, relative to the normative observer's.")
    yield Table(groups.mean().assign(se_of_D=groups["D"].sem()).reset_index(), "accuracy")
    yield Finding(
        "accuracy",
        theirs,
        f"Accuracy is {theirs}, where the normative observer has {overall['normative']:.1%}.",
        _TITLE,
    )


def psychometric(trials: pd.DataFrame) -> Panel:
    data = trials.assign(right=(trials["choice"] == "right") * 1.0, lead=binned(lead(trials), 7))
    return Panel(
        [mean_line(data, "lead", "right", marker="o")], "Right minus left clicks", "P(right)", ylim=(-0.05, 1.05)
    )


def what_drives_choices(study: Study) -> Iterator[Block]:
    names = list(dict.fromkeys(each.model.name for each in study.fitted))
    models = {f"p {name}": _p_right(study, [f for f in study.fitted if f.model.name == name]) for name in names}
    data = study.usable
    data = data.assign(right=(data["choice"] == "right") * 1.0, lead=binned(lead(data), 11), **models)

    def lines(table: pd.DataFrame, x: str) -> list[Line]:
        fitted = [
            mean_line(table, x, column, name, study.model_colours[name], "dashed")
            for name, column in zip(names, models)
        ]
        return [mean_line(table, x, "right", "participants", "black", marker="o"), *fitted]

    kernel = reverse_correlation(data, ["right", *models])
    observed, *fitted = lines(kernel, "time")
    if kernel["participant"].nunique() == 1:
        observed = replace(observed, error=kernel.sort_values("time")["se"].to_numpy())
    panels = [
        Panel(lines(data, "lead"), "Right minus left clicks", "P(right)"),
        Panel([observed, *fitted, Guide(y=0)], "Time from the sound's end (s)", "Excess clicks a second"),
    ]
    caption = (
        "A: the psychometric curve. B: the reverse-correlation kernel, which is the right ear's lead beyond what like "
        "trials have, before right choices minus before left ones. Bands are ±1 SE. Dashed lines are the fitted "
        "models on the same trials."
    )
    yield Heading("What drives choices")
    yield Chart("choices", caption, panels)


def _posterior(fitted: Fitted, colour: str) -> Line:
    """The discount's, on a grid and under a flat prior, with the other parameters held at their estimates."""
    likelihood, centre, limits = fitted.likelihood(), fitted.values["discount"], fitted.fit.intervals["discount"]
    discount = cast(Observer, fitted.model).discount
    low, high = (discount.clipped(centre + 3 * (limit - centre)) for limit in (limits.low, limits.high))
    grid = np.linspace(low, high + 1e-6, 41)
    total = likelihood.total(likelihood.candidates(*(fitted.values | {"discount": value} for value in grid)))
    density = np.exp(total - total.max())
    return Line(grid, density / np.trapezoid(density, grid), f"a participant, in {fitted.model.name}", colour)


def posteriors(study: Study) -> Iterator[Block]:
    by_model: dict[str, list[Fitted]] = {}
    for each in study.fitted:
        if "discount" in each.fit.intervals:
            by_model.setdefault(each.model.name, []).append(each)
    if not by_model:
        return
    panels = []
    for name, own in by_model.items():
        lines = [_posterior(each, study.model_colours[name]) for each in own[:MOST_PANELS]]
        panels.append(Panel(lines, "Discount (1/s)", "Density", name))
    caption = (
        f"The posterior on a grid, under a flat prior, for up to {MOST_PANELS} fits of each model. As in the paper "
        "the other parameters are held at their estimates, so these are narrower than the intervals below."
    )
    yield Heading("The discount")
    yield Chart("posteriors", caption, panels)


def title_of(trials: pd.DataFrame) -> str:
    hazards = trials["hazard_rate"]
    return (
        "Dynamic clicks task"
        if (hazards > 0).any()
        else "Static clicks task"
        if hazards.notna().all()
        else "Clicks task"
    )


def methods(study: Study) -> str:
    trials, kinds = study.trials, []
    for high, low, hazard in (
        trials[["rate_high", "rate_low", "hazard_rate"]].dropna().drop_duplicates().itertuples(index=False)
    ):
        kinds.append(
            f"{high:.3g} and {low:.3g} Hz " + (f"that swapped at {hazard:g} Hz" if hazard else "that never swapped")
        )
    shortest, longest = (f"{duration:.2g}" for duration in trials["duration"].agg(["min", "max"]))
    length = shortest if shortest == longest else f"{shortest} to {longest}"
    rates = f", and rates of {'; '.join(kinds)}" if 0 < len(kinds) <= _MOST_KINDS else ""
    task = f"Participants did the {title_of(trials).lower()} (see Radillo et al., 2019), with sounds of {length} s"
    if not had_staircase(trials):
        return f"{task}{rates}."
    settings = cast(
        ClicksSettings, study.task.settings_of_design(trials.loc[trials["staircase"].notna(), "design"].iloc[0])
    )
    fast, slow = ("{:.3g} to {:.3g} Hz".format(*trials[name].agg(["min", "max"])) for name in ("rate_high", "rate_low"))
    hazards = listing(f"{hazard:g}" for hazard in sorted(trials["hazard_rate"].unique()))
    return (
        f"{task} and hazard rates of {hazards} Hz. A QUEST+ staircase (Watson, 2017) set each session's rates for an "
        f"accuracy of {settings.staircase_accuracy:.0%}: the fast side had {fast}, and the slow side {slow}."
    )
