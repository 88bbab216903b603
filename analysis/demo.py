"""The whole job in small, with nothing to set up."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

from ..experiments.agents import draw_people, write_people
from ..experiments.rig.devices import has_display
from ..experiments.session import run_session
from ..records.writer import Identity
from ..stimuli.errors import ChoicelabError
from ..stimuli.rig import load_rig
from .analyzing import analyze
from .catalogue import find_task
from .trials import load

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
    for name, (model, changes) in _SESSIONS.items():
        task = find_task(name)
        if not has_display():
            yield f"{task.title}: there is no display, so no window opens."
            continue
        yield f"{task.title}: the model {model} plays a short session."
        try:
            settings = task.load_settings().changed(practice_trials=0, **changes)
            identity = Identity("demo", name, mode="simulated", seed=seed)
            run_session(task, settings, identity, load_rig(), out / "sessions", windowed=True, agent=model)
        except ChoicelabError as error:
            yield f"Skipped. {error}"
    yield "Simulating six people in each task. The first run also compiles the models."
    for name, (model, _) in _SESSIONS.items():
        task = find_task(name)
        settings = task.load_settings().changed(**_STUDY[name])
        write_people(task, settings, draw_people(settings, task.find_model(model), 6, seed, {}), out / "study", seed)
    yield "Fitting, and writing the report."
    results = analyze(load(out / "study"), _MODELS, effort="quick", seed=seed)
    yield from results.sentences
    yield f"Report: {results.save(out) / 'report.html'}"
