"""What every task does on the real rig: screens to read, breaks, pauses, and saving inside each trial's schedule."""

import gc
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import ClassVar, Generic, NamedTuple, Self

from ...records import writer
from ...stimuli import artwork
from ...stimuli.errors import ChoicelabError
from ...stimuli.rig import Rig
from ...stimuli.trial import Response, Side
from ..agents import Agent
from ..protocol import Cells, Plan, Protocol, Shown, TaskRow, TaskSettings
from .clock import now
from .devices import Devices, open_devices
from .presses import Press

Draw = Callable[[], object]
_READING_S = 1.5  # how long a model looks at a screen of text
_LEAD_S = 0.3  # of blank screen between a text and the next trial


class Screen(NamedTuple):
    draw: Draw
    seconds: float


class StoppedError(ChoicelabError):
    """The experimenter ended the session."""


class Stage(ABC, Generic[TaskSettings, Shown, TaskRow]):
    """A task says what to `draw` and what follows an answer. One whose trials go otherwise replaces `present`."""

    uses_sound: ClassVar[bool] = False
    timed_by_display: ClassVar[bool] = True  # whether a poor display would spoil the data
    held_keys_answer: ClassVar[bool] = False  # whether a key that is already down at onset is a response

    protocol: Protocol[TaskSettings, Shown, TaskRow]
    agent: Agent | None = None

    def __init__(self, settings: TaskSettings, devices: Devices) -> None:
        self.settings, self.devices, self.rig = settings, devices, devices.rig
        self.display, self.keys, self.markers = devices.display, devices.keys, devices.markers
        self.sides: dict[str, Side] = {self.rig.left_key: "left", self.rig.right_key: "right"}
        self.cross = self.display.picture(artwork.cross())
        self.zero = now()  # the origin of the times that rows record
        self.due = self.zero  # when the present screen should end
        self.attended = self.zero  # escape and pause keys up to this time have been dealt with

    @classmethod
    @contextmanager
    def open(cls, settings: TaskSettings, rig: Rig, windowed: bool) -> Iterator[Self]:
        width, font = cls.half_width_px(settings), settings.text.font
        with open_devices(rig, windowed=windowed, half_width_px=width, font=font, sound=cls.uses_sound) as devices:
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
        """The screens that follow the answer: first the feedback."""

    def illustration(self) -> None:
        """Draw something under the instructions."""

    def instruct(self) -> None:
        self.tell(self.settings.text.instructions, self.illustration, y=80)

    def introduce(self, resumed: bool) -> None:
        if not resumed:
            self.instruct()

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

    def facts(self) -> Cells:
        display = self.display
        screen = {"size": [int(n) for n in display.window.size], "pixel_scale": display.pixel_scale}
        screen |= {"refresh_hz": 1 / display.period, "synchronised": display.synchronised}
        facts = {"display": screen, "keyboard": self.keys.backend, "markers_lost": self.markers.lost}
        return facts | {"stopped_by": display.stop_reason, "clock_zero": self.zero}

    def say(self, text: str, **more: object) -> str:
        """The text with its placeholders filled in."""
        rig, settings, total = self.rig, self.settings, self.protocol.total
        words = {"left": rig.left_key.upper(), "right": rig.right_key.upper(), "next": rig.continue_key.upper()}
        words |= {"total": total, "payment": settings.payment(total), "block": self.protocol.block - 1}
        words |= {word: f"{value:g}" for word, value in settings.words().items()}
        return text.format(**words | more)

    def frame(self, draw: Draw, *, timed: bool = False) -> float:
        if self.display.stop_reason:
            raise StoppedError(f"Stopped by {self.display.stop_reason}.")
        shown = self.display.frame(draw, timed=timed)
        self.keys.poll()
        if sum(press.name == "escape" and press.down > self.attended for press in self.keys.presses) > 1:
            self.display.request_stop("escape")
        return shown

    def hold(self, draw: Draw, until: float) -> None:
        """Keep a screen up so that the next one appears on the flip nearest to `until`."""
        while self.display.next_flip() < until - self.display.period / 2:
            self.frame(draw)

    def phase(self, draw: Draw, until: float, event: str, plan: Plan) -> float:
        """Show and mark a screen, hold it, and return its onset as rows record it."""
        shown = self.frame(draw)
        self.markers.send(event, plan.trial, shown)
        self.hold(draw, until)
        return shown - self.zero

    def press(self, side: Side | None, at: float) -> None:
        """A model's key press, which then takes the same path as a person's."""
        if side:
            self.keys.presses.append(Press(self.rig.left_key if side == "left" else self.rig.right_key, at, at + 0.1))

    def wait_for(self, draw: Draw, names: Collection[str], each_frame: Callable[[], object] = lambda: None) -> str:
        """Show a screen until one of the keys is pressed. A model takes the first of them."""
        since = now()
        while not (press := self.keys.first(names, since)):
            self.frame(draw)
            each_frame()
            if self._confirm_escape():
                since = now()
            if self.agent and now() > since + _READING_S:
                return next(iter(names))
        return press.name

    def page(self, text: str, extra: Draw = lambda: None, y: float = 30, **words: object) -> Draw:
        said, proceed = self.say(text, **words), self.say(self.settings.text.proceed)
        size = 28 if len(said) < 480 else 18

        def draw() -> None:
            self.display.write(said, y, size)
            self.display.write(proceed, -300, 22)
            extra()

        return draw

    def tell(self, text: str, extra: Draw = lambda: None, y: float = 30) -> None:
        self.wait_for(self.page(text, extra, y), [self.rig.continue_key])

    def _confirm_escape(self) -> bool:
        """If escape was pressed, ask. A second escape stops the session in `frame`."""
        if not self.keys.first(["escape"], self.attended):
            return False
        since, draw = now(), self.page(self.settings.text.confirm_quit)
        while not self.keys.first([self.rig.continue_key], since):
            self.frame(draw)
        self.attended = now()
        return True

    def _interlude(self, plan: Plan, resumed: bool) -> str | None:
        """Whatever comes before this trial."""
        text, rows, gap = self.settings.text, self.protocol.rows, None
        paused = self.keys.first([self.rig.pause_key], self.attended)
        if self._confirm_escape():
            gap = "pause"
        elif paused:
            self.tell(text.paused)
            gap = "pause"
        if not rows or plan.block != rows[-1].block:
            self.tell(text.practice if plan.block == 0 else text.begin if plan.block == 1 else text.rest)
            gap = "break"
        if resumed or gap == "break":
            self.announce(plan.block, resumed)
        self.attended = now()
        self.keys.forget()
        return "resume" if resumed else gap

    def _trial(self, plan: Plan, gap: str | None, file: writer.SessionFile) -> None:
        intended = self.agent.respond(plan) if self.agent else None
        if gap:
            self.due = now() + _LEAD_S
            self.hold(lambda: None, self.due)
        elif now() > self.due + self.settings.fixation_s / 2:  # after a stall, start afresh
            self.due = now()
        self.display.watch()
        measured = {"started_at": writer.now(), "gap_before": gap}
        response = self.present(plan, intended)
        measured |= {"dropped_frames": self.display.dropped, "focus_lost": int(self.display.focus_lost)}
        measured |= {"clock_fault": int(self.display.clock_fault or not self.keys.trustworthy)}
        self.keys.trustworthy = True
        row = self.protocol.score(plan, replace(response, measured={**response.measured, **measured}))
        try:
            screens = self.aftermath(row)
            shown = self.display.frame(screens[0].draw)
            row.feedback_onset = shown - self.zero
            self.markers.send("feedback", plan.trial, shown)
        finally:
            file.append(row)
        if self.agent:
            self.agent.observe(row)
        for screen in screens:
            self.due += screen.seconds
            self.hold(screen.draw, self.due)

    def run(
        self, protocol: Protocol[TaskSettings, Shown, TaskRow], file: writer.SessionFile, agent: Agent | None
    ) -> None:
        self.protocol, self.agent, resumed = protocol, agent, bool(protocol.rows)
        with suppress(StoppedError):
            self.introduce(resumed)
            if resumed:
                self.tell(self.settings.text.resume)
            while plan := protocol.next_trial():
                self._trial(plan, self._interlude(plan, resumed), file)
                resumed = False
            file.note(ended="completed")
            self.tell(self.settings.text.goodbye)
