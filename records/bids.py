"""A behavioural BIDS data set."""

import json
import re
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from ..stimuli.errors import ChoicelabError
from .format import FormatFinder
from .schema import columns, format_times, kind_of
from .spreadsheet import inert

# BIDS reserves these names for event timing. The date and time of a visit could identify a person.
_RENAMED = {"onset": "stimulus_onset", "duration": "trial_duration"}
_PRIVATE = {"started_at"}
_PERSONAL = re.compile(
    r"birth|(^|_)(dob|e_?mail|phone|address|postcode|initials)($|_)|^((first|last|full|sur)_?)?name$"
)
_DATE_OR_EMAIL = r"\b\d{4}-\d\d-\d\d|\b\d\d?[./-]\d\d?[./-](?:\d{4}|\d\d)\b|\w@\w+\.\w"


def _identifying(name: str, cells: pd.Series) -> bool:
    dated = cells.dtype == "str" and cells.drop_duplicates().str.contains(_DATE_OR_EMAIL).any()
    return bool(dated or _PERSONAL.search(name))


def _json(path: Path, content: Mapping[str, object]) -> None:
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")


def _tsv(path: Path, table: pd.DataFrame) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    inert(table).to_csv(path, sep="\t", index=False, na_rep="n/a", float_format="%.12g", lineterminator="\n")


def export_bids(trials: pd.DataFrame, find: FormatFinder, out: Path) -> list[str]:
    """Write every session of a study as it was read, practice included. Returns the columns that were held back."""
    if out.exists() and any(out.iterdir()):
        raise ChoicelabError(f"{out} is not empty. Export into a new folder.")
    tasks = {name: find(name) for name in trials["task"].unique()}
    labels = {name: "sub-" + re.sub(r"[^A-Za-z0-9]", "", name) for name in trials["participant"].unique()}
    if len(set(labels.values())) < len(labels):
        raise ChoicelabError("Two participant IDs differ only in - or _, which BIDS does not allow. Rename one.")
    ours = {"file", "interrupted"}.union(*(task.row.model_fields for task in tasks.values()))
    private = [name for name in trials if name not in ours and _identifying(name, trials[name])]
    theirs = [name for name in trials if name not in ours and name not in private]
    covariates = [name for name in theirs if name in trials.attrs["person_columns"]]
    out.mkdir(parents=True, exist_ok=True)
    for task, of_task in trials.groupby("task"):
        described = {name: text for name, text in columns(tasks[task].row).items() if name not in _PRIVATE}
        described["block"] = "The block's number, counted on across the participant's sessions; 0 for practice."
        described |= {
            name: f"{name}, as given by the lab" for name in theirs if name not in covariates and of_task[name].count()
        }
        sidecar = {_RENAMED.get(name, name): {"Description": text} for name, text in described.items()}
        _json(out / f"task-{task}_beh.json", {"TaskName": task, "TaskDescription": tasks[task].title} | sidecar)
        for (name, session, mode), rows in of_task.groupby(["participant", "session", "mode"]):
            table = rows[list(described)].assign(participant=labels[name]).rename(columns=_RENAMED)
            for times in [name for name in columns(tasks[task].row) if kind_of(tasks[task].row, name) == "times"]:
                table[times] = table[times].map(format_times, na_action="ignore")
            kind = f"_acq-{mode}" if mode in ("pilot", "simulated") else ""
            folder = out / labels[name] / f"ses-{session}" / "beh"
            _tsv(folder / f"{labels[name]}_ses-{session}_task-{task}{kind}_beh.tsv", table)

    changing = [name for name in covariates if trials.groupby("participant")[name].nunique(dropna=False).max() > 1]
    for name, visits in trials.drop_duplicates(["participant", "session"]).groupby("participant") if changing else ():
        table = visits[changing].assign(session_id="ses-" + visits["session"].astype(str))[["session_id", *changing]]
        _tsv(out / labels[name] / f"{labels[name]}_sessions.tsv", table)
    covariates, people = [name for name in covariates if name not in changing], trials.drop_duplicates("participant")
    _tsv(
        out / "participants.tsv",
        people[covariates].assign(participant_id=people["participant"].map(labels))[["participant_id", *covariates]],
    )
    _json(out / "participants.json", {name: {"Description": f"{name}, as given by the lab"} for name in covariates})
    titles = ", ".join(task.title for task in tasks.values())
    generator = {"Name": "choicelab", "Version": version("choicelab")}
    about = {"Name": titles, "BIDSVersion": "1.10.0", "DatasetType": "raw", "GeneratedBy": [generator]}
    _json(out / "dataset_description.json", about)
    readme = f"{titles}.\n\nEach table has a row a trial. The task's JSON file in this folder describes every column.\n"
    (out / "README").write_text(readme, encoding="utf-8")
    return private
