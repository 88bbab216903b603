"""Regressions on data whose answer is known, most of all where it is "no effect"."""

import numpy as np
import pandas as pd
import pytest
from choicelab.analysis import analyze, regress, simulate
from choicelab.analysis.inference.regression import regression


def people_with_slopes(rng, groups):
    """Each has a slope of their own, and the slopes average zero."""
    person, block = np.repeat(np.arange(len(groups)), 40), np.tile(np.arange(40), len(groups))
    y = rng.normal(size=len(groups))[person] + 0.1 * rng.normal(size=len(groups))[person] * block
    return pd.DataFrame({"participant": person, "group": np.array(groups)[person], "block": block}).assign(
        y=y + rng.normal(size=len(y))
    )


def test_each_groups_own_slope_is_tested_against_its_people():
    data = people_with_slopes(np.random.default_rng(0), list("aaaaaabbbbbb"))
    table = regression(data, "y ~ group + block:group").set_index("term")
    for group, own in data.groupby("group"):
        slopes = own.groupby("participant").apply(lambda t: np.polyfit(t["block"], t["y"], 1)[0])
        found = table.loc[f"block:group[{group}]"]
        assert found["df"] == 5 and found["se"] == pytest.approx(slopes.sem(), rel=0.2)


def test_one_persons_accuracy_is_no_test_of_a_group():
    rng = np.random.default_rng(0)
    data = people_with_slopes(rng, list("aaaaab")).assign(y=lambda t: (t["y"] > 0) * 1)
    assert regression(data, "y ~ group")["p"].isna().tolist() == [False, True]


@pytest.mark.parametrize("terms", [None, "block + hard"])
def test_perfect_accuracy_differs_from_chance(terms):
    trials = simulate("a", "constant", 6, config={"blocks": 15}, seed=1)
    table = regress(trials.assign(correct=trials["correct"].where(trials["hard"] == 1, 1)), terms)
    found = table.query("outcome == 'correct'").set_index("term")
    assert found.loc["hard", "p_holm"] < 0.01 and found.loc["hard", "estimate"] == pytest.approx(-0.5, abs=0.1)
    assert found.loc["block", "p"] > 0.05


def test_the_tests_of_a_task_are_corrected_together():
    table = regress(simulate("a", "constant", 4, config={"blocks": 6}, seed=1)).query("term != 'intercept'")
    ranked = table.sort_values("p")
    expected = np.minimum(np.maximum.accumulate(ranked["p"] * np.arange(9, 0, -1)), 1)
    assert list(ranked["p_holm"]) == pytest.approx(list(expected))


def test_the_default_clicks_terms_do_not_take_time_since_the_swap_for_duration():
    trials = simulate("clicks", "linear", 3, seed=1)
    assert set(regress(trials)["term"]) == {"intercept", "duration", "log_since_recent_swap"}
    correlations = trials[["log_since_swap", "log_since_recent_swap"]].corrwith(trials["duration"])
    assert correlations["log_since_swap"] > 0.1 and abs(correlations["log_since_recent_swap"]) < 0.05


def test_findings_say_how_few_people_they_rest_on():
    trials = simulate("clicks", "linear", 3, config={"blocks": 3}, seed=1)
    trials.loc[trials["participant"] == "003", "ended_by"] = "timeout"
    sentences = analyze(trials, "linear", jobs=1).findings.set_index("question")["sentence"]
    assert "1 participant gave no usable trial" in sentences["participants"]
    assert "2 participants, and says nothing of other people" in sentences["effects on correct"]
