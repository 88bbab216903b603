"""Power with its Monte Carlo interval, from what simulated people gave."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..inference.comparison import DECISIVE, exceedance

_Z = 1.96
_POOLS, _GROUPS_A_POOL = 20, 15


class Power(NamedTuple):
    power: float
    low: float
    high: float


def counted(hits: int, studies: int) -> Power:
    """With Wilson's interval."""
    from scipy.stats import binomtest

    limits = binomtest(hits, studies).proportion_ci(method="wilson")
    return Power(hits / studies, limits.low, limits.high)


def scaled(t: float, pool: int, size: int, lost_degrees: float) -> Power:
    """Of a two-sided test at 5% in `size` people, when a `pool` of them gave this t.

    A standard error falls as the root of the people. On average t² exceeds its true value by 1, which is taken off,
    so that the pool's luck does not pass for an effect.
    """
    from scipy.special import stdtrit
    from scipy.stats import nct

    if (degrees := size - lost_degrees) < 1:
        return Power(0.0, 0.0, 0.0)
    error, bar = np.sqrt(1 + t * t / (2 * pool)), stdtrit(degrees, 0.975)
    true = np.array([np.sqrt(max(t * t - 1, 0)), max(abs(t) - _Z * error, 0), abs(t) + _Z * error])
    shift = np.minimum(true * np.sqrt(size / pool), 100)
    return Power(*(nct.sf(bar, degrees, shift) + np.nan_to_num(nct.sf(bar, degrees, -shift))).clip(0, 1).tolist())


def resampled(evidence: pd.DataFrame, true: str, size: int, rng: np.random.Generator) -> Power:
    """How often a group drawn from participants × models makes the true model decisive.

    The interval is that among resampled pools, so it covers this pool's luck.
    """
    column, people = evidence.columns.get_loc(true), evidence.to_numpy()

    def power(pool: np.ndarray, groups: int) -> float:
        drawn = (rng.choice(pool, size) for _ in range(groups))
        return float(np.mean([exceedance(group)["protected_exceedance"].iloc[column] > DECISIVE for group in drawn]))

    found, powers = power(people, 200), [power(rng.choice(people, len(people)), _GROUPS_A_POOL) for _ in range(_POOLS)]
    return Power(found, min(*powers, found), max(*powers, found))
