"""Finding a task's settings: its defaults, a settings file, this computer's saved rig, or a row's design."""

import os
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs
import tomlkit

from .canoe import CanoeSettings
from .clicks import ClicksSettings
from .errors import ChoicelabError
from .settings import Rig, read_toml

TASKS = {"a": "Canoe Experiment A", "b": "Canoe Experiment B", "clicks": "Dynamic clicks task"}
TaskSettings = CanoeSettings | ClicksSettings


def parse_settings(task: str, values: dict[str, Any], source: object = "Settings") -> Any:
    if task not in TASKS:
        raise ChoicelabError(f"There is no task {task!r}. Choose from {', '.join(TASKS)}.")
    if values.get("task", task) != task:
        raise ChoicelabError(f"{source} is for task {values['task']!r}, not {task!r}. Use that task or another file.")
    return (ClicksSettings if task == "clicks" else CanoeSettings).parse(values | {"task": task}, source)


def load_settings(task: str, path: Path | str | None = None) -> Any:
    return parse_settings(task, read_toml(Path(path)) if path else {}, path or "Settings")


@cache
def settings_of_design(task: str, design: str) -> Any:
    try:
        return parse_settings(task, tomllib.loads("\n".join(design.split())), "The design column")
    except tomllib.TOMLDecodeError:
        raise ChoicelabError(f"The design column has been changed and cannot be read: {design[:60]!r}.") from None


def rig_file() -> Path:
    return Path(os.environ.get("CHOICELAB_RIG") or platformdirs.user_config_path("choicelab") / "rig.toml")


def load_rig(settings: TaskSettings | None = None) -> Rig:
    """The saved rig, under whatever the task's settings say about it."""
    saved = read_toml(rig_file()) if rig_file().exists() else {}
    return Rig.parse(saved | (settings.rig.model_dump(exclude_unset=True) if settings else {}), rig_file())


def save_rig(rig: Rig) -> None:
    rig_file().parent.mkdir(parents=True, exist_ok=True)
    rig_file().write_text(tomlkit.dumps(rig.document()), encoding="utf-8")
