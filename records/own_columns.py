"""A lab's own columns, as numbers or as labels."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from .tables import MISSING, TWO_CELLS

_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(,\d{3})+")
_MOST_LABELS = 12


@dataclass
class About:
    """What reading a study found out besides its trials. It becomes their `attrs`."""

    notes: list[str] = field(default_factory=list)  # on what was left out
    inputs: dict[str, str] = field(default_factory=dict)  # each file's hash
    absent: dict[str, list[str]] = field(default_factory=dict)  # people who are left out, by the reason
    person_columns: list[str] = field(default_factory=list)  # those from a participants file
    renamed: dict[str, str] = field(default_factory=dict)  # a lab's columns that had the name of one of ours
    doubts: dict[str, str] = field(default_factory=dict)  # why a column cannot be used

    def rename(self, name: str, other: str) -> str:
        self.renamed[name] = other
        self.notes.append(f"Your column {name} is called {other}, since the task has a {name} too.")
        return other


class OwnColumn(NamedTuple):
    """With a `doubt`, the cells stay as typed, and an analysis that uses them is refused."""

    cells: pd.Series
    doubt: str = ""


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("−", "-")) if "_" not in cell else math.nan
    except ValueError:
        return math.nan


def _are_codes(numbers: dict[str, float]) -> bool:
    """Such as 007, or 1.1 beside 1.10."""
    fractions = [value for value in numbers.values() if not value.is_integer()]
    respelled = len(set(fractions)) < len(fractions) <= _MOST_LABELS
    return respelled or any(re.match(r"0\d", cell) for cell in numbers)


def interpret(name: str, typed: pd.Series) -> OwnColumn:
    """`None` is a label among labels, and a gap among numbers."""
    cells = typed.astype("str").mask(typed.isin(MISSING - {"None"}))
    distinct = [cell for cell in cells.dropna().unique() if cell != "None"]
    if any(TWO_CELLS in cell for cell in distinct):
        return OwnColumn(cells, f"two columns are named {name}. Rename one")
    numbers = {cell: value for cell in distinct if math.isfinite(value := _number(cell))}
    commas = [cell for cell in distinct if "," in cell]
    if commas and all(map(_THOUSANDS.fullmatch, commas)):
        return OwnColumn(
            cells, f"{name} is {commas[0]!r}, whose comma may mark decimals or thousands. Write it without"
        )
    if len(numbers) == len(distinct):
        return OwnColumn(cells if _are_codes(numbers) else cells.map(numbers).astype(float))
    if 2 * len(numbers) >= len(distinct):
        stray = next(cell for cell in distinct if cell not in numbers)
        return OwnColumn(cells, f"{name} is {stray!r} among numbers. Write a number, or leave it empty")
    spellings: dict[str, str] = {}
    for label in distinct:
        if (first := spellings.setdefault(label.lower().rstrip("."), label)) != label:
            return OwnColumn(cells, f"{name} is spelled both {first!r} and {label!r}. Make them agree")
    return OwnColumn(cells)
