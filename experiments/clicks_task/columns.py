"""The columns of a clicks session."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from ...records.schema import Flag, Row, Seconds, Times
from ...stimuli.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

MOST_CLICKS = 5000
_ROUNDING_S = 0.006  # a spreadsheet may have rounded the duration


class ClicksRow(Row):
    FAULTS: ClassVar[dict[str, str]] = Row.FAULTS | {"sound_late": "a late sound", "sound_broken": "a broken sound"}
    MISSES: ClassVar[dict[str, str]] = Row.MISSES | {"early": "too_early"}

    rt: float | None = None
    """Seconds from the sound's end to the key's timestamp."""
    ended_by: Literal["key", "early", "timeout", "interrupted"]
    """`key`, `early` (a key before the sound's end), `timeout` or `interrupted`. Fits use only `key`."""
    duration: Annotated[float, Field(gt=0, le=60)]
    """The sound's length in seconds."""
    rate_high: Annotated[float, Field(gt=0)] | None = None
    """The fast side's rate in Hz."""
    rate_low: Annotated[float, Field(gt=0)] | None = None
    """The slow side's rate in Hz."""
    hazard_rate: Seconds | None = None
    """Swaps per second."""
    go_onset: float | None = None
    """The flip that showed the go cue."""
    sound_late: Flag | None = None
    """1 if the sound began more than 2 ms late. Its end and `rt` follow the actual onset."""
    sound_broken: Flag | None = None
    """1 if the sound broke up. Fits leave such trials out."""
    sample_rate: int | None = None
    """The audio device's rate in Hz. Click times lie on its grid."""
    level_db: float | None = None
    """The clicks' level, in dB re the task's full output."""
    level_db_spl: float | None = None
    """The same in dB peak-equivalent SPL, if the rig was calibrated."""
    staircase: Flag | None = None
    """1 for a trial of the staircase, which also counts as practice. It is empty where the session has none."""
    swap_times: Times | None = None
    """When the fast side swapped, in seconds from the onset, apart by spaces and in brackets."""
    left_clicks: Times
    """The left ear's click times, in the same form."""
    right_clicks: Times
    """The right ear's click times."""

    @classmethod
    def impossible(cls, trials: "pd.DataFrame", settings: Settings | None) -> Iterator[tuple["pd.Series", str]]:
        """Imported trials have no design, and need none."""
        yield (trials["ended_by"] == "key") & trials["choice"].isna(), "choice is empty, though a key ended the trial."
        for name in ("left_clicks", "right_clicks", "swap_times"):
            last = trials[name].map(_last, na_action="ignore").astype(float)
            why = f"{name} has over {MOST_CLICKS} times, or one after the sound's end."
            yield last > trials["duration"] + _ROUNDING_S, why


def _last(times: np.ndarray) -> float:
    return times.max(initial=0) if len(times) <= MOST_CLICKS else np.inf
