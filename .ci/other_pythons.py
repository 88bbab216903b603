"""Install the analysis under each Python named, with the newest libraries, and use it as an analyst would."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PUBLISHED = Path(os.environ["CHOICELAB_REFERENCE_DATA"]).resolve()
NOTEBOOK = """
from choicelab.analysis import Results, analyze, load
results = analyze(load("study"), "constant,linear", effects="discount ~ group", effort="quick", jobs=1)
effect = Results.read(results.save("results")).group.query("term == 'group[T.patient]'").iloc[0]
assert 0 < effect["low"] < 6 < effect["high"], effect
"""


def use(version, wheel):
    with tempfile.TemporaryDirectory() as place:
        environment = os.environ | {"CHOICELAB_CACHE": place, "CHOICELAB_RIG": f"{place}/rig.toml", "DISPLAY": ""}

        def run(*command, fails=False):
            done = subprocess.run(command, cwd=place, env=environment, capture_output=True, text=True)
            assert bool(done.returncode) == fails, f"{command}\n{done.stdout}{done.stderr}"
            return done.stderr

        run("uv", "venv", "--python", version, "venv")
        run("uv", "pip", "install", "--python", "venv", wheel)
        ours, groups = "venv/bin/choicelab", ["--groups", "control,patient", "--shift", "patient:discount=6"]
        run(
            ours,
            "simulate",
            "clicks",
            "--model",
            "linear",
            "--participants",
            "6",
            "--seed",
            "1",
            *groups,
            "--out",
            "study",
        )
        run(ours, "simulate", "a", "--model", "constant", "--participants", "1", "--seed", "1", "--out", "study")
        run(ours, "import", "clicks", PUBLISHED / "clicks/T103_304258.mat", "--out", "rat")
        run(ours, "export", "bids", "study", "--out", "bids")
        run("venv/bin/python", "-c", NOTEBOOK)
        assert "only under Python 3.11" in run(ours, "run", "a", "--pilot", fails=True)
        return f"Python {version}: analysed"


with tempfile.TemporaryDirectory() as built, ThreadPoolExecutor(2) as pool:
    subprocess.run(["uv", "build", "--quiet", "--wheel", "--out-dir", built], cwd=ROOT, check=True)
    wheel = next(Path(built).glob("*.whl"))
    print(*pool.map(lambda version: use(version, wheel), sys.argv[1:]), sep="\n")
