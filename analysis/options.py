"""The choices of an analysis, and the models, likelihood and units that follow from them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ..analysis.lookup import find_models
from ..models.model import Model as AnyModel
from ..models.parameter import Values, values_for
from ..stimuli.errors import ChoicelabError
from .canoe_problem import has_paths, history_of
from .clicks_problem import choices_of
from .inference.search import EFFORTS
from .problem import Problem


@dataclass(frozen=True)
class Options:
    """See `fit`."""

    models: str | Iterable[Any] | None = None
    likelihood: str | None = None
    as_published: bool = False
    by: str | None = None
    fix: Mapping[str, float] | None = None
    loss: str = "likelihood"
    held_out: bool = False
    pool: bool = False
    effort: str = "standard"
    seed: int = 0
    jobs: int = -1
    keep: bool = True

    def __post_init__(self) -> None:
        allowed = {
            "likelihood": (None, "position", "first-passage"),
            "effort": EFFORTS,
            "loss": ("likelihood", "zero-one"),
        }
        for name, choices in allowed.items():
            if getattr(self, name) not in choices:
                raise ChoicelabError(f"--{name} must be one of {', '.join(filter(None, choices))}.")
        if self.as_published and self.likelihood == "first-passage":
            raise ChoicelabError("--as-published uses the position likelihood. Drop it or --likelihood.")


def likelihood_for(trials: pd.DataFrame, options: Options) -> str:
    if trials["task"].iloc[0] == "clicks":
        return "zero-one" if options.loss == "zero-one" else "choice"
    if options.likelihood == "first-passage" and not has_paths(trials):
        raise ChoicelabError(
            "The first-passage likelihood needs the canoe's paths, which these files lack. Use position."
        )
    return options.likelihood or ("first-passage" if has_paths(trials) and not options.as_published else "position")


def problem_of(trials: pd.DataFrame, likelihood: str, options: Options, fixed: Mapping[str, float]) -> Any:
    if trials["task"].iloc[0] == "clicks":
        return Problem(choices_of(trials, likelihood == "zero-one"), likelihood, fixed)
    return Problem(history_of(trials, options.as_published, likelihood == "first-passage"), likelihood, fixed)


def check_designs(trials: pd.DataFrame, options: Options, notes: list[str]) -> None:
    for _, level in trials.groupby(options.by) if options.by else [(None, trials)]:
        designs = level.drop_duplicates("design")
        pairs = [set(str(design).split()) for design in designs["design"]]
        if len(pairs) > 1:
            names = ", ".join(sorted({pair.split("=")[0] for pair in set.union(*pairs) - set.intersection(*pairs)}))
            message = f"Sessions of task {trials['task'].iloc[0]} differ in {names}"
            if not options.pool:
                raise ChoicelabError(
                    f"{message} (compare participants {' and '.join(designs['participant'].iloc[:2])}). Analyse them "
                    "apart, use --by design, or pool them knowingly with --pool."
                )
            notes.append(f"{message}, and were pooled on request.")


def models_for(trials: pd.DataFrame, options: Options, notes: list[str]) -> list[Any]:
    task = trials["task"].iloc[0]
    models = find_models(task, options.models)
    if task == "clicks":
        return models
    if options.as_published and options.models is None:
        models = [model for model in models if "drift" not in model.name]
    for model in [model for model in models if model.conditions == "detected" and not has_paths(trials)]:
        notes.append(f"{model.name} cannot be fitted: it needs the canoe's path on each trial, which these files lack.")
        models.remove(model)
    return models


def fixed_for(models: list[AnyModel], given: Mapping[str, float] | None) -> Values:
    """Those of the given values that belong to these models."""
    return values_for([p for model in models for p in model.simulated + model.optional], given or {})


def units_of(trials: pd.DataFrame, by: str | None) -> dict[tuple[Any, ...], pd.DataFrame]:
    """The trials of each participant, or of each participant at each level of `by`."""
    return dict(iter(trials.groupby(["participant", by] if by else ["participant"])))  # pyright: ignore[reportReturnType]
