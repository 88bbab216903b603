"""Held keys, other layouts and a lost focus, on the real stack."""

import os
import subprocess
import time

import lab
import numpy as np
import pandas as pd
import pytest
from choicelab.analysis import analyze, fit, load, simulate
from choicelab.analysis.catalogue import find_task
from choicelab.records.writer import Identity
from choicelab.stimuli.rig import load_rig
from choicelab.stimuli.trial import Response
from lab import BRISK, ENDLESS, FEEDBACK, FIXATION, GO, INTERRUPTED, REAL, STIMULUS, answer

CLICKS = BRISK | {"blocks": 1, "min_duration_s": 0.9, "max_duration_s": 1.0, "ear_checks": 0}
C, M, NUM_1, DIGIT_2 = "54", "58", "87", "11"  # X's codes for places on the keyboard


def hold(live, key, seconds=1.3):
    """Long enough for the X server to repeat it many times."""
    live.send(f"keydown {key}")
    time.sleep(seconds)
    live.send(f"keyup {key}")


@pytest.mark.parametrize("backend", ["x11", "ptb"])
def test_a_held_key_is_one_press(screen, sink, tmp_path, request, backend):
    if backend == "ptb":
        request.getfixturevalue("root")
    with lab.session(tmp_path, screen | sink[0], "clicks", CLICKS | {"rig": {"keyboard": backend}}, *REAL) as live:
        volume = live.page()
        hold(live, "m")
        hold(live, "space")
        first = live.page(unlike=volume)
        live.tap("space")
        second = live.page(unlike=first)
        hold(live, "Escape")
        live.page(unlike=second)
        live.tap("space")
        time.sleep(0.3)
        live.tap("c")
        assert np.array_equal(live.page(unlike=second), first)
        live.marker(GO, pressing="space")
        live.send("keydown c")
        live.marker(FEEDBACK)
        live.marker(GO)
        live.tap("m")
        live.marker(FIXATION)
        live.send("keyup c")
    assert live.rows[["choice", "ended_by"]].values.tolist() == [["left", "key"], ["right", "key"]]
    assert set(live.rows["level_db"]) == {-27}


@pytest.mark.parametrize(
    ("layout", "rig", "pressed", "caps"),
    [
        ("ru", {}, (C, M), ["С", "Ь"]),
        (
            "fr",
            {"left_key": "num_1", "right_key": "2", "key_names": {"num_1": "rouge"}},
            (NUM_1, DIGIT_2),
            ["rouge", "2"],
        ),
    ],
)
def test_keys_are_places_and_are_named_by_the_layout(screen, tmp_path, layout, rig, pressed, caps):
    subprocess.run(["setxkbmap", layout], env=os.environ | screen, check=True)
    with lab.session(tmp_path, screen, "b", ENDLESS | {"rig": rig}, *REAL) as live:
        for key in pressed:
            answer(live, key)
        live.marker(FIXATION)
    assert list(live.rows["choice"]) == ["left", "right"] and list(live.about["runs"][0]["key_caps"].values()) == caps


def test_keys_are_chosen_by_pressing_them(screen, tmp_path, command):
    with lab.running([*lab.COMMAND, "keys"], env=os.environ | screen) as process:
        live, page = lab.Session(process, None, None, None, os.environ | screen), None
        for key in (NUM_1, NUM_1, "Right", "Return", "F5"):
            page = live.page(unlike=page)
            live.run("xdotool", "key", key)
        assert process.wait(30) == 0
    rig = load_rig()
    assert [rig.left_key, rig.right_key, rig.continue_key, rig.pause_key] == ["num_1", "right", "return", "f5"]
    assert "choicelab keys" in command("rig", "left_key=ampersand", fails=True)


@pytest.mark.parametrize("backend", ["x11", "ptb"])
def test_without_the_focus_the_task_waits_and_costs_nothing(screen, tmp_path, request, backend):
    if backend == "ptb":
        request.getfixturevalue("root")
    settings = ENDLESS | {"deadline_s": 1.5, "rig": {"keyboard": backend}}
    with lab.session(tmp_path, screen, "b", settings, *REAL) as live:
        answer(live)
        live.marker(STIMULUS)
        live.run("wmctrl", "-k", "on")  # show the desktop
        live.marker(INTERRUPTED)
        for key in ("space", "c", "Escape", "Escape"):  # typed elsewhere
            time.sleep(0.6)
            live.tap(key)
        time.sleep(0.3)
        assert len(live.rows) == 2 and live.process.poll() is None
        live.run("wmctrl", "-F", "-a", "choicelab")
        answer(live, "m")
        live.marker(FIXATION)
    rows = live.rows
    assert list(rows["ended_by"]) == ["key", "interrupted", "key"] and list(rows["focus_lost"]) == [0, 1, 0]
    assert (rows["coins"][1], rows["total"][1], rows["gap_before"][2]) == (0, rows["total"][0], "pause")
    assert rows["block_time"][2] == pytest.approx(rows["duration"][0]) and len(load(live.data)) == 3


def test_a_sound_stops_with_the_focus_and_its_trial_is_replaced(screen, sink, tmp_path):
    settings = CLICKS | {"trials_per_block": 1, "min_duration_s": 2, "max_duration_s": 2}
    with (
        lab.recording(sink[0], tmp_path / "sound") as heard,
        lab.session(tmp_path, screen | sink[0], "clicks", settings, *REAL) as live,
    ):
        live.marker(STIMULUS, pressing="space")
        live.run("xdotool", "getactivewindow", "windowminimize")
        live.marker(INTERRUPTED)
        time.sleep(1)
        assert not heard()[-lab.RATE // 2 :].any()
        live.run("wmctrl", "-F", "-a", "choicelab")
        answer(live, after=GO)
        live.finish()
    assert list(live.rows["ended_by"]) == ["interrupted", "key"] and live.about["ended"] == "completed"


def test_a_broken_trial_comes_again_in_its_condition_and_uses_no_practice():
    task = find_task("a")
    protocol = task.start(task.parse_settings({"practice_trials": 2}), Identity("1", "a", seed=1))
    for trial in range(40):
        protocol.score(protocol.next_trial(), Response("left", 1, interrupted=trial % 2 == 0))
    conditions = [row.condition for row in protocol.rows]
    assert conditions[::2] == conditions[1::2] and len(set(conditions)) == 2
    assert [row.practice for row in protocol.rows[:5]] == [1, 1, 1, 1, 0]


@pytest.mark.parametrize(("task", "model"), [("a", "accuracy-constant"), ("clicks", "linear")])
def test_trials_without_the_focus_change_no_fit(task, model):
    trials = simulate(task, model, config={"blocks": 8}, seed=1)
    trials["trial"] *= 2
    broken = trials.iloc[5:9].assign(
        trial=lambda own: own["trial"] + 1, ended_by="interrupted", focus_lost=1, correct=0
    )
    as_in_version_1 = trials.tail(1).assign(trial=99_999, focus_lost=1)
    spoiled, trials = (
        each.assign(trial=each["trial"].rank().astype(int))
        for each in (pd.concat([trials, broken, as_in_version_1], ignore_index=True), trials)
    )
    results, clean = analyze(spoiled, model, effort="quick"), fit(trials, model, effort="quick")
    assert (
        results.fits["n_trials"][0] == clean["n_trials"][0] and results.table(f"{task}-quality")["focus_lost"][0] == 5
    )
    assert results.fits["nll"][0] == pytest.approx(clean["nll"][0], abs=0.05)
