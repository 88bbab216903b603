"""Figures 1 to 3 of Radillo and others (2019): how accurate the observers are."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from ...models.clicks.equations import choices
from ...models.clicks.optimal import Sample
from ...stimuli.clicks import draw_clicks, rates, snr
from ..output.ledger import Ledger
from ..work import run_jobs
from . import paper_fitting

_KAPPA = math.log(4)
_ERRORS = np.linspace(-0.8, 0.8, 9)  # relative, in the discount


def _error(accuracy: float, count: int) -> float:
    return math.sqrt(accuracy * (1 - accuracy) / count)


def _high_for(s: float, low: float) -> float:
    return low + s**2 / 2 + math.sqrt(s**4 / 4 + 2 * s**2 * low)


def _normative(high: float, low: float, hazard: float, duration: float, count: int, seed: int) -> float:
    return float(Sample.draw(high, low, hazard, (duration, duration), count, seed).accuracy("nonlinear", hazard)[0])


def _figure_1(page: Ledger, count: int, seed: int) -> None:
    times, sides, swaps, last = draw_clicks(np.random.default_rng(seed + 2), 20, 5, 1, 3)
    clock, levels = np.linspace(0, 3, 400), np.linspace(-6, 6, 241)
    # The trace is read off the observer itself: y is the highest bias at which it still says right.
    prefix = [times[times <= t] for t in clock]
    first = np.cumsum([0, *map(len, prefix)])
    jumps = np.concatenate([sides[: len(p)] for p in prefix]) * _KAPPA
    above = sum(choices(first, np.concatenate(prefix), jumps, clock, np.ones(1), True, level)[:, 0] for level in levels)
    lows, durations, grid = (0.1, 1, 5, 30, 100), np.linspace(0.02, 0.4, 8), np.linspace(1, 60, 10)
    jobs = [(_high_for(3, low), low, 1, t, count, seed) for low in lows for t in (*durations, 2)]
    by_time = np.reshape(run_jobs(_normative, jobs, "Figure 1C", small=True), (len(lows), -1))
    jobs = [(max(high, low + 1e-6), low, 1, 1, count // 5, seed) for low in grid for high in grid]
    by_rates = np.reshape(run_jobs(_normative, jobs, "Figure 1D", small=True), (10, 10))
    caption = (
        "Figure 1. A: a stimulus. B: the normative log-likelihood ratio. C: accuracy against duration at S = 3. D: "
        "accuracy at T = 1 s, with lines of equal S. h = 1."
    )
    with page.drawing("figure-1", caption, 4, 2) as (a, b, c, d):
        a.eventplot([times[sides < 0], times[sides > 0]], lineoffsets=[-0.5, 0.5], linelengths=0.5)
        a.plot(clock, last * (-1.0) ** (len(swaps) - np.searchsorted(swaps, clock)), color="grey")
        a.set(title="A", xlabel="Time (s)", yticks=[-0.5, 0.5], yticklabels=["left", "right"])
        b.plot(clock, levels[0] + (above - 0.5) * (levels[1] - levels[0]))
        b.set(title="B", xlabel="Time (s)", ylabel="y")
        c.plot(durations, by_time[:, :-1].T, label=[f"low rate {low} Hz" for low in lows])
        c.set(title="C", xlabel="Duration (s)", ylabel="Accuracy")
        c.legend()
        high, low = np.meshgrid(grid, grid)
        d.figure.colorbar(d.pcolormesh(grid, grid, np.where(high > low, by_rates, np.nan)), label="Accuracy")
        d.clabel(d.contour(grid, grid, snr(high, low), [1, 2, 3, 4, 5, 6], colors="white", linewidths=0.7))
        d.set(title="D", xlabel="High rate (Hz)", ylabel="Low rate (Hz)")
    for low, accuracy in zip(lows, by_time[:, -1]):
        reason = "S fixes accuracy only when clicks are many." if low < 5 else ""
        page.enter(
            f"Accuracy at S = 3, low rate {low} Hz", "constant at high rates", accuracy, _error(accuracy, count), reason
        )


def _after_swap(high: float, low: float, hazard: float, count: int, seed: int) -> pd.Series:
    sample = Sample.draw(high, low, hazard, (3, 3), count, seed)
    hits = pd.Series(sample.hits("nonlinear", hazard)[:, 0])
    return hits.groupby(np.where(sample.since_swap < 0.8, sample.since_swap // 0.04 * 0.04 + 0.02, np.nan)).mean()


def _figure_2(page: Ledger, count: int, seed: int) -> None:
    families = {
        "S = 2, h = 1": {f"low rate {low} Hz": (_high_for(2, low), low, 1) for low in (1, 5, 20)},
        "S = 2": {f"h = {h}": (_high_for(2, 20), 20, h) for h in (0.5, 1, 2)},
        "h = 1": {f"S = {s}": (_high_for(s, 20), 20, 1) for s in (1, 2, 4)},
        "S/√h = 2, time in units of 1/h": {f"h = {h}": (_high_for(2 * h**0.5, 20), 20, h) for h in (0.5, 1, 2)},
    }
    with page.drawing(
        "figure-2", "Figure 2. Normative accuracy against the time since the last swap, at T = 3 s.", 4, 2
    ) as panels:
        for axes, (title, family) in zip(panels, families.items()):
            curves = run_jobs(_after_swap, [(*task, count, seed) for task in family.values()], "Figure 2", small=True)
            for (name, task), curve in zip(family.items(), curves):
                axes.plot(curve.index * (task[2] if "units" in title else 1), curve, label=name)
            axes.set(title=title, xlabel="Time since the last swap", ylabel="Accuracy")
            axes.legend()


class _Tuning(NamedTuple):
    best: float  # the linear discount
    normative: float  # accuracy, as are the rest
    mistuned: dict[str, np.ndarray]  # each observer's, at each of _ERRORS
    others: np.ndarray  # the linear observer's, at discounts tuned elsewhere

    @property
    def linear(self) -> float:
        return self.mistuned["linear"][len(_ERRORS) // 2]


def _tuning(high: float, low: float, duration: float, others: list[float], count: int, seed: int) -> _Tuning:
    sample = Sample.draw(high, low, 1, (duration, duration), count, seed)
    best = sample.best_discount("linear")
    mistuned = {name: sample.accuracy(name, at * (1 + _ERRORS)) for name, at in (("linear", best), ("nonlinear", 1))}
    return _Tuning(best, sample.accuracy("nonlinear", 1)[0], mistuned, sample.accuracy("linear", others or [best]))


def _figure_3(page: Ledger, count: int, seed: int) -> None:
    snrs, errors = range(1, 7), _ERRORS
    tuned = [float(_tuning(*rates(s, _KAPPA), 1, [], count, seed).best) for s in snrs[:4]]
    results = run_jobs(_tuning, [(*rates(s, _KAPPA), 1, tuned, count, seed) for s in snrs], "Figure 3", small=True)
    caption = (
        "Figure 3, at T = 1 s, h = 1 and κ = log 4. A: the best linear discount. B: accuracy with a mistuned "
        "discount at S = 3. C: the curvature of B at its peak. D: a linear observer tuned to one S and tested at "
        "others."
    )
    with page.drawing("figure-3", caption, 4, 2) as (a, b, c, d):
        a.plot(snrs, [r.best for r in results], marker="o")
        a.set(title="A", xlabel="S/√h", ylabel="γ*")
        inset = a.inset_axes((0.15, 0.6, 0.3, 0.35))
        inset.plot(snrs, [(r.linear, r.normative) for r in results])
        inset.set_title("accuracy", fontsize=7)
        for model in ("linear", "nonlinear"):
            b.plot(errors, results[2].mistuned[model], label=model)
            c.plot(
                snrs,
                [-2 * np.polyfit(errors[1:-1], r.mistuned[model][1:-1], 3)[1] for r in results],
                marker="o",
                label=model,
            )
        b.set(title="B", xlabel="Relative error in the discount", ylabel="Accuracy")
        c.set(title="C", xlabel="S/√h", ylabel="Curvature")
        d.plot(snrs, [r.others / r.normative for r in results], label=[f"tuned at {s}" for s in snrs[:4]])
        d.set(title="D", xlabel="S/√h", ylabel="Linear / normative accuracy")
        b.legend()
        d.legend()

    def repeated(*task: object) -> list[_Tuning]:
        return run_jobs(_tuning, [(*task, count, seed + i) for i in range(6)], "Figure 3", small=True)

    def record(quantity: str, paper: str, values: list[float], reason: str = "") -> None:
        page.enter(quantity, paper, float(np.mean(values)), float(np.std(values, ddof=1) / len(values) ** 0.5), reason)

    usual = repeated(20, 5, 2, [])
    record(
        "γ* at 20 and 5 Hz",
        "6.7457",
        [r.best for r in usual],
        "The optimum is so flat that either value gives the same accuracy to four decimals.",
    )
    record("Normative accuracy there", "nearly equal", [r.normative for r in usual])
    record("Linear accuracy there", "nearly equal", [r.linear for r in usual])
    slow = float(np.mean([r.best for r in repeated(8.5, 2, 1, [])]))
    record(
        "Loss D of a linear observer tuned at 8.5 and 2 Hz, at 53 and 12 Hz",
        "0.05",
        [1 - r.others[0] / r.normative for r in repeated(53, 12, 1, [slow])],
    )


def reproduce(quick: bool, seed: int) -> Ledger:
    count = 3000 if quick else 100_000
    page = Ledger(
        "Radillo, Veliz-Cuba, Josić and Kilpatrick (2019), redone",
        f"Accuracies rest on {count:,} simulated trials a point. Where the paper's text gives no rates for a "
        "panel, ours are in its legend. "
        "The noise is additive and σ is its standard deviation; Equation 19 is read with the sum of the two rates.",
    )
    for figure in (_figure_1, _figure_2, _figure_3):
        figure(page, count, seed)
    paper_fitting.figure_4(page, quick, seed)
    paper_fitting.figures_5_and_6(page, count, seed)
    page.close()
    return page
