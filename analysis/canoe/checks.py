"""The canoe report: how well the fitted models describe the data."""

from collections.abc import Iterator
from typing import cast

import numpy as np
import pandas as pd

from ...models.canoe.model import NONDECISION_S
from ...models.parameter import Values
from ..fitting import Fitted
from ..inference.search import rounded
from ..output.blocks import Block, Finding, Heading, Table, Text
from ..output.charts import Chart, Line, Panel
from ..sections.checks import Feature, Replays, checks_of, replayed
from ..sections.models import MOST_PANELS
from ..study import Study
from .trials import CanoeOptions, anticipation_shares, usable

_UNSTABLE_NATS = 1.0


def _persistence(trials: pd.DataFrame) -> float:
    thresholds = trials["threshold"].to_numpy() - trials["threshold"].mean()
    return thresholds[1:] @ thresholds[:-1] / (thresholds @ thresholds) if thresholds.any() else np.nan


_FEATURES = (
    Feature("share of answers within 1 s", lambda trials: (trials["rt"] < 1).mean()),
    Feature("share of keys held from the start", lambda trials: trials["anticipated"].mean()),
    Feature("share of timeouts", lambda trials: (trials["ended_by"] == "timeout").mean(), with_misses=True),
    Feature("SD of thresholds", lambda trials: trials["threshold"].std(), unit=" px"),
    Feature("correlation of successive thresholds", _persistence),
)


def _as_played(best: Fitted) -> Values:
    """A position fit says nothing of anticipations."""
    return anticipation_shares(best.unit.trials) | best.values


def _by_block(trials: pd.DataFrame) -> pd.DataFrame:
    """Blocks, counted from the first, × conditions."""
    trials = trials[usable(trials)]
    return trials.groupby([trials["block"] - trials["block"].min() + 1, "condition"])["threshold"].mean().unstack()


def _each_person(study: Study, replays: Replays) -> Chart:
    panels = []
    for best, sessions in list(replays.items())[:MOST_PANELS]:
        observed, predicted = _by_block(best.unit.trials), _by_block(pd.concat(sessions))
        marks = [Line(y.index, y, c, study.colours[c], "none", ".") for c, y in observed.items()]
        marks += [
            Line(y.dropna().index, y.dropna(), f"{c}, model", study.colours.get(c), "dashed")
            for c, y in predicted.items()
        ]
        panels.append(Panel(marks, title=f"{best.unit.label}: {best.model.name}"))
    caption = (
        "Thresholds by block (dots), and their mean in new sessions played by the best model (dashed): "
        f"{len(panels)} of {len(replays)} shown."
    )
    return Chart("participants", caption, panels, 4, 1.7 if len(panels) > 1 else 3, "Block", "Threshold (px)")


def predictive_checks(study: Study) -> Iterator[Block]:
    options, caveats, replays = cast(CanoeOptions, study.own_options), [], replayed(study, _as_played)
    if options.likelihood == "position":
        caveats.append(f"A position fit has no non-decision time, so {NONDECISION_S} s is assumed.")
    if options.as_published:
        caveats.append("These fits count time as the authors' code does, about 4 s late, so expect a poor match.")
    yield from checks_of(study, replays, _FEATURES, " ".join(caveats))
    yield _each_person(study, replays)


def _lost_by_rounding(fitted: Fitted) -> float:
    return fitted.likelihood().nll({name: rounded(value) for name, value in fitted.values.items()}) - fitted.fit.nll


def stability(study: Study) -> Iterator[Block]:
    """Only fits made as the paper made them can be unstable."""
    if not cast(CanoeOptions, study.own_options).as_published:
        return
    rows = [(each.unit.label, each.model.name, each in study.best, _lost_by_rounding(each)) for each in study.fitted]
    table = pd.DataFrame(rows, columns=["participant", "model", "best", "nats_lost"])
    unstable = table[~(table["nats_lost"] < _UNSTABLE_NATS)]
    count = f"{len(unstable)} of {len(table)}"
    sentence = f"{count} fits are unstable: they lose over a nat when their estimates are rounded as printed."
    if len(unstable):
        sentence += f" They are of {', '.join(unstable['model'].unique())}, and {unstable['best'].sum()} won by BIC."
    yield Finding("unstable fits", count, sentence, caveat=True)
    if len(unstable):
        yield Heading("Unstable fits")
        yield Text(
            "Such a fit stores later trials in the digits of its estimates, which AIC and BIC do not charge for."
        )
        yield Table(unstable, "unstable")
