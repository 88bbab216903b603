"""Sending fits out as jobs: simpler models first, and none that is already finished."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.lookup import find_model
from ..models.model import Model as AnyModel
from ..models.parameter import Values
from ..stimuli.errors import ChoicelabError
from .inference.maximum import Fit, held_out_nll
from .options import Options, problem_of
from .problem import Problem
from .work import digest, seed_for, spread

_HELD_OUT_SHARE = 0.25


def _solve(problem: Problem, model: AnyModel, effort: str, seed: int, hints: list[Values]) -> dict[str, Any]:
    return asdict(problem.solve(model, effort, seed, hints))


def fingerprint(model: AnyModel, problem: Problem) -> Any:
    """A lab's model may call code anywhere, so it is known by what it computes as well as by its file."""
    if model.built_in:
        return model.name
    rng, parameters = np.random.default_rng(0), problem.of(model).parameters
    draws = [{p.name: rng.uniform(*(p.usual if i % 2 else (p.low, p.high))) for p in parameters} for i in range(32)]
    return model.source, parameters, [problem.of(model).nll(draw | problem.of(model).closed_form()) for draw in draws]


def solve_all(task: str, problems: list[Any], models: list[Any], options: Options) -> list[dict[str, Fit]]:
    """Fit simpler models first, asked for or not, since the richer ones start from their fits."""
    depth: dict[str, tuple[int, Any]] = {}

    def place(model: Any) -> int:
        known = {m.name: m for m in models}
        below = [place(known.get(name) or find_model(task, name)) for name in model.nests]
        return depth.setdefault(model.name, (1 + max(below, default=0), model))[0]

    found: list[dict[str, Fit]] = [{} for _ in problems]
    contents = [digest(problem.content, problem.likelihood, sorted(problem.fixed.items())) for problem in problems]
    last = max(map(place, models))
    for level in range(1, last + 1):
        wave = sorted((m for d, m in depth.values() if d == level), key=lambda m: -len(m.parameters))
        pairs, jobs, keys = [(i, model) for model in wave for i in range(len(problems))], [], []
        for i, model in pairs:
            seed, hints = seed_for(options.seed, model.name), [found[i][name].values for name in model.nests]
            jobs.append((problems[i], model, options.effort, seed, hints))
            keys.append(options.keep and digest(contents[i], fingerprint(model, problems[i]), *jobs[-1][2:]))
        results = spread(
            _solve,
            jobs,
            f"Fitting task {task}, round {level} of {last}",
            keys=keys if options.keep else None,
            small=len(problems) < 3,
            jobs_at_once=options.jobs,
        )
        for (i, model), result in zip(pairs, results):
            found[i][model.name] = Fit(**result)
    return found


def held_out_scores(task: str, units: list[pd.DataFrame], whole: list[Any], models: list[Any], options: Options) -> Any:
    """For each unit and model, −log P(the last quarter | the rest), at the fit to the rest."""
    earlier = []
    for trials, problem in zip(units, whole):
        blocks = trials["block"].unique()
        if len(blocks) < 2:
            raise ChoicelabError(
                f"--held-out needs two blocks or more; participant {trials['participant'].iloc[0]} has one."
            )
        kept = trials["block"].isin(blocks[: -math.ceil(len(blocks) * _HELD_OUT_SHARE)])
        earlier.append(problem_of(trials[kept], problem.likelihood, options, problem.fixed))
    scores = []
    for problem, part, found in zip(whole, earlier, solve_all(task, earlier, models, options)):
        later = np.arange(len(problem.of(models[0]).counted)) >= len(part.of(models[0]).counted)
        scores.append({m.name: held_out_nll(problem.of(m), found[m.name].values, later) for m in models})
    return scores
