"""Where each of a study's participants stands: what they have done, how it went, and what they are owed."""

from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import pandas as pd

from ..experiments.resuming import is_complete, settings_played
from ..experiments.studies.folder import Step, StudyFolder
from ..experiments.studies.ledger import Entry
from ..records.reader import frame_of_rows
from ..records.session_csv import stored_rows
from ..records.writer import is_running, replace_file, sessions_among, sidecar
from ..stimuli.errors import ChoicelabError
from ..stimuli.money import decimals, money
from .catalogue import known_task
from .output.charts import Chart
from .output.tables import csv_of, finished
from .sections.participants import quality
from .task import Task

NOT_BEGUN, RUNNING, UNFINISHED, DONE, UNREADABLE = "to do", "running", "unfinished", "done", "unreadable"


@dataclass(frozen=True)
class Played:
    began: datetime | None = None
    reached: str = ""
    earned: float = 0.0
    flags: str = ""


def _counted(path: Path, task: Task) -> pd.DataFrame:
    rows = [row for row in stored_rows(path, task) if not row.practice]
    return (trials := frame_of_rows(rows)).assign(**task.variables(trials)) if rows else pd.DataFrame()


@lru_cache(maxsize=10_000)
def _played(path: Path, task: Task, _changed: tuple[int, int]) -> Played:
    about, trials = sidecar(path), _counted(path, task)
    runs = about.get("runs") or [{}]
    began = datetime.fromisoformat(runs[0]["started_at"]).astimezone() if "started_at" in runs[0] else None
    if others := set(trials.get("participant", ())) - {sessions_among([path])[path].participant}:
        raise ChoicelabError(f"The rows of {path.name} are {others.pop()}'s. Give it and its JSON file that ID.")
    if len(trials) and trials["mode"].iloc[0] == "imported":
        return Played(began, f"{len(trials)} trials", flags=quality(task, trials)["flags"].iloc[0])
    settings, flags = settings_played(path, task), ["forced start"] if any(run.get("forced") for run in runs) else []
    if not about:
        flags.append("its JSON file is lost, so its pay is by the default rates")
    if trials.empty:
        return Played(
            began, "in practice" if stored_rows(path, task) else "no trials yet", settings.earned(0), ", ".join(flags)
        )
    reached = f"{len(trials)} trials" if is_complete(path) else f"block {trials['block'].max()} of {settings.blocks}"
    flags = ", ".join(filter(None, [quality(task, trials)["flags"].iloc[0], *flags]))
    return Played(
        began, reached, round(settings.earned(float(trials["total"].iloc[-1])), decimals(settings.currency)), flags
    )


@dataclass(frozen=True)
class Standing:
    step: Step
    state: str
    played: Played = field(default_factory=Played)

    @classmethod
    def of(cls, step: Step) -> "Standing":
        """A file that cannot be read is flagged, and hides nobody else."""
        if not step.begun:
            return cls(step, NOT_BEGUN)
        try:
            state = RUNNING if is_running(step.path) else DONE if step.complete else UNFINISHED
            changed = step.path.stat().st_mtime_ns, len(str(sidecar(step.path)))
            return cls(step, state, _played(step.path, known_task(step.task), changed))
        except ChoicelabError as error:
            return cls(step, UNREADABLE, Played(flags=error.plain))


@dataclass(frozen=True)
class Participant:
    name: str
    answers: dict[str, str]
    withdrawn: bool
    sessions: list[Standing]
    entries: list[Entry]
    earned: float

    @property
    def paid(self) -> float:
        return sum(entry.paid for entry in self.entries)

    @property
    def owed(self) -> float:
        return round(self.earned - self.paid, 6)

    def check_pay(self) -> None:
        for session in self.sessions:
            if session.state == UNREADABLE:
                raise ChoicelabError(f"What {self.name} has earned is unknown. {session.played.flags}")

    @property
    def upcoming(self) -> Standing | None:
        return None if self.withdrawn else next((s for s in self.sessions if s.state in (NOT_BEGUN, UNFINISHED)), None)

    @property
    def status(self) -> str:
        states = [session.state for session in self.sessions]
        done = f"{states.count(DONE)} of {len(states)} done"
        unusual = "withdrawn" if self.withdrawn else next((s for s in states if s not in (NOT_BEGUN, DONE)), "")
        return f"{done}, {unusual}" if unusual else done

    @property
    def last_seen(self) -> datetime | None:
        return max((session.played.began for session in self.sessions if session.played.began), default=None)

    @property
    def flags(self) -> str:
        return ", ".join(dict.fromkeys(flag for s in self.sessions for flag in s.played.flags.split(", ") if flag))

    @property
    def notes(self) -> list[str]:
        return [f"{entry.at[:10]}: {entry.note}" for entry in self.entries if entry.note]


@dataclass(frozen=True)
class Overview:
    people: list[Participant]
    currency: str
    locale: str

    def money(self, amount: float) -> str:
        return money(amount, self.currency, self.locale)

    def person(self, name: str) -> Participant:
        return next(person for person in self.people if person.name == name)

    def table(self) -> pd.DataFrame:
        rows = [
            (p.name, p.status, when(p.last_seen), self.money(p.owed) if p.owed else "paid" if p.paid else "", p.flags)
            for p in self.people
        ]
        return pd.DataFrame(rows, columns=["ID", "Sessions", "Last session", "Owed", "Flags"])

    def sessions_table(self, person: Participant, study: StudyFolder) -> pd.DataFrame:
        rows = []
        for session in person.sessions:
            step, played = session.step, session.played
            title = study.tasks[step.task].title if step.task in study.tasks else step.task
            earned = self.money(played.earned) if step.begun else ""
            state = ", ".join(filter(None, [session.state, played.reached]))
            rows.append((step.visit, title, state, when(played.began), earned, played.flags))
        return pd.DataFrame(rows, columns=["Visit", "Task", "State", "Began", "Earned", "Flags"])

    def export_payments(self, path: Path) -> None:
        columns = ["participant", "sessions_begun", "earned", "paid", "owed", "currency", "withdrawn", "flags"]
        for person in self.people:
            person.check_pay()
        if path.exists() and not path.read_bytes().startswith(b"participant,participant_id,sessions_begun,"):
            raise ChoicelabError(f"{path} is not a table of payments, and is not replaced. Choose another name.")
        rows = [
            (
                p.name,
                sum(s.step.begun for s in p.sessions),
                p.earned,
                p.paid,
                p.owed,
                self.currency,
                p.withdrawn,
                p.flags,
            )
            for p in self.people
        ]
        replace_file(path, csv_of(finished(pd.DataFrame(rows, columns=columns).round(decimals(self.currency)))))


def when(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else ""


def overview(study: StudyFolder) -> Overview:
    first, *others = [study.settings(name) for name in study.tasks]
    if any(settings.currency != first.currency for settings in others):
        raise ChoicelabError("The study's tasks pay in different currencies. Give them all the same one.")
    roster, played, ledger, people = study.roster(), study.sessions(), study.ledger(), []
    for name in study.people():
        answers = roster.answers(name)
        sessions = [Standing.of(step) for step in study.steps(name, answers, played)]
        visits = {session.step.visit for session in sessions if session.state != NOT_BEGUN}
        earned = sum(session.played.earned for session in sessions) + len(visits) * study.plan.visit_fee
        entries = [entry for entry in ledger if entry.participant == name]
        people.append(Participant(name, answers, roster.withdrew(name), sessions, entries, earned))
    return Overview(people, first.currency, first.locale)


def pay_in_full(study: StudyFolder, participant: str) -> str:
    """Record that they have had all that they are owed, and return the amount."""
    everyone = overview(study)
    (person := everyone.person(study.known(participant))).check_pay()
    if (owed := person.owed) <= 0:
        raise ChoicelabError(f"Participant {participant} is owed nothing.")
    study.record(participant, paid=owed)
    return everyone.money(owed)


def live_chart(path: Path, task: Task) -> Chart | None:
    """The task's own curve of a session so far; None while there is nothing to draw."""
    trials = _counted(path, task)
    usable = trials[task.usable(trials)] if len(trials) else trials
    return Chart("live", "", [task.live(usable)], height=2.6) if len(usable) else None
