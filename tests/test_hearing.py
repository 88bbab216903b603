"""Levels, and where the sound goes."""

import os
import subprocess
import time

import lab
import numpy as np
import pytest
from choicelab.experiments.rig import speaker
from choicelab.stimuli.errors import ChoicelabError
from choicelab.stimuli.levels import Levels
from choicelab.stimuli.rig import Rig
from lab import BRISK, FIXATION, GO, REAL, answer

CLICKS = BRISK | {"blocks": 1, "min_duration_s": 0.5, "max_duration_s": 0.6, "ear_checks": 0}


@pytest.mark.slow
def test_the_level_stops_at_the_maximum_and_a_resume_restores_all(screen, sink, tmp_path, command):
    command("rig", "max_level_db=-22", "left_key=f", "right_key=j")
    environment = screen | sink[0] | {"LANGUAGE": "ru", "LC_ALL": "ru_RU.UTF-8"}
    with lab.session(tmp_path, environment, "clicks", CLICKS, *REAL) as live:
        live.page()
        for _ in range(6):
            live.tap("j")
            time.sleep(0.15)
        answer(live, "f", GO)
        live.marker(FIXATION)
        live.process.kill()
    command("rig", "max_level_db=", "left_key=", "right_key=")
    with (
        lab.recording(sink[0], tmp_path / "sound") as heard,
        lab.session(tmp_path, environment, "clicks", {}, *REAL, "--resume") as live,
    ):
        answer(live, "j", GO)
        live.marker(FIXATION)
        sound = heard()
    rows = live.rows
    assert list(rows["choice"]) == ["left", "right"] and list(rows["level_db"]) == [-22, -22]
    assert rows["sound_broken"][1] or lab.locate_trials(sound, rows[1:], 10 ** (-22 / 20))["error"][0] < 1e-4


def test_a_meters_reading_gives_levels_in_spl(screen, sink, tmp_path, command):
    piped = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "text": True}
    with (
        lab.recording(sink[0], tmp_path / "sound") as heard,
        lab.running([*lab.COMMAND, "calibrate"], env=os.environ | sink[0], **piped) as calibrating,
    ):
        print("y", file=calibrating.stdin, flush=True)
        lab.until(lambda: (heard() != 0).sum() > lab.RATE)
        print("71,5", file=calibrating.stdin, flush=True)
        assert calibrating.wait(30) == 0
        tone = np.abs(heard()).max()
    sparse = {"conditions": [{"rate_high": 1, "rate_low": 0.5}], "start_click": True, "rig": {"level_db": 65}}
    with (
        lab.recording(sink[0], tmp_path / "sound") as heard,
        lab.session(tmp_path, screen | sink[0], "clicks", CLICKS | sparse, *REAL, "--seed", "1") as live,
    ):
        answer(live, after=GO)
        live.marker(FIXATION)
        click = np.abs(heard()).max()
    assert live.rows["level_db_spl"][0] == 65 and 71.5 + 20 * np.log10(click / tone) == pytest.approx(65, abs=0.05)


@pytest.mark.parametrize(
    ("rig", "message"),
    [
        ({"level_db": 70}, "calibrate"),
        ({"level_db": -6}, "over the maximum"),
        ({"level_db": 90, "meter_db_spl": 95}, "85 dB SPL"),
    ],
)
def test_a_level_that_is_unknown_or_too_loud_is_refused(rig, message):
    with pytest.raises(ChoicelabError, match=message):
        Levels.of(Rig(**rig))


@pytest.mark.slow
def test_the_task_stops_when_the_sound_moves_to_loudspeakers(screen, sink, tmp_path):
    with lab.session(tmp_path, screen | sink[0], "clicks", CLICKS, *REAL) as live:
        answer(live, after=GO)
        live.run("pactl", "load-module", "module-null-sink", "sink_name=loudspeakers", "rate=48000", "norewinds=1")
        live.run("pactl", "unload-module", "1")
        assert "changed from 'ears at volume 100%' to 'loudspeakers at" in live.finish(None)
    with lab.session(tmp_path, screen | sink[0], "clicks", {}, "--participant", "007", "--resume") as live:
        assert "The session played through 'ears" in live.finish(None)
    assert len(live.rows) == 1


@pytest.mark.slow
def test_the_task_stops_when_the_system_is_muted_and_resumes_under_a_lower_maximum(screen, sink, tmp_path, command):
    with lab.session(tmp_path, screen | sink[0], "clicks", CLICKS, *REAL) as live:
        answer(live, after=GO)
        live.run("pactl", "set-sink-mute", "ears", "1")
        assert "ears at volume 0%" in live.finish(None)
        live.run("pactl", "set-sink-mute", "ears", "0")
    command("rig", "max_level_db=-40")
    with lab.session(tmp_path, screen | sink[0], "clicks", {}, *REAL, "--resume") as live:
        answer(live, after=GO)
        live.marker(FIXATION)
    assert list(live.rows["level_db"]) == [-30, -40]


def test_a_name_that_windows_cut_short_finds_the_precise_device(monkeypatch):
    whole = "Headphones (Realtek High Definition Audio)"
    listed = [(whole[:31], "MME"), (whole, "Windows WASAPI"), ("Headphones (USB)", "Windows WASAPI")]
    found = [{"DeviceName": name, "HostAudioAPIName": api, "NrOutputChannels": 2} for name, api in listed]
    monkeypatch.setattr(speaker, "devices", lambda _: found)
    assert speaker.find_device(whole[:31]) == found[1]
    with pytest.raises(ChoicelabError, match="Several"):
        speaker.find_device("headphones")
