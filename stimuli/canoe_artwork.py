"""The canoe and its river."""

import numpy as np

from .artwork import INK, Picture, band, box, ring


def canoe() -> Picture:
    """Symmetric, so that it points to neither side."""
    u = np.linspace(-1, 1, 31)
    gunwale, keel = 6 + 15 * u**4, -16 + 36.5 * u**10
    return [
        ("#c8401e", np.array([(-11, 0), (11, 0), (9, 29), (-9, 29)], dtype=float)),
        ("#e9bd94", ring(8) + np.array([0, 37])),
        ("#f0d264", np.array([(-14, 40), (14, 40), (0, 51)], dtype=float)),
        ("#8a4b22", band(58 * u, gunwale, keel)),
        ("#e2b274", band(58 * u, gunwale, np.maximum(gunwale - 4, keel + 0.2))),
    ]


def river(flag_px: float) -> Picture:
    """Ripples are mirrored and lie well below the canoe, so that they mark no position."""
    picture = [("#3f8fc0", box(-6000, -4000, 6000, -8))]
    u = np.linspace(-1, 1, 17)
    for row, y in enumerate((-90, -160, -230)):
        wave = y + 3 * np.cos(2 * np.pi * u)
        for x in np.arange(-2, 3 - row % 2) * 200 + row % 2 * 100:
            picture.append(("#7db8db", band(x + 36 * u, wave + 1.5, wave - 1.5)))
    for side in (-1, 1):
        x = side * flag_px
        picture.append((INK, box(x - 2, -10, x + 2, 130)))
        picture.append(("#c8401e", np.array([(x + 2 * side, 130), (x + 58 * side, 110), (x + 2 * side, 90)])))
        picture.append(("#ffffff", ring(13) * np.array([1, 0.6]) + np.array([x, -9])))
    return picture
