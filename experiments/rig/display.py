"""The window. Lengths are in task pixels, which are scaled to fit the screen."""

import math
import statistics
import time
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

import pyglet
from PIL import Image
from psychopy import colors, logging, monitors, visual

from ...stimuli import artwork
from ...stimuli.errors import ChoicelabError
from ...stimuli.rig import Rig
from ...stimuli.settings import Settings
from .clock import now
from .desktop import desktop_of
from .lettering import Lettering

_WINDOW = (1100, 720)
_HEIGHT_PX = 720
_CLOCK_STEP_S = 0.02
_STALL_S = 0.25
_LABELS_KEPT = 32


def from_psychopy(t: float) -> float:
    """A recent time on PsychoPy's clock, which on Linux is the system clock, as one on ours."""
    return now() - max(logging.defaultClock.getTime() - t, 0.0)


def _screens_per_degree(name: str) -> float:
    """The share of the screen's width that a degree of visual angle takes, at its centre."""
    monitor = monitors.Monitor(name, autoLog=False) if name in monitors.getAllMonitors() else None
    if not (monitor and monitor.getWidth() and monitor.getDistance()):
        raise ChoicelabError(
            f"Sizes in degrees need the rig's monitor, and PsychoPy knows no monitor {name!r} with a width and a "
            f"distance. It has: {', '.join(monitors.getAllMonitors()) or 'none'}. Add one in its Monitor Center."
        )
    return monitor.getDistance() * math.tan(math.radians(1)) / monitor.getWidth()


class Label:
    """Text that is laid out once. Calling it draws it around (x, y)."""

    def __init__(self, display: "Display", image: Image.Image) -> None:
        self.unit, (self.width, self.height) = display.unit, (side / display.pixel_scale for side in image.size)
        self.picture = visual.ImageStim(display.window, image, size=(self.width * self.unit, self.height * self.unit))

    def __call__(self, x: float = 0, y: float = 0) -> None:
        if (x * self.unit, y * self.unit) != tuple(self.picture.pos):
            self.picture.pos = x * self.unit, y * self.unit
        self.picture.draw()


class Display:
    def __init__(self, rig: Rig, settings: Settings, windowed: bool, half_width_px: float) -> None:
        logging.console.setLevel(logging.ERROR)
        self.lettering = Lettering(settings.text.font)
        self.lettering.check((f"text.{name}", text) for name, text in settings.text.each())
        self.lettering.check([("currency", settings.payment(1)), *(("key_names", n) for n in rig.key_names.values())])
        screens = pyglet.canvas.get_display().get_screens()
        if rig.screen >= len(screens):
            raise ChoicelabError(
                f"There is no screen {rig.screen}: this computer has {len(screens)}, counted from 0. Connect it, or "
                "run `choicelab rig screen=0`."
            )
        degree = None  # in the desktop's pixels
        if rig.monitor or settings.px_per_degree:
            degree = _screens_per_degree(rig.monitor) * screens[rig.screen].width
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
        degree = degree and degree / self.window.winHandle.height
        if degree and settings.px_per_degree:
            if (least := degree / self.unit) > settings.px_per_degree:
                self.window.close()
                raise ChoicelabError(
                    f"The task does not fit this window. Set px_per_degree to {math.ceil(least)} or more."
                )
            self.unit = degree / settings.px_per_degree
        self.pixel_scale, self.px_per_degree = self.unit * height, degree and degree / self.unit
        self._label = lru_cache(_LABELS_KEPT)(self._new_label)
        self.stop_reason: str | None = None
        self.desktop, self.focused, self.lit = desktop_of(self.window.winHandle), True, False
        self.window.winHandle.push_handlers(on_close=lambda: self.request_stop("window closed"))
        corner = (-width / height / 2, -0.5)
        self.patch = visual.Rect(self.window, size=0.16, pos=corner, lineColor=None) if rig.photodiode else None
        self.period, self.synchronised = self._measure_refresh(rig.paced_hz)
        self.flipped, self.clock_offset = now(), time.time() - now()
        self.watch()

    def close(self) -> None:
        self._label.cache_clear()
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
        for colour, _ in polygons:
            if not colors.Color(colour, "rgb").valid:  # PsychoPy would draw nothing
                raise ChoicelabError(
                    f"There is no colour {colour!r}. Give a name such as red, or a code such as #d55e00."
                )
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

    def _new_label(self, text: str, size: float, colour: str, width: float, height: float) -> Label:
        ink = self.lettering.ink(text, *(length * self.pixel_scale for length in (size, width, height)))
        image = Image.new("RGBA", ink.shape[::-1], colour)
        image.putalpha(Image.fromarray(ink))
        return Label(self, image)

    def label(
        self, text: str, size: float = 28, colour: str = artwork.INK, width: float = 920, height: float = 640
    ) -> Label:
        """Wrapped to the width, and shrunk if it would pass the height."""
        return self._label(text, size, colour, width, height)

    def write(self, text: str, y: float = 0, size: float = 28, colour: str = artwork.INK, x: float = 0) -> None:
        if text:
            self.label(text, size, colour, max(920 - 2 * abs(x), 100), max(_HEIGHT_PX - 2 * abs(y), 2 * size))(x, y)

    def watch(self) -> None:
        """Start afresh the record of what goes wrong."""
        self.dropped, self.stalled, self.clock_fault = 0, False, False

    def next_flip(self) -> float:
        return self.flipped + self.period * max(1, math.ceil((now() - self.flipped) / self.period))

    def frame(self, draw: Callable[[], object], *, timed: bool = False) -> float:
        """Show one frame and return when it appeared. A `timed` one counts the frames missed before it."""
        due, self.focused = self.next_flip(), self.desktop.stayed_in_front()  # asked after the flip, it delays markers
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
        self.stalled |= timed and gap > _STALL_S
        self.clock_fault |= abs(offset - self.clock_offset) > _CLOCK_STEP_S or self.stalled
        # Without a refresh to wait for, keep to the beat, or each flip's own cost would slow the rate.
        self.flipped = shown if self.synchronised or shown - due > self.period / 2 else due
        self.clock_offset = offset
        return shown
