"""Commands for the lab."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from ..stimuli.errors import ChoicelabError
from .shared import Config, FreshSeed, Task, summary_table

app = typer.Typer()


@app.command()
def run(
    task: Task,
    participant: Annotated[str | None, typer.Option(help="Letters, digits, - and _. A pilot needs none.")] = None,
    session: Annotated[int | None, typer.Option(min=1, help="The participant's session number; 1 by default.")] = None,
    config: Config = None,
    data: Annotated[Path | None, typer.Option(help="The data folder; by default the rig's.")] = None,
    pilot: Annotated[bool, typer.Option("--pilot", help="Two minutes in a window, kept out of analyses.")] = False,
    agent: Annotated[str | None, typer.Option(help="A model that plays instead of a person.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Carry on with an unfinished session.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Start even if the rig fails its checks.")] = False,
    seed: FreshSeed = None,
) -> None:
    """Run a session."""
    from rich import print as show

    from ..experiments import session as sessions
    from ..experiments.progress import progress
    from ..records.schema import participant_id
    from ..records.writer import Identity, new_seed
    from ..stimuli.tasks import load_rig, load_settings

    settings = load_settings(task, config)
    rig = load_rig(settings)
    folder = data or Path(rig.data_folder).expanduser()
    if participant is None and not (pilot or agent):
        raise ChoicelabError(f"Give --participant ID. The next free one is {sessions.next_participant(folder)}.")
    name = participant_id("pilot" if participant is None else participant)
    if resume:
        identity, settings = sessions.stored_session(sessions.to_resume(folder, name, task, session), settings)
        if (identity.mode == "simulated") != bool(agent):
            raise ChoicelabError("Resume with --agent if a model played the session, and without if a person did.")
    else:
        mode = "simulated" if agent else "pilot" if pilot else "real"
        if session is None and mode != "real":
            session = next(n for n in range(1, 10_000) if not Identity(name, task, n, mode).path(folder).exists())
        identity = Identity(name, task, session or 1, mode, new_seed() if seed is None else seed)
        settings = settings.piloted() if pilot else settings
    windowed = pilot or identity.mode == "pilot"
    path, protocol = sessions.run_session(
        settings, identity, rig, folder, windowed=windowed, agent=agent, resume=resume, force=force
    )
    show(summary_table(path.name, progress(path)))
    print(f"Saved in {path}")
    if not protocol.finished:
        print(f"The session is unfinished. To carry on: choicelab run {task} --participant {name} --resume")


def launch() -> None:
    """The launcher's loop: a session that cannot start brings the form back with the reason."""
    from ..experiments.rig.launcher import ask_for_session

    problem, chosen = "", {}
    while True:
        try:
            if not (chosen := ask_for_session(problem, chosen or {})):
                return
            return run(**chosen)
        except ChoicelabError as error:
            print(f"Error: {error}", file=sys.stderr)
            if str(error) == problem and not chosen:
                raise
            problem = str(error)


@app.command()
def check(
    config: Config = None,
    loopback: Annotated[str | None, typer.Option(help="An audio input wired to the output, for true latency.")] = None,
) -> None:
    """Test this computer's display, keyboard and audio."""
    from ..experiments.rig.checks import full_checks
    from ..stimuli.settings import read_toml
    from ..stimuli.tasks import load_rig, load_settings

    settings = load_settings(read_toml(config).get("task", "a") if config else "a", config)
    failed = 0
    for result in full_checks(settings, load_rig(settings), loopback):
        print(f"{result.status:5}{result.name}: {result.message} {result.fix}".rstrip(), flush=True)
        failed += result.status == "fail"
    if failed:
        raise ChoicelabError(f"{failed} check(s) failed. Each line above gives the fix.")


@app.command()
def config(task: Task) -> None:
    """Print a task's settings as commented TOML, ready to edit."""
    from ..stimuli.tasks import load_settings

    # Redirected on Windows, text would be written in a code page that lacks the minus sign.
    sys.stdout.buffer.write(load_settings(task).toml().encode())


@app.command()
def rig(changes: Annotated[list[str] | None, typer.Argument(metavar="[NAME=VALUE]...")] = None) -> None:
    """Show this computer's settings (screen, speaker, keys, markers, data folder), or save changes to them."""
    import tomlkit

    from ..stimuli.tasks import load_rig, rig_file, save_rig

    if changes:
        save_rig(load_rig().changed(**{name: value for name, _, value in (c.partition("=") for c in changes)}))
    print(f"# {rig_file()}\n{tomlkit.dumps(load_rig().document())}", end="")


@app.command()
def columns() -> None:
    """Print what each column of a session's CSV means."""
    from ..records.schema import column_dictionary

    sys.stdout.buffer.write(column_dictionary().encode())


@app.command()
def monitor(file: Path) -> None:
    """Watch a running session's progress. `run` starts this itself in a terminal."""
    from rich.live import Live

    from ..experiments.progress import progress
    from ..records.writer import sidecar

    parent, lines = os.getppid(), progress(file)
    if not file.exists():
        raise ChoicelabError(f"There is no file {file}. Check the path.")

    def table() -> Any:
        return summary_table(file.name, lines)

    with suppress(KeyboardInterrupt), Live(table(), auto_refresh=False) as live:
        while sidecar(file).get("ended") == "interrupted" and os.getppid() == parent:
            time.sleep(2)
            with suppress(ChoicelabError, OSError):  # the file may be half-way through a change
                lines = progress(file)
            live.update(table(), refresh=True)
