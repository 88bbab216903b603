"""The console's real window, driven by assistant.py."""

import os
import subprocess
import sys
from pathlib import Path

import lab
import numpy as np
import pandas as pd
import psutil
import pytest
from choicelab.records.writer import is_running, sidecar


def scenario(name, folder, environment, code=0):
    command = [sys.executable, Path(__file__).with_name("assistant.py"), name]
    done = subprocess.run(command, cwd=folder, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == code and "Traceback" not in done.stderr, done.stderr


@pytest.mark.slow
def test_a_day_in_the_lab(sink, tmp_path):
    scale = float(os.environ.get("QT_SCALE_FACTOR", 1))
    with lab.display(f"{1366 * scale:.0f}x{768 * scale:.0f}") as screen:
        scenario("a_day", tmp_path, screen | sink[0])
    rows = pd.read_csv(tmp_path / "Ageing/data/sub-001_ses-1_task-a_beh.csv")
    assert "resume" in set(rows["gap_before"]) and rows["last_trial"].iloc[-1] == 1


@pytest.mark.slow
def test_a_session_outlives_the_console_and_keeps_the_keyboard(screen, command, tmp_path):
    command("new", tmp_path / "study", "--task", "b")
    lab.write_settings(tmp_path / "study/b.toml", **lab.ENDLESS | {"deadline_s": 1})
    with lab.display("3800x760") as wide:
        try:
            scenario("starting_a_pilot", tmp_path, wide, code=-9)
            (path,) = (tmp_path / "study/data").glob("*.csv")
            assert is_running(path)
            scenario("a_pilot_beside_the_console", tmp_path, wide)
        finally:
            for process in psutil.process_iter(["cmdline"]):
                if str(tmp_path / "study/data") in (process.info["cmdline"] or ()):
                    process.kill()
    rows = pd.read_csv(path)
    assert (
        not rows["focus_lost"].any()
        and "pause" in set(rows["gap_before"])
        and set(rows["participant"]) == {"sub-pilot"}
    )
    assert sidecar(path)["runs"][0]["stopped_by"] == "the experimenter"


@pytest.mark.slow
def test_this_computer_is_set_up_and_checked(screen, sink, command, tmp_path):
    command("new", tmp_path / "study")
    with lab.recording(sink[0], tmp_path / "sound") as heard:
        scenario("this_computer", tmp_path, screen | sink[0])
        left, right = (np.flatnonzero(ear)[0] / lab.RATE for ear in heard().T)
    assert right - left == pytest.approx(1, abs=0.2)
