"""What an amplifier, a scanner and a ruler would see."""

import os
import subprocess
import sys
import termios
import time

import lab
import numpy as np
import pytest
from choicelab.analysis import simulate
from choicelab.experiments.rig.markers import codes_of
from choicelab.stimuli.errors import ChoicelabError
from choicelab.stimuli.rig import Rig
from lab import ENDLESS, FIXATION, REAL, STIMULUS, answer


def test_markers_are_spaced_pulses_that_tell_the_whole_trial(screen, tmp_path):
    rig = {"marker_pulse_s": 0.03, "marker_gap_s": 0.02, "marker_baud": 9600, "marker_codes": {"feedback": 64}}
    with lab.session(tmp_path, screen, "a", ENDLESS | {"cue_s": 0.3, "feedback_s": 0.5, "rig": rig}, *REAL) as live:
        live.marker(FIXATION, pressing="space")
        live.send("keydown m")  # the response then follows the stimulus at once
        live.marker(FIXATION)
        assert termios.tcgetattr(live.port)[5] == termios.B9600
    (codes, times), row = np.array(live.heard).T, live.rows.iloc[0]
    condition, side = 101 + (row["condition"] == "hard"), 11 + (row["correct_side"] == "right")
    assert list(codes[::2]) == [1, condition, side, 2, 3, 5, 64, 22, 32 - row["correct"], 1] and not codes[1::2].any()
    assert 0.029 < np.median(np.diff(times)[::2]) < 0.04 and np.quantile(np.diff(times)[1::2], 0.25) > 0.019


@pytest.mark.parametrize(("codes", "message"), [({"stimuls": 9}, "no marker"), ({"go": 3}, "share a code")])
def test_marker_codes_that_would_mislead_are_refused(codes, message):
    with pytest.raises(ChoicelabError, match=message):
        codes_of(Rig(marker_codes=codes), [])


@pytest.mark.slow
def test_each_block_waits_for_the_scanner(screen, tmp_path):
    settings, sent = ENDLESS | {"blocks": 2, "block_s": 0.1, "rig": {"trigger_key": "5"}}, []
    with lab.session(tmp_path, screen, "b", settings, *REAL) as live:
        live.page()
        for _ in range(2):
            with pytest.raises(AssertionError, match="no marker"):
                live.marker(FIXATION, seconds=4, pressing="space")
            sent.append(live.tap("5"))
            answer(live)
        live.finish()
    rows = live.rows
    assert list(live.about["runs"][0]["clock_zero"] + rows["trigger_onset"]) == pytest.approx(sent, abs=0.05, rel=0)
    assert (rows["onset"] - rows["trigger_onset"]).between(0.55, 0.8).all()


def test_jitter_is_even_and_counted_and_leaves_the_stimuli_alone():
    plain, jittered = (simulate("b", "single-constant", config=more, seed=1) for more in ({}, {"blank_jitter_s": 1}))
    assert list(jittered["steps"][:200]) == list(plain["steps"][:200])
    assert np.quantile(jittered["blank"], [0, 0.5, 1]) == pytest.approx([0.05, 1.05, 2.05], abs=0.12)
    right = jittered.query("correct == 1")
    assert list(right["duration"] - right["rt"] - right["blank"]) == pytest.approx([2.0] * len(right), abs=1e-5)


def test_sizes_follow_a_psychopy_monitor(screen, tmp_path):
    environment = screen | {"HOME": str(tmp_path)}
    code = "from psychopy import monitors; monitors.Monitor('booth', width=50, distance=57.29).save()"
    subprocess.run([sys.executable, "-c", code], env=os.environ | environment, check=True, capture_output=True)
    with lab.session(
        tmp_path, environment, "b", ENDLESS | {"px_per_degree": 42, "rig": {"monitor": "booth"}}, *REAL
    ) as live:
        live.marker(STIMULUS, pressing="space")
        time.sleep(0.1)
        poles = np.flatnonzero((live.picture()[330] == (0x1D, 0x2B, 0x36)).all(axis=1))
    # The flags stand 20° apart, which is 20 cm at this distance, on a screen of 22 pixels to a centimetre.
    assert poles[-1] - poles[0] == pytest.approx(440, abs=3)
