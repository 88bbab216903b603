"""The study's analysis, in the background."""

from datetime import datetime

from PyQt6.QtWidgets import QCheckBox, QFormLayout, QLineEdit, QProgressBar, QWidget

from ...analysis.overview import when
from ...stimuli.errors import ChoicelabError
from .desk import Desk
from .forms import Choice
from .widgets import button, column, holding, label, open_outside, row


class AnalysisPage(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk, self.bar, self.doing, self.last = desk, QProgressBar(), label(), label()
        self.effort, self.pool = Choice(), QCheckBox("Pool sessions whose settings differ")
        self.effort.offer({"quick": "for a first look", "standard": "", "thorough": "for a paper"}, "standard")
        form = QFormLayout()
        form.addRow("Effort", self.effort)
        self.typed = {name: QLineEdit() for name in ("models", "effects", "formula", "exclude")}
        examples = (
            "all the usual ones",
            "none; such as: lapse ~ group",
            "the task's own; such as: block * group",
            "nobody; IDs apart by commas",
        )
        for (name, editor), example in zip(self.typed.items(), examples):
            editor.setObjectName(name)
            editor.setPlaceholderText(example)
            form.addRow(name.capitalize(), editor)
        form.addRow("", self.pool)
        self.options = holding(form)
        self.options.setMaximumWidth(720)
        self.go, self.stop = button("Analyse", self._analyse, "main"), button("Cancel", desk.cancel)
        self.report = button("Open the report", self._open)
        about = label(
            "Pilots and people who have withdrawn are left out. Finished fits are kept, so cancelling loses little."
        )
        buttons = row(self.go, self.stop, self.report, self.last, None)
        self.last.setWordWrap(False)
        self.setLayout(column(about, self.options, buttons, self.doing, self.bar, None))
        desk.changed.connect(self._update)

    def _update(self) -> None:
        desk, working = self.desk, self.desk.busy == "analysis"
        report = desk.study.results / "report.html" if desk.study else None
        made = datetime.fromtimestamp(report.stat().st_mtime) if report and report.exists() else None
        self.last.setText(f"made {when(made)}" if made else "")
        self.report.setEnabled(bool(made) and not desk.busy)
        self.go.setEnabled(not desk.busy)
        self.options.setEnabled(not desk.busy)
        self.stop.setEnabled(working)
        self.bar.setVisible(working)
        if not working:
            self.doing.setText(f"An analysis would disturb the {desk.busy}, and must wait." if desk.busy else "")

    def _open(self) -> None:
        assert self.desk.study
        open_outside(self.desk.study.results / "report.html")

    def _progress(self, text: str, done: int = 0, total: int = 0) -> None:
        self.doing.setText(text)
        self.bar.setRange(0, total)
        self.bar.setValue(done)

    def _heard(self, event: dict) -> None:
        if event["done"] < event["total"]:
            self._progress(f"{event['label']}: {event['done']} of {event['total']}", event["done"], event["total"])
        else:
            self._progress("Working…")

    def _ended(self, error: ChoicelabError | None) -> None:
        if error:
            self.desk.fail(error, {"Change the options": lambda: self.desk.page_wanted.emit("Analyse")})
        else:
            self.desk.tell("The report is ready.", {"Open it again": self._open})
            self._open()

    def _analyse(self) -> None:
        study = self.desk.study
        assert study
        arguments = ["analyze", study.data, "--out", study.results, "--effort", self.effort.currentData()]
        arguments += [
            f"--{name}={editor.text().strip()}" for name, editor in self.typed.items() if editor.text().strip()
        ]
        arguments += [f"--task={file}" for file in study.task_files()]
        if self.pool.isChecked():
            arguments.append("--pool")
        self.desk.start("analysis", arguments, self._ended, self._heard)
        self._progress("Reading the sessions…")
