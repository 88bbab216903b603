"""A participants file as text, to add to without disturbing what a lab has put there."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..stimuli.errors import ChoicelabError
from .participants import WITHDRAWN, files_in, has_withdrawn, people_in, table_of_people
from .reading import WORKBOOKS
from .tables import MISSING, Table, column_name
from .writer import replace_file


class Roster:
    """`known` are the IDs that have sessions, by which a spreadsheet's 7 is known to mean 007."""

    def __init__(self, folder: Path, known: Iterable[str]) -> None:
        if len(found := files_in(folder)) > 1:
            raise ChoicelabError(f"{folder} has both {found[0].name} and {found[1].name}. Join them into one.")
        if found:
            self.table, self.key = table_of_people(found[0])
        else:
            self.key = "participant_id"
            self.table = Table(folder / "participants.tsv", [self.key], [], [], True, [self.key])
        self.ids = people_in(self.table, self.key, list(known))

    def _rows(self, participant: str) -> list[int]:
        return [row for row, name in enumerate(self.ids) if name == participant]

    def answers(self, participant: str) -> dict[str, str]:
        """Each column's first value for them."""
        names = [name for name in self.table.names if name and name != self.key and self.table.names.count(name) == 1]
        cells = {name: [self.table.column(name)[row] for row in self._rows(participant)] for name in names}
        return {name: next((cell for cell in own if cell not in MISSING), "") for name, own in cells.items()}

    def withdrew(self, participant: str) -> bool:
        return WITHDRAWN in self.table.names and any(has_withdrawn(self.table, row) for row in self._rows(participant))

    def write(self, participant: str, values: Mapping[str, str]) -> None:
        """Set these in each of their rows, or in a new one."""
        table = self.table
        if table.titled:
            raise ChoicelabError(f"{table.path} has lines above its column names, which would be lost. Move them.")
        if table.path.suffix.lower() in WORKBOOKS:
            raise ChoicelabError(
                f"{table.path} cannot be added to. Save it as participants.csv, and remove the workbook."
            )
        if not self._rows(participant):
            values = {self.key: f"sub-{participant}", **values}
            table.rows.append([])
            self.ids.append(participant)
        for heading in [heading for heading in values if column_name(heading) not in table.names]:
            table.names.append(column_name(heading))
            table.headings.append(heading)
        for row in table.rows:
            row += ["n/a"] * (len(table.names) - len(row))
        for row in self._rows(participant):
            for heading, value in values.items():
                table.rows[row][table.names.index(column_name(heading))] = value or "n/a"
        text = io.StringIO()
        writer = csv.writer(text, delimiter="," if table.path.suffix.lower() == ".csv" else "\t", lineterminator="\n")
        writer.writerows([table.headings, *table.rows])
        table.path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(table.path, text.getvalue().encode())
