"""One context manager owns the devices and always releases them. PsychoPy is imported only when they are opened."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...stimuli.errors import ChoicelabError
from ...stimuli.rig import Rig
from ...stimuli.settings import Settings
from .installed import require_psychopy
from .markers import Markers
from .presses import Keys
from .speaker import Speaker

if TYPE_CHECKING:
    from .display import Display


@dataclass(frozen=True)
class Devices:
    rig: Rig
    display: "Display"
    keys: Keys
    markers: Markers
    speaker: Speaker | None


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY"))


def require_display() -> None:
    require_psychopy()
    if not has_display():
        raise ChoicelabError("There is no display to open a window on. Run this from the computer's own desktop.")


@contextmanager
def open_devices(
    rig: Rig, settings: Settings, *, windowed: bool, half_width_px: float, sound: bool
) -> Iterator[Devices]:
    require_display()
    try:
        from .display import Display
    except Exception as error:
        raise ChoicelabError(f"PsychoPy cannot use this display ({error}). See the README's Install.") from error
    from .keys import open_keys

    with ExitStack() as stack:
        speaker = stack.enter_context(closing(Speaker(rig))) if sound else None
        markers = stack.enter_context(closing(Markers(rig, settings.condition_names())))
        display = stack.enter_context(closing(Display(rig, settings, windowed, half_width_px)))
        keys = stack.enter_context(closing(open_keys(rig.keyboard, display)))
        yield Devices(rig, display, keys, markers, speaker)
