"""The study's plan, and each task's settings and texts."""

from functools import partial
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
        self.forms: dict[Part, PlanForm | SectionForm] = {}  # the one shown, and any with unsaved edits
        self.list.setFixedWidth(270)
        self.list.currentRowChanged.connect(self._show)
        buttons = row(None, button("Discard changes", self._discard), button("Save", self._save, "main"))
        self.setLayout(row(self.list, column(self.area, buttons)))
        desk.changed.connect(self._update)

    @property
    def unsaved(self) -> list[Part]:
        return [part for part in self.parts if part in self.forms and self.forms[part].edited]

    def warn_of_unsaved(self) -> None:
        if self.unsaved:
            titles = "; ".join(part.title for part in self.unsaved)
            self.desk.warn(
                f"There are unsaved changes: {titles}.", {"Save them": self._save, "Discard them": self._discard}
            )

    def _update(self) -> None:
        self.setEnabled(self.desk.busy != "session")
        if self.desk.study is self.study or not (study := self.desk.study):
            return
        if self.study and self.study.path != study.path:
            self.forms = {}
        self.study, self.parts, at = study, [Part("Tasks, visits and questions")], self.list.currentRow()
        for name, task in study.tasks.items():
            self.parts += [Part(task.title, name), Part(f"{task.title}: texts", name, texts=True)]
        self.list.clear()
        self.list.addItems([part.title for part in self.parts])
        self.list.setCurrentRow(at if 0 <= at < len(self.parts) else 0)

    def _show(self, *_: object) -> None:
        if not self.study or self.list.currentRow() < 0:
            return
        self.area.takeWidget()
        part, self.forms = self.parts[self.list.currentRow()], {part: self.forms[part] for part in self.unsaved}
        if part not in self.forms and part.task:
            settings = self.study.settings(part.task)
            self.forms[part] = SectionForm(settings.text if part.texts else settings)
        elif part not in self.forms:
            self.forms[part] = PlanForm(self.study.plan)
        self.area.setWidget(self.forms[part])

    def _discard(self) -> None:
        self.area.takeWidget()
        self.forms = {}
        self._show()

    def _done_with(self, part: Part) -> None:
        self.area.takeWidget()
        self.forms.pop(part, None)
        self._show()

    def _save(self) -> None:
        """Each edited part in turn. It is shown first, so that an error or a warning stands beside it."""
        if not (self.unsaved and (study := self.study)):
            self.desk.tell("Saved. Sessions that have begun keep their own settings.")
            return
        self.list.setCurrentRow(self.parts.index(part := self.unsaved[-1]))
        changes = self.forms[part].changes()
        if not part.task:
            changed = change_plan(study, changes)
            self._done_with(part)
            self.desk.use(changed)
            self._save()
            return
        before = study.settings(part.task)
        values = before.model_dump(exclude_unset=True)
        values |= {"text": before.text.model_dump(exclude_unset=True) | changes} if part.texts else changes
        after = study.task(part.task).parse_settings(values, part.title)

        def save() -> None:
            change_settings(study, part.task, after)
            self._done_with(part)
            self._save()

        if after.design != before.design and (warning := study.pooling_warning(part.task, after)):
            self.desk.warn(warning, {"Save anyway": save, "Keep the old settings": partial(self._done_with, part)})
        else:
            save()
