"""Model-free summaries of the canoe task, as in the paper."""

import numpy as np
import pandas as pd

LAST_BLOCKS = 5


def threshold_changes(data: pd.DataFrame) -> pd.DataFrame:
    """Each trial with `change`: the next threshold in its condition, minus its own."""
    following = data.groupby(["participant", "condition"])["threshold"].shift(-1)
    return data.assign(change=following - data["threshold"]).dropna(subset="change")


def _verdict(thresholds: pd.Series, target: float, step_px: float) -> str:
    from scipy import stats

    if len(thresholds) < 3:
        return "too few trials"
    if target < step_px:
        near = stats.binomtest(int((thresholds < step_px).sum()), len(thresholds), alternative="greater")
        return "reached" if near.pvalue < 0.05 else "higher"
    if not stats.ttest_1samp(thresholds, target).pvalue < 0.05:  # pyright: ignore[reportAttributeAccessIssue]
        return "not different"
    return "higher" if thresholds.mean() > target else "lower"


def reached_optimum(data: pd.DataFrame, targets: dict[str, float], step_px: float) -> pd.DataFrame:
    """Participants × conditions, over each one's last five blocks.

    A target under one step counts as reached if most thresholds are under one step (binomial test); any other is
    compared with the thresholds by a t test.
    """
    late = data[data["block"] > data.groupby("participant")["block"].transform("max") - LAST_BLOCKS]
    verdicts = {
        key: _verdict(own, targets[key[1]], step_px)
        for key, own in late.groupby(["participant", "condition"])["threshold"]
    }
    return pd.Series(verdicts).rename_axis(["participant", "condition"]).unstack()


def by_start(data: pd.DataFrame, target: float) -> pd.DataFrame:
    """Easy trials, with `start`: whether the participant's first block lay above or below the target."""
    easy = data[data["condition"] == "easy"]
    first = easy[easy["block"] == easy.groupby("participant")["block"].transform("min")]
    above = easy["participant"].map(first.groupby("participant")["threshold"].mean() > target)
    return easy.assign(start=np.where(above, "above", "below"))


def reward_rates(trials: pd.DataFrame) -> pd.Series:
    totals = trials.groupby("participant")[["coins", "duration"]].sum()
    return totals["coins"] / totals["duration"]
