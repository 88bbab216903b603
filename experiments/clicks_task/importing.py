"""The Brody lab's files, in MATLAB's form or as a table."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, Field

from ...records.format import Format
from ...records.importing import Imported
from ...records.schema import Flag, format_times
from ...records.tables import LARGEST_TABLE_BYTES, read_table
from ...stimuli.errors import ChoicelabError
from ...stimuli.text_files import check_size
from ..protocol import Cells

_ROUNDING_S = 1e-3


class _Published(BaseModel):
    session: str | None = None
    duration: Annotated[float, Field(gt=0, le=60)]
    left_clicks: str | None
    right_clicks: str | None
    chose_right: Flag
    correct_right: Flag | None = None


def _row(left: ArrayLike, right: ArrayLike, duration: float, chose_right: int, correct_right: int | None) -> Cells:
    ears = [np.sort(np.asarray(ear, dtype=float).ravel()) for ear in (left, right)]
    if not (0 < duration <= 60 and all(((ear >= 0) & (ear <= duration + _ROUNDING_S)).all() for ear in ears)):
        raise ValueError("a click lies outside the trial, or the duration is not from 0 to 60 s")
    side: dict[int | None, str] = {0: "left", 1: "right"}
    choice, correct_side = side.get(chose_right), side.get(correct_right)
    return {
        "block": 1,
        "condition": "standard",
        "choice": choice,
        "correct_side": correct_side,
        "correct": int(choice == correct_side) if correct_side else None,
        "ended_by": "key" if choice else "timeout",
        "duration": duration,
        "left_clicks": format_times(np.minimum(ears[0], duration)),
        "right_clicks": format_times(np.minimum(ears[1], duration)),
    }


def _table(path: Path) -> Iterator[tuple[str, Cells]]:
    table = read_table(path, list(_Published.model_fields))
    if table is None:
        raise ChoicelabError(f"{path} should have the columns {', '.join(_Published.model_fields)}.")
    for row, trial in enumerate(table.records(_Published)):
        try:
            left, right = ((ear or "").replace(",", ".").split() for ear in (trial.left_clicks, trial.right_clicks))
            yield trial.session or path.stem, _row(left, right, trial.duration, trial.chose_right, trial.correct_right)
        except ValueError as error:
            raise table.fault(row, f"{error}. Click times are seconds, apart by spaces.") from None


def _matlab(path: Path) -> Iterator[tuple[str, Cells]]:
    from scipy.io import loadmat

    check_size(path, LARGEST_TABLE_BYTES)
    try:
        content = loadmat(path, simplify_cells=True)
    except Exception as error:
        raise ChoicelabError(f"{path} cannot be read ({error}). Save it from MATLAB with -v7.") from None
    trials = content.get("rawdata", content.get("data"))
    if not isinstance(trials, list | dict):
        raise ChoicelabError(f"{path} holds no struct array named rawdata or data.")
    for number, trial in enumerate(trials if isinstance(trials, list) else [trials], 1):
        try:
            clicks = trial["leftbups"], trial["rightbups"]
            yield path.stem, _row(*clicks, float(trial["T"]), trial["pokedR"], trial.get("correct_dir"))
        except (KeyError, ValueError, TypeError) as error:
            raise ChoicelabError(f"{path}, trial {number}: leftbups, rightbups, T or pokedR: {error}.") from None


def read_published(task: Format, path: Path, participant: str | None) -> list[Imported]:
    """A file's name, up to its first _, is the participant."""
    sessions = defaultdict(list)
    for session, row in _matlab(path) if path.suffix.lower() == ".mat" else _table(path):
        sessions[session].append(row)
    name = participant or path.stem.split("_")[0]
    return [
        Imported(name, rows, [(row["choice"], None, round(row["duration"], 4)) for row in rows])
        for rows in sessions.values()
    ]
