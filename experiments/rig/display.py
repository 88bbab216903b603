"""The window. Lengths are in task pixels, which are scaled to fit the screen."""

import math
import statistics
import time
from collections.abc import Callable
from itertools import pairwise

from psychopy import logging, visual

from ...stimuli import artwork
from ...stimuli.rig import Rig
from .clock import now

_WINDOW = (1100, 720)
_HEIGHT_PX = 720
_CLOCK_STEP_S = 0.02
_STALL_S = 0.25


def from_psychopy(t: float) -> float:
    """A recent time on PsychoPy's clock, which on Linux is the system clock, as one on ours."""
    return now() - max(logging.defaultClock.getTime() - t, 0.0)


class Display:
    def __init__(self, rig: Rig, windowed: bool, half_width_px: float, font: str) -> None:
        logging.console.setLevel(logging.ERROR)
        self.window = visual.Window(
            _WINDOW,
            fullscr=not windowed,
            screen=rig.screen,
            color=artwork.SKY,
            units="height",
            allowGUI=windowed,
            checkTiming=False,
            autoLog=False,
            title="choicelab",
        )
        self.window.mouseVisible = windowed
        width, height = map(int, self.window.size)
        # Height units are the same on a Retina screen, where `pix` and `size` disagree.
        self.unit = min(1 / _HEIGHT_PX, width / height / (2 * half_width_px))
        self.pixel_scale, self.font = self.unit * height, font
        self.labels: dict[tuple[float, float, float], visual.TextStim] = {}
        self.stop_reason: str | None = None
        self.focused, self.lit = True, False
        self.window.winHandle.push_handlers(
            on_close=lambda: self.request_stop("window closed"),
            on_activate=lambda: setattr(self, "focused", True),
            on_deactivate=lambda: setattr(self, "focused", False),
        )
        corner = (-width / height / 2, -0.5)
        self.patch = visual.Rect(self.window, size=0.16, pos=corner, lineColor=None) if rig.photodiode else None
        self.period, self.synchronised = self._measure_refresh(rig.paced_hz)
        self.flipped, self.clock_offset = now(), time.time() - now()
        self.watch()

    def close(self) -> None:
        self.window.close()

    def request_stop(self, reason: str) -> bool:
        self.stop_reason = reason
        return True  # tells pyglet not to close the window itself

    def _measure_refresh(self, paced_hz: float) -> tuple[float, bool]:
        """Flips are synchronised if idling for part of a frame does not lengthen it."""

        def interval(idle: float) -> float:
            times = []
            for _ in range(30):
                time.sleep(idle)
                times.append(self.window.flip())
            return statistics.median(later - earlier for earlier, later in pairwise(times[5:]))

        period = interval(0)
        synchronised = period > 0.0015 and abs(interval(0.4 * period) / period - 1) < 0.05
        return (period, True) if synchronised else (1 / paced_hz, False)

    def picture(self, polygons: artwork.Picture) -> Callable[..., None]:
        """A function that draws the picture at (x, y). Its shapes are built once."""
        shapes = [
            visual.ShapeStim(self.window, vertices=outline * self.unit, fillColor=colour, lineColor=colour, lineWidth=1)
            for colour, outline in polygons
        ]

        def draw(x: float = 0, y: float = 0) -> None:
            for shape in shapes:
                if (x * self.unit, y * self.unit) != tuple(shape.pos):
                    shape.pos = x * self.unit, y * self.unit
                shape.draw()

        return draw

    def write(self, text: str, y: float = 0, size: float = 28, colour: str = artwork.INK, x: float = 0) -> None:
        """Each place on the screen has one label, laid out again only when its text changes."""
        if (x, y, size) not in self.labels:
            place, wrap = (x * self.unit, y * self.unit), 900 * self.unit
            self.labels[x, y, size] = visual.TextStim(
                self.window, "", self.font, place, height=size * self.unit, wrapWidth=wrap, color=colour
            )
        label = self.labels[x, y, size]
        if (label.text, label.name) != (text, colour):
            label.color, label.name, label.text = colour, colour, text
        label.draw()

    def watch(self) -> None:
        """Start afresh the record of what goes wrong."""
        self.dropped, self.focus_lost, self.clock_fault = 0, not self.focused, False

    def next_flip(self) -> float:
        return self.flipped + self.period * max(1, math.ceil((now() - self.flipped) / self.period))

    def frame(self, draw: Callable[[], object], *, timed: bool = False) -> float:
        """Show one frame and return when it appeared. A `timed` one counts the frames missed before it."""
        due = self.next_flip()
        draw()
        if self.patch:
            self.patch.fillColor = "white" if self.lit else "black"
            self.patch.draw()
        if not self.synchronised:
            time.sleep(max(due - now(), 0))
        shown = from_psychopy(self.window.flip())
        offset = time.time() - now()
        gap = shown - self.flipped
        self.dropped += timed * max(round(gap / self.period) - 1, 0)
        self.clock_fault |= abs(offset - self.clock_offset) > _CLOCK_STEP_S or (timed and gap > _STALL_S)
        self.focus_lost |= not self.focused
        # Without a refresh to wait for, keep to the beat, or each flip's own cost would slow the rate.
        self.flipped = shown if self.synchronised or shown - due > self.period / 2 else due
        self.clock_offset = offset
        return shown
