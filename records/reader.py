"""A study's sessions as one DataFrame."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..stimuli.errors import ChoicelabError
from ..stimuli.tasks import settings_of_design
from .participants import add_participants
from .schema import FORMAT_VERSION, CanoeRow, ClicksRow
from .session_csv import Columns, read_session
from .tables import Table, hashes
from .writer import sidecar

Paths = str | Path | Iterable[str | Path]
_TEXT = {"participant", "task", "condition", "mode", "session_id", "design", "steps", "ended_by", "started_at"}
_TEXT |= {"correct_side", "choice", "gap_before", "cue"}
_TIMES = ("left_clicks", "right_clicks", "swap_times")
MOST_CLICKS = 5000


def _files(paths: Paths) -> dict[Path, bool]:
    """Each file, and whether it was named itself."""
    found = {}
    for path in map(Path, [paths] if isinstance(paths, str | Path) else paths):
        if not path.exists():
            raise ChoicelabError(f"There is no file or folder {path}. Check the path.")
        inside = (p for p in path.rglob("*") if p.suffix.lower() in (".csv", ".tsv", ".xlsx") and p.name[0] not in ".~")
        found |= dict.fromkeys(sorted(inside), False) if path.is_dir() else {path: True}
    for path in found:
        wanted = found[path] or (path.name.startswith("sub-") and not path.with_suffix(".csv").exists())
        if path.suffix.lower() == ".xlsx" and wanted:
            raise ChoicelabError(f"{path} is an Excel workbook. Save it as CSV.")
    return {path: named for path, named in found.items() if path.suffix.lower() != ".xlsx"}


def _check_stimuli(table: Table, values: Columns) -> None:
    """Turn click times into arrays, and refuse rows that cannot be what was played."""
    for row, (task, design) in enumerate(zip(values["task"], values["design"])):
        try:
            settings = settings_of_design(task, design) if design else None
        except ChoicelabError as error:
            raise table.fault(row, str(error)) from None
        if task != "clicks":
            if settings is None:
                raise table.fault(row, "design is empty. Restore that column from the original file.")
            if len(values["steps"][row] or "L" * settings.n_steps) != settings.n_steps:
                raise table.fault(row, f"steps should have {settings.n_steps} letters.")
            if values["rt"][row] > settings.deadline_s + 0.1 or abs(values["position"][row]) > 2 * settings.flag_px:
                raise table.fault(row, "rt or position is beyond the task's limits. Was a decimal mark lost?")
            continue
        if values["ended_by"][row] == "key" and values["choice"][row] is None:
            raise table.fault(row, "choice is empty, though a key ended the trial.")
        for name in _TIMES:
            if (text := values[name][row]) is not None:
                try:
                    times = values[name][row] = np.array(text[1:-1].split(), dtype=float)
                except ValueError:
                    raise table.fault(row, f"{name} holds something that is not a time.") from None
                if len(times) > MOST_CLICKS or times.max(initial=0) > values["duration"][row] + 0.006:
                    raise table.fault(row, f"{name} has over {MOST_CLICKS} times, or one after the sound's end.")


def frame(values: Columns) -> pd.DataFrame:
    """Typed columns as a DataFrame, with the ID as it was typed."""

    def series(name: str, cells: list[Any]) -> Any:
        if name in _TEXT or name in _TIMES:
            return pd.Series(cells, dtype=object if name in _TIMES else "str")
        return np.array(cells, dtype=float if None in cells else None)

    trials = pd.DataFrame({name: series(name, cells) for name, cells in values.items()})
    trials["participant"] = trials["participant"].str.removeprefix("sub-")
    return trials


def frame_of_rows(rows: Sequence[dict[str, Any]]) -> pd.DataFrame:
    """Rows straight from a protocol, as `load` would give them."""
    kind = ClicksRow if rows[0]["task"] == "clicks" else CanoeRow
    values: Columns = {name: [row.get(name) for row in rows] for name in kind.model_fields}
    values["format_version"] = [FORMAT_VERSION] * len(rows)
    for name in set(_TIMES) & set(values):
        values[name] = [np.array(text[1:-1].split(), dtype=float) for text in values[name]]
    return frame(values).assign(interrupted=False)


def _once_each(trials: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    key = ["session_id", "trial"]
    copies = trials[trials.duplicated(key, keep=False)]
    for name in ("participant", "choice", "correct", "condition", "rt"):
        spread = copies.groupby(key)[name].transform(np.ptp if name == "rt" else "nunique")
        if len(clash := copies[spread > (0.006 if name == "rt" else 1)].sort_values(key)):
            places = " and ".join(f"{row.file}, row {row.line}" for row in clash.head(2).itertuples())
            raise ChoicelabError(f"{places} are the same trial with different {name}. Keep only the true copy.")
    if len(copies):
        notes.append(f"{copies['session_id'].nunique()} session(s) were present more than once and are counted once.")
    # A spreadsheet may have rounded one copy, so the one that our writer named comes first.
    trials = trials.sort_values("file", key=lambda files: ~files.str.endswith("_beh.csv"), kind="stable")
    trials = trials.drop_duplicates(key)
    for (task, participant, session, _), same in trials.groupby(["task", "participant", "session", "mode"]):
        if same["session_id"].nunique() > 1:
            raise ChoicelabError(
                f"{' and '.join(same['file'].unique())} are different sessions, yet each is session {session} of "
                f"participant {participant} in task {task}. Correct the participant or session column of one."
            )
    return trials


def _one_kind(trials: pd.DataFrame, include: Iterable[str], notes: list[str]) -> pd.DataFrame:
    """Pilots and simulations join a study only when asked, or when there is nothing else."""
    present, include = set(trials["mode"]), set(include)
    if unknown := include - {"pilot", "simulated"}:
        raise ChoicelabError(f"--include takes pilot or simulated, not {unknown.pop()!r}.")
    wanted = (present & {"real", "imported"} or present & {"pilot"} or present) | include
    for mode in sorted(present - wanted):
        count = trials.loc[trials["mode"] == mode, "session_id"].nunique()
        notes.append(f"{count} {mode} session(s) were left out; --include {mode} takes them in.")
    return trials[trials["mode"].isin(wanted)]


def load(
    paths: Paths, *, include: Iterable[str] = (), exclude: Iterable[str] = (), practice: bool = False
) -> pd.DataFrame:
    """Every session in these files and folders, a row a trial, in order of task, participant, session and trial.

    A participant's blocks are numbered on across sessions, click times are arrays, and the columns of a
    participants.tsv or .csv are added. `attrs` holds `notes` on what was left out and the hashes of the `inputs`.
    """
    files, notes, parts, inputs = _files(paths), [], [], {}
    for path, named in files.items():
        session = None if path.stem.lower() == "participants" else read_session(path)
        if session is None and path.stem.lower() != "participants":
            if named or path.name.startswith("sub-"):
                raise ChoicelabError(
                    f"{path} is not a choicelab session: no row names its columns. For published data, use "
                    "`choicelab import` first."
                )
            notes.append(f"{path.name} is not a session file and was passed over.")
        for table, values in session or []:
            _check_stimuli(table, values)
            ended = sidecar(path).get("ended", "completed")
            parts.append(frame(values).assign(file=str(path), line=table.lines, interrupted=ended != "completed"))
            inputs |= hashes([path])
    if not parts:
        raise ChoicelabError(f"No trials were found in {', '.join(map(str, files)) or paths}. Check the path.")
    trials = _once_each(_one_kind(pd.concat(parts, ignore_index=True), include, notes), notes)
    trials = trials.sort_values(["task", "participant", "session", "mode", "trial"], ignore_index=True)
    for _, same in trials.groupby(trials["participant"].str.lower())["participant"]:
        if same.nunique() > 1:
            raise ChoicelabError(f"The IDs {' and '.join(same.unique())} differ only in letter case. Make them agree.")

    sessions = trials.groupby(["task", "participant", "session_id"], sort=False)
    for (_, participant, _), lacking in (sessions["trial"].max() - sessions.size()).loc[lambda n: n > 0].items():
        notes.append(f"A session of participant {participant} lacks {lacking} row(s), which learning models will miss.")
    blocks = sessions["block"].max()
    earlier = (blocks.groupby(["task", "participant"]).cumsum() - blocks).to_numpy()[sessions.ngroup()]
    trials["block"] = np.where(trials["practice"] == 1, 0, trials["block"] + earlier)
    trials["interrupted"] = sessions["interrupted"].transform("any")

    excluded = sorted({name.strip().removeprefix("sub-") for name in exclude})
    if unknown := set(excluded) - set(trials["participant"]):
        raise ChoicelabError(f"There is no participant {', '.join(sorted(unknown))} to exclude. IDs are as typed.")
    if excluded:
        notes.append(f"Excluded on request: {', '.join(excluded)}.")
    trials = trials[~trials["participant"].isin(excluded) & ((trials["practice"] == 0) | practice)]
    if trials.empty:
        raise ChoicelabError("No trials are left: the sessions hold only practice, or everyone is excluded.")
    trials = add_participants(trials.drop(columns="line").reset_index(drop=True), files, inputs, notes)
    trials.attrs = {"notes": notes, "inputs": inputs}
    return trials
