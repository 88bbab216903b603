"""What the report says about the fits themselves."""

import pytest
from choicelab.analysis import analyze, fit, negative_log_likelihood, simulate
from choicelab.analysis.inference.search import rounded


def finding(results, question):
    return results.findings.set_index("question").loc[question]


def test_a_true_model_misses_nothing():
    results = analyze(simulate("a", "constant", 2, config={"blocks": 16}, seed=1), "constant", jobs=1)
    assert finding(results, "features missed")["answer"] == "0 of 22"
    assert {"a-thresholds", "a-participants", "a-predictions"} <= set(results.figure_names)


def test_a_missed_trend_is_named():
    trials = simulate("a", "trend-constant", 2, values={"height": 150, "trend_easy": 0, "trend_hard": -150}, seed=1)
    sentence = finding(analyze(trials, "constant", jobs=1), "features missed")["sentence"]
    assert "change in threshold over the session in hard trials" in sentence and "easy" not in sentence


@pytest.mark.parametrize("likelihood", ["first-passage", "position"])
def test_estimates_rounded_as_printed_cost_under_a_nat(canoe_data, likelihood):
    trials = canoe_data[1].query("participant == '3' and task == 'a'")
    found = fit(trials, "rl-constant", likelihood=likelihood).iloc[0]
    printed = {name: rounded(value) for name, value in found["estimates"].items()}
    assert negative_log_likelihood(trials, "rl-constant", printed) < found["nll"] + 1


def test_a_report_as_published_names_its_unstable_fits(canoe_data):
    trials = canoe_data[1].query("participant == '3' and task == 'a'")
    results = analyze(trials, "weibull,rl-weibull", as_published=True, jobs=1)
    assert results.tables["a-unstable"]["model"].tolist() == ["rl-weibull"]
    assert finding(results, "unstable fits")["answer"] == "1 of 2"
