"""Each statistic against a plain calculation, or on data whose answer is known."""

import numpy as np
import pandas as pd
import pytest
from choicelab.analysis import analyze, fit, parameters, regress, simulate
from choicelab.analysis.clicks.kernel import reverse_correlation
from choicelab.analysis.inference.regression import regression
from choicelab.analysis.planning.chances import resampled, scaled
from scipy import optimize, stats
from scipy.special import expit


def test_gee_equals_the_bias_reduced_sandwich_worked_by_hand():
    rng = np.random.default_rng(0)
    people, x = np.repeat(np.arange(8), 40), rng.normal(size=320)
    y = (rng.random(320) < expit(0.5 + rng.normal(size=8)[people] + 0.7 * x)) * 1
    design = np.column_stack([np.ones(320), x])
    estimate = optimize.fsolve(lambda b: design.T @ (y - expit(design @ b)), [0, 0])
    p = expit(design @ estimate)
    weighted = design * (p * (1 - p))[:, None]
    bread, meat = np.linalg.inv(design.T @ weighted), 0
    for own in (people == person for person in range(8)):  # Mancl and DeRouen (2001)
        score = design[own].T @ np.linalg.solve(np.eye(40) - weighted[own] @ bread @ design[own].T, (y - p)[own])
        meat += np.outer(score, score)
    se = np.sqrt(np.diag(bread @ meat @ bread))
    table = regression(pd.DataFrame({"participant": people, "x": x, "y": y}), "y ~ x")
    assert list(table["estimate"]) == pytest.approx(estimate, abs=1e-6) and list(table["se"]) == pytest.approx(
        se, rel=1e-5
    )
    assert list(table["p"]) == pytest.approx(2 * stats.t.sf(np.abs(estimate / se), 7), rel=1e-4)


def test_the_kernel_peaks_at_the_moment_that_decides_the_choice():
    trials = simulate(
        "clicks", "linear", config={"min_duration_s": 0.8, "max_duration_s": 0.8, "hazard_rates": [100]}, seed=1
    )
    window = trials[["right_clicks", "left_clicks"]].map(lambda times: np.sum((times > 0.2) & (times < 0.3)))
    lead = (window["right_clicks"] - window["left_clicks"]).to_numpy()
    kernel = reverse_correlation(trials.assign(right=(lead > 0) * 1.0), ["right"]).set_index("time")["right"]
    assert kernel.idxmax() == pytest.approx(-0.55)
    assert kernel.max() == pytest.approx((lead[lead > 0].mean() - lead[lead <= 0].mean()) / 0.1, rel=0.1)
    assert kernel.drop(kernel.idxmax()).abs().max() < kernel.max() / 5


def test_estimates_at_a_bound_are_marked():
    trials = simulate("a", "constant", config={"blocks": 10}, seed=1)
    steady = trials.assign(position=trials["position"].where(trials["hard"] == 1, 100.0))
    found = parameters(fit(steady, "constant", likelihood="position"))
    assert list(found.loc[found["at_bound"], "parameter"]) == ["sigma_easy"]
    found = parameters(fit(simulate("clicks", "linear", values={"lapse": 0, "noise": 0.3}, seed=1), "linear"))
    assert found.loc[found["at_bound"], ["parameter", "estimate"]].to_numpy().tolist() == [["lapse", 0]]


def test_by_finds_the_parameter_that_differs_and_no_other():
    groups = [simulate("clicks", "linear", 7, values={"discount": d}, seed=d) for d in (2, 12)]
    trials = pd.concat(own.assign(group=g, participant=g + own["participant"]) for g, own in zip("xy", groups))
    findings = analyze(trials, "linear", by="group", jobs=1).findings.set_index("question")["answer"]
    assert findings["parameters by group"] == "discount"


def test_power_matches_that_of_t_tests_on_new_people():
    rng = np.random.default_rng(0)
    for effect in (0, 0.5):
        pools = stats.ttest_1samp(rng.normal(effect, size=(400, 100)), 0).statistic
        claims = pd.DataFrame([scaled(t, 400, 20, 1) for t in pools])
        found = np.mean(stats.ttest_1samp(rng.normal(effect, size=(20, 20_000)), 0).pvalue < 0.05)
        assert claims["power"].mean() == pytest.approx(found, abs=0.02)
        assert ((claims["low"] < found + 0.004) & (found - 0.004 < claims["high"])).mean() > 0.88


def test_a_model_that_wins_for_everyone_or_for_half_has_full_power_or_little():
    clear, split = (pd.DataFrame({"true": 0.0, "rival": margins}) for margins in ([-20.0] * 10, [-20.0, 20.0] * 5))
    assert resampled(clear, "true", 40, np.random.default_rng(0)) == (1, 1, 1)
    chance = resampled(split, "true", 40, np.random.default_rng(0))
    assert chance.power < 0.08 and chance.high > 0.2


def test_the_power_of_an_effect_in_short_sessions(command, tmp_path):
    (tmp_path / "s.toml").write_text("blocks = 8")
    options = ["--effect", "threshold~block", "--pool", 6, "--config", tmp_path / "s.toml", "--out", tmp_path]
    command("design", "a", "--model", "constant", *options)
    assert set(pd.read_csv(tmp_path / "power.csv")["blocks"]) == {2, 4, 8}


def test_regress_takes_several_tasks():
    trials = pd.concat(
        simulate(task, model, 3, config={"blocks": 3}, seed=1)
        for task, model in (("a", "constant"), ("clicks", "linear"))
    )
    assert regress(trials, "correct ~ block")["task"].tolist() == ["a", "a", "clicks", "clicks"]
