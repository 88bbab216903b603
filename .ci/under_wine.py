"""The checks of .ci/windows, which builds the Python that they use."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
import lab

PLACE = Path(os.environ["CHOICELAB_WINE"])
PYTHON = "Z:" + str(PLACE / "python").replace("/", "\\")
WINE = {
    "WINEPREFIX": str(PLACE / "prefix"),
    "WINEARCH": "win64",
    "WINEDEBUG": "-all",
    "WINEDLLOVERRIDES": "mscoree,mshtml=;winedbg.exe=d;ucrtbase=n,b",  # Wine's ucrtbase is too small for NumPy
    "WINEPATH": f"{PYTHON};{PYTHON}\\Library\\bin",
    "CHOICELAB_RIG": "rig.toml",
}
COMMAND = ["wine", PLACE / "python/python.exe", "-P", "-m", "choicelab.cli.main"]
PIPED = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}


@contextmanager
def started(*arguments):
    with lab.running([*COMMAND, *arguments], errors="replace", **PIPED) as process:
        yield process


def finished(*arguments):
    with started(*arguments) as process:
        printed = process.stdout.read()
        assert process.wait() == 0, printed
    return printed


def rows(task, participant):
    files = list(Path("data").glob(f"sub-{participant}_*task-{task}_*.csv"))
    return pd.read_csv(files[0]) if files else pd.DataFrame()


def play(process, until=lambda: False):
    """Press space and the key in the place of C, in turn."""
    deadline = time.monotonic() + 300
    while process.poll() is None and not until():
        assert time.monotonic() < deadline, "it never ended"
        subprocess.run(
            ["xdotool", "key", "space", "sleep", "0.2", "key", "space", "sleep", "0.2", "key", "54"], check=True
        )
        time.sleep(0.2)


def settings(task, **more):
    text = {"questions": [], "back": "", "instructions": "{left} שלום"}
    own = {"trials_per_block": 6, "ear_checks": 0, "max_duration_s": 0.6} if task == "clicks" else {"block_s": 10}
    return lab.write_settings(Path(f"{task}.toml"), **{"blocks": 1, "practice_trials": 0, "text": text} | own | more)


def pilots():
    for task in ("a", "b", "clicks"):
        with started("run", task, "--pilot", "--config", settings(task)) as process:
            play(process)
            assert process.returncode == 0, process.stdout.read()
        played = rows(task, "pilot")
        assert (played["choice"] == "left").all() and not played["focus_lost"].any(), played
        run = json.loads(next(Path("data").glob(f"*task-{task}_*.json")).read_text())["runs"][0]
        assert run["software"]["system"].startswith("Windows") and run["keyboard"] == "ptb"
        yield f"pilot of {task}: {len(played)} trials {run.get('audio', {}).get('interface', '')}"


def kill_and_resume():
    with started("run", "b", "--participant", "7", "--force", "--config", settings("b", block_s=25)) as process:
        play(process, until=lambda: len(rows("b", "7")) >= 2)
        subprocess.run(["wineserver", "-k9"], check=True)
    before = rows("b", "7")
    assert "Payment due" in finished("monitor", str(next(Path("data").glob("sub-7_*.csv"))))
    with started("run", "b", "--participant", "7", "--force", "--resume") as process:
        play(process)
        assert process.returncode == 0, process.stdout.read()
    after = rows("b", "7")
    assert list(after["rt"][: len(before)]) == list(before["rt"]) and after["gap_before"][len(before)] == "resume"
    yield f"kill and resume: {len(before)} trials, then {len(after) - len(before)}"


def analysis():
    finished("simulate", "clicks", "--model", "linear", "--participants", "5", "--seed", "1", "--out", "simulated")
    finished("analyze", "simulated/*.csv", "--models", "linear", "--formula", "~ block", "--out", "results")
    assert "block" in set(pd.read_csv("results/regressions.csv")["term"]) and Path("results/report.html").exists()
    yield f"analysis: {len(pd.read_csv('results/fits.csv'))} fits and a report"


CHECKS = {check.__name__: check for check in (pilots, kill_and_resume, analysis)}
with tempfile.TemporaryDirectory() as folder, lab.display("1280x800") as screen, lab.null_sink() as (sink, _):
    os.environ.update(WINE | screen | sink)
    os.chdir(folder)
    try:
        if not (PLACE / "prefix").exists():
            subprocess.run(["wineboot", "-i"], check=True, stderr=subprocess.DEVNULL)
            subprocess.run(["wine", "winecfg", "-v", "win10"], check=True)
        for name in sys.argv[1:] or CHECKS:
            for line in CHECKS[name]():
                print(line, flush=True)
    finally:
        subprocess.run(["wineserver", "-k"], check=False)
