"""How far each parameter can go, with the others refitted, before the likelihood is clearly worse.

Places and distances here are shares of each parameter's scale, and z is √(2 × the nats lost).
"""

import math
from dataclasses import replace

import numpy as np

from ...models.likelihood import Surface
from .descent import Descent
from .objective import Objective
from .search import BUDGETS, Search

_NATS = 1.92
_CLOSE_Z, _CLOSE_NATS = 0.35, 0.1
_FIRST_STRIDES, _GROWTH, _MOST_REFITS = (0.005, 0.25), 3.0, 12
_NUDGE, _VAGUEST = 1e-4, 0.2  # no parameter is expected to stray further than this
_ENDS_AT_ONCE, _CLIFF = 8, 1.4


class _End:
    """The search for the end of an interval, where z is `goal`.

    `course` is how all parameters follow, for each unit of distance.
    """

    def __init__(self, centre: np.ndarray, covariance: np.ndarray, moved: int, sign: int, goal: float) -> None:
        self.centre, self.moved, self.sign, self.goal = centre, moved, sign, goal
        self.room = 1 - centre[moved] if sign > 0 else centre[moved]
        self.course = sign * covariance[moved] / covariance[moved, moved]
        self.distance = min(np.clip(goal * math.sqrt(covariance[moved, moved]), *_FIRST_STRIDES), self.room)
        self.inside = 0.0, 0.0  # a distance and its z
        self.outside: tuple[float, float] | None = None
        self.found, self.confirmed = self.room < 1e-6, False

    @property
    def place(self) -> float:
        return min(max(self.centre[self.moved] + self.sign * self.distance, 0), 1)

    def start(self, others: np.ndarray | None = None) -> np.ndarray:
        """The others begin just off their bounds, where they would have no gradient to leave by."""
        start = np.clip(self.centre + self.distance * self.course if others is None else others, 0.002, 0.998)
        start[self.moved] = self.place
        return start

    def needs_second_opinion(self, z: float) -> bool:
        return not self.confirmed and abs(z - self.goal) < _CLOSE_Z

    def take_second_opinion(self, better: bool) -> None:
        """If it was better, what lay outside by the other ridge may not by this one."""
        self.confirmed = True
        if better:
            self.outside = None

    def learn(self, refitted: np.ndarray, z: float) -> None:
        """Take the refit at `distance`, and move that to the best guess at the end."""
        tried, goal = self.distance, self.goal
        if z < 2 * goal:
            self.course = (refitted - self.centre) / tried
        if z < goal:
            self.inside = tried, z
            if self.outside and self.outside[0] < _CLIFF * tried:  # then that refit had stalled
                self.outside = None
        else:
            self.outside = tried, z
        if self.outside:
            (near, z_near), (far, z_far) = self.inside, self.outside
            self.distance = near + (far - near) * (goal - z_near) / (z_far - z_near)
        else:
            self.distance = min(tried * goal / max(z, goal / _GROWTH), self.room)
        self.found = abs(z - goal) < _CLOSE_Z or self.inside[0] == self.room


def _covariance(objective: Objective, best: np.ndarray, centre: np.ndarray) -> np.ndarray:
    nudges = np.where(centre < 0.5, _NUDGE, -_NUDGE)
    nudged = np.where(np.eye(len(best)), objective.space.at_fractions(centre + nudges), best).T
    information = np.nan_to_num(objective.information(best, nudged, nudges), posinf=0, neginf=0)
    return np.linalg.inv(information + np.eye(len(best)) / _VAGUEST**2)


def profile(objective: Objective, best: np.ndarray) -> np.ndarray:
    """Parameter × (low, high), for 95%."""
    surface, space = objective.likelihood.surface, objective.space
    search, centre = Search(objective, BUDGETS[surface]["standard"], 0), space.fractions(best[:, None])[0]
    floor, covariance = objective.loss(best[:, None]).sum(), _covariance(objective, best, centre)
    goal = math.sqrt(2 * (_NATS + objective.likelihood.allowance))
    ends = [_End(centre, covariance, moved, sign, goal) for moved in range(len(best)) for sign in (-1, 1)]
    if surface in (Surface.SMOOTH, Surface.LAYERED):  # whose likelihoods remember only so many candidates
        lots = [ends[first : first + _ENDS_AT_ONCE] for first in range(0, len(ends), _ENDS_AT_ONCE)]
        pace, iterations = replace(search.budget.pace, progress=_CLOSE_NATS), 30
    else:
        lots, pace, iterations = [ends], search.budget.pace, 3 * search.budget.sprint

    def refit(lot: list[_End], starts: list[np.ndarray]) -> list[tuple[float, np.ndarray]]:
        """Each one's z, and the place that it reached."""
        descent = Descent(objective, space.unease(np.array(starts)), search.affects, pace)
        descent.frozen = np.array([end.moved for end in lot])
        descent.run(iterations)
        z = np.sqrt(2 * np.clip(descent.total - floor, 0, 1e6))
        return list(zip(z.tolist(), space.fractions(space.values(descent.points))))

    for lot in lots:
        for _ in range(_MOST_REFITS):
            if not (lot := [end for end in lot if not end.found]):
                break
            found = dict(zip(lot, refit(lot, [end.start() for end in lot])))
            # The ridge that has been followed need not be the highest, so an end is also approached from the typical.
            if surface is Surface.SMOOTH and (due := [e for e in lot if e.needs_second_opinion(found[e][0])]):
                for end, other in zip(due, refit(due, [end.start(search.usual.mean(axis=0)) for end in due])):
                    end.take_second_opinion(other[0] < found[end][0] - _CLOSE_Z / 2)
                    found[end] = min(found[end], other, key=lambda reached: reached[0])
            for end, (z, refitted) in found.items():
                end.learn(refitted, z)
    for end in ends:
        if not end.found:
            end.distance = end.outside[0] if end.outside else end.room
    return space.at_fractions(np.reshape([end.place for end in ends], (-1, 2)).T).T
