"""The paper's likelihood: the canoe's distance from the centre at the key press is Normal(m(t), σ)."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from ..engine import Record, chunks
from ..likelihood import Surface
from .history import History
from .likelihood import CanoeLikelihood
from .thresholds import STEP, Reading, beyond_threshold

if TYPE_CHECKING:
    from .model import CanoeModel


def _observe(own: Record, trial: Record, step: Record) -> tuple[float, float]:
    """exp(−(e/σ)²/2)/(σ√2π), with e = a − m(t). A timeout adds nothing, and has e = 0."""
    step.residual = beyond_threshold(trial.threshold, step.level, own.decay, step.drop)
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
    reading = Reading(moment=lambda trial, step: trial.rt, observe=_observe)

    def __init__(self, model: "CanoeModel", history: History) -> None:
        super().__init__(model, history)
        self.counted, self.scratch = self.trials["answered"] > 0, np.zeros(1, STEP)

    def by_trial(self, values: Mapping[str, float]) -> np.ndarray:
        self.follow(values, self.rt)
        return -self.steps["exponent"][:, 0] - np.log(self.steps["scale"][:, 0])

    def loss(self, candidates: np.ndarray) -> np.ndarray:
        if not self.model.detects:
            return self.walk(candidates, self.trials, self.states, self.scratch)
        parts = []
        for chunk in chunks(candidates):
            self.prepare(chunk, self.steps, self.rt)
            parts.append(self.walk(chunk, self.trials, self.states, self.steps))
        return np.hstack(parts)

    def total(self, candidates: np.ndarray) -> np.ndarray:
        return -self.loss(candidates).sum(axis=0)
