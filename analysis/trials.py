"""Trials as a DataFrame, from files or from simulated people."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from ..experiments.agents import Session, by_person, play_in_turn
from ..experiments.cohort import Cohort, Visit, covariates_of
from ..experiments.experiment import ModelName
from ..records.finding import Paths
from ..records.own_columns import About
from ..records.reader import frame_of_rows, read_study
from ..records.schema import is_whole
from ..records.writer import Identity, new_seed
from ..stimuli.errors import ChoicelabError
from ..stimuli.settings import Settings
from .catalogue import TaskName, TaskNames, find_task, find_tasks, known_task
from .task import Task
from .work import run_jobs

_ORDER = ["task", "participant", "session", "mode", "trial"]
_FEWEST_FOR_WORKERS = 200
_MARKS = {"yes": 1, "true": 1, "x": 1, "no": 0, "false": 0}


def read(
    paths: Paths, task: TaskNames, *, include: Iterable[str], exclude: Iterable[str], practice: bool
) -> pd.DataFrame:
    """What is stored, without the derived variables."""
    declared = find_tasks(task)
    include, exclude = ([names] if isinstance(names, str) else list(map(str, names)) for names in (include, exclude))
    trials = read_study(paths, known_task, include=include, exclude=exclude, practice=practice)
    if unused := [own.name for own in declared if own.name not in set(trials["task"])]:
        raise ChoicelabError(f"These files hold no session of task {unused[0]}. Check the path, or drop --task.")
    return trials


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
    trials = read(paths, task, include=include, exclude=exclude, practice=practice)
    about, trials.attrs = About(**trials.attrs), {}
    parts = [pd.DataFrame(known_task(name).variables(own), own.index) for name, own in trials.groupby("task")]
    derived = pd.concat(parts)
    theirs = {
        name: ("participant_" if name in about.person_columns else "own_") + name for name in derived if name in trials
    }
    about.doubts = {theirs.get(name, name): doubt for name, doubt in about.doubts.items()}
    trials = trials.rename(columns={name: about.rename(name, other) for name, other in theirs.items()}).join(derived)
    trials.attrs = asdict(about)
    return trials


def left_out_where(trials: pd.DataFrame, condition: str) -> pd.DataFrame:
    """The trials, with `left_out` set wherever a condition such as "rt < 0.2" holds."""
    check_columns(trials, condition)
    try:
        where = trials.eval(condition)
    except Exception as error:
        raise ChoicelabError(f"--leave-out {condition!r} cannot be worked out ({error}).") from None
    if not (isinstance(where, pd.Series) and where.dtype == bool):
        raise ChoicelabError(f'--leave-out takes a condition on columns, such as "rt < 0.2", and not {condition!r}.')
    return trials.assign(left_out=(where | (_left_out(trials) == 1)).astype(int))


def _left_out(trials: pd.DataFrame) -> pd.Series:
    marks = trials.get("left_out", pd.Series(0, trials.index))
    marks = marks.map(lambda mark: _MARKS.get(mark.lower(), mark) if isinstance(mark, str) else mark).fillna(0)
    if not marks.isin([0, 1]).all():
        raise ChoicelabError(f"left_out is {marks[~marks.isin([0, 1])].iloc[0]!r}. Write 1 or yes, or leave it empty.")
    return marks.astype(int)


def check_columns(trials: pd.DataFrame, naming: str | None) -> None:
    """Refuse a user's formula or name if a column in it is doubtful, or could be ours or theirs."""
    for name, doubt in trials.attrs.get("doubts", {}).items():
        if _mentions(naming, name):
            raise ChoicelabError(doubt)
    for name, other in trials.attrs.get("renamed", {}).items():
        if _mentions(naming, name):
            raise ChoicelabError(
                f"{name} is a column both of the task and of your own. Write {other} for yours. To use the task's, "
                "rename yours in its file."
            )


def _mentions(text: str | None, name: str) -> bool:
    return bool(re.search(rf"\b{re.escape(name)}\b", text or ""))


def _as_if_alone(task: Task, trials: pd.DataFrame, others: set[str]) -> pd.DataFrame:
    """Beside another task's rows, a task gains empty columns, and its whole numbers become floats."""
    foreign = [name for name in others - set(task.row.model_fields) if name in trials and trials[name].isna().all()]
    whole = [name for name in task.row.model_fields if is_whole(task.row, name) and trials[name].notna().all()]
    return trials.drop(columns=foreign).astype(dict.fromkeys(whole, "int64"))


def _with_variables(task: Task, trials: pd.DataFrame, naming: str | None) -> pd.DataFrame:
    try:
        derived = task.variables(trials)
    except KeyError as error:
        if error.args[0] not in task.row.model_fields:
            raise
        raise ChoicelabError(f"The trials have no column {error.args[0]}, which task {task.name} needs.") from None
    if unknown := [name for name in task.outcomes if name not in trials and name not in derived]:
        raise ChoicelabError(f"Task {task.name} has the outcome {unknown[0]}, but no such column or variable.")
    for name, column in derived.items():
        if _mentions(naming, name) and name in trials:
            differing = (trials[name] != column) & (trials[name].notna() | pd.notna(column))
            if differing.any():
                raise ChoicelabError(
                    f"{name} is a derived variable, but the trials hold other values under that name. Drop the column "
                    "to have it derived again, or give yours another name."
                )
    return trials.assign(**derived)


def by_task(trials: pd.DataFrame, naming: str | None = None) -> dict[Task, pd.DataFrame]:
    """Each task's trials without practice, in the order played, and with its variables derived afresh.

    `naming` is a user's formula or column name, which must not be ambiguous.
    """
    if missing := [name for name in [*_ORDER, "practice"] if name not in trials]:
        raise ChoicelabError(f"The trials have no column {missing[0]}. Give them as `load` or `simulate` does.")
    check_columns(trials, naming)
    trials = pd.DataFrame(trials).assign(
        left_out=_left_out(trials)
    )  # and no `attrs`, which pandas copies at every step
    trials = trials[trials["practice"] == 0].sort_values(_ORDER, ignore_index=True)
    if trials.empty:
        raise ChoicelabError("There are no trials to analyse.")
    if len(twice := trials[trials.duplicated(_ORDER)]):
        raise ChoicelabError(
            f"Participant {twice['participant'].iloc[0]} has trial {twice['trial'].iloc[0]} of a session twice. "
            "If those are two people, give each an ID of their own; `simulate` takes a prefix."
        )
    parts = {known_task(name): own for name, own in trials.groupby("task")}
    if len(parts) > 1:
        columns = {name for task in parts for name in task.row.model_fields}
        parts = {task: _as_if_alone(task, own, columns) for task, own in parts.items()}
    return {task: _with_variables(task, own, naming) for task, own in parts.items()}


def _played(task: Task, sessions: Sequence[Session]) -> pd.DataFrame:
    """With the blocks numbered on."""
    parts, blocks = [], 0
    for (settings, _), rows in zip(sessions, play_in_turn(task, sessions)):
        parts.append(part := frame_of_rows([row for row in rows if not row.practice]))
        part["block"] += blocks
        blocks += settings.blocks
    return pd.concat(parts)


def play_people(task: Task, sessions: Sequence[Session], jobs_at_once: int = -1) -> pd.DataFrame:
    """The trials of these sessions, as `load` would give them."""
    jobs = [(task, own) for own in by_person(sessions)]
    played = run_jobs(_played, jobs, "Simulating", small=len(jobs) < _FEWEST_FOR_WORKERS, jobs_at_once=jobs_at_once)
    trials = pd.concat(played, ignore_index=True)
    return trials.assign(**task.variables(trials))


def play_study(task: Task, settings: Settings, visits: Sequence[Visit], seed: int) -> pd.DataFrame:
    """With the covariates. `attrs["parameters"]` are those of each one's first session."""
    trials = play_people(task, [(settings, visit.person) for visit in visits])
    trials = trials.merge(covariates_of(visits), on=["participant", "session"])
    truth = {
        visit.person.identity.participant: visit.person.values for visit in visits if visit.person.identity.session == 1
    }
    trials.attrs = {"notes": [], "inputs": {}, "parameters": truth, "seed": seed}
    return trials


def made_up(task: Task, name: str, seed: int, session: int = 1) -> Identity:
    """For a session that is never written."""
    return Identity(name, task.name, session, mode="simulated", seed=seed, session_id=f"id-{name}-{seed}")


def simulate(
    task: TaskName,
    model: ModelName,
    participants: int = 1,
    *,
    values: Mapping[str, float] | None = None,
    config: Mapping[str, object] | Path | str | None = None,
    seed: int | None = None,
    prefix: str = "",
    **cohort: object,
) -> pd.DataFrame:
    """Sessions played by a model: the trials that `choicelab simulate` would write and `load` would give.

    `values` are the same in everyone, and the other parameters are drawn for each person. `config` is a settings file,
    or the settings that differ from the defaults. `attrs` holds each person's true `parameters`, and the `seed`.
    The IDs are 001, 002 and so on after the `prefix`, which keeps two studies apart. The other keywords are
    `groups`, `sessions`, `spreads`, `session_spreads` and `shifts`, as `Cohort` describes them.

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
    recipe = Cohort.of({"values": values or {}} | cohort)
    return play_study(
        declared, settings, recipe.draw(settings, declared.find_model(model), participants, seed, prefix), seed
    )
