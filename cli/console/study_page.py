"""The study's plan, and each task's settings and texts."""

from typing import NamedTuple

from PyQt6.QtWidgets import QListWidget, QWidget

from ...experiments.studies.folder import StudyFolder
from ...experiments.studies.making import change_plan, change_settings
from .desk import Desk
from .forms import PlanForm, SectionForm
from .widgets import button, column, row, scrolling


class Part(NamedTuple):
    title: str
    task: str = ""  # none for the plan
    texts: bool = False


class StudyPage(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk, self.list, self.area = desk, QListWidget(), scrolling()
        self.study: StudyFolder | None = None
        self.parts: list[Part] = []
        self.form: PlanForm | SectionForm | None = None
        self.list.setFixedWidth(270)
        self.list.currentRowChanged.connect(self._show)
        buttons = row(None, button("Discard changes", self._show), button("Save", self._save, "main"))
        self.setLayout(row(self.list, column(self.area, buttons)))
        desk.changed.connect(self._update)

    def _update(self) -> None:
        self.setEnabled(self.desk.busy != "session")
        if self.desk.study is self.study or not (study := self.desk.study):
            return
        self.study, self.parts, at = study, [Part("Tasks, visits and questions")], self.list.currentRow()
        for name, task in study.tasks.items():
            self.parts += [Part(task.title, name), Part(f"{task.title}: texts", name, texts=True)]
        self.list.clear()
        self.list.addItems([part.title for part in self.parts])
        self.list.setCurrentRow(at if 0 <= at < len(self.parts) else 0)

    def _show(self, *_: object) -> None:
        if not self.study or self.list.currentRow() < 0:
            return
        part, self.form = self.parts[self.list.currentRow()], None
        self.area.takeWidget()
        if part.task:
            settings = self.study.settings(part.task)
            self.form = SectionForm(settings.text if part.texts else settings)
        else:
            self.form = PlanForm(self.study.plan)
        self.area.setWidget(self.form)

    def _save(self) -> None:
        if not (self.form and (study := self.study)):
            return
        part, changes = self.parts[self.list.currentRow()], self.form.changes()
        if not part.task:
            self.desk.use(change_plan(study, changes))
            self.desk.tell("Saved.")
            return
        before = study.settings(part.task)
        values = before.model_dump(exclude_unset=True)
        values |= {"text": before.text.model_dump(exclude_unset=True) | changes} if part.texts else changes
        after = study.task(part.task).parse_settings(values, part.title)

        def save() -> None:
            change_settings(study, part.task, after)
            self._show()
            self.desk.tell("Saved. Sessions that have begun keep their own settings.")

        if after.design != before.design and (warning := study.pooling_warning(part.task, after)):
            self.desk.warn(warning, {"Save anyway": save, "Keep the old settings": self._show})
        else:
            save()
