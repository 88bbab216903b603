"""Payments and notes. They stay out of the data, which gets shared."""

from pathlib import Path

from pydantic import BaseModel, Field, ValidationError

from ...records.writer import now, replace_file
from ...stimuli.errors import ChoicelabError
from ...stimuli.text_files import read_text

_LARGEST_BYTES = 50_000_000


class Entry(BaseModel):
    at: str = Field(default_factory=now)
    participant: str
    paid: float = Field(default=0.0, allow_inf_nan=False)
    note: str = ""


def read_ledger(path: Path) -> list[Entry]:
    lines, entries = read_text(path, _LARGEST_BYTES).split("\n") if path.exists() else [], []
    for number, line in enumerate(lines, 1):
        try:
            entries += [Entry.model_validate_json(line)] if line.strip() else []
        except ValidationError:
            raise ChoicelabError(f"{path}, line {number}, is damaged. Mend it, or restore the file.") from None
    return entries


def enter(path: Path, entry: Entry) -> None:
    lines = [each.model_dump_json() + "\n" for each in [*read_ledger(path), entry]]
    replace_file(path, "".join(lines).encode())
