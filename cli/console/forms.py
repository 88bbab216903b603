"""Forms for settings, made from their declarations."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Literal, get_args, get_origin

from PyQt6.QtCore import Qt
from PyQt6.QtGui import QWheelEvent
from PyQt6.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QListWidgetItem,
    QPlainTextEdit,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from ...analysis.catalogue import built_in_tasks
from ...experiments.studies.plan import EntryQuestion, Plan
from ...stimuli.section import Section, in_order, typed_value, written
from .widgets import button, column, label, row

_ONE_LINE = 60
_SPARE_QUESTIONS = 2


class Choice(QComboBox):
    def offer(self, choices: Mapping[str, str], current: str) -> None:
        """`choices` are values, each with what it is."""
        self.clear()
        for value, meaning in {**choices, current: choices.get(current, "")}.items():
            self.addItem(f"{value}: {meaning}" if value and meaning else value or meaning, value)
        self.setCurrentIndex(self.findData(current))

    def wheelEvent(self, e: QWheelEvent | None) -> None:
        """Scrolling past it must not change it."""
        if e:
            e.ignore()


Editor = QCheckBox | Choice | QLineEdit | QPlainTextEdit


def _editor(value: object, choices: Sequence[str] | None) -> Editor:
    if isinstance(value, bool):
        box = QCheckBox()
        box.setChecked(value)
        return box
    if choices is not None:
        choice = Choice()
        choice.offer(dict.fromkeys(choices, ""), str(value))
        return choice
    text = "" if value is None else value if isinstance(value, str) else written(value).as_string()
    if len(text) <= _ONE_LINE and "\n" not in text:
        return QLineEdit(text)
    lines = QPlainTextEdit(text)
    lines.setTabChangesFocus(True)
    lines.setFixedHeight(110)
    return lines


def _typed(editor: Editor) -> str | bool:
    if isinstance(editor, QCheckBox):
        return editor.isChecked()
    if isinstance(editor, Choice):
        return editor.currentData()
    return editor.text() if isinstance(editor, QLineEdit) else editor.toPlainText()


def _title(name: str) -> str:
    stem, _, unit = name.rpartition("_")
    units = {"s": "s", "px": "px", "hz": "Hz", "db": "dB"}
    return (f"{stem.capitalize()} ({units[unit]})" if stem and unit in units else name.capitalize()).replace("_", " ")


class SectionForm(QWidget):
    """`listed` names the settings that are chosen from a list, which `editors[name].offer` fills."""

    def __init__(self, section: Section, names: Sequence[str] | None = None, listed: Collection[str] = ()) -> None:
        super().__init__()
        fields, form = type(section).model_fields, QFormLayout(self)
        self.values, self.editors = section.model_dump(exclude_none=True), dict[str, Editor]()
        form.setVerticalSpacing(10)
        for name in names or in_order(fields, section.ORDER):
            if name == "task" or isinstance(getattr(section, name), Section):
                continue
            kind = fields[name].annotation
            choices = get_args(kind) if get_origin(kind) is Literal else () if name in listed else None
            self.editors[name] = editor = _editor(self.values.get(name), choices)
            editor.setObjectName(name)
            cell = column(editor)
            cell.setSpacing(1)
            if hint := fields[name].description:
                cell.addWidget(label(" ".join(hint.replace("`", "").split()), "hint"))
            form.addRow(_title(name), cell)
        self.saved = {name: _typed(editor) for name, editor in self.editors.items()}

    @property
    def edited(self) -> bool:
        return any(_typed(editor) != self.saved[name] for name, editor in self.editors.items())

    def changes(self) -> dict[str, object]:
        changed: dict[str, object] = {}
        for name, editor in self.editors.items():
            if (typed := _typed(editor)) != self.saved[name]:
                if isinstance(typed, bool) or isinstance(self.values.get(name), str):
                    changed[name] = typed
                else:
                    changed[name] = typed_value(name, typed.strip()) if typed.strip() else None
        return changed


class AnswersForm(QWidget):
    """One participant's answers to the questions at entry."""

    def __init__(self, questions: Sequence[EntryQuestion], answers: Mapping[str, str]) -> None:
        super().__init__()
        self.rows, self.editors, self.saved = QFormLayout(self), dict[str, QLineEdit | Choice](), answers
        for question in questions:
            given = answers.get(question.name, "")
            self.editors[question.name] = editor = Choice() if question.choices else QLineEdit(given)
            if isinstance(editor, Choice):
                editor.offer({"": "not given"} | dict.fromkeys(question.choices, ""), given)
            editor.setObjectName(question.name)
            self.rows.addRow(label(question.label), editor)

    def changes(self) -> dict[str, str]:
        typed = {name: str(_typed(editor)) for name, editor in self.editors.items()}
        return {name: text for name, text in typed.items() if text != self.saved.get(name, "")}


class PlanForm(QWidget):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.simple = SectionForm(plan, ["title", "visits", "counterbalance", "visit_fee"])
        self.tasks, titles = QListWidget(), {task.name: task.title for task in built_in_tasks()}
        self.tasks.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)
        self.tasks.setFixedHeight(104)
        for name in dict.fromkeys([*plan.tasks, *titles]):
            self._add_task(name, titles.get(name, name), name in plan.tasks)
        self.questions = QTableWidget(len(plan.questions) + _SPARE_QUESTIONS, 3)
        self.questions.setHorizontalHeaderLabels(["Column", "Question", "Answers"])
        self.questions.setFixedHeight(150)
        self.questions.setColumnWidth(1, 220)
        if (top := self.questions.horizontalHeader()) is not None:
            top.setStretchLastSection(True)
        for at, question in enumerate(plan.questions):
            answers = "number" if question.number else ", ".join(question.choices)
            for place, text in enumerate((question.name, question.ask, answers)):
                self.questions.setItem(at, place, QTableWidgetItem(text))
        tasks_hint = label("Tick those to run, and drag them into order.", "hint")
        questions_hint = label(
            "Under Answers, write number, or choices apart by commas, or nothing for free text.", "hint"
        )
        self.setLayout(
            column(
                self.simple,
                row(label("Tasks", "heading"), None, button("Add your own task…", self._choose_file)),
                self.tasks,
                tasks_hint,
                label("Questions at entry", "heading"),
                self.questions,
                questions_hint,
                None,
            )
        )
        self.saved = self.changes()

    @property
    def edited(self) -> bool:
        return self.changes() != self.saved

    def _add_task(self, name: str, title: str, ticked: bool) -> None:
        item = QListWidgetItem(title, self.tasks)
        item.setData(Qt.ItemDataRole.UserRole, name)
        item.setCheckState(Qt.CheckState.Checked if ticked else Qt.CheckState.Unchecked)

    def _choose_file(self) -> None:
        if file := QFileDialog.getOpenFileName(self, "Your task's file", filter="Python files (*.py)")[0]:
            self._add_task(file, Path(file).name, True)

    def _question(self, at: int) -> dict[str, object]:
        name, ask, answers = ((item.text().strip() if (item := self.questions.item(at, n)) else "") for n in range(3))
        number = answers.lower() == "number"
        choices = [] if number else [choice.strip() for choice in answers.split(",") if choice.strip()]
        return (
            dict(zip(EntryQuestion.model_fields, (name.lower(), ask, number, choices)))
            if name or ask or answers
            else {}
        )

    def changes(self) -> dict[str, object]:
        items = [item for at in range(self.tasks.count()) if (item := self.tasks.item(at)) is not None]
        tasks = [item.data(Qt.ItemDataRole.UserRole) for item in items if item.checkState() == Qt.CheckState.Checked]
        questions = list(filter(None, map(self._question, range(self.questions.rowCount()))))
        return self.simple.changes() | {"tasks": tasks, "questions": questions}
