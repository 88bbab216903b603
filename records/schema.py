"""The columns of a session's CSV. The writer, the reader, the column dictionary and the BIDS export all follow this."""

import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ..stimuli.errors import ChoicelabError

FORMAT_VERSION = 1
MOST_TRIALS = 100_000
_PARTICIPANT = r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}"
Flag = Annotated[int, Field(ge=0, le=1)]
Side = Literal["left", "right"]
Seconds = Annotated[float, Field(ge=0)]
# The brackets keep a spreadsheet from taking a single time for a number.
Times = Annotated[str, Field(pattern=r"^\[[0-9. ]*\]$")]


def participant_id(typed: str) -> str:
    """The ID as typed, without a leading `sub-`."""
    name = typed.strip().removeprefix("sub-")
    if not re.fullmatch(_PARTICIPANT, name):
        raise ChoicelabError(
            f"The participant ID {typed!r} is not safe as a file name. Use up to 32 letters (a to z), digits, - and _, "
            "starting with a letter or digit."
        )
    return name


def format_times(times: Any) -> str:
    return "[" + " ".join(f"{t:.7f}" for t in times) + "]"


class Row(BaseModel):
    """An empty cell means that the value does not apply or was not recorded."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    participant: Annotated[str, Field(pattern=rf"^sub-{_PARTICIPANT}$")]
    """The ID as typed, after `sub-`, which keeps a spreadsheet from turning 007 into 7."""
    session: Annotated[int, Field(ge=1)]
    """The participant's session number."""
    task: Literal["a", "b", "clicks"]
    """`a`, `b` or `clicks`."""
    trial: Annotated[int, Field(ge=1, le=MOST_TRIALS)]
    """The trial's number in the session, from 1, practice included."""
    block: Annotated[int, Field(ge=0)]
    """The block's number in the session, from 1; 0 for practice."""
    practice: Flag
    """1 for a practice trial, which analyses leave out."""
    condition: str
    """`easy` or `hard` in the canoe task; the condition's name in the clicks task."""
    correct_side: Side | None = None
    """The side that was correct."""
    choice: Side | None = None
    """The side chosen."""
    correct: Flag | None = None
    """1 if the choice was correct. A timeout or an early key scores 0."""
    rt: float | None = None
    """Seconds from the flip that showed the canoe, or from the sound's end, to the key's timestamp. For a canoe trial
    that no key ended, the time at which it ended."""
    total: int | None = None
    """Coins or correct answers so far, this trial included, practice not."""
    mode: Literal["real", "pilot", "simulated", "imported"]
    """`real`, `pilot`, `simulated` (a model played) or `imported`."""
    started_at: str | None = None
    """When the trial began: ISO 8601 in UTC, from the system clock."""
    onset: float | None = None
    """The measured onset of the canoe or the sound, in seconds since this run of the program began."""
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
    """1 if the window was without the keyboard focus at some time in the trial."""
    clock_fault: Flag | None = None
    """1 if the computer slept or stalled, or its clock was stepped, during the trial. Fits leave such trials out."""
    seed: Annotated[int, Field(ge=0)] | None = None
    """With the design, the trial's number and its block, this fixes the stimulus."""
    session_id: str
    """Tells this session from any other, whatever its file is called."""
    format_version: Annotated[int, Field(ge=1)] = FORMAT_VERSION
    """The version of this schema."""
    design: str | None = None
    """The settings that define the task, as `name=value` pairs."""


class CanoeRow(Row):
    condition: Literal["easy", "hard"]  # pyright: ignore[reportIncompatibleVariableOverride]
    correct: Flag  # pyright: ignore[reportIncompatibleVariableOverride, reportGeneralTypeIssues]
    rt: Seconds  # pyright: ignore[reportIncompatibleVariableOverride, reportGeneralTypeIssues]
    ended_by: Literal["key", "flag", "timeout"]
    """`key`, `flag` (the canoe reached one, which counts as choosing it) or `timeout`."""
    anticipated: Flag
    """1 if the key was already down at onset. It then answers on the first frame."""
    position: float
    """Where the canoe was on screen when the trial ended, in task pixels, right positive. Its size is the observed
    threshold."""
    coins: int
    """Coins won or lost."""
    duration: Seconds
    """All that the trial cost, in seconds: `rt`, the fixed phases and the wait after an error."""
    block_time: Seconds | None = None
    """Seconds of the block used before this trial. Pauses do not count."""
    cue: Literal["circle", "triangle"] | None = None
    """The cue shown in Experiment A."""
    cue_onset: float | None = None
    """The flip that showed the cue."""
    pixel_scale: float | None = None
    """Screen pixels to a task pixel."""
    steps: Annotated[str, Field(pattern=r"^[LR]+$")] | None = None
    """The canoe's steps up to the deadline, shown or not, as `L` and `R`."""


class ClicksRow(Row):
    ended_by: Literal["key", "early", "timeout"]
    """`key`, `early` (a key before the sound's end) or `timeout`. Fits use only `key`."""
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
    swap_times: Times | None = None
    """When the fast side swapped, in seconds from the onset, apart by spaces and in brackets."""
    left_clicks: Times
    """The left ear's click times, in the same form."""
    right_clicks: Times
    """The right ear's click times."""


def row_type(task: str) -> type[Row]:
    return ClicksRow if task == "clicks" else CanoeRow


def columns(task: str) -> dict[str, str]:
    """Each column and its meaning, in the file's order: the long ones last."""
    fields = row_type(task).model_fields
    names = sorted(fields, key=lambda name: name in ("seed", "session_id", "format_version", "design"))
    return {n: " ".join((fields[n].description or Row.model_fields[n].description or "").split()) for n in names}


def column_dictionary() -> str:
    """The text of data/README.md."""
    canoe, clicks = columns("a"), columns("clicks")
    shared = {name: text for name, text in canoe.items() if name in Row.model_fields}
    parts = {"Every task": shared}
    for title, own in (("Canoe task", canoe), ("Clicks task", clicks)):
        parts[title] = {name: text for name, text in own.items() if name not in shared}
    text = (
        f"# Session files\n\nA session is one UTF-8 CSV with a row a trial (format version {FORMAT_VERSION}), and a "
        "JSON file beside it with every\nsetting, the software versions, the rig checks and how each run ended. "
        f"Analysis needs only the CSV.\n{Row.__doc__} `choicelab columns` prints this page.\n"
    )
    for title, described in parts.items():
        text += f"\n## {title}\n\n| Column | Meaning |\n|---|---|\n"
        text += "".join(f"| `{name}` | {meaning} |\n" for name, meaning in described.items())
    return text
