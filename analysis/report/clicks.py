"""The clicks report."""

from typing import Any

import numpy as np
import pandas as pd

from ...models.clicks.equations import Trains, choices
from ..clicks_problem import trains_of
from ..comparison import best_fits
from ..page import band, binned
from ..regressions import since_swap, variables
from . import common
from .common import MOST_PANELS, Study, label

_MEANINGS = {
    "correct": "Accuracy (log odds)",
    "duration": "with each second of sound, other things equal",
    "log_since_swap": "with each doubling of the time since the last swap",
    "click_difference": "with each click that one side leads by",
    "snr": "with each unit of S",
    "hazard_rate": "with each swap per second",
}
_KERNEL_BINS = 8


def _normative(data: pd.DataFrame) -> np.ndarray:
    """Whether the noise-free observer who knows each trial's rates and hazard rate is right on that very trial."""
    right = pd.Series(np.nan, data.index)
    for hazard, own in data.groupby("hazard_rate"):
        t = trains_of(own)
        jumps = t.sides * t.kappa[t.trial]
        right[own.index] = choices(t.first, t.times, jumps, t.duration, np.array([hazard], dtype=float), True, 0.0)[
            :, 0
        ]
    return np.where(data["correct_side"] == "right", right, 1 - right)


def _with_predictions(study: Study) -> tuple[pd.DataFrame, list[str]]:
    """The usable trials, with each model's P(right) in a column of its name, and the best model's in `best`."""
    data = variables(study.trials)
    data = data.assign(
        right=(data["choice"] == "right") * 1.0, **dict.fromkeys([*study.fits["model"].unique(), "best"], np.nan)
    )
    best = set(best_fits(study.fits).index) if len(study.fits) else set()
    for row, trials, problem in study.each(study.fits):
        p = study.models[row.model].probability(problem.data.trains, row.estimates)
        for name in [row.model, "best"] if row.Index in best else [row.model]:
            data.loc[data.index.intersection(trials.index, sort=False), name] = p
    return data, list(study.fits["model"].unique())


def _accuracy(study: Study, data: pd.DataFrame) -> None:
    page = study.page
    page.heading("Accuracy")
    if data["correct"].isna().all():
        page.text("Accuracy is left out: these files do not say which side was correct.")
        return
    known = data[["rate_high", "rate_low", "hazard_rate", "correct_side"]].notna().all(axis=None)
    data = data.assign(normative=_normative(data) if known else np.nan, after_swap=since_swap(data))
    data["predicted"] = np.where(data["correct_side"] == "right", data["best"], 1 - data["best"])
    axes_of = {"duration": "Duration (s)", "after_swap": "Time since the last swap (s)", "block": "Block"}
    if data["after_swap"].isna().all():
        page.text("Accuracy against time since the last swap is left out: no swaps are recorded.")
        del axes_of["after_swap"]
    caption = (
        "Participants (±1 SE), each one's best model as a predictive check, and the normative observer, all on the "
        "same trials."
    )
    with study.figure("accuracy", caption, len(axes_of)) as panels:
        for axes, (name, title) in zip(panels, axes_of.items()):
            own = data.dropna(subset=name)
            own = own.assign(x=binned(own[name], 20 if name == "block" else 8))
            band(axes, own, "x", "correct", marker="o", label="participants")
            for column, text, style in (("predicted", "best model", "--"), ("normative", "normative", ":")):
                if own[column].notna().any():
                    band(axes, own, "x", column, linestyle=style, label=text)
            axes.set(xlabel=title, ylabel="Accuracy")
        panels[0].legend()
    finding = f"Accuracy is {data.groupby('participant')['correct'].mean().mean():.1%}"
    if not known:
        page.text("The normative observer and D are left out: these files do not give the click rates and hazard rate.")
        page.findings.append(f"{finding}.")
        return
    people = data.groupby(["condition", "hazard_rate", "participant"])[["correct", "normative"]].mean()
    people["D"] = 1 - people["correct"] / people["normative"]
    table = people.groupby(level=[0, 1]).mean().assign(se_of_D=people["D"].groupby(level=[0, 1]).sem()).reset_index()
    page.text("D is the accuracy lost, relative to the normative observer's.")
    page.table(table)
    study.save("accuracy", table)
    page.findings.append(
        f"{finding}, where the normative observer has {data.groupby('participant')['normative'].mean().mean():.1%}."
    )


def _kernel(trains: Trains, data: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """For each time before the end: right minus left clicks per second before right choices, minus before left ones."""
    edges = np.linspace(0, np.quantile(trains.duration, 0.75), _KERNEL_BINS + 1)
    ago, width = trains.duration[trains.trial] - trains.times, edges[1]
    lead = np.histogram2d(trains.trial, ago, [np.arange(len(data) + 1), edges], weights=trains.sides)[0] / width
    rows = []
    for i, end in enumerate(edges[1:]):
        heard = data[["participant", *columns]].assign(lead=lead[:, i])[trains.duration >= end - 1e-9]
        for participant, own in heard.groupby("participant"):
            p = own[columns]
            contrast = (
                p.mul(own["lead"], axis=0).sum() / p.sum() - (1 - p).mul(own["lead"], axis=0).sum() / (1 - p).sum()
            )
            rows.append({"participant": participant, "time": width / 2 - end, **contrast})
    return pd.DataFrame(rows)


def _choices(study: Study, data: pd.DataFrame, models: list[str]) -> None:
    data = data.assign(lead=binned(data["right_clicks"].map(len) - data["left_clicks"].map(len), 11))
    kernel = _kernel(trains_of(data), data, ["right", *models])
    study.page.heading("What drives choices")
    caption = (
        "Left: the psychometric curve. Right: the reverse-correlation kernel, which is the lead of the right ear "
        "before right choices minus that before left ones. Dashed lines are the fitted models on the same trials."
    )
    with study.figure("choices", caption, 2) as panels:
        for axes, table, x in zip(panels, (data, kernel), ("lead", "time")):
            band(axes, table, x, "right", marker="o", label="participants", color="black")
            for model in models:
                band(axes, table, x, model, linestyle="--", label=model)
        panels[0].set(xlabel="Right minus left clicks", ylabel="P(right)")
        panels[1].set(xlabel="Time from the sound's end (s)", ylabel="Clicks per second")
        panels[0].legend()


def _posterior(likelihood: Any, values: dict[str, float], grid: np.ndarray) -> np.ndarray:
    total = likelihood.total(likelihood.candidates(*(values | {"discount": discount} for discount in grid)))
    return np.exp(total - total.max()) / np.trapezoid(np.exp(total - total.max()), grid)


def _posteriors(study: Study) -> None:
    fits = study.fits[study.fits["intervals"].map(lambda found: "discount" in found)]
    if fits.empty:
        return
    study.page.heading("The discount")
    caption = (
        f"The posterior on a grid, under a flat prior, for up to {MOST_PANELS} fits of each model. As in the paper "
        "the other parameters are held at their estimates, so these are narrower than the intervals below."
    )
    with study.figure("posteriors", caption, fits["model"].nunique()) as panels:
        for axes, (model, own) in zip(panels, fits.groupby("model", sort=False)):
            bounds: Any = next(p for p in study.models[model].parameters if p.name == "discount")
            for row, _, problem in study.each(own.head(MOST_PANELS)):
                centre, (_, low, high) = row.estimates["discount"], row.intervals["discount"]
                grid = np.linspace(
                    max(3 * low - 2 * centre, bounds.low), min(3 * high - 2 * centre, bounds.high) + 1e-6, 41
                )
                axes.plot(
                    grid,
                    _posterior(problem.of(study.models[model]), row.estimates, grid),
                    linewidth=1,
                    label=label(row),
                )
            axes.set(title=model, xlabel="Discount (1/s)", ylabel="Density")
            if len(own) <= 6:
                axes.legend()


def write(study: Study) -> None:
    if not variables(study.trials).empty:
        data, models = _with_predictions(study)
        _accuracy(study, data)
        _choices(study, data, models)
    common.regressions(study, _MEANINGS)
    if not study.fits.empty:
        _posteriors(study)
        common.comparison(study, study.fits)
        study.page.findings += common.verdicts(study.fits)
        common.estimates(study)
    trials = study.trials
    task = (
        "Participants did the dynamic clicks task (Radillo et al., 2019), with sounds of "
        f"{trials['duration'].min():.1f} to {trials['duration'].max():.1f} s"
    )
    kinds = trials[["rate_high", "rate_low", "hazard_rate"]].dropna().drop_duplicates().itertuples(index=False)
    task += "".join(f"; rates of {high:.3g} and {low:.3g} Hz swapping at {hazard:g} Hz" for high, low, hazard in kinds)
    biased = "a 0/1 loss for the discount, which is biased low" if study.options.loss == "zero-one" else None
    common.methods(study, f"{task}.", biased or "maximum likelihood of the choices given every click time")
