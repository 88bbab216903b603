"""The dialogs that start a session without a command line."""

import html
import textwrap
from pathlib import Path
from typing import Any

from psychopy import gui

from ...records.writer import sidecar
from ...stimuli.settings import Rig
from ...stimuli.tasks import TASKS, load_rig, rig_file, save_rig
from ..session import next_participant, unfinished

_RIG_LABELS = {
    "data_folder": "Data folder",
    "screen": "Screen (from 0)",
    "speaker": "Speaker (empty: the first)",
    "left_key": "Left key",
    "right_key": "Right key",
    "marker_port": "Marker port (empty: none)",
}
_NEW = "No, start a new session"


def _ask(title: str, message: str, fields: dict[str, tuple[str, Any]]) -> dict[str, Any] | None:
    """Each field is a label and its initial value, or a list to choose from. None if cancelled."""
    dialog = gui.Dlg(title=title)
    dialog.requiredMsg.hide()
    if message:
        dialog.addText("<p>" + html.escape(textwrap.fill(message, 90)).replace("\n", "<br>"))
    for name, (label, value) in fields.items():
        dialog.addField(name, label=label, **({"choices": value} if isinstance(value, list) else {"initial": value}))
    answers = dialog.show()
    return dict(answers) if dialog.OK else None


def edit_rig(problem: str = "") -> bool:
    rig = load_rig()
    shown = rig.model_dump() | {"data_folder": Path(rig.data_folder).resolve()}
    fields = {name: (label, str(shown[name])) for name, label in _RIG_LABELS.items()}
    answers = _ask("choicelab: this computer", problem or "These settings are saved for every session.", fields)
    if answers:
        save_rig(Rig.parse(rig.model_dump() | answers))
    return answers is not None


def ask_for_session(problem: str, before: dict[str, Any]) -> dict[str, Any] | None:
    """The arguments of `choicelab run`, or None if cancelled. `before` refills the form after a `problem`."""
    if not rig_file().exists() and not edit_rig(problem):
        return None
    folder = Path(load_rig().data_folder)
    if not before and (waiting := {path.stem: path for path in reversed(unfinished(folder))}):
        answers = _ask("choicelab: resume", "A session is unfinished.", {"which": ("Resume", [*waiting, _NEW])})
        if answers is None:
            return None
        if answers["which"] != _NEW:
            about = sidecar(waiting[answers["which"]])
            return {name: about[name] for name in ("task", "participant", "session")} | {"resume": True}
    tasks = sorted(TASKS, key=lambda task: task != before.get("task"))
    fields = {
        "task": ("Task", [TASKS[task] for task in tasks]),
        "participant": ("Participant", before.get("participant") or next_participant(folder)),
        "session": ("Session", [str(number) for number in range(1, 31)]),
        "config": ("Settings file (empty: the defaults)", str(before.get("config") or "")),
        "kind": ("Kind", ["Real session", "Pilot", "Real session, even if the rig fails its checks"]),
        "rig": ("Change this computer's settings first", False),
    }
    answers = _ask("choicelab", problem, fields)
    if answers is None or (answers["rig"] and not edit_rig()):
        return None
    config, pilot = answers["config"].strip().strip('"'), answers["kind"] == "Pilot"
    return {
        "task": next(task for task in TASKS if TASKS[task] == answers["task"]),
        "participant": answers["participant"],
        "session": None if pilot else int(answers["session"]),
        "config": Path(config) if config else None,
        "pilot": pilot,
        "force": "fails" in answers["kind"],
    }
