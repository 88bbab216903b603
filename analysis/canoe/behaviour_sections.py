"""The canoe report: behaviour, and how it stands to the optimum."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from ...models.canoe.declaration import CONDITIONS
from ...models.canoe.model import NONDECISION_S
from ...stimuli.canoe import CanoeSettings
from ..output.blocks import Block, Finding, Heading, Table, Text
from ..output.charts import CONDITION_COLOURS, Chart, Guide, Line, Panel, binned, mean_line
from ..output.words import capital, count, listing
from ..sections.behaviour import curve_panels
from ..study import Study
from .behaviour import by_start, reached_optimum, reward_rates, threshold_changes
from .feedback import feedback_of
from .optimal import NEAR_BEST, benchmark_for, papers_optimum
from .trials import OUTCOMES, CanoeOptions, by_payoffs, designs_of

_MOST_SCHEMES = 6
_COLOURS: dict[str, str] = dict(zip(CONDITIONS, CONDITION_COLOURS))


def change_chart(name: str, data: pd.DataFrame) -> Chart:
    panels = []
    for condition, own in threshold_changes(data).groupby("condition"):
        lines = []
        for correct, part in own.groupby("correct"):
            after, marker = ("a correct answer", "o") if correct else ("an error", "x")
            part = part.assign(time=binned(part["duration"], 5))
            lines.append(
                mean_line(part, "time", "change", f"{condition}, after {after}", _COLOURS[condition], marker=marker)
            )
        panels.append(Panel([*lines, Guide(y=0)], "Last trial's time (s)", "Threshold change (px)", condition))
    caption = (
        "The change to the next threshold of the same condition, by the last trial's outcome and time (±1 SE). A slope "
        "here is no sign of learning, since a long trial tends to have a high threshold, which regresses to the mean."
    )
    return Chart(name, caption, panels or [Panel([])])


def start_chart(name: str, data: pd.DataFrame, target: float) -> Chart:
    lines = []
    for start, own in by_start(data, target).groupby("start"):
        label, marker = f"began {start} (n = {own['participant'].nunique()})", "^" if start == "above" else "v"
        lines.append(mean_line(own, "block", "threshold", label, _COLOURS["easy"], marker=marker))
    panel = Panel([*lines, Guide(y=target, colour=_COLOURS["easy"], label="optimum")], "Block", OUTCOMES["threshold"])
    return Chart(name, f"Easy thresholds of those who began above and below {target:.0f} px (±1 SE).", [panel])


def _targets(settings: CanoeSettings) -> dict[str, float]:
    """The canoe moves on during the non-decision time, and the data hold its position at the key press."""
    moved = min(NONDECISION_S / settings.step_s, 1) * settings.step_px
    return {
        condition: height + moved if height else 0.0 for condition, height in benchmark_for(settings).heights.items()
    }


def _payoff_schemes(study: Study) -> list[CanoeSettings]:
    return list({settings.design: settings for settings, _ in by_payoffs(study.trials)}.values())


def learning(study: Study) -> Iterator[Block]:
    thresholds, *others = curve_panels(OUTCOMES, study.colours, study.usable)
    (first, *more), caption, optima = _payoff_schemes(study), "Means ±1 SE.", []
    if not more:
        present = {name: y for name, y in _targets(first).items() if name in set(study.usable["condition"])}
        optima = [Guide(y=y, colour=study.colours[name], label=f"{name}, optimum") for name, y in present.items()]
        caption += (
            " The optimum is where the best constant threshold puts the canoe at the key press, given a non-decision "
            f"time of {NONDECISION_S} s."
        )
    yield Heading("Learning curves")
    yield Chart("learning", caption, [replace(thresholds, marks=[*thresholds.marks, *optima]), *others])
    yield change_chart("changes", study.usable)


def _optimum(settings: CanoeSettings) -> str:
    benchmark, kinds = benchmark_for(settings), {"easy": " in easy trials", "hard": " in hard trials"}
    parts = [
        f"{benchmark.heights[name]:.0f} px{kind if settings.cued else ''} (from {low:.0f} to {high:.0f} px, it earns "
        f"within {NEAR_BEST:.0%} of that)"
        for name, kind in list(kinds.items())[: 1 + settings.cued]
        for low, high in [benchmark.near_best[name]]
    ]
    sentence = (
        f"The best constant threshold earns {benchmark.constant_rate:.3f} coins a second, at {listing(parts)}. No "
        f"policy earns more than {benchmark.rate:.3f} on average, even with no delay in pressing; luck can."
    )
    return f"{sentence} {papers_optimum(settings)}".strip()


def _rate_chart(schemes: list[CanoeSettings]) -> Chart:
    panels = []
    for number, settings in enumerate(schemes, 1):
        benchmark, names = benchmark_for(settings), CONDITIONS if settings.cued else ["both conditions"]
        lines = [
            Line(benchmark.grid, rates, name, _COLOURS.get(name, "black"))
            for name, rates in zip(names, benchmark.rates)
        ]
        marks = [*lines, Guide(y=benchmark.rate, label="the most that any policy earns")]
        panels.append(
            Panel(marks, "Constant threshold (px)", "Coins a second", f"Payoffs {number}" if len(schemes) > 1 else "")
        )
    return Chart(
        "optimum",
        "How flat the optimum is. Where each condition has a threshold, the other one's is at its best.",
        panels,
    )


def optimality(study: Study) -> Iterator[Block]:
    trials, schemes = study.trials, _payoff_schemes(study)
    best = pd.concat(pd.Series(benchmark_for(settings).rate, rows) for settings, rows in by_payoffs(trials))
    possible = (best * trials["duration"]).groupby(trials["participant"]).sum()
    table = pd.DataFrame({"coins_per_s": reward_rates(trials)})
    table["share_of_best"] = trials.groupby("participant")["coins"].sum() / possible.where(possible > 0)
    yield Heading("Distance from the optimum")
    for number, settings in enumerate(schemes[:_MOST_SCHEMES], 1):
        yield Text((f"Payoffs {number}. " if len(schemes) > 1 else "") + _optimum(settings))
    yield _rate_chart(schemes[:_MOST_SCHEMES])
    targets, caption = _targets(schemes[0]), ""
    if len(schemes) == 1:
        table = table.join(reached_optimum(study.usable, targets, schemes[0].step_px).add_suffix(", last 5 blocks"))
        caption = (
            f"Each participant. The last columns test their positions at the key press against {targets['easy']:.0f} "
            f"px (easy) and {targets['hard']:.0f} px (hard): by t test, or for a target under one step by a binomial "
            "test."
        )
    yield Table(table.reset_index(), "optimality", caption=caption)
    whole = study.request.missing_rows.empty and (trials["condition"].nunique() > 1 or schemes[0].easy_share in (0, 1))
    if whole and len(shares := table["share_of_best"].dropna()):
        median, who = f"{shares.median():.0%}", "The median participant" if len(shares) > 1 else "The participant"
        middle = " (middle half: {:.0%} to {:.0%})".format(*shares.quantile([0.25, 0.75])) if len(shares) > 3 else ""
        sentence = f"{who} earned {median} of the best possible reward rate{middle}."
        yield Finding("reward rate", median, sentence, "How near to the optimum do people come?")
    if len(schemes) == 1 and (study.usable["condition"] == "easy").any():
        yield start_chart("start", study.usable, targets["easy"])


def _design(s: CanoeSettings) -> str:
    usual = s.model_copy(update={"payoffs": None})
    kinds = []
    for name in [name for name, share in zip(CONDITIONS, (s.easy_share, 1 - s.easy_share)) if share]:
        gain, _, wait_s = usual.stakes(name)
        wait = f", and a wait of {wait_s:g} s after an error" if wait_s else ""
        kinds.append(f"{s.p_towards(name):g} in {name} trials ({count(gain, 'coin')} won or lost{wait})")
    text = (
        f"every {s.step_s:g} s the canoe moved {s.step_px:g} px, towards the correct flag with probability "
        f"{listing(kinds)}. The condition was {'cued' if s.cued else 'not cued'}, and the deadline was "
        f"{s.deadline_s:g} s."
    )
    if s.payoffs:
        cycle = [", ".join(f"{name} {value:g}" for name, value in own if value is not None) for own in s.payoffs]
        text += f" Payoffs departed from these in a cycle of blocks: {'; '.join(own or 'none' for own in cycle)}."
    return text


def methods(study: Study) -> str:
    designs, options = designs_of(study.trials), study.own_options
    blocks = study.trials.groupby(["participant", "session"])["block"].nunique()
    length = (f"{blocks.min()} to " if blocks.min() < blocks.max() else "") + count(blocks.max(), "block")
    text = (
        f"Participants did the canoe task of Khodadadi et al. (2017), Experiment {'A' if designs[0].cued else 'B'}, in "
        f"sessions of {length}."
    )
    for number, settings in enumerate(designs, 1):
        text += f" In design {number}, {_design(settings)}" if len(designs) > 1 else f" {capital(_design(settings))}"
    text += " A trial's threshold was the canoe's distance from the centre when it ended."
    if feedback_of(study):
        text += (
            " The effect of outcomes was tested by redrawing them from their known probabilities, given the steps "
            "shown: a conditional randomisation test (Candès et al., 2018)."
        )
    if isinstance(options, CanoeOptions) and options.as_published:
        text += " For fitting, the data were prepared as in the original authors' code."
    return text
