"""Time and accuracy of the product beside its baselines. Needs CHOICELAB_REFERENCE_DATA."""

import os
import tempfile
import time
from functools import cache
from pathlib import Path

import baselines
import numpy as np
import pandas as pd
from choicelab.analysis import compare, fit, load
from choicelab.analysis.canoe.trials import CanoeOptions, history_of
from choicelab.analysis.catalogue import find_task
from choicelab.analysis.inference.maximum import maximise
from choicelab.models.canoe import CUED
from choicelab.models.canoe.catalogue import NOT_IN_THE_PAPER
from choicelab.models.canoe.optimal import Payoffs, weibull
from choicelab.models.clicks import OBSERVERS, density
from choicelab.models.clicks.model import Choices, log_probability, with_lapse
from choicelab.models.clicks.optimal import Sample
from choicelab.records.importing import Source, import_files
from people import settings_of
from scipy.optimize import differential_evolution, minimize

TEN = [model for model in CUED.values() if model.name not in NOT_IN_THE_PAPER]
AS_PUBLISHED = {"as_published": True, "keep": False}  # the preparation that the best known fits share
SCRATCH = tempfile.TemporaryDirectory()
BEST = pd.read_csv(Path(__file__).parents[1] / "tests/reference/canoe_best_fits.csv", dtype={"participant": str})


def timed(work):
    """The result, this process's CPU seconds, and wall seconds."""
    cpu, wall = time.process_time(), time.perf_counter()
    return work(), time.process_time() - cpu, time.perf_counter() - wall


def published_file(task):
    return Path(os.environ["CHOICELAB_REFERENCE_DATA"]) / f"canoe/Canoe_{task.upper()}.csv"


@cache
def published(task):
    import_files(find_task(task), find_task(task).importer, [Source(published_file(task))], Path(SCRATCH.name) / task)
    return load(Path(SCRATCH.name) / task)


def gaps(fits):
    both = fits.merge(BEST[BEST["preparation"] == "as-published"], on=["participant", "model"], suffixes=("", "_best"))
    return (both["nll"] - both["nll_best"]).clip(lower=0).set_axis(both["model"])


def papers_budget(loss, bounds, **options):
    size = 10 * len(bounds) + 30
    start = np.random.default_rng(0).uniform(*np.transpose(bounds), (size, len(bounds)))
    return differential_evolution(loss, bounds, init=start, maxiter=500, tol=0, polish=False, rng=0, **options)


def canoe():
    """The ten models are each fitted to another participant, and that sample stands for the study."""
    trials, rows = published("a"), []
    fit(trials.query("participant == '1'"), TEN, effort="quick", **AS_PUBLISHED)
    for number, model in enumerate(TEN):
        name, bounds = str(2 * number + 1), [(p.low, p.high) for p in model.parameters]
        history = history_of(trials.query("participant == @name"), CanoeOptions(as_published=True))
        plain, ours = baselines.plain_likelihood(model, history), model.likelihood(history).loss
        middle = np.array([np.mean(p.usual) for p in model.parameters])
        assert abs(plain(middle) - ours(middle[:, None].copy()).sum()) < 1e-5
        runs = {
            "SciPy, one candidate at a time": lambda: papers_budget(plain, bounds),
            "SciPy, vectorised over our kernels": lambda: papers_budget(
                lambda x: ours(np.ascontiguousarray(x)).sum(0), bounds, vectorized=True, updating="deferred"
            ),
        }
        for method, run in runs.items():
            result, cpu, wall = timed(run)
            rows.append(
                {
                    "method": method,
                    "participant": name,
                    "model": model.name,
                    "nll": result.fun,
                    "cpu": cpu,
                    "wall": wall,
                }
            )
    fits, cpu, one = timed(lambda: fit(trials, TEN, jobs=1, **AS_PUBLISHED))
    yield (
        "Ten models on the 26 people of A, one core",
        f"{cpu:.0f} s CPU, {one:.0f} s wall; gap {gaps(fits).mean():.2f}",
    )
    for method, own in pd.DataFrame(rows).groupby("method"):
        total = 26 * own["cpu"].sum()
        yield (
            method,
            f"{total:.0f} s CPU, {26 * own['wall'].sum():.0f} s wall ({total / cpu:.1f} times ours); gap "
            f"{gaps(own).mean():.1f}",
        )


def cores():
    trials = published("a")
    for jobs in (1, 2):
        fit(trials.query("participant < '15'"), TEN, effort="quick", jobs=jobs, **AS_PUBLISHED)
    one, two = (timed(lambda: fit(trials, TEN, jobs=jobs, **AS_PUBLISHED))[2] for jobs in (1, 2))
    yield "Two cores against one, workers already started", f"{two:.0f} s against {one:.0f} s, {one / two:.2f} times"


def optimum():
    for task in "ab":
        odd = published(task).loc[lambda t: t["participant"].astype(int) % 2 == 1]
        gap = gaps(fit(odd, list(BEST.query("experiment == @task")["model"].unique()), **AS_PUBLISHED))
        static = gap[gap.index.isin(["constant", "weibull", "single-weibull"])]
        yield f"Gap in {task.upper()}", f"mean {gap.mean():.2f}; models that do not learn: worst {static.max():.2f}"


def seeds():
    table = pd.concat(
        compare(fit(published("a"), TEN, seed=seed, **AS_PUBLISHED)).assign(seed=seed) for seed in range(5)
    )
    for criterion, own in table.groupby("criterion"):
        wide = own.pivot(index="seed", columns="model", values="exceedance")
        yield (
            f"Winner by {criterion.upper()} on five seeds",
            ", ".join(f"{m} {p:.2f}" for m, p in zip(wide.idxmax(axis=1), wide.max(axis=1))),
        )


def clicks():
    sample, rng, observer = Sample.draw(20, 5, 1, (2, 2), 1000, 0), np.random.default_rng(0), OBSERVERS["nonlinear"]
    true = {"discount": 1.0, "sigma": 1.0, "bias": 0.0, "lapse": 0.05}

    def sampled(x):
        return baselines.particles(rng, *sample.trains.arrays, sample.kappa, abs(x[0]), abs(x[1]), x[2])

    sampled([1.0, 1.0, 0.0]), observer.attentive(sample.trains, true)
    (rough, slow, _), (exact, fast, _) = (
        timed(lambda: sampled([1.0, 1.0, 0.0])),
        timed(lambda: [observer.attentive(sample.trains, true) for _ in range(10)].pop()),
    )
    widths, density._WIDTHS = density._WIDTHS, (16.0,)
    error = np.abs(exact - observer.attentive(sample.trains, true)).max()
    density._WIDTHS = widths
    yield (
        "Nonlinear likelihood, 2 s at 20 and 5 Hz",
        f"{fast * 100:.1f} µs a trial, within {error:.0e} of its widest window; particles {slow * 1000:.0f} µs "
        f"({10 * slow / fast:.0f} times), off by up to {np.abs(rough - exact).max():.2f}",
    )
    right = rng.random(1000) < with_lapse(exact, 0.05)
    problem = observer.likelihood(Choices(sample.trains, right, np.ones(1000, bool)))
    maximise(OBSERVERS["linear"].likelihood(problem.data), {})  # loads the search's own kernels
    ours, fast, _ = timed(lambda: maximise(problem, {}))
    theirs, slow, _ = timed(
        lambda: minimize(
            lambda x: -log_probability(with_lapse(sampled(x), min(abs(x[3]), 1)), right * 1.0).sum(),
            [1.25, 1.1, 0.05, 0.06],
            method="Nelder-Mead",
            options={"maxfev": 300},
        )
    )
    reached = problem.nll(dict(zip(true, theirs.x)) | {n: abs(v) for n, v in zip(true, theirs.x) if n != "bias"})
    yield (
        "Full nonlinear fit of 1,000 trials",
        f"{fast:.2f} s CPU; Nelder-Mead over particles, stopped at {theirs.nfev} evaluations, {slow:.0f} s "
        f"({slow / fast:.0f} times) and {reached - ours.nll:.2f} nats worse",
    )


def optimal():
    payoffs, rng = Payoffs(settings_of("a"), 0), np.random.default_rng(0)
    payoffs.best_weibull(), baselines.sampled_rate(np.ones(8), rng)
    ours, fast, _ = timed(payoffs.best_weibull)
    theirs, slow, _ = timed(
        lambda: papers_budget(baselines.sampled_rate, [(0, 300), (-100, 200), (0.1, 20), (1, 20)] * 2, args=(rng,))
    )
    rate = payoffs.assess("", {}, weibull(*theirs.x[:4]), weibull(*theirs.x[4:])).rate
    yield (
        "Best Weibull thresholds of A",
        f"{fast:.2f} s CPU for {ours.rate:.3f} coins/s; the paper's way {slow:.0f} s ({slow / fast:.0f} times) "
        f"for {rate:.3f}",
    )


def bads():
    from pybads import BADS

    trials = published("a").query("participant == '1'")
    for model in (TEN[1], TEN[3], TEN[8]):
        low, high = (np.array([getattr(p, end) for p in model.parameters], float) for end in ("low", "high"))
        plain, options = (
            baselines.plain_likelihood(model, history_of(trials, CanoeOptions(as_published=True))),
            {"display": "off", "random_seed": 0, "max_fun_evals": 600},
        )
        result, cpu, _ = timed(
            BADS(
                plain, (low + high) / 2, low, high, low + (high - low) / 10, high - (high - low) / 10, options=options
            ).optimize
        )
        ours, fast, _ = timed(lambda: fit(trials, [model], jobs=1, **AS_PUBLISHED))
        yield (
            f"PyBADS, 600 evaluations, `{model.name}`",
            f"{cpu:.0f} s CPU against our {fast:.2f} s, and {result['fval'] - ours['nll'].item():.1f} nats worse",
        )


SECTIONS = {f.__name__: f for f in (canoe, cores, optimum, seeds, clicks, optimal, bads)}
