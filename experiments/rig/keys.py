"""The two keyboard backends. Both name keys by their place."""

import math
import sys
import time
from typing import Any

from psychopy.hardware import keyboard

from ...stimuli.errors import ChoicelabError
from ...stimuli.keys import CODES, FIRST_EXTENDED, NAMES
from .clock import now
from .desktop import X11, X_CODE_OFFSET, Windows
from .display import Display, from_psychopy
from .presses import Keys

_LONGEST_AGE_S = 60


class PtbKeys(Keys):
    """Psychtoolbox's queue, through PsychoPy. It hears keys that are meant for other programs too."""

    backend = "ptb"

    def __init__(self, display: Display) -> None:
        super().__init__()
        if not keyboard.havePTB:
            raise ChoicelabError("Psychtoolbox cannot be loaded, so keys cannot be timed. See the README's Install.")
        try:
            self.device = keyboard.KeyboardDevice(backend="ptb", muteOutsidePsychopy=False)
        except OSError as error:
            remedy = "In System Settings, under Privacy & Security, allow Input Monitoring for your terminal."
            raise ChoicelabError(
                f"The keyboard cannot be read. {remedy if sys.platform == 'darwin' else error}"
            ) from None
        self.display = display

    def _name(self, code: int) -> str:
        desktop, usual = self.display.desktop, keyboard.keyNames.get(code, "")
        if isinstance(desktop, X11):
            return NAMES.get(code - 1 - X_CODE_OFFSET, "")
        if isinstance(desktop, Windows) and CODES.get(usual, 0) < FIRST_EXTENDED:  # its codes follow the layout
            return NAMES.get(desktop.scan_code(code), "")
        return usual

    def poll(self) -> None:
        # PsychoPy's own pairing of presses and releases takes a repeat for a press, so its raw events are read.
        for buffer in self.device._buffers.values():
            buffer._flushEvts()
            for event in buffer._evts:
                at = from_psychopy(event["time"] - keyboard.logging.defaultClock.getLastResetTime())
                if event["down"]:
                    self.press(self._name(event["keycode"]), at if self.display.focused else -math.inf)
                else:
                    self.release(self._name(event["keycode"]), at)
            buffer._clearEvents()

    def close(self) -> None:
        self.device.stop()


class X11Keys(Keys):
    """The window's own key events, with the X server's millisecond timestamps.

    Psychtoolbox crashes for a Linux user without realtime permission, and ioHub, PsychoPy's alternative, serves every
    key typed on the computer from a UDP port on all network interfaces.
    """

    backend = "x11"

    def __init__(self, desktop: X11) -> None:
        super().__init__()
        self.desktop, window, xlib = desktop, desktop.window, desktop.xlib
        desktop.tell_repeats_from_presses()
        # These take the place of pyglet's handlers, which drop the timestamp and follow the layout.
        for handlers in (window._event_handlers, window._view_event_handlers):
            handlers[xlib.KeyPress] = lambda event: self.press(*self._read(event))
            handlers[xlib.KeyRelease] = lambda event: self.release(*self._read(event))
        window.push_handlers(on_activate=self._catch_up)
        self._catch_up()

    def _read(self, event: Any) -> tuple[str, float]:
        # The server truncates the monotonic clock to milliseconds, in 32 bits.
        age = (time.monotonic() * 1000 - event.xkey.time) % 2**32 / 1000
        self.trustworthy &= age < _LONGEST_AGE_S
        at = now() - (max(age - 0.0005, 0) if age < _LONGEST_AGE_S else 0)
        return NAMES.get(event.xkey.keycode - X_CODE_OFFSET, ""), at

    def _catch_up(self) -> None:
        """With the keys that went up or down while another window had the keyboard."""
        down = {NAMES.get(code - X_CODE_OFFSET, "") for code in self.desktop.codes_down()}
        for name in NAMES.values():
            if name in down:
                self.press(name, -math.inf)
            else:
                self.release(name, now())

    def poll(self) -> None:
        self.desktop.window.dispatch_events()


def open_keys(backend: str, display: Display) -> Keys:
    if backend != "ptb" and isinstance(display.desktop, X11):
        return X11Keys(display.desktop)
    if backend == "x11":
        raise ChoicelabError('The x11 keyboard exists only on Linux. Set keyboard = "auto" in the rig settings.')
    return PtbKeys(display)
