"""The window itself, and opening a study in it."""

from functools import partial
from pathlib import Path

import platformdirs
from PyQt6.QtCore import Qt
from PyQt6.QtGui import QCloseEvent
from PyQt6.QtWidgets import QFileDialog, QLineEdit, QStackedWidget, QTabWidget, QWidget

from ...analysis.catalogue import built_in_names, find_task
from ...experiments.studies.making import has_sessions, make_study, open_study, remember_study
from ...experiments.studies.plan import Plan
from ...stimuli.errors import ChoicelabError
from ...stimuli.rig import load_rig
from ..shortcut import make_shortcut
from .analysis_page import AnalysisPage
from .computer_page import ComputerPage
from .desk import Desk
from .forms import PlanForm
from .people_page import PeoplePage
from .study_page import StudyPage
from .widgets import STYLE, Prompt, button, column, holding, label, open_outside, row, scrolling


class Console(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.desk = desk = Desk()
        self.setWindowTitle("choicelab console")
        self.setStyleSheet(STYLE)
        self.resize(1320, 700)
        self.title, self.place = label("choicelab", "title", wrap=False), label(look="hint")
        self.tabs, self.body = QTabWidget(), QStackedWidget()
        self.study_page, self.warned = StudyPage(desk), False
        self.pages = {
            "Participants": PeoplePage(desk),
            "Study": self.study_page,
            "This computer": ComputerPage(desk),
            "Analyse": AnalysisPage(desk),
        }
        for name, page in self.pages.items():
            self.tabs.addTab(page, name)
        self.body.addWidget(self._welcome())
        self.body.addWidget(self.tabs)
        self.menu = holding(
            row(
                button("New study", self._new),
                button("Open a study", self._choose),
                button("Show the folder", lambda: desk.study and open_outside(desk.study.path)),
                button("Desktop shortcut", lambda: desk.tell(f"Made {make_shortcut()}. It opens the last study.")),
            )
        )
        self.menu.hide()
        self.setLayout(layout := column(top := row(column(self.title, self.place), self.menu), desk.banner, self.body))
        top.setStretch(0, 1)
        layout.setStretch(2, 1)
        desk.page_wanted.connect(lambda name: self.tabs.setCurrentWidget(self.pages[name]))
        desk.changed.connect(self._update)
        self.tabs.currentChanged.connect(lambda _: self.study_page.warn_of_unsaved())

    def _welcome(self) -> QWidget:
        text = (
            "A study is a folder, with its tasks, settings, participants and data. A folder of sessions opens as one."
        )
        buttons = row(button("Make a new study", self._new, "main"), button("Open a study", self._choose), None)
        return holding(column(label(text), buttons, None))

    def offer_old_sessions(self) -> None:
        if has_sessions(folder := Path(load_rig().data_folder).expanduser().resolve()):
            self.desk.tell(f"There are sessions in {folder}.", {"Open them as a study": partial(self.open, folder)})

    def _update(self) -> None:
        if study := self.desk.study:
            self.title.setText(study.plan.title[:50])
            self.place.setText(str(study.path))
            self.body.setCurrentWidget(self.tabs)
            self.menu.show()
        self.menu.setEnabled(not self.desk.busy)
        # A click here must not take the keyboard from the participant's window.
        if handle := self.windowHandle():
            handle.setFlag(Qt.WindowType.WindowDoesNotAcceptFocus, self.desk.busy == "session")

    def open(self, folder: Path) -> None:
        try:
            study = open_study(folder, find_task)
        except (ChoicelabError, OSError) as error:
            self.desk.fail(error, {"Open another study": self._choose, "Try again": partial(self.open, folder)})
            return
        remember_study(study)
        self.desk.banner.hide()
        self.desk.use(study)
        self.tabs.setCurrentIndex(0)

    def _choose(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "The study's folder"):
            self.open(Path(folder))

    def _new(self) -> None:
        form, place = PlanForm(Plan(title="New study", tasks=built_in_names()[:1])), QLineEdit()
        place.setObjectName("folder")
        place.setPlaceholderText(f"Its title, in {platformdirs.user_documents_path()}")

        def browse() -> None:
            place.setText(QFileDialog.getExistingDirectory(form, "An empty folder for the study") or place.text())

        def make() -> None:
            values = {"title": "New study"} | form.changes()
            named = "".join(letter if letter.isalnum() else "-" for letter in str(values["title"]))
            folder = platformdirs.user_documents_path() / Path(place.text().strip().strip('"') or named).expanduser()
            self.open(make_study(folder, values, find_task).path)

        body = holding(column(scrolling(form), row(label("Folder", wrap=False), place, button("Choose…", browse))))
        Prompt(self, "New study", body, "Make the study", make).resize(780, 700)

    def closeEvent(self, a0: QCloseEvent | None) -> None:
        if a0 and self.study_page.unsaved and not self.warned:
            self.warned = True
            self.study_page.warn_of_unsaved()
            a0.ignore()
            return
        self.desk.timer.stop()
        self.desk.cancel()
