"""A table's cells as text, and checking them against a schema."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import GenericAlias
from typing import Annotated, TypeVar, cast

from pydantic import BaseModel, TypeAdapter, ValidationError

from ..stimuli.errors import ChoicelabError
from .schema import kind_of

LARGEST_TABLE_BYTES = 200_000_000
MISSING = frozenset({"", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "NULL", "null", "None"})
TWO_CELLS = " ‖ "
_TRUTH = {"true": "1", "false": "0", "wahr": "1", "falsch": "0", "vrai": "1", "faux": "0", "yes": "1", "no": "0"}
Columns = dict[str, list]
Checked = TypeVar("Checked", bound=BaseModel)


def hashes(paths: Iterable[Path]) -> dict[str, str]:
    return {str(path): hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def column_name(cell: str) -> str:
    return "_".join(cell.lower().replace(".", " ").replace("-", " ").split())


@dataclass
class Table:
    path: Path
    names: list[str]
    rows: list[list[str]]
    lines: list[int]
    ends_cleanly: bool
    headings: list[str] = field(default_factory=list)  # the names as they were typed
    titled: bool = False  # whether anything stands above them

    def column(self, name: str) -> list[str]:
        if self.names.count(name) > 1:
            raise ChoicelabError(f"{self.path} has two columns named {name}. Remove or rename one.")
        index = self.names.index(name)
        return [row[index].strip() if index < len(row) else "" for row in self.rows]

    def joined(self, name: str) -> list[str]:
        """As `column`, but where several have the name, their cells stand side by side, apart by TWO_CELLS."""
        places = [at for at, own in enumerate(self.names) if own == name]
        return [TWO_CELLS.join(row[at].strip() if at < len(row) else "" for at in places) for row in self.rows]

    def add_column(self, name: str, value: str = "", heading: str = "") -> None:
        for row in self.rows:
            row += [""] * (len(self.names) - len(row))
            row.insert(len(self.names), value)
        self.names, self.headings = [*self.names, name], [*self.headings, heading or name]

    def extend(self, other: "Table") -> None:
        """With the rows of a table whose columns may differ."""
        rows = other.rows
        if other.names != self.names:
            other.check_widths()
            for name, heading in zip(other.names, other.headings):
                if name not in self.names:
                    self.add_column(name, heading=heading)
            columns = [other.column(name) if name in other.names else [""] * len(rows) for name in self.names]
            rows = list(map(list, zip(*columns)))
        self.rows, self.lines = self.rows + rows, self.lines + other.lines

    def check_widths(self) -> None:
        for row, cells in enumerate(self.rows):
            if any(cell.strip() for cell in cells[len(self.names) :]):
                raise self.fault(row, "there are more cells than column names. Is a separator inside a number?")

    def fault(self, row: int, problem: str) -> ChoicelabError:
        return ChoicelabError(f"{self.path}, row {self.lines[row]}: {problem}")

    def checked(self, schema: type[BaseModel]) -> Columns:
        """The schema's columns as typed values. An optional column may be absent."""
        values = {}
        self.check_widths()
        for name, declared in schema.model_fields.items():
            if name not in self.names:
                if declared.is_required():
                    raise ChoicelabError(f"{self.path} has no column {name}. Restore it from the original file.")
                values[name] = [declared.default] * len(self.rows)
                continue
            adapter, kind = _adapter(schema, name), kind_of(schema, name)
            cells = self.column(name)
            if kind == "number":
                tidy = [_TRUTH.get(cell.lower()) or cell.replace(",", ".").replace("−", "-") for cell in cells]
            else:
                tidy = [cell.lower() for cell in cells] if kind == "choice" else cells
            absent = {""} if kind == "text" and declared.is_required() else MISSING
            try:
                values[name] = adapter.validate_python([None if c in absent else t for c, t in zip(cells, tidy)])
            except ValidationError as error:
                first = error.errors()[0]
                row = int(first["loc"][0])
                raise self.fault(row, f"{name} is {cells[row][:40]!r}. {first['msg']}.") from None
        return values

    def records(self, schema: type[Checked]) -> list[Checked]:
        return records_of(schema, self.checked(schema))


def records_of(schema: type[Checked], values: Columns) -> list[Checked]:
    return [schema.model_validate(dict(zip(values, cells))) for cells in zip(*values.values())]


@cache
def _adapter(schema: type[BaseModel], name: str) -> TypeAdapter:
    declared = schema.model_fields[name]
    cells = cast(type, GenericAlias(list, Annotated[declared.annotation, None, *declared.metadata]))
    return TypeAdapter(cells, config={"allow_inf_nan": False})
