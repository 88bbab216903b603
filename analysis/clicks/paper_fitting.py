"""Figures 4 to 6 of Radillo and others (2019): what fitting one observer to another gives."""

from itertools import product

import numpy as np
from scipy.signal import savgol_filter

from ...models.clicks.model import discount_grid
from ...models.clicks.observers import OBSERVERS
from ...models.clicks.optimal import Sample
from ..output.ledger import Ledger
from ..work import run_jobs

# The discounts of the simulated participants: settings of the paper's method.
_REFERENCE = {"linear": 6.7457, "nonlinear": 1.0}
_SHORT = {"linear": "L", "nonlinear": "NL"}
_PAIRS = list(product(_REFERENCE, repeat=2))
_OFF_TO_ONE_SIDE = {
    ("linear", "nonlinear"): "98",
    ("linear", "linear"): "50.4",
    ("nonlinear", "linear"): "86.6",
    ("nonlinear", "nonlinear"): "44.2",
}
_TRIALS = (100, 200, 300, 400, 500, 1000)


def _sample(count: int, seed: int) -> Sample:
    return Sample.draw(20, 5, 1, (2, 2), count, seed)


def figure_4(page: Ledger, quick: bool, seed: int) -> None:
    sample, fits, rng = _sample(1500 if quick else 10_000, seed), 40 if quick else 500, np.random.default_rng(seed)
    values = {"sigma": 1.0, "noise": 1 / sample.kappa}
    modes, errors, spacing, tuning = {}, {}, {}, _sample(3000 if quick else 40_000, seed + 1)
    for fitted in _REFERENCE:
        grid = discount_grid(OBSERVERS[fitted])[:: 5 if quick else 1]
        spacing[fitted] = grid[1]
        jobs = [(sample.trains, values | {"discount": discount}) for discount in grid]
        right = np.array(run_jobs(OBSERVERS[fitted].probability, jobs, "Figure 4", small=True)).T
        log_p = np.log(np.maximum([1 - right, right], 1e-300))
        for true, count in product(_REFERENCE, _TRIALS):
            p_true, posteriors = OBSERVERS[true].probability(sample.trains, values | {"discount": _REFERENCE[true]}), []
            for _ in range(fits):
                trials = rng.choice(len(right), count, replace=False)
                log_likelihood = log_p[(rng.random(count) < p_true[trials]) * 1, trials].sum(axis=0)
                posteriors.append((weights := np.exp(log_likelihood - log_likelihood.max())) / weights.sum())
            modes[fitted, true, count] = grid[np.argmax(posteriors, axis=1)]
            errors[fitted, true, count] = (np.array(posteriors) @ (grid / _REFERENCE[fitted] - 1) ** 2).mean()
    sigmas = np.linspace(0, 2, 6)
    caption = (
        "Figure 4. Top: the best discounts under sensory noise, and the relative error of the posterior. Below: the "
        f"posterior modes of {fits} fits for each pair (fitted–true), at σ = 1."
    )
    with page.drawing("figure-4", caption, 7) as panels:
        for axes, model in zip(panels, _REFERENCE):
            axes.plot(sigmas, [tuning.best_discount(model, sigma) for sigma in sigmas], marker="o")
            axes.set(title=model, xlabel="σ", ylabel="Best discount")
        for axes, (fitted, true) in zip(panels[3:], _PAIRS):
            name = f"{_SHORT[fitted]}–{_SHORT[true]}"
            panels[2].semilogy(_TRIALS, [errors[fitted, true, count] for count in _TRIALS], marker=".", label=name)
            edges = np.linspace(0, 2.5 * _REFERENCE[fitted], 26).tolist()
            for count in (100, 500):
                axes.hist(modes[fitted, true, count], edges, alpha=0.6, label=f"{count} trials")
            axes.axvline(_REFERENCE[fitted], color="black", linestyle=":")
            axes.set(title=name, xlabel="Fitted discount", ylabel="Fits")
            # A mode on the grid point nearest to the reference is on neither side of it.
            side = "below" if (fitted, true) == ("nonlinear", "linear") else "above"
            offsets = (modes[fitted, true, 500] - _REFERENCE[fitted]) * (1 if side == "above" else -1)
            share = (offsets > spacing[fitted] / 2).mean()
            error = 100 * float(share * (1 - share) / fits) ** 0.5
            page.enter(
                f"{name} at 500 trials: % of fits {side} the reference",
                _OFF_TO_ONE_SIDE[fitted, true],
                100 * float(share),
                error,
                "The paper's have sampling error too, and 800 particles in place of the exact likelihood.",
            )
        panels[2].set(xlabel="Trials", ylabel="Relative error", yticks=[0.01, 0.1, 1], yticklabels=["0.01", "0.1", "1"])
        panels[2].minorticks_off()
        panels[2].legend()
        panels[3].legend()


def _agreement(
    sample: Sample, other_noise: np.ndarray, fitted: str, true: str, sigma: float, grids: dict[str, np.ndarray]
) -> np.ndarray:
    """True × fitted discounts: how often two observers with independent noise choose alike."""
    reference, model = (
        sample.choices(true, grids[true], sigma),
        sample.choices(fitted, grids[fitted], sigma, other_noise),
    )
    return 0.5 + 2 * ((reference - 0.5).T @ (model - 0.5)) / len(model)


def _peaks(agreement: np.ndarray, grid: np.ndarray) -> np.ndarray:
    """Agreement jumps between a discount of 0 and the next, and smoothing across that would make a false peak."""
    smooth = savgol_filter(agreement[:, 1:], len(grid) // 6 | 1, 3, axis=1)
    return grid[np.column_stack([agreement[:, 0], smooth]).argmax(axis=1)]


def figures_5_and_6(page: Ledger, count: int, seed: int) -> None:
    sample, grids = _sample(count, seed), {"linear": np.linspace(0, 10, 101), "nonlinear": np.linspace(0, 2.5, 26)}
    noise = np.random.default_rng(seed + 1).standard_normal(len(sample.noise), np.float32)
    cases = [(*pair, sigma) for sigma in (0.1, 2) for pair in _PAIRS] + [
        (model, model, s) for model in grids for s in (0.5, 1, 1.5)
    ]
    maps = dict(
        zip(cases, run_jobs(_agreement, [(sample, noise, *case, grids) for case in cases], "Figure 5", small=True))
    )
    with page.drawing(
        "figure-5",
        "Figure 5. Agreement between a model and a reference observer. The line is the best fit by 0/1 loss.",
        8,
        4,
        2.3,
    ) as panels:
        for axes, (fitted, true, sigma) in zip(panels, cases):
            axes.figure.colorbar(
                axes.pcolormesh(grids[true], grids[fitted], maps[fitted, true, sigma].T, rasterized=True)
            )
            axes.plot(grids[true], _peaks(maps[fitted, true, sigma], grids[fitted]), color="#d55e00")
            axes.set(title=f"σ = {sigma}", xlabel=f"True, {true}", ylabel=f"Fitted, {fitted}")
    sigmas = (0.1, 0.5, 1, 1.5, 2)
    with page.drawing(
        "figure-6", "Figure 6. The 0/1 loss's fit against the true discount, and its bias against the noise.", 4, 2
    ) as panels:
        for top, bottom, (model, grid) in zip(panels, panels[2:], grids.items()):
            fits = {sigma: _peaks(maps[model, model, sigma], grid) for sigma in sigmas}
            nearest = np.abs(grid - _REFERENCE[model]).argmin()
            for sigma in (0.1, 1, 2):
                top.plot(grid, fits[sigma], label=f"σ = {sigma}")
                ours = float(fits[sigma][nearest])
                page.enter(f"0/1-loss fit of the {model} reference at σ = {sigma}", "biased low under noise", ours)
            top.axline((0, 0), slope=1, color="grey", linewidth=0.5)
            top.set(title=model, xlabel="True discount", ylabel="Fitted discount")
            top.legend()
            bottom.plot(sigmas, [fits[sigma][nearest] - grid[nearest] for sigma in sigmas], marker="o")
            bottom.set(xlabel="σ", ylabel="Bias")
