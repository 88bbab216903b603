"""Which canoe trials count, what is derived from them, and how the models get them."""

from collections.abc import Collection, Iterator
from typing import Literal, Self, cast

import numpy as np
import pandas as pd
from pydantic import model_validator

from ...models.canoe.catalogue import NOT_IN_THE_PAPER
from ...models.canoe.history import History, Paths
from ...models.model import Model
from ...stimuli.canoe import CanoeSettings, steps_of
from ...stimuli.errors import ChoicelabError
from ..catalogue import known_task
from ..options import FitOptions
from ..task import intact

OUTCOMES = {"threshold": "Threshold (px)", "rt": "Response time (s)", "correct": "Accuracy"}
_PUBLISHED_OVERHEAD_S = 4.05
_READ = ("condition", "rt", "duration", "coins", "correct", "anticipated", "position", "ended_by")


def usable(trials: pd.DataFrame) -> pd.Series:
    return (trials["ended_by"] != "timeout") & intact(trials)


def variables(trials: pd.DataFrame) -> dict[str, pd.Series]:
    return {"threshold": trials["position"].abs(), "hard": (trials["condition"] == "hard").astype(int)}


def flags(trials: pd.DataFrame) -> Iterator[str]:
    if trials.loc[trials["condition"] == "easy", "anticipated"].mean() > 0.5:
        yield "answers without looking"


def anticipation_shares(trials: pd.DataFrame) -> dict[str, float]:
    return {f"anticipation_{name}": own.mean() for name, own in trials.groupby("condition")["anticipated"]}


def designs_of(trials: pd.DataFrame) -> list[CanoeSettings]:
    task = known_task(trials["task"].iloc[0])
    return [cast(CanoeSettings, task.settings_of_design(design)) for design in trials["design"].unique()]


def by_payoffs(trials: pd.DataFrame) -> Iterator[tuple[CanoeSettings, pd.Index]]:
    """Whole sessions' trials in sets, each with settings whose payoffs hold throughout it."""
    in_session = trials["block"] - trials.groupby(["participant", "session"])["block"].transform("min")
    for _, own in trials.groupby("design"):
        cycle = designs_of(own)[0].by_block()
        for place, rows in own.groupby(in_session % len(cycle)):
            yield cycle[place], rows.index


class CanoeOptions(FitOptions):
    likelihood: Literal["position", "first-passage"] | None = None
    """By default first-passage."""
    as_published: bool = False
    """The paper's data preparation, models, likelihood and random effects."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.as_published and self.likelihood == "first-passage":
            raise ValueError("--as-published uses the position likelihood. Drop it or --likelihood")
        return self

    def settled(self, trials: pd.DataFrame) -> Self:
        return self.changed(likelihood=self.likelihood or ("position" if self.as_published else "first-passage"))

    def for_values(self, names: Collection[str]) -> Self:
        implied = "first-passage" if "nondecision" in names else "position"
        return self.changed(likelihood=self.likelihood or implied)

    def default_models(self, models: list[Model]) -> list[Model]:
        return [m for m in models if not (self.as_published and m.name in NOT_IN_THE_PAPER)]

    def allows_hierarchy(self) -> bool:
        return not self.as_published

    def varying_terms(self) -> Collection[str] | None:
        return ("Intercept", "block") if self.as_published else None


def _paths(trials: pd.DataFrame) -> Paths:
    designs = designs_of(trials)
    if len({(each.step_px, each.step_s, each.deadline_s, each.flag_px) for each in designs}) > 1:
        raise ChoicelabError(
            "One participant's sessions differ in step, flags or deadline. Fit them apart with --by design."
        )
    return Paths.of(designs[0], steps_of("".join(trials["steps"].fillna("?" * designs[0].n_steps))))


def history_of(trials: pd.DataFrame, options: CanoeOptions) -> History:
    columns = {name: trials[name].to_numpy() for name in _READ} | {"intact": intact(trials).to_numpy()}
    if options.as_published:
        # The authors' code takes one time for both t and d, and a timeout for an answer at once.
        wait = columns["duration"] - columns["rt"] - designs_of(trials)[0].fixed_s
        time = np.where(columns["ended_by"] == "timeout", 0, columns["rt"]) + _PUBLISHED_OVERHEAD_S + wait
        columns |= {"rt": time, "duration": time, "ended_by": np.full(len(time), "key")}
    method = "as-published" if options.as_published else options.likelihood or "first-passage"
    has_paths = method == "first-passage" or trials["steps"].notna().all()
    return History.of(columns, _paths(trials) if has_paths else None, method)
