"""Questions to settle before collecting data. Each answer comes with a figure and settings that are ready to run."""

import math
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, stats

from ..models.clicks.model import Choices, log_probability
from ..models.clicks.observers import OBSERVERS
from ..models.clicks.optimal import Bank
from ..stimuli.clicks import HIGHEST_RATE_HZ, ClicksSettings, rates, snr
from ..stimuli.errors import ChoicelabError
from .comparison import exceedance, scores
from .inference.maximum import maximise
from .optimal import bank_for
from .options import Options
from .page import Page
from .recovery import fit_with, simulate_study
from .regressions import regress
from .report.common import DECISIVE
from .work import spread

_PROBE_SHARE = 0.3
_PROBE_TRIALS = 1500
_GROUP_SIZES = (4, 6, 8, 10, 12, 16, 20, 25, 30, 40, 60, 80)
_LENGTHS = (0.25, 0.5, 1.0)
_RESAMPLES = 200


def choose_rates(
    page: Page,
    settings: ClicksSettings,
    kappa: float,
    wanted_snr: float | None,
    accuracy: float | None,
    sigma: float,
    seed: int,
) -> ClicksSettings:
    """The rates with this κ and either this S or this accuracy for the nonlinear observer."""
    hazard, highest = settings.hazard_rates[0], snr(HIGHEST_RATE_HZ, HIGHEST_RATE_HZ / math.exp(kappa)) * 0.999

    def reached(s: float, most: int = 100_000) -> float:
        return bank_for(settings, *rates(s, kappa), hazard, seed, most).accuracy("nonlinear", hazard, sigma)[0]

    grid = np.linspace(highest / 50, highest, 14)
    curve = [reached(s, 10_000) for s in grid]
    if wanted_snr is None:
        if not reached(grid[0]) < (accuracy or 0) < reached(highest):
            raise ChoicelabError(
                f"At κ = {kappa:.3g} accuracy can be from {curve[0]:.3f} to {curve[-1]:.3f}. Ask for one between."
            )
        wanted_snr = float(optimize.brentq(lambda s: reached(s) - (accuracy or 0), grid[0], highest, xtol=0.005))  # pyright: ignore[reportArgumentType]
    high, low = rates(wanted_snr, kappa)
    chosen = settings.changed(conditions=[{"rate_high": round(high, 3), "rate_low": round(low, 3)}])
    page.findings.append(
        f"Rates of {high:.2f} and {low:.2f} Hz give S = {wanted_snr:.2f} and κ = {kappa:.2f}. With h = {hazard:g} and "
        f"σ = {sigma:g}, the nonlinear observer is right on {reached(wanted_snr):.1%} of trials."
    )
    with page.figure("rates", f"Accuracy against S at κ = {kappa:.2f}; the line marks the chosen rates.") as (axes,):
        axes.plot(grid, curve, marker=".")
        axes.axvline(wanted_snr, color="black", linestyle=":")
        axes.set(xlabel="S", ylabel="Accuracy")
    return chosen


def _separation(
    settings: ClicksSettings, probe: tuple[float, float, float], sigma: float, seed: int
) -> dict[str, float]:
    """The expected nats a trial by which each observer, if true, beats the other's best imitation of it."""
    usual, hazard = settings.conditions[0], settings.hazard_rates[0]
    counts = round(_PROBE_TRIALS * (1 - _PROBE_SHARE)), round(_PROBE_TRIALS * _PROBE_SHARE)
    trains = bank_for(settings, usual.rate_high, usual.rate_low, hazard, seed, counts[0]).trains
    trains = trains.join(bank_for(settings, *probe, seed + 1, counts[1]).trains)
    tuned: Bank = bank_for(settings, usual.rate_high, usual.rate_low, hazard, seed, 5000)
    values = {"bias": 0.0, "lapse": 0.02, "sigma": sigma, "noise": sigma / tuned.kappa}
    people = {
        "nonlinear": values | {"discount": hazard},
        "linear": values | {"discount": tuned.best_discount("linear", sigma)},
    }
    nats = {}
    for true, other in (("nonlinear", "linear"), ("linear", "nonlinear")):
        p, rival = OBSERVERS[true].probability(trains, people[true]), OBSERVERS[other]
        best = maximise(rival.likelihood(Choices(trains, p, np.ones(len(p), bool))), {"bias": 0.0}, "quick")
        nats[f"nats_if_{true}"] = (best.nll + log_probability(p, p).sum()) / len(p)
    return dict(zip(("rate_high", "rate_low", "hazard_rate"), probe)) | nats


def choose_probes(page: Page, settings: ClicksSettings, sigma: float, seed: int) -> ClicksSettings:
    """The probe condition that best tells `linear` from `nonlinear`, mixed into the first condition."""
    usual, hazard = settings.conditions[0], settings.hazard_rates[0]
    if hazard == 0 or sigma == 0:
        raise ChoicelabError("Telling the observers apart needs a hazard rate and --sigma above 0.")
    probes = [(usual.rate_high, usual.rate_low, hazard)]
    # Probes keep the usual κ: a participant cannot know an interleaved trial's own, as the nonlinear observer would.
    ratio = usual.rate_high / usual.rate_low
    probes += [(high, high / ratio, hazard * h) for high, h in product((4.0, 8.5, 30.0, 53.0, 100.0), (0.25, 1, 4))]
    table = pd.DataFrame(spread(_separation, [(settings, probe, sigma, seed) for probe in probes], "Trying probes"))
    table["nats"] = table.filter(like="nats_if").min(axis=1)
    best = table.loc[table["nats"].idxmax()]
    page.findings.append(
        f"Of {len(table)} candidates, probes of {best['rate_high']:.3g} and {best['rate_low']:.3g} Hz at h = "
        f"{best['hazard_rate']:g} on {_PROBE_SHARE:.0%} of trials tell the observers apart best: "
        f"{1000 * best['nats']:.1f} "
        f"nats in 1,000 trials, against {1000 * table['nats'].iloc[0]:.1f} without probes. This takes σ = {sigma:g}."
    )
    table = table.sort_values("nats")
    with page.figure("probes", "The expected evidence for the true observer, whichever it is.", height=4.5) as (axes,):
        axes.barh(
            [f"{r.rate_high:.3g}/{r.rate_low:.3g} Hz, h = {r.hazard_rate:g}" for r in table.itertuples()],
            1000 * table["nats"],
        )
        axes.set(xlabel="Nats in 1,000 trials")
    page.table(table[::-1])
    probe = {name: round(float(best[name]), 3) for name in ("rate_high", "rate_low", "hazard_rate")}
    standard = usual.model_dump(exclude_none=True) | {"weight": 1 - _PROBE_SHARE}
    return settings.changed(conditions=[standard, {"name": "probe", "weight": _PROBE_SHARE} | probe])


@dataclass(frozen=True)
class PowerQuestion:
    """People follow `model`. The study must find that model among `options.models`, or else the `effect`."""

    model: Any
    given: dict[str, float]
    effect: str | None
    power: float
    pool: int
    options: Options


def _model_power(trials: pd.DataFrame, question: PowerQuestion, rng: np.random.Generator) -> list[float]:
    evidence = -scores(fit_with(trials, question.options), "bic") / 2
    if evidence.empty:
        return [0.0] * len(_GROUP_SIZES)
    true, powers = evidence.columns.get_loc(question.model.name), []
    for size in _GROUP_SIZES:
        groups = (evidence.to_numpy()[rng.integers(len(evidence), size=size)] for _ in range(_RESAMPLES))
        powers.append(np.mean([exceedance(group)["protected_exceedance"].iloc[true] > DECISIVE for group in groups]))
    return powers


def _effect_power(trials: pd.DataFrame, question: PowerQuestion, rng: np.random.Generator) -> list[float]:
    """A t test of people's own coefficients, which is the mixed model's test when trial counts are similar."""
    tables = pd.concat([regress(own) for _, own in trials.groupby("participant")])
    names = tables["outcome"] + "~" + tables["term"]
    slopes = tables.loc[names == str(question.effect).replace(" ", ""), "estimate"].to_numpy()
    if len(slopes) < 2:
        raise ChoicelabError(f"There is no effect {question.effect!r}. Choose from {', '.join(names.unique())}.")
    tests: list[Any] = [
        stats.ttest_1samp(rng.choice(slopes, (10 * _RESAMPLES, size)), 0, axis=1) for size in _GROUP_SIZES
    ]
    return [np.mean((test.pvalue < 0.05) & (test.statistic * slopes.mean() > 0)) for test in tests]


def choose_size(page: Page, settings: Any, question: PowerQuestion) -> Any:
    """The session length and group size that reach the power in the fewest blocks overall."""
    rows, seed = [], question.options.seed
    for blocks in sorted({max(round(settings.blocks * share), 2) for share in _LENGTHS}):
        trials, _ = simulate_study(
            settings.changed(blocks=blocks), [question.model], question.pool, seed, question.given
        )
        powers = (_effect_power if question.effect else _model_power)(trials, question, np.random.default_rng(seed))
        each = round(len(trials) / question.pool)
        rows += [
            {"blocks": blocks, "trials": each, "participants": n, "power": p} for n, p in zip(_GROUP_SIZES, powers)
        ]
    table = pd.DataFrame(rows)
    aim = (
        f"the effect {question.effect} at p < 0.05"
        if question.effect
        else f"{question.model.name} with a protected exceedance over {DECISIVE} by BIC"
    )
    caption = (
        f"The chance of finding {aim}. Groups are resampled from {question.pool} simulated people, so a larger "
        "--pool gives a surer answer."
    )
    with page.figure("power", caption) as (axes,):
        for (blocks, each), own in table.groupby(["blocks", "trials"]):  # pyright: ignore[reportGeneralTypeIssues]
            axes.plot(own["participants"], own["power"], marker=".", label=f"{blocks} blocks, {each} trials")
        axes.axhline(question.power, color="black", linestyle=":")
        axes.set(xlabel="Participants", ylabel="Power", ylim=(0, 1.02))
        axes.legend()
    page.table(table)
    enough = table[table["power"] >= question.power]
    if enough.empty:
        page.findings.append(
            f"No design tried finds {aim} with power {question.power:g}; the best has "
            f"{table['power'].max():.2f}. Try longer sessions with --config."
        )
        return settings
    best = enough.loc[(enough["blocks"] * enough["participants"]).idxmin()]
    page.findings.append(
        f"{best['participants']:.0f} participants with {best['blocks']:.0f} blocks (about {best['trials']:.0f} "
        f"trials) each find {aim} with power {best['power']:.2f}."
    )
    return settings.changed(blocks=int(best["blocks"]))
