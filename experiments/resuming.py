"""Finding an unfinished session, and all that it was played with."""

import json
from contextlib import suppress
from dataclasses import fields
from pathlib import Path
from typing import NamedTuple

from ..records.session_csv import read_table_of, stored_rows
from ..records.writer import Identity, replace_file, sessions_in, sidecar
from ..stimuli.errors import ChoicelabError
from ..stimuli.rig import Rig, load_rig, rig_file
from ..stimuli.section import Section
from ..stimuli.settings import Settings
from .experiment import Experiment

_FOLDERS_KEPT = 20


class Resumption(NamedTuple):
    folder: Path
    identity: Identity
    settings: Settings
    rig: Rig


def _folders_file() -> Path:
    return rig_file().with_name("folders.json")


def _recent_folders() -> dict[str, str]:
    """Each with the working folder from which it was used, the latest last."""
    with suppress(OSError, ValueError):
        return dict(json.loads(_folders_file().read_bytes()))
    return {}


def remember_folder(folder: Path) -> None:
    """So that `--resume` finds a session whose folder only a settings file or an option named."""
    folders = [*_recent_folders().items(), (str(folder.resolve()), str(Path.cwd()))]
    with suppress(OSError):
        _folders_file().parent.mkdir(parents=True, exist_ok=True)
        replace_file(_folders_file(), json.dumps(folders[-_FOLDERS_KEPT:]).encode())


def is_complete(path: Path) -> bool | None:
    """By the JSON file or, if that is lost, by the rows. Those of format version 1 cannot tell."""
    if ended := sidecar(path).get("ended"):
        return ended == "completed"
    table = read_table_of(path)
    marks = set(table.column("last_trial")) - {""} if table and "last_trial" in table.names else set()
    return "1" in marks if marks else None


def _sessions_of(folder: Path, participant: str, task: str, session: int | None) -> dict[Path, str]:
    """Each with its mode."""
    return {
        path: name.mode
        for path, name in sessions_in(folder).items()
        if (name.participant, name.task) == (participant, task) and session in (None, name.session)
    }


def to_resume(folder: Path, participant: str, task: str, session: int | None, mode: str, anywhere: bool) -> Path:
    """With `anywhere`, a session that is not in the folder may be in one that was used lately from here."""
    found = _sessions_of(folder, participant, task, session)
    hint = ""
    for other, used_from in _recent_folders().items() if anywhere and not found else []:
        there = _sessions_of(Path(other), participant, task, session)
        if used_from == str(Path.cwd()):
            found |= there
        elif not all(map(is_complete, there)):  # it may be another study's person of the same ID
            hint = f'If you mean the one in another folder, add --data "{other}".'
    # A pilot needs no --pilot unless its ID has a real session too.
    matching = [path for path in found if found[path] == mode or (mode == "real" and mode not in found.values())]
    open_ones = [path for path in matching if not is_complete(path)]
    if len(open_ones) > 1:
        raise ChoicelabError(
            f"Participant {participant} has several unfinished sessions: {', '.join(map(str, open_ones))}. Name one "
            "with --session and --data."
        )
    if not open_ones:
        state = "is already complete" if matching else f"was not found in {folder}"
        raise ChoicelabError(
            f"Nothing to resume: the session of participant {participant} in task {task} {state}.", hint
        )
    return open_ones[0]


def stored_session(path: Path, task: Experiment, fallback: Settings) -> tuple[Identity, Settings]:
    """Who and what a session was. If its JSON is lost, a `fallback` from a file serves, if it has the rows' design."""
    about: dict = sidecar(path)
    if not about:
        rows = stored_rows(path, task)
        if not rows or rows[0].design != fallback.design or fallback.model_fields_set <= {"task"}:
            remedy = "Give the session's settings file with --config; for the defaults, what `choicelab config` prints."
            raise ChoicelabError(f"The JSON file of {path} is lost, and with it the pay, keys and length.", remedy)
        about.update(vars(rows[0]), participant=rows[0].participant.removeprefix("sub-"))
        about["settings"] = (fallback.piloted() if about["mode"] == "pilot" else fallback).model_dump(exclude={"rig"})
    identity = Identity(**{field.name: about[field.name] for field in fields(Identity)})
    return identity, task.stored_settings(about["settings"], path.with_suffix(".json"))


def settings_played(path: Path, task: Experiment) -> Settings:
    """From the JSON file or, as far as they say, from the rows."""
    if stored := sidecar(path).get("settings"):
        return task.stored_settings(stored, path.with_suffix(".json"))
    rows = stored_rows(path, task)
    return task.settings_of_design(rows[0].design) if rows and rows[0].design else task.load_settings()


def _differences(given: Section, stored: Section, prefix: str = "") -> list[str]:
    """Among the settings that were stated."""
    names = []
    for name in sorted(given.model_fields_set):
        new, old = getattr(given, name), getattr(stored, name)
        if isinstance(new, Section):
            names += _differences(new, old, f"{prefix}{name}.")
        elif new != old:
            names.append(prefix + name)
    return names


def _stored_rig(path: Path, given: Rig) -> Rig:
    """The last run's, but for wiring that has been changed since and for whatever a settings file says."""
    runs = [run for run in sidecar(path).get("runs", []) if "rig" in run]
    if not runs:
        return load_rig(given)
    saved_then, saved_now = runs[-1].get("saved_rig", {}), load_rig().model_dump()
    rewired = {name: saved_now[name] for name, then in saved_then.items() if saved_now[name] != then}
    rewired |= given.model_dump(exclude_unset=True)
    return Rig.parse(runs[-1]["rig"] | rewired, path.with_suffix(".json"))


def resumption(
    task: Experiment, given: Settings, folder: Path, participant: str, session: int | None, mode: str, anywhere: bool
) -> Resumption:
    """`given` holds what a settings file says, if one was named. It must not contradict the session."""
    path = to_resume(folder, participant, task.name, session, mode, anywhere)
    identity, settings = stored_session(path, task, given)
    if (identity.mode == "simulated") != (mode == "simulated"):
        raise ChoicelabError("Resume with --agent if a model played the session, and without if a person did.")
    if others := {row.participant for row in stored_rows(path, task)} - {f"sub-{identity.participant}"}:
        raise ChoicelabError(f"The rows of {path} are {others.pop()}'s. Correct an ID only when its session is over.")
    changed = _differences(given, settings.model_copy(update={"rig": given.rig}))
    if changed := [name for name in changed if identity.mode == "real" or name not in given.PILOT]:
        raise ChoicelabError(
            f"A resumed session keeps its own settings, but the settings file has another {', '.join(changed)}. "
            "Drop --config, or start a new session."
        )
    return Resumption(path.parent, identity, settings, _stored_rig(path, given.rig))
