"""Writing other people's data as sessions. A task's importer says what its columns mean."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from pathlib import Path

from pydantic import BaseModel

from ..stimuli.errors import ChoicelabError
from ..stimuli.settings import MOST_TRIALS, Settings
from .format import Format
from .reading import read_table
from .schema import participant_id
from .session_csv import Additions
from .tables import Table, column_name
from .writer import Identity, SessionFile, check_free

_WHO = ("participant", "session")
_NAMES_SOMEONE = re.compile(
    r"(sub|subj|subject|participant|pp|p|animal|rat|mouse|person|)_?(id|name|nr|no|number|code)?"
)


@dataclass(frozen=True)
class Source:
    """One file, with what the user has said of it."""

    path: Path
    settings: Settings | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # from our name to theirs
    constants: Mapping[str, str] = field(default_factory=dict)  # for columns that it lacks

    def read(self, schema: type[BaseModel], headerless: Sequence[str] = ()) -> Table:
        needed = [name for name, declared in schema.model_fields.items() if declared.is_required()]
        theirs = [column_name(self.columns.get(name, name)) for name in needed if name not in self.constants]
        if (table := read_table(self.path, theirs, headerless=headerless)) is None:
            raise ChoicelabError(f"{self.path} should have the columns {', '.join(needed)}. Name yours with --column.")
        return self.translated(table, schema)

    def translated(self, table: Table, schema: type[BaseModel]) -> Table:
        ours = list(dict.fromkeys([*_WHO, *schema.model_fields]))
        if unknown := [name for name in [*self.columns, *self.constants] if name not in ours]:
            raise ChoicelabError(f"This task imports no column {unknown[0]!r}. It takes {', '.join(ours)}.")
        renamed = {column_name(theirs): name for name, theirs in self.columns.items()}
        if lacking := [theirs for theirs in renamed if theirs not in table.names]:
            raise ChoicelabError(f"{self.path} has no column {lacking[0]}. It has {', '.join(table.names)}.")
        table.names = [renamed.get(name) or (f"own_{name}" if name in self.columns else name) for name in table.names]
        for name, value in self.constants.items():
            if name in table.names:
                raise ChoicelabError(f"{self.path} has its own column {name}. Drop that option.")
            table.add_column(name, value)
        for name, declared in schema.model_fields.items():
            if declared.is_required() and name not in table.names:
                raise ChoicelabError(f"{self.path} has no column {name}. Name yours with --column {name}=YOURS.")
        return table


@dataclass(frozen=True)
class Imported:
    """One file. `rows` match the table's, and lack only the columns that identify a session and number its trials."""

    table: Table
    rows: list[dict[str, object]]
    understood: Iterable[str]  # the table's columns that they were made from
    content: list[object]  # of each trial: a session that is given twice is known by it, and counted once
    settings: Settings | None = None


Importer = Callable[[Format, Source], Imported]


def _named_by_file(path: Path, among: Sequence[Path]) -> str:
    """A name's first word stands for a person only where no other file could be merged with it by mistake."""
    if len({other.resolve() for other in among if other.stem == path.stem}) > 1:
        raise ChoicelabError(f"Several files are called {path.name}. Import each person's with --participant.")
    first = path.stem.split("_")[0]
    alone = sum(other.stem.split("_")[0] == first for other in set(among)) == 1
    animal_and_session = path.suffix.lower() == ".mat" and re.fullmatch(r"[A-Za-z]+\d+_\d{5,}", path.stem)
    return first if alone or animal_and_session else path.stem


@dataclass(frozen=True)
class _Session:
    imported: Imported
    participant: str
    label: str
    places: list[int]

    def session_id(self, task: Format) -> str:
        content = [self.imported.content[at] for at in self.places]
        return "id-" + hashlib.sha256(repr((task.name, self.participant, content)).encode()).hexdigest()[:12]

    def trial_numbers(self) -> list[int]:
        """From 1, with a gap wherever the file's own numbers skip some, so that missing rows are noticed."""
        table = self.imported.table
        column = table.column("trial") if "trial" in table.names else []
        theirs = [int(column[at]) for at in self.places if column and column[at].isdecimal()]
        if len(theirs) < len(self.places):
            return list(range(1, len(self.places) + 1))
        return list(accumulate((max(later - earlier, 1) for earlier, later in pairwise(theirs)), initial=1))

    def own_columns(self, task: Format, number: int) -> Additions:
        """Their own label for the session is kept, where we number it otherwise."""
        table, used = self.imported.table, {*self.imported.understood, "participant", ""}
        used |= {"session"} if self.label in ("", str(number)) else set()
        kept = [name for name in dict.fromkeys(table.names) if name not in used]
        columns = list(map(table.column, kept))
        cells = {trial: [column[at] for column in columns] for trial, at in zip(self.trial_numbers(), self.places)}
        return Additions([f"own_{name}" if name in task.row.model_fields else name for name in kept], cells, False)


def _sessions(imported: Imported, participant: str | None, among: Sequence[Path]) -> list[_Session]:
    table, places = imported.table, defaultdict(list)
    if not participant and "participant" not in table.names:
        for name in filter(_NAMES_SOMEONE.fullmatch, filter(None, table.names)):
            if len(set(table.column(name))) > 1:
                raise ChoicelabError(
                    f"In {table.path}, {name} may tell several people apart. Give --column participant={name} if it "
                    "does, and otherwise --participant ID."
                )
        participant = _named_by_file(table.path, among)
    names, labels = (table.column(name) if name in table.names else [""] * len(table.rows) for name in _WHO)
    if participant and len(set(names)) > 1:
        raise ChoicelabError(f"{table.path} holds {len(set(names))} participants, so --participant cannot name them.")
    for at, (name, label) in enumerate(zip(names, labels)):
        for column, cell in zip(_WHO, (name or participant, label)):
            if column in table.names and not cell:
                raise table.fault(at, f"{column} is empty.")
        places[participant_id(participant or name), label].append(at)
    if not places or max(map(len, places.values())) > MOST_TRIALS:
        raise ChoicelabError(f"{table.path} must hold from 1 to {MOST_TRIALS:,} trials a session.")
    return [_Session(imported, name, label, own) for (name, label), own in places.items()]


def _add(sessions: dict[str, _Session], session_id: str, new: _Session) -> None:
    """To one person's. A session that another file has too counts once."""
    if (twin := sessions.get(session_id)) and twin.imported is not new.imported:
        return
    for other in sessions.values():
        if new.label and other.label == new.label:
            raise ChoicelabError(
                f"{other.imported.table.path} and {new.imported.table.path} each hold a different session {new.label} "
                f"of participant {new.participant}. If they are two people, give each an ID of their own."
            )
    sessions[f"{session_id}-{len(sessions)}" if twin else session_id] = new


def _numbers(labels: list[str]) -> list[int]:
    """One person's sessions keep their own small numbers, and are otherwise numbered in the order given."""
    own = [int(label) for label in labels if re.fullmatch(r"[1-9]\d{0,2}", label)]
    return own if len(set(own)) == len(labels) else list(range(1, len(labels) + 1))


def import_files(
    task: Format, importer: Importer, sources: Sequence[Source], out: Path, participant: str | None = None
) -> list[Path]:
    """Convert all of the files or, at any fault, none."""
    people: dict[str, dict[str, _Session]] = defaultdict(dict)
    paths = [source.path for source in sources]
    for source in sources:
        for session in _sessions(importer(task, source), participant, paths):
            _add(people[session.participant], session.session_id(task), session)
    if len({name.lower() for name in people}) < len(people):
        raise ChoicelabError(
            f"Two of the IDs {', '.join(people)} differ only in letter case. Make them agree, or differ."
        )
    planned = []
    for name, sessions in people.items():
        for number, (session_id, session) in zip(_numbers([s.label for s in sessions.values()]), sessions.items()):
            identity, rows = Identity(name, task.name, number, "imported", None, session_id), session.imported.rows
            if identity.path(out).exists():
                raise ChoicelabError(
                    f"{identity.path(out)} exists. Import all of a participant's files together, into an empty folder."
                )
            numbered = zip(session.trial_numbers(), session.places)
            made = [task.row.of(identity.columns | rows[at] | {"trial": trial}) for trial, at in numbered]
            planned.append((identity, session, made, session.own_columns(task, number)))
    check_free(out, [identity for identity, *_ in planned])
    for identity, session, made, own in planned:
        with SessionFile(out, task, identity, session.imported.settings, added=own) as file:
            file.append(*made)
            file.note(ended="completed", sources=[session.imported.table.path.name])
    return [identity.path(out) for identity, *_ in planned]
