"""The paragraph that says what was done."""

from collections.abc import Iterator
from importlib.metadata import version

from ..output.blocks import Block, Heading, Text
from ..study import Study


def methods(study: Study) -> Iterator[Block]:
    task, options, fits = study.task, study.options, study.fits
    sentences = [task.methods(study) if task.methods else f"Participants did this task: {task.title}."]
    sentences.append(f"Data were analysed with choicelab {version('choicelab')}.")
    if study.fitted:
        sentences.append(
            f"{fits['model'].nunique()} model(s) were fitted to each participant by "
            f"{study.best[0].likelihood().method}, from {fits['starts'].min()} or more independent starts (effort "
            f"{options.effort}, seed {options.seed})."
        )
    if study.fitted and study.request.fixed:
        sentences.append(f"Held fixed: {', '.join(f'{name} = {v:g}' for name, v in study.request.fixed.items())}.")
    if fits["model"].nunique() > 1:
        sentences.append(
            "The models were compared by AIC and BIC, and by random-effects Bayesian model selection with a uniform "
            "Dirichlet prior (Stephan et al., 2009; Rigoux et al., 2014)."
        )
    if study.populations:
        sentences.append(
            "Each model was also fitted hierarchically, with independent normal populations on a probit scale, by "
            "expectation propagation with importance sampling (Vehtari et al., 2020); these fits give the evidence."
        )
        if study.request.effects:
            sentences.append(f"Population means followed {'; '.join(map(str, study.request.effects))}.")
    for outcome, own in study.regressions.groupby("outcome", sort=False):
        terms = ", ".join(own.loc[own["term"] != "intercept", "term"]) or "a constant"
        sentences.append(f"The outcome {outcome} was regressed on {terms} ({own['method'].iloc[0]}).")
    if study.regressions["p_holm"].count() > 1:
        sentences.append("The tests of all these terms were corrected together by Holm's method.")
    if any(method.startswith("mixed") for method in study.regressions["method"]):
        sentences.append(
            "Mixed models were fitted by REML, with t tests on between-participant degrees of freedom for terms that "
            "vary by participant."
        )
    yield Heading("Methods")
    yield Text(" ".join(sentences))
