"""The best that can be done in the clicks task."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from pydantic import Field

from ...models.clicks.optimal import Sample, snr_at
from ...stimuli.clicks import ClicksSettings, snr
from ..options import Optimal

_SAMPLE_CLICKS = 10_000_000
_NEAR_BEST = 0.005


def sample_for(
    settings: ClicksSettings, high: float, low: float, hazard: float, seed: int, most: int = 200_000
) -> Sample:
    count = min(most, int(_SAMPLE_CLICKS / ((high + low) * settings.max_duration_s)))
    return Sample.draw(high, low, hazard, (settings.min_duration_s, settings.max_duration_s), count, seed)


class ClicksOptimal(Optimal[ClicksSettings]):
    sigma: float = Field(default=0.0, ge=0, le=10)
    """The observer's sensory noise."""

    def table(self, settings: ClicksSettings, seed: int) -> pd.DataFrame:
        rows = []
        for c in settings.conditions:
            for hazard in dict.fromkeys(settings.hazard_rates if c.hazard_rate is None else [c.hazard_rate]):
                sample = sample_for(settings, c.rate_high, c.rate_low, hazard, seed)
                about = {
                    "condition": c.name,
                    "hazard_rate": hazard,
                    "S": snr(c.rate_high, c.rate_low),
                    "kappa": sample.kappa,
                }
                about["snr_at_end"] = snr_at(settings.max_duration_s, c.rate_high, c.rate_low, hazard)
                for model in ("nonlinear", "linear"):
                    best = sample.best_discount(model, self.sigma)
                    hits = sample.hits(model, best, self.sigma)
                    error = hits.std() / np.sqrt(len(hits))
                    row = {"observer": model, "best_discount": best, "accuracy": hits.mean(), "se": error}
                    grid = best * np.geomspace(0.1, 10, 33) if best else np.linspace(0, 2, 33)
                    near = grid[sample.accuracy(model, grid, self.sigma) >= hits.mean() - _NEAR_BEST]
                    rows.append(about | row | {"near_best": f"{near.min():.2g}–{near.max():.2g}"})
        return pd.DataFrame(rows)

    def remarks(self, settings: ClicksSettings) -> Iterator[str]:
        yield f"near_best has the discounts, on a grid, whose accuracy is within {_NEAR_BEST:g} of the best."
        if any((c.rate_high, c.rate_low) == (20, 5) for c in settings.conditions) and 1 in settings.hazard_rates:
            yield (
                "At 20 and 5 Hz with one swap a second, Radillo et al. (2019) give 6.7457 as the best linear discount."
            )
