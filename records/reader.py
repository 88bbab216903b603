"""A study's sessions as one DataFrame."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from ..stimuli.errors import ChoicelabError
from .finding import DataFiles, Paths
from .format import Format, FormatFinder
from .own_columns import About, interpret
from .participants import add_participants, lists_people, withdrawn_in
from .schema import Row, kind_of
from .session_csv import Part, read_session
from .tables import Columns, hashes
from .writer import sidecar

_OWN = "own:"  # marks a lab's columns, until all the files are read and they can be given their types and names


def _times(text: str | None) -> np.ndarray | None:
    """NaN stands in for whatever is not a time."""
    try:
        return None if text is None else np.array(text[1:-1].split(), dtype=float)
    except ValueError:
        return np.array([np.nan])


def _frame(row: type[Row], values: Columns) -> pd.DataFrame:
    """Typed columns as a DataFrame, with lists of times as arrays and the ID as it was typed."""
    series = {}
    for name, cells in values.items():
        kind = kind_of(row, name)
        if kind == "number":
            series[name] = np.array(cells, dtype=float if None in cells else None)
        elif kind == "times":
            series[name] = pd.Series([_times(text) for text in cells], dtype=object)
        else:
            series[name] = pd.Series(cells, dtype="str")
    series["participant"] = series["participant"].str.removeprefix("sub-")
    return pd.DataFrame(series)


def frame_of_rows(rows: Sequence[Row]) -> pd.DataFrame:
    """Rows straight from a protocol, as they would be read from their file."""
    kind, cells = type(rows[0]), [vars(row) for row in rows]
    trials = _frame(kind, {name: [row[name] for row in cells] for name in kind.model_fields})
    return trials.assign(file=pd.Series(dtype="str"), interrupted=False)


def _checked_frame(part: Part) -> pd.DataFrame:
    """Refuses rows that cannot be what was played."""
    task, table, values = part
    trials, designs = _frame(task.row, values), np.array(values["design"], dtype=object)
    for name in [name for name in values if kind_of(task.row, name) == "times"]:
        for row, times in enumerate(trials[name]):
            if times is not None and len(times) and np.isnan(times[0]):
                raise table.fault(row, f"{name} holds something that is not a time.")
    for design in dict.fromkeys(designs):
        own = np.flatnonzero(designs == design)
        try:
            settings = task.settings_of_design(design) if design else None
        except ChoicelabError as error:
            raise table.fault(own[0], str(error)) from None
        for faulty, why in task.row.impossible(trials if len(own) == len(trials) else trials.iloc[own], settings):
            if faulty.any():
                raise table.fault(faulty.idxmax(), why)
    added = {name: table.joined(name) for name in table.names if name and name not in task.row.model_fields}
    return trials.assign(**{_OWN + name: pd.Series(cells, dtype="str") for name, cells in added.items() if any(cells)})


def _task_files(about: dict) -> list[dict[str, str]]:
    return [run["task_file"] for run in about.get("runs", []) if "task_file" in run]


def _read(path: Path, find: FormatFinder, notes: list[str]) -> list[pd.DataFrame] | None:
    about = sidecar(path)
    made_by = _task_files(about)

    def find_or_name_its_file(name: str) -> Format:
        try:
            return find(name)
        except ChoicelabError as error:
            hint = f" This session was made by {made_by[-1]['name']}." if made_by else ""
            raise ChoicelabError(f"{error}{hint}") from None

    parts = read_session(path, find_or_name_its_file)
    if parts is None:
        return None
    for file in {part.task.file for part in parts if part.task.file}:
        note = f"Some sessions were made by a task file that differs from this {file.path.name}."
        if any(record["sha256"] != file.sha256 for record in made_by) and note not in notes:
            notes.append(note)
    interrupted = about["ended"] != "completed" if "ended" in about else None
    return [_checked_frame(p).assign(file=str(path), line=p.table.lines, interrupted=interrupted) for p in parts]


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
    if len(copies) and (added := [name for name in trials if name.startswith(_OWN)]):
        trials[added] = trials.groupby(key)[added].transform("first")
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
    trials = trials[trials["mode"].isin(wanted)].copy()
    taken: set[str] = set()
    for mode in ("real", "imported", "pilot", "simulated"):  # the same ID in two of these is two people
        if shared := sorted(taken & (names := set(trials.loc[trials["mode"] == mode, "participant"]))):
            trials.loc[(trials["mode"] == mode) & trials["participant"].isin(shared), "participant"] += f"-{mode}"
            notes.append(
                f"The {mode} sessions of {', '.join(shared)} count as other people's, with -{mode} after the ID."
            )
        taken |= names
    return trials


def _with_own_columns(trials: pd.DataFrame, about: About) -> pd.DataFrame:
    for marked in [name for name in trials if name.startswith(_OWN)]:
        name = marked.removeprefix(_OWN)
        cells, doubt = interpret(name, trials.pop(marked))
        name = about.rename(name, f"own_{name}") if name in trials else name
        trials[name] = cells
        if doubt:
            about.doubts[name] = f"In the sessions, {doubt}."
    return trials


def _read_all(files: DataFiles, find: FormatFinder, about: About) -> pd.DataFrame:
    parts = []
    for path in [path for path in files.tables if not lists_people(path)]:
        if (session := _read(path, find, about.notes)) is not None:
            parts += session
            about.inputs |= hashes([path])
        elif files.tables[path] or (path.name.startswith("sub-") and "_beh" in path.name):
            raise ChoicelabError(
                f"{path} is not a choicelab session: no row names its columns. For other data, use `choicelab import` "
                "first."
            )
        else:
            files.passed_over[path] = "tables without a session's columns"
    about.notes += files.notes()
    if not parts:
        raise ChoicelabError(" ".join(["No trials were found there. Check the path.", *about.notes]))
    return pd.concat(parts, ignore_index=True)


def read_study(
    paths: Paths,
    find: FormatFinder,
    *,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    practice: bool = False,
) -> pd.DataFrame:
    """Every session in these files and folders, a row a trial, in order of task, participant, session and trial.

    A participant's blocks are numbered on across sessions, lists of times are arrays, and a lab's own columns
    and those of a participants file are added. `attrs` holds the fields of `About`.
    """
    files, about = DataFiles(paths), About()
    notes = about.notes
    trials = _once_each(_one_kind(_read_all(files, find, about), include, notes), notes)
    trials = trials.sort_values(["task", "participant", "session", "mode", "trial"], ignore_index=True)
    for _, same in trials.groupby(trials["participant"].str.lower())["participant"]:
        if same.nunique() > 1:
            raise ChoicelabError(f"The IDs {' and '.join(same.unique())} differ only in letter case. Make them agree.")

    sessions = trials.groupby(["task", "participant", "session_id"], sort=False)
    blocks = sessions["block"].max()
    earlier = (blocks.groupby(["task", "participant"]).cumsum() - blocks).to_numpy()[sessions.ngroup()]
    trials["block"] = np.where(trials["practice"] == 1, 0, trials["block"] + earlier)
    # Without its JSON file, a session's own rows say whether it reached its end.
    trials["interrupted"] = trials["interrupted"].fillna(sessions["last_trial"].transform("max") == 0).astype(bool)
    trials["interrupted"] = trials.groupby("session_id")["interrupted"].transform("any")

    excluded = sorted({name.strip().removeprefix("sub-") for name in exclude})
    if unknown := set(excluded) - set(trials["participant"]):
        raise ChoicelabError(f"There is no participant {', '.join(sorted(unknown))} to exclude. IDs are as typed.")
    if excluded:
        notes.append(f"Excluded on request: {', '.join(excluded)}.")
    if withdrawn := withdrawn_in(files.folders, list(trials["participant"].unique())):
        notes.append(f"Withdrew from the study, and left out: {', '.join(withdrawn)}.")
    trials = trials[~trials["participant"].isin(excluded + withdrawn) & ((trials["practice"] == 0) | practice)]
    if trials.empty:
        raise ChoicelabError(
            "No trials are left: the sessions hold only practice, or everyone is excluded or has withdrawn."
        )
    about.absent = {why: names for why, names in {"withdrew": withdrawn, "excluded": excluded}.items() if names}
    trials = _with_own_columns(trials.drop(columns="line").reset_index(drop=True), about)
    trials = add_participants(trials, files.folders, about)
    trials.attrs = asdict(about)
    return trials
