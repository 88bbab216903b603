"""One participant's canoe trials under either likelihood."""

from typing import Any

import numpy as np
import pandas as pd

from ..analysis.lookup import settings_of_design
from ..models.canoe.history import History, Paths
from ..stimuli.canoe import steps_of
from ..stimuli.errors import ChoicelabError

_PUBLISHED_OVERHEAD_S = 4.05


def has_paths(trials: pd.DataFrame) -> bool:
    return bool(trials["steps"].notna().all())


def settings_of(trials: pd.DataFrame) -> Any:
    """The design of the first trial, at the length of these trials."""
    settings = settings_of_design(trials["task"].iloc[0], trials["design"].iloc[0])
    blocks = trials.groupby(["participant", "block"])["duration"]
    block_s = float((blocks.sum() - blocks.last() / 2).median())
    return settings.changed(blocks=min(int(trials["block"].max()), 1000), block_s=block_s, practice_trials=0)


def _paths(trials: pd.DataFrame) -> Paths:
    designs = [settings_of_design(trials["task"].iloc[0], design) for design in trials["design"].unique()]
    geometries = {(s.step_px, s.step_s, s.deadline_s) for s in designs}
    if len(geometries) > 1:
        raise ChoicelabError("One participant's sessions differ in step or deadline. Fit them apart with --by design.")
    return Paths(steps_of("".join(trials["steps"])).reshape(len(trials), -1), *geometries.pop())


def history_of(trials: pd.DataFrame, as_published: bool = False, first_passage: bool = False) -> History:
    names = ("condition", "rt", "duration", "coins", "correct", "anticipated", "position", "ended_by", "clock_fault")
    columns = {name: trials[name].to_numpy() for name in names}
    if as_published:
        fixed_s = settings_of_design(trials["task"].iloc[0], trials["design"].iloc[0]).fixed_s
        rt, wait = columns["rt"], columns["duration"] - columns["rt"] - fixed_s
        time = np.where(columns["ended_by"] == "timeout", 0, rt) + _PUBLISHED_OVERHEAD_S + wait
        columns |= {"rt": time, "duration": time, "ended_by": np.full(len(rt), "key")}
    return History.of(columns, _paths(trials) if has_paths(trials) else None, first_passage)
