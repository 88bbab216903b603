"""What the regressions say."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..inference.regression import FEWEST_FOR_MIXED, PROPORTIONS
from ..output.blocks import Block, Finding, Heading, Table, Text
from ..output.words import apa_p, capital, count, figure, interval, listing, without_unit
from ..study import Study
from .terms import Phrasing
from .verdict import UNDECIDED

_LEVEL = 0.05


def name_and_unit(study: Study, outcome: str) -> tuple[str, str]:
    return without_unit(study.task.outcomes.get(outcome, outcome.replace("_", " ")))


def regressed(study: Study, table: pd.DataFrame) -> tuple[str, str]:
    """The same for one outcome's rows of a regression, on the scale that it had there."""
    name, unit = name_and_unit(study, table["outcome"].iloc[0])
    method = table["method"].iloc[0]
    return name, "" if PROPORTIONS in method else " log odds" if method.startswith("logistic") else unit


def statistics(row: pd.Series, p: str = "p_holm") -> str:
    test = f"t({row['df']:.0f}) = {figure(row['estimate'] / row['se'])}, {apa_p(row[p])}"
    return f"b = {figure(row['estimate'])}, {interval(row['low'], row['high'])}, {test}"


def _reversed_alone(study: Study, row: pd.Series) -> bool:
    """Whether the outcome goes the other way with this column when nothing else is held equal."""
    if not {row["outcome"], row["term"]} <= set(study.usable.select_dtypes("number")):
        return False
    return study.usable[row["outcome"]].corr(study.usable[row["term"]]) * row["estimate"] < 0


def _effect(study: Study, phrasing: Phrasing, row: pd.Series, subject: str, unit: str) -> str:
    equal = phrasing.other_things_equal(row["term"])
    claim = phrasing.claim(row["term"], subject, row["estimate"], unit) + equal
    limits = phrasing.limits(row["term"], row["estimate"], row["low"], row["high"])
    sentence = f"{capital(claim)} ({limits}, {apa_p(row['p_holm'])})."
    if equal and phrasing.stands_alone(row["term"]) and _reversed_alone(study, row):
        sentence += " With nothing held equal, it goes the other way."
    return sentence


def _finding(study: Study, own: pd.DataFrame) -> Finding:
    (subject, unit), phrasing = regressed(study, own), Phrasing(own["term"], study.usable, study.task.wording)
    outcome, own = own["outcome"].iloc[0], own[own["term"] != "intercept"]
    clear, untested = own["p_holm"] < _LEVEL, own["p"].isna()
    sentences = [_effect(study, phrasing, row, subject, unit) for _, row in own[clear].iterrows()]
    shown = set(map(phrasing.qualified, own.loc[clear, "term"]))  # a factor with one clear level has an effect
    if unclear := [
        n for n in dict.fromkeys(map(phrasing.qualified, own.loc[~clear & ~untested, "term"])) if n not in shown
    ]:
        equal = ", with the other terms held equal" if len(own) > 1 else ""
        sentences.append(f"No effect on {subject} is shown for {listing(unclear, 'or')}{equal}.")
    if untested.any():
        sentences.append(f"Too few people bear on {listing(phrasing.nouns(own.loc[untested, 'term']))} for a test.")
    if (people := own["n_participants"].iloc[0]) < FEWEST_FOR_MIXED:
        sentences.append(
            f"This describes the trials of {count(people, 'participant')}, and says nothing of other people."
        )
    answer = ", ".join(own.loc[clear, "term"]) or UNDECIDED
    return Finding(f"effects on {outcome}", answer, " ".join(sentences), f"What does {subject} depend on?")


def paragraphs(study: Study) -> Iterator[str]:
    """Every term of every regression, in APA style."""
    for _, own in study.regressions.groupby("outcome", sort=False):
        (subject, unit), phrasing = regressed(study, own), Phrasing(own["term"], study.usable, study.task.wording)
        sentences = []
        for _, row in own[(own["term"] != "intercept") & own["p"].notna()].iterrows():
            clear = bool(row["p_holm"] < _LEVEL)
            claim = phrasing.claim(row["term"], subject, row["estimate"], unit, "was", sized=clear)
            opening = capital(claim) if clear else f"There was no clear evidence that {claim}"
            sentences.append(f"{opening}{phrasing.other_things_equal(row['term'])}, {statistics(row)}.")
        if sentences:
            yield " ".join(sentences)
    if (tests := study.regressions["p_holm"].count()) > 1:
        yield f"These p values are corrected for {tests} tests."


def regressions(study: Study) -> Iterator[Block]:
    table = study.regressions
    if table.empty:
        return
    yield Heading("Regressions")
    for outcome, own in table.groupby("outcome", sort=False):
        yield Text(f"{capital(name_and_unit(study, outcome)[0])}: {own['method'].iloc[0]}.")
        if np.any(own["term"] != "intercept"):
            yield _finding(study, own)
    caption = (
        f"The findings use p holm, which is corrected for {count(table['p_holm'].count(), 'test')}. The 95% limits are "
        "not."
    )
    yield Table(table[["outcome", "term", "estimate", "low", "high", "se", "df", "p", "p_holm"]], caption=caption)
