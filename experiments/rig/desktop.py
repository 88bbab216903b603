"""What PsychoPy does not tell: whether the window has the keyboard, and what is printed on a key."""

import ctypes
import sys
from collections.abc import Iterator
from typing import Any

from ...stimuli import keys

X_CODE_OFFSET = 8  # from a Linux input code to X's
_POINTER_ROOT, _VIEWABLE, _CORE_KEYBOARD = 1, 2, 0x100
_VIRTUAL_KEY_TO_SCAN_CODE = 0


class Desktop:
    """Goes by the events of pyglet's `window` alone, which is all that there is on macOS."""

    def __init__(self, window: Any) -> None:
        self.window, self.active, self.shown, self.left = window, True, True, False
        window.push_handlers(
            on_activate=lambda: self._note(active=True),
            on_deactivate=lambda: self._note(active=False),
            on_show=lambda: self._note(shown=True),
            on_hide=lambda: self._note(shown=False),
        )

    def _note(self, **state: bool) -> None:
        vars(self).update(state)
        self.left |= not (self.active and self.shown)

    def _in_front(self) -> bool:
        return self.active and self.shown

    def stayed_in_front(self) -> bool:
        """Whether the window has been visible, and has had the keyboard, since this was last asked."""
        left, self.left = self.left, False
        return self._in_front() and not left

    def _letter(self, name: str) -> str:
        return ""

    def cap(self, name: str) -> str:
        letter = self._letter(name) if name in keys.TYPING else ""
        return (letter.upper() if len(letter.upper()) == 1 else letter) or keys.usual_cap(name)


class X11(Desktop):
    def __init__(self, window: Any) -> None:
        from pyglet.libs.x11 import xlib

        super().__init__(window)
        self.xlib, self.x, self.display = xlib, ctypes.CDLL("libX11.so.6"), window._x_display

    def _in_front(self) -> bool:
        """Showing the desktop sends a full-screen window no event, so the server is asked too."""
        focus, revert, attributes = self.xlib.Window(), ctypes.c_int(), self.xlib.XWindowAttributes()
        self.xlib.XGetInputFocus(self.display, ctypes.byref(focus), ctypes.byref(revert))
        self.xlib.XGetWindowAttributes(self.display, self.window._window, ctypes.byref(attributes))
        ours = focus.value in (self.window._window, self.window._view)
        return attributes.map_state == _VIEWABLE and (focus.value == _POINTER_ROOT or (ours and self.active))

    def _letter(self, name: str) -> str:
        state, unicode = ctypes.create_string_buffer(64), ctypes.CDLL("libxkbcommon.so.0").xkb_keysym_to_utf32
        self.x.XkbGetState(self.display, _CORE_KEYBOARD, state)
        code, layout = keys.CODES[name] + X_CODE_OFFSET, state.raw[0]
        plain, shifted = (chr(unicode(self.x.XkbKeycodeToKeysym(self.display, code, layout, n))) for n in (0, 1))
        return shifted if shifted.isdecimal() else plain.strip("\0")  # the French type digits with shift

    def tell_repeats_from_presses(self) -> None:
        """A held key then repeats with no release in between."""
        self.x.XkbSetDetectableAutoRepeat(self.display, True, None)

    def codes_down(self) -> Iterator[int]:
        bits = ctypes.create_string_buffer(32)
        self.x.XQueryKeymap(self.display, bits)
        return (code for code in range(256) if bits.raw[code // 8] >> code % 8 & 1)


def _user32() -> Any:
    assert sys.platform == "win32"
    return ctypes.WinDLL("user32")


class Windows(Desktop):
    def __init__(self, window: Any) -> None:
        super().__init__(window)
        self.user32 = _user32()

    def _in_front(self) -> bool:
        return self.user32.GetForegroundWindow() == self.window._hwnd and not self.user32.IsIconic(self.window._hwnd)

    def _letter(self, name: str) -> str:
        text = ctypes.create_unicode_buffer(32)
        self.user32.GetKeyNameTextW(keys.CODES[name] << 16, text, len(text))
        return text.value

    def scan_code(self, virtual_key: int) -> int:
        return self.user32.MapVirtualKeyW(virtual_key, _VIRTUAL_KEY_TO_SCAN_CODE)


def desktop_of(window: Any) -> Desktop:
    return {"linux": X11, "win32": Windows}.get(sys.platform, Desktop)(window)
