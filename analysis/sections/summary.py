"""A Results section to paste into a paper."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ...stimuli.errors import ChoicelabError
from ..inference.comparison import compare
from ..inference.hierarchy.effects import INTERCEPT
from ..inference.regression import regression
from ..output.blocks import Block, Finding, Heading, Table, Text
from ..output.words import figure, interval, level_names, level_of, listing
from ..study import Study
from . import population, regressions
from .regressions import name_and_unit, regressed, statistics
from .terms import Phrasing

_CRITERIA = {
    "aic": ("AIC", -2),
    "bic": ("BIC", -2),
    "evidence": ("log evidence", 1),
    "held-out": ("held-out log-likelihood", 1),
}


def _cells(study: Study) -> Iterator[tuple[dict[str, str], pd.DataFrame]]:
    """The usable trials of each condition and group, with their names."""
    keys = ["condition", *study.factors]
    names = {key: level_names(study.usable[key]) for key in keys}
    for levels, own in study.usable.groupby(keys):
        yield {key: names[key][level] for key, level in zip(keys, levels)}, own


def _place(study: Study, cell: dict[str, str]) -> str:
    condition = f" in {cell['condition']} trials" if study.usable["condition"].nunique() > 1 else ""
    levels = " with ".join(level_of(name, cell[name]) for name in study.factors)
    return condition + (f" {'for' if condition else 'in'} {levels}" if levels else "")


def _means(study: Study) -> Iterator[Block]:
    rows, sentences, alone = [], [], study.usable["participant"].nunique() == 1
    for outcome in study.task.outcomes:
        (name, unit), parts = name_and_unit(study, outcome), []
        for cell, own in _cells(study):
            values = own[outcome].dropna() if alone else own.groupby("participant")[outcome].mean().dropna()
            if len(values):
                mean, sd = float(values.mean()), float(values.std())
                rows.append(cell | {"outcome": outcome, "mean": mean, "sd": sd, "n": len(values)})
                parts.append(
                    f"{figure(mean)}{unit}" + (f" (SD = {figure(sd)})" if len(values) > 1 else "") + _place(study, cell)
                )
        sentences += [f"Mean {name} was {listing(parts)}."] if parts else []
    if rows:
        over = "trials" if alone else "participants"
        yield Text(" ".join([*sentences, f"Means and SDs are over {over}."]))
        yield Table(pd.DataFrame(rows), "means", caption=f"Means and SDs over {over}")


def _slopes(study: Study) -> Iterator[Block]:
    rows, sentences = [], []
    # Blocks are numbered on across visits, and a later visit must not pass for a slope.
    since_first = study.trials["block"] - study.trials.groupby(["participant", *study.factors])["block"].transform(
        "min"
    )
    for outcome in study.task.outcomes:
        parts, name = [], ""
        for cell, own in _cells(study):
            try:
                table = regression(own.assign(block=since_first[own.index]), f"{outcome} ~ block")
            except (ChoicelabError, np.linalg.LinAlgError):  # such as one block, or no errors
                continue
            (name, unit), slope = regressed(study, table), table.iloc[1]
            if pd.notna(slope["p"]):
                rows.append(cell | slope[["outcome", "estimate", "low", "high", "df", "p", "method"]].to_dict())
                parts.append(
                    f"{figure(slope['estimate'])}{unit}{_place(study, cell)} "
                    f"({statistics(slope, 'p').partition(', ')[2]})"
                )
        sentences += [f"With each block, {name} changed by {listing(parts)}."] if parts else []
    if rows:
        yield Text(
            " ".join([*sentences, "Each of these slopes is from its own trials alone, and its p is uncorrected."])
        )
        yield Table(pd.DataFrame(rows), "slopes", shown=False)


def _differences(study: Study) -> Iterator[Block]:
    table = compare(study.fits)
    if table.empty or table["model"].nunique() < 2:
        return
    if "failed" in table:
        table = table[table["failed"].fillna("") == ""]
    totals, columns, sentences = table.groupby(["criterion", "model"], sort=False)["log_evidence"].sum(), {}, []
    for criterion in table["criterion"].unique():
        (name, factor), ranked = _CRITERIA[criterion], totals[criterion].sort_values(ascending=False)
        columns[f"delta_{name.lower().replace(' ', '_').replace('-', '_')}"] = factor * (ranked - ranked.iloc[0]) + 0.0
        if len(ranked) > 1:
            lead = figure(abs(factor) * (ranked.iloc[0] - ranked.iloc[1]))
            sentences.append(f"by {name}, {ranked.index[0]} (ahead of {ranked.index[1]} by {lead})")
    summed = "Summed over participants, the" if study.fits["participant"].nunique() > 1 else "The"
    yield Text(f"{summed} best model was, {'; '.join(sentences)}.")
    differences = pd.DataFrame(columns).sort_values(list(columns)[1]).rename_axis("model").reset_index()
    yield Table(differences, "differences", caption="Each model's summed criteria, less the best model's")


def _parameters(study: Study) -> Iterator[Block]:
    if best := population.best(study):
        model, found = best
        parts = [
            f"{population.in_words(study, name)} {figure(mean.estimate)}, {interval(mean.low, mean.high)}, "
            f"SD = {figure(found.group[name, 'sd'].estimate)}"
            for (name, term), mean in found.group.items()
            if term == INTERCEPT
        ]
        where = Phrasing([term for _, term in population.effects_of(found)], study.trials, {}).baseline()
        note = f" Where a parameter has effects, its mean is that {where}." if where else ""
        yield Text(f"In the {model.name} model, the population's means were: {'; '.join(parts)}.{note}")
    elif len(study.best) == 1:
        (only,) = study.best
        limits = {name: f", {interval(own.low, own.high)}" for name, own in only.fit.intervals.items()}
        shown = [name for name in only.values if name not in only.likelihood().idle]
        parts = [
            f"{population.in_words(study, name)} {figure(only.values[name])}{limits.get(name, '')}" for name in shown
        ]
        yield Text(f"The estimates of the {only.model.name} model were: {'; '.join(parts)}.")


def results(study: Study, who: Sequence[Finding], answers: Sequence[Finding]) -> Iterator[Block]:
    yield Heading("Results, to paste")
    yield Text(" ".join(finding.sentence for finding in who))
    if len(study.usable):
        yield from _means(study)
        yield from map(Text, regressions.paragraphs(study))
        yield from _slopes(study)
    if answers:
        yield Text(" ".join(finding.sentence for finding in answers))
    if study.fitted:
        yield from _differences(study)
        yield from _parameters(study)
