"""Sending fits out as jobs: simpler models first, and none that is already finished."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from ..models.model import Model
from ..models.parameter import Values
from ..records.schema import kind_of
from ..records.writer import Identity
from ..stimuli.errors import ChoicelabError
from .catalogue import built_in_names
from .inference.intervals import Interval
from .inference.maximum import Fit, held_out_nll, maximise, maximise_noisy
from .request import Problem, Request, Unit
from .work import digest, run_jobs, seed_for

_HELD_OUT_SHARE = 0.25
_PROBES = 32


def content_of(request: Request, unit: Unit) -> str:
    """A digest of what was played, and of the options that a fit depends on. Who played it is left out."""
    row, content = request.task.row, hashlib.sha256()
    for name in row.model_fields:
        if name in Identity.__dataclass_fields__ and name != "session":
            continue
        cells = unit.trials[name].to_numpy()
        if kind_of(row, name) == "number":
            content.update(cells.astype(float).tobytes())
        elif kind_of(row, name) == "times":
            content.update(b"|".join(cell.tobytes() if isinstance(cell, np.ndarray) else b"-" for cell in cells))
        else:
            content.update("|".join(map(str, cells)).encode())
    # A derived variable may depend on trials outside the unit.
    for name in ["left_out", *request.derived]:
        content.update(pd.util.hash_array(unit.trials[name].to_numpy()).tobytes())
    file = request.task.file
    return digest(content.hexdigest(), file and file.sha256, request.own.model_dump(), sorted(request.fixed.items()))


def fingerprint(request: Request, problem: Problem) -> object:
    """A lab's code may call code anywhere, so it is known by what it computes as well as by its file."""
    if problem.model.built_in and request.task.name in built_in_names():
        return problem.model.name
    likelihood, rng = problem.likelihood(), np.random.default_rng(0)
    draws = [
        {p.name: rng.uniform(*(p.usual if i % 2 else (p.low, p.high))) for p in likelihood.parameters}
        for i in range(_PROBES)
    ]
    held = problem.fixed
    totals = likelihood.total(likelihood.candidates(*(draw | held for draw in draws)))
    if not np.isfinite(totals).any():  # then they show nothing, and only this very declaration may share the fit
        return problem.model.token
    return problem.model.source, likelihood.parameters, likelihood.surface, totals.tobytes()


def _solve(problem: Problem, effort: str, seed: int, simpler: list[Values], noisy: bool) -> dict:
    likelihood = problem.likelihood()
    found = (
        maximise_noisy(likelihood, problem.fixed)
        if noisy
        else maximise(likelihood, problem.fixed, effort, seed, simpler)
    )
    if not math.isfinite(found.nll):
        raise ChoicelabError(
            f"Model {problem.model.name} gives no finite likelihood. Does it divide by zero, learn from an empty "
            "cell, call some response impossible, or give the negative of its log-likelihood?"
        )
    return asdict(found)


def _rounds(request: Request) -> list[list[Model]]:
    """The models in an order in which each comes after those that it nests, whether they were asked for or not."""
    known, depths = request.task.named_models | {model.name: model for model in request.models}, {}

    def depth(model: Model, above: tuple[str, ...]) -> int:
        for name in model.nests:
            if name not in known or name in above:
                raise ChoicelabError(f"Model {model.name} nests {name!r}, which must be a simpler model of this task.")
        depths[model] = 1 + max((depth(known[name], (*above, name)) for name in model.nests), default=0)
        return depths[model]

    last = max(depth(model, (model.name,)) for model in request.models)
    longest_first = sorted(depths, key=lambda model: -len(model.parameters))
    return [[model for model in longest_first if depths[model] == level] for level in range(1, last + 1)]


def solve_all(request: Request, units: Sequence[Unit]) -> list[dict[str, Fit]]:
    """Each unit's fits, by the model's name."""
    options, rounds = request.options, _rounds(request)
    contents = [content_of(request, unit) for unit in units] if options.keep else []
    found: list[dict[str, Fit]] = [{} for _ in units]
    for number, models in enumerate(rounds, 1):
        pairs, jobs, keys = [(i, model) for model in models for i in range(len(units))], [], []
        for i, model in pairs:
            problem, seed = Problem(model, units[i].data, request.fixed), seed_for(options.seed, model.name)
            simpler = [found[i][name].values for name in model.nests]
            jobs.append((problem, options.effort, seed, simpler, model in request.noisy))
            if options.keep:
                keys.append(digest(contents[i], fingerprint(request, problem), *jobs[-1][1:]))
        label = f"Fitting task {request.task.name}, round {number} of {len(rounds)}"
        results = run_jobs(_solve, jobs, label, keys=keys, small=len(units) < 3, jobs_at_once=options.jobs)
        for (i, model), result in zip(pairs, results):
            found[i][model.name] = replace(Fit(**result), intervals=as_intervals(result["intervals"]))
    return found


def as_intervals(stored: Mapping[str, Sequence[float]]) -> dict[str, Interval]:
    return {name: Interval(*limits) for name, limits in stored.items()}


def _later(unit: Unit) -> pd.Series:
    blocks = unit.trials["block"].unique()
    if len(blocks) < 2:
        raise ChoicelabError(f"--held-out needs two blocks or more; participant {unit.participant} has one.")
    return unit.trials["block"].isin(blocks[-math.ceil(len(blocks) * _HELD_OUT_SHARE) :])


def held_out_scores(request: Request, units: Sequence[Unit]) -> list[dict[str, float]]:
    """For each unit and model, −log P(the last quarter of blocks | the rest), at the fit to the rest."""
    earlier = []
    for unit in units:
        trials = unit.trials[~_later(unit)]
        earlier.append(replace(unit, trials=trials, data=request.task.data(trials, request.own)))
    scores = []
    for unit, found in zip(units, solve_all(request, earlier)):
        later, likelihoods = _later(unit).to_numpy(), [m.likelihood(unit.data, request.fixed) for m in request.models]
        scores.append(
            {m.name: held_out_nll(each, found[m.name].values, later) for m, each in zip(request.models, likelihoods)}
        )
    return scores
