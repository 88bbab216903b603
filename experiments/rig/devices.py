"""One context manager owns the devices and always releases them."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Any

from ...stimuli.errors import ChoicelabError
from ...stimuli.settings import Rig


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY"))


@contextmanager
def open_stage(settings: Any, rig: Rig, windowed: bool, agent: Any = None) -> Iterator[Any]:
    if not has_display():
        raise ChoicelabError("There is no display to open a window on. Run this from the computer's own desktop.")
    try:
        from .display import Display
    except Exception as error:
        raise ChoicelabError(f"PsychoPy cannot use this display ({error}). See the README's Install.") from error
    from .canoe_stage import CanoeStage
    from .clicks_stage import ClicksStage
    from .keys import open_keys
    from .markers import Markers
    from .speaker import Speaker

    with ExitStack() as stack:
        speaker = stack.enter_context(closing(Speaker(rig.speaker))) if settings.task == "clicks" else None
        markers = stack.enter_context(closing(Markers(rig)))
        half_width = max(getattr(settings, "flag_px", 0) + 90, 500)
        display = stack.enter_context(closing(Display(rig, windowed, half_width, settings.text.font)))
        devices = settings, rig, display, stack.enter_context(closing(open_keys(rig.keyboard, display))), markers, agent
        # A full collection of everything imported so far takes several frames.
        gc.freeze()
        yield ClicksStage(speaker, *devices) if speaker else CanoeStage(*devices)
