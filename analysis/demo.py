"""The whole job in small, with nothing to set up."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from ..analysis.catalogue import find_task
from ..analysis.lookup import find_model, load, load_settings
from ..experiments.agents import draw_people, write_people
from ..experiments.rig.devices import has_display
from ..experiments.session import run_session
from ..records.writer import Identity
from ..stimuli.errors import ChoicelabError
from ..stimuli.rig import load_rig
from .report import analyze
from .results import write_provenance

_SESSIONS = {
    "a": ("constant", {"blocks": 1, "block_s": 12}),
    "clicks": ("nonlinear", {"blocks": 1, "trials_per_block": 3, "ear_checks": 0}),
}
_STUDY = {"a": {"blocks": 25}, "clicks": {"blocks": 8}}
_MODELS = "constant,weibull,drift-constant,reward-constant,linear,nonlinear"


def demo(out: Path, seed: int) -> Iterator[str]:
    """Yields what it is doing. Sessions are never overwritten, so each run has a folder of its own."""
    if out.exists() and any(out.iterdir()):
        out = next(folder for n in count(2) if not (folder := out / f"run-{n}").exists())
    for task, (model, changes) in _SESSIONS.items():
        if not has_display():
            yield f"{find_task(task).title}: there is no display, so no window opens."
            continue
        yield f"{find_task(task).title}: the model {model} plays a short session."
        try:
            settings = load_settings(task).changed(practice_trials=0, **changes)
            identity = Identity("demo", task, mode="simulated", seed=seed)
            run_session(find_task(task), settings, identity, load_rig(), out / "sessions", windowed=True, agent=model)
        except ChoicelabError as error:
            yield f"Skipped. {error}"
    yield "Simulating six people in each task. The first run also compiles the models."
    for task, changes in _STUDY.items():
        settings = load_settings(task).changed(**changes)
        people = draw_people(settings, find_model(task, _SESSIONS[task][0]), 6, seed, {})
        write_people(find_task(task), settings, people, out / "study", seed)
    yield "Fitting, and writing the report."
    trials, options = load(out / "study"), {"models": _MODELS, "effort": "quick", "seed": seed}
    yield from analyze(trials, out, **options)
    write_provenance(out, "demo", options, trials.attrs["inputs"])
    yield f"Report: {out / 'report.html'}"
