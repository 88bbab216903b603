"""Running a lab's own Python file. Only a user's argument ever names one: a data file cannot."""

import hashlib
import runpy
import sys
import traceback
from pathlib import Path
from typing import NamedTuple

from ..stimuli.errors import ChoicelabError

_loaded: set[str] = set()


class LabFile(NamedTuple):
    declared: list[object]  # the values of its variables
    sha256: str


def run_lab_file(path: Path) -> LabFile:
    if not path.is_file():
        raise ChoicelabError(f"There is no file {path}. Check the path.")
    _loaded.add(str(path))
    # As for any script, the files beside it can be imported. They come last, so that they shadow nothing.
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        variables = runpy.run_path(str(path))
    except Exception as error:
        cause = blame(error) or f"{type(error).__name__}: {error}"
        raise ChoicelabError(f"{path.name} could not be run. {cause}") from error
    distinct = {id(value): value for value in variables.values()}
    return LabFile(list(distinct.values()), hashlib.sha256(path.read_bytes()).hexdigest())


def blame(error: BaseException) -> str | None:
    """The error and its place, if it came through a lab's file."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in _loaded]
    if not frames:
        return None
    return f"{frames[-1].filename}, line {frames[-1].lineno}: {type(error).__name__}: {error}"
