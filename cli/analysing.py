"""Commands for data."""

from pathlib import Path
from typing import Annotated

import typer

from ..stimuli.errors import ChoicelabError
from . import shared, task_flags
from .shared import (
    Config,
    Effort,
    Exclude,
    FreshSeed,
    Include,
    Jobs,
    Models,
    Option,
    Out,
    Scheduler,
    Seed,
    Set,
    Sources,
    TaskFiles,
    assignments,
    listed,
    own_options,
    pairs,
    recorded,
    show,
)
from .task_flags import Task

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
    groups: shared.Groups = None,
    sessions: shared.Sessions = None,
    spread: shared.Spread = None,
    session_spread: shared.SessionSpread = None,
    shift: shared.Shift = None,
    config: Config = None,
    seed: FreshSeed = None,
) -> None:
    """Write sessions played by a model. Parameters that are not set are drawn for each person, and recorded."""
    from ..analysis.catalogue import find_task
    from ..experiments.cohort import Cohort, write_study
    from ..records.writer import new_seed

    declared, seed = find_task(task), new_seed() if seed is None else seed
    settings = declared.load_settings(config)
    options = shared.cohort_options(groups, sessions, spread, session_spread, shift)
    cohort = Cohort.of(options | {"values": assignments(values)})
    files = write_study(
        declared, settings, cohort.draw(settings, declared.find_model(model), participants, seed), out, seed
    )
    print(f"Wrote {len(files)} session(s) to {out}, with seed {seed}.")


@app.command("import")
def import_(
    task: Task,
    files: list[Path],
    out: Out,
    participant: Annotated[str | None, typer.Option(help="By default from that column, or the file's name.")] = None,
    column: Annotated[list[str] | None, typer.Option(metavar="OURS=THEIRS", help="Map a column. Repeatable.")] = None,
    values: Annotated[
        list[str] | None, typer.Option("--set", metavar="OURS=VALUE", help="For a column that they lack.")
    ] = None,
    config: Config = None,
) -> None:
    """Convert other tables of a task's trials into sessions. Columns that are not the task's are kept."""
    from ..analysis.catalogue import find_task
    from ..analysis.output.words import count
    from ..records.finding import matches
    from ..records.importing import Source, import_files

    declared = find_task(task)
    if declared.importer is None:
        raise ChoicelabError(f"Task {declared.name} declares no importer, so there is no format to convert from.")
    given = declared.load_settings(config) if config else None, pairs("--column", column), pairs("--set", values)
    sources = [Source(path, *given) for typed in files for path in matches(typed)]
    written = import_files(declared, declared.importer, sources, out, participant)
    people = list(dict.fromkeys(path.name.removeprefix("sub-").rpartition("_ses-")[0] for path in written))
    print(
        f"Wrote {count(len(written), 'session')} of {count(len(people), 'participant')} to {out}: {', '.join(people)}."
    )


def _fit_or_analyze(
    context: typer.Context,
    paths: Sources,
    out: Out,
    task: TaskFiles = None,
    models: Models = None,
    predict: Annotated[
        str | None, typer.Option(help="The model for predictions.csv; by default each one's best.")
    ] = None,
    by: Annotated[str | None, typer.Option(help="Fit each level of this column apart.")] = None,
    effects: Annotated[list[str] | None, typer.Option(help='Such as "discount ~ group + age". Repeatable.')] = None,
    no_hierarchy: Annotated[bool, typer.Option("--no-hierarchy", help="Fit each person alone.")] = False,
    formula: Annotated[str | None, typer.Option(help='For analyze: terms such as "block * group".')] = None,
    fix: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="Hold a parameter. Repeatable.")] = None,
    held_out: Annotated[bool, typer.Option("--held-out", help="Also score the last quarter of blocks.")] = False,
    pool: Annotated[bool, typer.Option("--pool", help="Pool sessions whose designs differ.")] = False,
    include: Include = None,
    exclude: Exclude = None,
    leave_out: Annotated[
        str | None, typer.Option(help='Trials that only teach the models, such as "rt < 0.2".')
    ] = None,
    likelihood: task_flags.Likelihood = None,
    as_published: task_flags.AsPublished = False,
    loss: task_flags.Loss = None,
    true_kappa: task_flags.TrueKappa = False,
    option: Option = None,
    effort: Effort = "standard",
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    from ..analysis import load
    from ..analysis.analyzing import analysis_results, fit_results
    from ..analysis.options import Options, given
    from ..analysis.output.folder import prepare_folder
    from ..analysis.trials import left_out_where
    from ..analysis.work import cluster

    command = str(context.info_name)
    if formula and command == "fit":
        raise ChoicelabError("--formula belongs to `choicelab analyze`.")
    common = {"by": by, "fix": assignments(fix), "held_out": held_out, "pool": pool, "effort": effort, "seed": seed}
    options = Options.of(given(common | {"effects": effects, "hierarchy": not no_hierarchy, "jobs": jobs}), command)
    own = own_options(option, likelihood=likelihood, as_published=as_published, loss=loss, true_kappa=true_kappa)
    trials = load(paths, task=task, include=listed(include), exclude=listed(exclude))
    trials = left_out_where(trials, leave_out) if leave_out else trials
    prepare_folder(out, command)  # one that cannot be used should not cost the wait
    with cluster(scheduler):
        if command == "analyze":
            results = analysis_results(trials, models, formula, predict, options, own)
            lines = [*results.sentences, f"Report: {out / 'report.html'}"]
        else:
            results, notes = fit_results(trials, models, predict, options, own)
            if len(results.comparison):
                show(results.comparison.query("wins > 0").drop(columns="failed", errors="ignore"))
            lines = [*trials.attrs["notes"], *notes, *results.sentences, f"Tables: {out}"]
    results.record(command, recorded(context) | options.model_dump(), trials.attrs["inputs"])
    results.save(out)
    print(*lines, sep="\n")


app.command("fit", help="Fit and compare models: all the tables but the regressions, and no report.")(_fit_or_analyze)
app.command("analyze", help="Fit, regress and write report.html, with its tables and figures.")(_fit_or_analyze)


@exporting.command()
def bids(paths: Sources, out: Out, task: TaskFiles = None, include: Include = None, exclude: Exclude = None) -> None:
    """Write a behavioural BIDS data set."""
    from ..analysis.catalogue import known_task
    from ..analysis.trials import read
    from ..records.bids import export_bids

    trials = read(paths, task, include=listed(include), exclude=listed(exclude), practice=True)
    private = export_bids(trials, known_task, out)
    print(f"Wrote {trials['session_id'].nunique()} session(s) to {out}.", *trials.attrs["notes"], sep="\n")
    if private:
        print(f"Left out, since they could identify people: {', '.join(private)}.")
