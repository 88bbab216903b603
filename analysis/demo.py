"""The whole job in small, with nothing to set up."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path

import pandas as pd

from ..experiments.agents import write_people
from ..experiments.cohort import Cohort, covariates_of, write_study
from ..experiments.rig.devices import has_display
from ..experiments.session import run_session
from ..records.writer import Identity
from ..stimuli.errors import ChoicelabError
from ..stimuli.rig import load_rig
from .analyzing import analyze
from .catalogue import find_task
from .output.blocks import Finding
from .output.results import Results
from .output.words import figure, interval
from .trials import load

_SESSIONS = {
    "a": ("constant", {"blocks": 1, "block_s": 8}),
    "clicks": ("nonlinear", {"blocks": 1, "trials_per_block": 3, "ear_checks": 0}),
}
_PEOPLE, _GROUPS, _SHIFT = 12, ("control", "patient"), 3.0
_MODELS = "constant,exponential,trend-constant,reward-constant,linear,nonlinear"


def _play(out: Path, seed: int) -> Iterator[str]:
    for name, (model, changes) in _SESSIONS.items():
        task = find_task(name)
        if not has_display():
            yield f"{task.title}: there is no display, so no window opens."
            continue
        yield f"{task.title}: the model {model} plays a short session."
        try:
            settings = task.load_settings().changed(practice_trials=0, **changes)
            identity = Identity("demo", name, mode="simulated", seed=seed)
            run_session(task, settings, identity, load_rig(), out, windowed=True, agent=model)
        except ChoicelabError as error:
            yield f"Skipped. {error}"


def _simulate(out: Path, seed: int) -> float:
    """The same people do both tasks. Returns how much higher the patients' discount really is."""
    canoe, clicks = find_task("a"), find_task("clicks")
    settings = canoe.load_settings()
    learners = Cohort(groups=_GROUPS).draw(settings, canoe.find_model("reward-constant"), _PEOPLE, seed)
    write_study(canoe, settings, learners, out, seed)

    settings, shifts = clicks.load_settings(), {"patient": {"discount": _SHIFT}}
    cohort = Cohort(groups=_GROUPS, values={"discount": 5}, spreads={"discount": 0.7}, shifts=shifts)
    listeners = cohort.draw(settings, clicks.find_model("linear"), _PEOPLE, seed)
    write_people(clicks, settings, [visit.person for visit in listeners], out, seed)
    truth = covariates_of(listeners).assign(discount=[visit.person.values["discount"] for visit in listeners])
    return truth.groupby("group")["discount"].mean().diff()["patient"]


def _beside_the_truth(results: Results, difference: float) -> Iterator[Finding]:
    answers = results.findings.drop_duplicates("question").set_index("question")["answer"]
    truths = {
        "feedback": "outcomes change the canoe thresholds",
        "rule": "those thresholds are learned from reward",
        "observer": "the clicks observer is linear",
    }
    for number, (question, truth) in enumerate(truths.items()):
        sentence = f"In truth, {truth}. The analysis answers: {answers[question]}."
        yield Finding(f"truth of {question}", answers[question], sentence, "" if number else "Was the truth found?")
    found = results.group.query("model == 'linear' and term == 'group[T.patient]'").iloc[0]
    yield Finding(
        "truth of the groups",
        figure(found["estimate"]),
        f"In truth, the patients' discount is {figure(difference)} higher. The analysis finds "
        f"{figure(found['estimate'])} ({interval(found['low'], found['high'])}).",
    )


def demo(out: Path, seed: int) -> Iterator[str]:
    """Yields what it is doing. Sessions are never overwritten, so each run has a folder of its own."""
    if out.exists() and any(out.iterdir()):
        out = next(folder for n in count(2) if not (folder := out / f"run-{n}").exists())
    yield from _play(out / "sessions", seed)
    yield f"Simulating {_PEOPLE} people, half of them patients, in both tasks. The first run also compiles the models."
    difference = _simulate(out / "study", seed)
    yield "Fitting, and writing the report."
    results = analyze(load(out / "study"), _MODELS, effects="discount ~ group", effort="quick", seed=seed)
    truth = Results("")
    truth.add(_beside_the_truth(results, difference))
    results.tables["findings"] = pd.concat([truth.findings, results.findings], ignore_index=True)
    yield from truth.sentences
    yield f"Report: {results.save(out) / 'report.html'}"
