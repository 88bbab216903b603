"""The paper's question: do people tune their discount to the hazard rate?"""

from collections.abc import Iterator, Sequence
from typing import cast

import numpy as np
import pandas as pd

from ...models.clicks import Observer
from ...models.clicks.model import TUNING
from ...models.clicks.optimal import Sample
from ...models.parameter import Values
from ..fitting import Fitted
from ..inference.hierarchy.effects import Estimate
from ..output.blocks import Block, Finding, Heading, Table
from ..output.charts import Chart, Line, Panel
from ..output.words import figure, interval
from ..sections.verdict import UNDECIDED
from ..study import Study
from .trials import block_hazards

_TITLE = "Do people tune their discount to the hazard rate?"
_SAMPLE_CLICKS, _MOST_HAZARDS = 600_000, 6
_SLIGHT = 0.25  # of the optimal tuning


def _best_model(study: Study) -> list[Fitted]:
    """The fits of the best supported observer that can tune."""
    able = [each for each in study.sound if cast(Observer, each.model).can_tune]
    name = study.log_evidence(able).sum().idxmax() if able else None
    return [each for each in able if each.model.name == name]


def _over_people(slopes: Sequence[float]) -> Estimate:
    from scipy.stats import t

    if len(slopes) < 2 or np.ptp(slopes) < 1e-6:  # as when all lie at a bound
        return Estimate()
    mean, se = float(np.mean(slopes)), float(np.std(slopes, ddof=1) / np.sqrt(len(slopes)))
    reach = float(t.ppf(0.975, len(slopes) - 1)) * se
    return Estimate(mean, se, mean - reach, mean + reach)


def _between_units(fits: Sequence[Fitted], hazards: pd.Series) -> Estimate:
    """Where each hazard rate was fitted apart."""
    rows = [(f.unit.participant, hazards[f.unit.trials.index].mean(), f.values["discount"]) for f in fits]
    people = pd.DataFrame(rows, columns=["participant", "hazard", "discount"]).dropna().groupby("participant")
    return _over_people(
        [np.polyfit(own["hazard"], own["discount"], 1)[0] for _, own in people if np.ptp(own["hazard"])]
    )


def _tuning(fits: Sequence[Fitted], hazards: pd.Series) -> Estimate:
    showing = [each for each in fits if TUNING.name not in each.likelihood().idle]
    if not showing:
        return Estimate() if "discount" in fits[0].problem.fixed else _between_units(fits, hazards)
    if membership := fits[0].membership:
        return membership.population.overall_mean(TUNING.name)
    if len(showing) == 1 and TUNING.name in showing[0].fit.intervals:
        return Estimate(showing[0].values[TUNING.name], *showing[0].fit.intervals[TUNING.name])
    own = pd.Series([each.values[TUNING.name] for each in showing], [each.unit.participant for each in showing])
    return _over_people(own.groupby(level=0).mean().tolist())


def _best_discount(observer: Observer, values: Values, trials: pd.DataFrame, hazard: float) -> float:
    """The one at which this observer, with all else as it is, would be right most often on trials like these."""
    from scipy.optimize import minimize_scalar

    high, low = trials[["rate_high", "rate_low"]].median()
    count = int(_SAMPLE_CLICKS / ((high + low) * trials["duration"].mean()))
    sample = Sample.draw(high, low, hazard, (trials["duration"].min(), trials["duration"].max()), count, 0)
    discount = observer.discount

    def errors(x: float) -> float:
        right = observer.probability(sample.trains, values | {"discount": discount.from_scale(x)})
        return float(np.abs(sample.right - right).mean())

    limits = discount.to_scale(discount.clipped(0)), discount.to_scale(discount.high)
    return discount.from_scale(minimize_scalar(errors, bounds=limits, options={"xatol": 0.01}).x)


def _optimal(study: Study, fits: Sequence[Fitted], hazards: pd.Series) -> pd.Series:
    """For some of the hazard rates; none if that cannot be worked out."""
    observer, trials = cast(Observer, fits[0].model), study.trials[hazards.notna()]
    if (
        observer.uses_columns
        or observer in study.request.noisy
        or trials[["rate_high", "rate_low"]].isna().any(axis=None)
    ):
        return pd.Series(dtype=float)
    typical = pd.DataFrame([each.values for each in fits]).median().to_dict()
    levels = np.unique(np.quantile(hazards.dropna().unique(), np.linspace(0, 1, _MOST_HAZARDS), method="nearest"))
    return pd.Series({hazard: _best_discount(observer, typical, trials, hazard) for hazard in levels.tolist()})


def _finding(name: str, found: Estimate, best: float) -> Finding:
    if found.low > 0:
        answer, opening = "yes", "People tune their discount to the hazard rate."
    elif found.high < 0:
        answer, opening = "reversed", "People discount less where the hazard rate is higher."
    elif found.high < _SLIGHT * best:
        answer, opening = "no", f"People tune their discount by less than {_SLIGHT:.0%} of what would be best."
    else:
        answer, opening = UNDECIDED, "Whether people tune their discount to the hazard rate is undecided."
    size = f"In the {name} model, it changes by {figure(found.estimate)} for each swap per second"
    beside = "" if np.isnan(best) else f", where the optimal tuning is {figure(best)}"
    sentence = f"{opening} {size} ({interval(found.low, found.high)}){beside}."
    advice = "More trials, or hazard rates further apart, would help." if answer == UNDECIDED else ""
    return Finding("tuning", answer, sentence, _TITLE, advice=advice)


def tuning(study: Study) -> Iterator[Block]:
    hazards = block_hazards(study.trials)
    if hazards.isna().all() or TUNING.name in study.request.fixed or not (fits := _best_model(study)):
        return
    if np.isnan((found := _tuning(fits, hazards)).low):
        sentence = "Whether the discount is tuned to the hazard rate was not tested."
        advice = "That takes a free discount, a smooth likelihood and, for one person, a fit without --by."
        yield Finding("tuning", UNDECIDED, sentence, _TITLE, advice=advice)
        return
    optimal = _optimal(study, fits, hazards)
    best = np.polyfit(optimal.index, optimal, 1)[0] if len(optimal) else np.nan
    yield _finding(fits[0].model.name, found, best)

    levels = optimal.index.to_numpy() if len(optimal) else np.sort(hazards.dropna().unique())
    middle = np.mean([each.values["discount"] for each in fits])
    fitted = middle + found.estimate * (levels - hazards.dropna().unique().mean())
    lines = [Line(levels, fitted, "participants", "black", marker="o")]
    if len(optimal):
        lines.append(Line(levels, optimal.to_numpy(), "optimal", "#888888", "dotted", "o"))
    caption = (
        f"The discount in {fits[0].model.name}, as a straight line in the hazard rate. The optimal one makes an "
        "observer with the median person's other parameters most accurate."
    )
    yield Heading(_TITLE)
    yield Chart("tuning", caption, [Panel(lines, "Hazard rate (1/s)", "Discount (1/s)")])
    yield Table(pd.DataFrame([found._asdict() | {"optimal": best}]), "tuning", shown=False)
