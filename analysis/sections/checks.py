"""Predictive checks: what the fitted models do in the participants' place, and where that is not what people did."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pandas as pd

from ...experiments.agents import Person
from ...models.parameter import Values
from ..fitting import Fitted
from ..output.blocks import Block, Finding, Heading, Table, Text
from ..output.charts import Chart, Histogram, Panel
from ..output.words import figure, without_unit
from ..study import Study
from ..task import Task
from ..trials import made_up, play_people
from ..work import seed_for
from .behaviour import curve_panels

_SESSIONS, _FEWEST_EACH, _MOST_EACH = 100, 2, 20
_FALSE_ALARMS = 0.05  # over all the features together
_MOST_NAMED = 4
_TITLE = "Do the models describe the data?"
_ENDS = 1 / 8  # of the blocks: those that stand for the start of a session, and for its end


@dataclass(frozen=True)
class Feature:
    """A number for one person's trials of one condition."""

    name: str
    of: Callable[[pd.DataFrame], float]
    with_misses: bool = False  # whether it is given the trials that are not usable too
    unit: str = ""


Replays = Mapping[Fitted, Sequence[pd.DataFrame]]


def replayed(study: Study, values_of: Callable[[Fitted], Values] = lambda best: best.values) -> Replays:
    """New sessions like each participant's, played by their best model with none of their responses."""
    task, sessions = study.task, []
    repeats = min(max(math.ceil(_SESSIONS / len(study.best)), _FEWEST_EACH), _MOST_EACH)
    for best in study.best:
        visits = [task.settings_played(own) for _, own in best.unit.trials.groupby("session")]
        values = best.model.playable(values_of(best))
        for repeat, (number, settings) in product(range(repeats), enumerate(visits, 1)):
            seed = seed_for(study.options.seed, best.unit.label, repeat, number)
            name = f"{best.unit.participant[:20]}-{len(sessions) - number + 1}"  # each replay is a person of its own
            sessions.append((settings, Person(made_up(task, name, seed, number), best.model, values)))
    played = [own for _, own in play_people(task, sessions, study.options.jobs).groupby("participant", sort=False)]
    return {
        best: [own.assign(participant=best.unit.participant) for own in played[i * repeats : (i + 1) * repeats]]
        for i, best in enumerate(study.best)
    }


def _change(trials: pd.DataFrame, outcome: str) -> float:
    blocks, values = trials["block"].to_numpy(), trials[outcome]
    span = _ENDS * (blocks.max() - blocks.min() + 1)
    return values[blocks > blocks.max() - span].mean() - values[blocks < blocks.min() + span].mean()


def outcome_features(outcomes: Mapping[str, str]) -> list[Feature]:
    features = []
    for outcome, title in outcomes.items():
        title, unit = without_unit(title)
        features.append(Feature(f"mean {title}", lambda trials, name=outcome: trials[name].mean(), unit=unit))
        features.append(
            Feature(f"change in {title} over the session", lambda t, name=outcome: _change(t, name), unit=unit)
        )
    return features


def _measured(task: Task, features: Sequence[Feature], trials: pd.DataFrame) -> pd.Series:
    found = {}
    for condition, own in trials.groupby("condition"):
        usable = own[task.usable(own)]
        for feature in features if len(usable) > 2 else []:
            found[condition, feature.name] = feature.of(own if feature.with_misses else usable)
    return pd.Series(found, dtype=float)


def feature_table(task: Task, features: Sequence[Feature], replays: Replays) -> pd.DataFrame:
    """Each feature's mean over people, beside the range in which the models put such a mean."""
    from scipy.special import stdtrit

    people = []
    for best, sessions in replays.items():
        again = pd.DataFrame([_measured(task, features, session) for session in sessions])
        observed = _measured(task, features, best.unit.trials)
        # What is compared is one session's value and the mean of several, and both vary.
        variance = again.var() * (1 + 1 / again.count())
        columns = {"data": observed, "models": again.mean(), "variance": variance, "df": again.count() - 1}
        people.append(pd.DataFrame(columns).dropna())
    by_feature = pd.concat(people).groupby(level=[0, 1], sort=False)
    table, total = by_feature[["data", "models"]].mean(), by_feature[["variance", "df"]].sum()
    half = stdtrit(total["df"], 1 - _FALSE_ALARMS / 2 / len(table)) * np.sqrt(total["variance"]) / by_feature.size()
    # A rare event that happened in no new session leaves no spread to go by, so one trial is always allowed for.
    half = np.maximum(half, 1 / min(best.n_trials for best in replays))
    table = table.assign(low=table["models"] - half, high=table["models"] + half)
    table["missed"] = ~table["data"].between(table["low"], table["high"])
    table = table.rename_axis(["condition", "feature"]).reset_index()
    return table.assign(unit=table["feature"].map({feature.name: feature.unit.strip() for feature in features}))


def _verdict(table: pd.DataFrame) -> Finding:
    missed = table[table["missed"]]
    if missed.empty:
        sentence = f"New sessions played by the best models match the data in all {len(table)} features checked."
        return Finding("features missed", f"0 of {len(table)}", sentence, _TITLE)
    excess = (missed["data"] - missed["models"]).abs() / (missed["high"] - missed["low"])
    named = [
        f"{row.feature} in {row.condition} trials (data {figure(row.data)}{unit}, models {figure(row.models)}{unit})"
        for row in missed.loc[excess.nlargest(_MOST_NAMED).index].itertuples()
        for unit in [f" {row.unit}".rstrip()]
    ]
    count, which = f"{len(missed)} of {len(table)}", ", most clearly" if len(missed) > _MOST_NAMED else ""
    sentence = f"New sessions played by the best models miss {count} features of the data{which}: {'; '.join(named)}."
    return Finding("features missed", count, sentence, caveat=True)


def _time_panel(condition: str, colour: str, observed: pd.DataFrame, predicted: pd.DataFrame) -> Panel:
    edges = np.linspace(0, max(observed["rt"].max(), 0.1), 46)

    def shares(trials: pd.DataFrame) -> Histogram:
        times = trials.loc[trials["condition"] == condition, "rt"].dropna()
        return Histogram(edges, np.histogram(times, edges)[0] / max(len(times), 1), colour=colour)

    marks = [replace(shares(observed), label=condition), replace(shares(predicted), style="dashed")]
    return Panel(marks, "Response time (s)", "Share of trials", condition)


def checks_of(study: Study, replays: Replays, more: Sequence[Feature] = (), caveat: str = "") -> Iterator[Block]:
    task = study.task
    observed = pd.concat([best.unit.trials for best in replays])
    predicted = pd.concat([session for sessions in replays.values() for session in sessions])
    observed, predicted = observed[task.usable(observed)], predicted[task.usable(predicted)]
    panels = curve_panels(task.outcomes, study.colours, observed, predicted)
    if "rt" in task.outcomes:
        present = set(observed["condition"])
        panels += [_time_panel(name, c, observed, predicted) for name, c in study.colours.items() if name in present]
    yield Heading("Predictive checks")
    caption = f"Data (solid) and new sessions played by each participant's best model (dashed). {caveat}"
    yield Chart("predictions", caption.strip(), panels)

    table = feature_table(task, [*outcome_features(task.outcomes), *more], replays)
    yield _verdict(table)
    yield Text(
        "Means over participants. If the models were true, all of the data's would lie between low and high in "
        f"{1 - _FALSE_ALARMS:.0%} of studies or more. A change is from the first eighth of the blocks to the last."
    )
    yield Table(table, "checks")


def predictive_checks(study: Study) -> Iterator[Block]:
    yield from checks_of(study, replayed(study))
