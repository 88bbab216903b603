"""The clicks task on screen and in the headphones."""

import random

import numpy as np

from ...records.schema import Row
from ...stimuli import artwork
from ...stimuli.clicks import ClicksSettings, ClicksTrial, Times, waveform
from ...stimuli.trial import Response, Side
from ..fixed_blocks import FixedBlockScreens
from ..protocol import Cells, Plan
from ..rig.clock import now
from ..rig.devices import Devices
from ..rig.speaker import LATE_S
from ..rig.stage import Draw
from .protocol import ClicksProtocol

_QUIET, _VOLUME_STEP = 1 / 32, 2**0.5
_TRAIN = np.arange(6) * 0.08


class ClicksScreens(FixedBlockScreens[ClicksSettings, ClicksTrial]):
    uses_sound = True
    timed_by_display = False  # only the go cue depends on the display, and its flip is recorded

    def __init__(self, settings: ClicksSettings, devices: Devices) -> None:
        super().__init__(settings, devices)
        assert devices.speaker
        self.speaker, self.volume = devices.speaker, _QUIET
        self.go = self.display.picture(artwork.go_signal())

    def draw(self, stimulus: ClicksTrial, t: float) -> None:
        self.cross()

    def illustration(self) -> None:
        self.cross(-60, -200)
        self.go(60, -200)

    def facts(self) -> Cells:
        sound = {"device": self.speaker.name, "sample_rate": self.speaker.rate, "volume": self.volume}
        return super().facts() | {"audio": sound}

    def sound(self, left: Times, right: Times, duration: float, at: float) -> None:
        self.speaker.play(waveform(self.settings, (left, right), duration, self.speaker.rate, self.volume), at)

    def finish_sound(self, draw: Draw) -> None:
        while not self.speaker.done():
            self.frame(draw)

    def _set_volume(self) -> None:
        draw, rig = self.page(self.settings.text.volume), self.rig

        def repeat() -> None:
            if self.speaker.done():
                self.sound(_TRAIN, _TRAIN + 0.04, 0.5, now() + 0.2)

        self.sound(_TRAIN, _TRAIN + 0.04, 0.5, now() + 0.2)
        while (key := self.wait_for(draw, [rig.continue_key, *self.sides], repeat)) != rig.continue_key:
            self.volume = min(max(self.volume * _VOLUME_STEP ** (1 if key == rig.right_key else -1), _QUIET / 8), 1)
        self.finish_sound(lambda: None)

    def _ears_match(self) -> bool:
        """Swapped headphones fail at once; with mono output, six guesses pass one time in 20 at best."""
        question, count = self.say(self.settings.text.ear_check), self.settings.ear_checks
        sides: list[Side] = ["left", "right"] * count
        for side in random.sample(sides[:count], count):
            self.hold(lambda: None, now() + 0.3)
            self.sound(*((_TRAIN, []) if side == "left" else ([], _TRAIN)), 0.5, now() + 0.2)
            if self.agent:
                self.press(side, now() + 0.5)
            answer = self.wait_for(lambda: self.display.write(question), self.sides, self.speaker.done)
            self.finish_sound(lambda: None)
            if self.sides[answer] != side:
                return False
        return True

    def introduce(self, resumed: bool) -> None:
        assert isinstance(self.protocol, ClicksProtocol)
        self.protocol.sample_rate = self.speaker.rate
        self._set_volume()
        while not self._ears_match():
            self.tell(self.settings.text.ear_check_failed)
        super().introduce(resumed)

    def present(self, plan: Plan[ClicksTrial], intended: Response | None) -> Response:
        trial = plan.stimulus
        display, due = self.display, self.due + self.settings.fixation_s
        self.sound(trial.left, trial.right, trial.duration, due)
        self.markers.pulse("stimulus", due)
        measured: Cells = {"scheduled_onset": due - self.zero}
        measured["fixation_onset"] = self.phase(self.cross, due, "fixation", plan)

        display.lit = True
        while (onset := self.speaker.onset()) is None:
            self.frame(self.cross)
        self.markers.stamp("stimulus", plan.trial, onset)
        end = onset + trial.duration
        if intended:
            self.press(intended.side, end + intended.rt)
        # The cue comes on the first flip after the sound's end, so that it never invites an early key.
        while display.next_flip() < end:
            self.frame(self.cross, timed=True)
        display.lit = False
        shown = self.frame(self.go, timed=True)
        self.markers.send("go", plan.trial, shown)
        deadline = end + self.settings.deadline_s
        while not (press := self.keys.first(self.sides, onset)) and now() < deadline + display.period:
            self.frame(self.go, timed=True)
        if press:
            self.markers.send("response", plan.trial, press.down)
        self.finish_sound(self.go)

        self.due = max(press.down, end) if press else deadline
        measured |= {"onset": onset - self.zero, "go_onset": shown - self.zero, "sound_late": int(onset - due > LATE_S)}
        measured["sound_broken"] = int(self.speaker.broke_up())
        if press is None:
            return Response(measured=measured)
        return Response(self.sides[press.name], press.down - end, measured=measured)

    def verdict(self, row: Row) -> str:
        return self.settings.text.too_early if row.ended_by == "early" else super().verdict(row)
