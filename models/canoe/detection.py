"""Telling easy trials from hard ones by the path alone."""

import numpy as np

from ..parameter import Parameter
from .history import Paths

DETECTION = (
    Parameter("detection_height", 0, 300, (100, 170), neutral=0),
    Parameter("detection_deadline", 0, 12, (2, 5)),
)


def taken_for_hard(heights: np.ndarray, deadlines: np.ndarray, paths: Paths, shown_s: np.ndarray) -> np.ndarray:
    """Trial × candidate. A trial is easy if the canoe, as far as it was shown, reaches the height by the deadline."""
    away = np.minimum(np.ceil(heights / paths.step_px).astype(int), paths.arrival.shape[1] - 1)
    reached = paths.arrival[:, away] - (away - heights / paths.step_px) * paths.step_s
    return reached > np.minimum(deadlines, shown_s[:, None])
