"""Arguments and printing that several commands share."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..stimuli.errors import ChoicelabError

if TYPE_CHECKING:
    import pandas as pd
    from rich.table import Table

Task = Annotated[str, typer.Argument(help="A built-in task's name, or your own task's .py file.")]
TaskFiles = Annotated[list[Path] | None, typer.Option(help="The .py file of your own task. Repeatable.")]
Sources = Annotated[list[Path], typer.Argument(help="Session files, or folders of them.")]
Out = Annotated[Path, typer.Option(help="The folder to write to.")]
Config = Annotated[Path | None, typer.Option(help="A settings file; `choicelab config TASK` prints one.")]
Seed = Annotated[int, typer.Option(min=0, max=10**9, help="The same seed gives the same result.")]
FreshSeed = Annotated[int | None, typer.Option(min=0, max=10**9, help="By default a fresh one, which is recorded.")]
Models = Annotated[str | None, typer.Option(help="Names or .py files, apart by commas; `default` is the usual set.")]
Likelihood = Annotated[str | None, typer.Option(help="position or first-passage (the default, given paths).")]
Effort = Annotated[str, typer.Option(help="quick, standard or thorough.")]
Include = Annotated[list[str] | None, typer.Option(help="Also take in pilot or simulated sessions.")]
Exclude = Annotated[list[str] | None, typer.Option(help="Participant IDs to leave out, apart by commas.")]
Scheduler = Annotated[str | None, typer.Option(help="The address of a Dask scheduler to do the work.")]
Set = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Set a parameter. Repeatable.")]


def assignments(items: Iterable[str] | None) -> dict[str, float]:
    try:
        return {name.strip(): float(value) for name, value in (item.split("=") for item in items or [])}
    except ValueError:
        raise ChoicelabError(f"Write each parameter as NAME=VALUE, such as lapse=0.02, not {items}.") from None


def listed(items: Iterable[str] | None) -> list[str]:
    """An option that may be repeated, or hold several names apart by commas."""
    return [name for item in items or [] for name in item.split(",") if name]


def selection(include: list[str] | None, exclude: list[str] | None) -> dict[str, Any]:
    named = {"include": include, "exclude": exclude}
    return {key: [name for item in items or [] for name in item.split(",") if name] for key, items in named.items()}


def summary_table(title: str, lines: Mapping[str, str]) -> "Table":
    from rich.table import Table
    from rich.text import Text

    table = Table(title=Text(title), show_header=False, min_width=len(title))
    for label, value in lines.items():
        table.add_row(Text(label), Text(value))
    return table


def show(table: "pd.DataFrame") -> None:
    print(table.to_string(index=False, float_format=lambda x: f"{x:.4g}", na_rep=""))
