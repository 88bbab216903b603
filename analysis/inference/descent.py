"""Quasi-Newton descent from many points in step, so that their finite differences and line searches are one call."""

from dataclasses import dataclass

import numpy as np

from ...models.engine import kernel
from .objective import Objective

_LONGEST_MOVE = 0.15
_RIDGE = 3.0


@dataclass(frozen=True)
class Pace:
    nudge: float  # for finite differences
    strides: tuple[float, ...]  # the multiples of the proposed move that are tried
    retreat: float  # how much the next move shrinks when none of them was better
    progress: float  # the least gain, in nats, that counts
    patience: int  # iterations without progress before a point has settled
    refresh: int  # every so many iterations the Fisher information replaces what BFGS has gathered; 0 for never


# The best fits of a learning model can lie in valleys so narrow that a larger nudge steps across them.
WARY = Pace(nudge=1e-10, strides=(0.08, 0.35, 1.0, 2.5), retreat=0.03, progress=2e-4, patience=4, refresh=0)
DIRECT = Pace(nudge=3e-5, strides=(1.0,), retreat=0.2, progress=1e-3, patience=4, refresh=1)
# Where no model is quite true, the information is only a first guess at the curvature.
FRUGAL = Pace(nudge=1e-6, strides=(1.0,), retreat=0.25, progress=0.004, patience=4, refresh=12)


@kernel
def _nudged(points: np.ndarray, live: np.ndarray, probe: np.ndarray, nudge: float) -> np.ndarray:
    probes = probe.max() + 1
    out = np.empty((len(live) * probes, points.shape[1]))
    for a, i in enumerate(live):
        for p in range(points.shape[1]):
            for j in range(probes):
                out[a * probes + j, p] = points[i, p] + nudge * (probe[p] == j)
    return out


@kernel
def _learn_curvature(
    live: np.ndarray,
    loss: np.ndarray,
    nudged: np.ndarray,
    nudge: float,
    probe: np.ndarray,
    affects: np.ndarray,
    frozen: np.ndarray,
    gradients: np.ndarray,
    moves: np.ndarray,
    inverses: np.ndarray,
) -> None:
    """Take each new gradient, and update the inverse Hessian by BFGS."""
    size, probes = len(probe), probe.max() + 1
    change, image = np.empty(size), np.empty(size)
    for a, i in enumerate(live):
        gradient, move, inverse = gradients[i], moves[i], inverses[i]
        curvature, length = 0.0, 0.0
        for p in range(size):
            slope = 0.0
            for s in range(len(affects)):
                slope += (p != frozen[i]) * affects[s, p] * (nudged[s, a * probes + probe[p]] - loss[s, i]) / nudge
            change[p], gradient[p] = slope - gradient[p], slope
            curvature, length = curvature + change[p] * move[p], length + move[p] ** 2
        if not (curvature > 1e-9 and length > 0):
            continue
        energy = 0.0
        for p in range(size):
            total = 0.0
            for q in range(size):
                total += inverse[p, q] * change[q]
            image[p], energy = total, energy + total * change[p]
        weight = (1 + energy / curvature) / curvature
        for p in range(size):
            first, second = weight * move[p] - image[p] / curvature, move[p] / curvature
            for q in range(size):
                inverse[p, q] += first * move[q] - second * image[q]


@kernel
def _line(
    points: np.ndarray,
    live: np.ndarray,
    strides: np.ndarray,
    gradients: np.ndarray,
    inverses: np.ndarray,
    trust: np.ndarray,
) -> np.ndarray:
    """The points to try along each Newton direction."""
    size = points.shape[1]
    out, direction = np.empty((len(live) * len(strides), size)), np.empty(size)
    for a, i in enumerate(live):
        longest = 1e-300
        for p in range(size):
            total = 0.0
            for q in range(size):
                total -= inverses[i, p, q] * gradients[i, q]
            direction[p], longest = total, max(longest, abs(total))
        scale = min(1.0, _LONGEST_MOVE / longest) * trust[i]
        for j, stride in enumerate(strides):
            for p in range(size):
                out[a * len(strides) + j, p] = points[i, p] + stride * scale * direction[p] if longest < np.inf else 0.5
    return out


@kernel
def _accept(
    points: np.ndarray,
    live: np.ndarray,
    loss: np.ndarray,
    tried: np.ndarray,
    found: np.ndarray,
    moves: np.ndarray,
    trust: np.ndarray,
    stalls: np.ndarray,
    retreat: float,
    progress: float,
    patience: int,
    informed: bool,
) -> np.ndarray:
    """Move each point to the best on its line, and return those that have not settled."""
    strides = len(tried) // len(live)
    for a, i in enumerate(live):
        before = lowest = loss[:, i].sum()
        best = -1
        for j in range(a * strides, (a + 1) * strides):
            if found[:, j].sum() < lowest:
                best, lowest = j, found[:, j].sum()
        for p in range(points.shape[1]):
            moves[i, p] = tried[best, p] - points[i, p] if best >= 0 else 0.0
            points[i, p] += moves[i, p]
        if best >= 0:
            for s in range(len(loss)):
                loss[s, i] = found[s, best]
        if before - lowest > progress:
            stalls[i] = 0
        elif informed and best >= 0 and trust[i] == 1:  # a whole Newton step has next to nothing left to gain
            stalls[i] = patience
        else:
            stalls[i] += 1
        trust[i] = min(1.0, trust[i] * (4.0 if best >= 0 else retreat))
    return live[stalls[live] < patience]


class Descent:
    """The descent from each of `points`. `affects[s, p]` says whether parameter p changes part s of the loss.

    Parameters that each touch only a part of their own are nudged in one evaluation, which shortens a gradient.
    """

    def __init__(self, objective: Objective, points: np.ndarray, affects: np.ndarray, pace: Pace) -> None:
        self.objective, self.pace, self.strides = objective, pace, np.array(pace.strides)
        self.points, self.affects = np.ascontiguousarray(points), affects.astype(float)
        self.loss = objective(self.points)
        count, size = points.shape

        shared = affects.sum(axis=0) > 1
        self.probe = np.cumsum(shared) - 1  # for each parameter, the evaluation in which it is nudged
        for own in affects & ~shared:
            self.probe[own] = shared.sum() + np.arange(own.sum())

        self.gradients, self.moves, self.trust = np.zeros((count, size)), np.zeros((count, size)), np.ones(count)
        self.inverses = np.tile(np.eye(size) / (2.0 * objective.likelihood.n_trials), (count, 1, 1))
        self.stalls = np.zeros(count, np.int64)
        self.frozen = np.full(count, -1)  # for each point, a coordinate that stays where it is

    @property
    def total(self) -> np.ndarray:
        return np.nan_to_num(self.loss.sum(axis=0), nan=np.inf, posinf=np.inf)

    @property
    def settled(self) -> np.ndarray:
        return self.stalls >= self.pace.patience

    def _inform(self, i: int) -> None:
        point, nudge, space = self.points[i], self.pace.nudge, self.objective.space
        values = space.values(np.vstack([point, point + nudge * np.eye(len(point))]))
        information = np.nan_to_num(self.objective.information(values[:, 0], values[:, 1:], nudge), posinf=0, neginf=0)
        # At a bound the information vanishes and only the easing curves the loss. The ridge grows while steps fail.
        eased = np.nan_to_num(np.maximum(self.gradients[i] * space.bend(point + nudge / 2), 0), posinf=0)
        stiffness = eased + _RIDGE / self.trust[i] + 1e15 * (np.arange(len(point)) == self.frozen[i])
        self.inverses[i] = np.linalg.inv(information + np.diag(stiffness))

    def run(self, iterations: int, among: np.ndarray | None = None) -> None:
        live = np.arange(len(self.points)) if among is None else among.ravel()
        live, pace = live[~self.settled[live]], self.pace
        for iteration in range(iterations):
            if not len(live):
                break
            nudged = self.objective(_nudged(self.points, live, self.probe, pace.nudge))
            layout, memory = (self.probe, self.affects, self.frozen), (self.gradients, self.moves, self.inverses)
            _learn_curvature(live, self.loss, nudged, pace.nudge, *layout, *memory)
            if pace.refresh and iteration % pace.refresh == 0:
                for i in live:
                    self._inform(i)
            tried = _line(self.points, live, self.strides, self.gradients, self.inverses, self.trust)
            state, rules = (
                (self.moves, self.trust, self.stalls),
                (pace.retreat, pace.progress, pace.patience, pace.refresh == 1),
            )
            live = _accept(self.points, live, self.loss, tried, self.objective(tried), *state, *rules)
