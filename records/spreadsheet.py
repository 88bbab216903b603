"""A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first."""

import re

import pandas as pd

_FORMULA = r"'*(?!-[\d.]+$)[=+@\t\r-]"


def _changed(table: pd.DataFrame, pattern: str, replacement: str) -> pd.DataFrame:
    def of(cells: pd.Series) -> pd.Series:
        matching = [cell for cell in cells.dropna().unique() if re.match(pattern, cell)]
        return cells.replace({cell: re.sub(pattern, replacement, cell) for cell in matching})

    changed = table.assign(**{name: of(table[name]) for name in table.select_dtypes("str")})
    return changed.rename(columns=lambda name: re.sub(pattern, replacement, name))


def inert(table: pd.DataFrame) -> pd.DataFrame:
    return _changed(table, f"^(?={_FORMULA})", "'")


def as_typed(table: pd.DataFrame) -> pd.DataFrame:
    """Undoes `inert`."""
    return _changed(table.fillna(dict.fromkeys(table.select_dtypes("str"), "")), f"^'(?={_FORMULA})", "")
