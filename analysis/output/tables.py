"""Result tables on disk: safe to open in a spreadsheet, and read back as they were."""

import io
import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from ...records.tables import LARGEST_TABLE_BYTES
from ...records.writer import replace_file
from ...stimuli.errors import ChoicelabError
from ...stimuli.text_files import read_text

# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
_FORMULA = r"'*(?!-[\d.]+$)[=+@\t\r-]"


def finished(table: pd.DataFrame) -> pd.DataFrame:
    """The table as a CSV can hold it, with `participant_id` as in the session files beside `participant` as typed."""
    table = pd.DataFrame(table).reset_index(drop=True).rename(columns=str).rename_axis(columns=None).infer_objects()
    for name in [name for name in table if table[name].dtype.kind not in "bif"]:
        table[name] = table[name].astype("str").fillna("")
    if "participant" in table and "participant_id" not in table:
        table.insert(
            list(table).index("participant") + 1, "participant_id", "sub-" + table["participant"].astype("str")
        )
    return table


def _changed(cells: pd.Series, pattern: str, replacement: str) -> pd.Series:
    return cells.replace(
        {cell: re.sub(pattern, replacement, cell) for cell in cells.unique() if re.match(pattern, cell)}
    )


def write_table(path: Path, table: pd.DataFrame) -> None:
    """`table` must be `finished`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    safe = table.assign(**{name: _changed(table[name], f"^(?={_FORMULA})", "'") for name in table.select_dtypes("str")})
    replace_file(path, safe.to_csv(index=False, lineterminator="\n").encode())


def read_table(path: Path, types: Mapping[str, str]) -> pd.DataFrame:
    """A column that `types` does not name gets whichever its cells suggest."""
    text = read_text(path, LARGEST_TABLE_BYTES)
    try:
        names = pd.read_csv(io.StringIO(text), nrows=0).columns
        blanks = {name: [""] for name in names if types.get(name) != "str"}
        table = pd.read_csv(io.StringIO(text), dtype=dict(types), keep_default_na=False, na_values=blanks)
    except ValueError as error:
        raise ChoicelabError(
            f"{path} has been changed since it was written ({error}). Run the analysis again."
        ) from None
    for name in table.select_dtypes("str"):
        table[name] = _changed(table[name].fillna(""), f"^'(?={_FORMULA})", "")
    return table
