"""The sections that every task's report has."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ...analysis.lookup import find_models
from ..comparison import best_fits, compare
from ..fitting import parameters
from ..options import Options, fixed_for, problem_of, units_of
from ..page import Page, number, p_value
from ..quality import quality
from ..results import write_table

DECISIVE = 0.95
MOST_PANELS = 60


@dataclass
class Study:
    task: str
    trials: pd.DataFrame
    options: Options
    fits: pd.DataFrame
    regressions: pd.DataFrame
    page: Page

    def __post_init__(self) -> None:
        self.notes, self.fits.attrs = self.fits.attrs["notes"] + self.regressions.attrs["notes"], {}
        self.models = {model.name: model for model in find_models(self.task, self.options.models)}
        self.units = units_of(self.trials, self.options.by)

    def figure(self, name: str, caption: str, *layout: Any) -> Any:
        return self.page.figure(f"{self.task}-{name}", caption, *layout)

    def save(self, name: str, table: pd.DataFrame) -> None:
        write_table(self.page.out / f"{self.task}-{name}.csv", table)

    def each(self, fits: pd.DataFrame) -> Iterator[tuple[Any, pd.DataFrame, Any]]:
        """Each fit with its trials and its problem."""
        fixed = fixed_for(list(self.models.values()), self.options.fix)
        for row in fits.itertuples():
            trials = self.units[(row.participant, row.level) if self.options.by else (row.participant,)]
            yield row, trials, problem_of(trials, str(row.likelihood), self.options, fixed)


def label(row: Any) -> str:
    return f"{row.participant}, {number(row.level)[:24]}" if hasattr(row, "level") else row.participant


def participants(study: Study, notes: list[str]) -> None:
    page, table = study.page, quality(study.trials)
    kinds = {"simulated": " These data are simulated.", "pilot": " These data include pilot sessions."}
    page.findings.append(
        f"{len(table)} participant(s) gave {len(study.trials):,} trials in {table['sessions'].sum()} session(s)."
        + "".join(text for mode, text in kinds.items() if mode in set(study.trials["mode"]))
    )
    if len(flagged := table[table["flags"] != ""]):
        page.findings[-1] += f" {len(flagged)} participant(s) are flagged under data quality, and remain included."
    page.heading("Who and what was included")
    left_out = "Trials with an early key, no key, a broken sound or a clock fault are left out of fits and regressions."
    if study.task != "clicks":
        left_out = "Timeouts and trials with a clock fault are left out of regressions, but teach the models as usual."
    page.text(f"Practice is left out. {left_out}", *notes, *study.notes)
    page.heading("Data quality")
    page.text(
        "Columns count trials. A participant is flagged for a fault on over 10% of trials, one key on over 90%, or "
        "accuracy on easy trials that a binomial test cannot tell from chance. Use --exclude to leave someone out."
    )
    page.table(table)
    study.save("quality", table)


def regressions(study: Study, meanings: dict[str, str]) -> None:
    """`meanings` words each outcome with its unit, and each term."""
    page, table = study.page, study.regressions
    if table.empty:
        return
    page.heading("Regressions")
    page.text(*(f"{outcome}: {own['method'].iloc[0]}." for outcome, own in table.groupby("outcome", sort=False)))
    page.table(table[["outcome", "term", "estimate", "se", "df", "p"]])
    for outcome, own in table[table["term"] != "intercept"].groupby("outcome", sort=False):
        effects = [
            f"{number(abs(row.estimate))} {'higher' if row.estimate > 0 else 'lower'} "
            f"{meanings.get(row.term, f'per unit of {row.term}')} ({p_value(row.p)})"
            for row in own[own["p"] < 0.05].itertuples()
        ]
        verdict = "is " + ", and ".join(effects) if effects else f"shows no reliable effect of {', '.join(own['term'])}"
        page.findings.append(f"{meanings.get(str(outcome), outcome)} {verdict}.")


def verdicts(fits: pd.DataFrame) -> list[str]:
    """What the comparison supports, a sentence for each level."""
    sentences, table = [], compare(fits)
    for _, level in table.groupby("level") if "level" in table else [(None, table)] * bool(len(table)):
        tops = level.loc[level.groupby("criterion")["exceedance"].idxmax()].set_index("criterion")
        people = level.loc[level["criterion"] == "bic", "wins"].sum()
        where = f"Where {level['by'].iloc[0]} is {number(level['level'].iloc[0])}, " if "level" in level else ""
        if level["model"].nunique() == 1:
            continue
        if people == 1:
            best = level[level["wins"] == 1]
            sentence = (
                "the best model is "
                + " and ".join(f"{r.model} by {r.criterion.upper()}" for r in best.itertuples())
                + "."
            )
        else:
            sentence = "the most probable model is " + " and ".join(
                f"{row.model} by {str(row.Index).upper()} (best for {row.wins} of {people}; protected exceedance "
                f"{row.protected_exceedance:.2f})"
                for row in tops.itertuples()
            )
            sentence += "." if tops.loc["bic", "protected_exceedance"] > DECISIVE else ". By BIC that is not decisive."
        if doubtful := level.loc[level["criterion"] == "bic", "doubtful_wins"].sum():
            sentence += f" {doubtful} of the BIC wins rest on a margin smaller than the optimiser's own uncertainty."
        sentences.append(where + sentence if where else sentence[0].upper() + sentence[1:])
    return sentences


def comparison(study: Study, *fits: pd.DataFrame) -> None:
    """One column of panels for each likelihood."""
    page, tables = study.page, [compare(each) for each in fits]
    page.heading("Model comparison")
    if tables[0].empty:
        page.text("A 0/1 loss gives no likelihood to compare models by.")
        return
    keys = [name for name in ("likelihood", "level") if name in tables[0]]
    groups = list(pd.concat(tables).groupby(keys, sort=False))
    caption = "Protected exceedance: the probability that a model is the commonest, allowing that none may be."
    with study.figure("comparison", caption, len(groups), 2, 1.2 + 0.25 * len(study.models)) as panels:
        for axes, (key, group) in zip(panels, groups):
            wide = group.pivot(index="model", columns="criterion", values="protected_exceedance").loc[
                group["model"].unique()
            ]
            for i, criterion in enumerate(wide):
                axes.barh(np.arange(len(wide)) + (i - 0.5) * 0.27, wide[criterion], 0.27, label=str(criterion).upper())
            axes.set_yticks(range(len(wide)), wide.index)
            axes.set(
                title=", ".join(map(number, key))[:60],
                xlim=(0, 1),
                ylim=(len(wide) - 0.4, -0.6),
                xlabel="Protected exceedance",
            )
            axes.legend()
    page.table(pd.concat(tables).drop(columns=["task", "by"], errors="ignore"))
    lonely = ((fits[0]["starts_at_best"] < 2) & (fits[0]["starts"] > 1)).sum()
    page.text(
        f"In {lonely} of {len(fits[0])} fits, fewer than two independent starts reached the best value. A doubtful win "
        "is one that a rival would take if its fit improved by the gap between its best value and its second-best "
        "start. --effort thorough narrows these gaps."
    )


def estimates(study: Study) -> None:
    page = study.page
    page.heading("Parameters of each participant's best model")
    page.text("Best by BIC, with 95% limits. Limits that span a parameter's range mean that the data do not fix it.")
    page.table(parameters(best_fits(study.fits)).drop(columns=["task", "by", "se", "fixed"], errors="ignore"))
    if not study.options.by or study.fits["level"].nunique() < 2:
        return
    model, rows = study.fits.groupby("model")["bic"].sum().idxmin(), []
    for name, own in (
        parameters(study.fits[study.fits["model"] == model]).query("not fixed").groupby("parameter", sort=False)
    ):
        wide = own.pivot(index="participant", columns="level", values="estimate")
        paired = len(wide.dropna()) > len(wide) / 2
        samples = [(wide.dropna() if paired else wide)[level].dropna() for level in wide]
        test = stats.kruskal if not paired else stats.wilcoxon if len(samples) == 2 else stats.friedmanchisquare
        testable = min(map(len, samples)) > 1 and wide.stack().nunique() > 1
        medians = {f"median at {number(level)[:24]}": wide[level].median() for level in wide}
        rows.append(
            {"parameter": name, **medians, "test": test.__name__, "p": test(*samples).pvalue if testable else np.nan}
        )
    table = pd.DataFrame(rows)
    table["p_bonferroni"] = (table["p"] * len(table)).clip(upper=1)
    page.heading(f"Parameters of {model} by {study.options.by}")
    page.table(table)
    study.save("levels", table)
    differing = ", ".join(
        f"{r.parameter} ({p_value(r.p_bonferroni)}, corrected)" for r in table.itertuples() if r.p_bonferroni < 0.05
    )
    page.findings.append(f"In {model}, {differing or 'no parameter reliably'} differs by {study.options.by}.")


def methods(study: Study, task: str, likelihood: str) -> None:
    options, regressed = study.options, study.regressions
    text = f"{task} Data were analysed with choicelab {version('choicelab')}."
    if not study.fits.empty:
        text += (
            f" {study.fits['model'].nunique()} model(s) were fitted to each participant by {likelihood}, from "
            f"{study.fits['starts'].min()} or more independent starts (effort {options.effort}, seed {options.seed}). "
            "They were compared by AIC and BIC, and by random-effects Bayesian model selection with a uniform "
            "Dirichlet prior (Stephan et al., 2009; Rigoux et al., 2014)."
        )
    for outcome, own in regressed.groupby("outcome", sort=False):
        text += (
            f" The outcome {outcome} was regressed on {', '.join(own['term'][1:]) or 'a constant'} "
            f"({own['method'].iloc[0]})."
        )
    if regressed["method"].str.startswith("mixed").any():
        text += (
            " Mixed models were fitted by REML, with t tests on between-participant degrees of freedom for terms "
            "that vary by participant."
        )
    study.page.heading("Methods")
    study.page.text(text)
