"""Which model is best, and what its parameters are."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ..fits_table import best_fits, parameters
from ..inference.comparison import DECISIVE, compare
from ..inference.search import ESTIMATE_DIGITS
from ..output.blocks import Block, Finding, Heading, Table, Text, number, p_value
from ..output.charts import Bars, Chart, Panel
from ..study import Study

MOST_PANELS = 60


def _levels(table: pd.DataFrame) -> list[pd.DataFrame]:
    return [own for _, own in table.groupby("level", sort=False)] if "level" in table else [table]


def _verdict(level: pd.DataFrame) -> Finding:
    """What one level's rows of the comparison support."""
    bic, where = level[level["criterion"] == "bic"], ""
    if "level" in level:
        where = f"{level['by'].iloc[0]} is {number(level['level'].iloc[0])}"
    people, top = bic["wins"].sum(), bic.loc[bic["exceedance"].idxmax()]
    decided = people == 1 or top["protected_exceedance"] > DECISIVE
    if people == 1:
        best = [f"{row.model} by {row.criterion.upper()}" for row in level[level["wins"] == 1].itertuples()]
        sentence = f"the best model is {' and '.join(best)}."
    else:
        best = [
            f"{row.model} by {row.criterion.upper()} (best for {row.wins} of {people}; protected exceedance "
            f"{row.protected_exceedance:.2f})"
            for row in level.loc[level.groupby("criterion")["exceedance"].idxmax()].itertuples()
        ]
        sentence = f"the most probable model is {' and '.join(best)}."
    if not decided:
        sentence += " By BIC that is not decisive."
    answer = top["model"] if decided else "undecided"
    if where:
        return Finding(f"model where {where}", answer, f"Where {where}, {sentence}")
    return Finding("model", answer, sentence[0].upper() + sentence[1:])


def comparison_chart(name: str, table: pd.DataFrame) -> Chart:
    panels = []
    for level in _levels(table):
        wide = level.pivot(index="model", columns="criterion", values="protected_exceedance").loc[
            level["model"].unique()
        ]
        bars = Bars(
            list(wide.index), {criterion.upper(): wide[criterion].to_numpy() for criterion in wide}, horizontal=True
        )
        title = f"The {level['likelihood'].iloc[0]} likelihood"
        if "level" in level:
            title += f"; {level['by'].iloc[0]} {number(level['level'].iloc[0])}"
        panels.append(Panel([bars], "Protected exceedance", title=title[:60], xlim=(0, 1)))
    caption = "Protected exceedance: the probability that a model is the commonest, allowing that none may be."
    return Chart(name, caption, panels, columns=2, height=1.2 + 0.25 * table["model"].nunique())


def comparison(study: Study) -> Iterator[Block]:
    fits, table = study.fits, compare(study.fits)
    yield Heading("Model comparison")
    if table.empty:
        yield Text("A 0/1 loss gives no likelihood to compare models by.")
        return
    if table["model"].nunique() > 1:
        caveat = study.best[0].likelihood().caveat
        for verdict in map(_verdict, _levels(table)):
            yield Finding(verdict.question, verdict.answer, f"{verdict.sentence} {caveat}".strip())
        yield comparison_chart("comparison", table)
        yield Table(table.drop(columns=["task", "by"], errors="ignore"))
    else:
        yield Text(f"Only {table['model'].iloc[0]} was fitted, so there is nothing to compare.")
    lonely = ((fits["starts_at_best"] < 2) & (fits["starts"] > 1)).sum()
    yield Text(
        f"In {lonely} of {len(fits)} fits, fewer than two independent starts reached the best value. Even where "
        "they agree a search can miss it, so try another --seed, or --effort thorough, before relying on a close win."
    )


def estimates(study: Study) -> Iterator[Block]:
    yield Heading("Parameters of each participant's best model")
    yield Text("Best by BIC, with 95% limits. Limits that span a parameter's range mean that the data do not fix it.")
    best = parameters(best_fits(study.fits))
    if 2 * (at_bound := best["at_bound"].sum()) >= (free := (~best["fixed"]).sum()) > 0:
        yield Finding(
            "estimates at a bound",
            f"{at_bound} of {free}",
            f"{at_bound} of the best models' {free} estimates lie at a bound of their range. These models may not suit "
            "the data, or a likelihood may be wrong; `choicelab recover` tests that.",
        )
    hidden = ["task", "participant_id", "by", "se", "fixed"]
    yield Table(best.drop(columns=hidden, errors="ignore"), digits=ESTIMATE_DIGITS)


def level_test(wide: pd.DataFrame) -> tuple[str, float]:
    """A rank test of participants × levels, paired if most people have every level. Its name, and p."""
    from scipy import stats

    paired = len(wide.dropna()) > len(wide) / 2
    samples = [(wide.dropna() if paired else wide)[level].dropna() for level in wide]
    test = stats.kruskal
    if paired:
        test = stats.wilcoxon if len(samples) == 2 else stats.friedmanchisquare
    testable = min(map(len, samples)) > 1 and wide.stack().nunique() > 1
    return test.__name__, test(*samples).pvalue if testable else np.nan


def differences_by_level(study: Study) -> Iterator[Block]:
    fits, by = study.fits, study.options.by
    if not by or fits["level"].nunique() < 2:
        return
    model, rows = fits.groupby("model")["bic"].sum().idxmin(), []
    for name, own in parameters(fits[fits["model"] == model]).query("not fixed").groupby("parameter", sort=False):
        wide = own.pivot(index="participant", columns="level", values="estimate")
        test, p = level_test(wide)
        medians = {f"median at {number(level)[:24]}": wide[level].median() for level in wide}
        rows.append({"parameter": name, **medians, "test": test, "p": p})
    table = pd.DataFrame(rows, columns=None if rows else ["parameter", "p"])
    table["p_bonferroni"] = (table["p"] * len(table)).clip(upper=1)
    yield Heading(f"Parameters of {model} by {by}")
    yield Table(table, "levels")
    differing = table[table["p_bonferroni"] < 0.05]
    named = ", ".join(f"{row.parameter} ({p_value(row.p_bonferroni)}, corrected)" for row in differing.itertuples())
    sentence = f"In {model}, {named or 'no parameter reliably'} differs by {by}."
    if table["p"].isna().all():
        sentence = f"The parameters of {model} could not be tested by {by}: a level has fewer than two people."
    yield Finding(f"parameters by {by}", ", ".join(differing["parameter"]) or "undecided", sentence)
