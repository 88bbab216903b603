"""Setting a computer up by doing: pressing the keys, and reading a meter."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from ...stimuli.errors import ChoicelabError
from ...stimuli.levels import calibration_tone
from ...stimuli.rig import Rig
from ...stimuli.settings import Settings
from .devices import open_devices
from .dialogue import Dialogue
from .speaker import Speaker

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
    with open_devices(bare, settings, windowed=True, half_width_px=500, sound=False) as devices:
        dialogue = Dialogue(settings, devices)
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


@contextmanager
def steady_tone(rig: Rig) -> Iterator[str]:
    """Plays the calibration tone, and yields the output that it goes to."""
    with closing(Speaker(Rig(speaker=rig.speaker))) as speaker:
        speaker.loop(calibration_tone(speaker.rate))
        yield speaker.output
