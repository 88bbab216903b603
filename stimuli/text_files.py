"""Users' text files, in whatever encoding their editor or spreadsheet chose."""

from pathlib import Path

import charset_normalizer

from .errors import ChoicelabError


def check_size(path: Path, largest_bytes: int) -> None:
    if not path.is_file():
        raise ChoicelabError(f"There is no file {path}. Check the path.")
    if path.stat().st_size > largest_bytes:
        raise ChoicelabError(f"{path} is over the limit of {largest_bytes // 1_000_000} MB. Is it the right file?")


def read_text(path: Path, largest_bytes: int) -> str:
    check_size(path, largest_bytes)
    # Among all encodings, a few accented letters are as likely to be read as Baltic; these are what Office writes.
    match = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if match is None:
        raise ChoicelabError(f"{path} is not a text file that can be read. Save it as UTF-8.")
    return str(match).replace("\r\n", "\n").replace("\r", "\n")
