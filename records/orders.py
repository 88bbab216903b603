"""Orders to a running session from another program, left in a file beside it."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from ..stimuli.errors import ChoicelabError
from .writer import is_running, replace_file

Order = Literal["pause", "continue", "end"]


def _file_of(session: Path) -> Path:
    return session.with_name(f".{session.stem}.order")


def give_order(session: Path, order: Order) -> None:
    if not is_running(session):
        raise ChoicelabError(f"The session {session.name} is not running.")
    replace_file(_file_of(session), order.encode())


def take_order(session: Path) -> str:
    """Each is given out once. Empty if there is none."""
    with suppress(OSError):
        return _take(_file_of(session))
    return ""


def _take(file: Path) -> str:
    taken = file.replace(file.with_suffix(".taken"))  # so that a newer order cannot be deleted unread
    order = taken.read_text(encoding="utf-8")
    taken.unlink()
    return order
