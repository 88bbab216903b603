"""Trials as a DataFrame, from files or from simulated people."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from ..experiments.agents import Person, draw_people, play
from ..experiments.experiment import ModelName
from ..records.reader import Paths, frame_of_rows, read_study
from ..records.writer import Identity, new_seed
from ..stimuli.errors import ChoicelabError
from ..stimuli.settings import Settings
from .catalogue import TaskName, TaskNames, find_task, find_tasks, known_task
from .task import Task
from .work import run_jobs

_ORDER = ["task", "participant", "session", "mode", "trial"]
_FEWEST_FOR_WORKERS = 200


def _with_variables(task: Task, trials: pd.DataFrame) -> pd.DataFrame:
    derived = task.variables(trials)
    return trials.assign(**{name: column for name, column in derived.items() if name not in trials})


def load(
    paths: Paths,
    *,
    task: TaskNames = None,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    practice: bool = False,
) -> pd.DataFrame:
    """Every session in these files and folders, a row a trial, in order of task, participant, session and trial.

    A participant's blocks are numbered on across sessions, and lists of times are arrays. The columns of a
    participants.tsv or .csv are added, and so are the task's derived variables. `task` is the .py file of your own
    task. `attrs` holds `notes` on what was left out, and the hashes of the `inputs`.

    >>> load("data", exclude=["004"]).groupby("condition")["rt"].median()  # doctest: +SKIP
    """
    declared = find_tasks(task)
    trials = read_study(paths, known_task, include=include, exclude=exclude, practice=practice)
    if unused := [own.name for own in declared if own.name not in set(trials["task"])]:
        raise ChoicelabError(f"These files hold no session of task {unused[0]}. Check the path, or drop --task.")
    attrs, trials.attrs = trials.attrs, {}
    parts = [pd.DataFrame(known_task(name).variables(own), own.index) for name, own in trials.groupby("task")]
    derived = pd.concat(parts)
    attrs["renamed"] = {name: f"participant_{name}" for name in derived if name in trials}
    for name, other in attrs["renamed"].items():
        attrs["notes"].append(f"The participants file's {name} is called {other}, since the task derives a {name} too.")
    trials = trials.rename(columns=attrs["renamed"]).join(derived)
    trials.attrs = attrs
    return trials


def refuse_ambiguous(trials: pd.DataFrame, text: str | None) -> None:
    """Stop if a formula or `by` names a column that both the task and the participants file have."""
    for name, other in trials.attrs.get("renamed", {}).items():
        if re.search(rf"\b{re.escape(name)}\b", text or ""):
            raise ChoicelabError(
                f"{name} is both a derived variable and a column of the participants file. Write {other} for yours, "
                "or rename it in that file."
            )


def by_task(trials: pd.DataFrame) -> dict[Task, pd.DataFrame]:
    """Each task's trials without practice, in the order played, and with any derived variable that they lack."""
    if missing := [name for name in [*_ORDER, "practice"] if name not in trials]:
        raise ChoicelabError(f"The trials have no column {missing[0]}. Give them as `load` or `simulate` does.")
    trials = pd.DataFrame(trials)  # pandas copies `attrs` at every step, so they are left behind
    trials = trials[trials["practice"] == 0].sort_values(_ORDER, ignore_index=True)
    if trials.empty:
        raise ChoicelabError("There are no trials to analyse.")
    return {known_task(name): _with_variables(known_task(name), own) for name, own in trials.groupby("task")}


def _played(task: Task, settings: Settings, person: Person) -> pd.DataFrame:
    return frame_of_rows([row for row in play(task, settings, person) if not row.practice])


def play_people(task: Task, sessions: Sequence[tuple[Settings, Person]]) -> pd.DataFrame:
    """The trials of these sessions, as `load` would give them."""
    jobs = [(task, settings, person) for settings, person in sessions]
    played = run_jobs(_played, jobs, "Simulating", small=len(jobs) < _FEWEST_FOR_WORKERS)
    return _with_variables(task, pd.concat(played, ignore_index=True))


def made_up(task: Task, name: str, seed: int) -> Identity:
    """For a session that is never written."""
    return Identity(name, task.name, mode="simulated", seed=seed, session_id=f"id-{name}-{seed}")


def simulate(
    task: TaskName,
    model: ModelName,
    participants: int = 1,
    *,
    values: Mapping[str, float] | None = None,
    config: Mapping[str, object] | Path | str | None = None,
    seed: int | None = None,
) -> pd.DataFrame:
    """Sessions played by a model: the trials that `choicelab simulate` would write and `load` would give.

    `values` are the same in everyone, and the other parameters are drawn for each person. `config` is a settings file,
    or the settings that differ from the defaults. `attrs` holds each person's true `parameters`, and the `seed`.

    >>> trials = simulate("clicks", "linear", 3, values={"lapse": 0}, config={"blocks": 2}, seed=1)
    >>> len(trials), trials.attrs["parameters"]["002"]["lapse"]
    (360, 0.0)
    """
    if participants < 1:
        raise ChoicelabError("Simulate at least one participant.")
    declared, seed = find_task(task), new_seed() if seed is None else seed
    if isinstance(config, str | Path):
        settings = declared.load_settings(config)
    else:
        settings = declared.parse_settings(config or {})
    people = draw_people(settings, declared.find_model(model), participants, seed, values or {})
    trials = play_people(declared, [(settings, person) for person in people])
    truth = {person.identity.participant: person.values for person in people}
    trials.attrs = {"notes": [], "inputs": {}, "parameters": truth, "seed": seed}
    return trials
