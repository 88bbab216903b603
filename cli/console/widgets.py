"""Small parts that the pages share."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from PyQt6.QtCore import Qt, QUrl
from PyQt6.QtGui import QDesktopServices
from PyQt6.QtWidgets import (
    QAbstractItemView,
    QBoxLayout,
    QDialog,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QPushButton,
    QScrollArea,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ...stimuli.errors import ChoicelabError
from ..shared import explained

Action = Callable[[], object]
Item = QWidget | QLayout | None  # None is a gap that stretches
STYLE = """
QWidget { font-size: 14px; }
QLabel[look="title"] { font-size: 20px; font-weight: 600; }
QLabel[look="heading"] { font-size: 16px; font-weight: 600; }
QLabel[look="hint"] { color: #55656f; font-size: 12px; }
QLabel[look="error"] { color: #a33200; }
QPushButton { padding: 6px 14px; border: 1px solid #9aa8b3; border-radius: 4px; background: white; }
QPushButton:hover { background: #e8f1f8; }
QPushButton[look="main"] { background: #0067a3; border-color: #0067a3; color: white; font-weight: 600; }
QPushButton:disabled { color: #8996a0; background: #eef1f3; border-color: #d3dbe1; }
QLineEdit, QPlainTextEdit, QListWidget, QTableWidget { background: white; border: 1px solid #c3ced6; padding: 3px; }
QAbstractItemView { selection-background-color: #cfe6f7; selection-color: #1d2b36; }
QHeaderView::section { background: white; border: 0; border-bottom: 2px solid #9aa8b3; padding: 4px; font-weight: 600; }
QTabWidget::pane { border: 0; border-top: 1px solid #c3ced6; }
QTabBar::tab { padding: 8px 18px; border-bottom: 3px solid transparent; }
QTabBar::tab:selected { border-bottom-color: #0067a3; }
QFrame[look="problem"] { background: #fdeee4; border: 1px solid #d55e00; border-radius: 4px; }
QFrame[look="news"] { background: #e7f5ef; border: 1px solid #009e73; border-radius: 4px; }
"""


def label(text: str = "", look: str = "", wrap: bool = True) -> QLabel:
    """What a person has typed stays plain text."""
    made = QLabel(text)
    made.setTextFormat(Qt.TextFormat.PlainText)
    made.setWordWrap(wrap)
    made.setProperty("look", look)
    return made


def button(text: str, action: Action, look: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setProperty("look", look)
    made.setAutoDefault(False)
    made.clicked.connect(lambda: action())
    return made


def _filled(layout: QBoxLayout, items: tuple[Item, ...]) -> QBoxLayout:
    for item in items:
        if isinstance(item, QWidget):
            layout.addWidget(item)
        elif item is None:
            layout.addStretch(1)
        else:
            layout.addLayout(item)
    return layout


def row(*items: Item) -> QBoxLayout:
    return _filled(QHBoxLayout(), items)


def column(*items: Item) -> QBoxLayout:
    return _filled(QVBoxLayout(), items)


def holding(layout: QLayout) -> QWidget:
    made = QWidget()
    layout.setContentsMargins(0, 0, 0, 0)
    made.setLayout(layout)
    return made


def scrolling(widget: QWidget | None = None) -> QScrollArea:
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setFrameShape(QFrame.Shape.NoFrame)
    area.setWidget(widget)
    return area


def open_outside(path: Path) -> None:
    """In the browser or the file manager."""
    if not QDesktopServices.openUrl(QUrl.fromLocalFile(str(path))):
        raise ChoicelabError(f"This computer has no program to open {path} with. Open it by hand.")


class Table(QTableWidget):
    """Read-only. No row is selected until someone selects it."""

    def __init__(self) -> None:
        super().__init__()
        self.shown = pd.DataFrame()
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        side, top = self.verticalHeader(), self.horizontalHeader()
        assert side is not None and top is not None
        side.hide()
        side.setSectionResizeMode(side.ResizeMode.ResizeToContents)
        top.setStretchLastSection(True)
        top.setDefaultSectionSize(50)  # the least that the last column stretches from
        top.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)

    def fill(self, table: pd.DataFrame) -> None:
        if table.equals(self.shown):
            return
        self.shown = table
        self.setRowCount(len(table))
        self.setColumnCount(len(table.columns))
        self.setHorizontalHeaderLabels(list(table.columns))
        for at, cells in enumerate(table.itertuples(index=False)):
            for place, cell in enumerate(cells):
                self.setItem(at, place, QTableWidgetItem(str(cell)))
        for place in range(len(table.columns) - 1):
            self.resizeColumnToContents(place)
            self.setColumnWidth(place, self.columnWidth(place) + 12)

    @property
    def selected(self) -> int | None:
        return next((index.row() for index in self.selectedIndexes()), None)


class Banner(QFrame):
    """A message with its next steps. Unlike a dialog, it takes the keyboard from nobody."""

    def __init__(self) -> None:
        super().__init__()
        self.text, self.steps = label(), QHBoxLayout()
        self.setLayout(layout := row(self.text, self.steps))
        layout.setStretch(0, 1)
        self.hide()

    def say(self, text: str, steps: dict[str, Action], look: str) -> None:
        while item := self.steps.takeAt(0):
            if old := item.widget():
                old.hide()
                old.deleteLater()
        for name, action in (steps | {"Dismiss": lambda: None}).items():
            self.steps.addWidget(button(name, lambda action=action: (self.hide(), action())))
        self.text.setText(text)
        self.setProperty("look", look)
        self.setStyleSheet("")  # which has it styled again
        self.show()


class Prompt(QDialog):
    """A form that stays open, as it was typed, until `confirm` goes through."""

    def __init__(self, parent: QWidget, title: str, body: QWidget, verb: str, confirm: Action) -> None:
        super().__init__(parent)
        self.confirm, self.error = confirm, label(look="error")
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(520)
        self.setLayout(
            column(body, self.error, row(None, button("Cancel", self.reject), go := button(verb, self._try, "main")))
        )
        go.setDefault(True)
        self.open()

    def _try(self) -> None:
        try:
            self.confirm()
        except (ChoicelabError, OSError) as raised:
            self.error.setText(error.plain if (error := explained(raised)) else "")
        else:
            self.accept()
