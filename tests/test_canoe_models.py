import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from choicelab.analysis import fit, negative_log_likelihood, predict, simulate
from choicelab.analysis.canoe.trials import CanoeOptions, history_of
from choicelab.models.canoe import MODELS
from choicelab.models.canoe.history import History, Paths
from choicelab.stimuli.canoe import CanoeSettings
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

REFERENCE = Path(__file__).parent / "reference"


def person(name, seed=0, blocks=8, **given):
    values = MODELS[name].draw_values(np.random.default_rng(seed), given)
    task = "a" if MODELS[name].conditions == "cued" else "b"
    trials = simulate(task, name, values=values, config={"blocks": blocks}, seed=seed)
    return trials, {key: value for key, value in values.items() if key != "wander"}


def test_position_likelihoods_match_the_reference(canoe_data):
    people = dict(iter(canoe_data[1].groupby(["task", "participant"])))
    for line in (REFERENCE / "canoe_likelihoods.jsonl").read_text().splitlines():
        case = json.loads(line)
        trials = people[case["experiment"], str(case["participant"])]
        nll = negative_log_likelihood(
            trials, case["model"], case["parameters"], as_published=case["preparation"] == "as-published"
        )
        assert nll == pytest.approx(case["nll"], abs=1e-4), case


def path(row):
    t = np.arange(0, 15.0005, 0.001)
    corners = np.cumsum([0] + [45 if step == "R" else -45 for step in row.steps])
    return t, np.abs(np.interp(t, np.arange(31) / 2, corners))


def plain_first_passage(trials, v):
    """drift-weibull on a millisecond grid, written from the equations alone."""
    delay = stats.lognorm(v["nondecision_spread"], scale=v["nondecision"])
    level, nll = {c: v[f"height_{c}"] for c in ("easy", "hard")}, 0
    for row in trials.itertuples():
        c, (t, x) = row.condition, path(row)
        if row.anticipated:
            nll -= np.log(v[f"anticipation_{c}"])
            continue
        m = level[c] - (1 - np.exp(-((t / v[f"scale_{c}"]) ** v[f"shape_{c}"]))) * (level[c] / 2 - v[f"asymptote_{c}"])
        decided = np.diff(stats.norm.cdf(np.maximum.accumulate(x - m) / v[f"sigma_{c}"]), prepend=0)
        if row.ended_by == "key":
            p, lapse = decided @ (delay.pdf(row.rt - t) * (row.rt - t < 1.2)) / delay.cdf(1.2), 1 / 30
        else:
            p, lapse = 1 - decided @ delay.cdf(np.minimum(row.rt - t, 1.2)) / delay.cdf(1.2), 1 - row.rt / 30
        nll -= np.log((1 - v[f"anticipation_{c}"]) * ((1 - v["lapse"]) * p + v["lapse"] * lapse))
        distance, boundary = (np.interp(row.rt - v["nondecision"], t, curve) for curve in (x, m))
        error = v[f"sigma_{c}"] if row.ended_by == "timeout" else distance - boundary - v[f"sigma_{c}"] * (distance < 3)
        error = np.clip(error, -2.5 * v[f"sigma_{c}"], 2.5 * v[f"sigma_{c}"])
        level[c] = np.clip(level[c] + v[f"drift_rate_{c}"] * error, 0, 300)
    return nll


def test_first_passage_matches_a_plain_oracle():
    trials, values = person(
        "drift-weibull", blocks=14, anticipation_hard=0.25, anticipation_easy=0.05, lapse=0.1, asymptote=60
    )
    assert {"key", "timeout"} <= set(trials["ended_by"]) and trials["anticipated"].any()
    expected = plain_first_passage(trials, values)
    assert negative_log_likelihood(trials, "drift-weibull", values) == pytest.approx(expected, abs=0.005 * len(trials))


def test_an_actor_critics_quantities_match_a_plain_loop():
    trials, v = person("rl-constant")
    level, worth = ({c: v[f"{name}_{c}"] for c in ("easy", "hard")} for name in ("height", "value"))
    expected = []
    for row, following in zip(trials.itertuples(), [*trials["condition"][1:], trials["condition"].iloc[-1]]):
        s = row.condition
        surprise = row.coins - v[f"time_cost_{s}"] * row.duration + worth[following] - worth[s]
        expected.append((level[s], worth[s], surprise))
        worth[s] += v["critic_rate"] * surprise
        error = (abs(row.position) - level[s]) * (row.ended_by != "timeout")
        level[s] = np.clip(level[s] + v[f"actor_rate_{s}"] * surprise * error, 0, 300)
    fits = fit(
        trials, "rl-constant", likelihood="position", fix={p.name: v[p.name] for p in MODELS["rl-constant"].parameters}
    )
    found = predict(trials, fits)[["predicted_threshold", "value", "prediction_error"]]
    assert found.to_numpy() == pytest.approx(np.array(expected))


def test_detection_matches_a_plain_oracle():
    trials, v = person("difficulty-detection")
    v = {p.name: v[p.name] for p in MODELS["difficulty-detection"].parameters}
    states = []
    for row in trials.itertuples():
        t, x = path(row)
        states.append("easy" if x[t <= min(row.rt, v["detection_deadline"])].max() >= v["detection_height"] else "hard")
    level, worth = ({c: v[f"{name}_{c}"] for c in ("easy", "hard")} for name in ("height", "value"))
    nll = 0
    for row, s, following in zip(trials.itertuples(), states, [*states[1:], states[-1]]):
        error = (abs(row.position) - level[s]) * (row.ended_by != "timeout")
        nll -= stats.norm.logpdf(error, scale=v[f"sigma_{s}"]) * (row.ended_by != "timeout")
        surprise = row.coins - v[f"time_cost_{s}"] * row.duration + worth[following] - worth[s]
        worth[s] += v["critic_rate"] * surprise
        level[s] = np.clip(level[s] + v[f"actor_rate_{s}"] * surprise * error, 0, 300)
    assert set(states) == {"easy", "hard"}
    assert negative_log_likelihood(trials, "difficulty-detection", v) == pytest.approx(nll, abs=1e-6)


@pytest.mark.parametrize("name", ["constant", "weibull", "difficulty-detection"])
def test_first_passage_gives_the_simulated_frequencies(name):
    rng, model = np.random.default_rng(1), MODELS[name]
    values = model.draw_values(rng, {"lapse": 0.05})
    paths = Paths(np.array([[1 if step == "R" else -1 for step in "RLRRLLLRRRRLRRLLRLLLRLRLRRLLRL"]]), 45.0, 0.5, 15.0)
    participant = model.participant(values, CanoeSettings(), rng)
    simulated = np.array([participant.decide(False, paths.steps[0])[1] for _ in range(6000)])

    def likelihood(rt, censored):
        row = dict.fromkeys(["duration", "coins", "correct", "anticipated", "position", "clock_fault"], 0)
        row |= {"condition": "easy", "rt": rt, "ended_by": "timeout" if censored else "key"}
        history = History.of({name: np.array([cell]) for name, cell in row.items()}, paths, first_passage=True)
        return np.exp(-model.likelihood(history).nll(values))

    middles = np.arange(0.0125, 15, 0.025)
    cumulative = np.cumsum([likelihood(rt, 0) for rt in middles]) * 0.025
    observed = (simulated[:, None] <= middles + 0.0125).mean(axis=0)
    assert np.abs(cumulative - observed).max() < 0.025
    assert cumulative[-1] + likelihood(15.0, 1) == pytest.approx(1, abs=0.003)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_plays_and_prefers_its_own_parameters(name):
    trials, values = person(name, blocks=15)
    problem = MODELS[name].likelihood(history_of(trials, CanoeOptions(likelihood="first-passage")))
    higher = {key: value + 40 * key.startswith("height") for key, value in values.items()}
    assert problem.nll(values) < problem.nll(higher)


@given(st.integers(0, 1000))
def test_mirrored_paths_have_the_same_likelihood(seed):
    trials, values = person("weibull", seed, blocks=2)
    mirrored = trials.assign(
        steps=trials["steps"].str.translate(str.maketrans("LR", "RL")), position=-trials["position"]
    )
    assert negative_log_likelihood(mirrored, "weibull", values) == negative_log_likelihood(trials, "weibull", values)


def test_a_trial_with_a_clock_fault_adds_nothing():
    trials, values = person("constant")
    spoiled = pd.concat([trials, trials.tail(1).assign(trial=9999, rt=14.0, clock_fault=1)])
    assert negative_log_likelihood(spoiled, "constant", values) == negative_log_likelihood(trials, "constant", values)
