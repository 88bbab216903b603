"""Khodadadi, Fakhari and Busemeyer (2017), as far as its published files allow."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ...analysis.lookup import load, load_settings
from ...experiments.canoe_task.importing import read_published
from ...models.canoe import MODELS
from ...models.canoe.optimal import Economy, detection, weibull
from ...records.importing import import_files
from ...stimuli.canoe import CanoeTrial
from ...stimuli.errors import ChoicelabError
from ..canoe_behaviour import by_start, reached_optimum
from ..canoe_problem import history_of
from ..catalogue import find_task
from ..comparison import compare, scores
from ..fitting import fit, in_order
from ..page import band, binned
from ..problem import Problem
from ..regressions import regression, variables
from ..report.canoe import change_figure, learning_curves, start_figure
from ..results import write_fits
from .ledger import Ledger

# Inputs of the paper's own tests.
_TARGETS = {"easy": 155.0, "hard": 0.0}
_BETTER_OPTIMA = "Our search finds lower optima, most of all for the learning models."
_SMALL_DIFFERENCES = "The paper does not say how it averaged blocks and treated timeouts."


def published_files(folder: Path) -> dict[str, Path]:
    found = {task: next(folder.rglob(f"Canoe_{task.upper()}.csv"), None) for task in "ab"}
    if None in found.values():
        raise ChoicelabError(
            f"{folder} should hold Canoe_A.csv and Canoe_B.csv, from github.com/akhodadadi/TimeAllocation."
        )
    return {task: path for task, path in found.items() if path}


def _curve(values: dict[str, float], suffix: str = "") -> tuple[np.ndarray, np.ndarray]:
    height, asymptote, scale, shape = (values[name + suffix] for name in ("height", "asymptote", "scale", "shape"))
    t = np.linspace(0, 15, 151)
    return t, height - (1 - np.exp(-((t / scale) ** shape))) * (height / 2 - asymptote)


def _theory(page: Ledger, seed: int) -> None:
    a, b = load_settings("a"), load_settings("b")
    cued, uncued, heights = Economy(a, 0), Economy(b, 0), np.arange(0, 300, 1.5)
    as_in_a = Economy(b.changed(p_easy=a.p_easy, blank_s=b.blank_s + a.cue_s), 0)
    caption = (
        "Figures 3, 8, 9 and 18: accuracy and time of constant thresholds; Weibull shapes; the best Weibull "
        "thresholds; and sample paths."
    )
    with page.figure("figures-3-8-9-18", caption, 6) as (accuracy, time, shapes, best_a, best_b, paths):
        for hard, name in enumerate(("easy", "hard")):
            for axes, outcome, title in zip(
                (accuracy, time), cued.outcomes(weibull(heights), bool(hard)), ("Accuracy", "Mean time (s)")
            ):
                axes.plot(heights, outcome, label=name)
                axes.set(xlabel="Threshold (px)", ylabel=title)
            best_a.plot(*_curve(cued.best_weibull(seed).values, f"_{name}"), label=name)
        for asymptote, scale, shape in ((-50, 3, 1), (0, 5, 4), (-100, 10, 15), (150, 4, 2)):
            shapes.plot(*_curve({"height": 200, "asymptote": asymptote, "scale": scale, "shape": shape}))
        best_b.plot(*_curve(uncued.best_weibull(seed).values))
        for p in (0.99, 0.5):
            trial = CanoeTrial.draw(a.changed(p_easy=p, easy_share=1), np.random.default_rng(seed))
            paths.plot(np.arange(10) * a.step_s, trial.corners[:10], label=f"P0 = {p}")
        for axes, title in ((shapes, "Weibull shapes"), (best_a, "Best in A"), (best_b, "Best in B"), (paths, "Paths")):
            axes.set(title=title, xlabel="Time (s)", ylabel="px")
        for axes in (accuracy, best_a, paths):
            axes.legend()
    best = cued.best_constant().values
    page.record(
        "A: best easy threshold (px)",
        "about 155",
        best["height_easy"],
        None,
        "The canoe glides, so a threshold just past a step's end learns the next step's direction at almost no "
        "cost in time.",
    )
    page.record("A: best hard threshold (px)", "0", best["height_hard"])
    policy, uses_a = (
        detection(135, 90, 135, 1.5),
        "The paper's optimum for B appears to use A's step probability and timing.",
    )
    for economy, which in ((as_in_a, "A's settings"), (uncued, "B's own settings")):
        page.record(
            f"B, with {which}: the detection policy (coins/s)",
            "0.88",
            economy.assess("", {}, policy, policy).rate,
            None,
            uses_a,
        )
        page.record(
            f"B, with {which}: the best single threshold (coins/s)",
            "0.905",
            economy.best_weibull(seed).rate,
            None,
            f"{uses_a} Ours may also decide within a step.",
        )


def _block_means(trials: pd.DataFrame) -> pd.DataFrame:
    kept = trials.assign(threshold=trials["position"].abs(), hard=(trials["condition"] == "hard") * 1)
    return kept.groupby(["task", "participant", "block", "hard"], as_index=False)["threshold"].mean()


def _behaviour(page: Ledger, studies: dict[str, pd.DataFrame]) -> None:
    stated = {
        "a": {"block": "0.3508", "hard": "< 0.0001"},
        "b": {"block": "0.0091", "hard": "< 0.0001", "block:hard": "0.0829"},
    }
    for (task, trials), figure in zip(studies.items(), (10, 17)):
        with page.figure(
            f"figure-{figure}", f"Figure {figure}. Experiment {task.upper()} by block (±1 SE).", 3
        ) as panels:
            learning_curves(panels, variables(trials))
        table = regression(_block_means(trials), "threshold ~ block * hard", as_published=True).set_index("term")
        for term, paper in stated[task].items():
            page.record(
                f"{task.upper()}: p for {term}, on block means",
                paper,
                float(table.loc[term, "p"]),
                None,
                _SMALL_DIFFERENCES,
            )
    data = variables(studies["a"])
    start_figure(page, "figure-11", data, _TARGETS["easy"])
    for (start, own), people, slope in zip(
        by_start(data, _TARGETS["easy"]).groupby("start"), ("5", "21"), ("−1.12", "0.12")
    ):
        means = own.groupby(["block", "participant"])["threshold"].mean().groupby("block").mean()
        page.record(
            f"A: people who began {start} the easy optimum",
            people,
            own["participant"].nunique(),
            None,
            _SMALL_DIFFERENCES,
        )
        page.record(
            "A: their slope (px a block)", slope, float(np.polyfit(means.index, means, 1)[0]), None, _SMALL_DIFFERENCES
        )
    change_figure(page, "figure-12", data)
    verdicts = reached_optimum(data, _TARGETS, load_settings("a").step_px)
    for condition, verdict, paper in (
        ("hard", "reached", 14),
        ("easy", "not different", 11),
        ("easy", "lower", 8),
        ("easy", "higher", 7),
    ):
        count = int((verdicts[condition] == verdict).sum())
        page.record(
            f"A, last five blocks, {condition}: {verdict}",
            str(paper),
            count,
            None,
            _SMALL_DIFFERENCES * (count != paper),
        )


def _models(page: Ledger, studies: dict[str, pd.DataFrame], effort: str, seed: int) -> None:
    fits = fit(pd.concat(studies.values()), as_published=True, effort=effort, seed=seed)
    table, a = write_fits(page.out, fits), fits[fits["task"] == "a"]
    caption = (
        "Figures 13, 14 and 19: wins, exceedance and mean criteria in A, and wins in B among the models that can be "
        "fitted."
    )
    with page.figure("figures-13-14-19", caption, 4, 2, 3.4) as panels:
        wide = {
            (task, name): own.pivot(index="model", columns="criterion", values=name).loc[own["model"].unique()]
            for task, own in table.groupby("task")
            for name in ("wins", "exceedance")
        }
        relative = pd.DataFrame(
            {c: (scores(a, c).sub(scores(a, c)["constant"], axis=0)).mean() for c in ("aic", "bic")}
        )
        bars = {
            "A: wins": wide["a", "wins"],
            "A: exceedance": wide["a", "exceedance"],
            "A: mean minus constant's": relative,
            "B: wins": wide["b", "wins"],
        }
        for axes, (title, values) in zip(panels, bars.items()):
            values[::-1].plot.barh(ax=axes, title=title, ylabel="")
    exceeds = compare(a).set_index(["criterion", "model"])["exceedance"]
    page.record("A: the most probable model by AIC", "rl-weibull", exceeds["aic"].idxmax())
    for model, paper in (("rl-weibull", "0.53"), ("weibull", "0.21"), ("reward-weibull", "0.23")):
        page.record(f"A: BIC exceedance of {model}", paper, float(exceeds["bic", model]), None, _BETTER_OPTIMA)
    gaps = [
        ("bic", "constant", "131, t = 4.23"),
        ("bic", "weibull", "42.96, t = 2.56"),
        ("bic", "reward-weibull", "4.18, t = 0.77"),
        ("aic", "reward-weibull", "15.50, t = 2.84"),
    ]
    for criterion, model, paper in gaps:
        gap = scores(a, criterion)[model] - scores(a, criterion)["rl-weibull"]
        page.record(
            f"A: mean {criterion.upper()} of {model} above rl-weibull",
            paper,
            f"{gap.mean():.1f}, t = {gap.mean() / gap.sem():.2f}",
            None,
            _BETTER_OPTIMA,
        )
    with page.figure("figure-15", "Figure 15. Residuals against response time (±1 SE).") as (axes,):
        for model, paper in (("rl-constant", "−3.73"), ("rl-weibull", "−0.468")):
            parts = []
            for row in a[a["model"] == model].itertuples():
                own = studies["a"][studies["a"]["participant"] == row.participant]
                problem = Problem(history_of(own, as_published=True), "position", {})
                parts.append(own.assign(residual=-problem.quantity(MODELS[model], row.estimates, "threshold_residual")))  # pyright: ignore[reportArgumentType]
            data = variables(pd.concat(parts))
            band(axes, data.assign(time=binned(data["rt"], 10)), "time", "residual", marker="o", label=model)
            line: Any = stats.linregress(data["rt"], data["residual"])
            page.record(
                f"A: slope of {model}'s residuals on response time",
                paper,
                float(line.slope),
                None,
                "Ours pools all trials; the paper does not give its binning.",
            )
        axes.set(xlabel="Response time (s)", ylabel="Model minus observed (px)")
        axes.legend()


def reproduce(folder: Path, out: Path, quick: bool, seed: int) -> Path:
    page, studies = Ledger("Khodadadi, Fakhari and Busemeyer (2017), redone", out), {}
    for task, path in published_files(folder).items():
        with tempfile.TemporaryDirectory() as sessions:
            import_files(find_task(task), read_published, [path], Path(sessions))
            studies[task] = in_order(load(sessions))
    page.findings += [
        "The published files hold no canoe paths, so difficulty-detection cannot be fitted: Figure 20 and its "
        "part of Figure 19 cannot be redone.",
        "Figure 16 and Table 4 show two further participants who are not in the published files. Figures 1, 2 "
        "and 4 to 7 are diagrams.",
        "Fits use the authors' data preparation and position likelihood, but not three slips in their code. "
        "That likelihood favours time-varying thresholds even for people whose threshold is constant.",
        "Optimal policies are computed exactly, and the tests draw no random numbers, so there is no Monte "
        "Carlo error. Fits depend on the seed: see doubt in fits.csv.",
    ]
    _theory(page, seed)
    _behaviour(page, studies)
    _models(page, studies, "quick" if quick else "standard", seed)
    return page.finish()
