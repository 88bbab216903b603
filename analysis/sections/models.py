"""Which model is best, and what its parameters are."""

import math
from collections.abc import Iterator

import pandas as pd

from ..fits_table import best_fits, parameters
from ..fitting import Fitted
from ..inference.comparison import compare
from ..inference.search import ESTIMATE_DIGITS
from ..output.blocks import Block, Finding, Heading, Table, Text
from ..output.charts import GREYS, Bars, Chart, Panel
from ..output.words import listing
from ..study import Study
from .verdict import Verdict

MOST_PANELS = 60
_MOST_LEVELS, _PERFECT_NATS = 4, 0.02


def _levels(table: pd.DataFrame) -> list[pd.DataFrame]:
    return [own for _, own in table.groupby("level", sort=False)] if "level" in table else [table]


def _level_names(study: Study) -> dict[object, str]:
    return {each.unit.level: each.unit.level_name for each in study.fitted}


def _too_good(fitted: Fitted, study: Study) -> bool:
    """Choices cannot be predicted this well. Only a density of response times could give such a likelihood."""
    if fitted.model.built_in or fitted.fit.nll > _PERFECT_NATS * fitted.n_trials:
        return False
    slower = study.task.data(fitted.unit.trials.assign(rt=fitted.unit.trials["rt"] * 1.1), study.own_options)
    return math.isclose(fitted.model.likelihood(slower, fitted.problem.fixed).nll(fitted.values), fitted.fit.nll)


def verdicts(study: Study) -> Iterator[Finding]:
    """Which model is best, over all and at each level of `by`."""
    if perfect := list(dict.fromkeys(each.model.name for each in study.fitted if _too_good(each, study))):
        sentence = (
            f"Some fits of {listing(perfect)} predict choices all but perfectly, or better, which is hardly possible."
        )
        advice = (
            "Does the model read the response that it predicts, or give probabilities in place of their logarithms?"
        )
        yield Finding("too good", str(len(perfect)), sentence, caveat=True, advice=advice)
    if len(study.request.models) < 2 or compare(study.fits).empty:
        return
    question, by, caveat = study.task.model_question, study.request.by, study.best[0].likelihood().caveat
    families = {model.name: model.name for model in study.request.models}
    yield Verdict.of(study, families).finding(question, "model", "Which model describes the data best?")
    if by and by == study.options.by and study.trials[by].nunique() <= _MOST_LEVELS:
        for level, name in _level_names(study).items():
            verdict = Verdict.of(study, families, [each for each in study.sound if each.unit.level == level])
            yield verdict.finding(f"{question} where {by} is {name}", f"model for {by.replace('_', ' ')} {name}", "")
    if caveat:
        yield Finding("likelihood", study.best[0].likelihood().name, caveat, caveat=True)
    if failed := [f"{model.name} ({own.fault})" for model, own in study.populations.items() if own.fault]:
        sentence = f"No finding rests on these hierarchical fits, which failed their checks: {'; '.join(failed)}."
        yield Finding("fits that failed", str(len(failed)), sentence, caveat=True, advice="Try --effort thorough.")


def comparison_chart(name: str, table: pd.DataFrame) -> Chart:
    panels = []
    for level in _levels(table)[:MOST_PANELS]:
        wide = level.pivot(index="model", columns="criterion", values="protected_exceedance").loc[
            level["model"].unique()
        ]
        bars = Bars(
            list(wide.index),
            {c.upper() if len(c) == 3 else c: wide[c].to_numpy() for c in wide},
            horizontal=True,
            colours=GREYS,
        )
        title = f"{level['by'].iloc[0]} {level['level'].iloc[0]}" if "level" in level else ""
        panels.append(Panel([bars], "Protected exceedance", title=title, xlim=(0, 1)))
    caption = "Protected exceedance: the probability that a model is the commonest, allowing that none may be."
    return Chart(name, caption, panels, columns=2, height=1.2 + 0.25 * table["model"].nunique())


def comparison(study: Study) -> Iterator[Block]:
    fits, table = study.fits, compare(study.fits)
    if "level" in table:
        table["level"] = table["level"].map(_level_names(study))
    yield Heading("Model comparison")
    if table.empty:
        yield Text("A 0/1 loss gives no likelihood to compare models by.")
        return
    if table["model"].nunique() > 1:
        yield comparison_chart("comparison", table)
        yield Table(table.drop(columns=["task", "by", "likelihood"], errors="ignore"))
    else:
        yield Text(f"Only {table['model'].iloc[0]} was fitted, so there is nothing to compare.")
    lonely = (fits["starts_at_best"] < 2).sum()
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
            "the data, or a likelihood may be wrong.",
            caveat=True,
            advice="`choicelab recover` tests that.",
        )
    if "level" in best:
        best["level"] = best["level"].map(_level_names(study))
    hidden = ["task", "participant_id", "by", "se", "fixed", "shrunken_se"]
    yield Table(best.drop(columns=hidden, errors="ignore"), digits=ESTIMATE_DIGITS)
