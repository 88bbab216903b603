"""A study's sessions as one DataFrame."""

import glob
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd

from ..stimuli.errors import ChoicelabError
from .format import Format, FormatFinder
from .participants import add_participants, withdrawn_in
from .schema import Row, kind_of
from .session_csv import Part, read_session
from .tables import Columns, hashes
from .writer import sidecar

Paths = str | Path | Iterable[str | Path]
_MADE_FROM_DATA = ("provenance.json", "dataset_description.json")


def _matches(typed: str | Path) -> list[Path]:
    """Windows' shells leave ~ and * to the program."""
    path = Path(typed).expanduser()
    if not (found := [path] if path.exists() else sorted(map(Path, glob.glob(str(path))))):  # noqa: PTH207
        raise ChoicelabError(f"There is no file or folder {path}. Check the path.")
    return found


def _data_files(folder: Path) -> Iterator[Path]:
    """Not those that are hidden, or lie in results or in an export of ours."""
    for path in sorted(folder.iterdir()) if folder.is_dir() else []:
        if path.name[0] not in ".~" and not any((path / name).exists() for name in _MADE_FROM_DATA):
            yield from _data_files(path) if path.is_dir() else [path]


def _files(paths: Paths) -> dict[Path, bool]:
    """Each file, and whether it was named itself."""
    found = {}
    for path in chain.from_iterable(map(_matches, [paths] if isinstance(paths, str | Path) else paths)):
        inside = (p for p in _data_files(path) if p.suffix.lower() in (".csv", ".tsv", ".xlsx"))
        found |= dict.fromkeys(sorted(inside), False) if path.is_dir() else {path: True}
    for path in found:
        wanted = found[path] or (path.name.startswith("sub-") and not path.with_suffix(".csv").exists())
        if path.suffix.lower() == ".xlsx" and wanted:
            raise ChoicelabError(f"{path} is an Excel workbook. Save it as CSV.")
    return {path: named for path, named in found.items() if path.suffix.lower() != ".xlsx"}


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
    return trials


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


def read_study(
    paths: Paths,
    find: FormatFinder,
    *,
    include: Iterable[str] = (),
    exclude: Iterable[str] = (),
    practice: bool = False,
) -> pd.DataFrame:
    """Every session in these files and folders, a row a trial, in order of task, participant, session and trial.

    A participant's blocks are numbered on across sessions, lists of times are arrays, and the columns of a
    participants.tsv or .csv are added. `attrs` holds `notes` on what was left out and the hashes of the `inputs`.
    """
    files, notes, parts, inputs = _files(paths), [], [], {}
    for path, named in files.items():
        session = None if path.stem.lower() == "participants" else _read(path, find, notes)
        if session is None and path.stem.lower() != "participants":
            if named or path.name.startswith("sub-"):
                raise ChoicelabError(
                    f"{path} is not a choicelab session: no row names its columns. For published data, use "
                    "`choicelab import` first."
                )
            notes.append(f"{path.name} is not a session file and was passed over.")
        if session:
            parts += session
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
    # Without its JSON file, a session's own rows say whether it reached its end.
    trials["interrupted"] = trials["interrupted"].fillna(sessions["last_trial"].transform("max") == 0).astype(bool)
    trials["interrupted"] = trials.groupby("session_id")["interrupted"].transform("any")

    excluded = sorted({name.strip().removeprefix("sub-") for name in exclude})
    if unknown := set(excluded) - set(trials["participant"]):
        raise ChoicelabError(f"There is no participant {', '.join(sorted(unknown))} to exclude. IDs are as typed.")
    if excluded:
        notes.append(f"Excluded on request: {', '.join(excluded)}.")
    folders = sorted({path.parent for path in files})
    if withdrawn := withdrawn_in(folders, list(trials["participant"].unique())):
        notes.append(f"Withdrew from the study, and left out: {', '.join(withdrawn)}.")
    trials = trials[~trials["participant"].isin(excluded + withdrawn) & ((trials["practice"] == 0) | practice)]
    if trials.empty:
        raise ChoicelabError(
            "No trials are left: the sessions hold only practice, or everyone is excluded or has withdrawn."
        )
    trials = add_participants(trials.drop(columns="line").reset_index(drop=True), folders, inputs, notes)
    trials.attrs = {"notes": notes, "inputs": inputs}
    return trials
