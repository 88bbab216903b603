"""One session on the real rig, from its file's opening to its summary."""

import re
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, fields
from itertools import count
from pathlib import Path

import numpy as np

from ..records.schema import participant_id
from ..records.session_csv import stored_rows
from ..records.writer import Identity, SessionFile, check_free, new_seed, sessions_in, sidecar
from ..stimuli.errors import ChoicelabError
from ..stimuli.rig import Rig
from ..stimuli.settings import Settings
from .agents import Agent
from .experiment import Experiment
from .protocol import Cells, Protocol
from .rig.checks import quick_checks


def next_participant(folder: Path) -> str:
    """One more than the highest ID in use, in the same style."""
    names = [name.participant for path, name in sessions_in(folder).items() if "_acq-" not in path.name]
    numbered = [match for name in names if (match := re.fullmatch(r"(.*?)(\d+)", name))]
    last = max(numbered, key=lambda match: int(match[2]), default=None)
    return f"{last[1]}{int(last[2]) + 1:0{len(last[2])}}" if last else "001"


def unfinished(folder: Path) -> list[Path]:
    return [path for path in sessions_in(folder) if sidecar(path).get("ended", "completed") != "completed"]


def to_resume(folder: Path, participant: str, task: str, session: int | None) -> Path:
    matching = [
        path
        for path, name in sessions_in(folder).items()
        if (name.participant, name.task) == (participant, task) and session in (None, name.session)
    ]
    open_ones = [path for path in matching if sidecar(path).get("ended") != "completed"]
    open_ones = [path for path in open_ones if "_acq-" not in path.name] or open_ones
    if len(open_ones) > 1:
        raise ChoicelabError(f"Participant {participant} has several unfinished sessions. Name one with --session.")
    if not open_ones:
        state = "is already complete" if matching else f"was not found in {folder}"
        raise ChoicelabError(f"Nothing to resume: the session of participant {participant} in task {task} {state}.")
    return open_ones[0]


def stored_session(path: Path, task: Experiment, fallback: Settings) -> tuple[Identity, Settings]:
    """Who and what a session was. If its JSON is lost, `fallback` serves, provided that it has the rows' design."""
    about: dict = sidecar(path)
    if not about:
        rows = stored_rows(path, task)
        if not rows or rows[0].design != fallback.design:
            raise ChoicelabError(f"The JSON file of {path} is lost. Give the session's settings file with --config.")
        about.update(vars(rows[0]), participant=rows[0].participant.removeprefix("sub-"))
        about["settings"] = (fallback.piloted() if about["mode"] == "pilot" else fallback).model_dump()
    identity = Identity(**{field.name: about[field.name] for field in fields(Identity)})
    return identity, task.parse_settings(about["settings"], path.with_suffix(".json"))


def _name(folder: Path, mode: str, typed: str | None) -> str:
    if typed is None and mode == "real":
        raise ChoicelabError(f"Give --participant ID. The next free one is {next_participant(folder)}.")
    return participant_id("pilot" if typed is None else typed)


def new_session(
    task: Experiment, folder: Path, mode: str, participant: str | None, session: int | None, seed: int | None
) -> Identity:
    """Without a number, a real session is the first, and any other takes the first that is free."""
    name = _name(folder, mode, participant)
    if session is None and mode != "real":
        session = next(n for n in count(1) if not Identity(name, task.name, n, mode).path(folder).exists())
    return Identity(name, task.name, session or 1, mode, new_seed() if seed is None else seed)


def resumed_session(
    task: Experiment,
    fallback: Settings,
    folder: Path,
    mode: str,
    participant: str | None,
    session: int | None,
    seed: int | None,
) -> tuple[Identity, Settings]:
    path = to_resume(folder, _name(folder, mode, participant), task.name, session)
    identity, settings = stored_session(path, task, fallback)
    if seed not in (None, identity.seed):
        raise ChoicelabError("A resumed session keeps its own seed. Drop --seed.")
    if (identity.mode == "simulated") != (mode == "simulated"):
        raise ChoicelabError("Resume with --agent if a model played the session, and without if a person did.")
    return identity, settings


@contextmanager
def _signals_stop(request_stop: Callable[[str], object]) -> Iterator[None]:
    """Ctrl-C ends the session at the next frame, never between an answer and its saving."""
    before = {s: signal.signal(s, lambda *_: request_stop("Ctrl-C")) for s in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _monitor(path: Path, task: Experiment) -> Iterator[None]:
    if not sys.stdout.isatty():
        yield
        return
    declared = ["--task", str(task.file.path)] if task.file else []
    process = subprocess.Popen([sys.executable, "-P", "-m", "choicelab.cli.main", "monitor", str(path), *declared])
    try:
        yield
    finally:
        # It ends by itself with the session, and only then gives the terminal its cursor back.
        with suppress(subprocess.TimeoutExpired):
            process.wait(3)
        process.kill()
        process.wait()


def run_session(
    task: Experiment,
    settings: Settings,
    identity: Identity,
    rig: Rig,
    folder: Path,
    *,
    windowed: bool = False,
    agent: str | None = None,
    resume: bool = False,
    force: bool = False,
) -> tuple[Path, Protocol]:
    """Play a session until it is finished or stopped. A real one starts only on a rig that passes, unless forced."""
    facts: Cells = {"rig": rig.model_dump()}
    player = None
    if agent:
        model = task.find_model(agent)
        values = model.draw_values(np.random.default_rng(identity.seed), {})
        player = Agent(model, values, settings, identity.seed or 0)
        facts |= {"agent": model.name, "parameters": values}
    file = SessionFile(folder, task, identity, settings, resume)
    if not resume:
        check_free(folder, [identity])

    with task.screens.open(settings, rig, windowed) as stage, _signals_stop(stage.display.request_stop):
        checks = quick_checks(task, stage)
        failed = [check for check in checks if check.status == "fail"] if identity.mode == "real" else []
        if failed and not force:
            faults = " ".join(f"{check.name}: {check.message} {check.fix}" for check in failed)
            raise ChoicelabError(f"This rig would give wrong data. {faults} To run regardless, add --force.")
        with file, _monitor(file.path, task):
            file.hold_reserve()
            file.note(**facts, **stage.facts(), checks=[asdict(check) for check in checks], forced=bool(failed))
            protocol = task.start(settings, identity, file.rows)
            if player:
                for row in file.rows:
                    player.observe(row)
            try:
                stage.run(protocol, file, player)
            finally:
                ended = "completed" if protocol.finished else "stopped"
                file.note(**stage.facts(), ended=ended, payment=settings.payment(protocol.total))
    return file.path, protocol
