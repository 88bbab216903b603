"""Result tables on disk: safe to open in a spreadsheet, and read back as they were."""

import io
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from ...records.spreadsheet import as_typed, inert
from ...records.tables import LARGEST_TABLE_BYTES
from ...stimuli.errors import ChoicelabError
from ...stimuli.text_files import read_text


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


def csv_of(table: pd.DataFrame) -> bytes:
    """`table` must be `finished`."""
    return inert(table).to_csv(index=False, lineterminator="\n").encode()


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
    return as_typed(table)
