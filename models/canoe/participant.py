"""A canoe model as a participant. It walks the same kernel as the likelihoods, over the trials it has played."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri

from ..engine import kernel
from .declaration import CONDITIONS, Model, Parameter
from .first_passage import ANTICIPATION, LAPSE_DEADLINES, LONGEST_DELAY_S, RESPONSE
from .history import TRIAL, History, Paths, fill_recent
from .walk import DROP, LANES, LEVEL, SIGMA, START_DISTANCE, START_TIME, Walk, decisions_of

# For recovery studies: the step of a random walk that the threshold takes after each trial, blind to reward.
WANDER = Parameter("wander", 0, 100, (0, 0))
SIMULATED = (*RESPONSE, *ANTICIPATION, WANDER)


@kernel
def _crossing(
    steps: np.ndarray, step_px: float, cell_s: float, decay: np.ndarray, level: float, drop: float, t: float, x: float
) -> float:
    """The first time from `t`, when the distance is `x`, at which the distance reaches the boundary."""
    cells = (len(decay) - 1) // len(steps)
    gap, position = x - level + (1 - decay[0]) * drop, 0
    if gap >= 0:
        return t
    for cell in range(1, len(decay)):
        position += steps[(cell - 1) // cells]
        if cell * cell_s > t:
            excess = abs(position) * step_px / cells - level + (1 - decay[cell]) * drop
            if excess >= 0:
                return t + (cell * cell_s - t) * gap / (gap - excess)
            t, gap = cell * cell_s, excess
    return np.inf


class CanoeParticipant:
    """Call `decide` and then `observe` for each trial. `geometry` is any `Paths` of the task's."""

    def __init__(self, model: Model, values: Mapping[str, float], geometry: Paths, rng: np.random.Generator) -> None:
        self.values, self.geometry, self.rng = values, geometry, rng
        self.vector = np.array([[values[p.name]] for p in model.parameters], dtype=float)
        self.trials, self.played = np.zeros(64, TRIAL), 0
        self.walk = Walk(model, History(self.trials[:0], geometry), first_passage=True)
        self.walk.detection, self.walk.decisions = np.zeros((64, 3, LANES)), np.zeros((64, 2, LANES))
        self.walk.run(self.vector, self.trials[:0], self.walk.times)
        self.decay, self.offset = self.walk.curve[:, :, 0].copy(), [0.0, 0.0]
        self.delay_share = ndtr(np.log(LONGEST_DELAY_S / values["nondecision"]) / values["nondecision_spread"])

    def _paths(self, steps: np.ndarray) -> Paths:
        return replace(self.geometry, steps=steps[None])

    def _detect(self, steps: np.ndarray, shown_s: float) -> tuple[float, float]:
        if self.walk.model.conditions != "detected":
            return 0.0, 0.0
        found = self.walk.detect(self.vector, self._paths(steps), np.array([shown_s]))[0]
        self.walk.detection[self.played] = found
        return found[START_TIME, 0], found[START_DISTANCE, 0]

    def decide(self, hard: bool, steps: np.ndarray) -> tuple[float, float]:
        """When the decision falls and when the key goes down. Both are 0 for a held key, and infinite for none."""
        if self.played == len(self.trials):
            self.trials = np.concatenate([self.trials, np.zeros_like(self.trials)])
            self.walk.detection = np.concatenate([self.walk.detection] * 2)
            self.walk.decisions = np.concatenate([self.walk.decisions] * 2)
        values, geometry = self.values, self.geometry
        anticipates, lapses, lateness = self.rng.random(3)
        if anticipates < values[f"anticipation_{CONDITIONS[hard]}"]:
            return 0.0, 0.0
        if lapses < values["lapse"]:
            return 0.0, lateness * LAPSE_DEADLINES * geometry.deadline_s
        self.trials["hard"][self.played] = hard
        start = self._detect(steps, np.inf)
        self.walk.run(self.vector, self.trials[: self.played + 1], self.walk.times[:0])
        now = self.walk.trace[0, :, 0]
        level = now[LEVEL] + self.offset[hard] + now[SIGMA] * self.rng.standard_normal()
        decided = _crossing(steps, geometry.step_px, geometry.cell_s, self.decay[int(hard)], level, now[DROP], *start)
        delay = values["nondecision"] * np.exp(values["nondecision_spread"] * ndtri(lateness * self.delay_share))
        return decided, decided + float(delay)

    def observe(self, steps: np.ndarray, outcome: tuple[float, ...]) -> None:
        """`outcome` holds the scalar fields of TRIAL, in order."""
        self.trials[self.played] = (*outcome, 0, 0)
        self._detect(steps, outcome[1])
        delay, rt = np.array([[self.values["nondecision"]], [outcome[1]]])
        self.walk.decisions[self.played] = decisions_of(delay, rt, self._paths(steps).distance, self.geometry.cell_s)[0]
        self.played += 1
        fill_recent(self.trials[: self.played], self.played - 1)
        if self.values["wander"]:
            hard, level = int(outcome[0]), self.walk.trace[0, LEVEL, 0]
            moved = self.offset[hard] + self.values["wander"] * self.rng.standard_normal()
            self.offset[hard] = min(max(moved, -level), 300 - level)
            if self.walk.model.conditions == "single":
                self.offset[1 - hard] = self.offset[hard]
