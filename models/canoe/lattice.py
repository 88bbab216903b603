"""The steps that the canoe took, or may have taken, on many trials, as one graph.

A node is one step. Trials whose paths are known share the nodes of their common beginning. Where a path is not known,
the time and position of the response give the last step, all paths to it are equally likely, and they share a node
wherever they meet. Either way, one pass through the nodes carries the probability of not having decided yet.
"""

import math
from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np

from .history import Paths

LONGEST_DELAY_S = 1.2
_SAME_PLACE_PX = 0.75  # half of what the canoe moves in a frame

NODE = np.dtype([(name, "i8") for name in ("step", "start", "heading", "parent", "other_parent", "first", "last")])
# A step in which the decision of a trial may have fallen. `share` is the probability of the rest of the trial's path.
VISIT = np.dtype([("node", "i8"), ("trial", "i8"), ("share", "f8"), ("final", "i8")])
ONSET = 0  # the node before any step


class Step(NamedTuple):
    number: int
    start: int  # in steps from the centre
    heading: int


class Lattice(NamedTuple):
    nodes: np.ndarray  # parents first; the visits of each are those from its `first` up to its `last`
    visits: np.ndarray
    first_step: np.ndarray  # for each trial, the earliest in which its decision can have fallen; −1 for the onset


def _steps_before(step: Step, widest: int) -> list[Step]:
    """Those that end where this one starts. A path that had gone further out than `widest` would have met a flag."""
    reach = min(step.number - 1, widest)
    return [Step(step.number - 1, step.start - h, h) for h in (-1, 1) if abs(step.start - h) <= reach]


@cache
def _paths_to(step: Step, widest: int) -> float:
    if step.number == 0:
        return 1.0
    return sum(_paths_to(before, widest) for before in _steps_before(step, widest))


def last_steps(number: int, rt: float, position: float, paths: Paths) -> list[Step]:
    """The steps that put the canoe nearest to this position at this time: two, at a step's very start or end."""
    done, reach = rt / paths.step_s - number, min(number, paths.widest)
    possible = [Step(number, x, h) for x in range(-reach, reach + 1) if (x + number) % 2 == 0 for h in (-1, 1)]
    misses = [abs((step.start + step.heading * done) * paths.step_px - position) for step in possible]
    return [step for step, miss in zip(possible, misses) if miss <= min(misses) + _SAME_PLACE_PX]


class _Builder:
    def __init__(self, paths: Paths) -> None:
        self.paths = paths
        self.nodes = [(-1, 0, 0, -1, -1, 0, 0)]
        self.visits: list[tuple[int, int, float, int]] = []
        self.known: dict[tuple[int, int], int] = {}  # by parent and heading
        self.shared: dict[Step, int] = {}

    def _add(self, step: Step, parent: int, other_parent: int = -1) -> int:
        self.nodes.append((step.number, step.start, step.heading, parent, other_parent, 0, 0))
        return len(self.nodes) - 1

    def add_known(self, trial: int, first: int, headings: list[int]) -> None:
        node, start = ONSET, 0
        for number, heading in enumerate(headings):
            if (node, heading) not in self.known:
                self.known[node, heading] = self._add(Step(number, start, heading), node)
            node, start = self.known[node, heading], start + heading
            if number >= first:
                self.visits.append((node, trial, 1.0, number == len(headings) - 1))

    def _shared(self, step: Step) -> int:
        if step not in self.shared:
            parents = [self._shared(before) for before in _steps_before(step, self.paths.widest)] or [ONSET]
            self.shared[step] = self._add(step, *parents)
        return self.shared[step]

    def add_unknown(self, trial: int, first: int, last: list[Step]) -> None:
        total, final = sum(_paths_to(step, self.paths.widest) for step in last), last[0].number
        onward = Counter(last)  # the number of ways from each step to the last
        for number in range(final, max(first, 0) - 1, -1):
            earlier: Counter[Step] = Counter()
            for step, ways in onward.items():
                self.visits.append((self._shared(step), trial, ways / total, number == final))
                earlier.update(dict.fromkeys(_steps_before(step, self.paths.widest), ways))
            onward = earlier


def lattice_of(trials: np.ndarray, paths: Paths, among: np.ndarray) -> Lattice:
    """For the trials at the indices `among`."""
    builder, first_step = _Builder(paths), np.zeros(len(trials), np.int64)
    for k in among.tolist():
        rt = float(trials["rt"][k])
        first = first_step[k] = max(math.floor((rt - LONGEST_DELAY_S) / paths.step_s), -1)
        final = min(max(math.ceil(rt / paths.step_s - 1e-9) - 1, 0), paths.steps.shape[1] - 1)
        if first < 0:
            builder.visits.append((ONSET, k, 1.0, False))
        if paths.known[k]:
            builder.add_known(k, first, paths.steps[k, : final + 1].tolist())
        else:
            builder.add_unknown(k, first, last_steps(final, rt, float(trials["position"][k]), paths))
    nodes: np.ndarray = np.array(builder.nodes, NODE)
    visits: np.ndarray = np.array(sorted(builder.visits), VISIT)
    edges = np.searchsorted(visits["node"], np.arange(len(nodes) + 1))
    nodes["first"], nodes["last"] = edges[:-1], edges[1:]
    return Lattice(nodes, visits, first_step)
