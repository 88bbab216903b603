"""The canoe report: behaviour, and how it stands to the optimum."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from ...models.canoe.model import NONDECISION_S
from ...stimuli.canoe import CanoeSettings
from ..output.blocks import Block, Finding, Heading, Table, Text
from ..output.charts import Chart, Guide, Panel, binned, mean_line
from ..sections.behaviour import curve_panels
from ..study import Study
from .behaviour import by_start, reached_optimum, reward_rates, threshold_changes
from .optimal import benchmark_for
from .trials import OUTCOMES, CanoeOptions, by_payoffs, designs_of


def change_chart(name: str, data: pd.DataFrame) -> Chart:
    panels = []
    for condition, own in threshold_changes(data).groupby("condition"):
        lines = [
            mean_line(part.assign(time=binned(part["duration"], 5)), "time", "change", f"{coins:+g} coins", marker="o")
            for coins, part in own.groupby("coins")
        ]
        panels.append(Panel([*lines, Guide(y=0)], "Last trial's time (s)", "Threshold change (px)", condition))
    caption = (
        "The change to the next threshold of the same condition, by the last trial's reward and time (±1 SE). "
        "Regression to the mean alone would make these curves fall."
    )
    return Chart(name, caption, panels or [Panel([])])


def start_chart(name: str, data: pd.DataFrame, target: float) -> Chart:
    lines = [
        mean_line(own, "block", "threshold", f"began {start} ({own['participant'].nunique()} people)")
        for start, own in by_start(data, target).groupby("start")
    ]
    panel = Panel([*lines, Guide(y=target, colour="black")], "Block", OUTCOMES["threshold"])
    return Chart(name, f"Easy thresholds of those who began above and below {target:.0f} px (±1 SE).", [panel])


def _targets(settings: CanoeSettings) -> dict[str, float]:
    """The canoe moves on during the non-decision time, and the data hold its position at the key press."""
    moved = min(NONDECISION_S / settings.step_s, 1) * settings.step_px
    return {
        condition: height + moved if height else 0.0 for condition, height in benchmark_for(settings).heights.items()
    }


def learning(study: Study) -> Iterator[Block]:
    thresholds, *others = curve_panels(OUTCOMES, study.colours, study.usable)
    optima = [Guide(y=y, colour=study.colours[name]) for name, y in _targets(designs_of(study.trials)[0]).items()]
    caption = (
        "Means ±1 SE. Dotted lines: where the best constant threshold puts the canoe at the key press, given a "
        f"non-decision time of {NONDECISION_S} s."
    )
    yield Heading("Learning curves")
    yield Chart("learning", caption, [replace(thresholds, marks=[*thresholds.marks, *optima]), *others])
    yield change_chart("changes", study.usable)


def optimality(study: Study) -> Iterator[Block]:
    trials, designs = study.trials, designs_of(study.trials)
    best = pd.concat(pd.Series(benchmark_for(settings).rate, rows) for settings, rows in by_payoffs(trials))
    possible, targets = (best * trials["duration"]).groupby(trials["participant"]).sum(), _targets(designs[0])
    share = trials.groupby("participant")["coins"].sum() / possible
    reached = reached_optimum(study.usable, targets, designs[0].step_px).add_suffix(", last 5 blocks")
    yield Heading("Distance from the optimum")
    yield Text(
        f"No policy earns more than {best.mean():.3f} coins a second on average; luck can. The last columns test each "
        f"person's thresholds against {targets['easy']:.0f} px (easy) and {targets['hard']:.0f} px (hard): by t test, "
        "or for a target under one step by a binomial test of being under one step."
    )
    if designs[0].payoffs:
        yield Text("Payoffs differ by block. The optimal thresholds here and in the figures are the first block's.")
    table = pd.DataFrame({"coins_per_s": reward_rates(trials), "share_of_best": share}).join(reached)
    yield Table(table.reset_index(), "optimality")
    median = f"{share.median():.0%}"
    yield Finding("reward rate", median, f"The median participant earned {median} of the best possible reward rate.")
    if (study.usable["condition"] == "easy").any():
        yield start_chart("start", study.usable, targets["easy"])


def methods(study: Study) -> str:
    s, options = designs_of(study.trials)[0], study.own_options
    text = (
        f"Participants did the canoe task of Khodadadi, Fakhari and Busemeyer (2017), "
        f"Experiment {'A' if s.cued else 'B'}, in up to {study.trials['block'].max()} blocks. "
        f"Every {s.step_s:g} s the canoe moved {s.step_px:g} px, "
        f"towards the correct flag with probability {s.p_easy:g} in easy trials (±{s.coins_easy} coins) and "
        f"{s.p_hard:g} in hard ones (±{s.coins_hard}); the condition was {'cued' if s.cued else 'not cued'}, and the "
        f"deadline was {s.deadline_s:g} s."
    )
    if s.payoffs:
        cycle = [", ".join(f"{name} {value:g}" for name, value in own if value is not None) for own in s.payoffs]
        text += f" Payoffs departed from these in a cycle of blocks: {'; '.join(own or 'none' for own in cycle)}."
    if isinstance(options, CanoeOptions) and options.as_published:
        text += " For fitting, the data were prepared as in the original authors' code."
    return text
