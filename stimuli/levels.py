"""How loud a sound may be. Levels are in dB re full output, unless their name says SPL."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .errors import ChoicelabError
from .rig import Rig

FULL_PEAK = 0.25  # of one sound at 0 dB, which leaves room for four to coincide
STEP_DB = 3.0
METERED_DB = -20.0  # the level of the calibration tone
_FIRST_DB, _MOST_DB, _MOST_SPL, _RANGE_DB = -30.0, -12.0, 85.0, 48.0


def gain(level_db: float) -> float:
    return 10 ** (level_db / 20)


def calibration_tone(rate: int) -> np.ndarray:
    """A second of 1 kHz in both ears. A meter's reading of it is a brief sound's peak-equivalent SPL at that level."""
    tone = FULL_PEAK * gain(METERED_DB) * np.sin(2 * np.pi * 1000 * np.arange(rate) / rate)
    return np.column_stack([tone, tone]).astype(np.float32)


@dataclass(frozen=True)
class Levels:
    first: float
    most: float
    fixed: bool
    full_spl: float | None  # what full output is in dB SPL, if a meter has been read

    @classmethod
    def of(cls, rig: Rig) -> Self:
        full_spl = None if rig.meter_db_spl is None else rig.meter_db_spl - METERED_DB

        def re_full(level: float) -> float:
            if level <= 0:
                return level
            if full_spl is None:
                raise ChoicelabError(f"A level of {level:g} dB SPL needs a meter's reading. Run `choicelab calibrate`.")
            return level - full_spl

        if rig.max_level_db is not None:
            most = min(re_full(rig.max_level_db), 0)
        else:
            most = _MOST_DB if full_spl is None else min(_MOST_DB, _MOST_SPL - full_spl)
        if rig.level_db is None:
            return cls(min(_FIRST_DB, most), most, False, full_spl)
        if re_full(rig.level_db) > most:
            limit = f"{most + full_spl:g} dB SPL" if full_spl and rig.level_db > 0 else f"{most:g} dB"
            remedy = "Raise max_level_db" if most < 0 else "Turn the system's volume up and calibrate again"
            raise ChoicelabError(f"level_db = {rig.level_db:g} is over the maximum of {limit}. {remedy}, or lower it.")
        return cls(re_full(rig.level_db), most, True, full_spl)

    def stepped(self, level: float, louder: bool) -> float:
        return min(max(level + (STEP_DB if louder else -STEP_DB), self.most - _RANGE_DB), self.most)

    def in_spl(self, level: float) -> float | None:
        return None if self.full_spl is None else level + self.full_spl
