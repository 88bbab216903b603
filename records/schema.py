"""The columns that every session's CSV has. The writer, the reader and the BIDS export all follow a task's `Row`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..stimuli.errors import ChoicelabError
from ..stimuli.section import in_order
from ..stimuli.settings import MOST_TRIALS, Settings
from ..stimuli.trial import Side

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 2
_PARTICIPANT = r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}"
TASK_NAME = r"[a-z][a-z0-9]{0,31}"  # a label that BIDS accepts in a file's name
INTERRUPTED = "interrupted"
LAST = ("seed", "session_id", "format_version", "design")
_TIMES = "a list of times"
Flag = Annotated[int, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(ge=0)]
# The brackets keep a spreadsheet from taking a single time for a number.
Times = Annotated[str, Field(pattern=r"^\[[0-9. ]*\]$"), _TIMES]


def participant_id(typed: str) -> str:
    """The ID as typed, without a leading `sub-`."""
    name = typed.strip().removeprefix("sub-")
    if not re.fullmatch(_PARTICIPANT, name):
        raise ChoicelabError(
            f"The participant ID {typed!r} is not safe as a file name. Use up to 32 letters (a to z), digits, - and _, "
            "starting with a letter or digit."
        )
    return name


def blurred_id(name: str) -> str:
    """What is left of an ID after a spreadsheet, or a file system that ignores case."""
    return name.lstrip("0").lower()


def format_times(times: Iterable[float]) -> str:
    return "[" + " ".join(f"{t:.7f}" for t in times) + "]"


class Row(BaseModel):
    """An empty cell means that the value does not apply or was not recorded."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)
    ORDER: ClassVar[tuple[str, ...]] = ()  # columns that files must keep in this order, whichever class declares them
    # The columns that count something gone wrong, and the endings that are no answer, each with its name in reports.
    FAULTS: ClassVar[dict[str, str]] = {
        "dropped_frames": "dropped frames",
        "focus_lost": "lost focus",
        "clock_fault": "a clock fault",
        "markers_lost": "lost markers",
    }
    MISSES: ClassVar[dict[str, str]] = {"timeout": "timeouts"}

    participant: Annotated[str, Field(pattern=rf"^sub-{_PARTICIPANT}$")]
    """The ID as typed, after `sub-`, which keeps a spreadsheet from turning 007 into 7."""
    session: Annotated[int, Field(ge=1)]
    """The participant's session number."""
    task: str
    """The task's name."""
    trial: Annotated[int, Field(ge=1, le=MOST_TRIALS)]
    """The trial's number in the session, from 1, practice included."""
    block: Annotated[int, Field(ge=0)]
    """The block's number in the session, from 1; 0 for practice."""
    practice: Flag
    """1 for a practice trial, which analyses leave out."""
    condition: str
    """The condition's name."""
    correct_side: Side | None = None
    """The side that was correct."""
    choice: Side | None = None
    """The side chosen."""
    correct: Flag | None = None
    """1 if the choice was correct. A timeout or an early key scores 0."""
    rt: float | None = None
    """Seconds from the stimulus's onset to the key's timestamp."""
    total: int | None = None
    """Coins or correct answers so far, this trial included, practice not."""
    mode: Literal["real", "pilot", "simulated", "imported"]
    """`real`, `pilot`, `simulated` (a model played) or `imported`."""
    started_at: str | None = None
    """When the trial began: ISO 8601 in UTC, from the system clock."""
    onset: float | None = None
    """The measured onset of the stimulus, in seconds since this run of the program began."""
    scheduled_onset: float | None = None
    """When that onset was due, on the same clock."""
    fixation_onset: float | None = None
    """The flip that showed the fixation cross."""
    feedback_onset: float | None = None
    """The flip that showed the feedback."""
    dropped_frames: Annotated[int, Field(ge=0)] | None = None
    """Frames missed between the stimulus's onset and the response."""
    gap_before: Literal["break", "pause", "resume"] | None = None
    """What came just before this trial: a `break`, a `pause`, or a `resume` after an interruption."""
    focus_lost: Flag | None = None
    """1 if the window lost the keyboard or was hidden during the trial. Fits leave such trials out."""
    clock_fault: Flag | None = None
    """1 if the computer slept or stalled, or its clock was stepped, during the trial. Fits leave such trials out."""
    ended_by: Literal["key", "timeout", "interrupted"]
    """What ended the trial: `key` or `timeout`. An `interrupted` one lost the focus, or ran out while the computer
    stalled. It has no feedback, costs nothing and teaches no model."""
    markers_lost: Annotated[int, Field(ge=0)] | None = None
    """Markers that the serial port did not take."""
    blank: Seconds | None = None
    """Seconds of blank screen after the trial, where that is jittered."""
    trigger_onset: float | None = None
    """The scanner's trigger that began this block, on the clock of `onset`."""
    check_attempts: Annotated[int, Field(ge=1)] | None = None
    """How many attempts the comprehension check took."""
    last_trial: Flag | None = None
    """1 on the trial that completed the session, and 0 on the others."""
    seed: Annotated[int, Field(ge=0)] | None = None
    """With the design, the trial's number and its block, this fixes the stimulus."""
    session_id: str
    """Tells this session from any other, whatever its file is called."""
    format_version: Annotated[int, Field(ge=1)] = FORMAT_VERSION
    """The version of this schema."""
    design: str | None = None
    """The settings that define the task, as `name=value` pairs."""

    @classmethod
    def of(cls, cells: Mapping[str, object]) -> Self:
        try:
            return cls.model_validate(cells)
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{cls.__name__} does not declare it" if first["type"] == "extra_forbidden" else first["msg"]
            raise ChoicelabError(f"Column {first['loc'][0]} of trial {cells.get('trial')}: {cause}.") from None

    @classmethod
    def impossible(cls, trials: "pd.DataFrame", settings: Settings | None) -> Iterator[tuple["pd.Series", str]]:
        """Which rows of a file cannot be what was played, and why. `settings` is None if they have no design."""
        if settings is None:
            yield trials["design"].isna(), "design is empty. Restore that column from the original file."


def _leaves(annotation: object) -> list[object]:
    if get_origin(annotation) is Literal:
        return [Literal]
    return [leaf for inner in get_args(annotation) for leaf in _leaves(inner)] or [annotation]


@cache
def kind_of(schema: type[BaseModel], name: str) -> Literal["number", "text", "choice", "times"]:
    field = schema.model_fields[name]
    leaves = _leaves(field.annotation) + field.metadata
    if _TIMES in leaves:
        return "times"
    return "choice" if Literal in leaves else "text" if str in leaves else "number"


def is_whole(schema: type[BaseModel], name: str) -> bool:
    return int in _leaves(schema.model_fields[name].annotation)


@cache
def columns(row: type[Row]) -> dict[str, str]:
    """Each column and its meaning, in the file's order: the long ones last."""
    names = sorted(in_order(row.model_fields, row.ORDER), key=lambda name: name in LAST)
    meanings = dict.fromkeys(names, "")
    for declaring in reversed([base for base in row.mro() if issubclass(base, Row)]):
        meanings |= {name: field.description for name, field in declaring.model_fields.items() if field.description}
    return {name: " ".join(meaning.split()) for name, meaning in meanings.items()}
