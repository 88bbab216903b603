"""What every task does on the real rig: screens to read, breaks, pauses, and saving inside each trial's schedule."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...records import writer
from ...stimuli import artwork
from ...stimuli.settings import Rig
from ..protocols import Plan, Protocol, Response, Row
from .display import Display, Draw, Stopped, now
from .keys import Keys, Press
from .markers import Markers

_READING_S = 1.5  # how long a model looks at a screen of text
_LEAD_S = 0.3  # of blank screen between a text and the next trial


class Stage(ABC):
    protocol: Any

    def __init__(self, settings: Any, rig: Rig, display: Display, keys: Keys, markers: Markers, agent: Any) -> None:
        self.settings, self.rig, self.agent = settings, rig, agent
        self.display, self.keys, self.markers = display, keys, markers
        self.sides = {rig.left_key: "left", rig.right_key: "right"}
        self.cross = display.picture(artwork.cross())
        self.zero = self.due = self.attended = now()  # the clock's origin; the next trial's start; see `_interlude`

    @abstractmethod
    def introduce(self, resumed: bool) -> None: ...

    @abstractmethod
    def present(self, plan: Plan, intended: Response | None) -> Response:
        """Play a trial that starts at `due`, as far as its answer. `intended` is what a model will press."""

    @abstractmethod
    def aftermath(self, row: Row) -> tuple[float, list[tuple[Draw, float]]]:
        """When the trial was decided, and the screens that follow with their lengths: first the feedback."""

    @abstractmethod
    def busiest(self) -> None:
        """Draw the task's most demanding frame."""

    def facts(self) -> dict[str, Any]:
        display = self.display
        screen = {"size": [int(n) for n in display.window.size], "pixel_scale": display.pixel_scale}
        screen |= {"refresh_hz": 1 / display.period, "synchronised": display.synchronised}
        facts = {"display": screen, "keyboard": self.keys.backend, "markers_lost": self.markers.lost}
        return facts | {"stopped_by": display.stop_reason, "clock_zero": self.zero}

    def say(self, text: str, **more: Any) -> str:
        rig, settings, total = self.rig, self.settings, self.protocol.total
        words = {"left": rig.left_key.upper(), "right": rig.right_key.upper(), "next": rig.continue_key.upper()}
        words |= {"total": total, "payment": settings.payment(total), "block": self.protocol.block - 1}
        shown = {"blocks": "blocks", "deadline_s": "deadline_s", "block_s": "block_s"}
        for word, name in (shown | {"easy_coins": "coins_easy", "hard_coins": "coins_hard"}).items():
            words[word] = f"{getattr(settings, name, 0):g}"
        return text.format(**words | more)

    def frame(self, draw: Draw, *, timed: bool = False) -> float:
        self.display.check_stop()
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

    def press(self, side: str | None, at: float) -> None:
        """A model's key press, which then takes the same path as a person's."""
        if side:
            self.keys.presses.append(Press(self.rig.left_key if side == "left" else self.rig.right_key, at, at + 0.1))

    def wait_for(self, draw: Draw, names: Any, each_frame: Callable[[], Any] = lambda: None) -> str:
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

    def page(self, text: str, extra: Draw = lambda: None, y: float = 30) -> Draw:
        said, proceed = self.say(text), self.say(self.settings.text.proceed)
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
        """Whatever comes before this trial. Escape and pause keys up to `attended` have been dealt with."""
        text, rows, gap = self.settings.text, self.protocol.rows, None
        paused = self.keys.first([self.rig.pause_key], self.attended)
        if self._confirm_escape():
            gap = "pause"
        elif paused:
            self.tell(text.paused)
            gap = "pause"
        if not rows or plan.block != rows[-1]["block"]:
            self.tell(text.practice if plan.block == 0 else text.begin if plan.block == 1 else text.rest)
            gap = "break"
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
        row = self.protocol.score(plan, replace(response, measured=response.measured | measured))
        try:
            self.due, screens = self.aftermath(row)
            shown = self.display.frame(screens[0][0])
            row["feedback_onset"] = shown - self.zero
            self.markers.send("feedback", plan.trial, shown)
        finally:
            file.append(row)
        if self.agent:
            self.agent.observe(row)
        for draw, length in screens:
            self.due += length
            self.hold(draw, self.due)

    def run(self, protocol: Protocol, file: writer.SessionFile) -> None:
        self.protocol, resumed = protocol, bool(protocol.rows)
        with suppress(Stopped):
            self.introduce(resumed)
            if resumed:
                self.tell(self.settings.text.resume)
            while plan := protocol.next_trial():
                self._trial(plan, self._interlude(plan, resumed), file)
                resumed = False
            file.note(ended="completed")
            self.tell(self.settings.text.goodbye)
