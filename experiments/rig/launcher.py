"""The dialogs that start a session without a command line."""

import html
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from psychopy import gui

from ...records.writer import sidecar
from ...stimuli.rig import Rig, load_rig, rig_file, save_rig
from ..resuming import unfinished
from ..session import next_participant

_RIG_LABELS = {
    "data_folder": "Data folder",
    "screen": "Screen (from 0)",
    "speaker": "Speaker (empty: the first)",
    "left_key": "Left key",
    "right_key": "Right key",
    "marker_port": "Marker port (empty: none)",
}
_NEW = "No, start a new session"
_OWN_TASK = "Or your own task's .py file"


@dataclass(frozen=True)
class Request:
    """The arguments of `choicelab run`."""

    task: str
    participant: str
    session: int | None
    config: Path | None = None
    pilot: bool = False
    force: bool = False
    resume: bool = False


def _ask(title: str, message: str, fields: Mapping[str, tuple[str, object]]) -> dict[str, str] | None:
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


def _typed_path(answer: str) -> str:
    return answer.strip().strip('"')


def _resuming(about: dict, titles: Mapping[str, str]) -> Request | None:
    task = about["task"]
    if task not in titles:
        answers = _ask("choicelab: resume", f"Which file declares the task {task}?", {"file": ("Task file", "")})
        if answers is None:
            return None
        task = _typed_path(answers["file"])
    return Request(task, about["participant"], about["session"], resume=True)


def ask_for_session(titles: Mapping[str, str], problem: str, before: Request | None) -> Request | None:
    """None if cancelled. `titles` are the tasks to offer, by name. `before` refills the form after a `problem`."""
    if not rig_file().exists() and not edit_rig(problem):
        return None
    folder = Path(load_rig().data_folder)
    if before is None and (waiting := {path.stem: path for path in reversed(unfinished(folder))}):
        answers = _ask("choicelab: resume", "A session is unfinished.", {"which": ("Resume", [*waiting, _NEW])})
        if answers is None:
            return None
        if answers["which"] != _NEW:
            return _resuming(sidecar(waiting[answers["which"]]), titles)
    last = before or Request("", next_participant(folder), None)
    names = {titles[name]: name for name in sorted(titles, key=lambda name: name != last.task)}
    fields = {
        "task": ("Task", list(names)),
        "file": (_OWN_TASK, "" if last.task in titles else last.task),
        "participant": ("Participant", last.participant),
        "session": ("Session", [str(number) for number in range(1, 31)]),
        "config": ("Settings file (empty: the defaults)", str(last.config or "")),
        "kind": ("Kind", ["Real session", "Pilot", "Real session, even if the rig fails its checks"]),
        "rig": ("Change this computer's settings first", False),
    }
    answers = _ask("choicelab", problem, fields)
    if answers is None or (answers["rig"] and not edit_rig()):
        return None
    config, pilot = _typed_path(answers["config"]), answers["kind"] == "Pilot"
    return Request(
        task=_typed_path(answers["file"]) or names[answers["task"]],
        participant=answers["participant"],
        session=None if pilot else int(answers["session"]),
        config=Path(config) if config else None,
        pilot=pilot,
        force="fails" in answers["kind"],
    )
