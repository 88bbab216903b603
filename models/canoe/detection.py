"""Telling easy trials from hard ones by the path alone."""

import math

import numpy as np

from ..engine import kernel, lane
from ..parameter import Parameter
from .history import Paths, distance_at

DETECTION = (Parameter("detection_height", 0, 300, (100, 170)), Parameter("detection_deadline", 0, 12, (2, 5)))


@kernel
def _detect(
    steps: np.ndarray,
    heights: np.ndarray,
    deadlines: np.ndarray,
    shown_s: np.ndarray,
    arrival: np.ndarray,
    distance: np.ndarray,
    step_px: float,
    step_s: float,
    cell_s: float,
) -> None:
    for c in range(len(heights)):
        away = min(math.ceil(heights[c] / step_px), arrival.shape[1] - 1)
        early = (away - heights[c] / step_px) * step_s
        for k in range(len(shown_s)):
            step, reached = lane(steps, k, c), arrival[k, away] - early
            step.state = reached > min(deadlines[c], shown_s[k])
            step.start_s = min(reached, deadlines[c])
            step.start_px = heights[c] if reached <= deadlines[c] else distance_at(distance, k, deadlines[c], cell_s)


def detect(steps: np.ndarray, heights: np.ndarray, deadlines: np.ndarray, paths: Paths, shown_s: np.ndarray) -> None:
    """A trial is taken for easy if the canoe, as far as it was shown, reaches the height by the deadline."""
    _detect(
        steps, heights, deadlines, shown_s, paths.arrival, paths.distance, paths.step_px, paths.step_s, paths.cell_s
    )
