"""A behavioural BIDS data set."""

import json
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from ..stimuli.errors import ChoicelabError
from ..stimuli.tasks import TASKS
from .reader import Paths, load
from .schema import CanoeRow, ClicksRow, columns, format_times

# BIDS reserves these names for event timing. The date and time of a visit could identify a person.
_RENAMED = {"onset": "stimulus_onset", "duration": "trial_duration"}
_PRIVATE = {"started_at"}


def _json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=1), encoding="utf-8")


def _tsv(path: Path, table: pd.DataFrame) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(path, sep="\t", index=False, na_rep="n/a", float_format="%.12g", lineterminator="\n")


def export_bids(paths: Paths, out: Path, **selection: Any) -> int:
    """Write every session, practice included, and return their number. `selection` is as for `load`."""
    if out.exists() and any(out.iterdir()):
        raise ChoicelabError(f"{out} is not empty. Export into a new folder.")
    trials = load(paths, practice=True, **selection)
    labels = {name: "sub-" + re.sub(r"[^A-Za-z0-9]", "", name) for name in trials["participant"].unique()}
    if len(set(labels.values())) < len(labels):
        raise ChoicelabError("Two participant IDs differ only in - or _, which BIDS does not allow. Rename one.")
    out.mkdir(parents=True, exist_ok=True)
    for task, of_task in trials.groupby("task"):
        described = {name: text for name, text in columns(str(task)).items() if name not in _PRIVATE}
        described["block"] = "The block's number, counted on across the participant's sessions; 0 for practice."
        sidecar = {_RENAMED.get(name, name): {"Description": text} for name, text in described.items()}
        _json(out / f"task-{task}_beh.json", {"TaskName": task, "TaskDescription": TASKS[str(task)]} | sidecar)
        for (name, session, mode), rows in of_task.groupby(["participant", "session", "mode"]):
            table = rows[list(described)].assign(participant=labels[name]).rename(columns=_RENAMED)
            for times in {"left_clicks", "right_clicks", "swap_times"} & set(table):
                table[times] = table[times].map(format_times, na_action="ignore")
            kind = f"_acq-{mode}" if mode in ("pilot", "simulated") else ""
            folder = out / labels[name] / f"ses-{session}" / "beh"
            _tsv(folder / f"{labels[name]}_ses-{session}_task-{task}{kind}_beh.tsv", table)

    ours = {*CanoeRow.model_fields, *ClicksRow.model_fields, "file", "interrupted"}
    covariates = [name for name in trials if name not in ours]
    people = trials.drop_duplicates("participant")
    _tsv(
        out / "participants.tsv",
        people[covariates].assign(participant_id=people["participant"].map(labels))[["participant_id", *covariates]],
    )
    _json(out / "participants.json", {name: {"Description": f"{name}, as given by the lab"} for name in covariates})
    tasks = ", ".join(TASKS[task] for task in trials["task"].unique())
    generator = {"Name": "choicelab", "Version": version("choicelab")}
    about = {"Name": tasks, "BIDSVersion": "1.10.0", "DatasetType": "raw", "GeneratedBy": [generator]}
    _json(out / "dataset_description.json", about)
    readme = f"{tasks}.\n\nEach table has a row a trial. The task's JSON file in this folder describes every column.\n"
    (out / "README").write_text(readme, encoding="utf-8")
    return trials["session_id"].nunique()
