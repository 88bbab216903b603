"""Finding a task. Ours and a lab's are alike: a Python file that declares one `Task`."""

import importlib
import pkgutil
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from ..experiments.lab_files import run_lab_file
from ..models.model import Model
from ..records.format import TaskFile
from ..stimuli.errors import ChoicelabError
from .task import Task

TaskName = str | Path | Task  # a name, a .py file or a declaration
TaskNames = TaskName | Iterable[TaskName] | None
_OURS = "choicelab.tasks"
# A lab's tasks that the user has named so far. Trials hold only a task's name, and find their task again here.
_named: dict[str, Task] = {}
# Likewise the models fitted so far, by task and name, for the tables of fits that name them.
_fitted: dict[tuple[str, str], list[Model]] = {}


@cache
def built_in_names() -> list[str]:
    return [module.name for module in pkgutil.iter_modules(importlib.import_module(_OURS).__path__)]


def built_in_tasks() -> list[Task]:
    return [find_task(name) for name in built_in_names()]


def _from_file(path: Path) -> Task:
    file = run_lab_file(path)
    tasks = [value for value in file.declared if isinstance(value, Task)]
    if len(tasks) > 1:  # it may import ours, to build on
        tasks = [task for task in tasks if task.name not in built_in_names()]
    if len(tasks) != 1:
        raise ChoicelabError(f"{path} must declare exactly one task, with a line such as `task = Task(...)`.")
    return replace(tasks[0], file=TaskFile(path.resolve(), file.sha256))


def find_task(wanted: TaskName) -> Task:
    """A task by its name, its file or its declaration. From then on a lab's task is also known by its name.

    >>> find_task("docs/examples/dots.py").name
    'dots'
    """
    if not isinstance(wanted, Task):
        name = str(wanted)
        if name in built_in_names():
            return importlib.import_module(f"{_OURS}.{name}").task
        if not name.endswith(".py"):
            return known_task(name)
    task = wanted if isinstance(wanted, Task) else _from_file(Path(wanted))
    if task.name not in built_in_names():
        _named[task.name] = task
    elif task is not find_task(task.name):
        raise ChoicelabError(f"The name {task.name!r} belongs to a built-in task. Give yours another.")
    return task


def known_task(name: str) -> Task:
    """The task that data name. It runs no code of the lab's, whatever the name is."""
    if name in built_in_names():
        return find_task(name)
    if name not in _named:
        raise ChoicelabError(
            f"There is no task {name!r}. Choose from {', '.join(built_in_names())}, or name your own task's .py file: "
            "as TASK, or with --task FILE (in Python, task=FILE)."
        )
    return _named[name]


def find_tasks(wanted: TaskNames) -> list[Task]:
    if wanted is None:
        return []
    tasks = [find_task(item) for item in ([wanted] if isinstance(wanted, str | Path | Task) else wanted)]
    names = [task.name for task in tasks]
    if len(set(names)) < len(names):
        raise ChoicelabError(f"Two task files declare a task {max(names, key=names.count)!r}. Name only one of them.")
    return tasks


def remember_model(task: Task, model: Model) -> None:
    if model not in _fitted.setdefault((task.name, model.name), []):
        _fitted[task.name, model.name].insert(0, model)


def models_called(task: Task, name: str) -> list[Model]:
    """All that a table of fits may mean by this name, the latest first. It runs no code of the lab's."""
    own = [task.named_models[name]] if name in task.named_models else []
    return _fitted.get((task.name, name), []) + own
