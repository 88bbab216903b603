"""What people did."""

import re
from collections.abc import Iterator, Mapping

import pandas as pd

from ..inference.regression import FEWEST_FOR_MIXED, PROPORTIONS
from ..output.blocks import Block, Finding, Heading, Table, Text, number, p_value
from ..output.charts import Chart, Panel, mean_line
from ..study import Study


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


def curves_by_group(study: Study) -> Iterator[Block]:
    if not (column := study.grouping):
        return
    panels = []
    for condition, own in study.usable.groupby("condition"):
        # Blocks are numbered on across sessions, and visits should lie over each other.
        own = own.assign(block=own["block"] - own.groupby(["participant", column])["block"].transform("min") + 1)
        for outcome, title in study.task.outcomes.items():
            lines = [
                mean_line(part, "block", outcome, f"{column} {number(level)[:24]}", study.group_colours[level])
                for level, part in own.groupby(column)
            ]
            panels.append(Panel(lines, "Block", title, str(condition)))
    yield Heading(f"Behaviour by {column}")
    yield Chart("groups", "Means ±1 SE.", panels, columns=max(len(study.task.outcomes), 2))


def regressions(study: Study) -> Iterator[Block]:
    table, task = study.regressions, study.task
    if table.empty:
        return
    yield Heading("Regressions")
    for outcome, own in table.groupby("outcome", sort=False):
        yield Text(f"{outcome}: {own['method'].iloc[0]}.")
    yield Table(table[["outcome", "term", "estimate", "se", "df", "p", "p_holm"]])
    yield Text(f"The findings use p holm, which is corrected for these {table['p_holm'].count()} tests.")
    first, *others = sorted(study.usable["condition"].unique())
    wording = {f"condition[T.{name}]": f"in condition {name} than in {first}" for name in others}
    wording |= {"block": "with each block", **task.wording}
    for outcome, own in table[table["term"] != "intercept"].groupby("outcome", sort=False):
        reliable = own[own["p_holm"] < 0.05]
        effects = [
            f"{number(abs(row.estimate))} {'higher' if row.estimate > 0 else 'lower'} "
            f"{wording.get(row.term, f'per unit of {row.term}')} ({p_value(row.p_holm)}, corrected)"
            for row in reliable.itertuples()
        ]
        terms = ", ".join(dict.fromkeys(re.sub(r"\[T\..*?\]", "", term) for term in own["term"]))
        verdict = "is " + ", and ".join(effects) if effects else f"shows no reliable effect of {terms}"
        subject = task.outcomes.get(outcome, outcome)
        if outcome in study.usable and study.usable[outcome].dropna().isin([0, 1]).all():
            subject += " (as a proportion)" if PROPORTIONS in own["method"].iloc[0] else " (log odds)"
        answer, sentence = ", ".join(reliable["term"]) or "undecided", f"{subject} {verdict}."
        if (people := own["n_participants"].iloc[0]) < FEWEST_FOR_MIXED:
            sentence += f" This describes the trials of {people} participant(s), and says nothing of other people."
        if own["p"].isna().any():
            sentence += f" Too few people bear on {', '.join(own.loc[own['p'].isna(), 'term'])} to test it."
        yield Finding(f"effects on {outcome}", answer, sentence)
