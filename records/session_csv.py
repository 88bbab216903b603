"""Reading one session's CSV, however it was saved."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..stimuli.errors import ChoicelabError
from .format import Format, FormatFinder
from .reading import read_table
from .schema import FORMAT_VERSION, Row
from .tables import Columns, Table, records_of

_SIGNATURE = ("participant", "session", "task", "trial", "block", "practice", "mode", "session_id", "format_version")


class Part(NamedTuple):
    """One task's rows of a file."""

    task: Format
    table: Table
    values: Columns


def overflow_of(path: Path) -> Path:
    """Where rows wait while the CSV cannot be written, as when Excel holds it open. Readers take both files."""
    return path.with_suffix(".more.csv")


def _drop_torn_row(table: Table) -> None:
    """A power cut can leave half a line. `design` is last as we write it, and the same in each of a session's rows."""
    if table.ends_cleanly or not table.rows or table.names[-1] != "design":
        return
    last, width = table.rows[-1], len(table.names)
    before = table.rows[-2] if len(table.rows) > 1 else None
    if (
        len(last) < width
        or before is None
        or (last[width - 1] != before[-1] and before[-1].startswith(last[width - 1]))
    ):
        del table.rows[-1], table.lines[-1]


def read_table_of(path: Path) -> Table | None:
    """The cells as text; None if it is not a session file."""
    if table := read_table(path, _SIGNATURE):
        _drop_torn_row(table)
    return table


def read_session(path: Path, find: FormatFinder) -> list[Part] | None:
    """The file's rows, a part for each task in it; None if it is not a session file."""
    if (table := read_table_of(path)) is None:
        return None
    if "task" not in table.names:
        raise ChoicelabError(f"{path} has no column task. Restore it from the original file.")
    for row, stated in enumerate(table.column("format_version") if "format_version" in table.names else []):
        if stated.isdigit() and int(stated) > FORMAT_VERSION:
            raise table.fault(row, f"it has format version {stated}, from a newer choicelab. Upgrade to read it.")
    names, parts = [name.lower() for name in table.column("task")], []
    for name in dict.fromkeys(names):
        own = [row for row, other in enumerate(names) if other == name]
        try:
            task = find(name)
        except ChoicelabError as error:
            raise table.fault(own[0], str(error)) from None
        part = replace(table, rows=[table.rows[row] for row in own], lines=[table.lines[row] for row in own])
        parts.append(Part(task, part, part.checked(task.row) | {"task": [name] * len(own)}))
    return parts


class Additions(NamedTuple):
    """What a person has added to a session's file."""

    headings: list[str]
    cells: dict[int, list[str]]  # by trial
    titled: bool


def additions(path: Path, task: Format) -> Additions:
    parts = read_session(path, lambda _: task)
    if parts is None:
        raise ChoicelabError(f"{path} is not a session file: its row of column names is missing.")
    if not parts:
        return Additions([], {}, False)
    _, table, values = parts[0]
    added = [at for at, name in enumerate(table.names) if name not in task.row.model_fields]
    cells = {
        trial: [row[at] if at < len(row) else "" for at in added] for trial, row in zip(values["trial"], table.rows)
    }
    return Additions([table.headings[at] for at in added], cells, table.titled)


def stored_rows(path: Path, task: Format) -> list[Row]:
    """A session's finished trials in order, as they were given to the writer."""

    def only_ours(name: str) -> Format:
        if name != task.name:
            raise ChoicelabError(f"its task is {name!r}, not {task.name!r}. Restore the original file.")
        return task

    rows: dict[int, Row] = {}
    for file in filter(Path.exists, (path, overflow_of(path))):
        parts = read_session(file, only_ours)
        if parts is None:
            raise ChoicelabError(f"{file} is not a session file: its row of column names is missing.")
        for part in parts:
            rows |= {row.trial: row for row in records_of(task.row, part.values)}
    imported = any(row.mode == "imported" for row in rows.values())  # their gaps were in the source
    if not imported and (missing := set(range(1, len(rows) + 1)) - set(rows)):
        raise ChoicelabError(f"{path} lacks trial {min(missing)}, so it has been edited. Restore the original file.")
    return [rows[trial] for trial in sorted(rows)]
