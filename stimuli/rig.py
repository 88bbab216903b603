"""This computer's settings, and the file in which they are saved."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

import platformdirs
import tomlkit
from pydantic import AfterValidator, Field, model_validator

from .keys import Key
from .section import Section, read_toml, typed_value

_QUIETEST_DB, _LEAST_SPL, _MOST_SPL = -70, 20, 110


def _level(db: float) -> float:
    if not (_QUIETEST_DB <= db <= 0 or _LEAST_SPL <= db <= _MOST_SPL):
        raise ValueError(f"give {_QUIETEST_DB} to 0 for dB re full output, or {_LEAST_SPL} to {_MOST_SPL} for dB SPL")
    return db


Level = Annotated[float, AfterValidator(_level)]


class Rig(Section):
    """This computer, as against the task."""

    # What may have to change before a session can be resumed, as when a cable or the headphones are replaced.
    WIRING: ClassVar[set[str]] = {
        "screen",
        "speaker",
        "keyboard",
        "marker_port",
        "data_folder",
        "max_level_db",
        "meter_db_spl",
        "metered_output",
    }

    screen: int = Field(default=0, ge=0)
    """The participant's screen, counted from 0."""
    monitor: str = ""
    """The name of a PsychoPy monitor with its width and distance, for sizes in degrees."""
    speaker: str = ""
    """The audio device's name or a part of it. Empty takes the system's default."""
    level_db: Level | None = None
    """Fixes the sound's level. 0 or less is in dB re full output; 20 or more is in dB SPL, and needs meter_db_spl."""
    max_level_db: Level | None = None
    """The loudest that a participant can choose, in the same way. By default -12, or 85 dB SPL if that is less."""
    meter_db_spl: float | None = Field(default=None, ge=_LEAST_SPL, le=130)
    """What a sound level meter read during `choicelab calibrate`."""
    metered_output: str = ""
    """The output that it was read at. The reading holds for no other."""
    left_key: Key = "c"
    """A key is named for what a US keyboard has in its place. `choicelab keys` chooses them by pressing."""
    right_key: Key = "m"
    continue_key: Key = "space"
    pause_key: Key = "p"
    """The experimenter's key: pauses after the current trial."""
    trigger_key: Key | None = None
    """The key that a scanner sends. Each block then waits for it."""
    key_names: dict[Key, Annotated[str, Field(min_length=1, max_length=40)]] = Field(default={})
    """What screens call a key, if not what is on its cap: {space = "Leertaste", 1 = "the red button"}."""
    keyboard: Literal["auto", "ptb", "x11"] = "auto"
    """auto is x11 on Linux, where ptb can crash without realtime permission, and ptb elsewhere."""
    paced_hz: float = Field(default=60.0, ge=30, le=500)
    """The frame rate on a display whose flips do not wait for the refresh."""
    marker_port: str = ""
    """A serial port for event markers, such as COM3."""
    marker_baud: int = Field(default=115_200, ge=300, le=4_000_000)
    marker_pulse_s: float = Field(default=0.01, ge=0, le=0.1)
    """How long a code stays on the line before a 0 clears it. With 0, the line is not cleared."""
    marker_gap_s: float = Field(default=0.005, ge=0, le=0.1)
    """The least time from one pulse's end to the next one."""
    marker_codes: dict[str, Annotated[int, Field(ge=0, le=255)]] = Field(default={})
    """Other bytes for some markers, such as {stimulus = 64}. 0 sends none."""
    lsl: bool = False
    """Send event markers over Lab Streaming Layer."""
    photodiode: bool = False
    """Show a patch in the lower left corner that is white during the stimulus."""
    data_folder: str = "data"

    @model_validator(mode="after")
    def _distinct_keys(self) -> Self:
        if len({self.left_key, self.right_key, self.continue_key, self.pause_key, self.trigger_key}) < 5:
            raise ValueError("left_key, right_key, continue_key, pause_key and trigger_key must all differ")
        return self


def rig_file() -> Path:
    return Path(os.environ.get("CHOICELAB_RIG") or platformdirs.user_config_path("choicelab") / "rig.toml")


def load_rig(overrides: Rig | None = None) -> Rig:
    """The saved rig, under whatever a task's settings say about it."""
    saved = read_toml(rig_file()) if rig_file().exists() else {}
    return Rig.parse(saved | (overrides.model_dump(exclude_unset=True) if overrides else {}), rig_file())


def save_rig(rig: Rig) -> None:
    rig_file().parent.mkdir(parents=True, exist_ok=True)
    rig_file().write_text(tomlkit.dumps(rig.document()), encoding="utf-8")


def change_rig(typed: Mapping[str, object]) -> Rig:
    """Save these changes. An empty text restores a default, and one in braces is a table."""
    values = load_rig().model_dump()
    for name, value in typed.items():
        if value in ("", None) and name in values:
            del values[name]
        else:
            values[name] = typed_value(name, value) if isinstance(value, str) else value
    save_rig(rig := Rig.parse(values, "This computer"))
    return rig
