"""What a section of an analysis yields."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from natsort import natsort_keygen
from pydantic import Field

from .charts import Chart


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 3
    kind: Literal["heading"] = "heading"


@dataclass(frozen=True)
class Text:
    text: str
    kind: Literal["text"] = "text"


@dataclass(frozen=True, eq=False)
class Table:
    """With a `name`, it is also one of the results' tables, and a CSV file."""

    data: pd.DataFrame
    name: str | None = None
    shown: bool = True
    digits: int = 3  # significant ones, in the report
    caption: str = ""


@dataclass(frozen=True)
class Finding:
    """A row of findings.csv, and a sentence at the top of the report. Make both from the same numbers.

    `title` is the question in words. A `caveat` weakens the answers before it. `advice` follows the sentence, but not
    in the text for a paper.
    """

    question: str
    answer: str
    sentence: str
    title: str = ""
    caveat: bool = False
    advice: str = ""


Block = Heading | Text | Table | Chart | Finding


@dataclass(frozen=True)
class PrintedTable:
    """A table as the report shows it."""

    header: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    caption: str = ""
    folded: bool = False  # as a table of participants is
    kind: Literal["table"] = "table"

    @classmethod
    def of(cls, table: pd.DataFrame, digits: int = 3, caption: str = "") -> "PrintedTable":
        if folded := "participant" in table:
            table = table.sort_values("participant", key=natsort_keygen(), kind="stable")
        header, numeric = [str(name).replace("_", " ") for name in table], [kind.kind in "if" for kind in table.dtypes]
        rows = [[number(cell, digits) for cell in row] for row in table.itertuples(index=False)]
        return cls(header, numeric, rows, caption, folded)


Part = Annotated[Heading | Text | PrintedTable | Chart, Field(discriminator="kind")]


def number(value: object, digits: int = 3) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, float | np.floating):
        return "" if value is None else str(value)
    if math.isnan(value):
        return ""
    if value == math.inf:
        return "no limit"
    return f"{value:.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.{digits}g}"
