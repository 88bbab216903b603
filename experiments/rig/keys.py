"""The two keyboard backends."""

import math
import sys
import time
from collections.abc import Callable
from typing import Any

from psychopy.hardware import keyboard

from ...stimuli.errors import ChoicelabError
from .clock import now
from .display import Display, from_psychopy
from .presses import Keys, Press

_LONGEST_AGE_S = 60


class PtbKeys(Keys):
    """Psychtoolbox's queue, through PsychoPy. It names keys by their position on a US keyboard."""

    backend = "ptb"

    def __init__(self) -> None:
        super().__init__()
        if not keyboard.havePTB:
            raise ChoicelabError("Psychtoolbox cannot be loaded, so keys cannot be timed. See the README's Install.")
        self.device = keyboard.KeyboardDevice(backend="ptb", muteOutsidePsychopy=False)
        self.down: dict[int, tuple[keyboard.KeyPress, Press]] = {}

    def poll(self) -> None:
        # PsychoPy lists the same object at the press and again at the release, when it has gained a duration.
        self.device.dispatchMessages()
        for event in self.device.responses:
            if id(event) not in self.down:
                self.down[id(event)] = event, Press(str(event.name), from_psychopy(event.tDown))
                self.presses.append(self.down[id(event)][1])
        self.device.responses.clear()
        for key, (event, press) in list(self.down.items()):
            if event.duration is not None:
                press.up = press.down + event.duration
                del self.down[key]

    def close(self) -> None:
        self.device.stop()


class X11Keys(Keys):
    """The window's own key events with the X server's millisecond timestamps. It names keys by the layout.

    Psychtoolbox crashes for a Linux user without realtime permission, and ioHub, PsychoPy's alternative, serves every
    key typed on the computer from a UDP port on all network interfaces.
    """

    backend = "x11"

    def __init__(self, display: Display) -> None:
        from pyglet.libs.x11 import xlib

        super().__init__()
        self.window, self.stamp = display.window.winHandle, 0.0
        # Handlers for the window and for its view exist apart, and pyglet drops the timestamp in both.
        for handlers in (self.window._event_handlers, self.window._view_event_handlers):
            for kind in {xlib.KeyPress, xlib.KeyRelease} & set(handlers):
                handlers[kind] = self._stamping(handlers[kind])
        self.window.push_handlers(
            on_key_press=lambda symbol, _: self._press(symbol),
            on_key_release=lambda symbol, _: self._release(self._name(symbol), self.stamp),
            on_deactivate=lambda: self._release(None, now()),
        )

    def _stamping(self, handler: Callable[[Any], object]) -> Callable[[Any], None]:
        def stamped(event: Any) -> None:
            # The server truncates the monotonic clock to milliseconds, in 32 bits.
            age = (time.monotonic() * 1000 - event.xkey.time) % 2**32 / 1000
            self.trustworthy &= age < _LONGEST_AGE_S
            self.stamp = now() - (max(age - 0.0005, 0) if age < _LONGEST_AGE_S else 0)
            # pyglet queues what a handler dispatches unless told to deliver it now, while `stamp` is this event's.
            allowed, self.window._allow_dispatch_event = self.window._allow_dispatch_event, True
            handler(event)
            self.window._allow_dispatch_event = allowed

        return stamped

    @staticmethod
    def _name(symbol: int) -> str:
        from pyglet.window.key import symbol_string

        return symbol_string(symbol).lower().lstrip("_").replace("enter", "return")

    def _press(self, symbol: int) -> bool:
        if not self.held([self._name(symbol)], math.inf):
            self.presses.append(Press(self._name(symbol), self.stamp))
        return True

    def _release(self, name: str | None, at: float) -> None:
        for press in self.presses:
            if press.up == math.inf and name in (None, press.name):
                press.up = at

    def poll(self) -> None:
        self.window.dispatch_events()


def open_keys(backend: str, display: Display) -> Keys:
    if backend == "x11" and sys.platform != "linux":
        raise ChoicelabError('The x11 keyboard exists only on Linux. Set keyboard = "auto" in the rig settings.')
    return X11Keys(display) if backend != "ptb" and sys.platform == "linux" else PtbKeys()
