"""Tables as people save them: cells as text, found by our own column names, then checked against a schema."""

import csv
import hashlib
import io
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import GenericAlias
from typing import Annotated, TypeVar, cast

from pydantic import BaseModel, TypeAdapter, ValidationError

from ..stimuli.errors import ChoicelabError
from ..stimuli.text_files import read_text
from .schema import MOST_TRIALS, kind_of

LARGEST_TABLE_BYTES = 200_000_000
MISSING = frozenset({"", "NA", "NaN", "nan", "N/A", "n/a", "#N/A", "NULL", "null", "None"})
_TRUTH = {"true": "1", "false": "0", "wahr": "1", "falsch": "0", "vrai": "1", "faux": "0", "yes": "1", "no": "0"}
_SEARCHED_LINES = 30
csv.field_size_limit(1_000_000)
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

    def fault(self, row: int, problem: str) -> ChoicelabError:
        return ChoicelabError(f"{self.path}, row {self.lines[row]}: {problem}")

    def checked(self, schema: type[BaseModel]) -> Columns:
        """The schema's columns as typed values. An optional column may be absent."""
        values = {}
        for row, cells in enumerate(self.rows):
            if any(cell.strip() for cell in cells[len(self.names) :]):
                raise self.fault(row, "there are more cells than column names. Is a separator inside a number?")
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


def read_table(path: Path, expected: Collection[str], *, headerless: bool = False) -> Table | None:
    """The table under the first row that names over half of `expected`; None if no row does.

    A `headerless` table has those columns in that order, and starts at its first row that is mostly numbers.
    """
    text = read_text(path, LARGEST_TABLE_BYTES)
    top = text[:200_000].split("\n")[:_SEARCHED_LINES]
    for skipped, line in enumerate(top):  # noqa: B007
        delimiter = ","
        with suppress(csv.Error):
            delimiter = csv.Sniffer().sniff(line.replace(",", "", -1 if ";" in line else 0)[:2000], ",;\t|").delimiter
        names = [column_name(cell) for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
        all_data = headerless and 2 * sum(name.strip("−_")[:1].isdigit() for name in names) > len(expected)
        if 2 * len(set(names) & set(expected)) > len(expected) or all_data:
            break
    else:
        return None
    # Zero bytes are what a power cut can leave at the end of a file.
    reader = csv.reader(
        io.StringIO(text.rstrip("\0").split("\n", skipped)[-1]), delimiter=delimiter, skipinitialspace=True
    )
    header = [] if all_data else next(reader)
    table = Table(path, names if header else list(expected), [], [], text.endswith("\n"), header, skipped > 0)
    try:
        for cells in reader:
            if "".join(cells).strip() and cells != header:
                table.rows.append(cells)
                table.lines.append(skipped + reader.line_num)
            if len(table.rows) > 10 * MOST_TRIALS:
                raise ChoicelabError(f"{path} is over the limit of {10 * MOST_TRIALS:,} rows. Split it.")
    except csv.Error as error:
        raise ChoicelabError(f"{path}, row {skipped + reader.line_num}: {error}. Is a quote left open?") from None
    return table
