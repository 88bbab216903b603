"""Commands for the lab."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ..stimuli.errors import ChoicelabError
from .shared import Config, FreshSeed, TaskFiles, summary_table
from .task_flags import Task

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

    from ..analysis.catalogue import find_task
    from ..experiments.progress import progress
    from ..experiments.session import new_session, resumed_session, run_session
    from ..stimuli.rig import load_rig

    declared = find_task(task)
    settings = declared.load_settings(config)
    rig = load_rig(settings.rig)
    folder, mode = data or Path(rig.data_folder).expanduser(), "simulated" if agent else "pilot" if pilot else "real"
    if resume:
        identity, settings = resumed_session(declared, settings, folder, mode, participant, session, seed)
    else:
        identity = new_session(declared, folder, mode, participant, session, seed)
        settings = settings.piloted() if pilot else settings
    windowed = pilot or identity.mode == "pilot"
    path, protocol = run_session(
        declared, settings, identity, rig, folder, windowed=windowed, agent=agent, resume=resume, force=force
    )
    show(summary_table(path.name, progress(path, declared)))
    print(f"Saved in {path}")
    if not protocol.finished:
        again = f"choicelab run {task} --participant {identity.participant} --resume"
        print(f"The session is unfinished. To carry on: {again}")


def launch() -> None:
    """The launcher's loop: a session that cannot start brings the form back with the reason."""
    from ..analysis.catalogue import built_in_tasks
    from ..experiments.rig.launcher import ask_for_session

    problem, chosen, titles = "", None, {task.name: task.title for task in built_in_tasks()}
    while True:
        try:
            if not (chosen := ask_for_session(titles, problem, chosen)):
                return
            return run(**vars(chosen))
        except ChoicelabError as error:
            print(f"Error: {error}", file=sys.stderr)
            if str(error) == problem and not chosen:
                raise
            problem = str(error)


@app.command()
def check(
    task: Annotated[str | None, typer.Option(help="The task to draw: by default the settings file's.")] = None,
    config: Config = None,
    loopback: Annotated[str | None, typer.Option(help="An audio input wired to the output, for true latency.")] = None,
) -> None:
    """Test this computer's display, keyboard and audio."""
    from ..analysis.catalogue import built_in_names, find_task, known_task
    from ..experiments.rig.checks import full_checks
    from ..stimuli.rig import load_rig
    from ..stimuli.section import read_toml

    stated = read_toml(config).get("task") if config else None
    declared = find_task(task) if task else known_task(str(stated or built_in_names()[0]))
    settings, failed = declared.load_settings(config), 0
    for result in full_checks(declared, settings, load_rig(settings.rig), loopback):
        print(f"{result.status:5}{result.name}: {result.message} {result.fix}".rstrip(), flush=True)
        failed += result.status == "fail"
    if failed:
        raise ChoicelabError(f"{failed} check(s) failed. Each line above gives the fix.")


@app.command()
def config(task: Task) -> None:
    """Print a task's settings as commented TOML, ready to edit."""
    from ..analysis.catalogue import find_task

    # Redirected on Windows, text would be written in a code page that lacks the minus sign.
    sys.stdout.buffer.write(find_task(task).load_settings().toml().encode())


@app.command()
def rig(changes: Annotated[list[str] | None, typer.Argument(metavar="[NAME=VALUE]...")] = None) -> None:
    """Show this computer's settings (screen, speaker, keys, markers, data folder), or save changes to them."""
    import tomlkit

    from ..stimuli.rig import load_rig, rig_file, save_rig

    if changes:
        save_rig(load_rig().changed(**{name: value for name, _, value in (c.partition("=") for c in changes)}))
    print(f"# {rig_file()}\n{tomlkit.dumps(load_rig().document())}", end="")


@app.command()
def columns(task: Annotated[str | None, typer.Argument(help="By default every built-in task.")] = None) -> None:
    """Print what each column of a session's CSV means."""
    from ..analysis.catalogue import built_in_tasks, find_task
    from ..records.format import column_dictionary

    sys.stdout.buffer.write(column_dictionary([find_task(task)] if task else built_in_tasks()).encode())


@app.command()
def monitor(file: Path, task: TaskFiles = None) -> None:
    """Watch a running session's progress. `run` starts this itself in a terminal."""
    from rich.live import Live

    from ..analysis.catalogue import find_tasks, known_task
    from ..experiments.progress import progress
    from ..records.session_csv import read_session
    from ..records.writer import sidecar

    parent = os.getppid()
    find_tasks(task)
    parts = read_session(file, known_task)
    if parts is None:
        raise ChoicelabError(f"{file} is not a session file: its row of column names is missing.")
    declared = parts[0].task if parts else known_task(sidecar(file).get("task", ""))
    lines = progress(file, declared)
    with suppress(KeyboardInterrupt), Live(summary_table(file.name, lines), auto_refresh=False) as live:
        while sidecar(file).get("ended") == "interrupted" and os.getppid() == parent:
            time.sleep(2)
            with suppress(ChoicelabError, OSError):  # the file may be half-way through a change
                lines = progress(file, declared)
            live.update(summary_table(file.name, lines), refresh=True)
