"""Timing and durability on the real stack: a PsychoPy window under Xvfb, keys from xdotool, a PulseAudio null sink."""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import lab
import numpy as np
from choicelab.analysis.catalogue import find_task
from choicelab.experiments.resuming import stored_session
from choicelab.experiments.studies.making import make_study
from choicelab.records.session_csv import stored_rows
from choicelab.stimuli.trial import Response
from lab import REAL


def spread_ms(errors):
    errors = 1000 * np.abs(errors.dropna())
    return f"median {errors.median():.2f} ms, worst {errors.max():.2f} ms of {len(errors)}"


def keys():
    for backend in ["x11"] + ["ptb"] * (os.geteuid() == 0):
        settings = lab.BRISK_CANOE | {"blocks": 1, "block_s": 35, "rig": {"keyboard": backend}}
        with (
            tempfile.TemporaryDirectory() as folder,
            lab.display() as screen,
            lab.session(Path(folder), screen, "b", settings, *REAL) as live,
        ):
            answers, rows = lab.answer_canoe(live, np.random.default_rng(0).uniform(0.1, 0.4, 50)), live.rows
            yield f"Key time against when it was sent to xdotool, `{backend}`", spread_ms(lab.key_errors(live, answers))
            if backend == "x11":
                yield "Canoe onset against its schedule, at 60 Hz", spread_ms(rows["onset"] - rows["scheduled_onset"])
                yield (
                    "Serial marker's arrival against the flip",
                    spread_ms(answers["marker"] - rows["onset"] - live.about["runs"][0]["clock_zero"]),
                )


def sound():
    settings = lab.BRISK | {"blocks": 1, "trials_per_block": 20, "max_duration_s": 1.0, "ear_checks": 0}
    with tempfile.TemporaryDirectory() as name, lab.display() as screen, lab.null_sink() as (sink, _):
        folder = Path(name)
        with (
            lab.recording(sink, folder / "sound") as heard,
            lab.session(folder, screen | sink, "clicks", settings, "--agent", "linear") as live,
        ):
            live.finish(None)
            rows = live.rows
            found = lab.locate_trials(heard(), rows, live.about["runs"][0]["audio"]["volume"])
    yield "Trials with every click on its sample, in its ear", f"{(found['error'] < 1e-4).sum()} of {len(found)}"
    offset = found["start"] - rows["onset"]
    yield "CSV onsets against the recording, apart from one constant offset", spread_ms(offset - offset.median())
    yield "Go cue after the sound's end, at 60 Hz", spread_ms(rows["go_onset"] - rows["onset"] - rows["duration"])


def console(rounds=2):
    """A model plays in a window, by turns alone and with the console drawing its progress."""
    dropped, frames = {False: 0, True: 0}, {False: 0, True: 0}
    for watched in (False, True) * rounds:
        with tempfile.TemporaryDirectory() as name, lab.display("2400x760") as screen, ExitStack() as stack:
            folder, settings = Path(name), lab.BRISK_CANOE | {"blocks": 1, "block_s": 40}
            screen["CHOICELAB_RIG"] = str(folder / "rig.toml")
            make_study(folder, {"tasks": ["b"]}, find_task)
            if watched:
                stack.enter_context(lab.running([*lab.COMMAND, "console", folder], env=os.environ | screen))
                time.sleep(6)
            live = stack.enter_context(
                lab.session(folder, screen, "b", settings, "--pilot", "--agent", "single-constant")
            )
            live.finish(None)
            dropped[watched] += live.rows["dropped_frames"].sum()
            frames[watched] += round(60 * live.rows["rt"].sum())
    for watched, label in {False: "without the console", True: "with it"}.items():
        yield f"Dropped frames, {label}", f"{dropped[watched]} of {frames[watched]}"


def _kill_often(task, count, seed):
    """Kill and resume one session. A trial is finished once the next one's fixation marker has been seen."""
    rng, finished, lost = np.random.default_rng(seed), 0, 0
    declared = find_task(task)
    quick = {
        "text": {"questions": []},
        "fixation_s": 0.05,
        "feedback_s": 0.05,
        "blank_s": 0,
        "error_wait_easy_s": 0,
        "step_s": 0.05,
        "deadline_s": 0.1,
        "cue_s": 0.05 * (task == "a"),
    }
    with tempfile.TemporaryDirectory() as folder, lab.display("640x480") as screen:
        for number in range(count):
            with lab.session(
                Path(folder), screen, task, quick | {"blocks": 1000, "block_s": 2}, *REAL, *["--resume"] * bool(number)
            ) as live:
                if number % 8 == 7:
                    time.sleep(rng.uniform(2, 8))  # while it starts and rewrites its file
                else:
                    assert live.marker(lab.FIXATION, pressing="space"), live.finish()
                    for _ in range(rng.integers(4)):
                        finished += bool(live.marker(lab.FIXATION, pressing="space"))
                    time.sleep(rng.uniform(0, 0.3))
                live.process.kill()
            rows = stored_rows(live.file, declared)
            lost, finished = lost + max(finished - len(rows), 0), len(rows)
        unbroken = declared.start(*stored_session(live.file, declared, declared.load_settings())[::-1])
    for row in rows:
        again = unbroken.score(unbroken.next_trial(), Response(interrupted=row.ended_by == "interrupted"))
        lost += any(getattr(again, name) != getattr(row, name) for name in ("steps", "block", "block_time", "total"))
    return finished, lost


def kills(each=50):
    with ThreadPoolExecutor(4) as pool:
        trials, lost = np.sum(list(pool.map(_kill_often, "abab", [each] * 4, range(4))), axis=0)
    yield (
        f"{4 * each} kills at random moments, each followed by `--resume`",
        f"{lost} of {trials} trials lost or unlike an unbroken session's",
    )


SECTIONS = {"keys": keys, "sound": sound, "console": console, "kills": kills}
