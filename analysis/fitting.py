"""Maximum-likelihood fits of every model to every participant."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..models.canoe import MODELS
from ..models.catalogue import AnyModel, expand, find_model, find_models
from ..models.clicks import KAPPA, OBSERVERS
from ..models.first_passage import ANTICIPATION, RESPONSE
from ..stimuli.errors import ChoicelabError
from .canoe_problem import CanoeProblem, has_paths, history_of
from .clicks_problem import ClicksProblem, usable
from .problem import EFFORTS, Found, Problem, Values
from .work import digest, seed_for, spread

_HELD_OUT_SHARE = 0.25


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
        return ClicksProblem.of(trials, likelihood, fixed)
    return CanoeProblem(history_of(trials, options.as_published), likelihood, fixed)


def _check_designs(trials: pd.DataFrame, options: Options, notes: list[str]) -> None:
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
    extras = (KAPPA,) if any(model.name == "nonlinear" for model in models) else ()
    extras += (*RESPONSE, *ANTICIPATION) if any(hasattr(model, "rule") for model in models) else ()
    fixed: Values = {}
    for parameters in [model.parameters for model in models] + [extras]:
        names = {name for p in parameters for name in (p.name, p.name.removesuffix("_easy").removesuffix("_hard"))}
        fixed |= expand({name: value for name, value in (given or {}).items() if name in names}, parameters, "")
    return fixed


def _solve(problem: Problem, model: AnyModel, effort: str, seed: int, hints: list[Values]) -> dict[str, Any]:
    return asdict(problem.solve(model, effort, seed, hints))


def fingerprint(model: AnyModel, problem: Problem) -> Any:
    """A lab's model may call code anywhere, so it is known by what it computes as well as by its file."""
    if model == (MODELS | OBSERVERS).get(model.name):
        return model.name
    rng, parameters = np.random.default_rng(0), problem.all_parameters(model)
    draws = [{p.name: rng.uniform(*(p.usual if i % 2 else (p.low, p.high))) for p in parameters} for i in range(32)]
    draws = [draw | {p.name: 0.5 for p in ANTICIPATION} for draw in draws]
    return model.source, parameters, [problem.nll(model, draw) for draw in draws]


def solve_all(task: str, problems: list[Any], models: list[Any], options: Options) -> list[dict[str, Found]]:
    """Fit simpler models first, asked for or not, since the richer ones start from their fits."""
    depth: dict[str, tuple[int, Any]] = {}

    def place(model: Any) -> int:
        known = {m.name: m for m in models}
        below = [place(known.get(name) or find_model(task, name)) for name in model.nests]
        return depth.setdefault(model.name, (1 + max(below, default=0), model))[0]

    found: list[dict[str, Found]] = [{} for _ in problems]
    contents = [digest(problem.content(), problem.likelihood, sorted(problem.fixed.items())) for problem in problems]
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
            found[i][model.name] = Found(**result)
    return found


def _held_out(task: str, units: list[pd.DataFrame], whole: list[Any], models: list[Any], options: Options) -> Any:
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
        # A share of exactly 0 would make one later anticipation impossible. The term is the same for every model.
        shares = {p.name: 0.5 for p in ANTICIPATION}
        values = {
            name: fit.values | {k: np.clip(fit.values.get(k, 0), 0.005, 0.995) for k in shares}
            for name, fit in found.items()
        }
        scores.append({m.name: problem.nll(m, values[m.name]) - part.nll(m, values[m.name]) for m in models})
    return scores


def units_of(trials: pd.DataFrame, by: str | None) -> dict[tuple[Any, ...], pd.DataFrame]:
    """The trials of each participant, or of each participant at each level of `by`."""
    return dict(iter(trials.groupby(["participant", by] if by else ["participant"])))  # pyright: ignore[reportReturnType]


def _fit_task(task: str, trials: pd.DataFrame, options: Options, notes: list[str]) -> list[dict[str, Any]]:
    _check_designs(trials, options, notes)
    models, likelihood = models_for(trials, options, notes), likelihood_for(trials, options)
    if not models:
        notes.append(f"None of the models asked for can be fitted to task {task}.")
        return []
    if options.by and (unplaced := trials.loc[trials[options.by].isna(), "participant"].unique()).size:
        notes.append(f"Trials with no {options.by} are not fitted: participant {', '.join(unplaced)}.")
    fixed, units, problems = fixed_for(models, options.fix), {}, []
    for key, unit in units_of(trials, options.by).items():
        answered = len(usable(unit)) if task == "clicks" else (unit["ended_by"] != "timeout").sum()
        if answered <= (needed := max(len(model.parameters) for model in models) + 5):
            notes.append(
                f"Participant {', '.join(map(str, key))} is not fitted in task {task}: {answered} usable trials, "
                f"and the models need over {needed}."
            )
            continue
        units[key] = unit
        problems.append(problem_of(unit, likelihood, options, fixed))
    found = solve_all(task, problems, models, options)
    later = _held_out(task, list(units.values()), problems, models, options) if options.held_out else None
    rows = []
    for i, (key, problem) in enumerate(zip(units, problems)):
        for model in models:
            best, free, n = found[i][model.name], problem.free(model), problem.n_trials
            edge = {
                p.name: min(best.values[p.name] - p.low, p.high - best.values[p.name])
                < 1e-3 * (p.fine or p.high - p.low)
                for p in free
            }
            rows.append(
                {"task": task, "participant": key[0]}
                | ({"by": options.by, "level": key[1]} if options.by else {})
                | {"model": model.name, "likelihood": likelihood, "n_trials": n, "n_parameters": len(free)}
                | {"nll": best.nll, "aic": 2 * (best.nll + len(free)), "bic": 2 * best.nll + len(free) * math.log(n)}
                | ({"held_out_nll": later[i][model.name]} if later else {})
                | {"starts": len(best.by_start), "starts_at_best": best.starts_at_best, "doubt": best.doubt}
                | {"estimates": best.values, "at_bound": edge, "intervals": best.intervals}
            )
    return rows


def in_order(trials: pd.DataFrame) -> pd.DataFrame:
    """The trials that count, in the order played. pandas copies `attrs` at every step, so they are left behind."""
    trials = pd.DataFrame(trials)
    return trials[trials["practice"] == 0].sort_values(["task", "participant", "session", "mode", "trial"])


def fit(trials: pd.DataFrame, models: str | Iterable[Any] | None = None, **choices: Any) -> pd.DataFrame:
    """Fit each model to each participant: fits.csv's columns, and each fit's `estimates` as a dictionary.

    `models` are names, `.py` files or declarations; the default is the task's whole set. The other `choices` are those
    of `choicelab fit`: likelihood, as_published, by, fix, loss, held_out, pool, effort, seed and jobs. `keep=False`
    neither reads nor stores finished fits. `attrs["notes"]` says what could not be fitted.

    >>> fit(load("data/"), ["constant", "weibull"], effort="quick")  # doctest: +SKIP
    """
    options, trials, notes = Options(models, **choices), in_order(trials), []
    if options.by and options.by not in trials:
        raise ChoicelabError(f"There is no column {options.by!r} to fit by. There are {', '.join(trials.columns)}.")
    every_model = [model for task in trials["task"].unique() for model in find_models(task, models)]
    for name, value in (options.fix or {}).items():
        if not fixed_for(every_model, {name: value}):
            raise ChoicelabError(f"None of the models has a parameter {name!r} to fix.")
    rows = [row for task, part in trials.groupby("task") for row in _fit_task(str(task), part, options, notes)]
    fits = pd.DataFrame(
        rows,
        columns=None
        if rows
        else [
            "task",
            "participant",
            "model",
            "likelihood",
            "n_trials",
            "n_parameters",
            "nll",
            "aic",
            "bic",
            "estimates",
        ],
    )
    fits.attrs["notes"] = notes
    return fits


def parameters(fits: pd.DataFrame) -> pd.DataFrame:
    """parameters.csv: a row an estimate, with its standard error and 95% limits where they were computed."""
    keys = [name for name in ("task", "participant", "by", "level", "model") if name in fits]
    rows = [
        [
            *(row[key] for key in keys),
            *(name, value, row["at_bound"].get(name, False), name not in row["at_bound"]),
            *row["intervals"].get(name, [np.nan] * 3),
        ]
        for row in fits.to_dict("records")
        for name, value in row["estimates"].items()
    ]
    return pd.DataFrame(rows, columns=[*keys, "parameter", "estimate", "at_bound", "fixed", "se", "low", "high"])


def negative_log_likelihood(
    trials: pd.DataFrame,
    model: str | AnyModel,
    values: Mapping[str, float],
    as_published: bool = False,
    likelihood: str | None = None,
) -> float:
    """For one participant's trials of one task. The likelihood is first passage if `values` has `nondecision`."""
    trials = in_order(trials)
    if len(trials.drop_duplicates(["task", "participant"])) != 1:
        raise ChoicelabError("Give the trials of exactly one participant in one task.")
    options = Options(as_published=as_published)
    options = replace(options, likelihood=likelihood or ("first-passage" if "nondecision" in values else "position"))
    found = models_for(trials, replace(options, models=[model]), notes := [])
    if len(found) != 1:
        raise ChoicelabError(notes[0] if notes else f"Name one model of task {trials['task'].iloc[0]}.")
    problem = problem_of(trials, likelihood_for(trials, options), options, values)
    wanted = [p.name for p in problem.all_parameters(found[0])]
    if set(wanted) != set(values):
        raise ChoicelabError(
            f"{found[0].name} takes {', '.join(wanted)}. Check {', '.join(set(wanted) ^ set(values))}."
        )
    for p in problem.all_parameters(found[0]):
        if p.name.endswith("_window") or p.name.startswith("detection_"):
            expand({p.name: values[p.name]}, [p], found[0].name)  # these index arrays
    return problem.nll(found[0], values)
