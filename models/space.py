"""The coordinates in which parameters are searched."""

import math
from collections.abc import Sequence

import numpy as np

from .engine import clip, exp, kernel
from .parameter import Parameter


@kernel
def _values(points: np.ndarray, table: np.ndarray) -> np.ndarray:
    values = np.empty((points.shape[1], len(points)))
    for p in range(len(values)):
        low, high, fine, first, span = table[p]
        row = values[p]
        for c in range(len(row)):
            row[c] = points[c, p]
        for c in range(len(row)):
            folded = abs(row[c] - 2 * np.floor(row[c] / 2 + 0.5))
            grown = exp(first + span * folded * folded * (3 - 2 * folded))
            row[c] = clip(fine * (grown - 1 / grown) / 2, low, high)
    return values


class Space:
    """Maps unbounded points (candidates × parameters) to bounded values (parameters × candidates).

    A coordinate is folded into [0, 1] and eased at both ends, so that an optimum on a bound is a smooth minimum.
    The value is fine·sinh of that, which is linear below `fine` and a signed logarithm above it.
    """

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        rows = []
        for p in parameters:
            fine = p.fine or 3 * max(abs(p.low), abs(p.high))
            first = math.asinh(p.low / fine)
            rows.append((p.low, p.high, fine, first, math.asinh(p.high / fine) - first))
        self.table = np.array(rows, dtype=float).reshape(-1, 5)

    def values(self, points: np.ndarray) -> np.ndarray:
        return _values(points, self.table)

    def fractions(self, values: np.ndarray) -> np.ndarray:
        """How far along its scale each value lies, from 0 to 1, as candidates × parameters."""
        _, _, fine, first, span = self.table.T
        return np.clip((np.arcsinh(values.T / fine) - first) / span, 0, 1)

    def at_fractions(self, fractions: np.ndarray) -> np.ndarray:
        """The values that far along their scales. The last axis counts the parameters, as it does in the result."""
        low, high, fine, first, span = self.table.T
        return np.clip(fine * np.sinh(first + span * fractions), low, high)

    def points(self, values: np.ndarray) -> np.ndarray:
        return self.unease(self.fractions(values))

    @staticmethod
    def bend(points: np.ndarray) -> np.ndarray:
        """The easing's second derivative over its first."""
        along = points % 1
        return (1 - 2 * along) / np.maximum(along * (1 - along), 1e-12)

    @staticmethod
    def unease(fractions: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(0.5 - np.sin(np.arcsin(1 - 2 * fractions) / 3))
