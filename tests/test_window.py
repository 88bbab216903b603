"""The canoe task in a real PsychoPy window, with real key events."""

import os
import signal
import subprocess
import sys
import time

import lab
import numpy as np
import pytest
from choicelab.analysis import load
from choicelab.analysis.catalogue import find_task
from choicelab.experiments.resuming import stored_session
from choicelab.records.session_csv import stored_rows
from choicelab.stimuli.trial import Response
from lab import BRISK_CANOE, ENDLESS, FEEDBACK, FIXATION, REAL, STIMULUS, answer

B = find_task("b")


@pytest.mark.parametrize(("backend", "hz"), [("x11", 60), ("ptb", 144)])
def test_keys_are_recorded_when_they_were_sent(screen, tmp_path, request, backend, hz):
    if backend == "ptb":
        request.getfixturevalue("root")
    settings = BRISK_CANOE | {"blocks": 1, "block_s": 11, "rig": {"keyboard": backend, "paced_hz": hz}}
    with lab.session(tmp_path, screen, "b", settings, *REAL) as live:
        answers = lab.answer_canoe(live, [0.21, 0.43, 0.8, 0.32])
        assert "Payment due" in live.finish()
    rows, run = live.rows, live.about["runs"][0]
    assert list(rows["choice"]) == list(answers["key"].map({"c": "left", "m": "right"}))
    # Medians hold on a busy machine, and half of a 60 Hz frame still catches a mistake of one.
    assert abs(lab.key_errors(live, answers).median()) < 0.008
    assert abs((run["clock_zero"] + rows["onset"] - answers["marker"]).median()) < 0.008
    assert abs((rows["onset"].diff().shift(-1) - rows["duration"]).median()) < 0.012
    due = [
        np.interp(r.rt, np.arange(31) / 2, np.cumsum([0] + [45 if s == "R" else -45 for s in r.steps]))
        for r in rows.itertuples()
    ]
    assert (rows["position"] - due).abs().median() < 4
    assert (live.about["ended"], run["forced"], run["keyboard"]) == ("completed", True, backend)


def test_held_stale_and_missing_keys_then_pause_and_escape(screen, tmp_path):
    with lab.session(tmp_path, screen, "a", ENDLESS | {"cue_s": 0.8, "deadline_s": 1.5}, *REAL) as live:
        live.marker(FIXATION, pressing="space")
        live.send("keydown m")
        live.marker(FEEDBACK)
        live.send("keyup m")
        live.marker(FIXATION)
        live.tap("c")
        live.tap("p")
        live.marker(FEEDBACK)
        time.sleep(1.5)
        answer(live)
        live.tap("Escape")
        time.sleep(1)
        assert live.process.poll() is None
        assert "--resume" in live.finish(pressing="Escape")
    rows = live.rows.head(3)
    assert list(rows["anticipated"]) == [1, 0, 0] and list(rows["ended_by"]) == ["key", "timeout", "key"]
    assert (rows["rt"][0], rows["position"][0], rows["choice"][0]) == (pytest.approx(1 / 60, abs=1e-4), 0, "right")
    assert rows["gap_before"][2] == "pause" and rows["block_time"][2] == pytest.approx(rows["duration"][:2].sum())
    assert live.process.returncode == 0 and load(live.data)["interrupted"].all()


def test_changed_payoffs_are_told_and_paid(screen, tmp_path):
    payoffs = {"blocks": 2, "block_s": 0.1, "easy_share": 1, "payoffs": [{}, {"coins_easy": 7, "loss_easy": 9}]}
    with lab.session(tmp_path, screen, "b", BRISK_CANOE | payoffs, *REAL) as live:
        answer(live)
        answer(live)
        assert "Payment due" in live.finish()
    assert live.rows["coins"][0] in (20, -20) and live.rows["coins"][1] in (7, -9)


def test_a_real_session_does_not_start_on_a_bad_rig(screen, tmp_path):
    with lab.session(tmp_path, screen, "a", {}, "--participant", "1") as live:
        assert "Synchronised flips" in live.finish() and live.process.returncode == 1
    assert not list(tmp_path.rglob("*.csv"))


def close_window(live):
    live.run("wmctrl", "-F", "-c", "choicelab")


def test_every_kind_of_interruption_resumes_the_same_session(screen, tmp_path):
    def power_cut(live):
        live.process.kill()
        live.process.wait()
        with live.file.open("a") as file:
            file.write("sub-007,1,b,99,1,0,ea")

    endings = [power_cut, lambda live: live.process.send_signal(signal.SIGINT), close_window]
    for number, end in enumerate(endings):
        settings, resume = (
            (ENDLESS | {"coins_easy": 7, "blank_jitter_s": 0.05}, []) if number == 0 else ({}, ["--resume"])
        )
        with lab.session(tmp_path, screen, "b", settings, *REAL, *resume) as live:
            answer(live)
            answer(live, "m")
            live.marker(FIXATION)
            end(live)
            assert "Traceback" not in live.finish(None)
        assert len(stored_rows(live.file, B)) == 2 * (number + 1)
    rows = stored_rows(live.file, B)
    assert [row.gap_before for row in rows] == ["break", None, "resume", None, "resume", None]
    identity, settings = stored_session(live.file, B, B.load_settings())
    unbroken = B.start(settings, identity)
    for row in rows:
        again = unbroken.score(unbroken.next_trial(), Response(row.choice, row.rt))
        assert all(getattr(again, name) == getattr(row, name) for name in ("steps", "block_time", "total", "design"))
    assert settings.coins_easy == 7 and [run.get("stopped_by") for run in live.about["runs"]] == [
        None,
        "Ctrl-C",
        "window closed",
    ]


def test_sleep_and_a_stepped_clock_are_recorded(screen, tmp_path):
    # Only this process's view of the system clock is stepped.
    stepping = (
        "import signal, time; real = time.time; signal.signal(signal.SIGUSR1, lambda *_: setattr(time, 'time', "
        "lambda: real() - 3600))"
    )
    command = [sys.executable, "-c", f"{stepping}; from choicelab.cli.main import main; main()"]
    with lab.session(tmp_path, screen, "b", ENDLESS | {"deadline_s": 1.5}, *REAL, command=command) as live:
        live.marker(STIMULUS, pressing="space")
        live.process.send_signal(signal.SIGSTOP)
        time.sleep(0.6)
        live.process.send_signal(signal.SIGCONT)
        live.marker(STIMULUS, pressing="space")
        live.process.send_signal(signal.SIGUSR1)
        lab.until(lambda: len(live.rows) >= 3)
    rows = live.rows
    assert list(rows["clock_fault"][:2]) == [1, 1] and rows["dropped_frames"][0] > 20
    assert (rows["ended_by"][0], rows["coins"][0], rows["block_time"][1]) == ("interrupted", 0, 0)
    assert rows["onset"][2] - rows["onset"][1] == pytest.approx(rows["duration"][1], abs=0.3)


def test_a_full_disk_ends_the_session_with_every_trial_saved(screen, root, tmp_path):
    (tmp_path / "data").mkdir()
    small_disk = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount -t tmpfs -o size=1m disk data && "$@"; cp data/*.csv .',
        "sh",
    ]
    with lab.session(tmp_path, screen, "b", ENDLESS, *REAL, before=small_disk) as live:
        answer(live)
        with (
            pytest.raises(OSError, match="No space"),
            lab.Path(f"/proc/{live.process.pid}/cwd/data/filler").open("wb", buffering=0) as filler,
        ):
            while True:
                filler.write(bytes(4096))
        finished = 1 + len(lab.answer_canoe(live, [0.05]))
        message = live.finish()
    assert f"{finished} of {finished} finished trials are saved" in message
    assert len(stored_rows(next(tmp_path.glob("*.csv")), B)) == finished


def test_markers_reach_a_real_lsl_inlet(screen, root, tmp_path):
    """Both ends run in a network namespace of their own, which has only a loopback interface."""
    inlet = """
import pylsl, subprocess, sys
session = subprocess.Popen(sys.argv[1:])
inlet = pylsl.StreamInlet(pylsl.resolve_byprop("name", "choicelab", timeout=60)[0])
while session.poll() is None:
    sample, at = inlet.pull_sample(0.2)
    if sample:
        print("MARKER", sample[0], at)
"""
    (tmp_path / "lsl_api.cfg").write_text("[multicast]\nResolveScope = machine\n[ports]\nIPv6 = disable\n")
    alone = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh", sys.executable, "-c", inlet]
    settings = BRISK_CANOE | {"blocks": 1, "block_s": 2.5, "deadline_s": 1, "rig": {"lsl": True}}
    with lab.session(tmp_path, screen, "b", settings, *REAL, before=alone) as live:
        lines = [line.split() for line in live.finish().splitlines() if line.startswith("MARKER stimulus")]
    onsets = live.about["runs"][0]["clock_zero"] + live.rows["onset"]
    assert [float(line[3]) for line in lines] == pytest.approx(list(onsets), abs=0.005, rel=0)


def test_a_script_asks_for_the_participant_and_keeps_the_form_after_an_error(screen, tmp_path):
    script, environment = lab.Path(__file__).parents[1] / "experiments/experiment_b.py", os.environ | screen

    def fill_in(*keys):
        lab.until(lambda: subprocess.run(["wmctrl", "-F", "-a", B.title], env=environment).returncode == 0)
        subprocess.run(["xdotool", "sleep", "0.5", "key", *keys, "Return"], env=environment, check=True)

    with lab.running([sys.executable, script], env=environment, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as run:
        fill_in("7", "numbersign")
        assert any("'7#' is not safe" in line for line in run.stderr)
        fill_in("End", "BackSpace")
        assert any("This rig would give wrong data" in line for line in run.stderr)


def test_the_live_view_reads_a_sessions_file(command):
    path = next((lab.Path(__file__).parent / "format_1").glob("*task-a*.csv"))
    assert "Payment due" in command("monitor", path)
