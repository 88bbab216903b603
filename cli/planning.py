"""Commands for planning and checking a study."""

from pathlib import Path
from typing import Annotated

import typer

from ..stimuli.errors import ChoicelabError
from . import shared, task_flags
from .shared import (
    Config,
    Effort,
    Models,
    Option,
    Out,
    Scheduler,
    Seed,
    Set,
    assignments,
    own_options,
    recorded,
    show,
)
from .task_flags import Task

app = typer.Typer()


@app.command()
def optimal(
    task: Task,
    config: Config = None,
    nondecision: task_flags.Nondecision = None,
    values: task_flags.Policy = None,
    sigma: task_flags.Sigma = None,
    option: Option = None,
    seed: Seed = 0,
) -> None:
    """Print the best policies and what they earn."""
    from ..analysis.catalogue import find_task

    declared = find_task(task)
    if declared.optimal is None:
        raise ChoicelabError(f"Task {declared.name} declares no optimal policies, so there are none to print.")
    options = own_options(option, nondecision=nondecision, set=assignments(values), sigma=sigma)
    asked, settings = declared.optimal.of(options, f"task {declared.name}"), declared.load_settings(config)
    table = asked.table(settings, seed)
    show(table.drop(columns="values", errors="ignore"))
    if "values" in table:  # too long for a column
        print("", *(f"{row.policy}: {row.values}" for row in table.itertuples() if row.values), sep="\n")
    print(*asked.remarks(settings), f"Seed {seed}.", sep="\n")


@app.command()
def design(
    context: typer.Context,
    task: Task,
    out: Out = Path("choicelab-design"),
    config: Config = None,
    model: Annotated[str | None, typer.Option(help="Find the study's size, if people follow this model.")] = None,
    models: Annotated[str | None, typer.Option(help="Its rivals; by default the usual set.")] = None,
    effect: Annotated[str | None, typer.Option(help="Power for a regression term instead: rt~block.")] = None,
    formula: Annotated[str | None, typer.Option(help="The terms of that regression, if not the usual ones.")] = None,
    effects: Annotated[list[str] | None, typer.Option(help='Power for these instead: "discount ~ group".')] = None,
    question: Annotated[str | None, typer.Option(help="Power for a finding instead: rule=reward.")] = None,
    participants: Annotated[int | None, typer.Option(help="For --question: the people in a study.")] = None,
    studies: Annotated[int | None, typer.Option(help="For --question: how many to simulate; 20 by default.")] = None,
    power: Annotated[float | None, typer.Option(help="The power wanted; 0.8 by default.")] = None,
    pool: Annotated[int | None, typer.Option(help="People to simulate. More give a narrower interval.")] = None,
    values: Set = None,
    groups: shared.Groups = None,
    sessions: shared.Sessions = None,
    spread: shared.Spread = None,
    session_spread: shared.SessionSpread = None,
    shift: shared.Shift = None,
    effort: Effort = None,
    snr: task_flags.Snr = None,
    accuracy: task_flags.Accuracy = None,
    kappa: task_flags.Kappa = None,
    probes: task_flags.Probes = False,
    sigma: task_flags.Sigma = None,
    option: Option = None,
    seed: Seed = 0,
) -> None:
    """Choose a study's size or a task's stimuli, and write the settings file."""
    from ..analysis.catalogue import find_task
    from ..analysis.output.folder import prepare_folder
    from ..analysis.planning.design import design as answer

    declared = find_task(task)
    of_task = {"snr": snr, "accuracy": accuracy, "kappa": kappa, "probes": probes, "sigma": sigma}
    of_size = {"model": model, "models": models, "effect": effect, "power": power, "pool": pool, "effort": effort}
    of_size |= {"formula": formula, "effects": effects or None, "question": question}
    of_size |= {"participants": participants, "studies": studies, "set": assignments(values)}
    of_size |= shared.cohort_options(groups, sessions, spread, session_spread, shift)
    options = own_options(option, **of_task, **of_size)
    if config and config.resolve() == (out / "settings.toml").resolve():
        raise ChoicelabError(f"The new settings would replace {config}. Choose another --out.")
    prepare_folder(out, "design", ["report.html", "settings.toml"])
    results, settings = answer(declared, declared.load_settings(config), options, seed)
    results.record("design", recorded(context) | {"settings": settings})
    results.save(out, {"settings.toml": settings.toml().encode()})
    print(*results.sentences, f"Report: {out / 'report.html'}", f"Settings: {out / 'settings.toml'}", sep="\n")


@app.command()
def recover(
    context: typer.Context,
    task: Task,
    out: Out = Path("choicelab-recovery"),
    config: Config = None,
    models: Models = None,
    participants: Annotated[int, typer.Option(min=1, max=5000, help="People to simulate from each model.")] = 10,
    studies: Annotated[int | None, typer.Option(min=1, max=1000, help="Analyse so many whole studies of each.")] = None,
    study: Annotated[Path | None, typer.Option("--from", help="A result folder whose fits are the people.")] = None,
    values: Set = None,
    likelihood: task_flags.Likelihood = None,
    option: Option = None,
    effort: Effort = "standard",
    seed: Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Simulate known models, fit them, and show which models and parameters come back."""
    from ..analysis.catalogue import find_task
    from ..analysis.options import Options
    from ..analysis.output.folder import prepare_folder
    from ..analysis.planning.recovery import recover as run_recovery
    from ..analysis.work import cluster
    from ..records.tables import hashes

    declared, options = find_task(task), Options.of({"effort": effort, "seed": seed, "jobs": jobs or -1}, "recover")
    settings, own = declared.load_settings(config), own_options(option, likelihood=likelihood)
    prepare_folder(out, "recover")
    with cluster(scheduler):
        results = run_recovery(
            declared, settings, models, participants, assignments(values), study, options, own, studies
        )
    inputs = hashes([study / "parameters.csv"] if study else [])
    results.record("recover", recorded(context) | {"settings": settings}, inputs)
    print(*results.sentences, f"Report: {results.save(out) / 'report.html'}", sep="\n")
