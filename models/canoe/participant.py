"""A canoe model as a participant. It decides as `process` says, and learns by the first-passage likelihood's walk."""

from collections.abc import Mapping
from statistics import NormalDist
from typing import TYPE_CHECKING

import numpy as np

from ...stimuli.canoe import CanoeSettings, CanoeTrial, steps_of
from ...stimuli.trial import FIRST_FRAME_S, Response, side_name
from ..engine import kernel
from ..parameter import Parameter
from .detection import taken_for_hard
from .first_passage import BY_RESPONSE_TIME, geometry_of, process_names, process_of, waited_on
from .history import TRIAL, Paths, fill_from_rows, fill_recent
from .lattice import LONGEST_DELAY_S, lattice_of
from .process import (
    LAPSE_DEADLINES,
    Geometry,
    Process,
    Slips,
    comings_and_goings,
    detections,
    distance,
    guessing,
    logistic,
    perceived,
    response_times,
    thresholds,
    with_slips,
)
from .thresholds import STEP, falls_of, walk_of

if TYPE_CHECKING:
    from .model import CanoeModel

# For recovery studies: the step of a random walk that the threshold takes after each trial, blind to reward.
WANDER = Parameter("wander", 0, 100, (0, 0))
_NORMAL = NormalDist()


@kernel
def _watch(
    steps: np.ndarray, u: np.ndarray, fall: np.ndarray, chances: np.ndarray, g: Geometry, p: Process, slips: Slips
) -> tuple[int, float]:
    """The cell of the decision and where the canoe then seemed to be; −1 for a guess, and −2 for no decision.

    `u` holds one threshold, or those for a trial taken for easy and for hard. `chances` are uniform, three a cell.
    """
    if chances[-1, 0] < guessing(u[0], slips):
        return -1, 0.0
    state, position = 0 if len(u) == 1 else -1, 0
    back, leave = comings_and_goings(g.cell_s, p)
    absent = state == 0 and chances[-1, 1] < p.absence
    for cell in range(len(fall)):
        heading = steps[(cell - 1) // g.cells] if cell else 0
        position += heading
        x = perceived(position * g.step_px / g.cells, heading, p)
        away = distance(x, heading, p)
        if state < 0:
            easy, hard = detections(away, cell * g.cell_s, g.cell_s, p)
            state = 0 if chances[cell, 0] < easy else 1 if chances[cell, 0] < easy + hard else -1
        if state < 0:
            continue
        absent = chances[cell, 2] < (1 - back if absent else leave)
        if not absent and chances[cell, 1] < p.look * logistic(away + fall[cell] - u[state], p.jitter):
            return cell, x
    return -2, 0.0


def _doubled(rows: np.ndarray) -> np.ndarray:
    doubled = np.zeros((2 * len(rows), *rows.shape[1:]), rows.dtype)
    doubled[: len(rows)] = rows
    return doubled


class CanoeParticipant:
    def __init__(
        self, model: "CanoeModel", values: Mapping[str, float], settings: CanoeSettings, rng: np.random.Generator
    ) -> None:
        self.model, self.values, self.settings, self.rng = model, values, settings, rng
        self.process, self.slips = process_of({name: values[name] for name in process_names(model)})
        self.walk, self.u = walk_of(model, BY_RESPONSE_TIME), thresholds(self.process.jitter)
        walked = model.parameters + BY_RESPONSE_TIME.parameters
        self.candidate = np.array([[values[p.name]] for p in walked], dtype=float)
        self.trials: np.ndarray = np.zeros(64, TRIAL)
        self.steps: np.ndarray = np.zeros(64, STEP)
        self.states, self.table = np.zeros(64, np.int64), np.zeros((64, 2 if model.detects else 1, len(self.u)))
        self.played, self.walked_to, self.memory = 0, 0, self.walk.new_memory()
        self.wandered = [0.0, 0.0]  # added to each state's threshold
        self.geometry = geometry_of(Paths.of(settings))
        self.falls = falls_of(self.walk, self.candidate, Paths.of(settings).times)[..., 0]

    def _thresholds(self, path: Paths, hard: int) -> list[tuple[float, float]]:
        """ψ and σ for the next trial: its condition's, or under detection those of both states."""
        k, state = self.played, self._detected(path) if self.model.detects else hard
        self.trials["hard"][k], self.states[k], self.steps["state"][k, 0] = hard, hard, state
        rows, self.walked_to = slice(self.walked_to, k + 1), k
        walked = self.trials[rows], self.states[rows], self.steps[rows], self.table[rows]
        self.walk(self.candidate, *walked, carried=self.memory)
        now = self.steps[k]
        own, other = (now["level"][0], now["sigma"][0]), (now["other_level"][0], now["other_sigma"][0])
        if not self.model.detects:
            return [own]
        return [other, own] if state else [own, other]

    def _detected(self, path: Paths) -> int:
        height, deadline = np.array([[self.process.detection_height], [self.process.detection_deadline]])
        return int(taken_for_hard(height, deadline, path, np.array([np.inf]))[0, 0])

    def _delay(self) -> float:
        """The log-normal, cut off at the longest delay."""
        median, log_sd = self.process.nondecision, self.process.nondecision_spread
        within = _NORMAL.cdf(np.log(LONGEST_DELAY_S / median) / log_sd)
        return float(median * np.exp(log_sd * _NORMAL.inv_cdf(self.rng.uniform(1e-12, within))))

    def decide(self, hard: bool, steps: np.ndarray) -> tuple[float, float]:
        """When the key goes down, which is 0 if it is held and infinite if never; and where the canoe seemed to be."""
        rng, slips, cell_s = self.rng, self.slips, self.geometry.cell_s
        learned = self._thresholds(Paths.of(self.settings, steps), int(hard))
        if rng.random() < (slips.anticipation_hard if hard else slips.anticipation_easy):
            return 0.0, 0.0
        wandered = self.wandered if self.model.detects else [self.wandered[hard]]
        u = np.array([rng.normal(level + moved, sigma) for (level, sigma), moved in zip(learned, wandered)])
        fall = self.falls[int(hard)]
        cell, seen = _watch(steps, u, fall, rng.random((len(fall) + 1, 3)), self.geometry, self.process, slips)
        if cell == -1:
            return 0.0 if rng.random() < slips.guess_holding else rng.exponential(slips.guess_time), 0.0
        if rng.random() < slips.lapse:
            return rng.uniform(0, LAPSE_DEADLINES * self.geometry.deadline_s), 0.0
        if cell == -2:
            return np.inf, 0.0
        return max(cell - rng.random(), 0) * cell_s + self._delay(), seen

    def respond(self, trial: CanoeTrial) -> Response:
        rt, seen = self.decide(trial.condition == "hard", trial.steps)
        if rt > trial.end_s:
            return Response()
        # At the centre there is nothing to go by but a guess.
        side = side_name((seen or self.rng.random() - 0.5) > 0)
        if rt == 0:
            return Response(side, FIRST_FRAME_S, anticipated=True, shown_s=0.0)
        return Response(side, rt)

    def observe(self, row: Mapping[str, object]) -> None:
        k, path = self.played, Paths.of(self.settings, steps_of(str(row["steps"])))
        trial = self.trials[k : k + 1]
        fill_from_rows(trial, row)
        fill_recent(self.trials[: k + 1], k)
        self.states[k] = hard = int(trial["hard"][0])
        if self.model.detects:
            self.steps["state"][k, 0] = self._detected(path)
        if self.model.learns:
            waited = np.zeros((1, self.table.shape[1], len(self.u)))
            lattice = lattice_of(trial, path, np.flatnonzero(waited_on(trial)))
            response_times(waited, trial, *lattice, self.u, self.falls[hard], self.geometry, self.process)
            self.table[k] = with_slips(waited, trial, self.u, self.geometry.deadline_s, self.slips)[0]
        if self.values["wander"]:
            self._wander(hard, self.steps["level"][k, 0])
        self.played += 1
        if self.played == len(self.trials):
            self.trials, self.states = _doubled(self.trials), _doubled(self.states)
            self.steps, self.table = _doubled(self.steps), _doubled(self.table)

    def _wander(self, hard: int, level: float) -> None:
        moved = self.wandered[hard] + self.values["wander"] * self.rng.standard_normal()
        self.wandered[hard] = min(max(moved, -level), 300 - level)
        if self.model.conditions == "single":
            self.wandered[1 - hard] = self.wandered[hard]
