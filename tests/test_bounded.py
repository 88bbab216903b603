import json
from pathlib import Path

import numpy as np
import pytest
from choicelab.analysis import Results, analyze, simulate
from choicelab.models.clicks import OBSERVERS, Trains, choice_probability
from choicelab.models.clicks.optimal import Sample
from choicelab.stimuli.errors import ChoicelabError

USUAL = {"discount": 5, "noise": 0.8, "bias": 0.1, "adaptation": 0.4, "adaptation_time": 0.1}
USUAL |= {"accumulator_noise": 0.6, "initial_noise": 0.6}


def probability(left, right, duration, values):
    others = {name: value for name, value in values.items() if name != "noise"}
    return choice_probability(left, right, duration, "bounded", kappa=1, sigma=values["noise"], **others)


def test_it_meets_the_reference():
    for line in (Path(__file__).parent / "reference/clicks_bounded.jsonl").read_text().splitlines():
        case = json.loads(line)
        found = probability(case["left"], case["right"], case["duration"], case["parameters"])
        assert found == pytest.approx(case["p_right"], abs=0.003)


def particles(left, right, duration, p, count=30_000, dt=0.002):
    """Stepped in time, with the chance that a bridge touches the bound between two steps."""
    rng, size, bound = np.random.default_rng(0), 1.0, p["bound"]
    y = rng.normal(0, p["initial_noise"], count)
    for step in range(round(duration / dt)):
        sides = [side for side, ear in ((-1, left), (1, right)) for t in ear if round(t / dt) == step]
        for_free = sum(size * rng.normal(side, p["noise"], count) for side in sides)
        y, size = y + for_free * (np.abs(y) < bound), size * p["adaptation"] ** len(sides)
        moved = y * np.exp(-p["discount"] * dt) + rng.normal(0, p["accumulator_noise"] * dt**0.5, count)
        room = np.maximum(bound - np.abs(y), 0) * np.maximum(bound - np.abs(moved), 0)
        touched = rng.random(count) < np.exp(-2 * room / (p["accumulator_noise"] ** 2 * dt + 1e-12))
        y = np.where(touched, bound * np.sign(np.where(np.abs(y) < bound, moved, y)), moved)
        size = 1 + (size - 1) * np.exp(-dt / p["adaptation_time"])
    return (y > p["bias"]).mean()


@pytest.mark.parametrize(
    "changes",
    [
        {"bound": 1.5},
        {"bound": 1, "discount": 20, "accumulator_noise": 0, "initial_noise": 0},
        {"bound": 3, "adaptation": 1.3, "discount": -3},
        {"bound": 2, "accumulator_noise": 5, "bias": 1.2},
        {"bound": 0.4, "initial_noise": 2, "noise": 3},
    ],
)
def test_it_matches_particles_with_clicks_together_and_a_long_last_silence(changes):
    left, right, values = [0, 0.1, 0.2, 0.21, 0.22, 0.24], [0, 0.05, 0.05, 0.07, 0.1, 0.3], USUAL | changes
    assert probability(left, right, 0.5, values) == pytest.approx(particles(left, right, 0.5, values), abs=0.009)
    assert probability([], [], 0.2, values) == pytest.approx(particles([], [], 0.2, values), abs=0.009)


@pytest.mark.parametrize("discount", [5, 0, -3])
def test_it_becomes_the_unbounded_observer_as_the_bound_grows(discount):
    trains, values = Sample.draw(20, 5, 1, (0.5, 2), 60, 0).trains, USUAL | {"discount": discount}
    free = OBSERVERS["linear-adapting"].probability(trains, values)
    gaps = [np.abs(OBSERVERS["bounded"].probability(trains, values | {"bound": b}) - free).max() for b in (1, 3, 30)]
    assert gaps[0] > gaps[1] > gaps[2] == 0
    assert np.array_equal(OBSERVERS["bounded"].probability(trains, values | {"bound": np.inf}), free)


def test_a_trial_alone_gets_what_it_does_among_others():
    left, right, values = [[0.1, 0.3], [], [0.2]], [[0.15], [0.1, 0.2, 0.25], [0.2]], USUAL | {"bound": 1.5}
    together = OBSERVERS["bounded"].probability(Trains.of(left, right, [0.4] * 3), values)
    assert together == pytest.approx([probability(*ears, 0.4, values) for ears in zip(left, right)], abs=1e-3)


def test_a_bound_must_be_positive_and_belong_to_the_observer():
    with pytest.raises(ChoicelabError, match="bound is 0"):
        probability([], [0.1], 1, USUAL | {"bound": 0})
    with pytest.raises(ChoicelabError, match="linear has no parameter bound"):
        choice_probability([], [0.1], 1, "linear", kappa=1, discount=1, sigma=1, bound=2)


@pytest.mark.parametrize(("true", "limited"), [(1.2, True), (100, False)])
def test_the_interval_says_when_the_data_set_no_upper_limit(true, limited, tmp_path):
    held = USUAL | {"lapse": 0.02}
    trials = simulate("clicks", "bounded", values=held | {"bound": true}, config={"blocks": 2}, seed=1)
    results = analyze(trials, "bounded", fix=held)
    row = Results.read(results.save(tmp_path)).table("parameters").query("parameter == 'bound'").iloc[0]
    assert row["low"] < true <= row["high"] and (row["high"] < 2) == limited
    assert ("no upper limit" in (tmp_path / "report.html").read_text()) != limited
