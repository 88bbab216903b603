"""Groups and covariates from a participants.tsv or .csv beside the data."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ..stimuli.errors import ChoicelabError
from .tables import MISSING, hashes, read_table

_ID_COLUMNS = ("participant_id", "participant", "subject", "id")


def _read(path: Path, known: list[str]) -> pd.DataFrame:
    table = next(filter(None, (read_table(path, [name]) for name in _ID_COLUMNS)), None)
    if table is None:
        raise ChoicelabError(f"{path} needs a column named participant_id.")
    key = next(name for name in _ID_COLUMNS if name in table.names)
    ids = [cell.removeprefix("sub-") for cell in table.column(key)]
    for row, name in enumerate(ids):
        # A spreadsheet turns 007 into 7. That is safe to undo when only one participant can be meant.
        meant = [k for k in known if k.lstrip("0").lower() == name.lstrip("0").lower()]
        if name not in known and len(meant) > 1:
            raise table.fault(row, f"{name} could be {' or '.join(meant)}. Write IDs as sub-{meant[0]}.")
        ids[row] = meant[0] if len(meant) == 1 else name
        if ids[row] in ids[:row]:
            raise table.fault(row, f"participant {name} is listed twice.")
    people = pd.DataFrame(index=ids)
    for name in table.names:
        if name and name != key:
            cells = pd.Series([None if c in MISSING or c == "n/a" else c for c in table.column(name)], ids, dtype="str")
            numbers = pd.to_numeric(cells.str.replace(",", "."), errors="coerce")
            people[name] = numbers if numbers.count() == cells.count() else cells
    return people


def add_participants(trials: pd.DataFrame, data_files: Iterable[Path], inputs: dict[str, str]) -> pd.DataFrame:
    folders = sorted({path.parent for path in data_files})
    found = [
        p for f in folders for p in sorted(f.iterdir()) if p.name.lower() in ("participants.tsv", "participants.csv")
    ]
    if not found:
        return trials
    people = pd.concat([_read(path, list(trials["participant"].unique())) for path in found]).groupby(level=0)
    if (people.nunique() > 1).any(axis=None):
        raise ChoicelabError(f"{' and '.join(map(str, found))} disagree about a participant. Keep one of them.")
    if taken := set(people.first()) & set(trials):
        raise ChoicelabError(f"{found[0]}: sessions already have a column {taken.pop()}. Rename it, say to group.")
    inputs.update(hashes(found))
    return trials.join(people.first(), on="participant")
