"""One participant's clicks trials."""

import numpy as np
import pandas as pd

from ..models.clicks import Trains
from ..models.clicks.model import Choices


def usable(trials: pd.DataFrame) -> pd.DataFrame:
    """Trials answered in time, after a sound that played whole."""
    return trials[(trials["ended_by"] == "key") & (trials["sound_broken"] != 1) & (trials["clock_fault"] != 1)]


def trains_of(trials: pd.DataFrame) -> Trains:
    kappa = np.log(trials["rate_high"].to_numpy(float) / trials["rate_low"].to_numpy(float))
    return Trains.of(trials["left_clicks"].tolist(), trials["right_clicks"].tolist(), trials["duration"], kappa)


def choices_of(trials: pd.DataFrame, zero_one: bool) -> Choices:
    trials = usable(trials)
    return Choices(trains_of(trials), (trials["choice"] == "right").to_numpy(), np.ones(len(trials), bool), zero_one)
