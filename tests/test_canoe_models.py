import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from choicelab.analysis import fit, negative_log_likelihood, predict, simulate
from choicelab.analysis.canoe.trials import CanoeOptions, history_of
from choicelab.models.canoe import MODELS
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


@pytest.mark.parametrize("name", MODELS)
def test_every_model_plays_and_prefers_its_own_parameters(name):
    trials, values = person(name, blocks=15)
    problem = MODELS[name].likelihood(history_of(trials, CanoeOptions(likelihood="first-passage")))
    higher = {key: value + 80 * key.startswith("height") for key, value in values.items()}
    assert problem.nll(values) < problem.nll(higher)


@given(st.integers(0, 1000))
def test_mirrored_paths_have_the_same_likelihood(seed):
    trials, values = person("weibull", seed, blocks=2)
    mirrored = trials.assign(
        steps=trials["steps"].str.translate(str.maketrans("LR", "RL")), position=-trials["position"]
    )
    nll = negative_log_likelihood(mirrored, "weibull", values | {"side_bias": -values["side_bias"]})
    assert nll == pytest.approx(negative_log_likelihood(trials, "weibull", values))


def test_a_trial_with_a_clock_fault_adds_nothing():
    trials, values = person("constant")
    spoiled = pd.concat([trials, trials.tail(1).assign(trial=9999, rt=14.0, clock_fault=1)])
    assert negative_log_likelihood(spoiled, "constant", values) == pytest.approx(
        negative_log_likelihood(trials, "constant", values)
    )
