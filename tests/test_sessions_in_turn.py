"""Simulation, fits and predictive checks agree on where sessions begin."""

from dataclasses import replace

import numpy as np
import pytest
from choicelab.analysis import analyze, load, simulate
from choicelab.analysis.catalogue import find_task
from choicelab.stimuli.errors import ChoicelabError
from choicelab.tasks import Parameter, PlainModel, Response, side_name


def counting(name, count):
    """Right on the first twenty trials that it counts, and wrong from then on."""
    return PlainModel(
        name,
        (Parameter("idle", 0, 1),),
        lambda trials, values: np.full(len(trials["rt"]), -0.5) - values["idle"],
        lambda shown, values, rng, earlier: Response(side_name(shown.correct_right == (count(earlier) < 20)), 0.5),
    )


@pytest.mark.parametrize(
    ("count", "accuracy"),
    [(len, [0.5, 0]), (lambda earlier: (earlier[-1]["trial"] - 5) % 40 if earlier else 0, [0.5, 0.5])],
)
def test_the_true_model_passes_its_checks_over_two_sessions_with_practice(count, accuracy):
    task, model = find_task("docs/examples/bars.py"), counting("counting", count)
    config = {"blocks": 4, "trials_per_block": 10, "practice_trials": 5}
    trials = simulate(task, model, 2, config=config, sessions=2, seed=1)
    assert list(trials.groupby("session")["correct"].mean()) == accuracy
    checks = analyze(trials, model, jobs=1).table("bars-checks").query("feature == 'mean accuracy'")
    assert checks["models"].mean() == pytest.approx(np.mean(accuracy), abs=0.03)


def test_files_hold_the_same_sessions(command, tmp_path):
    command(
        "simulate",
        "a",
        "--model",
        "reward-constant",
        "--participants",
        1,
        "--sessions",
        2,
        "--seed",
        1,
        "--out",
        tmp_path / "d",
    )
    same = simulate("a", "reward-constant", sessions=2, seed=1)
    assert list(load(tmp_path / "d")["rt"]) == pytest.approx(list(same["rt"]))


def test_slips_in_python_get_plain_messages(command, tmp_path):
    command("simulate", "clicks", "--model", "linear", "--participants", 6, "--seed", 1, "--out", tmp_path / "d")
    trials = load(tmp_path / "d", exclude="004").assign(group="patient")
    assert trials["participant"].nunique() == 5
    slips = {
        "Give it to `load`": lambda: analyze(trials, exclude=["001"]),
        "same for everyone": lambda: analyze(trials, "linear", effects="discount ~ group"),
        "cannot be read": lambda: analyze(trials, formula="correct ~ Pupil Size"),
        "no column left_clicks": lambda: analyze(trials.drop(columns="left_clicks")),
        "outcome rewards": lambda: analyze(
            simulate(replace(find_task("docs/examples/bars.py"), outcomes={"rewards": "Rewards"}), "probit", seed=1)
        ),
    }
    for message, slip in slips.items():
        with pytest.raises(ChoicelabError, match=message):
            slip()


def test_a_slope_keeps_the_blocks_numbers_where_someone_lacks_a_condition_at_first():
    trials = simulate("a", "constant", 2, config={"blocks": 3}, seed=1)
    trials = trials[(trials["participant"] == "002") | (trials["block"] > 1) | (trials["condition"] == "hard")]
    slopes = analyze(trials, "constant", likelihood="position").table("a-slopes").set_index(["condition", "outcome"])
    easy = trials.query("condition == 'easy' and ended_by == 'key'")
    assert slopes.loc[("easy", "rt"), "estimate"] == pytest.approx(
        np.polyfit(easy["block"], easy["rt"], 1)[0], abs=0.02
    )
