"""Which clicks trials count, what is derived from them, and how the observers get them."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from ...models.clicks import Trains
from ...models.clicks.model import Choices
from ...stimuli.clicks import snr
from ..options import FitOptions
from ..task import added, answered


class ClicksOptions(FitOptions):
    loss: Literal["likelihood", "zero-one"] = "likelihood"
    """With zero-one, the discount is the one that agrees with most choices, which is biased."""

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


def variables(trials: pd.DataFrame) -> dict[str, pd.Series]:
    steady = after_swap(trials).fillna(trials["duration"]).where(trials["swap_times"].notna())
    return {
        "since_swap": steady,
        "log_since_swap": np.log2(steady.clip(lower=0.05)),  # accuracy recovers quickly after a swap, then levels off
        # A long sound allows a long time since the swap, and would share its effect if that were not capped.
        "log_since_recent_swap": np.log2(steady.clip(upper=trials["duration"].min()).clip(lower=0.05)),
        "snr": snr(trials["rate_high"], trials["rate_low"]),
        "click_difference": lead(trials).abs(),
    }


def terms(trials: pd.DataFrame) -> str:
    swapped = (trials["since_swap"] < trials["duration"]).any()
    evidence = "log_since_recent_swap" if swapped else "click_difference"
    return added("duration", evidence, "snr", "hazard_rate")(trials)


def trains_of(trials: pd.DataFrame) -> Trains:
    kappa = np.log(trials["rate_high"].to_numpy(float) / trials["rate_low"].to_numpy(float))
    return Trains.of(trials["left_clicks"].tolist(), trials["right_clicks"].tolist(), trials["duration"], kappa)


def _known_kappa(trials: pd.DataFrame, kappa: np.ndarray) -> np.ndarray:
    """Nothing tells a participant which of some interleaved conditions is playing, so those share their mean."""
    own = pd.Series(kappa, trials.index)
    interleaved = own.groupby(trials["block"]).transform("nunique").groupby(trials["session"]).transform("max") > 1
    return own.where(~interleaved, own.groupby(trials["session"]).transform("mean")).to_numpy()


def choices_of(trials: pd.DataFrame, options: ClicksOptions) -> Choices:
    chose_right, counted = (trials["choice"] == "right").to_numpy(), usable(trials).to_numpy()
    trains = trains_of(trials)
    trains = replace(trains, kappa=_known_kappa(trials, trains.kappa))
    return Choices(trains, chose_right, counted, zero_one=options.loss == "zero-one")
