"""The paper's likelihood: the canoe's distance from the centre at the key press is Normal(m(t), σ)."""

import math
from typing import TYPE_CHECKING

import numpy as np

from ..engine import Record
from ..likelihood import Surface
from .history import History
from .likelihood import CanoeLikelihood
from .thresholds import STEP, Reading

if TYPE_CHECKING:
    from .model import CanoeModel


def _observe(own: Record, other: Record, trial: Record, step: Record) -> tuple[float, float]:
    """exp(−(e/σ)²/2)/(σ√2π), with e = a − m(t). A timeout adds nothing, and has e = 0."""
    step.residual = trial.threshold - step.level + (1 - own.decay) * step.drop
    own.error = step.residual * trial.answered
    exponent = 0.5 * (step.residual / step.sigma) ** 2 + 0.5 * math.log(2 * math.pi)
    return trial.answered * exponent, step.sigma if trial.answered else 1.0


class Position(CanoeLikelihood):
    name = "position"
    method = "maximising the likelihood of the canoe's distance from the centre at each response"
    caveat = (
        "This is by the position likelihood, which favours a changing threshold even where there is none, so it says "
        "nothing about shape."
    )
    surface = Surface.ROUGH_AND_CHEAP
    reading = Reading(moment=lambda own, trial: trial.rt, observe=_observe)

    def __init__(self, model: "CanoeModel", history: History) -> None:
        super().__init__(model, history)
        self.counted, self.scratch = self.trials["answered"] > 0, np.zeros(1, STEP)

    def loss(self, candidates: np.ndarray) -> np.ndarray:
        if self.guarded or self.model.detects:
            return super().loss(candidates)
        return self.walk(candidates, self.trials, self.states, self.scratch)
