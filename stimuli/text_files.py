"""Users' text files, in whatever encoding their editor or spreadsheet chose."""

import unicodedata
from pathlib import Path

from .errors import ChoicelabError


def check_size(path: Path, largest_bytes: int) -> None:
    if not path.is_file():
        raise ChoicelabError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > largest_bytes:
        raise ChoicelabError(f"{path} is over the limit of {largest_bytes // 1_000_000} MB. Is it the right file?")


def read_text(path: Path, largest_bytes: int) -> str:
    from bs4.dammit import UnicodeDammit

    check_size(path, largest_bytes)
    # A byte-order mark decides; otherwise UTF-8, and failing that what Western Windows writes. Statistical guessers
    # misread files that have only a few accented letters.
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
