"""A whole analysis: fits, regressions, predictions, and each task's sections."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from ..experiments.experiment import ModelNames
from ..stimuli.errors import ChoicelabError
from .fits_table import NESTED, parameters
from .fitting import Fitted, best_of, fit_request, table_of, with_intervals
from .group_table import group
from .inference.comparison import compare
from .options import Effort, Options, given
from .output.blocks import Block, Finding, Heading, Table
from .output.results import Results
from .predicting import Predictor, prediction_table
from .regressing import regress_task, stacked
from .request import Request, requests
from .sections import behaviour, checks, methods, models, participants, population
from .study import Study


def fit_tables(fits: pd.DataFrame, folder: str = "") -> Iterator[Table]:
    yield Table(fits.drop(columns=NESTED), f"{folder}fits", shown=False)
    yield Table(parameters(fits), f"{folder}parameters", shown=False)
    yield Table(compare(fits), f"{folder}comparison", shown=False)
    if len(population := group(fits)):
        yield Table(population, f"{folder}group", shown=False)


def _check_predicted(asked: Sequence[Request], name: str | None) -> None:
    names = [model.name for request in asked for model in request.models]
    if name is not None and name not in names:
        raise ChoicelabError(f"--predict takes the name of a model that is fitted: {', '.join(dict.fromkeys(names))}.")


def _add_fits(results: Results, fitted: Mapping[Request, Sequence[Fitted]], predicted: str | None) -> None:
    """A task that has no model of the `predicted` name gets each participant's best."""
    chosen = []
    for own in fitted.values():
        chosen += [each for each in own if each.model.name == predicted] or best_of(own)
    predictions = prediction_table(Predictor(each.unit, each.problem, each.values) for each in chosen)
    results.meanings, results.fitted = predictions.attrs["columns"], table_of(fitted)
    results.add([*fit_tables(results.fitted), Table(predictions, "predictions", shown=False)])


def _answers(study: Study) -> Iterator[Block]:
    for section in study.task.questions:
        yield from section(study)
    if study.fitted:
        yield from models.verdicts(study)
        yield from population.findings(study)


def _sections(study: Study, notes: Sequence[str]) -> Iterator[Block]:
    task = study.task
    yield from participants.included(study, notes)
    yield from _answers(study)
    if len(study.usable):
        for section in (behaviour.learning_curves,) if task.behaviour is None else task.behaviour:
            yield from section(study)
        yield from behaviour.curves_by_group(study)
    yield from behaviour.regressions(study)
    for reason in study.request.dropped:
        yield Finding("models left out", "", reason)
    if study.fitted:
        yield from models.comparison(study)
        for section in (checks.predictive_checks,) if task.model_checks is None else task.model_checks:
            yield from section(study)
        yield from population.estimates(study)
        yield from models.estimates(study)
    else:
        yield Finding(task.model_question, "undecided", " ".join(["No model was fitted.", *study.request.notes[:1]]))
    yield from methods.methods(study)


def _title(asked: Sequence[Request]) -> str:
    return " and ".join(request.task.title for request in asked)


def fit_results(
    trials: pd.DataFrame, models: ModelNames, predict: str | None, options: Options, own: Mapping[str, object]
) -> tuple[Results, list[str]]:
    """The tables of `choicelab fit`, and notes on what could not be fitted."""
    asked = requests(trials, models, options, own)
    _check_predicted(asked, predict)
    results, fitted = Results(_title(asked)), {request: fit_request(request) for request in asked}
    notes = [note for request in asked for note in request.notes]
    if not any(fitted.values()):
        raise ChoicelabError(" ".join(notes))
    _add_fits(results, fitted, predict)
    for request in asked:
        answers = _answers(Study(request, fitted[request]))
        results.add([block for block in answers if isinstance(block, Finding)], request.task.name)
    return results, notes


def answers_to(trials: pd.DataFrame, models: ModelNames, options: Options, *, fitted: bool = True) -> dict[str, str]:
    """One task's questions with their answers, and nothing else. Those that need no fits can go without them."""
    (request,) = requests(trials, models, options, {})
    blocks = _answers(Study(request, fit_request(request) if fitted else []))
    return {block.question: block.answer for block in blocks if isinstance(block, Finding)}


def analysis_results(
    trials: pd.DataFrame,
    models: ModelNames,
    formula: str | None,
    predict: str | None,
    options: Options,
    own: Mapping[str, object],
) -> Results:
    asked = requests(trials, models, options, own, formula)
    _check_predicted(asked, predict)
    # Regressions come first: a mistyped formula should not cost the wait for the fits.
    notes: dict[Request, list[str]] = {request: [] for request in asked}
    regressions = {r: regress_task(r.task, r.trials, formula, r.own, notes[r]) for r in asked}
    fitted = {request: with_intervals(request, fit_request(request)) for request in asked}

    results = Results(_title(asked))
    _add_fits(results, fitted, predict)
    results.add([Table(stacked(list(regressions.values())), "regressions", shown=False)])
    for request in asked:
        task, study = request.task, Study(request, fitted[request], regressions[request])
        blocks = list(_sections(study, [*trials.attrs.get("notes", []), *request.notes, *notes[request]]))
        if len(asked) > 1:
            at, first = next((at, block) for at, block in enumerate(blocks) if isinstance(block, Finding))
            blocks[at] = replace(first, sentence=f"{task.title}. {first.sentence}")
        heading = Heading(task.title if len(asked) > 1 else "The evidence", level=2)
        results.add([heading, *blocks], task.name, prefix=f"{task.name}-")
    recorded = {"models": models, "formula": formula, "predict": predict} | options.model_dump() | dict(own)
    results.record("analyze", recorded, trials.attrs.get("inputs"))
    return results


def analyze(
    trials: pd.DataFrame,
    models: ModelNames = None,
    *,
    formula: str | None = None,
    predict: str | None = None,
    by: str | None = None,
    effects: str | Sequence[str] = (),
    hierarchy: bool = True,
    fix: Mapping[str, float] | None = None,
    held_out: bool = False,
    pool: bool = False,
    effort: Effort = "standard",
    seed: int = 0,
    jobs: int | None = None,
    keep: bool = True,
    **own: object,
) -> Results:
    """All that `choicelab analyze` finds, in memory. `predict` names the model for the table of predictions, and
    `formula` is as in `regress`. The rest is as in `fit`.

    >>> from choicelab.analysis import simulate
    >>> results = analyze(simulate("clicks", "linear", 3, seed=1), "linear")
    >>> results.sentences[0]
    '3 participant(s) gave 1,800 trials in 3 session(s). These data are simulated.'
    >>> results.figure("clicks-accuracy").axes[0].get_ylabel()
    'Accuracy'
    """
    shared = {"by": by, "fix": fix, "held_out": held_out, "pool": pool, "effort": effort, "seed": seed, "jobs": jobs}
    options = Options.of(given(shared) | {"effects": effects, "hierarchy": hierarchy, "keep": keep}, "fitting")
    return analysis_results(trials, models, formula, predict, options, own)
