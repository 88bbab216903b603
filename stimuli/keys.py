"""Physical keys. Each is named for what a US keyboard has in that place, whatever the layout."""

from typing import Annotated

from pydantic import AfterValidator

# Runs of keys, by the Linux input code of the first. Those below FIRST_EXTENDED are also the PC's scan codes.
_RUNS = {
    1: "escape 1 2 3 4 5 6 7 8 9 0 minus equal backspace tab q w e r t y u i o p bracketleft bracketright return",
    29: "lctrl a s d f g h j k l semicolon apostrophe grave lshift backslash z x c v b n m comma period slash rshift",
    55: "num_multiply",
    57: "space",
    59: "f1 f2 f3 f4 f5 f6 f7 f8 f9 f10",
    71: "num_7 num_8 num_9 num_subtract num_4 num_5 num_6 num_add num_1 num_2 num_3 num_0 num_decimal",
    86: "less f11 f12",
    96: "num_enter rctrl num_divide",
    102: "home up pageup left right end down pagedown insert delete",
}
FIRST_EXTENDED = 96
NAMES = {first + offset: name for first, run in _RUNS.items() for offset, name in enumerate(run.split())}
CODES = {name: code for code, name in NAMES.items()}
# Those whose caps differ between layouts.
TYPING = {NAMES[code] for code in (*range(2, 14), *range(16, 28), *range(30, 42), *range(43, 54), 86)}
_CAPS = {"left": "←", "right": "→", "up": "↑", "down": "↓", "return": "ENTER"}


def usual_cap(name: str) -> str:
    return _CAPS.get(name, name.upper().replace("_", " "))


def _known(typed: str) -> str:
    name = typed.strip().lower()
    if name not in CODES or name == "escape":
        raise ValueError(f"{typed!r} is not a key that can be used. Run `choicelab keys`, and press the one you mean")
    return name


Key = Annotated[str, AfterValidator(_known)]
