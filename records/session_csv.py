"""Reading one session's CSV, however it was saved."""

from pathlib import Path
from typing import Any

from ..stimuli.errors import ChoicelabError
from .schema import FORMAT_VERSION, row_type
from .tables import Table, read_table

_SIGNATURE = ("participant", "session", "task", "trial", "block", "practice", "mode", "session_id", "format_version")
Columns = dict[str, list[Any]]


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


def read_session(path: Path) -> list[tuple[Table, Columns]] | None:
    """The file's rows, a part for each kind of task in it; None if it is not a session file."""
    table = read_table(path, _SIGNATURE)
    if table is None:
        return None
    _drop_torn_row(table)
    if "task" not in table.names:
        raise ChoicelabError(f"{path} has no column task. Restore it from the original file.")
    for row, stated in enumerate(table.column("format_version") if "format_version" in table.names else []):
        if stated.isdigit() and int(stated) > FORMAT_VERSION:
            raise table.fault(row, f"it has format version {stated}, from a newer choicelab. Upgrade to read it.")
    kinds, parts = [row_type(task.lower()) for task in table.column("task")], []
    for kind in dict.fromkeys(kinds):
        rows, lines = zip(*((row, line) for row, line, k in zip(table.rows, table.lines, kinds) if k is kind))
        part = Table(path, table.names, list(rows), list(lines), True)
        parts.append((part, part.checked(kind)))
    return parts


def stored_rows(path: Path) -> list[dict[str, Any]]:
    """A session's finished trials in order, as they were given to the writer."""
    rows = {}
    for file in filter(Path.exists, (path, overflow_of(path))):
        parts = read_session(file)
        if parts is None:
            raise ChoicelabError(f"{file} is not a session file: its row of column names is missing.")
        for _, values in parts:
            rows |= {row["trial"]: row for row in (dict(zip(values, cells)) for cells in zip(*values.values()))}
    if missing := set(range(1, len(rows) + 1)) - set(rows):
        raise ChoicelabError(f"{path} lacks trial {min(missing)}, so it has been edited. Restore the original file.")
    return [rows[trial] for trial in sorted(rows)]
