"""The canoe task on screen."""

from bisect import bisect_right
from functools import partial
from typing import Any

from ...stimuli import artwork
from ...stimuli.canoe import CanoeSettings, CanoeTrial
from ..protocols import Plan, Response, Row
from .display import Draw, now
from .stage import Stage


class CanoeStage(Stage):
    settings: CanoeSettings

    def __init__(self, *devices: Any) -> None:
        super().__init__(*devices)
        picture = self.display.picture
        self.river, self.canoe = picture(artwork.river(self.settings.flag_px)), picture(artwork.canoe())
        self.cues = {name: picture(artwork.cue(name)) for name in ("circle", "triangle")}
        self.coin, self.anchor = picture(artwork.coin()), 0.0

    def scene(self, x: float) -> None:
        self.river()
        self.canoe(x)

    def busiest(self) -> None:
        self.scene(now() % 4 * 90)

    def introduce(self, resumed: bool) -> None:
        if resumed:
            return
        text = self.settings.text
        self.tell(text.instructions, partial(self.canoe, 0, -200), y=80)
        self.tell(text.stakes, partial(self.coin, 0, -190), y=80)
        if self.settings.task == "a":
            self.tell(text.cues, lambda: (self.cues["circle"](-130, -70), self.cues["triangle"](130, -70)), y=130)

    def present(self, plan: Plan, intended: Response | None) -> Response:
        trial: CanoeTrial = plan.stimulus
        display, due = self.display, self.due + self.settings.fixation_s + self.settings.cue_s
        measured: Row = {"pixel_scale": display.pixel_scale, "scheduled_onset": due - self.zero}
        measured["fixation_onset"] = self.phase(self.cross, due - self.settings.cue_s, "fixation", plan)
        if cue := self.protocol.cue(trial.hard):
            measured["cue_onset"] = self.phase(self.cues[cue], due, "cue", plan)

        display.lit = True
        onset = self.frame(partial(self.scene, 0))
        self.markers.send("stimulus", plan.trial, onset)
        measured["onset"] = onset - self.zero
        # The schedule runs on from when the onset was due, so that rounding to frames does not add up.
        self.anchor = due if abs(onset - due) < 2 * display.period else onset
        if intended:
            self.press(intended.side, onset - 0.05 if intended.anticipated else onset + intended.rt)
        held, flips, positions = self.keys.held(self.sides, onset), [onset], [0.0]
        while not (press := held or self.keys.first(self.sides, onset)) and flips[-1] < onset + trial.end_s:
            positions.append(trial.position(min(display.next_flip() - onset, trial.end_s)))
            flips.append(self.frame(partial(self.scene, positions[-1]), timed=True))
        display.lit = False

        if press is None:
            return Response(measured=measured)
        self.markers.send("response", plan.trial, max(press.down, onset))
        if held:
            return Response(self.sides[press.name], display.period, True, measured | {"position": 0.0})
        on_screen = positions[bisect_right(flips, press.down) - 1]
        return Response(self.sides[press.name], press.down - onset, False, measured | {"position": on_screen})

    def aftermath(self, row: Row) -> tuple[float, list[tuple[Draw, float]]]:
        settings, text, write = self.settings, self.settings.text, self.display.write
        amount = self.say(text.gain if row["correct"] else text.loss, coins=abs(row["coins"]))
        total, note = self.say(text.total), self.say(text.too_slow) if row["ended_by"] == "timeout" else ""

        def feedback() -> None:
            self.coin(-55)
            write(amount, 0, 52, artwork.GOOD if row["correct"] else artwork.BAD, x=55)
            write(note, 100)
            write(total, -110)

        def wait() -> None:
            write(self.say(text.wait), 0)
            write(total, -110)

        wait_s = row["duration"] - row["rt"] - settings.fixed_s
        screens = [(feedback, settings.feedback_s), (wait, wait_s), (lambda: None, settings.blank_s)]
        return self.anchor + row["rt"], screens
