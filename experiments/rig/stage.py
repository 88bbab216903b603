"""What every task does on the real rig: trials, breaks, pauses, and saving inside each trial's schedule."""

import gc
import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import ClassVar, Generic, NamedTuple, Self

from ...records import writer
from ...records.orders import take_order
from ...records.schema import INTERRUPTED
from ...stimuli import artwork
from ...stimuli.rig import Rig
from ...stimuli.trial import Response, Side, side_name
from ..agents import Agent
from ..protocol import Cells, Plan, Protocol, Shown, TaskRow, TaskSettings
from .clock import now
from .devices import Devices, open_devices
from .dialogue import Dialogue, Draw, Page, StoppedError
from .presses import Press

_LEAD_S = 0.3  # of blank screen between a text and the next trial


class _FocusLostError(Exception):
    """In a trial that had no answer yet."""


class Screen(NamedTuple):
    draw: Draw
    seconds: float


class Stage(Dialogue[TaskSettings], ABC, Generic[TaskSettings, Shown, TaskRow]):
    """A task says what to `draw` and what follows an answer. One whose trials go otherwise replaces `present`."""

    uses_sound: ClassVar[bool] = False
    timed_by_display: ClassVar[bool] = True  # whether a poor display would spoil the data
    held_keys_answer: ClassVar[bool] = False  # whether a key that is already down at onset is a response

    protocol: Protocol[TaskSettings, Shown, TaskRow]
    file: writer.SessionFile
    agent: Agent | None = None

    def __init__(self, settings: TaskSettings, devices: Devices) -> None:
        super().__init__(settings, devices)
        self.markers, self.cross = devices.markers, self.display.picture(artwork.cross())
        self.zero = now()  # the origin of the times that rows record
        self.due = self.zero  # when the present screen should end
        self.answers_from: float | None = None  # in a trial, the time from which a key is its answer
        self.held = False  # by an order to pause
        self.trigger_onset: float | None = None
        self.attempts: list[list[bool]] = []  # at the comprehension check, in all runs

    @classmethod
    @contextmanager
    def open(cls, settings: TaskSettings, rig: Rig, windowed: bool) -> Iterator[Self]:
        width = cls.half_width_px(settings)
        with open_devices(rig, settings, windowed=windowed, half_width_px=width, sound=cls.uses_sound) as devices:
            stage = cls(settings, devices)
            # A collection of everything imported so far takes several frames; small and frequent ones fit into one.
            gc.freeze()
            gc.set_threshold(700)
            yield stage

    @classmethod
    def half_width_px(cls, settings: TaskSettings) -> float:
        """How far from the centre the screen must reach."""
        return 500

    def prepare(self, stimulus: Shown) -> None:
        """Get ready for a trial, before its fixation cross."""

    @abstractmethod
    def draw(self, stimulus: Shown, t: float) -> None:
        """Draw the stimulus as it should be `t` seconds after its onset."""

    @abstractmethod
    def aftermath(self, row: TaskRow) -> list[Screen]:
        """The screens between the answer and the blank: first the feedback."""

    def illustration(self) -> None:
        """Draw something under the instructions, below y = −130."""

    def rules(self) -> list[str]:
        """The texts that share the page of rules."""
        return [self.settings.text.timeouts]

    def task_pages(self) -> list[Page]:
        given = self.settings.text.instructions
        return [Page(self.say(text), self.illustration) for text in ([given] if isinstance(given, str) else given)]

    def introduce(self, resumed: bool) -> None:
        if resumed:
            return
        settings, text = self.settings, self.settings.text
        pay = text.pay if settings.payment_per_point else text.flat_pay if settings.base_payment else ""
        pages = [*self.task_pages(), Page(self.say("\n\n".join(filter(None, self.rules())))), Page(self.say(pay))]
        self.teach(pages, self.attempts, lambda: self.file.note(comprehension=self.attempts))

    def break_before(self, plan: Plan[Shown]) -> str | None:
        """The text of the break that comes before this trial, if one does."""
        text, rows = self.settings.text, self.protocol.rows
        if rows and plan.block == rows[-1].block:
            return None
        return text.practice if plan.block == 0 else text.begin if plan.block == 1 else text.rest

    def announce(self, block: int, resumed: bool) -> None:
        """Say what is new in a block that is about to begin, or to be taken up again."""

    def lead_in(self, stimulus: Shown) -> dict[str, Screen]:
        """The screens before the stimulus, by the name of their marker. Rows record each onset as NAME_onset."""
        return {"fixation": Screen(self.cross, self.settings.fixation_s)}

    def rig_columns(self) -> Cells:
        """What each row records of the rig."""
        return {}

    def present(self, plan: Plan[Shown], intended: Response | None) -> Response:
        """Play a trial from `due` to its answer, and leave `due` there. `intended` is what a model will press."""
        display, stimulus, measured = self.display, plan.stimulus, self.rig_columns()
        self.prepare(stimulus)
        for event, screen in self.lead_in(stimulus).items():
            self.due += screen.seconds
            measured[f"{event}_onset"] = self.phase(screen.draw, self.due, event, plan)

        display.lit = True
        onset = self.frame(partial(self.draw, stimulus, 0.0))
        self.answers_from = onset
        self.markers.send("stimulus", plan.trial, onset)
        measured |= {"scheduled_onset": self.due - self.zero, "onset": onset - self.zero}
        if intended:
            self.press(intended.side, onset - 0.05 if intended.anticipated else onset + intended.rt)
        held = self.keys.held(self.sides, onset) if self.held_keys_answer else None
        limit, flips, moments = self.protocol.time_limit(stimulus), [onset], [0.0]
        while not (press := held or self.keys.first(self.sides, onset)) and flips[-1] < onset + limit:
            moments.append(min(display.next_flip() - onset, limit))
            flips.append(self.frame(partial(self.draw, stimulus, moments[-1]), timed=True))
        display.lit = False

        response = Response(measured=measured)
        if press:
            self.markers.send("response", plan.trial, max(press.down, onset))
            rt = display.period if held else press.down - onset
            shown_s = 0.0 if held else moments[bisect_right(flips, press.down) - 1]
            response = Response(self.sides[press.name], rt, bool(held), shown_s, measured)
        # The schedule runs on from when the onset was due, so that rounding to frames does not add up.
        anchor = self.due if abs(onset - self.due) < 2 * display.period else onset
        self.due = anchor + min(response.rt, limit)
        return response

    def break_off(self) -> None:
        """Stop whatever an interrupted trial has left running."""
        self.display.lit = False
        self.markers.cancel()

    def facts(self) -> Cells:
        display = self.display
        screen = {"size": [int(n) for n in display.window.size], "pixel_scale": display.pixel_scale}
        screen |= {"px_per_degree": display.px_per_degree}
        screen |= {"refresh_hz": 1 / display.period, "synchronised": display.synchronised}
        facts = {"display": screen, "keyboard": self.keys.backend, "key_caps": {k: self.cap(k) for k in self.sides}}
        facts |= {"marker_codes": self.markers.codes, "markers_lost": self.markers.lost}
        return facts | {"stopped_by": display.stop_reason, "clock_zero": self.zero}

    def words(self) -> dict[str, object]:
        total = self.protocol.total
        score = {"total": total, "payment": self.settings.payment(total), "block": self.protocol.block - 1}
        return super().words() | score

    def frame(self, draw: Draw, *, timed: bool = False) -> float:
        shown = super().frame(draw, timed=timed)
        if self.answers_from is not None and self.strayed and not self.keys.first(self.sides, self.answers_from):
            raise _FocusLostError
        return shown

    def phase(self, draw: Draw, until: float, event: str, plan: Plan) -> float:
        """Show and mark a screen, hold it, and return its onset as rows record it."""
        shown = self.frame(draw)
        self.markers.send(event, plan.trial, shown)
        if event == "fixation":
            self.markers.send(f"condition_{plan.stimulus.condition}", plan.trial, shown)
            self.markers.send(f"side_{side_name(plan.stimulus.correct_right)}", plan.trial, shown)
        self.hold(draw, until)
        return shown - self.zero

    def press(self, side: Side | None, at: float) -> None:
        """A model's key press, which then takes the same path as a person's."""
        if side:
            self.keys.presses.append(Press(self.rig.left_key if side == "left" else self.rig.right_key, at, at + 0.1))

    def _wait_for_scanner(self, plan: Plan, key: str) -> None:
        since = now()
        self.wait_for(self.drawing(Page(self.say(self.settings.text.scanner)), ""), [key])
        at = press.down if (press := self.keys.first([key], since)) else now()
        self.markers.send("trigger", plan.trial, at)
        self.trigger_onset = at - self.zero

    def listen(self) -> None:
        order = take_order(self.file.path)
        if order == "end":
            self.display.request_stop("the experimenter")
        elif order:
            self.held = order == "pause"

    def _pause(self) -> None:
        """The participant can end a pause, unless the experimenter ordered it. The pause key ends any."""
        text, since, ordered = self.settings.text, now(), self.held
        draw = self.drawing(Page(self.say(text.paused)), "" if ordered else text.proceed)
        names, self.held = [self.rig.pause_key] if ordered else [self.rig.pause_key, self.rig.continue_key], True
        self.file.note(paused=True)
        while self.held and not self.keys.first(names, since):
            self.show(draw)
            self.listen()
            if self.confirm_escape():
                since = now()
        self.held = False
        self.file.note(paused=False)

    def _interlude(self, plan: Plan, resumed: bool) -> str | None:
        """Whatever comes before this trial."""
        rows, gap = self.protocol.rows, None
        self.listen()
        broken = not resumed and rows and rows[-1].ended_by == INTERRUPTED
        paused = (
            self.keys.first([self.rig.pause_key], self.attended)
            or self.held
            or broken
            or (self.strayed and bool(rows) and not resumed)
        )
        if self.confirm_escape():
            gap = "pause"
        elif paused:
            self._pause()
            gap = "pause"
        if (words := self.break_before(plan)) is not None:
            self.tell(words)
            gap = "break"
            if self.held:
                self._pause()
        self.attended = now()
        if resumed or gap == "break":
            self.announce(plan.block, resumed)
            if self.rig.trigger_key and plan.block:
                self._wait_for_scanner(plan, self.rig.trigger_key)
        self.keys.forget(self.attended)
        return "resume" if resumed else gap

    def _response(self, plan: Plan) -> Response:
        intended = self.agent.respond(plan) if self.agent else None
        measured = {"started_at": writer.now(), "trigger_onset": self.trigger_onset}
        measured["check_attempts"] = len(self.attempts) or None
        self.display.watch()
        try:
            self.answers_from = math.inf
            response = self.present(plan, intended)
        except _FocusLostError:
            self.break_off()
            response = Response(measured=self.rig_columns(), interrupted=True)
        finally:
            self.answers_from = None
        measured |= {"dropped_frames": self.display.dropped, "focus_lost": int(response.interrupted)}
        measured |= {"clock_fault": int(self.display.clock_fault or not self.keys.trustworthy)}
        if self.display.stalled and not (response.side or self.by_model):  # the computer used up their time
            response = replace(response, interrupted=True)
        self.keys.trustworthy = True
        return replace(response, measured={**response.measured, **measured})

    def _feed_back(self, row: TaskRow) -> list[Screen]:
        screens = self.aftermath(row)
        shown = self.display.frame(screens[0].draw)
        row.feedback_onset = shown - self.zero
        self.markers.send("feedback", row.trial, shown)
        if row.choice:
            self.markers.send(f"choice_{row.choice}", row.trial, shown)
        self.markers.send("correct" if row.correct else "error" if row.choice else "no_answer", row.trial, shown)
        return [*screens, Screen(lambda: None, self.protocol.blank_s(row.trial))]

    def _trial(self, plan: Plan, gap: str | None) -> None:
        if gap:
            self.due = now() + _LEAD_S
            self.hold(lambda: None, self.due)
            self.strayed = False
        elif now() > self.due + self.settings.fixation_s / 2:  # after a stall, start afresh
            self.due = now()
        lost_before, screens = self.markers.lost, []
        response = self._response(plan)
        row = self.protocol.score(plan, replace(response, measured={**response.measured, "gap_before": gap}))
        try:
            if response.interrupted:
                self.markers.send("interrupted", plan.trial, now())
            else:
                screens = self._feed_back(row)
        finally:
            row.markers_lost = self.markers.lost - lost_before if self.markers.line else None
            self.file.append(row)
        if self.agent:
            self.agent.observe(row)
        for screen in screens:
            self.due += screen.seconds
            self.hold(screen.draw, self.due)

    def run(
        self, protocol: Protocol[TaskSettings, Shown, TaskRow], file: writer.SessionFile, agent: Agent | None
    ) -> None:
        self.protocol, self.file, self.agent, self.by_model = protocol, file, agent, agent is not None
        self.attempts, resumed = list(file.recalled("comprehension") or []), bool(protocol.rows)
        take_order(file.path)  # one left for an earlier run
        with suppress(StoppedError):
            self.introduce(resumed)
            if resumed:
                self.tell(self.settings.text.resume)
            while plan := protocol.next_trial():
                self._trial(plan, self._interlude(plan, resumed))
                resumed = False
            file.note(ended="completed")
            self.tell(self.settings.text.goodbye)
