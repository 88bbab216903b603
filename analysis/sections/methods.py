"""What was done, with its references."""

import tomllib
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from ..inference.regression import INDEPENDENT, PROPORTIONS
from ..output.blocks import Block, Heading, Text
from ..output.words import capital, count, listing
from ..study import Study
from .regressions import name_and_unit
from .terms import Phrasing


def _data(study: Study) -> Iterator[str]:
    task, trials = study.task, study.trials
    yield task.methods(study) if task.methods else f"Participants did this task: {task.title}."
    if (trials["mode"] == "real").all():
        yield "It was presented with PsychoPy (Peirce et al., 2019)."
    yield f"Data were analysed with choicelab {version('choicelab')}, without practice trials. {task.left_out}"
    if left_out := trials["left_out"].sum():
        yield (
            f"The analyst left out {count(left_out, 'trial')} more, which stayed in the sequence that models "
            "learn from."
        )
    if study.options.pool and trials["design"].nunique() > 1:
        yield f"Sessions of {trials['design'].nunique()} designs were pooled."


def _regressions(study: Study) -> Iterator[str]:
    for outcome, own in study.regressions.groupby("outcome", sort=False):
        method, phrasing = own["method"].iloc[0], Phrasing(own["term"], study.usable, study.task.wording)
        kind = "a logistic" if method.startswith("logistic") else "a linear"
        if INDEPENDENT in method:
            how = f"{kind} model that took trials as independent"
        elif "GEE" in method:
            how = f"{kind} GEE with bias-reduced errors (Mancl & DeRouen, 2001)"
        else:
            varying = [term for term in method.partition(": ")[2].split(" + ") if term in phrasing.terms]
            slopes = f" and slopes of {listing(phrasing.nouns(varying))}" if varying else ""
            how = f"a mixed model, by REML, with intercepts{slopes} for each participant (Bates et al., 2015)"
        why = ", since some kinds of trial never varied in outcome" if PROPORTIONS in method else ""
        terms = listing(phrasing.nouns(list(phrasing.terms))) or "a constant"
        yield f"{capital(name_and_unit(study, outcome)[0])} was regressed on {terms} in {how}{why}."
    if (tests := study.regressions["p_holm"].count()) > 1:
        yield f"The p values of these {tests} tests were corrected together (Holm, 1979), and the intervals were not."


def _fits(study: Study) -> Iterator[str]:
    options, request, names = study.options, study.request, study.fits["model"].unique()
    apart = f" and {request.by.replace('_', ' ')}" if request.by else ""
    yield (
        f"The {'model' if len(names) == 1 else 'models'} {listing(names)} {'was' if len(names) == 1 else 'were'} "
        f"fitted to each participant{apart} by {study.best[0].likelihood().method}, from at least "
        f"{count(study.fits['starts'].min(), 'start')} (effort {options.effort}, seed {options.seed})."
    )
    if request.fixed:
        yield f"These were held fixed: {listing(f'{name} = {value:g}' for name, value in request.fixed.items())}."
    if study.populations:
        yield (
            "Each model was also fitted hierarchically, with independent normal populations on a probit scale, by "
            "expectation propagation with importance sampling (Vehtari et al., 2020). Intervals of these fits are "
            "central posterior intervals."
        )
    if study.populations and request.effects:
        yield (
            f"The population's means followed {listing(request.effects)}, and these effects were corrected together "
            "(Holm, 1979)."
        )
    if len(names) > 1 and study.best[0].likelihood().name != "zero-one":
        criteria = ["AIC", "BIC", "log evidence"] if study.populations else ["AIC", "BIC"]
        if options.held_out:
            criteria.append("the likelihood of the last quarter of blocks, at the fit to the rest")
        yield f"The models were compared by {listing(criteria)}."
        if study.fits["participant"].nunique() > 1:
            yield (
                "Random-effects model selection had a uniform Dirichlet prior (Stephan et al., 2009), and an answer "
                "needed a protected exceedance probability over .95 (Rigoux et al., 2014)."
            )


def methods(study: Study) -> Iterator[Block]:
    parts = [_data(study), _regressions(study), _fits(study) if study.fitted else []]
    paragraphs = [paragraph for paragraph in map(" ".join, parts) if paragraph]
    yield Heading("Methods")
    yield from map(Text, paragraphs)
    known = tomllib.loads(Path(__file__).with_name("references.toml").read_text(encoding="utf-8"))
    if cited := sorted(reference for citation, reference in known.items() if citation in " ".join(paragraphs)):
        yield Heading("References")
        yield from map(Text, cited)
