"""Groups and covariates from a participants file beside the data."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ..stimuli.errors import ChoicelabError
from .own_columns import About, interpret
from .reading import TABLES, read_table
from .schema import blurred_id
from .tables import MISSING, Table, hashes

_ID_COLUMNS = ("participant_id", "participant", "subject", "id")
_SESSION_COLUMNS = ("session", "session_id")
_EVERY_SESSION = 0
_PERSONS = "person:"  # marks the file's own columns, until they have their names
WITHDRAWN = "withdrawn"
_YES, _NO = ("yes", "y", "x", "1", "true"), ("no", "n", "0", "false")


def _session_column(table: Table) -> str | None:
    """One that holds only words, such as morning, is a covariate like any other."""
    return next(
        (name for name in _SESSION_COLUMNS if name in table.names and not all(map(str.isalpha, table.column(name)))),
        None,
    )


def _sessions(table: Table) -> list[int]:
    """Each row's. An empty cell, like a missing column, means all of that person's."""
    if (column := _session_column(table)) is None:
        return [_EVERY_SESSION] * len(table.column(table.names[0]))
    sessions = []
    for row, cell in enumerate(table.column(column)):
        number = re.fullmatch(r"(?:ses-)?0*([1-9][0-9]{0,5})(?:[.,]0+)?", cell, re.IGNORECASE)
        if not (number or cell in MISSING):
            raise table.fault(row, f"{column} is {cell!r}. Write the session's number, or leave it empty for all.")
        sessions.append(int(number[1]) if number else _EVERY_SESSION)
    return sessions


def lists_people(path: Path) -> bool:
    return path.stem.lower() == "participants" and path.suffix.lower() in TABLES


def files_in(folder: Path) -> list[Path]:
    return [path for path in sorted(folder.glob("*")) if lists_people(path)]


def table_of_people(path: Path) -> tuple[Table, str]:
    """And the name of its column of IDs."""
    table = next(filter(None, (read_table(path, [name]) for name in _ID_COLUMNS)), None)
    if table is None:
        raise ChoicelabError(f"{path} needs a column named participant_id.")
    return table, next(name for name in _ID_COLUMNS if name in table.names)


def people_in(table: Table, key: str, known: list[str]) -> list[str]:
    """Each row's ID. A spreadsheet turns 007 into 7, which is undone when only one of the `known` can be meant."""
    ids, alike = [], defaultdict(list)
    for name in known:
        alike[blurred_id(name)].append(name)
    for row, name in enumerate(cell.removeprefix("sub-") for cell in table.column(key)):
        meant = alike[blurred_id(name)] if name else []
        if name not in meant and len(meant) > 1:
            raise table.fault(row, f"{name} could be {' or '.join(meant)}. Write IDs as sub-{meant[0]}.")
        ids.append(meant[0] if len(meant) == 1 else name)
    return ids


def has_withdrawn(table: Table, row: int) -> bool:
    cells = table.rows[row][table.names.index(WITHDRAWN) :]
    cell = cells[0].strip() if cells else ""
    if cell not in MISSING and cell.lower() not in _YES + _NO:
        raise table.fault(row, f"{WITHDRAWN} is {cell!r}. Write yes or no.")
    return cell.lower() in _YES


def withdrawn_in(folders: Iterable[Path], known: list[str]) -> list[str]:
    found = []
    for table, key in [table_of_people(path) for folder in folders for path in files_in(folder)]:
        if WITHDRAWN in table.names:
            found += [name for row, name in enumerate(people_in(table, key, known)) if has_withdrawn(table, row)]
    return sorted(set(found) & set(known))


def _read(path: Path, known: list[str]) -> pd.DataFrame:
    table, key = table_of_people(path)
    ids, sessions = people_in(table, key, known), _sessions(table)
    for row, name in enumerate(ids):
        if name in known and (name, sessions[row]) in zip(ids[:row], sessions):
            raise table.fault(row, f"participant {name} is listed twice. A column `session` allows a row a session.")
    table.check_widths()
    own = [name for name in dict.fromkeys(table.names) if name and name not in (key, WITHDRAWN, _session_column(table))]
    cells = pd.DataFrame({_PERSONS + name: table.joined(name) for name in own}, index=range(len(ids)), dtype="str")
    cells = cells.mask(cells.isin(MISSING - {"None"})).assign(participant=pd.Series(ids, dtype="str"), session=sessions)
    return cells[cells["participant"].isin(known)]


def add_participants(trials: pd.DataFrame, folders: Iterable[Path], about: About) -> pd.DataFrame:
    found = [path for folder in folders for path in files_in(folder)]
    if not found:
        return trials
    rows = pd.concat([_read(path, list(trials["participant"].unique())) for path in found])
    keys, general, source = ["participant", "session"], rows["session"] == _EVERY_SESSION, found[0].name
    if rows.empty:
        about.notes.append(f"{source} lists none of these participants.")
    played = trials[keys].drop_duplicates()
    spread = played.merge(rows[general].drop(columns="session"), on="participant")
    visits = pd.concat([spread, played.merge(rows[~general], on=keys)]).groupby(keys)
    known, disagreeing = visits.first(), (visits.nunique() > 1).any()
    for marked in list(known):
        name = marked.removeprefix(_PERSONS)
        known[marked], doubt = interpret(name, known[marked])
        if disagreeing[marked]:
            doubt = f"two rows give one participant different values of {name}. Keep one"
        lacking = played.loc[~played.set_index(keys).index.isin(known[marked].dropna().index), "participant"].unique()
        if 0 < len(lacking) < trials["participant"].nunique():
            about.notes.append(f"{source} has no {name} for {', '.join(lacking)}, whom an analysis by it leaves out.")
        about.person_columns.append(about.rename(name, f"participant_{name}") if name in trials else name)
        if doubt:
            about.doubts[about.person_columns[-1]] = f"In {source}, {doubt}."
    about.inputs.update(hashes(found))
    return trials.join(known.set_axis(about.person_columns, axis=1), on=keys)
