"""Commands that redo the papers behind our own tasks."""

from pathlib import Path
from typing import Annotated

import typer

from .shared import Out, Seed, recorded

app = typer.Typer()
reproducing = typer.Typer(help="Redo a paper's figures and numbers.")
app.add_typer(reproducing, name="reproduce")

Quick = Annotated[bool, typer.Option("--quick", help="A small version, with more Monte Carlo error.")]


@reproducing.command("clicks")
def reproduce_clicks(context: typer.Context, out: Out, quick: Quick = False, seed: Seed = 0) -> None:
    """Figures 1 to 6 of Radillo and others (2019)."""
    from ..analysis.clicks.paper import reproduce

    results = reproduce(quick, seed)
    results.record("reproduce clicks", recorded(context))
    print(f"Report: {results.save(out) / 'report.html'}")


@reproducing.command("canoe")
def reproduce_canoe(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="The folder that holds the authors' Canoe_A.csv and Canoe_B.csv.")],
    out: Out,
    quick: Quick = False,
    seed: Seed = 0,
) -> None:
    """The figures, tables and tests of Khodadadi, Fakhari and Busemeyer (2017)."""
    from ..analysis.canoe.paper import published_files, reproduce
    from ..records.tables import hashes

    results = reproduce(path, quick, seed)
    results.record("reproduce canoe", recorded(context), hashes(published_files(path).values()))
    print(f"Report: {results.save(out) / 'report.html'}")
