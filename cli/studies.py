"""Commands for a study's folder. The console does nothing that these cannot."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ..stimuli.errors import ChoicelabError
from .running import run
from .shared import listed, show

if TYPE_CHECKING:
    from ..experiments.studies.folder import StudyFolder

app = typer.Typer()
Study = Annotated[Path, typer.Argument(help="The study's folder.")]
Participant = Annotated[str, typer.Argument(help="The participant's ID.")]


def _opened(path: Path) -> "StudyFolder":
    from ..analysis.catalogue import find_task
    from ..experiments.studies.folder import StudyFolder

    return StudyFolder(path, find_task)


@app.command()
def console(study: Annotated[Path | None, typer.Argument(help="By default the last one.")] = None) -> None:
    """Open the experimenter's window."""
    from ..experiments.rig.devices import require_display

    require_display()
    from .console import open_console

    open_console(study)


@app.command()
def new(
    folder: Path,
    task: Annotated[list[str] | None, typer.Option(help="A task's name or .py file. Repeatable.")] = None,
    visits: Annotated[int | None, typer.Option(help="How often each person does each task.")] = None,
    groups: Annotated[str | None, typer.Option(help="Names, apart by commas, to choose from at entry.")] = None,
) -> None:
    """Make a study's folder, or make one of a folder of sessions."""
    from ..analysis.catalogue import built_in_names, find_task
    from ..experiments.studies.making import has_sessions, make_study, plan_values

    tasks = task or ([] if has_sessions(folder) else built_in_names()[:1])
    study = make_study(folder, plan_values(tasks, visits, listed([groups or ""])), find_task)
    files = ", ".join(["choicelab-study.toml", *(study.settings_file(name).name for name in study.tasks)])
    print(f"Made {study.path}. Its settings are in {files}. Open it with: choicelab console {folder}")


@app.command()
def enrol(
    study: Study,
    answers: Annotated[list[str] | None, typer.Argument(metavar="[NAME=ANSWER]...")] = None,
    participant: Annotated[str | None, typer.Option(help="By default the next free ID.")] = None,
) -> None:
    """Add a participant, with their answers to the study's questions."""
    given = {name.strip(): answer for name, _, answer in (item.partition("=") for item in answers or [])}
    print(f"Added participant {_opened(study).enrol(participant, given)}.")


@app.command("next")
def next_(
    study: Study,
    participant: Participant,
    task: Annotated[str | None, typer.Option(help="By default the next in their order.")] = None,
    visit: Annotated[int | None, typer.Option(min=1)] = None,
    force: Annotated[bool, typer.Option("--force", help="Start even if the rig fails its checks.")] = False,
) -> None:
    """Run a participant's next session, or resume it."""
    folder = _opened(study)
    step = folder.step(participant, task, visit)
    declared, config = (
        folder.task(step.task),
        None if step.begun and _has_json(step.path) else folder.settings_file(step.task),
    )
    if not step.begun and (warning := folder.pooling_warning(step.task, folder.settings(step.task))):
        print(warning, file=sys.stderr)
    name = str(declared.file.path) if declared.file else declared.name
    run(name, step.participant, step.visit, config, step.path.parent, resume=step.begun, force=force)


def _has_json(session: Path) -> bool:
    return session.with_suffix(".json").exists()


@app.command()
def order(file: Path, what: Annotated[Literal["pause", "continue", "end"], typer.Argument()]) -> None:
    """Pause, continue or end a running session, after its current trial."""
    from ..records.orders import give_order

    give_order(file, what)


@app.command()
def status(
    study: Study, participant: Annotated[str | None, typer.Argument(help="One to show in full.")] = None
) -> None:
    """List a study's participants, or one's sessions and notes."""
    from ..analysis.overview import overview

    folder = _opened(study)
    everyone = overview(folder)
    if participant:
        person = everyone.person(folder.known(participant))
        show(everyone.sessions_table(person, folder))
        print(*person.notes, sep="\n")
    elif everyone.people:
        show(everyone.table())
    else:
        print("There are no participants yet.")
    for name in folder.tasks:
        if warning := folder.pooling_warning(name, folder.settings(name)):
            print(warning)


@app.command()
def withdraw(study: Study, participant: Participant, undo: Annotated[bool, typer.Option("--undo")] = False) -> None:
    """Mark a withdrawal. Their files stay, and analyses and exports leave them out."""
    _opened(study).withdraw(participant, not undo)


@app.command()
def paid(
    study: Study,
    participant: Participant,
    amount: Annotated[float | None, typer.Option(help="By default all that is owed. Below 0 takes one back.")] = None,
) -> None:
    """Record a payment."""
    from ..analysis.overview import pay_in_full

    if amount is None:
        print(f"Recorded {pay_in_full(_opened(study), participant)}.")
    elif abs(amount) < 1e9:
        _opened(study).record(participant, paid=amount)
    else:
        raise ChoicelabError(f"{amount} is not an amount of money.")


@app.command()
def note(study: Study, participant: Participant, text: str) -> None:
    """Add a note on a participant."""
    _opened(study).record(participant, note=text)


@app.command()
def payments(study: Study, out: Annotated[Path, typer.Option(help="The CSV file to write.")]) -> None:
    """Write what each participant has earned, been paid and is owed."""
    from ..analysis.overview import overview

    overview(_opened(study)).export_payments(out)


@app.command()
def shortcut() -> None:
    """Put a shortcut to the console on the desktop."""
    from .shortcut import make_shortcut

    print(f"Made {make_shortcut()}")
