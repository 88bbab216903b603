"""Commands for the lab."""

import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ..stimuli.errors import ChoicelabError
from .shared import Config, FreshSeed, TaskFiles, explained, summary_table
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
    from ..experiments.resuming import resumption
    from ..experiments.session import new_session, run_session, typed_name
    from ..stimuli.rig import load_rig

    declared = find_task(task)
    settings = declared.load_settings(config)
    rig = load_rig(settings.rig)
    folder, mode = (data or Path(rig.data_folder)).expanduser(), "simulated" if agent else "pilot" if pilot else "real"
    if resume:
        name, anywhere = (
            typed_name(folder, mode, participant),
            not (data or "data_folder" in settings.rig.model_fields_set),
        )
        folder, identity, settings, rig = resumption(declared, settings, folder, name, session, mode, anywhere)
        if seed not in (None, identity.seed):
            raise ChoicelabError("A resumed session keeps its own seed. Drop --seed.")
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
        again = f"choicelab run {task} --participant {identity.participant} --session {identity.session} --resume"
        again += f' --data "{folder}"' + (
            f" --agent {agent}" if agent else " --pilot" if identity.mode == "pilot" else ""
        )
        print(f"The session is unfinished. To carry on: {again}")


@app.command(hidden=True)
def ask(task: Task) -> None:
    """Ask for the participant in a dialog. A session that cannot start brings it back, with the reason."""
    from ..analysis.catalogue import find_task
    from ..experiments.rig.devices import require_display
    from ..experiments.session import next_participant
    from ..stimuli.rig import load_rig

    require_display()
    from ..experiments.rig.asking import Answers, ask_for_session

    folder, answers = Path(load_rig().data_folder).expanduser().resolve(), Answers()
    message = f"Sessions go to {folder}, where the next free ID is {next_participant(folder)}."
    while answers := ask_for_session(find_task(task).title, message, answers):
        config, session = answers.config.strip().strip('"'), answers.session.strip()
        try:
            if not (session.isdecimal() and int(session)):
                raise ChoicelabError(f"The session must be a number from 1, and not {session!r}.")
            who = (None, None) if answers.pilot else (answers.participant, int(session))
            return run(task, *who, Path(config) if config else None, pilot=answers.pilot, resume=answers.resume)
        except (ChoicelabError, OSError) as error:
            print(f"Error: {explained(error)}", file=sys.stderr)
            message = str(explained(error))


@app.command()
def config(task: Task) -> None:
    """Print a task's settings as commented TOML, ready to edit."""
    from ..analysis.catalogue import find_task

    print(find_task(task).load_settings().toml(), end="")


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
    from ..records.writer import is_running, sidecar

    find_tasks(task)
    parts = read_session(file, known_task)
    if parts is None:
        raise ChoicelabError(f"{file} is not a session file: its row of column names is missing.")
    declared = parts[0].task if parts else known_task(sidecar(file).get("task", ""))
    lines = progress(file, declared)
    with suppress(KeyboardInterrupt), Live(summary_table(file.name, lines), auto_refresh=False) as live:
        while is_running(file):
            time.sleep(2)
            with suppress(ChoicelabError, OSError):  # the file may be half-way through a change
                lines = progress(file, declared)
            live.update(summary_table(file.name, lines), refresh=True)
