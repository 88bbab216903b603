"""A study's folder. Every path in it is relative, so that a copy works on another computer."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import filelock

from ...records.finding import DataFiles
from ...records.participants import WITHDRAWN
from ...records.roster import Roster
from ...records.schema import blurred_id, participant_id
from ...records.session_csv import read_table_of
from ...records.writer import Identity, is_running, sessions_among, sessions_in
from ...stimuli.errors import ChoicelabError
from ...stimuli.section import read_toml
from ...stimuli.settings import Settings, design_differences
from ..experiment import Experiment
from ..resuming import is_complete
from ..session import id_after
from .ledger import Entry, enter, read_ledger
from .plan import TASK_ORDER, Plan, balanced_orders

PLAN_FILE = "choicelab-study.toml"
TaskFinder = Callable[[str], Experiment]  # from a built-in task's name, or the path of a lab's file


class Step(NamedTuple):
    """One session that a participant has done, or is to do."""

    participant: str
    visit: int
    task: str
    path: Path

    @property
    def begun(self) -> bool:
        return self.path.exists()

    @property
    def complete(self) -> bool:
        return self.begun and is_complete(self.path) is not False


class StudyFolder:
    """The plan is read once. The people and sessions are read afresh each time."""

    def __init__(self, path: Path, find: TaskFinder) -> None:
        self.path, self.find = path.expanduser().resolve(), find
        if not (self.path / PLAN_FILE).is_file():
            raise ChoicelabError(f"{path} is not a study: it has no {PLAN_FILE}.", "`choicelab new` makes it one.")
        self.plan = Plan.parse(read_toml(self.path / PLAN_FILE), self.path / PLAN_FILE)
        self.data, self.results = self.path / self.plan.data_folder, self.path / "results"
        tasks = [find(str(self.path / name) if name.endswith(".py") else name) for name in self.plan.tasks]
        self.tasks = {task.name: task for task in tasks}
        if len(self.tasks) < len(tasks):
            raise ChoicelabError(f"{self.path / PLAN_FILE} lists a task twice. Use visits to repeat it.")

    def task(self, name: str) -> Experiment:
        if name not in self.tasks:
            raise ChoicelabError(f"This study has no task {name!r}. It has {', '.join(self.tasks)}.")
        return self.tasks[name]

    def settings_file(self, task: str) -> Path:
        return self.path / f"{task}.toml"

    def settings(self, task: str) -> Settings:
        return self.task(task).load_settings(self.settings_file(task))

    def sessions(self) -> list[Step]:
        """Wherever analysis would find them, and once each."""
        found = sessions_among(DataFiles(self.data).tables if self.data.is_dir() else [])
        as_written_last = sorted(found, key=lambda path: (path.parent, path.suffix) == (self.data, ".csv"))
        paths = {found[path]: path for path in as_written_last if found[path].mode == "real"}
        return [Step(name.participant, name.session, name.task, path) for name, path in paths.items()]

    def task_files(self) -> list[Path]:
        """A lab's own, which an analysis of the sessions so far must be told of."""
        played = {each.task for each in [*self.sessions(), *sessions_in(self.data).values()]}
        return [task.file.path for name, task in self.tasks.items() if task.file and name in played]

    def running(self) -> list[Path]:
        return list(filter(is_running, sessions_in(self.data)))

    def roster(self) -> Roster:
        return Roster(self.data, {step.participant for step in self.sessions()})

    def people(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [*self.roster().ids, *(step.participant for step in self.sessions())])))

    def next_id(self) -> str:
        return id_after(self.people())

    def known(self, typed: str) -> str:
        if (participant := participant_id(typed)) not in self.people():
            raise ChoicelabError(f"This study has no participant {participant}.", "`choicelab enrol` adds one.")
        return participant

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with filelock.FileLock(self.path / ".study.lock", timeout=5):
            yield

    def _next_order(self, participant: str, answers: Mapping[str, str]) -> list[str]:
        """The rarest order so far: first among people who are like this one, and then among all.

        The ID's parity counts towards being alike, since tasks use it to counterbalance their cues.
        """
        roster, orders = self.roster(), balanced_orders(list(self.tasks))
        if not self.plan.counterbalance:
            return list(self.tasks)
        chosen = [question.name for question in self.plan.questions if question.choices]

        def kind(name: str, own: Mapping[str, str]) -> tuple[object, ...]:
            return name[-1] in "13579", *(own.get(column, "") for column in chosen)

        others = {name: roster.answers(name) for name in roster.ids if not roster.withdrew(name)}
        overall = Counter(own.get(TASK_ORDER) for own in others.values())
        alike = Counter(
            own.get(TASK_ORDER) for name, own in others.items() if kind(name, own) == kind(participant, answers)
        )
        return min(orders, key=lambda order: (alike[" ".join(order)], overall[" ".join(order)]))

    def _checked(self, answers: Mapping[str, str]) -> dict[str, str]:
        questions = {question.name: question for question in self.plan.questions}
        if unknown := set(answers) - set(questions):
            raise ChoicelabError(f"This study does not ask for {unknown.pop()}. It asks: {', '.join(questions)}.")
        return {name: question.checked(answers.get(name, "")) for name, question in questions.items()}

    def correct(self, participant: str, answers: Mapping[str, str]) -> None:
        """Change these of their answers. Their order of tasks stays."""
        values = {name: value for name, value in self._checked(answers).items() if name in answers}
        with self._changing():
            self.roster().write(self.known(participant), values)

    def enrol(self, typed: str | None, answers: Mapping[str, str]) -> str:
        values = self._checked(answers)
        with self._changing():
            participant = self.next_id() if typed is None else participant_id(typed)
            for other in self.people():
                if blurred_id(other) == blurred_id(participant):
                    raise ChoicelabError(
                        f"There is already a participant {other}. The next free ID is {self.next_id()}."
                    )
            if len(self.tasks) > 1:
                values[TASK_ORDER] = " ".join(self._next_order(participant, values))
            self.roster().write(participant, values)
        return participant

    def withdraw(self, participant: str, withdrawn: bool = True) -> None:
        """Their files stay, and every analysis leaves them out."""
        with self._changing():
            self.roster().write(self.known(participant), {WITHDRAWN: "yes" if withdrawn else "no"})

    def ledger(self) -> list[Entry]:
        return read_ledger(self.path / "ledger.jsonl")

    def record(self, participant: str, paid: float = 0, note: str = "") -> None:
        with self._changing():
            enter(self.path / "ledger.jsonl", Entry(participant=self.known(participant), paid=paid, note=note))

    def steps(self, participant: str, answers: Mapping[str, str], played: list[Step]) -> list[Step]:
        """In the order of their plan, and then whatever else they have `played`."""
        order = [name for name in answers.get(TASK_ORDER, "").split() if name in self.tasks]
        own = {(step.visit, step.task): step for step in played if step.participant == participant}
        planned = {
            (visit, task): Step(participant, visit, task, Identity(participant, task, visit).path(self.data))
            for visit in range(1, self.plan.visits + 1)
            for task in dict.fromkeys([*order, *self.tasks])
        }
        return list((planned | own).values())

    def step(self, typed: str, task: str | None = None, visit: int | None = None) -> Step:
        """Their first session that is not complete, among those of this task and visit."""
        participant, roster = self.known(typed), self.roster()
        if roster.withdrew(participant):
            raise ChoicelabError(f"Participant {participant} has withdrawn, and can do no more sessions.")
        wanted = task and self.task(task).name
        for step in self.steps(participant, roster.answers(participant), self.sessions()):
            if wanted in (None, step.task) and visit in (None, step.visit) and not step.complete:
                return step
        raise ChoicelabError(f"Participant {participant} has no such session left to do.")

    def pooling_warning(self, task: str, settings: Settings) -> str:
        """What playing with these settings would do to the sessions that there are; empty if nothing."""
        tables = [read_table_of(step.path) for step in self.sessions() if step.task == task]
        designs = [table.column("design")[0] for table in tables if table and table.rows and "design" in table.names]
        if not (others := [design for design in designs if design != settings.design]):
            return ""
        return (
            f"{len(others)} of the {len(designs)} sessions of {self.task(task).title} so far differ from these "
            f"settings in {', '.join(design_differences([settings.design, *others]))}. An analysis will refuse to pool "
            "them with new ones, unless it is told to pool different designs or to fit each apart."
        )
