"""The canoe report: behaviour, and how it stands to the optimum."""

from typing import Any

import pandas as pd

from ..canoe_behaviour import by_start, reached_optimum, reward_rates, threshold_changes
from ..canoe_problem import settings_of
from ..optimal import NONDECISION_S, benchmark_for
from ..page import CONDITION_COLOURS, Page, band, binned
from ..regressions import variables
from . import canoe_models, common
from .common import Study

MEASURES = {"threshold": "Threshold (px)", "rt": "Response time (s)", "correct": "Accuracy"}
_MEANINGS = {
    "threshold": "The threshold (px)",
    "rt": "Response time (s)",
    "correct": "Accuracy (log odds)",
    "block": "with each block in easy trials",
    "hard": "in hard trials at the outset",
    "block:hard": "per block in hard trials than in easy ones",
}


def learning_curves(panels: list[Any], data: pd.DataFrame, **style: Any) -> None:
    for axes, (measure, name) in zip(panels, MEASURES.items()):
        for condition, own in data.groupby("condition"):
            band(
                axes, own, "block", measure, **{"color": CONDITION_COLOURS[str(condition)], "label": condition} | style
            )
        axes.set(xlabel="Block", ylabel=name)
    panels[1].legend()


def change_figure(page: Page, name: str, data: pd.DataFrame) -> None:
    changes = threshold_changes(data)
    caption = (
        "The change to the next threshold of the same condition, by the last trial's reward and time (±1 SE). "
        "Regression to the mean alone makes these curves fall."
    )
    with page.figure(name, caption, 2) as panels:
        for axes, (condition, own) in zip(panels, changes.groupby("condition")):
            for coins, part in own.groupby("coins"):
                band(
                    axes,
                    part.assign(time=binned(part["duration"], 5)),
                    "time",
                    "change",
                    marker="o",
                    label=f"{coins:+g} coins",
                )
            axes.axhline(0, color="grey", linewidth=0.5)
            axes.set(title=condition, xlabel="Last trial's time (s)", ylabel="Threshold change (px)")
            axes.legend()


def start_figure(page: Page, name: str, data: pd.DataFrame, target: float) -> None:
    with page.figure(name, f"Easy thresholds of those who began above and below {target:.0f} px (±1 SE).") as (axes,):
        for start, own in by_start(data, target).groupby("start"):
            band(axes, own, "block", "threshold", label=f"began {start} ({own['participant'].nunique()} people)")
        axes.axhline(target, color="black", linestyle=":")
        axes.set(xlabel="Block", ylabel=MEASURES["threshold"])
        axes.legend()


def _behaviour(study: Study, data: pd.DataFrame, settings: Any) -> None:
    page, trials = study.page, study.trials
    heights, _ = benchmark_for(study.task, settings.design)
    # The canoe moves on during the non-decision time, and the data hold its position at the key press.
    drift = min(NONDECISION_S / settings.step_s, 1) * settings.step_px
    targets = {condition: height + drift * (height > 0) for condition, height in heights.items()}
    page.heading("Learning curves")
    caption = (
        "Means ±1 SE. Dotted lines: where the best constant threshold puts the canoe at the key press, given a "
        f"non-decision time of {NONDECISION_S} s."
    )
    with study.figure("learning", caption, 3) as panels:
        learning_curves(panels, data)
        for condition, target in targets.items():
            panels[0].axhline(target, color=CONDITION_COLOURS[condition], linestyle=":")
    change_figure(page, f"{study.task}-changes", data)
    common.regressions(study, _MEANINGS)

    page.heading("Distance from the optimum")
    best = trials["design"].map(lambda design: benchmark_for(study.task, design)[1])
    possible = (best * trials["duration"]).groupby(trials["participant"]).sum()
    table = pd.DataFrame(
        {"coins_per_s": reward_rates(trials), "share_of_best": trials.groupby("participant")["coins"].sum() / possible}
    )
    table = table.join(reached_optimum(data, targets, settings.step_px).add_suffix(", last 5 blocks")).reset_index()
    page.text(
        f"No policy earns more than {best.iloc[0]:.3f} coins a second on average; luck can. The last columns test each "
        f"person's thresholds against {targets['easy']:.0f} px (easy) and {targets['hard']:.0f} px (hard): by t test, "
        "or for a target under one step by a binomial test of being under one step."
    )
    page.table(table)
    study.save("optimality", table)
    page.findings.append(
        f"The median participant earned {table['share_of_best'].median():.0%} of the best possible reward rate."
    )
    if (data["condition"] == "easy").any():
        start_figure(page, f"{study.task}-start", data, targets["easy"])


def write(study: Study) -> None:
    data, s = variables(study.trials), settings_of(study.trials)
    if not data.empty:
        _behaviour(study, data, s)
    if not study.fits.empty:
        canoe_models.write(study, learning_curves)
    task = (
        f"Participants did the canoe task of Khodadadi, Fakhari and Busemeyer (2017), Experiment {study.task.upper()}, "
        f"in up to {s.blocks} blocks. Every {s.step_s:g} s the canoe moved {s.step_px:g} px, towards the correct flag "
        f"with probability {s.p_easy:g} in easy trials (±{s.coins_easy} coins) and {s.p_hard:g} in hard ones "
        f"(±{s.coins_hard}); the condition was {'cued' if study.task == 'a' else 'not cued'}, and the deadline "
        f"was {s.deadline_s:g} s."
    )
    likelihood = "maximising the likelihood of the canoe's distance from the centre at each response"
    if (study.fits["likelihood"] == "first-passage").any():
        likelihood = (
            "maximising the first-passage likelihood of each response time given the path shown, with a log-normal "
            "non-decision time, lapses and anticipations, and with timeouts and flags censored"
        )
    elif study.options.as_published:
        likelihood += ", with the data prepared as in the original authors' code"
    common.methods(study, task, likelihood)
