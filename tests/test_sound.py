"""The clicks task with real audio into a null sink."""

import os
import signal
import subprocess
import time

import lab
import pytest
from lab import BRISK, FEEDBACK, GO, STIMULUS

SHORT = BRISK | {"blocks": 1, "min_duration_s": 0.5, "max_duration_s": 0.9, "fixation_s": 0.5, "ear_checks": 0}


def played_exactly(environment, folder):
    folder.mkdir()
    settings = SHORT | {"trials_per_block": 5, "practice_trials": 1, "start_click": True}
    with (
        lab.recording(environment, folder / "sound") as heard,
        lab.session(folder, environment, "clicks", settings, "--agent", "linear") as live,
    ):
        assert "Payment due" in live.finish(None)
        sound = heard()
    rows = live.rows
    # On a busy machine a sound may really break up. It must then be marked, and any other be exact.
    whole = rows[rows["sound_broken"] == 0]
    assert len(rows) == 6 and set(rows["sample_rate"]) == {48_000}
    assert 0 <= (rows["go_onset"] - rows["onset"] - rows["duration"]).median() < 0.04
    errors = lab.locate_trials(sound, whole, live.about["runs"][0]["audio"]["volume"])["error"]
    return len(whole) >= 3 and (errors < 1e-4).all()


def test_every_click_is_in_the_right_ear_on_the_right_sample(screen, sink, tmp_path):
    """A starved sound server or recorder can lose samples unseen, so one whole session of three must be exact."""
    assert any(played_exactly(screen | sink[0], tmp_path / str(attempt)) for attempt in range(3))


@pytest.mark.slow
def test_the_ear_check_catches_swapped_headphones_and_keys_are_judged(screen, sink, tmp_path):
    settings = SHORT | {"trials_per_block": 4, "ear_checks": 2, "deadline_s": 0.8, "min_duration_s": 0.9}
    with (
        lab.recording(sink[0], tmp_path / "sound") as heard,
        lab.session(tmp_path, screen | sink[0], "clicks", settings, "--pilot") as live,
    ):

        def next_ear(key):
            """Press the key, and wait until a whole test sound has come in one ear alone."""
            start = len(heard())
            live.tap(key)

            def one_ear():
                samples = (heard()[start:][-36_000:] != 0).sum(axis=0)
                return samples.min() == 0 and samples.max() > 800 and [samples.argmax()]

            ear = lab.until(one_ear)[0]
            time.sleep(0.5)
            return ear

        live.page()
        live.tap("m")
        time.sleep(0.5)
        ear = next_ear("space")
        assert next_ear("space") == ear  # played again
        question = live.page()
        live.tap("mc"[ear])
        live.page(unlike=question)
        # The wrong answer starts the check again, so two more sounds come instead of one.
        live.tap("cm"[next_ear("cm"[next_ear("space")])])
        live.marker(STIMULUS, pressing="space")
        time.sleep(0.1)
        live.tap("c")
        live.marker(FEEDBACK)
        live.marker(FEEDBACK)
        live.marker(GO)
        time.sleep(0.2)
        sent = live.tap("m")
        live.marker(STIMULUS)
        live.process.send_signal(signal.SIGSTOP)  # starves the audio device
        time.sleep(0.5)
        live.process.send_signal(signal.SIGCONT)
        live.finish()
    rows, run = live.rows, live.about["runs"][0]
    assert list(rows["ended_by"][:3]) == ["early", "timeout", "key"] and rows["rt"][0] < 0
    assert abs(run["clock_zero"] + rows.loc[2, ["onset", "duration", "rt"]].sum() - sent) < 0.05
    assert rows["sound_broken"][3] == 1 and run["audio"]["volume"] > 1 / 32


@pytest.mark.slow
def test_a_vanished_device_stops_the_task_and_loses_no_trial(screen, sink, tmp_path):
    with lab.session(tmp_path, screen | sink[0], "clicks", SHORT, "--agent", "linear") as live:
        live.marker(FEEDBACK)
        live.marker(FEEDBACK)
        sink[1].kill()
        message = live.finish(None)
    assert "has stopped playing" in message and "Traceback" not in message
    assert len(live.rows) == 2 and live.process.returncode == 1


def test_missing_mono_and_misnamed_devices_are_named(screen, sink, tmp_path):
    with lab.null_sink(channels=1) as (mono, _):
        cases = [
            ({"PULSE_SERVER": f"unix:{tmp_path}/none"}, "", "No audio device"),
            (mono, "", "is mono"),
            (sink[0], "Bose", "'pulse'"),
        ]
        for environment, speaker, message in cases:
            with lab.session(
                tmp_path, screen | environment, "clicks", {"rig": {"speaker": speaker}}, "--pilot"
            ) as live:
                assert message in live.finish(None)


def test_check_measures_the_rig(screen, sink):
    environment = os.environ | screen | sink[0]
    with lab.running(
        [*lab.COMMAND, "check", "--loopback", "pulse"], env=environment, stdout=subprocess.PIPE, text=True
    ) as check:
        report = ""
        for line in check.stdout:
            report += line
            for after, key in (("Dropped frames", "c"), ("Left key", "n"), ("Right key", "space")):
                if after in line:
                    subprocess.run(["xdotool", "sleep", "0.3", "key", key], env=environment, check=True)
        assert check.wait() == 1
    for expected in (
        "fail Synchronised flips",
        "skip Refresh rate",
        "pass Left key",
        "fail Right key: N was",
        "48000 Hz",
        "pass Channel order",
    ):
        assert expected in report, report
