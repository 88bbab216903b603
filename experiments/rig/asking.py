"""The dialog with which a PsychoPy experiment begins."""

import html
import textwrap
from dataclasses import dataclass

from psychopy import gui


@dataclass(frozen=True)
class Answers:
    participant: str = ""
    session: str = "1"
    config: str = ""
    pilot: bool = False
    resume: bool = False


_LABELS = {
    "participant": "Participant",
    "session": "Session",
    "config": "Settings file (empty: the defaults)",
    "pilot": "Pilot, under no real ID",
    "resume": "Resume their unfinished session",
}


def ask_for_session(title: str, message: str, before: Answers) -> Answers | None:
    """None if cancelled."""
    dialog = gui.Dlg(title=title)
    dialog.requiredMsg.hide()
    dialog.addText("<p>" + html.escape(textwrap.fill(message, 90)).replace("\n", "<br>"))
    for name, label in _LABELS.items():
        dialog.addField(name, label=label, initial=getattr(before, name))
    typed = dialog.show()
    return Answers(**dict(typed)) if dialog.OK else None
