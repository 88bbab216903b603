"""Khodadadi, Fakhari and Busemeyer (2017), as far as its published files allow."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from ...experiments.canoe_task.importing import read_published
from ...models.canoe.declaration import CONDITIONS
from ...models.canoe.optimal import Payoffs, detection, weibull, weibull_curve
from ...records.importing import Source, import_files
from ...stimuli.canoe import CanoeTrial, SettingsOfA, SettingsOfB
from ...stimuli.errors import ChoicelabError
from ..analyzing import fit_tables
from ..catalogue import find_task
from ..fitting import fit
from ..inference.comparison import compare, scores
from ..inference.regression import regression
from ..options import Effort
from ..output.charts import COLOURS, Bars, Chart, Panel, binned, mean_line
from ..output.ledger import Ledger
from ..predicting import predict
from ..sections.behaviour import curve_panels
from ..trials import load
from .behaviour import by_start, reached_optimum
from .behaviour_sections import change_chart, start_chart
from .trials import OUTCOMES, CanoeOptions, usable

# Inputs of the paper's own tests.
_TARGETS = {"easy": 155.0, "hard": 0.0}
_BETTER_OPTIMA = "Not established. The searches differ, and the learning models have many optima."
_SMALL_DIFFERENCES = "Not established. The paper does not say how it averaged blocks and treated timeouts."


def published_files(folder: Path) -> dict[str, Path]:
    found = {task: next(folder.rglob(f"Canoe_{task.upper()}.csv"), None) for task in "ab"}
    if None in found.values():
        raise ChoicelabError(
            f"{folder} should hold Canoe_A.csv and Canoe_B.csv, from github.com/akhodadadi/TimeAllocation."
        )
    return {task: path for task, path in found.items() if path}


def _curve(values: dict[str, float], suffix: str = "") -> tuple[np.ndarray, np.ndarray]:
    t = np.linspace(0, 15, 151)
    return t, weibull_curve(t, *(values[name + suffix] for name in ("height", "asymptote", "scale", "shape")))


def _theory(page: Ledger, seed: int) -> None:
    a, b = SettingsOfA(), SettingsOfB()
    cued, uncued, heights = Payoffs(a, 0), Payoffs(b, 0), np.arange(0, 300, 1.5)
    as_in_a = Payoffs(b.changed(p_easy=a.p_easy, blank_s=b.blank_s + a.cue_s), 0)
    caption = (
        "Figures 3, 8, 9 and 18: accuracy and time of constant thresholds; Weibull shapes; the best Weibull "
        "thresholds; and sample paths."
    )
    with page.drawing("figures-3-8-9-18", caption, 6) as (accuracy, time, shapes, best_a, best_b, paths):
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
    page.enter(
        "A: best easy threshold (px)",
        "about 155",
        best["height_easy"],
        None,
        "The canoe glides, so a threshold just past a step's end learns the next step's direction at almost no "
        "cost in time.",
    )
    page.enter("A: best hard threshold (px)", "0", best["height_hard"])
    policy, uses_a = (
        detection(135, 90, 135, 1.5),
        "Not established. Compare the rows with A's step probability and timing, and with B's own.",
    )
    for payoffs, which in ((as_in_a, "A's settings"), (uncued, "B's own settings")):
        page.enter(
            f"B, with {which}: the detection policy (coins/s)",
            "0.88",
            payoffs.assess("", {}, policy, policy).rate,
            None,
            uses_a,
        )
        page.enter(
            f"B, with {which}: the best single threshold (coins/s)",
            "0.905",
            payoffs.best_weibull(seed).rate,
            None,
            uses_a,
        )


def _block_means(trials: pd.DataFrame) -> pd.DataFrame:
    return trials.groupby(["participant", "block", "hard"], as_index=False)["threshold"].mean()


def _behaviour(page: Ledger, studies: dict[str, pd.DataFrame]) -> None:
    stated = {
        "a": {"block": "0.3508", "hard": "< 0.0001"},
        "b": {"block": "0.0091", "hard": "< 0.0001", "block:hard": "0.0829"},
    }
    for (task, trials), figure in zip(studies.items(), (10, 17)):
        panels = curve_panels(OUTCOMES, dict(zip(CONDITIONS, COLOURS)), trials[usable(trials)])
        page.add([Chart(f"figure-{figure}", f"Figure {figure}. Experiment {task.upper()} by block (±1 SE).", panels)])
        varying = CanoeOptions(as_published=True).varying_terms()
        table = regression(_block_means(trials), "threshold ~ block * hard", varying).set_index("term")
        for term, paper in stated[task].items():
            page.enter(
                f"{task.upper()}: p for {term}, on block means",
                paper,
                float(table.loc[term, "p"]),
                None,
                _SMALL_DIFFERENCES,
            )
    data = studies["a"][usable(studies["a"])]
    page.add([start_chart("figure-11", data, _TARGETS["easy"])])
    for (start, own), people, slope in zip(
        by_start(data, _TARGETS["easy"]).groupby("start"), ("5", "21"), ("−1.12", "0.12")
    ):
        means = own.groupby(["block", "participant"])["threshold"].mean().groupby("block").mean()
        page.enter(
            f"A: people who began {start} the easy optimum",
            people,
            own["participant"].nunique(),
            None,
            _SMALL_DIFFERENCES,
        )
        page.enter(
            "A: their slope (px a block)", slope, float(np.polyfit(means.index, means, 1)[0]), None, _SMALL_DIFFERENCES
        )
    page.add([change_chart("figure-12", data)])
    verdicts = reached_optimum(data, _TARGETS, SettingsOfA().step_px)
    for condition, verdict, paper in (
        ("hard", "reached", 14),
        ("easy", "not different", 11),
        ("easy", "lower", 8),
        ("easy", "higher", 7),
    ):
        count = int((verdicts[condition] == verdict).sum())
        page.enter(
            f"A, last five blocks, {condition}: {verdict}",
            str(paper),
            count,
            None,
            _SMALL_DIFFERENCES if count != paper else "",
        )


def _bars(title: str, table: pd.DataFrame) -> Panel:
    return Panel([Bars(list(table.index), {name: table[name] for name in table}, horizontal=True)], title=title)


def _by_criterion(fits: pd.DataFrame, column: str) -> pd.DataFrame:
    return compare(fits).pivot(index="model", columns="criterion", values=column).loc[fits["model"].unique()]


def _models(page: Ledger, studies: dict[str, pd.DataFrame], effort: Effort, seed: int) -> None:
    fits = fit(pd.concat(studies.values()), as_published=True, effort=effort, seed=seed)
    a, b = fits[fits["task"] == "a"], fits[fits["task"] == "b"]
    relative = {name: scores(a, name).sub(scores(a, name)["constant"], axis=0).mean() for name in ("aic", "bic")}
    panels = [
        _bars("A: wins", _by_criterion(a, "wins")),
        _bars("A: exceedance", _by_criterion(a, "exceedance")),
        _bars("A: mean minus constant's", pd.DataFrame(relative)),
        _bars("B: wins", _by_criterion(b, "wins")),
    ]
    caption = (
        "Figures 13, 14 and 19: wins, exceedance and mean criteria in A, and wins in B among the models that can be "
        "fitted."
    )
    page.add([*fit_tables(fits), Chart("figures-13-14-19", caption, panels, columns=2, height=3.4)])
    exceeds = compare(a).set_index(["criterion", "model"])["exceedance"]
    page.enter("A: the most probable model by AIC", "rl-weibull", exceeds["aic"].idxmax())
    for model, paper in (("rl-weibull", "0.53"), ("weibull", "0.21"), ("reward-weibull", "0.23")):
        page.enter(f"A: BIC exceedance of {model}", paper, float(exceeds["bic", model]), None, _BETTER_OPTIMA)
    gaps = [
        ("bic", "constant", "131, t = 4.23"),
        ("bic", "weibull", "42.96, t = 2.56"),
        ("bic", "reward-weibull", "4.18, t = 0.77"),
        ("aic", "reward-weibull", "15.50, t = 2.84"),
    ]
    for criterion, model, paper in gaps:
        gap = scores(a, criterion)[model] - scores(a, criterion)["rl-weibull"]
        page.enter(
            f"A: mean {criterion.upper()} of {model} above rl-weibull",
            paper,
            f"{gap.mean():.1f}, t = {gap.mean() / gap.sem():.2f}",
            None,
            _BETTER_OPTIMA,
        )
    lines, trials = [], studies["a"]
    for model, paper in (("rl-constant", "−3.73"), ("rl-weibull", "−0.468")):
        data = trials[usable(trials)].merge(predict(trials, a, model))
        data = data.assign(time=binned(data["rt"], 10), residual=-data["threshold_residual"])
        lines.append(mean_line(data, "time", "residual", model, marker="o"))
        slope = float(np.polyfit(data["rt"], data["residual"], 1)[0])
        reason = "Not established. Ours pools all trials; the paper does not give its binning."
        page.enter(f"A: slope of {model}'s residuals on response time", paper, slope, None, reason)
    panel = Panel(lines, "Response time (s)", "Model minus observed (px)")
    page.add([Chart("figure-15", "Figure 15. Residuals against response time (±1 SE).", [panel])])


def reproduce(folder: Path, quick: bool, seed: int) -> Ledger:
    studies = {}
    for task, path in published_files(folder).items():
        with tempfile.TemporaryDirectory() as sessions:
            import_files(find_task(task), read_published, [Source(path)], Path(sessions))
            studies[task] = pd.DataFrame(load(sessions))
    page = Ledger(
        "Khodadadi, Fakhari and Busemeyer (2017), redone",
        "The published files hold no canoe paths, so difficulty-detection cannot be fitted: Figure 20 and its "
        "part of Figure 19 cannot be redone.",
        "Figure 16 and Table 4 show two further participants who are not in the published files. Figures 1, 2 "
        "and 4 to 7 are diagrams.",
        "Fits use the authors' data preparation and position likelihood, but not three slips in their code. "
        "That likelihood favours time-varying thresholds even for people whose threshold is constant.",
        "Optimal policies are computed exactly, and the tests draw no random numbers, so there is no Monte "
        "Carlo error. The fits of the actor-critic models are unstable, and depend on the seed.",
    )
    _theory(page, seed)
    _behaviour(page, studies)
    _models(page, studies, "quick" if quick else "standard", seed)
    page.close()
    return page
