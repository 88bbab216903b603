"""The canoe report: what the models say, and how well they describe the data."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..bootstrap import ALPHA, shape_tests
from ..canoe_problem import has_paths, settings_of
from ..comparison import best_fits
from ..optimal import NONDECISION_S
from ..page import CONDITION_COLOURS, band, binned
from ..problem import Problem
from ..recovery import fit_with
from ..regressions import variables
from ..results import write_fits
from ..simulation import playable, simulated_trials
from ..solving import fingerprint
from ..work import digest, seed_for, spread
from . import common
from .common import MOST_PANELS, Study, label

_PREDICTED_SESSIONS = 60


def _conclusions(study: Study) -> None:
    page, fits, options = study.page, study.fits, study.options
    timed, both = fits["likelihood"].iloc[0] == "first-passage", [fits]
    if has_paths(study.trials) and not options.as_published:
        other = "position" if timed else "first-passage"
        both.append(fit_with(study.trials, options, likelihood=other))
        write_fits(page.out / f"{study.task}-{other}", both[1])
    common.comparison(study, *both)
    if len(both) > 1:
        page.text("The two likelihoods describe different data, so their values are never compared with each other.")
    caveat = (
        ""
        if timed
        else " This is by the position likelihood, which favours a changing threshold even where there is none, so "
        "it says nothing about shape."
    )
    page.findings += [sentence + caveat for sentence in common.verdicts(fits)]
    page.findings += [note for note in study.notes if "cannot be fitted" in note]

    winners = [study.models[name] for name in best_fits(fits)["model"]]
    fitted = [study.models[name] for name in fits["model"].unique()]
    if any(m.rule.uses_reward for m in fitted):
        learners = sum(m.rule.uses_reward for m in winners)
        controlled = any(m.rule.parameters and not m.rule.uses_reward for m in fitted)
        page.findings.append(
            f"A model that learns from reward beats those that stay put or merely drift in {learners} of "
            f"{len(winners)} case(s), by BIC."
            if controlled
            else "No drift control was fitted, so these fits cannot tell learning from a threshold that merely wanders."
        )
        if controlled and not timed:
            page.findings[-1] += (
                " That is no proof of learning: by this likelihood, wandering thresholds often do so too."
            )
    if not timed:
        _bootstrap(study)
    elif len({bool(m.shape.parameters) for m in fitted}) > 1:
        varying = sum(bool(m.shape.parameters) for m in winners)
        page.findings.append(
            f"The best model's threshold changes within the trial in {varying} of {len(winners)} case(s)."
        )


def _bootstrap(study: Study) -> None:
    page, table = study.page, shape_tests(study.trials, study.options)
    page.heading("Does the threshold change within a trial?")
    if table.empty:
        page.text("No participant has the 30 trials that the bootstrap needs.")
        return
    page.text(
        "The margin is the BIC of a constant threshold minus that of a Weibull, without anticipated trials. It is set "
        "against the margins of simulated people whose threshold is constant within trials, who drift and "
        "anticipate as "
        f"this person did, and whose non-decision time is {NONDECISION_S} s. The test is two-sided, since a collapsing "
        "threshold gives a smaller margin than a constant one. A rejection rules out that constant threshold; it does "
        "not show that the Weibull is right."
    )
    page.table(table)
    study.save("bootstrap", table)
    page.findings.append(
        "A parametric bootstrap rejects a threshold that is constant within trials for "
        f"{table['time_varying'].sum()} of "
        f"{len(table)} participant(s), where chance would give {ALPHA * len(table):.1f}."
    )


def _residuals(study: Study, best: list[Any]) -> None:
    parts = [
        variables(
            trials.assign(residual=problem.quantity(study.models[row.model], row.estimates, "threshold_residual"))
        )
        for row, trials, problem in best
    ]
    study.page.heading("The best models beside the data")
    caption = (
        "Observed minus modelled threshold against response time (±1 SE). A high threshold takes longer to reach, "
        "so even a true model's residuals rise with time."
    )
    with study.figure("residuals", caption) as (axes,):
        for condition, own in pd.concat(parts).groupby("condition"):
            band(axes, own.assign(time=binned(own["rt"], 10)), "time", "residual", marker="o", label=condition)
        axes.axhline(0, color="grey", linewidth=0.5)
        axes.set(xlabel="Response time (s)", ylabel="Residual (px)")
        axes.legend()
    shown = min(len(best), MOST_PANELS)
    caption = (
        f"Thresholds by block (dots) and the best model's (lines), easy in blue and hard in orange: {shown} of "
        f"{len(best)} shown."
    )
    with study.figure("participants", caption, shown, 4, 1.7 if shown > 1 else 3) as panels:
        for axes, (row, _, _), data in zip(panels, best, parts):
            for condition, own in data.groupby("condition"):
                means, colour = (
                    own.groupby("block")[["threshold", "residual"]].mean(),
                    CONDITION_COLOURS[str(condition)],
                )
                axes.plot(means["threshold"], ".", color=colour, markersize=3)
                axes.plot(means["threshold"] - means["residual"], color=colour, linewidth=1)
            axes.set_title(f"{label(row)}: {row.model}", fontsize=8)
        panels[0].figure.supxlabel("Block", fontsize=9)
        panels[0].figure.supylabel("Threshold (px)", fontsize=9)


def _predictions(study: Study, best: list[Any], learning_curves: Callable[..., None]) -> None:
    jobs = [
        (
            settings_of(trials),
            model,
            playable(model, row.estimates, trials),
            seed_for(study.options.seed, label(row), i),
            row.participant,
        )
        for row, trials, _ in best
        for model in [study.models[row.model]]
        for i in range(min(-(-_PREDICTED_SESSIONS // len(best)), 10))
    ]
    predicted = variables(pd.concat(spread(simulated_trials, jobs, "Simulating", small=True), ignore_index=True))
    observed = variables(pd.concat([trials for _, trials, _ in best]))
    study.page.heading("Predictive checks")
    caption = "Data (solid) and new sessions played by each participant's best model (dashed)."
    if best[0][0].likelihood == "position":
        caption += f" A position fit has no non-decision time, so {NONDECISION_S} s is assumed."
    if study.options.as_published:
        caption += (
            " These fits count time as the authors' code does, about 4 s later than a real trial, so expect a poor "
            "match."
        )
    with study.figure("predictions", caption, 5) as panels:
        learning_curves(panels, observed)
        learning_curves(panels, predicted, linestyle="--", label=None)
        for axes, (condition, colour) in zip(panels[3:], CONDITION_COLOURS.items()):
            edges = np.linspace(0, jobs[0][0].deadline_s, 46)
            for data, style in ((observed, "-"), (predicted, "--")):
                times = data.loc[data["condition"] == condition, "rt"]
                axes.stairs(np.histogram(times, edges)[0] / max(len(times), 1), edges, color=colour, linestyle=style)
            axes.set(title=condition, xlabel="Response time (s)", ylabel="Share of trials")


def _detection(study: Study) -> None:
    """The paper's Figure 20."""
    fits, rows = study.fits[study.fits["model"] == "difficulty-detection"], []
    for row, _, problem in study.each(fits):
        model = study.models[row.model]
        state = 1 - problem.quantity(model, row.estimates, "detected_easy")
        rightly = pd.Series(state == problem.data.trials["hard"])
        level = pd.Series(problem.quantity(model, row.estimates, "predicted_threshold"))
        entry = {"participant": label(row)} | {
            name: row.estimates[name] for name in ("detection_height", "detection_deadline")
        }
        for s, name in enumerate(CONDITION_COLOURS):
            own = level[state == s]
            entry |= {f"{name} detected": rightly[problem.data.trials["hard"] == s].mean()}
            entry |= {f"{name} first 20": own.head(20).median(), f"{name} last 20": own.tail(20).median()}
        rows.append(entry)
    table = pd.DataFrame(rows)
    study.page.heading("Detecting the condition")
    caption = (
        "Left: how often each participant's fitted model takes a trial for what it is. Right: the detection height, "
        "and the thresholds after each detection in the first and last 20 such trials (±1 SE)."
    )
    with study.figure("detection", caption, 2) as (left, right):
        for shift, name in zip((-0.2, 0.2), CONDITION_COLOURS):
            left.bar(table.index + shift, table[f"{name} detected"], 0.4, label=name)
        left.set_xticks(table.index, table["participant"], rotation=90)
        left.set(ylabel="Detected rightly", ylim=(0, 1.15))
        left.legend(ncols=2)
        heights = table.filter(regex="height|20")
        right.bar(
            [name.replace("_", " ").replace(" ", "\n", 1) for name in heights],
            heights.mean(),
            yerr=heights.sem().fillna(0),
        )
        right.set(ylabel="px")
    study.page.table(table)


def write(study: Study, learning_curves: Callable[..., None]) -> None:
    _conclusions(study)
    best = list(study.each(best_fits(study.fits)))
    _residuals(study, best)
    _predictions(study, best, learning_curves)
    if "difficulty-detection" in set(study.fits["model"]):
        _detection(study)
    jobs = [(problem, study.models[row.model], row.estimates) for row, _, problem in best]
    keys = [digest("limits", p.content, p.likelihood, p.fixed, fingerprint(m, p), values) for p, m, values in jobs]
    limits = spread(
        Problem.intervals,
        jobs,
        "Profiling",
        keys=keys if study.options.keep else None,
        jobs_at_once=study.options.jobs,
    )
    for (row, _, _), found in zip(best, limits):
        study.fits.at[row.Index, "intervals"] = found
    common.estimates(study)
