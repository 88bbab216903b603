"""Tables of the best that can be done in a task."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from ..analysis.lookup import settings_of_design
from ..models.canoe.optimal import Economy, Performance, detection, weibull
from ..models.clicks.optimal import Bank, snr_at
from ..stimuli.canoe import CanoeSettings
from ..stimuli.clicks import ClicksSettings, snr
from ..stimuli.errors import ChoicelabError

NONDECISION_S = 0.25
_BANK_CLICKS = 10_000_000


def _own_policy(economy: Economy, values: Mapping[str, float]) -> Performance:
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
    return economy.assess("yours", dict(values), *rows)


def canoe_optima(settings: CanoeSettings, nondecision_s: float, own: Mapping[str, float], seed: int) -> pd.DataFrame:
    economy = Economy(settings, nondecision_s)
    policies = [_own_policy(economy, own)] if own else []
    policies += [economy.best_constant(), economy.best_weibull(seed), economy.best_detection(seed)]
    policies += [replace(economy.best_of_all(settings.step_s), policy="best as a step ends"), economy.best_of_all()]
    return pd.DataFrame(
        {"policy": p.policy, "coins_per_s": p.rate, "accuracy_easy": p.accuracy[0], "accuracy_hard": p.accuracy[1]}
        | {"rt_easy": p.time[0], "rt_hard": p.time[1], "values": " ".join(f"{n}={v:.6g}" for n, v in p.values.items())}
        for p in policies
    )


@cache
def benchmark_for(task: str, design: str) -> tuple[dict[str, float], float]:
    """The best constant threshold of each condition, and the best rate of any policy, at the stated delay."""
    economy = Economy(settings_of_design(task, design), NONDECISION_S)
    heights = economy.best_constant().values
    return {
        c: heights.get(f"height_{c}", heights.get("height", 0)) for c in ("easy", "hard")
    }, economy.best_of_all().rate


def bank_for(settings: ClicksSettings, high: float, low: float, hazard: float, seed: int, most: int = 200_000) -> Bank:
    count = min(most, int(_BANK_CLICKS / ((high + low) * settings.max_duration_s)))
    return Bank.draw(high, low, hazard, (settings.min_duration_s, settings.max_duration_s), count, seed)


def clicks_optima(settings: ClicksSettings, sigma: float, seed: int) -> pd.DataFrame:
    rows: list[dict[str, Any]] = []
    for c in settings.conditions:
        for hazard in dict.fromkeys(settings.hazard_rates if c.hazard_rate is None else [c.hazard_rate]):
            bank = bank_for(settings, c.rate_high, c.rate_low, hazard, seed)
            about = {"condition": c.name, "hazard_rate": hazard, "S": snr(c.rate_high, c.rate_low), "kappa": bank.kappa}
            about["snr_at_end"] = snr_at(settings.max_duration_s, c.rate_high, c.rate_low, hazard)
            for model in ("nonlinear", "linear"):
                best = bank.best_discount(model, sigma)
                hits = bank.hits(model, best, sigma)
                error = hits.std() / np.sqrt(len(hits))
                rows.append(about | {"observer": model, "best_discount": best, "accuracy": hits.mean(), "se": error})
    return pd.DataFrame(rows)
