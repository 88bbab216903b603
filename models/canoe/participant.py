"""A canoe model as a participant. It walks the first-passage likelihood's own kernel over the trials it has played."""

from collections.abc import Mapping
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from ...stimuli.canoe import CanoeSettings, CanoeTrial, steps_of
from ...stimuli.trial import FIRST_FRAME_S, Response, side_name
from ..engine import LANES, kernel
from ..parameter import Parameter
from .detection import detect
from .first_passage import BEFORE_THE_KEY, locate_decisions
from .history import TRIAL, Paths, fill_from_rows, fill_recent
from .response_times import LAPSE_DEADLINES, LONGEST_DELAY_S
from .thresholds import STEP, beyond_threshold, walk_of

if TYPE_CHECKING:
    from .model import CanoeModel

# For recovery studies: the step of a random walk that the threshold takes after each trial, blind to reward.
WANDER = Parameter("wander", 0, 100, (0, 0))
_NORMAL = NormalDist()


@kernel
def _crossing(
    distance: np.ndarray, cell_s: float, decay: np.ndarray, level: float, drop: float, t: float, x: float
) -> float:
    """The first time from `t`, when the distance is `x`, at which the distance reaches the boundary."""
    gap = beyond_threshold(x, level, decay[0], drop)
    if gap >= 0:
        return t
    for cell in range(1, len(decay)):
        if cell * cell_s > t:
            beyond = beyond_threshold(distance[cell], level, decay[cell], drop)
            if beyond >= 0:
                return t + (cell * cell_s - t) * gap / (gap - beyond)
            t, gap = cell * cell_s, beyond
    return np.inf


def _doubled(rows: np.ndarray) -> np.ndarray:
    doubled = np.zeros(2 * len(rows), rows.dtype)
    doubled[: len(rows)] = rows
    return doubled


class CanoeParticipant:
    def __init__(
        self, model: "CanoeModel", values: Mapping[str, float], settings: CanoeSettings, rng: np.random.Generator
    ) -> None:
        self.model, self.values, self.settings, self.rng = model, values, settings, rng
        self.walk = walk_of(model, BEFORE_THE_KEY)
        self.candidate = np.array([[values[p.name]] for p in model.parameters], dtype=float)
        self.trials: np.ndarray = np.zeros(64, TRIAL)
        self.steps: np.ndarray = np.zeros(64, STEP)
        self.states = np.zeros(64, np.int64)
        self.played = 0
        self.wandered = [0.0, 0.0]  # added to each condition's threshold
        times = Paths.of(settings).times
        decay = np.empty((2, len(times), LANES))
        self.walk(self.candidate, self.trials[:0], self.states, self.steps, times, decay)
        self.decay = decay[:, :, 0].copy()

    def _detect(self, path: Paths, shown_s: float) -> None:
        if self.model.detects:
            height, deadline = (np.array([self.values[f"detection_{name}"]], float) for name in ("height", "deadline"))
            detect(self.steps[self.played :], height, deadline, path, np.array([shown_s]))

    def _delay(self, quantile: float) -> float:
        """The log-normal, cut off at the longest delay."""
        median, log_sd = self.values["nondecision"], self.values["nondecision_spread"]
        within = _NORMAL.cdf(np.log(LONGEST_DELAY_S / median) / log_sd)
        return float(median * np.exp(log_sd * _NORMAL.inv_cdf(quantile * within)))

    def decide(self, hard: bool, steps: np.ndarray) -> tuple[float, float]:
        """When the decision falls and when the key goes down. Both are 0 for a held key, and infinite for none."""
        path, now = Paths.of(self.settings, steps), self.steps[self.played]
        self.trials["hard"][self.played] = self.states[self.played] = hard
        self._detect(path, np.inf)
        self.walk(self.candidate, self.trials[: self.played + 1], self.states, self.steps)

        anticipates, lapses, lateness = self.rng.random(3)
        if anticipates < self.values["anticipation_hard" if hard else "anticipation_easy"]:
            return 0.0, 0.0
        if lapses < self.values["lapse"]:
            return 0.0, lateness * LAPSE_DEADLINES * path.deadline_s
        level = now["level"][0] + self.wandered[hard] + now["sigma"][0] * self.rng.standard_normal()
        start = now["start_s"][0], now["start_px"][0]
        decided = _crossing(path.distance[0], path.cell_s, self.decay[int(hard)], level, now["drop"][0], *start)
        return decided, decided + self._delay(lateness)

    def respond(self, trial: CanoeTrial) -> Response:
        decided, rt = self.decide(trial.condition == "hard", trial.steps)
        if rt > trial.end_s:
            return Response()
        # At the centre there is nothing to go by but a guess.
        side = side_name((trial.position(decided) or self.rng.random() - 0.5) > 0)
        if rt == 0:
            return Response(side, FIRST_FRAME_S, anticipated=True, shown_s=0.0)
        return Response(side, rt)

    def observe(self, row: Mapping[str, object]) -> None:
        k, path = self.played, Paths.of(self.settings, steps_of(str(row["steps"])))
        trial = self.trials[k : k + 1]
        fill_from_rows(trial, row)
        fill_recent(self.trials[: k + 1], k)
        self.states[k], rt = trial["hard"][0], trial["rt"].copy()
        self._detect(path, rt[0])
        locate_decisions(self.steps[k:], np.array([self.values["nondecision"]], float), rt, path.distance, path.cell_s)
        if self.values["wander"]:
            self._wander(self.states[k], self.steps["level"][k, 0])
        self.played += 1
        if self.played == len(self.trials):
            self.trials, self.states, self.steps = map(_doubled, (self.trials, self.states, self.steps))

    def _wander(self, hard: int, level: float) -> None:
        moved = self.wandered[hard] + self.values["wander"] * self.rng.standard_normal()
        self.wandered[hard] = min(max(moved, -level), 300 - level)
        if self.model.conditions == "single":
            self.wandered[1 - hard] = self.wandered[hard]
