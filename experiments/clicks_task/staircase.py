"""Finding the rates at which someone has a wanted accuracy, with the QUEST+ (Watson 2017) that PsychoPy uses.

It multiplies every condition's κ = log(high/low) by one factor, and keeps the sum of the two rates.
"""

import math
from collections.abc import Sequence

import numpy as np

from ...stimuli.clicks import ClicksSettings
from .columns import ClicksRow

_KAPPAS = np.geomspace(0.05, 6, 61)  # of the mean condition


class Staircase:
    """Accuracy is taken to rise from ½ along a Weibull curve in κ, to a ceiling that swaps and lapses set."""

    def __init__(self, settings: ClicksSettings) -> None:
        from questplus import QuestPlusWeibull

        self.target, self.seen = settings.staircase_accuracy, 0
        self.kappa = {condition.name: condition.kappa for condition in settings.conditions}
        self.factors = _KAPPAS / settings.mean_kappa
        self.quest = QuestPlusWeibull(
            intensities=self.factors,
            thresholds=np.geomspace(0.1, 4, 30) / settings.mean_kappa,
            slopes=np.array([0.9, 1.2, 1.5]),
            lower_asymptotes=np.array([0.5]),
            lapse_rates=np.linspace(0.01, 0.37, 13),
            responses=(1, 0),
            stim_scale="linear",
        )
        self.curves = (
            self.quest.likelihoods.sel(response=1).transpose("intensity", *self.quest.posterior.dims).to_numpy()
        )

    def _nearest(self, factor: float) -> float:
        return float(self.factors[np.abs(np.log(self.factors / factor)).argmin()])

    def _learn(self, row: ClicksRow) -> None:
        spoilt = row.sound_broken or row.clock_fault or row.focus_lost
        if row.staircase and row.ended_by == "key" and not spoilt and row.rate_high and row.rate_low:
            factor = math.log(row.rate_high / row.rate_low) / self.kappa[row.condition]
            self.quest.update(intensity=self._nearest(factor), response=row.correct)

    def factor(self, rows: Sequence[ClicksRow]) -> float:
        """After these rows, which must begin with those of the last call. It is the easiest if none is easy enough."""
        for row in rows[self.seen :]:
            self._learn(row)
        self.seen = len(rows)
        expected = self.curves.reshape(len(self.factors), -1) @ self.quest.posterior.to_numpy().ravel()
        return self._nearest(np.interp(self.target or 0, expected, self.factors))
