"""Which clicks trials count, what is derived from them, and how the observers get them."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from ...models.clicks import Trains
from ...models.clicks.model import Choices
from ...models.plain import Columns
from ...stimuli.clicks import snr
from ..options import FitOptions
from ..task import added, answered

_TIMES = ("left_clicks", "right_clicks", "swap_times")


class ClicksOptions(FitOptions):
    loss: Literal["likelihood", "zero-one"] = "likelihood"
    """With zero-one, the discount is the one that agrees with most choices, which is biased."""

    true_kappa: bool = False
    """Give the observers each trial's own κ, which a participant cannot know where conditions are interleaved."""

    def allows_hierarchy(self) -> bool:
        return self.loss == "likelihood"


def usable(trials: pd.DataFrame) -> pd.Series:
    """Answered in time, after a sound that played whole."""
    return answered(trials) & (trials["sound_broken"] != 1)


def after_swap(trials: pd.DataFrame) -> pd.Series:
    """Seconds from the last swap to the sound's end; NaN where there was none or none was recorded."""
    last = trials["swap_times"].map(lambda times: times[-1] if len(times) else np.nan, na_action="ignore")
    return trials["duration"] - last.astype(float)


def lead(trials: pd.DataFrame) -> pd.Series:
    """Right minus left clicks."""
    return trials["right_clicks"].map(len) - trials["left_clicks"].map(len)


def _last_trial(trials: pd.DataFrame) -> dict[str, pd.Series]:
    """1 for right and −1 for left. It is 0 at a session's start, and where the trial before gave no such knowledge."""
    keys, sides = trials[["participant", "session", "practice"]], {"right": 1.0, "left": -1.0}
    follows = (keys == keys.shift()).all(axis=1) & (trials["trial"].diff() == 1)
    chosen = trials["choice"].map(sides).astype(float).shift()
    told = (trials["ended_by"] == "key").shift(fill_value=False)  # other trials get no verdict
    correct = trials["correct_side"].map(sides).astype(float).shift().where(told)
    return {"last_choice": chosen.where(follows).fillna(0), "last_correct": correct.where(follows).fillna(0)}


def _kappa(trials: pd.DataFrame) -> pd.Series:
    return np.log(trials["rate_high"].astype(float) / trials["rate_low"].astype(float))


def _known_kappa(trials: pd.DataFrame) -> pd.Series:
    """Nothing tells a participant which of some interleaved conditions is playing, so those share their mean."""
    own, session = _kappa(trials), [trials[name] for name in ("participant", "session", "practice")]
    kinds = own.round(6).groupby([*session, trials["block"]]).transform("nunique")
    return own.where(kinds.groupby(session).transform("max") <= 1, own.groupby(session).transform("mean"))


def block_hazards(trials: pd.DataFrame) -> pd.Series:
    """Each block's hazard rate: that of the conditions in which it is steady within blocks and differs between them."""
    hazard = trials["hazard_rate"].astype(float).where(trials["practice"] == 0)
    person, block = trials["participant"], [trials["session"], trials["block"]]
    kind = [person, trials["condition"]]
    steady = hazard.groupby(kind + block).transform("nunique").groupby(kind).transform("max") == 1
    blocked = hazard.where(steady & (hazard.groupby(kind).transform("nunique") > 1))
    return blocked.groupby([person, *block]).transform("median")


def _hazard_offset(trials: pd.DataFrame) -> pd.Series:
    """A block's hazard rate less the mean of the person's different ones. It is empty if nobody's blocks differ."""
    hazards = block_hazards(trials)
    if hazards.isna().all():
        return hazards
    return (
        hazards - hazards.groupby(trials["participant"]).transform(lambda own: own.drop_duplicates().mean())
    ).fillna(0)


def variables(trials: pd.DataFrame) -> dict[str, pd.Series]:
    steady = after_swap(trials).fillna(trials["duration"]).where(trials["swap_times"].notna())
    return {
        "since_swap": steady,
        "log_since_swap": np.log2(steady.clip(lower=0.05)),  # accuracy recovers quickly after a swap, then levels off
        # A long sound allows a long time since the swap, and would share its effect if that were not capped.
        "log_since_recent_swap": np.log2(steady.clip(upper=trials["duration"].min()).clip(lower=0.05)),
        "snr": snr(trials["rate_high"], trials["rate_low"]),
        "click_difference": lead(trials).abs(),
        **_last_trial(trials),
        "known_kappa": _known_kappa(trials),
        "hazard_offset": _hazard_offset(trials),
    }


def had_staircase(trials: pd.DataFrame) -> bool:
    return "staircase" in trials and bool(trials["staircase"].notna().any())


def terms(trials: pd.DataFrame) -> str:
    swapped = (trials["since_swap"] < trials["duration"]).any()
    evidence = "log_since_recent_swap" if swapped else "click_difference"
    kinds = trials.groupby(["participant", "session"])["snr"].nunique()
    if had_staircase(trials) and (kinds < 2).any():  # abler people got harder trials, so the rates explain nothing
        return added("duration", evidence, "hazard_rate")(trials)
    return added("duration", evidence, "snr", "hazard_rate")(trials)


def trains_of(trials: pd.DataFrame) -> Trains:
    ears = trials["left_clicks"].tolist(), trials["right_clicks"].tolist()
    return Trains.of(*ears, trials["duration"], _kappa(trials).to_numpy())


def choices_of(trials: pd.DataFrame, options: ClicksOptions) -> Choices:
    chose_right, counted = (trials["choice"] == "right").to_numpy(), usable(trials).to_numpy()
    trains = trains_of(trials)
    if not options.true_kappa:
        trains = replace(trains, kappa=trials["known_kappa"].to_numpy(float))
    columns = Columns({name: trials[name].to_numpy() for name in trials if name not in _TIMES})
    return Choices(trains, chose_right, counted, columns, zero_one=options.loss == "zero-one")
