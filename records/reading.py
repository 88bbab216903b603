"""From a file as someone saved it to a `Table`: text or a workbook, found by our own column names."""

import csv
import io
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..stimuli.errors import ChoicelabError
from ..stimuli.settings import MOST_TRIALS
from ..stimuli.text_files import check_size, read_text
from .tables import LARGEST_TABLE_BYTES, Table, column_name

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TABLES = (".csv", ".tsv", ".txt", ".dat", *WORKBOOKS)
MOST_ROWS = 10 * MOST_TRIALS
_SEARCHED_LINES = 30
csv.field_size_limit(1_000_000)


def _check_rows(path: Path, rows: int) -> None:
    if rows > MOST_ROWS + 1:
        raise ChoicelabError(f"{path} is over the limit of {MOST_ROWS:,} rows. Split it.")


def _sheets(path: Path) -> Iterator[str]:
    """Each as CSV text. A text file is one sheet, whatever its name says."""
    from python_calamine import CalamineError, CalamineWorkbook

    check_size(path, LARGEST_TABLE_BYTES)
    workbook = None
    with suppress(CalamineError), path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file) if path.suffix.lower() in WORKBOOKS else None
    if workbook is None:
        yield read_text(path, LARGEST_TABLE_BYTES)
        return
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
        _check_rows(path, sheet.height)
        rows = (
            [int(c) if isinstance(c, float) and c.is_integer() else c for c in row] for row in sheet.to_python(False)
        )
        csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
        yield text.getvalue()


def _names_ours(cells: Sequence[str], expected: Collection[str]) -> bool:
    return 2 * len(set(map(column_name, cells)) & set(expected)) > len(expected)


def _delimiter(line: str) -> str:
    with suppress(csv.Error):
        return (
            csv.Sniffer()
            .sniff(line.replace(",", "", -1 if ";" in line else 0)[:2000], ",;\t|" + " " * ('" "' in line))
            .delimiter
        )
    return ","


def _parts(path: Path, text: str, expected: Collection[str], headerless: Sequence[str]) -> Iterator[Table]:
    """Each row of column names begins one, as when files have been joined end to end."""
    _check_rows(path, text.count("\n"))
    for skipped, line in enumerate(text[:200_000].split("\n")[:_SEARCHED_LINES]):  # noqa: B007
        delimiter = _delimiter(line)
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        if _names_ours(cells, expected):
            part = None
            break
        if headerless and 2 * sum(column_name(cell).strip("−_")[:1].isdigit() for cell in cells) > len(headerless):
            part = Table(path, list(headerless), [], [], text.endswith("\n"))
            break
    else:
        return
    # Zero bytes are what a power cut can leave at the end of a file.
    lines = io.StringIO(text.rstrip("\0").split("\n", skipped)[-1])
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            if part is None or (cells and cells[0].lstrip("\ufeff") in part.headings and _names_ours(cells, expected)):
                yield from [part] if part else []
                cells[0] = cells[0].lstrip("\ufeff")
                part = Table(path, list(map(column_name, cells)), [], [], text.endswith("\n"), cells, skipped > 0)
            elif "".join(cells).strip():
                part.rows.append(cells)
                part.lines.append(skipped + reader.line_num)
    except csv.Error as error:
        raise ChoicelabError(f"{path}, row {skipped + reader.line_num}: {error}. Is a quote left open?") from None
    yield from [part] if part else []


def _name_row_numbers(part: Table) -> None:
    """R's write.table puts them first, and gives them no heading."""
    numbers = [row[0] for row in part.rows if len(row) == len(part.names) + 1 and row[0].isdecimal() and row[-1]]
    if part.headings and part.rows and len(set(numbers)) == len(part.rows):
        part.names, part.headings = ["", *part.names], ["", *part.headings]


def read_table(path: Path, expected: Collection[str], *, headerless: Sequence[str] = ()) -> Table | None:
    """The table under the first row that names over half of `expected`; None if no row does. Several such become one.

    If a row that is mostly numbers comes first, the columns are the `headerless` ones.
    """
    parts = [part for sheet in _sheets(path) for part in _parts(path, sheet, expected, headerless)]
    for part in parts:
        _name_row_numbers(part)
    for part in parts[1:]:
        parts[0].extend(part)
    return parts[0] if parts else None
