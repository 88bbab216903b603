"""Which model is best, and what its parameters are."""

from collections.abc import Iterator

import pandas as pd

from ..fits_table import best_fits, parameters
from ..inference.comparison import compare
from ..inference.search import ESTIMATE_DIGITS
from ..output.blocks import Block, Finding, Heading, Table, Text, number
from ..output.charts import Bars, Chart, Panel
from ..study import Study
from .verdict import Verdict

MOST_PANELS = 60
_MOST_LEVELS = 4


def _levels(table: pd.DataFrame) -> list[pd.DataFrame]:
    return [own for _, own in table.groupby("level", sort=False)] if "level" in table else [table]


def verdicts(study: Study) -> Iterator[Finding]:
    """Which model is best, over all and at each level of `by`."""
    if len(study.request.models) < 2 or compare(study.fits).empty:
        return
    question, by, caveat = study.task.model_question, study.request.by, study.best[0].likelihood().caveat
    families = {model.name: model.name for model in study.request.models}
    verdict = Verdict.of(study, families)
    yield Finding(question, verdict.answer, f"{verdict.sentence('model')} {caveat}".strip())
    if by and by == study.options.by and study.trials[by].nunique() <= _MOST_LEVELS:
        for level in dict.fromkeys(each.unit.level for each in study.fitted):
            verdict = Verdict.of(study, families, [each for each in study.sound if each.unit.level == level])
            where = f"{by} is {number(level)}"
            yield Finding(f"{question} where {where}", verdict.answer, f"Where {where}: {verdict.sentence('model')}")
    if failed := [f"{model.name} ({own.fault})" for model, own in study.populations.items() if own.fault]:
        sentence = f"No finding rests on these hierarchical fits, which failed their checks: {'; '.join(failed)}."
        yield Finding("fits that failed", str(len(failed)), f"{sentence} Try --effort thorough.")


def comparison_chart(name: str, table: pd.DataFrame) -> Chart:
    panels = []
    for level in _levels(table)[:MOST_PANELS]:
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
    if study.populations:
        yield Text("A shrunken estimate also draws on the other participants, and is usually nearer the truth.")
    best = parameters(best_fits(study.fits))
    if 2 * (at_bound := best["at_bound"].sum()) >= (free := (~best["fixed"]).sum()) > 0:
        yield Finding(
            "estimates at a bound",
            f"{at_bound} of {free}",
            f"{at_bound} of the best models' {free} estimates lie at a bound of their range. These models may not suit "
            "the data, or a likelihood may be wrong; `choicelab recover` tests that.",
        )
    hidden = ["task", "participant_id", "by", "se", "fixed", "shrunken_se"]
    yield Table(best.drop(columns=hidden, errors="ignore"), digits=ESTIMATE_DIGITS)
