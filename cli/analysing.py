"""Commands for data."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ..stimuli.errors import ChoicelabError
from .shared import (
    Config,
    Effort,
    Exclude,
    FreshSeed,
    Include,
    Likelihood,
    Models,
    Out,
    Scheduler,
    Seed,
    Set,
    Sources,
    Task,
    TaskFiles,
    assignments,
    listed,
    selection,
    show,
)

app = typer.Typer()
exporting = typer.Typer(help="Write sessions in another format.")
app.add_typer(exporting, name="export")


@app.command()
def demo(out: Out = Path("choicelab-demo"), seed: Seed = 0) -> None:
    """Show the whole job: short sessions, a small simulated study, and its report."""
    from ..analysis.demo import demo as run_demo

    for step in run_demo(out, seed):
        print(step, flush=True)


@app.command()
def simulate(
    task: Task,
    model: Annotated[str, typer.Option(help="A model's name or .py file.")],
    out: Out,
    participants: Annotated[int, typer.Option(min=1, max=100_000)] = 1,
    values: Set = None,
    config: Config = None,
    seed: FreshSeed = None,
) -> None:
    """Write sessions played by a model. Parameters that are not set are drawn for each person, and recorded."""
    from ..analysis.catalogue import find_task
    from ..experiments.agents import draw_people, write_people
    from ..records.writer import new_seed

    declared, seed = find_task(task), new_seed() if seed is None else seed
    settings = declared.load_settings(config)
    people = draw_people(settings, declared.find_model(model), participants, seed, assignments(values))
    files = write_people(declared, settings, people, out, seed)
    print(f"Wrote {len(files)} session(s) to {out}, with seed {seed}.")


@app.command("import")
def import_(
    task: Task,
    files: list[Path],
    out: Out,
    participant: Annotated[str | None, typer.Option(help="By default taken from the file.")] = None,
) -> None:
    """Convert files in a task's published formats into sessions."""
    from ..analysis.catalogue import find_task
    from ..records.importing import import_files

    declared = find_task(task)
    if declared.importer is None:
        raise ChoicelabError(f"Task {declared.name} declares no importer, so there is no format to convert from.")
    print(f"Wrote {len(import_files(declared, declared.importer, files, out, participant))} session(s) to {out}.")


def _fit_or_analyze(
    context: typer.Context,
    paths: Sources,
    out: Out,
    models: Models = None,
    by: Annotated[str | None, typer.Option(help="Fit each level of this column apart.")] = None,
    likelihood: Likelihood = None,
    as_published: Annotated[bool, typer.Option("--as-published", help="The canoe paper's own method.")] = False,
    formula: Annotated[str | None, typer.Option(help='For analyze: terms such as "block * hard + group".')] = None,
    fix: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Hold a parameter. Repeatable.")] = None,
    loss: Annotated[str, typer.Option(help="Clicks only: zero-one shows that loss's bias.")] = "likelihood",
    held_out: Annotated[bool, typer.Option("--held-out", help="Also score the last quarter of blocks.")] = False,
    pool: Annotated[bool, typer.Option("--pool", help="Pool sessions whose designs differ.")] = False,
    include: Include = None,
    exclude: Exclude = None,
    effort: Effort = "standard",
    seed: Seed = 0,
    jobs: Annotated[int | None, typer.Option(min=1, help="Cores to use; by default all.")] = None,
    scheduler: Scheduler = None,
) -> None:
    from ..analysis import fit, load
    from ..analysis.results import write_fits, write_provenance
    from ..analysis.work import cluster

    command, chosen = str(context.info_name), selection(include, exclude)
    if formula and command == "fit":
        raise ChoicelabError("--formula belongs to `choicelab analyze`.")
    options: dict[str, Any] = {"models": models, "by": by, "likelihood": likelihood, "as_published": as_published}
    options |= {"fix": assignments(fix), "loss": loss, "held_out": held_out, "pool": pool}
    options |= {"effort": effort, "seed": seed, "jobs": jobs or -1}
    trials = load(paths, **chosen)
    out.mkdir(parents=True, exist_ok=True)
    with cluster(scheduler):
        if command == "analyze":
            from ..analysis.report import analyze

            print(*analyze(trials, out, formula=formula, **options), f"Report: {out / 'report.html'}", sep="\n")
        else:
            fits = fit(trials, **options)
            if fits.empty:
                raise ChoicelabError(" ".join(fits.attrs["notes"]))
            comparison = write_fits(out, fits)
            show(comparison[comparison["wins"] > 0])
            print(*trials.attrs["notes"], *fits.attrs["notes"], f"Tables: {out}", sep="\n")
    write_provenance(out, command, options | chosen | {"formula": formula}, trials.attrs["inputs"])


app.command("fit", help="Fit and compare models: fits.csv, parameters.csv and comparison.csv.")(_fit_or_analyze)
app.command("analyze", help="Fit, regress and write report.html, with its tables and figures.")(_fit_or_analyze)


@exporting.command()
def bids(paths: Sources, out: Out, task: TaskFiles = None, include: Include = None, exclude: Exclude = None) -> None:
    """Write a behavioural BIDS data set."""
    from ..analysis.catalogue import find_tasks, known_task
    from ..records.bids import export_bids

    find_tasks(task)
    count = export_bids(paths, known_task, out, include=listed(include), exclude=listed(exclude))
    print(f"Wrote {count} session(s) to {out}.")
