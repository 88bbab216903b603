"""A whole analysis: fits, regressions, predictions, and each task's sections."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import cast

import pandas as pd

from ..experiments.experiment import ModelNames
from ..stimuli.errors import ChoicelabError
from .fits_table import NESTED, parameters
from .fitting import PROFILED_BY_ANALYZE, PROFILED_BY_FIT, Fitted, best_of, fit_request, table_of, with_intervals
from .group_table import group
from .inference.comparison import compare
from .options import Effort, Options, given
from .output.blocks import Block, Finding, Heading, Table
from .output.results import Results
from .output.words import listing
from .predicting import Predictor, prediction_table
from .regressing import regress_task, stacked
from .request import Request, requests
from .sections import behaviour, checks, methods, models, participants, population, regressions, summary
from .study import Study

_MOST_REASONS = 4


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
        yield from population.findings(study)
        yield from models.verdicts(study)
    for question, reason in study.request.caveats:
        yield Finding(question, "", reason, caveat=True)


def _behaviour(study: Study) -> Iterator[Block]:
    yield from regressions.regressions(study)
    if len(study.usable):
        for section in (behaviour.learning_curves,) if study.task.behaviour is None else study.task.behaviour:
            yield from section(study)
        yield from behaviour.curves_by_group(study)


def _models(study: Study) -> Iterator[Block]:
    task = study.task
    yield from _answers(study)
    if study.fitted:
        yield from models.comparison(study)
        for section in (checks.predictive_checks,) if task.model_checks is None else task.model_checks:
            yield from section(study)
        yield from population.estimates(study)
        yield from models.estimates(study)
    else:
        sentence = " ".join(["No model was fitted.", *study.request.notes[:_MOST_REASONS]])
        yield Finding(task.model_question, "undecided", sentence, "Which model describes the data best?")


def _split(blocks: Iterable[Block]) -> tuple[list[Finding], list[Block]]:
    """The findings, with what weakens them after them; and the rest."""
    blocks = list(blocks)
    findings = sorted((block for block in blocks if isinstance(block, Finding)), key=lambda finding: finding.caveat)
    return findings, [block for block in blocks if not isinstance(block, Finding)]


def _sections(study: Study, notes: Sequence[str], absent: Mapping[str, Sequence[str]]) -> list[Block]:
    (who, data), (done, curves) = _split(participants.included(study, notes, absent)), _split(_behaviour(study))
    answers, fits = _split(_models(study))
    text = [*summary.results(study, who, answers), *methods.methods(study)]
    return [*who, *answers, *done, *text, *data, *curves, *fits]


def _title(asked: Sequence[Request]) -> str:
    return listing(r.task.title_of(r.trials) if r.task.title_of else r.task.title for r in asked)


def fit_results(
    trials: pd.DataFrame, models: ModelNames, predict: str | None, options: Options, own: Mapping[str, object]
) -> tuple[Results, list[str]]:
    """The tables of `choicelab fit`, and notes on what could not be fitted."""
    asked = requests(trials, models, options, own)
    _check_predicted(asked, predict)
    results, fitted = Results(_title(asked)), {r: with_intervals(r, fit_request(r), PROFILED_BY_FIT) for r in asked}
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
    regressed = {r: regress_task(r.task, r.trials, formula, r.own, notes[r]) for r in asked}
    fitted = {request: with_intervals(request, fit_request(request), PROFILED_BY_ANALYZE) for request in asked}

    results = Results(_title(asked))
    _add_fits(results, fitted, predict)
    results.add([Table(stacked(list(regressed.values())), "regressions", shown=False)])
    for request in asked:
        task, study = request.task, Study(request, fitted[request], regressed[request], formula or "")
        blocks = _sections(
            study, [*trials.attrs.get("notes", []), *request.notes, *notes[request]], trials.attrs.get("absent", {})
        )
        if len(asked) > 1:
            first, title = cast(Finding, blocks[0]), _title([request])
            blocks[:1] = Heading(title, level=2), replace(first, sentence=f"{title}. {first.sentence}")
        results.add(blocks, task.name, prefix=f"{task.name}-")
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
    'The data are 1,800 trials from 3 participants, in 3 sessions. These data are simulated.'
    >>> results.figure("clicks-accuracy").axes[0].get_ylabel()
    'Accuracy'
    """
    shared = {"by": by, "fix": fix, "held_out": held_out, "pool": pool, "effort": effort, "seed": seed, "jobs": jobs}
    options = Options.of(given(shared) | {"effects": effects, "hierarchy": hierarchy, "keep": keep}, "fitting")
    return analysis_results(trials, models, formula, predict, options, own)
