"""Recovery of whole studies: the answers that each true model's studies get, and its population's means."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import pandas as pd

from ...models.model import Model
from ...stimuli.errors import ChoicelabError
from ..analyzing import fit_results
from ..effects import FEWEST_PEOPLE
from ..inference.hierarchy.effects import INTERCEPT
from ..options import Options
from ..output.blocks import Block, Finding, Heading, Table, Text
from ..work import seed_for

Simulation = Callable[..., tuple[pd.DataFrame, pd.DataFrame]]  # `simulate_study`, but for its models and seed


def _means(estimates: pd.DataFrame) -> pd.DataFrame:
    estimates = estimates.assign(error=estimates["estimate"] - estimates["true"])
    estimates["covered"] = estimates["true"].between(estimates["low"], estimates["high"])
    return estimates.groupby(["model", "parameter"], sort=False, as_index=False).agg(
        true=("true", "mean"),
        bias=("error", "mean"),
        rmse=("error", lambda errors: (errors**2).mean() ** 0.5),
        coverage=("covered", "mean"),
    )


def whole_studies(
    simulated: Simulation,
    models: Sequence[Model],
    people: int,
    studies: int,
    options: Options,
    own: Mapping[str, object],
) -> Iterator[Block]:
    if people < FEWEST_PEOPLE:
        raise ChoicelabError(f"--studies needs {FEWEST_PEOPLE} --participants or more.")
    findings, estimates = [], []
    for model in models:
        for number in range(studies):
            trials, truth = simulated(models=[model], seed=seed_for(options.seed, number))
            results, _ = fit_results(trials, list(models), None, options, own)
            if "findings" in results.tables:
                findings.append(results.findings.assign(true=model.name))
            if "group" in results.tables:
                means = results.group[(results.group["model"] == model.name) & (results.group["term"] == INTERCEPT)]
                estimates.append(means.join(truth.groupby("parameter")["true"].mean(), on="parameter", how="inner"))
    sentence = f"{studies} studies of {people} people were simulated from each model, and analysed as real ones are."
    yield Finding("studies", str(studies), sentence)
    if findings:
        counts = pd.concat(findings).groupby(["true", "question", "answer"], sort=False).size().rename("studies")
        for (true, question), own_counts in counts.groupby(level=["true", "question"], sort=False):
            answers = ", ".join(f"{key[-1]} in {n}" for key, n in own_counts.sort_values(ascending=False).items())
            yield Finding(f"{question} under {true}", own_counts.idxmax()[-1], f"Under {true}, {question}: {answers}.")
        yield Heading("Answers")
        yield Table(counts.reset_index(), "answers")
    if estimates:
        yield Heading("Population means")
        yield Text("The truth is each study's own mean, which an interval should hold 95% of the time or more.")
        yield Table(_means(pd.concat(estimates)), "recovery")
