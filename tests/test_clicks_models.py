from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from choicelab.analysis import fit, load, negative_log_likelihood, parameters, simulate
from choicelab.models.clicks.observers import OBSERVERS, Trains, choice_probability
from hypothesis import given
from hypothesis import strategies as st
from people import study
from scipy.stats import norm

TRAIN = st.lists(st.floats(0, 1), max_size=12).map(sorted)


def test_probabilities_match_the_reference():
    cases = pd.read_csv(
        Path(__file__).parent / "reference/clicks_likelihoods.csv", dtype={"left_clicks": str, "right_clicks": str}
    )
    for case in cases.fillna("").itertuples():
        ears = (np.array(ear.split(), float) for ear in (case.left_clicks, case.right_clicks))
        p = choice_probability(
            *ears, case.duration, case.model, kappa=case.kappa, discount=case.discount, sigma=case.sigma
        )
        assert p == pytest.approx(case.p_right, abs=min(1e-5, 0.01 * min(case.p_right, 1 - case.p_right) + 1e-15)), case


def dense_grid(left, right, kappa, hazard, sigma, bias):
    """The density of y on one fine, wide, fixed grid."""
    reach = (len(left) + len(right)) * kappa + 25 * sigma
    y, mass, before = np.zeros(1), np.ones(1), 0
    grid = np.arange(-reach, reach, min(sigma / 2, 0.4))
    clicks = sorted([(t, -1) for t in left] + [(t, 1) for t in right])
    for number, (t, side) in enumerate(clicks, 1):
        leak = np.log(np.tanh(hazard * (t - before)))
        mean, before = np.logaddexp(y, leak) - np.logaddexp(y + leak, 0) + side * kappa, t
        if number < len(clicks):
            y, mass = grid, norm.pdf(grid[:, None], mean, sigma) @ mass * (grid[1] - grid[0])
    needed = np.tanh(bias / 2) * np.exp(2 * hazard * (1 - before))
    return mass @ norm.sf(2 * np.arctanh(needed), mean, sigma) if abs(needed) < 1 else float(bias < 0)


@pytest.mark.parametrize("seed", range(12))
def test_nonlinear_is_right_across_the_range_that_fits_visit(seed):
    rng = np.random.default_rng(seed)
    left, right = np.sort(rng.random(5)), np.sort(rng.random(7))
    kappa, hazard, sigma = np.exp(rng.uniform(np.log([0.05, 1e-4, 0.1]), np.log([3, 30, 10])))
    bias = rng.normal(0, 0.3)
    p = choice_probability(left, right, 1, kappa=kappa, discount=hazard, sigma=sigma, bias=bias)
    assert p == pytest.approx(dense_grid(left, right, kappa, hazard, sigma, bias), abs=1e-5)


def test_adapting_observer_matches_stepped_particles():
    rng, dt = np.random.default_rng(0), 0.001
    left, right = [0.1, 0.12, 0.3], [0.05, 0.2, 0.21, 0.22, 0.35]
    y, size = rng.normal(0, 0.8, 40_000), 1.0
    for step in range(400):
        for side, ear in ((-1, left), (1, right)):
            if any(round(t / dt) == step for t in ear):
                y, size = y + size * rng.normal(side, 0.5, len(y)), size * 0.3
        y += -3 * y * dt + rng.normal(0, 0.7 * dt**0.5, len(y))
        size += (1 - size) * dt / 0.1
    extra = {"adaptation": 0.3, "adaptation_time": 0.1, "accumulator_noise": 0.7, "initial_noise": 0.8}
    p = choice_probability(left, right, 0.4, "linear-adapting", kappa=1, discount=3, sigma=0.5, bias=0.2, **extra)
    assert p == pytest.approx((y > 0.2).mean(), abs=0.008)


@pytest.mark.parametrize(("name", "discount"), [("linear", 3), ("linear", -1), ("nonlinear", 1.5), ("nonlinear", 0)])
def test_the_accumulators_mean_matches_particles(name, discount):
    clicks, rng, kappa = (
        [(0.05, 1), (0.1, -1), (0.2, 1), (0.22, 1), (0.5, -1), (0.55, 1)],
        np.random.default_rng(0),
        1.4,
    )
    y, before = np.zeros(200_000), 0
    for t, side in [*clicks, (0.7, 0)]:
        kept = np.exp(-discount * (t - before))
        y, before = y * kept if name == "linear" else 2 * np.arctanh(np.tanh(y / 2) * kept**2), t
        y += side * rng.normal(1 if name == "linear" else kappa, 0.9, len(y))
    left, right = ([t for t, side in clicks if side == ear] for ear in (-1, 1))
    trains, values = (
        Trains.of([[], left], [[], right], [1, 0.7], kappa),
        {"discount": discount, "sigma": 0.9, "noise": 0.9},
    )
    assert OBSERVERS[name].accumulator(trains, values) == pytest.approx([0, y.mean()], abs=4 * y.std() / len(y) ** 0.5)


@given(TRAIN, TRAIN, st.sampled_from(list(OBSERVERS)), st.sampled_from([0, 0.3, 2]), st.floats(0, 8), st.floats(-1, 1))
def test_mirrored_stimuli_mirror_the_choice(left, right, model, sigma, discount, bias):
    values = {"kappa": 1.3, "discount": discount, "sigma": sigma, "lapse": 0.1}
    there = choice_probability(left, right, 1, model, bias=bias, **values)
    assert choice_probability(right, left, 1, model, bias=-bias, **values) == pytest.approx(1 - there, abs=1e-5)


@pytest.mark.parametrize("name", ["linear", "nonlinear", "linear-adapting"])
def test_parameters_come_back_within_their_intervals(name):
    trials, truth = study("clicks", name, 8, 1)
    pairs = parameters(fit(trials, [name], effort="quick", jobs=1)).merge(truth, on=["participant", "parameter"])
    assert pairs["true"].between(pairs["low"], pairs["high"]).mean() > 0.8
    discount = pairs[pairs["parameter"] == "discount"]
    assert np.abs(np.log(discount["estimate"] / discount["true"])).median() < 0.3


def test_the_rat_gives_the_known_fit(published, command, tmp_path):
    command("import", "clicks", published / "clicks/T103_20_sessions.csv", "--out", tmp_path / "rat")
    command("analyze", tmp_path / "rat", "--out", tmp_path / "out", "--models", "linear")
    row = pd.read_csv(tmp_path / "out/fits.csv").iloc[0]
    assert (row["n_trials"], row["nll"]) == (8601, pytest.approx(4461.09, abs=0.01))
    report = (tmp_path / "out/report.html").read_text()
    assert "no swaps are recorded" in report and "do not give the click rates" in report

    command("import", "clicks", published / "clicks/T103_304258.mat", "--out", tmp_path / "mat")
    one, table = (
        load(tmp_path / "mat"),
        pd.read_csv(published / "clicks/T103_20_sessions.csv").query("session == 304258"),
    )
    assert list(one["choice"] == "right") == list(table["chose_right"] == 1)
    assert list(one["left_clicks"].map(len)) == list(table["left_clicks"].str.split().map(len))


def test_levels_fixed_parameters_and_the_zero_one_loss():
    given = {"discount": 7, "noise": 1.5, "lapse": 0, "bias": 0}
    trials, _ = study("clicks", "linear", 1, 0, given, hazard_rates=[0.5, 2], blocks=20)
    fits = fit(trials, "linear", by="hazard_rate", fix={"lapse": 0})
    assert list(fits["level"]) == [0.5, 2] and list(fits["n_parameters"]) == [3, 3]
    honest, biased = (
        fit(trials, "linear", loss=loss)["estimates"][0]["discount"] for loss in ("likelihood", "zero-one")
    )
    assert biased < honest - 1


def test_interleaved_conditions_share_one_kappa():
    conditions = [{"name": "slow", "rate_high": 8, "rate_low": 4}, {"name": "fast", "rate_high": 30, "rate_low": 2}]
    trials = simulate("clicks", "nonlinear", config={"conditions": conditions, "blocks": 2}, seed=1)
    values, mean = trials.attrs["parameters"]["001"], np.log(trials["rate_high"] / trials["rate_low"]).mean()
    expected = negative_log_likelihood(trials, "nonlinear", values | {"kappa": mean})
    assert negative_log_likelihood(trials, "nonlinear", values) == pytest.approx(expected)
