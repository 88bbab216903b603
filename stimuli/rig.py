"""This computer's settings, and the file in which they are saved."""

import os
from pathlib import Path
from typing import Annotated, Literal, Self

import platformdirs
import tomlkit
from pydantic import AfterValidator, Field, model_validator

from .section import Section, read_toml

Key = Annotated[str, Field(pattern=r"^(?i:[a-z0-9]|left|right|up|down|space|return)$"), AfterValidator(str.lower)]


class Rig(Section):
    """This computer, as against the task."""

    screen: int = Field(default=0, ge=0)
    """The participant's screen, counted from 0."""
    speaker: str = ""
    """The audio device's name or a part of it. Empty takes the first stereo device."""
    left_key: Key = "c"
    """Each key is a letter, a digit, left, right, up, down, space or return."""
    right_key: Key = "m"
    continue_key: Key = "space"
    pause_key: Key = "p"
    """The experimenter's key: pauses after the current trial."""
    keyboard: Literal["auto", "ptb", "x11"] = "auto"
    """auto is x11 on Linux, where ptb can crash without realtime permission, and ptb elsewhere."""
    paced_hz: float = Field(default=60.0, ge=30, le=500)
    """The frame rate on a display whose flips do not wait for the refresh."""
    marker_port: str = ""
    """A serial port for event markers, such as COM3."""
    lsl: bool = False
    """Send event markers over Lab Streaming Layer."""
    photodiode: bool = False
    """Show a patch in the lower left corner that is white during the stimulus."""
    data_folder: str = "data"

    @model_validator(mode="after")
    def _distinct_keys(self) -> Self:
        if len({self.left_key, self.right_key, self.continue_key, self.pause_key}) < 4:
            raise ValueError("left_key, right_key, continue_key and pause_key must all differ")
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
