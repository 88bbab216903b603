"""Making a study's folder, changing its settings, and remembering which study was open."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import tomlkit

from ...records.writer import replace_file, sessions_in, sidecar
from ...stimuli.errors import ChoicelabError
from ...stimuli.rig import Rig, load_rig, rig_file
from ...stimuli.section import update_toml
from ...stimuli.settings import Settings
from ..experiment import Experiment
from ..resuming import settings_played
from .folder import PLAN_FILE, StudyFolder, TaskFinder
from .plan import Plan


def _latest_settings(task: Experiment, data: Path) -> Settings:
    """Those of the task's last session here, with whatever its rig had that this computer's has not."""
    played = [path for path, name in sessions_in(data).items() if (name.task, name.mode) == (task.name, "real")]
    if not played:
        return task.load_settings()
    last = max(played, key=lambda path: (sidecar(path).get("runs") or [{}])[0].get("started_at", ""))
    settings, saved = settings_played(last, task), load_rig().model_dump()
    rig = (sidecar(last).get("runs") or [{}])[-1].get("rig", {})
    return settings.changed(rig={name: v for name, v in rig.items() if name not in Rig.WIRING and v != saved.get(name)})


def _add_tasks(path: Path, data: Path, wanted: Sequence[str], find: TaskFinder) -> list[str]:
    """Copy labs' files in, and give each task a settings file if it has none. Returns them as the plan lists them."""
    tasks = [find(str(path / name) if name.endswith(".py") and (path / name).exists() else name) for name in wanted]
    if len({task.name for task in tasks}) < len(tasks):
        raise ChoicelabError("A task is listed twice. Use visits to repeat it.")
    files = {path / f"{task.name}.toml": _latest_settings(task, data).toml() for task in tasks}
    path.mkdir(parents=True, exist_ok=True)
    for file in [task.file.path for task in tasks if task.file and task.file.path.parent != path.resolve()]:
        if (path / file.name).exists():
            raise ChoicelabError(f"This study already has a {file.name}. Rename one of them.")
        shutil.copyfile(file, path / file.name)
    for file, text in files.items():
        if not file.exists():
            replace_file(file, text.encode())
    return [task.file.path.name if task.file else task.name for task in tasks]


def has_sessions(path: Path) -> bool:
    return bool(sessions_in(path) or sessions_in(path / "data"))


def plan_values(tasks: Sequence[str], visits: int | None, groups: Sequence[str]) -> dict[str, object]:
    """A plan's commonest choices, without those that were not made."""
    usual = Plan.model_fields["questions"].default
    questions = [*usual, {"name": "group", "choices": [name.strip() for name in groups]}] if groups else []
    return {name: value for name, value in {"tasks": tasks, "visits": visits, "questions": questions}.items() if value}


def make_study(path: Path, values: Mapping[str, object], find: TaskFinder) -> StudyFolder:
    """`values` are the plan's. A folder of sessions keeps them where they are, and gets their tasks and settings."""
    path = path.expanduser().resolve()
    if (path / PLAN_FILE).exists():
        raise ChoicelabError(f"{path} is a study already. Open it, or choose another folder.")
    data_folder = "." if sessions_in(path) else "data"
    played = [name for name in sessions_in(path / data_folder).values() if name.mode == "real"]
    found = {"title": path.name, "tasks": sorted({name.task for name in played}), "data_folder": data_folder}
    if played:
        found |= {"visits": max(name.session for name in played), "counterbalance": False}
    if not (values.get("tasks") or found["tasks"]):
        raise ChoicelabError("A study needs at least one task.", "Name each with --task.")
    plan = Plan.parse(found | dict(values), "The study")
    plan = plan.changed(tasks=_add_tasks(path, path / data_folder, plan.tasks, find))
    (path / data_folder).mkdir(exist_ok=True)
    replace_file(path / PLAN_FILE, tomlkit.dumps(plan.document()).encode())
    return StudyFolder(path, find)


def open_study(path: Path, find: TaskFinder) -> StudyFolder:
    """A plain folder of sessions becomes a study."""
    if not (path / PLAN_FILE).exists() and has_sessions(path):
        return make_study(path, {}, find)
    return StudyFolder(path, find)


def change_plan(study: StudyFolder, changes: Mapping[str, object]) -> StudyFolder:
    plan = Plan.parse(study.plan.model_dump() | dict(changes), "The study")
    plan = plan.changed(tasks=_add_tasks(study.path, study.data, plan.tasks, study.find))
    _save(study.path / PLAN_FILE, update_toml(study.path / PLAN_FILE, study.plan, plan))
    return StudyFolder(study.path, study.find)


def change_settings(study: StudyFolder, task: str, settings: Settings) -> None:
    _save(study.settings_file(task), update_toml(study.settings_file(task), study.settings(task), settings))


def _save(path: Path, text: str) -> None:
    replace_file(path, text.encode())


def _memory() -> Path:
    return rig_file().with_name("last_study.txt")


def remember_study(study: StudyFolder) -> None:
    with suppress(OSError):
        _memory().parent.mkdir(parents=True, exist_ok=True)
        replace_file(_memory(), str(study.path).encode())


def last_study() -> Path | None:
    return Path(_memory().read_text(encoding="utf-8")) if _memory().exists() else None
