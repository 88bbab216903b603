"""Which moments of the sound drive choices, by reverse correlation."""

import numpy as np
import pandas as pd

from .trials import trains_of

_BINS = 8


def _expected_alike(data: pd.DataFrame, before_end: float) -> list[pd.Series]:
    """What sets the clicks to be expected at this moment: the condition, its rates, and which side was fast."""
    swaps = [
        np.sum(times > duration - before_end) if isinstance(times, np.ndarray) else 0
        for times, duration in zip(data["swap_times"], data["duration"])
    ]
    fast = data["correct_side"].map({"right": 1, "left": -1}).fillna(0) * (-1.0) ** np.array(swaps)
    return [data["condition"], data["rate_high"].fillna(0), fast]


def reverse_correlation(data: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    """For each participant and time before the end: excess clicks a second before right choices, less before left ones.

    The excess is right minus left clicks, less its mean in like trials. Each of `columns` is a trial's P(right), and
    `se` is the first one's standard error.
    """
    trains = trains_of(data)
    edges = np.linspace(0, np.quantile(trains.duration, 0.75), _BINS + 1)
    places, bins = (trains.trial, trains.duration[trains.trial] - trains.times), [np.arange(len(data) + 1), edges]
    leads, totals = (np.histogram2d(*places, bins, weights=weights)[0] for weights in (trains.sides, trains.times > 0))
    rate, rows = (trains.times > 0).sum() / trains.duration.sum(), []
    for i, end in enumerate(edges[1:]):
        whole, middle = trains.duration >= end - 1e-9, end - edges[1] / 2
        if not totals[whole, i].any():
            continue
        # Evenly spaced clicks put more into some bins than into others, so each bin is scaled to the mean rate.
        heard = data[whole].assign(lead=leads[whole, i] * rate / totals[whole, i].mean())
        heard["excess"] = heard["lead"] - heard.groupby(_expected_alike(heard, middle))["lead"].transform("mean")
        for participant, own in heard.groupby("participant"):
            right, left = own[columns], 1 - own[columns]
            before = [side.mul(own["excess"], axis=0).sum() / side.sum() for side in (right, left)]
            se = own["excess"].std() * np.sqrt(1 / right.sum() + 1 / left.sum()).iloc[0]
            rows.append({"participant": participant, "time": -middle, **(before[0] - before[1]), "se": se})
    return pd.DataFrame(rows, columns=["participant", "time", *columns, "se"]).replace(np.inf, np.nan)
