"""The best that can be done in the canoe task."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from ...models.canoe.declaration import CONDITIONS
from ...models.canoe.model import NONDECISION_S
from ...models.canoe.optimal import Payoffs, Performance, detection, weibull
from ...stimuli.canoe import CanoeSettings, SettingsOfA, SettingsOfB
from ...stimuli.errors import ChoicelabError
from ..options import Optimal

NEAR_BEST = 0.02


def _own_policy(payoffs: Payoffs, values: Mapping[str, float]) -> Performance:
    shape, detecting = ("height", "asymptote", "scale", "shape"), ("detection_height", "detection_deadline")
    known = [*detecting, *(name + end for name in shape for end in ("", "_easy", "_hard"))]
    halves = [
        {n: v for n in shape if (v := values.get(f"{n}_{c}", values.get(n))) is not None} for c in ("easy", "hard")
    ]
    valid = all(0 <= v < math.inf or "asymptote" in name for name, v in values.items()) and all(
        h.get("scale", 1) for h in halves
    )
    if set(values) - set(known) or not valid or not all("height" in half for half in halves):
        raise ChoicelabError(f"A policy needs a height in both conditions, and takes positive {', '.join(known)}.")
    if set(detecting) & set(values):
        rows = [detection(*(half["height"] for half in halves), *(values.get(name, 0) for name in detecting))] * 2
    else:
        rows = [weibull(**half) for half in halves]
    return payoffs.assess("yours", dict(values), *rows)


class CanoeOptimal(Optimal[CanoeSettings]):
    nondecision: float = Field(default=0.0, ge=0, le=5)
    """Seconds from the decision to the key."""
    set: dict[str, float] = {}  # noqa: RUF012
    """A policy of one's own."""

    def table(self, settings: CanoeSettings, seed: int) -> pd.DataFrame:
        if not settings.payoffs:
            return self._table(settings, seed)
        blocks = settings.by_block()
        tables = {
            blocks.index(own) + 1: self._table(own, seed) for at, own in enumerate(blocks) if own not in blocks[:at]
        }
        return pd.concat(tables, names=["block"]).reset_index(level="block")

    def remarks(self, settings: CanoeSettings) -> Iterator[str]:
        near = _near_best(*Payoffs(settings, self.nondecision).constant_rates())
        ranges = [
            f"{low:.0f} to {high:.0f} px" + (f" ({name})" if settings.cued else "")
            for name, (low, high) in near.items()
        ]
        where = " in the first block" if settings.payoffs else ""
        yield (
            f"Constant thresholds that earn within {NEAR_BEST:.0%} of the best{where}: "
            f"{', '.join(dict.fromkeys(ranges))}."
        )
        yield from filter(None, [papers_optimum(settings)])

    def _table(self, settings: CanoeSettings, seed: int) -> pd.DataFrame:
        payoffs = Payoffs(settings, self.nondecision)
        policies = [_own_policy(payoffs, self.set)] if self.set else []
        policies += [payoffs.best_constant(), payoffs.best_weibull(seed), payoffs.best_detection(seed)]
        policies += [replace(payoffs.best_of_all(settings.step_s), policy="best as a step ends"), payoffs.best_of_all()]
        return pd.DataFrame(
            {"policy": p.policy, "coins_per_s": p.rate, "accuracy_easy": p.easy.accuracy}
            | {"accuracy_hard": p.hard.accuracy, "rt_easy": p.easy.time, "rt_hard": p.hard.time}
            | {"values": " ".join(f"{name}={value:.6g}" for name, value in p.values.items())}
            for p in policies
        )


class Benchmark(NamedTuple):
    heights: dict[str, float]  # each condition's best constant threshold
    near_best: dict[str, tuple[float, float]]  # the lowest and the highest that earn nearly as much
    grid: np.ndarray
    rates: np.ndarray  # condition × grid
    rate: float  # the best of any policy, with no delay: a held key has none

    @property
    def constant_rate(self) -> float:
        return float(self.rates.max())


def _near_best(grid: np.ndarray, rates: np.ndarray) -> dict[str, tuple[float, float]]:
    near = rates >= rates.max() - NEAR_BEST * abs(rates.max())
    return {condition: (grid[own].min(), grid[own].max()) for condition, own in zip(CONDITIONS, near)}


def papers_optimum(settings: CanoeSettings) -> str:
    """Nothing for a design that is not the paper's."""
    if settings.design == SettingsOfA().design:
        return "Khodadadi et al. (2017) put the best thresholds at about 155 px in easy trials and 0 in hard ones."
    if settings.design == SettingsOfB().design:
        return (
            "Khodadadi et al. (2017) give 0.905 coins a second for the best single threshold, which is near what the "
            "steps and timing of Experiment A would earn."
        )
    return ""


def benchmark_for(settings: CanoeSettings) -> Benchmark:
    """At the assumed non-decision time."""
    return _benchmark(settings.model_dump_json())


@cache
def _benchmark(stored: str) -> Benchmark:
    settings = CanoeSettings.model_validate_json(stored)
    grid, rates = Payoffs(settings, NONDECISION_S).constant_rates()
    heights: dict[str, float] = dict(zip(CONDITIONS, grid[rates.argmax(axis=1)].tolist()))
    return Benchmark(heights, _near_best(grid, rates), grid, rates, Payoffs(settings, 0).best_of_all().rate)
