"""Setting a computer up: listing its devices, pressing its keys, hearing its sound and reading a meter."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np

from ...stimuli.errors import ChoicelabError
from ...stimuli.levels import METERED_DB, calibration_tone, gain
from ...stimuli.rig import Rig
from ...stimuli.settings import Settings
from .clock import now
from .devices import has_display, open_devices
from .dialogue import Dialogue
from .installed import require_psychopy
from .speaker import Speaker, devices, precise

_ROLES = {
    "left_key": "Press the key that will mean LEFT",
    "right_key": "Press the key that will mean RIGHT",
    "continue_key": "Press the key that will mean CONTINUE",
    "pause_key": "Press the experimenter's PAUSE key",
}
_WAIT_S = 120


def pressed_keys(rig: Rig, scanner: bool) -> dict[str, str]:
    """The rig's keys, as someone at the window chooses them."""
    roles, chosen = _ROLES | ({"trigger_key": "Let the scanner send its TRIGGER"} if scanner else {}), {}
    settings, bare = Settings(task=""), Rig(screen=rig.screen, keyboard=rig.keyboard)
    with open_devices(bare, settings, windowed=True, half_width_px=500, sound=False) as opened:
        dialogue = Dialogue(settings, opened)
        for role, prompt in roles.items():
            hint = ""
            while role not in chosen:
                if (press := dialogue.any_key(prompt + hint, _WAIT_S)) is None:
                    raise ChoicelabError("No key was pressed, so nothing has changed.")
                if press.name in chosen.values():
                    hint = f"\n\n{dialogue.cap(press.name)} is taken."
                else:
                    chosen[role] = press.name
    return chosen


def device_choices() -> Iterator[tuple[str, dict[str, str]]]:
    """For each setting that names a device, its possible values and what they are."""
    require_psychopy()
    import pyglet
    from serial.tools.list_ports import comports

    screens = pyglet.canvas.get_display().get_screens() if has_display() else []
    yield "screen", {str(number): f"{screen.width} × {screen.height}" for number, screen in enumerate(screens)}
    yield "marker_port", {"": "none"} | {port.device: port.description for port in comports()}
    yield "speaker", {"": "the system's default"} | {device["DeviceName"]: "" for device in precise(devices())}


def play_test_sound(rig: Rig) -> str:
    """At the level with which a session begins. Returns the output that it went to."""
    with closing(Speaker(rig)) as speaker:
        tone = (
            calibration_tone(speaker.rate)
            * np.hanning(speaker.rate)[:, None]
            * gain(min(speaker.levels.first - METERED_DB, 0))
        )
        speaker.play(np.vstack([tone * (1, 0), tone * (0, 1)]).astype(np.float32), now() + 0.5)
        while not speaker.done():
            time.sleep(0.05)
        return speaker.output


@contextmanager
def steady_tone(rig: Rig) -> Iterator[str]:
    """Plays the calibration tone, and yields the output that it goes to."""
    with closing(Speaker(Rig(speaker=rig.speaker))) as speaker:
        speaker.loop(calibration_tone(speaker.rate))
        yield speaker.output
