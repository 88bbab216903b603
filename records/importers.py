"""The published formats of both tasks, as sessions."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from ..stimuli.errors import ChoicelabError
from ..stimuli.tasks import load_settings
from ..stimuli.text_files import check_size
from .schema import Flag, Seconds, format_times, participant_id
from .tables import LARGEST_TABLE_BYTES, read_table
from .writer import Identity, SessionFile, sessions_in, write_session

Sessions = dict[tuple[str, str], list[dict[str, Any]]]  # by participant and the source's own name for the session
_FIRST_FRAME_S = 0.02
_ROUNDING_S = 1e-3


class _PublishedCanoe(BaseModel):
    participant: Annotated[int, Field(ge=0)]
    block: Annotated[int, Field(ge=1)]
    rt: Annotated[float, Field(ge=0, le=15.1)]
    duration: Seconds
    coins: int
    condition: Annotated[int, Field(ge=1, le=2)]
    correct: Flag
    position: Annotated[float, Field(ge=-500, le=500)]


class _PublishedClicks(BaseModel):
    session: str | None = None
    duration: Annotated[float, Field(gt=0, le=60)]
    left_clicks: str | None
    right_clicks: str | None
    chose_right: Flag
    correct_right: Flag | None = None


def _canoe(task: str, path: Path) -> Sessions:
    """The file's durations omit a timeout's wait and are 1 s too long in B, so they are worked out again."""
    table = read_table(path, list(_PublishedCanoe.model_fields), headerless=True)
    if table is None:
        raise ChoicelabError(f"{path} should have the eight columns {', '.join(_PublishedCanoe.model_fields)}.")
    settings, sessions = load_settings(task), defaultdict(list)
    design = settings.design
    for row, cells in enumerate(zip(*table.checked(_PublishedCanoe).values())):
        participant, block, rt, _, coins, condition, correct, position = cells
        _, stake, wait = settings.stakes(condition == 2)
        rows = sessions[str(participant), ""]
        if coins != (stake if correct else -stake):
            raise table.fault(row, f"{coins} coins do not fit its condition and outcome. Are the columns in order?")
        if rows and block < rows[-1]["block"]:
            raise table.fault(row, "the blocks are out of order, and the file has no trial numbers to sort them by.")
        ended_by = "timeout" if rt == 0 else "flag" if abs(position) >= settings.flag_px else "key"
        rt = rt or settings.deadline_s
        rows.append(
            {"block": block, "condition": ("easy", "hard")[condition - 1], "correct": correct, "rt": rt}
            | {"ended_by": ended_by, "anticipated": int(rt < _FIRST_FRAME_S), "position": position, "coins": coins}
            | {"duration": rt + settings.fixed_s + wait * (1 - correct), "design": design}
        )
    return sessions


def _clicks_row(left: Any, right: Any, duration: float, chose_right: Any, correct_right: Any) -> dict[str, Any]:
    ears = [np.sort(np.asarray(ear, dtype=float).ravel()) for ear in (left, right)]
    if not (0 < duration <= 60 and all(((ear >= 0) & (ear <= duration + _ROUNDING_S)).all() for ear in ears)):
        raise ValueError("a click lies outside the trial, or the duration is not from 0 to 60 s")
    side = {0: "left", 1: "right"}
    choice, correct_side = side.get(chose_right), side.get(correct_right)
    return (
        {"block": 1, "condition": "standard", "choice": choice, "correct_side": correct_side, "duration": duration}
        | {"correct": int(choice == correct_side) if correct_side else None, "ended_by": "key" if choice else "timeout"}
        | {name: format_times(np.minimum(ear, duration)) for name, ear in zip(("left_clicks", "right_clicks"), ears)}
    )


def _clicks_table(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    table = read_table(path, list(_PublishedClicks.model_fields))
    if table is None:
        raise ChoicelabError(f"{path} should have the columns {', '.join(_PublishedClicks.model_fields)}.")
    for row, (session, duration, *ears, chose, correct) in enumerate(zip(*table.checked(_PublishedClicks).values())):
        try:
            left, right = ((ear or "").replace(",", ".").split() for ear in ears)
            yield session or path.stem, _clicks_row(left, right, duration, chose, correct)
        except ValueError as error:
            raise table.fault(row, f"{error}. Click times are seconds, apart by spaces.") from None


def _clicks_matlab(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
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
            yield path.stem, _clicks_row(*clicks, float(trial["T"]), trial["pokedR"], trial.get("correct_dir"))
        except (KeyError, ValueError, TypeError) as error:
            raise ChoicelabError(f"{path}, trial {number}: leftbups, rightbups, T or pokedR: {error}.") from None


def import_files(task: str, files: Sequence[Path], out: Path, participant: str | None = None) -> list[Path]:
    """Convert all of the files or, at any fault, none. A clicks file's name up to its first _ is the participant."""
    settings, sessions = load_settings(task), {}
    for path in files:
        if task == "clicks":
            name, found = participant_id(participant or path.stem.split("_")[0]), defaultdict(list)
            for session, row in (_clicks_matlab if path.suffix.lower() == ".mat" else _clicks_table)(path):
                found[name, session].append(row)
        else:
            found = _canoe(task, path)
            if participant and len(found) > 1:
                raise ChoicelabError(f"{path} holds {len(found)} participants, so --participant cannot name them.")
            found = {(participant_id(participant or name), ""): rows for (name, _), rows in found.items()}
        if not found:
            raise ChoicelabError(f"{path} holds no trials.")
        sessions |= {(name, f"{path} {session}"): rows for (name, session), rows in found.items()}

    planned: dict[str, tuple[Identity, list[dict[str, Any]]]] = {}
    for (name, _), rows in sessions.items():
        # The ID comes from the content, so that a session given twice is counted once.
        content = [(row.get("choice"), row.get("position"), round(row["duration"], 4)) for row in rows]
        session_id = "id-" + hashlib.sha256(repr((task, name, content)).encode()).hexdigest()[:12]
        number = 1 + sum(identity.participant == name for identity, _ in planned.values())
        planned.setdefault(session_id, (Identity(name, task, number, "imported", None, session_id), rows))
    existing = sessions_in(out)
    if taken := [i.path(out) for i, _ in planned.values() if i.path(out) in existing]:
        raise ChoicelabError(f"{taken[0]} exists. Import all of a participant's files together, into an empty folder.")
    for identity, _ in planned.values():
        SessionFile(out, identity, None).check_free()
    written = []
    for identity, rows in planned.values():
        rows = [identity.columns | row | {"trial": number, "practice": 0} for number, row in enumerate(rows, 1)]
        sources = [path.name for path in files]
        written.append(write_session(out, identity, None if task == "clicks" else settings, rows, sources=sources))
    return written
