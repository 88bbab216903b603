"""The clicks task on screen and in the headphones."""

import math
import random

import numpy as np

from ...records.schema import Row
from ...stimuli import artwork
from ...stimuli.clicks import ClicksSettings, ClicksTrial, Times, waveform
from ...stimuli.levels import gain
from ...stimuli.trial import Response, Side
from ..fixed_blocks import FixedBlockScreens
from ..protocol import Cells, Plan
from ..rig.clock import now
from ..rig.devices import Devices
from ..rig.dialogue import Draw, Page
from ..rig.speaker import LATE_S
from .columns import ClicksRow
from .protocol import ClicksProtocol

_TRAIN = np.arange(6) * 0.08


class ClicksScreens(FixedBlockScreens[ClicksSettings, ClicksTrial]):
    uses_sound = True
    timed_by_display = False  # only the go cue depends on the display, and its flip is recorded

    def __init__(self, settings: ClicksSettings, devices: Devices) -> None:
        super().__init__(settings, devices)
        assert devices.speaker
        self.speaker, self.levels = devices.speaker, devices.speaker.levels
        self.level = self.levels.first
        self.go = self.display.picture(artwork.go_signal())

    def draw(self, stimulus: ClicksTrial, t: float) -> None:
        self.cross()

    def illustration(self) -> None:
        self.cross(-60, -200)
        self.go(60, -200)

    def facts(self) -> Cells:
        speaker = self.speaker
        sound = {"device": speaker.name, "interface": speaker.interface, "output": speaker.output}
        return super().facts() | {"audio": sound | {"sample_rate": speaker.rate, "volume": gain(self.level)}}

    def rig_columns(self) -> Cells:
        return {"level_db": self.level, "level_db_spl": self.levels.in_spl(self.level)}

    def break_off(self) -> None:
        super().break_off()
        self.speaker.stop()

    def sound(self, left: Times, right: Times, duration: float, at: float) -> None:
        self.speaker.check_output()
        self.speaker.play(waveform(self.settings, (left, right), duration, self.speaker.rate, gain(self.level)), at)

    def finish_sound(self, draw: Draw) -> None:
        while not self.speaker.done():
            self.frame(draw)

    def _choose_level(self) -> None:
        text, rig = self.settings.text, self.rig

        def repeat() -> None:
            if self.speaker.done():
                self.speaker.check_output(any_volume=self.levels.full_spl is None)
                self.sound(_TRAIN, _TRAIN + 0.04, 0.5, now() + 0.2)

        self.sound(_TRAIN, _TRAIN + 0.04, 0.5, now() + 0.2)
        while True:
            draw = self.drawing(
                Page(self.say(text.volume)), text.loudest if self.level >= self.levels.most else "", text.proceed
            )
            if (key := self.wait_for(draw, [rig.continue_key, *self.sides], repeat)) == rig.continue_key:
                break
            self.level = self.levels.stepped(self.level, louder=key == rig.right_key)
        self.finish_sound(lambda: None)
        self.speaker.check_output(any_volume=self.levels.full_spl is None)

    def _ear_named(self, side: Side) -> Side:
        text, key = self.settings.text, self.rig.continue_key
        draw = self.drawing(Page(self.say(text.ear_check)), text.replay)
        while key not in self.sides:
            self.hold(draw, now() + 0.3)
            self.sound(*((_TRAIN, []) if side == "left" else ([], _TRAIN)), 0.5, now() + 0.2)
            if self.agent:
                self.press(side, now() + 0.5)
            key = self.wait_for(draw, [*self.sides, self.rig.continue_key], self.speaker.done)
            self.finish_sound(lambda: None if key in self.sides else draw())  # noqa: B023
        return self.sides[key]

    def _ears_match(self) -> bool:
        """Swapped headphones fail at once; with mono output, six guesses pass one time in 20 at best."""
        count = self.settings.ear_checks
        sides: list[Side] = ["left", "right"] * count
        return all(self._ear_named(side) == side for side in random.sample(sides[:count], count))

    def _earlier_level(self) -> float | None:
        """Rows of format version 1 lack it, and their JSON file has it only from a run that was not killed."""
        rows = self.protocol.rows
        if rows and isinstance(rows[-1], ClicksRow) and rows[-1].level_db is not None:
            return rows[-1].level_db
        last = self.file.about["runs"][-2] if rows and len(self.file.about["runs"]) > 1 else {}
        return round(20 * math.log10(last["audio"]["volume"]), 2) if "ended_at" in last and "audio" in last else None

    def introduce(self, resumed: bool) -> None:
        assert isinstance(self.protocol, ClicksProtocol)
        self.protocol.sample_rate, earlier = self.speaker.rate, self._earlier_level()
        if earlier is not None or self.levels.fixed:
            if earlier is not None and not self.levels.fixed:
                limited = self.rig.max_level_db is not None or self.levels.full_spl is not None
                self.level = min(earlier, self.levels.most) if limited else earlier
            self.tell(self.settings.text.fixed_volume)
        else:
            self._choose_level()
        self.file.note(**self.facts())
        while not self._ears_match():
            self.tell(self.settings.text.ear_check_failed)
        super().introduce(resumed)

    def break_before(self, plan: Plan[ClicksTrial]) -> str | None:
        protocol = self.protocol
        assert isinstance(protocol, ClicksProtocol)
        if protocol.in_staircase and protocol.staircase_done % self.settings.trials_per_block == 0:
            return self.settings.text.staircase
        return super().break_before(plan)

    def present(self, plan: Plan[ClicksTrial], intended: Response | None) -> Response:
        trial = plan.stimulus
        display, due = self.display, self.due + self.settings.fixation_s
        self.sound(trial.left, trial.right, trial.duration, due)
        self.markers.pulse("stimulus", due)
        measured: Cells = self.rig_columns() | {"scheduled_onset": due - self.zero}
        measured["fixation_onset"] = self.phase(self.cross, due, "fixation", plan)

        display.lit = True
        while (onset := self.speaker.onset()) is None:
            self.frame(self.cross)
        self.answers_from = onset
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
        self.speaker.check_output()

        self.due = max(press.down, end) if press else deadline
        measured |= {"onset": onset - self.zero, "go_onset": shown - self.zero, "sound_late": int(onset - due > LATE_S)}
        measured["sound_broken"] = int(self.speaker.broke_up())
        if press is None:
            return Response(measured=measured)
        return Response(self.sides[press.name], press.down - end, measured=measured)

    def verdict(self, row: Row) -> str:
        return self.settings.text.too_early if row.ended_by == "early" else super().verdict(row)
