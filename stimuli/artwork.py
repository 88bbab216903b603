"""The task's pictures, as (colour, outline) polygons in task pixels, back to front."""

import numpy as np

Picture = list[tuple[str, np.ndarray]]
SKY, INK, GOOD, BAD = "#dcecf5", "#1d2b36", "#00694d", "#b23c00"


def _box(left: float, bottom: float, right: float, top: float) -> np.ndarray:
    return np.array([(left, bottom), (right, bottom), (right, top), (left, top)], dtype=float)


def _ring(radius: float, corners: int = 40) -> np.ndarray:
    angle = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return radius * np.column_stack([np.sin(angle), np.cos(angle)])


def _band(x: np.ndarray, top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.vstack([np.column_stack([x, top]), np.column_stack([x, bottom])[::-1]])


def canoe() -> Picture:
    """Symmetric, so that it points to neither side."""
    u = np.linspace(-1, 1, 31)
    gunwale, keel = 6 + 15 * u**4, -16 + 36.5 * u**10
    return [
        ("#c8401e", np.array([(-11, 0), (11, 0), (9, 29), (-9, 29)], dtype=float)),
        ("#e9bd94", _ring(8) + np.array([0, 37])),
        ("#f0d264", np.array([(-14, 40), (14, 40), (0, 51)], dtype=float)),
        ("#8a4b22", _band(58 * u, gunwale, keel)),
        ("#e2b274", _band(58 * u, gunwale, np.maximum(gunwale - 4, keel + 0.2))),
    ]


def river(flag_px: float) -> Picture:
    """Ripples are mirrored and lie well below the canoe, so that they mark no position."""
    picture = [("#3f8fc0", _box(-6000, -4000, 6000, -8))]
    u = np.linspace(-1, 1, 17)
    for row, y in enumerate((-90, -160, -230)):
        wave = y + 3 * np.cos(2 * np.pi * u)
        for x in np.arange(-2, 3 - row % 2) * 200 + row % 2 * 100:
            picture.append(("#7db8db", _band(x + 36 * u, wave + 1.5, wave - 1.5)))
    for side in (-1, 1):
        x = side * flag_px
        picture.append((INK, _box(x - 2, -10, x + 2, 130)))
        picture.append(("#c8401e", np.array([(x + 2 * side, 130), (x + 58 * side, 110), (x + 2 * side, 90)])))
        picture.append(("#ffffff", _ring(13) * np.array([1, 0.6]) + np.array([x, -9])))
    return picture


def cue(name: str) -> Picture:
    return [("#0072b2", _ring(55))] if name == "circle" else [("#e69f00", _ring(72, 3) - np.array([0, 14]))]


def coin() -> Picture:
    return [("#b98a00", _ring(34)), ("#f5c518", _ring(30)), ("#d9a400", _ring(21)), ("#f5c518", _ring(18))]


def cross() -> Picture:
    return [(INK, _box(-16, -2, 16, 2)), (INK, _box(-2, -16, 2, 16))]


def go_signal() -> Picture:
    return [(GOOD, _ring(26)), (SKY, _ring(19))]
