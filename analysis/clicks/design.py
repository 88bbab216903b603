"""Choosing click rates and probe trials. Each answer comes with a figure and settings that are ready to run."""

import math
from collections.abc import Generator
from itertools import product
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from ...models.clicks import OBSERVERS
from ...models.clicks.model import Choices, log_probability
from ...stimuli.clicks import HIGHEST_RATE_HZ, ClicksSettings, Condition, rates, snr
from ...stimuli.errors import ChoicelabError
from ..inference.maximum import maximise
from ..options import Design
from ..output.blocks import Block, Finding, Table
from ..output.charts import Bars, Chart, Guide, Line, Panel
from ..work import run_jobs
from .optimal import sample_for

Answer = Generator[Block, None, ClicksSettings]
_PROBE_SHARE = 0.3
_PROBE_TRIALS = 1500


def _first_condition(settings: ClicksSettings) -> tuple[Condition, float]:
    """The one that these questions are about, and its hazard rate in the first block."""
    first = settings.conditions[0]
    return first, settings.hazard_rates[0] if first.hazard_rate is None else first.hazard_rate


def _separation(
    settings: ClicksSettings, probe: tuple[float, float, float], sigma: float, seed: int
) -> dict[str, float]:
    """The expected nats a trial by which each observer, if true, beats the other's best imitation of it."""
    usual, hazard = _first_condition(settings)
    counts = round(_PROBE_TRIALS * (1 - _PROBE_SHARE)), round(_PROBE_TRIALS * _PROBE_SHARE)
    trains = sample_for(settings, usual.rate_high, usual.rate_low, hazard, seed, counts[0]).trains
    trains = trains.join(sample_for(settings, *probe, seed + 1, counts[1]).trains)
    tuned = sample_for(settings, usual.rate_high, usual.rate_low, hazard, seed, 5000)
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


class ClicksDesign(Design[ClicksSettings]):
    snr: float | None = Field(default=None, ge=0.01)
    """Find the rates with this S."""
    accuracy: float | None = None
    """Find the rates at which the nonlinear observer has this accuracy."""
    kappa: float = Field(default=math.log(4), ge=0.05, le=8)
    """log(high/low) for those rates."""
    probes: bool = False
    """Find trials that tell the observers apart."""
    sigma: float = Field(default=1.0, ge=0, le=10)
    """The observer's sensory noise."""

    @property
    def wants_rates(self) -> bool:
        return self.snr is not None or self.accuracy is not None

    @model_validator(mode="after")
    def _asks_something(self) -> Self:
        if self.snr is not None and self.accuracy is not None:
            raise ValueError("Give --snr or --accuracy, but not both")
        if "kappa" in self.model_fields_set and not self.wants_rates:
            raise ValueError("--kappa applies only with --snr or --accuracy")
        if not (self.wants_rates or self.probes):
            raise ValueError("--sigma applies only with --snr, --accuracy or --probes")
        return self

    def answer(self, settings: ClicksSettings, seed: int) -> Answer:
        if self.wants_rates:
            settings = yield from self._choose_rates(settings, seed)
        if self.probes:
            settings = yield from self._choose_probes(settings, seed)
        return settings

    def _choose_rates(self, settings: ClicksSettings, seed: int) -> Answer:
        """New rates for the first condition. Any others stay as they are."""
        from scipy.optimize import root_scalar

        (first, hazard), kappa, sigma = _first_condition(settings), self.kappa, self.sigma
        highest = float(snr(HIGHEST_RATE_HZ, HIGHEST_RATE_HZ / math.exp(kappa))) * 0.999

        def reached(s: float, most: int = 100_000) -> float:
            return sample_for(settings, *rates(s, kappa), hazard, seed, most).accuracy("nonlinear", hazard, sigma)[0]

        grid, wanted, accuracy = np.linspace(highest / 50, highest, 14), self.snr, self.accuracy or 0
        curve = [reached(s, 10_000) for s in grid]
        if wanted is None:
            if not reached(grid[0]) < accuracy < reached(highest):
                raise ChoicelabError(
                    f"At κ = {kappa:.3g} accuracy can be from {curve[0]:.3f} to {curve[-1]:.3f}. Ask for one between."
                )
            wanted = root_scalar(lambda s: reached(s) - accuracy, bracket=(grid[0], highest), xtol=0.005).root
        high, low = rates(wanted, kappa)
        chosen = first.changed(rate_high=round(high, 3), rate_low=round(low, 3))
        yield Finding(
            "rates",
            f"{high:.2f} and {low:.2f} Hz",
            f"Rates of {high:.2f} and {low:.2f} Hz give S = {wanted:.2f} and κ = {kappa:.2f}. With h = {hazard:g} and "
            f"σ = {sigma:g}, the nonlinear observer is right on {reached(wanted):.1%} of trials. They are now those of "
            f"the condition {first.name}.",
        )
        panel = Panel([Line(grid, curve, marker="."), Guide(x=wanted, colour="black")], "S", "Accuracy")
        yield Chart("rates", f"Accuracy against S at κ = {kappa:.2f}; the line marks the chosen rates.", [panel])
        return settings.changed(conditions=[chosen, *settings.conditions[1:]])

    def _choose_probes(self, settings: ClicksSettings, seed: int) -> Answer:
        """The probe condition that best tells `linear` from `nonlinear` when it is mixed with the first condition."""
        usual, hazard = _first_condition(settings)
        if hazard == 0 or self.sigma == 0:
            raise ChoicelabError("Telling the observers apart needs a hazard rate and --sigma above 0.")
        if any(condition.name == "probe" for condition in settings.conditions):
            raise ChoicelabError("The settings already have a condition named probe. Rename it, or take it out.")
        # Probes keep the usual κ: a participant cannot know an interleaved trial's own, as `nonlinear` would.
        ratio, probes = usual.rate_high / usual.rate_low, [(usual.rate_high, usual.rate_low, hazard)]
        probes += [(high, high / ratio, hazard * h) for high, h in product((4.0, 8.5, 30.0, 53.0, 100.0), (0.25, 1, 4))]
        jobs = [(settings, probe, self.sigma, seed) for probe in probes]
        table = pd.DataFrame(run_jobs(_separation, jobs, "Trying probes"))
        table["nats"] = table.filter(like="nats_if").min(axis=1)
        without, table = table["nats"].iloc[0], table.sort_values("nats", ascending=False, kind="stable")
        names = [f"{row.rate_high:.3g}/{row.rate_low:.3g} Hz, h = {row.hazard_rate:g}" for row in table.itertuples()]
        best = table.iloc[0]
        yield Finding(
            "probes",
            names[0],
            f"Of {len(table)} candidates, probes of {best['rate_high']:.3g} and {best['rate_low']:.3g} Hz at h = "
            f"{best['hazard_rate']:g} on {_PROBE_SHARE:.0%} of trials tell the observers apart best: "
            f"{1000 * best['nats']:.1f} nats in 1,000 trials, against {1000 * without:.1f} without probes. This takes "
            f"σ = {self.sigma:g}.",
        )
        panel = Panel([Bars(names, {"": 1000 * table["nats"]}, horizontal=True)], "Nats in 1,000 trials")
        yield Chart("probes", "The expected evidence for the true observer, whichever it is.", [panel], height=4.5)
        yield Table(table, "probes")
        scale = (1 - _PROBE_SHARE) / sum(condition.weight for condition in settings.conditions)
        kept = [condition.changed(weight=condition.weight * scale) for condition in settings.conditions]
        probe = {name: round(float(best[name]), 3) for name in ("rate_high", "rate_low", "hazard_rate")}
        return settings.changed(conditions=[*kept, {"name": "probe", "weight": _PROBE_SHARE} | probe])
