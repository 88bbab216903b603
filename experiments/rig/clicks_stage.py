"""The clicks task on screen and in the headphones."""

import random
from typing import Any

import numpy as np

from ...stimuli import artwork
from ...stimuli.clicks import ClicksSettings, ClicksTrial, waveform
from ..protocols import Plan, Response, Row
from .display import Draw, now
from .speaker import LATE_S, Speaker
from .stage import Stage

_QUIET, _VOLUME_STEP = 1 / 32, 2**0.5
_TRAIN = np.arange(6) * 0.08


class ClicksStage(Stage):
    settings: ClicksSettings

    def __init__(self, speaker: Speaker, *devices: Any) -> None:
        super().__init__(*devices)
        self.speaker, self.volume, self.decided = speaker, _QUIET, 0.0
        self.go = self.display.picture(artwork.go_signal())

    def busiest(self) -> None:
        self.go()

    def facts(self) -> dict[str, Any]:
        sound = {"device": self.speaker.name, "sample_rate": self.speaker.rate, "volume": self.volume}
        return super().facts() | {"audio": sound}

    def sound(self, left: Any, right: Any, duration: float, at: float) -> None:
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
        for side in random.sample((["left", "right"] * count)[:count], count):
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
        self.protocol.sample_rate = self.speaker.rate
        self._set_volume()
        while not self._ears_match():
            self.tell(self.settings.text.ear_check_failed)
        if not resumed:
            self.tell(self.settings.text.instructions, lambda: (self.cross(-60, -200), self.go(60, -200)), y=80)

    def present(self, plan: Plan, intended: Response | None) -> Response:
        trial: ClicksTrial = plan.stimulus
        display, due = self.display, self.due + self.settings.fixation_s
        self.sound(trial.left, trial.right, trial.duration, due)
        self.markers.pulse("stimulus", due)
        measured: Row = {"scheduled_onset": due - self.zero}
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

        self.decided = max(press.down, end) if press else deadline
        measured |= {"onset": onset - self.zero, "go_onset": shown - self.zero, "sound_late": int(onset - due > LATE_S)}
        measured["sound_broken"] = int(self.speaker.broke_up())
        return (
            Response(self.sides[press.name], press.down - end, measured=measured)
            if press
            else Response(measured=measured)
        )

    def aftermath(self, row: Row) -> tuple[float, list[tuple[Draw, float]]]:
        settings, text = self.settings, self.settings.text
        verdict = text.correct if row["correct"] else text.wrong
        said = self.say({"early": text.too_early, "timeout": text.too_slow}.get(row["ended_by"], verdict))

        def feedback() -> None:
            self.display.write(said, 0, 40, artwork.GOOD if row["correct"] else artwork.BAD)

        return self.decided, [(feedback, settings.feedback_s), (lambda: None, settings.blank_s)]
