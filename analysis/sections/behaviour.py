"""What people did, and what their fitted models do in their place."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from ...experiments.agents import Person
from ...models.parameter import Values
from ..fitting import Fitted
from ..output.blocks import Block, Finding, Heading, Table, Text, number, p_value
from ..output.charts import Chart, Histogram, Panel, mean_line
from ..study import Study
from ..trials import made_up, play_people
from ..work import seed_for

_PREDICTED_SESSIONS, _MOST_SESSIONS_EACH = 60, 10


def curve_panels(
    outcomes: Mapping[str, str], colours: Mapping[str, str], data: pd.DataFrame, predicted: pd.DataFrame | None = None
) -> list[Panel]:
    """Each outcome by block and condition, with any `predicted` trials dashed."""
    panels = []
    for outcome, title in outcomes.items():
        lines = [mean_line(own, "block", outcome, name, colours[name]) for name, own in data.groupby("condition")]
        if predicted is not None:
            groups = predicted.groupby("condition")
            lines += [mean_line(own, "block", outcome, None, colours.get(name), "dashed") for name, own in groups]
        panels.append(Panel(lines, "Block", title))
    return panels


def learning_curves(study: Study) -> Iterator[Block]:
    yield Heading("Learning curves")
    yield Chart("learning", "Means ±1 SE.", curve_panels(study.task.outcomes, study.colours, study.usable))


def regressions(study: Study) -> Iterator[Block]:
    table, task = study.regressions, study.task
    if table.empty:
        return
    yield Heading("Regressions")
    for outcome, own in table.groupby("outcome", sort=False):
        yield Text(f"{outcome}: {own['method'].iloc[0]}.")
    yield Table(table[["outcome", "term", "estimate", "se", "df", "p"]])
    first, *others = sorted(study.usable["condition"].unique())
    wording = {f"condition[T.{name}]": f"in condition {name} than in {first}" for name in others}
    wording |= {"block": "with each block", **task.wording}
    for outcome, own in table[table["term"] != "intercept"].groupby("outcome", sort=False):
        reliable = own[own["p"] < 0.05]
        effects = [
            f"{number(abs(row.estimate))} {'higher' if row.estimate > 0 else 'lower'} "
            f"{wording.get(row.term, f'per unit of {row.term}')} ({p_value(row.p)})"
            for row in reliable.itertuples()
        ]
        terms = ", ".join(dict.fromkeys(re.sub(r"\[T\..*?\]", "", term) for term in own["term"]))
        verdict = "is " + ", and ".join(effects) if effects else f"shows no reliable effect of {terms}"
        subject = task.outcomes.get(outcome, outcome)
        if outcome in study.usable and study.usable[outcome].dropna().isin([0, 1]).all():
            subject += " (log odds)"
        yield Finding(f"effects on {outcome}", ", ".join(reliable["term"]) or "undecided", f"{subject} {verdict}.")


def _replayed(study: Study, values_of: Callable[[Fitted], Values]) -> pd.DataFrame:
    """The usable trials of new sessions like each participant's, played by their best model."""
    task, sessions = study.task, []
    for best in study.best:
        settings, values = task.settings_played(best.unit.trials), best.model.playable(values_of(best))
        for repeat in range(min(math.ceil(_PREDICTED_SESSIONS / len(study.best)), _MOST_SESSIONS_EACH)):
            identity = made_up(task, best.unit.participant, seed_for(study.options.seed, best.unit.label, repeat))
            sessions.append((settings, Person(identity, best.model, values)))
    trials = play_people(task, sessions, study.options.jobs)
    return trials[task.usable(trials)]


def _time_panel(condition: str, colour: str, observed: pd.DataFrame, predicted: pd.DataFrame) -> Panel:
    edges = np.linspace(0, max(observed["rt"].max(), 0.1), 46)

    def shares(trials: pd.DataFrame) -> Histogram:
        times = trials.loc[trials["condition"] == condition, "rt"].dropna()
        return Histogram(edges, np.histogram(times, edges)[0] / max(len(times), 1), colour=colour)

    marks = [shares(observed), replace(shares(predicted), style="dashed")]
    return Panel(marks, "Response time (s)", "Share of trials", condition)


def predictive_checks(
    study: Study, values_of: Callable[[Fitted], Values] = lambda best: best.values, caveat: str = ""
) -> Iterator[Block]:
    observed, predicted = pd.concat([best.unit.trials for best in study.best]), _replayed(study, values_of)
    observed = observed[study.task.usable(observed)]
    panels = curve_panels(study.task.outcomes, study.colours, observed, predicted)
    if "rt" in study.task.outcomes:
        present = set(observed["condition"])
        panels += [_time_panel(name, c, observed, predicted) for name, c in study.colours.items() if name in present]
    yield Heading("Predictive checks")
    caption = f"Data (solid) and new sessions played by each participant's best model (dashed). {caveat}"
    yield Chart("predictions", caption.strip(), panels)
