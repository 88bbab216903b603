"""Pictures, as (colour, outline) polygons in task pixels, back to front."""

import numpy as np

Picture = list[tuple[str, np.ndarray]]
SKY, INK, GOOD, BAD = "#dcecf5", "#1d2b36", "#00694d", "#b23c00"


def box(left: float, bottom: float, right: float, top: float) -> np.ndarray:
    return np.array([(left, bottom), (right, bottom), (right, top), (left, top)], dtype=float)


def ring(radius: float, corners: int = 40) -> np.ndarray:
    angle = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return radius * np.column_stack([np.sin(angle), np.cos(angle)])


def band(x: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.vstack([np.column_stack([x, top]), np.column_stack([x, bottom])[::-1]])


def cross() -> Picture:
    return [(INK, box(-16, -2, 16, 2)), (INK, box(-2, -16, 2, 16))]


def go_signal() -> Picture:
    return [(GOOD, ring(26)), (SKY, ring(19))]
