"""Arguments and printing that several commands share."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..stimuli.errors import ChoicelabError

if TYPE_CHECKING:
    import pandas as pd
    from rich.table import Table

TaskFiles = Annotated[list[Path] | None, typer.Option(help="The .py file of your own task. Repeatable.")]
Sources = Annotated[list[Path], typer.Argument(help="Session files, or folders of them.")]
Out = Annotated[Path, typer.Option(help="The folder to write to.")]
Config = Annotated[Path | None, typer.Option(help="A settings file; `choicelab config TASK` prints one.")]
Seed = Annotated[int, typer.Option(min=0, max=10**9, help="The same seed gives the same result.")]
FreshSeed = Annotated[int | None, typer.Option(min=0, max=10**9, help="By default a fresh one, which is recorded.")]
Models = Annotated[str | None, typer.Option(help="Names or .py files, apart by commas; `default` is the usual set.")]
Option = Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="An option that your own task declares.")]
Effort = Annotated[str | None, typer.Option(help="quick, standard or thorough.")]
Include = Annotated[list[str] | None, typer.Option(help="Also take in pilot or simulated sessions.")]
Exclude = Annotated[list[str] | None, typer.Option(help="Participant IDs to leave out, apart by commas.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Cores to use; by default all.")]
Scheduler = Annotated[str | None, typer.Option(help="The address of a Dask scheduler to do the work.")]
Set = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Set a parameter. Repeatable.")]
Groups = Annotated[str | None, typer.Option(help="Names, apart by commas. People are dealt to them in turn.")]
Sessions = Annotated[str | None, typer.Option(help="A number, or treatments such as placebo,drug, counterbalanced.")]
Spread = Annotated[list[str] | None, typer.Option(metavar="NAME=SD", help="Between people, around --set. Repeatable.")]
SessionSpread = Annotated[list[str] | None, typer.Option(metavar="NAME=SD", help="Between one person's sessions.")]
Shift = Annotated[
    list[str] | None, typer.Option(metavar="LEVEL:NAME=AMOUNT", help="Added in a group, treatment or session.")
]


def explained(error: BaseException) -> ChoicelabError | None:
    """In words for a user; None for a fault of our own."""
    from ..experiments.lab_files import blame

    if isinstance(error, ChoicelabError):
        return error
    if isinstance(error, OSError):
        cause = f"{error.filename2 or error.filename or 'A file'}: {error.strerror or error}"
        return ChoicelabError(f"{cause}. Check the path and the disk, and close any program that has the file open.")
    return ChoicelabError(cause) if (cause := blame(error)) else None


def assignments(items: Iterable[str] | None) -> dict[str, float]:
    try:
        return {name.strip(): float(value) for name, value in (item.split("=") for item in items or [])}
    except ValueError:
        raise ChoicelabError(f"Write each parameter as NAME=VALUE, such as lapse=0.02, not {items}.") from None


def pairs(flag: str, items: Iterable[str] | None) -> dict[str, str]:
    found = {name.strip(): value.strip() for name, _, value in (item.partition("=") for item in items or [])}
    if len(found) < len(list(items or [])) or not all(found.values()):
        raise ChoicelabError(f"Write each {flag} as NAME=VALUE, and give each name once.")
    return found


def cohort_options(
    groups: str | None,
    sessions: str | None,
    spread: list[str] | None,
    session_spread: list[str] | None,
    shift: list[str] | None,
) -> dict[str, object]:
    """Those that were given of a simulated study's options."""
    shifts: dict[str, dict[str, float]] = {}
    for level, colon, change in (item.partition(":") for item in shift or []):
        if not colon:
            raise ChoicelabError(f"Write --shift as LEVEL:NAME=AMOUNT, such as patient:lapse=0.05, not {level}.")
        shifts.setdefault(level.strip(), {}).update(assignments([change]))
    options = {"groups": groups, "sessions": sessions, "shifts": shifts}
    options |= {"spreads": assignments(spread), "session_spreads": assignments(session_spread)}
    return {name: value for name, value in options.items() if value}


def own_options(items: Iterable[str] | None, **flags: object) -> dict[str, object]:
    """The options that only some tasks take: those with a flag of their own, and any given with --option."""
    options = {name: value for name, value in flags.items() if value is not False and value is not None and value != {}}
    for name, equals, value in (item.partition("=") for item in items or []):
        if not equals:
            raise ChoicelabError(f"Write --option {name} as NAME=VALUE.")
        if (name := name.strip().replace("-", "_")) in options:
            raise ChoicelabError(f"{name} is given twice. Drop one of them.")
        options[name] = value.strip()
    return options


def listed(items: Iterable[str] | None) -> list[str]:
    """An option that may be repeated, or hold several names apart by commas."""
    return [name for item in items or [] for name in item.split(",") if name]


def recorded(context: typer.Context) -> dict[str, object]:
    """A command's arguments for provenance.json, with those that name a place as paths, whose folders it drops."""
    arguments: dict[str, object] = {name: value for name, value in context.params.items() if name != "paths"}
    for name in ("out", "config", "path", "study"):
        if arguments.get(name):
            arguments[name] = Path(str(arguments[name]))
    return arguments


def summary_table(title: str, lines: Mapping[str, str]) -> "Table":
    from rich.table import Table
    from rich.text import Text

    table = Table(title=Text(title), show_header=False, min_width=len(title))
    for label, value in lines.items():
        table.add_row(Text(label), Text(value))
    return table


def show(table: "pd.DataFrame") -> None:
    print(table.to_string(index=False, float_format=lambda x: f"{x:.4g}", na_rep=""))
