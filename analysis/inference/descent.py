"""BFGS from many points in step, so that all their finite differences and line searches share the SIMD lanes."""

from collections.abc import Callable

import numpy as np

from ...models.engine import kernel

Objective = Callable[[np.ndarray], np.ndarray]
# The actor-critic's best fits lie in valleys so narrow that a larger nudge steps across them.
_NUDGE = 1e-10
_STRIDES = (0.08, 0.35, 1.0, 2.5)
_LONGEST_MOVE = 0.15
_SETTLED_NATS = 2e-4
_PATIENCE = 4


@kernel
def _nudged(points: np.ndarray, live: np.ndarray, probe: np.ndarray) -> np.ndarray:
    probes = probe.max() + 1
    out = np.empty((len(live) * probes, points.shape[1]))
    for a, i in enumerate(live):
        for p in range(points.shape[1]):
            for j in range(probes):
                out[a * probes + j, p] = points[i, p] + _NUDGE * (probe[p] == j)
    return out


@kernel
def _line(
    points: np.ndarray,
    nll: np.ndarray,
    live: np.ndarray,
    probe: np.ndarray,
    affects: np.ndarray,
    nudged: np.ndarray,
    memory: np.ndarray,
    inverse: np.ndarray,
    frozen: np.ndarray,
) -> np.ndarray:
    """Update each inverse Hessian from the new gradient, and return the points to try along the new direction."""
    size, probes = points.shape[1], probe.max() + 1
    out, change, image = np.empty((len(live) * len(_STRIDES), size)), np.empty(size), np.empty(size)
    for a, i in enumerate(live):
        gradient, move, h = memory[i, 0], memory[i, 1], inverse[i]
        curvature, length = 0.0, 0.0
        for p in range(size):
            slope = 0.0
            for s in range(2):
                slope += (p != frozen[i]) * affects[s, p] * (nudged[s, a * probes + probe[p]] - nll[s, i]) / _NUDGE
            change[p], gradient[p] = slope - gradient[p], slope
            curvature, length = curvature + change[p] * move[p], length + move[p] ** 2
        if curvature > 1e-9 and length > 0:
            energy = 0.0
            for p in range(size):
                total = 0.0
                for q in range(size):
                    total += h[p, q] * change[q]
                image[p], energy = total, energy + total * change[p]
            weight = (1 + energy / curvature) / curvature
            for p in range(size):
                first, second = weight * move[p] - image[p] / curvature, move[p] / curvature
                for q in range(size):
                    h[p, q] += first * move[q] - second * image[q]
        longest = 1e-300
        for p in range(size):
            total = 0.0
            for q in range(size):
                total -= h[p, q] * gradient[q]
            image[p], longest = total, max(longest, abs(total))
        scale = min(1.0, _LONGEST_MOVE / longest) * memory[i, 2, 0]
        for j, stride in enumerate(_STRIDES):
            for p in range(size):
                out[a * len(_STRIDES) + j, p] = points[i, p] + stride * scale * image[p] if longest < np.inf else 0.5
    return out


@kernel
def _accept(
    points: np.ndarray,
    nll: np.ndarray,
    live: np.ndarray,
    tried: np.ndarray,
    found: np.ndarray,
    memory: np.ndarray,
    stalls: np.ndarray,
) -> np.ndarray:
    """Move each point to the best on its line, and return those that are still making progress."""
    for a, i in enumerate(live):
        before = lowest = nll[0, i] + nll[1, i]
        best = -1
        for j in range(a * len(_STRIDES), (a + 1) * len(_STRIDES)):
            if found[0, j] + found[1, j] < lowest:
                best, lowest = j, found[0, j] + found[1, j]
        for p in range(points.shape[1]):
            memory[i, 1, p] = tried[best, p] - points[i, p] if best >= 0 else 0.0
            points[i, p] += memory[i, 1, p]
        if best >= 0:
            nll[0, i], nll[1, i] = found[0, best], found[1, best]
        memory[i, 2, 0] = min(1.0, memory[i, 2, 0] * (4.0 if best >= 0 else 0.03))
        stalls[i] = 0 if before - lowest > _SETTLED_NATS else stalls[i] + 1
    return live[stalls[live] < _PATIENCE]


class Descent:
    """The state of BFGS at each of `points`. `affects[s, p]` says whether parameter p changes condition s's term.

    An easy-only and a hard-only parameter are nudged in the same evaluation, which nearly halves a gradient's cost.
    """

    def __init__(self, objective: Objective, points: np.ndarray, affects: np.ndarray, stiffness: float) -> None:
        self.objective, self.points, self.affects = objective, np.ascontiguousarray(points), affects.astype(float)
        count, size = points.shape
        self.nll = objective(self.points)
        shared = affects[0] == affects[1]
        self.probe = np.cumsum(shared) - 1
        for own in affects & ~shared:
            self.probe[own] = shared.sum() + np.arange(own.sum())
        self.memory = np.zeros((count, 3, size))  # the last gradient, the last move, and the trust in the next
        self.memory[:, 2] = 1
        self.inverse = np.tile(np.eye(size) / stiffness, (count, 1, 1))
        self.stalls = np.zeros(count, np.int64)
        self.frozen = np.full(count, -1)  # for each point, a coordinate that stays where it is

    @property
    def total(self) -> np.ndarray:
        return np.nan_to_num(self.nll.sum(axis=0), nan=np.inf, posinf=np.inf)

    @property
    def settled(self) -> np.ndarray:
        return self.stalls >= _PATIENCE

    def run(self, iterations: int, among: np.ndarray | None = None) -> None:
        live = np.arange(len(self.points)) if among is None else among.ravel()
        live = live[~self.settled[live]]
        for _ in range(iterations):
            if not len(live):
                break
            nudged = self.objective(_nudged(self.points, live, self.probe))
            state = self.memory, self.inverse, self.frozen
            tried = _line(self.points, self.nll, live, self.probe, self.affects, nudged, *state)
            live = _accept(self.points, self.nll, live, tried, self.objective(tried), self.memory, self.stalls)
