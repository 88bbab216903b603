"""One session on the real rig, from its file's opening to its summary."""

import re
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path

import numpy as np

from ..records.schema import participant_id
from ..records.writer import Identity, SessionFile, check_free, new_seed, sessions_in, sidecar
from ..stimuli.errors import ChoicelabError, UnfitRigError
from ..stimuli.events import emit
from ..stimuli.rig import Rig, load_rig
from ..stimuli.settings import Settings
from .agents import Agent
from .experiment import Experiment
from .protocol import Cells, Protocol
from .resuming import remember_folder
from .rig.checks import quick_checks, same_output


def id_after(names: Iterable[str]) -> str:
    """One more than the highest, in the same style."""
    numbered = [match for name in names if (match := re.fullmatch(r"(.*?)(\d+)", name))]
    last = max(numbered, key=lambda match: int(match[2]), default=None)
    return f"{last[1]}{int(last[2]) + 1:0{len(last[2])}}" if last else "001"


def next_participant(folder: Path) -> str:
    return id_after(name.participant for name in sessions_in(folder).values() if name.mode == "real")


def typed_name(folder: Path, mode: str, typed: str | None) -> str:
    if typed is None and mode == "real":
        raise ChoicelabError(f"Give --participant ID. The next free one is {next_participant(folder)}.")
    return participant_id("pilot" if typed is None else typed)


def new_session(
    task: Experiment, folder: Path, mode: str, participant: str | None, session: int | None, seed: int | None
) -> Identity:
    """Without a number, a real session is the first, and any other takes the first that is free."""
    name = typed_name(folder, mode, participant)
    if session is None and mode != "real":
        session = next(n for n in count(1) if not Identity(name, task.name, n, mode).path(folder).exists())
    return Identity(name, task.name, session or 1, mode, new_seed() if seed is None else seed)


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
    if not (sys.stdout and sys.stdout.isatty()):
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
    facts: Cells = {"rig": rig.model_dump(exclude_none=True), "saved_rig": load_rig().model_dump(include=Rig.WIRING)}
    player = None
    if agent:
        model = task.find_model(agent)
        values = model.draw_values(np.random.default_rng(identity.seed), {})
        player = Agent(model, values, settings, identity.seed or 0)
        facts |= {"agent": model.name, "parameters": values}
    file = SessionFile(folder, task, identity, settings, resume, reserving=True)
    if not resume:
        check_free(folder, [identity])
    remember_folder(folder)

    with task.screens.open(settings, rig, windowed) as stage, _signals_stop(stage.display.request_stop):
        checks = quick_checks(task, stage)
        failed = [check for check in checks if check.status == "fail"] if identity.mode == "real" else []
        if resume and identity.mode == "real":
            failed += same_output(stage, sidecar(file.path))
        if failed and not force:
            faults = " ".join(f"{check.name}: {check.message} {check.fix}" for check in failed)
            raise UnfitRigError(f"This rig would give wrong data. {faults}", "To run regardless, add --force.")
        with file, _monitor(file.path, task):
            file.note(**facts, **stage.facts(), checks=[asdict(check) for check in checks], forced=bool(failed))
            emit("session", path=str(file.path))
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
