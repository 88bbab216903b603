"""Commands for planning and checking a study."""

import math
from pathlib import Path
from typing import Annotated

import typer

from ..stimuli.errors import ChoicelabError
from .shared import Config, Effort, Likelihood, Models, Out, Scheduler, Seed, Set, Task, assignments, show

app = typer.Typer()
reproducing = typer.Typer(help="Redo a paper's figures and numbers.")
app.add_typer(reproducing, name="reproduce")

Sigma = Annotated[float, typer.Option(min=0, max=10, help="Clicks: the observer's sensory noise.")]
Quick = Annotated[bool, typer.Option("--quick", help="A small version, with more Monte Carlo error.")]


@app.command()
def optimal(
    task: Task,
    config: Config = None,
    nondecision: Annotated[float, typer.Option(min=0, max=5, help="Canoe: seconds from decision to key.")] = 0.0,
    values: Set = None,
    sigma: Sigma = 0.0,
    seed: Seed = 0,
) -> None:
    """Print the best policies and what they earn. In the canoe task, --set height=135 adds a policy of your own."""
    from ..analysis.lookup import load_settings
    from ..analysis.optimal import canoe_optima, clicks_optima

    settings = load_settings(task, config)
    if task == "clicks":
        show(clicks_optima(settings, sigma, seed))
    else:
        table = canoe_optima(settings, nondecision, assignments(values), seed)
        show(table.drop(columns="values"))
        print("", *(f"{row.policy}: {row.values}" for row in table.itertuples() if row.values), sep="\n")
    print(f"Seed {seed}.")


@app.command()
def design(
    context: typer.Context,
    task: Task,
    out: Out = Path("choicelab-design"),
    config: Config = None,
    snr: Annotated[float | None, typer.Option(min=0.01, help="Clicks: find the rates with this S.")] = None,
    accuracy: Annotated[float | None, typer.Option(help="Clicks: find the rates with this accuracy.")] = None,
    kappa: Annotated[float, typer.Option(min=0.05, max=8, help="Clicks: log(high/low) for those rates.")] = math.log(4),
    probes: Annotated[
        bool, typer.Option("--probes", help="Clicks: find trials that tell the observers apart.")
    ] = False,
    sigma: Sigma = 1.0,
    model: Annotated[str | None, typer.Option(help="Find the study's size, if people follow this model.")] = None,
    models: Annotated[str | None, typer.Option(help="Its rivals; by default the usual set.")] = None,
    effect: Annotated[str | None, typer.Option(help="Power for a regression term instead: threshold~block.")] = None,
    power: Annotated[float, typer.Option(min=0.05, max=0.999)] = 0.8,
    pool: Annotated[int, typer.Option(min=4, max=5000, help="People to simulate at each length.")] = 30,
    values: Set = None,
    effort: Effort = "quick",
    seed: Seed = 0,
) -> None:
    """Choose click rates, probe trials or a study's size, and write the settings file."""
    from ..analysis import design as questions
    from ..analysis.catalogue import find_task
    from ..analysis.lookup import find_model, find_models, load_settings
    from ..analysis.options import Options
    from ..analysis.page import Page
    from ..analysis.results import write_provenance

    settings, wants_rates = load_settings(task, config), snr is not None or accuracy is not None
    if (wants_rates or probes) and task != "clicks":
        raise ChoicelabError("--snr, --accuracy and --probes belong to the clicks task.")
    if (snr is not None and accuracy is not None) or (effect and not model):
        raise ChoicelabError("Give --snr or --accuracy but not both, and with --effect the --model that people follow.")
    if not (wants_rates or probes or model):
        raise ChoicelabError(
            "Ask a question: --model MODEL for a study's size or, for clicks, --snr, --accuracy or --probes."
        )
    page = Page(f"Design: {find_task(task).title}", out)
    if wants_rates:
        settings = questions.choose_rates(page, settings, kappa, snr, accuracy, sigma, seed)
    if probes:
        settings = questions.choose_probes(page, settings, sigma, seed)
    if model:
        true = find_model(task, model)
        options = Options([*find_models(task, models), true], effort=effort, seed=seed)
        settings = questions.choose_size(
            page, settings, questions.PowerQuestion(true, assignments(values), effect, power, pool, options)
        )
    print(*page.findings, f"Report: {page.save()}", f"Settings: {out / 'settings.toml'}", sep="\n")
    (out / "settings.toml").write_text(settings.toml(), encoding="utf-8")
    write_provenance(out, "design", context.params | {"settings": settings})


@app.command()
def recover(
    context: typer.Context,
    task: Task,
    out: Out = Path("choicelab-recovery"),
    config: Config = None,
    models: Models = None,
    participants: Annotated[int, typer.Option(min=1, max=5000, help="People to simulate from each model.")] = 10,
    study: Annotated[Path | None, typer.Option("--from", help="A result folder whose fits are the people.")] = None,
    values: Set = None,
    likelihood: Likelihood = None,
    effort: Effort = "standard",
    seed: Seed = 0,
    scheduler: Scheduler = None,
) -> None:
    """Simulate known models, fit them, and show which models and parameters come back."""
    from ..analysis.lookup import load_settings
    from ..analysis.options import Options
    from ..analysis.report.recovery import recover as run_recovery
    from ..analysis.results import write_provenance
    from ..analysis.work import cluster
    from ..records.tables import hashes

    settings, options = load_settings(task, config), Options(models, likelihood, effort=effort, seed=seed)
    with cluster(scheduler):
        findings = run_recovery(settings, participants, out, options, assignments(values), study)
    write_provenance(
        out, "recover", context.params | {"settings": settings}, hashes([study / "parameters.csv"] if study else [])
    )
    print(*findings, f"Report: {out / 'report.html'}", sep="\n")


@reproducing.command("clicks")
def reproduce_clicks(context: typer.Context, out: Out, quick: Quick = False, seed: Seed = 0) -> None:
    """Figures 1 to 6 of Radillo and others (2019)."""
    from ..analysis.reproduce.clicks import reproduce
    from ..analysis.results import write_provenance

    print(f"Report: {reproduce(out, quick, seed)}")
    write_provenance(out, "reproduce clicks", context.params)


@reproducing.command("canoe")
def reproduce_canoe(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="The folder that holds the authors' Canoe_A.csv and Canoe_B.csv.")],
    out: Out,
    quick: Quick = False,
    seed: Seed = 0,
) -> None:
    """The figures, tables and tests of Khodadadi, Fakhari and Busemeyer (2017)."""
    from ..analysis.reproduce.canoe import published_files, reproduce
    from ..analysis.results import write_provenance
    from ..records.tables import hashes

    print(f"Report: {reproduce(path, out, quick, seed)}")
    write_provenance(out, "reproduce canoe", context.params, hashes(published_files(path).values()))
