"""Install from a `wheel` or from `git`, and use the result outside the checkout as a user who is not root.

The wheel gets the lowest versions that are declared. The working folder has its own analysis.py and models/, and the
installed package is read-only to that user.
"""

import os
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))
import lab  # noqa: E402

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
LAYERS = ["stimuli", "models", "records", "experiments", "analysis", "tasks", "cli"]


def install(source, place):
    if source == "wheel":
        subprocess.run(["uv", "build", "--quiet", "--out-dir", place], cwd=ROOT, check=True)
        package = next(place.glob("*.whl"))
        ours = {
            f"choicelab/{p.relative_to(ROOT)}"
            for n in LAYERS
            for p in (ROOT / n).rglob("*")
            if p.suffix in (".py", ".html", ".toml")
        }
        missing = ours - set(zipfile.ZipFile(package).namelist())
        assert not missing, f"not in the wheel: {missing}"
    else:
        package = f"git+{ROOT.as_uri()}"
    # The system's Python, because the one that runs this may lie in root's home folder.
    subprocess.run(["uv", "venv", "--quiet", "--python", "/usr/bin/python3", place / "venv"], cwd=place, check=True)
    pip = ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", place / "venv"]
    lowest = ["--resolution", "lowest-direct", "-r", ROOT / "pyproject.toml"] if source == "wheel" else []
    subprocess.run([*pip, *lowest, package], cwd=place, check=True)
    return [*NOBODY, place / "venv/bin/choicelab"]


def use(command, place, task):
    home = place / task
    (home / "models").mkdir(parents=True)
    for shadow in ("analysis.py", "models/__init__.py"):
        (home / shadow).write_text("raise SystemExit('the lab\\'s own file was imported')")
    os.chown(home, 65534, 65534)
    with lab.display() as screen, lab.null_sink() as (sink, _):
        environment = screen | sink | {"HOME": str(home)}
        if task == "demo":
            done = subprocess.run(
                [*command, "demo"], cwd=home, env=os.environ | environment, capture_output=True, text=True
            )
            assert done.returncode == 0 and "Skipped" not in done.stdout, done.stdout + done.stderr
            assert "The analysis answers: reward." in done.stdout, done.stdout
            assert (
                len(list(home.glob("choicelab-demo/sessions/*.csv"))) == 2
                and (home / "choicelab-demo/report.html").exists()
            )
            return "demo: ran"
        short = {"blocks": 1, "text": {"questions": []}} | (
            {"trials_per_block": 3, "ear_checks": 0} if task == "clicks" else {"block_s": 6}
        )
        with lab.session(home, environment, task, short, "--pilot", command=command) as live:
            while live.marker(lab.GO if task == "clicks" else lab.STIMULUS, pressing="space"):
                live.send("sleep 0.3 key c")
            printed = live.finish()
            assert live.process.returncode == 0 and (live.rows["choice"] == "left").all(), printed
            return f"pilot of {task}: {len(live.rows)} trials"


with tempfile.TemporaryDirectory() as name:
    place = Path(name)
    place.chmod(0o755)
    command = install(sys.argv[1], place)
    with ThreadPoolExecutor(2) as pool:
        print(*pool.map(lambda task: use(command, place, task), ["demo", "a", "b", "clicks"]), sep="\n")
