"""The columns of a canoe session."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal

from pydantic import Field

from ...stimuli.canoe import CanoeSettings
from ...stimuli.settings import Settings
from ..timed_blocks import TimedBlockRow

if TYPE_CHECKING:
    import pandas as pd


class CanoeRow(TimedBlockRow):
    ORDER: ClassVar[tuple[str, ...]] = ("position", "coins", "duration", "block_time", "cue", "cue_onset")

    ended_by: Literal["key", "flag", "timeout", "interrupted"]
    """`key`, `flag` (the canoe reached one, which counts as choosing it), `timeout` or `interrupted`."""
    position: float
    """Where the canoe was on screen when the trial ended, in task pixels, right positive. Its size is the observed
    threshold."""
    pixel_scale: float | None = None
    """Screen pixels to a task pixel."""
    steps: Annotated[str, Field(pattern=r"^[LR]+$")] | None = None
    """The canoe's steps up to the deadline, shown or not, as `L` and `R`."""

    @classmethod
    def impossible(cls, trials: "pd.DataFrame", settings: Settings | None) -> Iterator[tuple["pd.Series", str]]:
        yield from super().impossible(trials, settings)
        if isinstance(settings, CanoeSettings):
            letters = trials["steps"].str.len()
            yield letters.notna() & (letters != settings.n_steps), f"steps should have {settings.n_steps} letters."
            beyond = (trials["rt"] > settings.deadline_s + 0.1) | (trials["position"].abs() > 2 * settings.flag_px)
            yield beyond, "rt or position is beyond the task's limits. Was a decimal mark lost?"
