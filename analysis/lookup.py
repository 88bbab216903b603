"""A task's parts, by its name."""

from typing import Any

from ..experiments.experiment import choose_models
from ..records.reader import read_study
from .catalogue import built_in_tasks, find_task, known_task


def load(paths: Any, **selection: Any) -> Any:
    return read_study(paths, known_task, **selection)


def load_settings(task: str, path: Any = None) -> Any:
    return find_task(task).load_settings(path)


def settings_of_design(task: str, design: str) -> Any:
    return find_task(task).settings_of_design(design)


def find_models(task: str, wanted: Any = None) -> list[Any]:
    return choose_models(built_in_tasks(), wanted)[task]


def find_model(task: str, wanted: Any) -> Any:
    return find_task(task).find_model(wanted)
