"""The best that can be done in the clicks task."""

import numpy as np
import pandas as pd
from pydantic import Field

from ...models.clicks.optimal import Sample, snr_at
from ...stimuli.clicks import ClicksSettings, snr
from ..options import Optimal

_SAMPLE_CLICKS = 10_000_000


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
                    rows.append(
                        about | {"observer": model, "best_discount": best, "accuracy": hits.mean(), "se": error}
                    )
        return pd.DataFrame(rows)
