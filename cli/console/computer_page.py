"""This computer's devices, keys and checks."""

import pandas as pd
from PyQt6.QtGui import QShowEvent
from PyQt6.QtWidgets import QLineEdit, QWidget

from ...stimuli.errors import ChoicelabError
from ...stimuli.keys import usual_cap
from ...stimuli.rig import Rig, change_rig, load_rig
from .desk import Desk
from .forms import Choice, SectionForm
from .jobs import Job
from .widgets import Action, Prompt, Table, button, column, holding, label, row, scrolling

_LISTED = ("screen", "speaker", "marker_port")
_PRESSED = ("left_key", "right_key", "continue_key", "pause_key")
_ELSEWHERE = ("data_folder", "meter_db_spl", "metered_output")
_RESULTS = {"pass": "passed", "warn": "WARNING", "fail": "FAILED", "skip": "not measured"}


class ComputerPage(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk, self.area, self.keys, self.table = desk, scrolling(), label(), Table()
        self.form: SectionForm | None = None
        self.lister: Job | None = None
        self.choices: dict[str, dict[str, str]] = {}
        self.checks: list[tuple[str, str, str]] = []
        tools = row(
            button("Choose keys by pressing", lambda: self._run("choice of keys", "keys")),
            button("Play a test sound", lambda: self._run("test sound", "sound")),
            button("Calibrate the level", self._calibrate),
            None,
        )
        saving = row(button("Look for devices again", self._list_devices), None, button("Save", self._save, "main"))
        checking = row(label("Checks", "heading"), None, button("Run the checks", self._check, "main"))
        hint = label("The checks take the participant's screen for half a minute, and ask for three keys.", "hint")
        self.setLayout(layout := row(column(self.area, saving), column(self.keys, tools, checking, hint, self.table)))
        layout.setStretch(0, 4)
        layout.setStretch(1, 5)
        desk.changed.connect(lambda: self.setEnabled(not desk.busy))

    def showEvent(self, a0: QShowEvent | None) -> None:
        if not self.form and not self.desk.busy:
            self._show()
            self._list_devices()

    def _show(self) -> None:
        rig = load_rig()
        names = [*_LISTED, *(name for name in Rig.model_fields if name not in _LISTED + _PRESSED + _ELSEWHERE)]
        self.form = SectionForm(rig, names, _LISTED)
        self.area.setWidget(self.form)
        self._offer()
        keys = ", ".join(f"{role.removesuffix('_key')} {usual_cap(getattr(rig, role))}" for role in _PRESSED)
        level = f"The meter read {rig.meter_db_spl:g} dB SPL." if rig.meter_db_spl else "The level is not calibrated."
        self.keys.setText(f"Keys, by their place on a US keyboard: {keys}.\n{level}")

    def _offer(self) -> None:
        for name, choices in self.choices.items():
            if self.form and isinstance(editor := self.form.editors[name], Choice):
                editor.offer(choices, editor.currentData())

    def _list_devices(self) -> None:
        def heard(event: dict) -> None:
            self.choices[event["setting"]] = event["choices"]
            self._offer()

        self.lister = Job(
            ["devices"], lambda error: error and self.desk.fail(error, {"Try again": self._list_devices}), heard
        )

    def _save_changes(self) -> None:
        if self.form and (changes := self.form.changes()):
            change_rig(changes)
            self._show()

    def _save(self) -> None:
        self._save_changes()
        self.desk.tell("Saved for every study on this computer.")

    def _ended(self, error: ChoicelabError | None, again: Action) -> None:
        self._show()
        if error:
            self.desk.fail(error, {"Try again": again})

    def _run(self, doing: str, command: str) -> Job:
        self._save_changes()
        again = self._calibrate if command == "calibrate" else lambda: self._run(doing, command)
        return self.desk.start(doing, [command], lambda error: self._ended(error, again))

    def _calibrate(self) -> None:
        def play() -> None:
            job, reading = self._run("calibration", "calibrate"), QLineEdit()
            job.answer("y")
            body = holding(column(label("What does the meter read, in dB SPL?"), reading))
            Prompt(
                self.window() or self, "Calibrate", body, "Save", lambda: job.answer(reading.text() or "nothing")
            ).rejected.connect(self.desk.cancel)

        text = "Put an earphone on a sound level meter, and not on anyone's head. A steady tone will play."
        Prompt(self.window() or self, "Calibrate", label(text), "Play the tone", play)

    def _check(self) -> None:
        def heard(event: dict) -> None:
            self.checks.append(
                (event["name"], _RESULTS[event["status"]], f"{event['message']} {event['fix']}".replace("`", ""))
            )
            self.table.fill(pd.DataFrame(self.checks, columns=["Check", "Result", "What was found, and the fix"]))

        self._save_changes()
        self.checks, arguments = [], list[object](["check"])
        if study := self.desk.study:  # with the task that asks most of the computer
            name, task = max(study.tasks.items(), key=lambda item: item[1].screens.uses_sound)
            arguments += ["--task", task.file.path if task.file else name, "--config", study.settings_file(name)]
        self.desk.start("check", arguments, lambda error: self._ended(error, self._check), heard)
