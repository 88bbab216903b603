"""The participants, and one of them in full."""

from functools import partial
from pathlib import Path

from PyQt6.QtWidgets import QLineEdit, QMenu, QPushButton, QStackedWidget, QWidget

from ...analysis.overview import NOT_BEGUN, UNFINISHED, Participant, Standing, pay_in_full
from ...experiments.studies.folder import StudyFolder
from .desk import Desk
from .forms import AnswersForm
from .live_page import LivePanel
from .widgets import Prompt, Table, button, column, holding, label, open_outside, row


class PersonPanel(QWidget):
    person: Participant
    study: StudyFolder

    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk, self.sessions, self.showing = desk, Table(), ""
        self.name, self.about, self.money, self.notes = label(look="title"), label(), label(look="heading"), label()
        self.go, self.pay = button("", self._play, "main"), button("Mark as paid", self._pay)
        self.withdraw = button("", self._withdraw)
        self.sessions.itemSelectionChanged.connect(self._offer)
        others = row(
            self.pay, button("Add a note", self._note), button("Edit answers", self._edit), None, self.withdraw
        )
        self.setLayout(column(self.name, self.about, self.sessions, row(self.go, None), self.notes, self.money, others))

    def display(self, name: str) -> None:
        assert self.desk.reading
        self.study, everyone, _ = self.desk.reading
        self.person = person = everyone.person(name)
        if name != self.showing:
            self.showing = name
            self.sessions.clearSelection()
        self.name.setText(f"Participant {name} (withdrawn)" if person.withdrawn else f"Participant {name}")
        asked = self.study.plan.questions
        self.about.setText("     ".join(f"{q.label}: {person.answers.get(q.name) or 'not given'}" for q in asked))
        self.sessions.fill(everyone.sessions_table(person, self.study))
        earned, paid, owed = map(everyone.money, (person.earned, person.paid, person.owed))
        fees = " with visit fees" if self.study.plan.visit_fee else ""
        self.money.setText(f"Owed {owed}     (earned {earned}{fees}, paid {paid})")
        self.notes.setText("\n".join(person.notes[-4:]))
        self.pay.setEnabled(person.owed > 0)
        self.withdraw.setText("Undo the withdrawal" if person.withdrawn else "Mark as withdrawn")
        self._offer()

    def _chosen(self) -> Standing | None:
        """The selected session if it can be played, or else their next."""
        at, sessions = self.sessions.selected, self.person.sessions
        if (
            at is not None
            and at < len(sessions)
            and sessions[at].state in (NOT_BEGUN, UNFINISHED)
            and not self.person.withdrawn
        ):
            return sessions[at]
        return self.person.upcoming

    def _offer(self) -> None:
        chosen = self._chosen()
        playable = chosen is not None and chosen.step.task in self.study.tasks
        self.go.setVisible(playable)
        self.go.setEnabled(not self.desk.busy)
        if chosen and playable:
            step, verb = chosen.step, "Resume" if chosen.state == UNFINISHED else "Start"
            visit = f", visit {step.visit}," if self.study.plan.visits > 1 else ""
            self.go.setText(
                f"{verb} {self.study.tasks[step.task].title}{visit} for {step.participant}".replace("&", "&&")
            )

    def _play(self) -> None:
        if chosen := self._chosen():
            participant, visit, task, _ = chosen.step
            self.sessions.clearSelection()
            self.desk.play(["next", self.study.path, participant, "--task", task, "--visit", visit], participant)

    def _pay(self) -> None:
        study, name, owed = self.study, self.person.name, self.person.owed

        def undo() -> None:
            study.record(name, paid=-owed)
            self.desk.read()

        self.desk.tell(f"Recorded that {name} was paid {pay_in_full(study, name)}.", {"Undo": undo})
        self.desk.read()

    def _note(self) -> None:
        study, name, text = self.study, self.person.name, QLineEdit()

        def add() -> None:
            study.record(name, note=text.text().strip())
            self.desk.read()

        Prompt(self, f"A note on {name}", text, "Add", add)

    def _edit(self) -> None:
        study, name = self.study, self.person.name
        form = AnswersForm(study.plan.questions, self.person.answers)

        def save() -> None:
            study.correct(name, form.changes())
            self.desk.read()

        Prompt(self, f"The answers of {name}", form, "Save", save)

    def _withdraw(self) -> None:
        study, name, withdrawn = self.study, self.person.name, not self.person.withdrawn

        def mark() -> None:
            study.withdraw(name, withdrawn)
            self.desk.read()

        if withdrawn:
            text = f"{name} will do no more sessions, and analyses and exports will leave them out. Their files stay."
            Prompt(self, f"Withdraw {name}", label(text), "Withdraw", mark)
        else:
            mark()


class PeoplePage(QWidget):
    def __init__(self, desk: Desk) -> None:
        super().__init__()
        self.desk, self.table, self.chosen, self.folder = desk, Table(), "", Path()
        self.person, self.live, self.side = PersonPanel(desk), LivePanel(desk), QStackedWidget()
        self.nobody = holding(column(label("Add the next participant, or select one who has come back."), None))
        for panel in (self.nobody, self.person, self.live):
            self.side.addWidget(panel)
        self.pilot, self.pilots = QPushButton("Pilot"), QMenu(self)
        self.pilot.setMenu(self.pilots)
        self.pilots.aboutToShow.connect(self._list_pilots)
        self.add = button("Add a participant", self._add, "main")
        self.actions_row = holding(row(self.add, self.pilot, None, button("Export payments", self._export)))
        self.setLayout(layout := row(column(self.actions_row, self.table), self.side))
        layout.setStretch(0, 3)
        layout.setStretch(1, 4)
        self.table.itemSelectionChanged.connect(self._select)
        desk.changed.connect(self._update)

    def _select(self) -> None:
        if (at := self.table.selected) is not None:
            self.chosen = self.table.shown["ID"].iloc[at]
            self.desk.banner.hide()  # its buttons may be for someone else
            self._update()

    def _update(self) -> None:
        desk = self.desk
        if desk.study and desk.study.path != self.folder:
            self.folder, self.chosen = desk.study.path, ""
        names = [person.name for person in desk.reading.everyone.people] if desk.reading else []
        if desk.reading:
            self.table.blockSignals(True)
            self.table.fill(desk.reading.everyone.table())
            if self.chosen in names:
                self.table.selectRow(names.index(self.chosen))
            else:
                self.table.clearSelection()
            self.table.blockSignals(False)
        self.actions_row.setEnabled(desk.busy != "session" and desk.reading is not None)
        self.pilot.setEnabled(not desk.busy)
        if desk.busy == "session":
            self.side.setCurrentWidget(self.live)
        elif self.chosen in names:
            self.person.display(self.chosen)
            self.side.setCurrentWidget(self.person)
        else:
            self.side.setCurrentWidget(self.nobody)

    def _list_pilots(self) -> None:
        study = self.desk.study
        assert study
        self.pilots.clear()
        for name, task in study.tasks.items():
            arguments = ["run", task.file.path if task.file else name, "--pilot", "--data", study.data]
            play = partial(self.desk.play, [*arguments, "--config", study.settings_file(name)])
            self.pilots.addAction(task.title, play)

    def _add(self) -> None:
        study = self.desk.study
        assert study
        name = QLineEdit(study.next_id())
        form = AnswersForm(study.plan.questions, {})
        form.rows.insertRow(0, "ID", name)

        def enrol() -> None:
            self.chosen = study.enrol(name.text(), form.changes())
            self.desk.banner.hide()
            self._update()
            self.desk.read()

        Prompt(self, "Add a participant", form, "Add", enrol)
        next(iter(form.editors.values()), name).setFocus()

    def _export(self) -> None:
        assert self.desk.reading
        study, everyone, _ = self.desk.reading
        everyone.export_payments(path := study.path / "payments.csv")
        self.desk.tell(f"The payments are in {path}.", {"Open": partial(open_outside, path)})
