"""The screens that wait for a person: pages, instructions, questions and pauses."""

import random
from collections.abc import Callable, Collection, Sequence
from typing import Generic, NamedTuple

from ...stimuli import artwork
from ...stimuli.errors import ChoicelabError
from ...stimuli.keys import CODES
from ...stimuli.money import number
from ...stimuli.settings import Question
from ...stimuli.trial import Side
from ..protocol import TaskSettings
from .clock import now
from .devices import Devices
from .presses import Press

Draw = Callable[[], object]
_READING_S = 1.5  # how long a model looks at a screen of text
_ATTEMPTS_ALONE = 2
# The middle and the height of the room for a page's text, alone and above a picture.
_WHOLE_PAGE, _ABOVE_A_PICTURE = (35, 600), (105, 470)


class StoppedError(ChoicelabError):
    """The experimenter ended the session."""


class Page(NamedTuple):
    text: str  # with its placeholders filled in
    picture: Draw | None = None  # below y = −130


class Dialogue(Generic[TaskSettings]):
    def __init__(self, settings: TaskSettings, devices: Devices) -> None:
        self.settings, self.devices, self.rig = settings, devices, devices.rig
        self.display, self.keys = devices.display, devices.keys
        self.sides: dict[str, Side] = {self.rig.left_key: "left", self.rig.right_key: "right"}
        self.attended = now()  # escape and pause keys up to this time have been dealt with
        self.by_model = False  # a model needs neither the keyboard nor time to read
        self.strayed = False  # whether the focus was lost at any time since this was last cleared
        caps = {"left": self.rig.left_key, "right": self.rig.right_key, "next": self.rig.continue_key}
        self.fixed_words = {word: self.cap(key) for word, key in caps.items()} | settings.pay_words() | settings.words()

    def cap(self, key: str) -> str:
        return self.rig.key_names.get(key) or self.display.desktop.cap(key)

    def words(self) -> dict[str, object]:
        return self.fixed_words

    def say(self, text: str, **more: object) -> str:
        """The text with its placeholders filled in."""
        words = {word: value for word, value in (self.words() | more).items() if f"{{{word}}}" in text}
        numbers = {
            word: number(value, self.settings.locale) for word, value in words.items() if isinstance(value, int | float)
        }
        return text.format(**words | numbers)

    @property
    def unattended(self) -> bool:
        return not (self.display.focused or self.by_model)

    def frame(self, draw: Draw, *, timed: bool = False) -> float:
        if self.display.stop_reason:
            raise StoppedError(f"Stopped by {self.display.stop_reason}.")
        shown = self.display.frame(draw, timed=timed)
        self.keys.poll()
        if sum(press.name == "escape" and press.down > self.attended for press in self.keys.presses) > 1:
            self.display.request_stop("escape")
        self.strayed |= self.unattended
        return shown

    def hold(self, draw: Draw, until: float) -> None:
        """Keep a screen up so that the next one appears on the flip nearest to `until`."""
        while self.display.next_flip() < until - self.display.period / 2:
            self.frame(draw)

    def listen(self) -> None:
        """For orders from outside the window."""

    def show(self, draw: Draw) -> None:
        """One frame of a screen that waits for a key or, if no key could arrive, of one that says so."""
        self.frame((lambda: self.display.write(self.say(self.settings.text.unfocused))) if self.unattended else draw)

    def wait_for(self, draw: Draw, names: Collection[str], each_frame: Callable[[], object] = lambda: None) -> str:
        """Show a screen until one of the keys is pressed. A model takes the first of them."""
        since = now()
        while not (press := self.keys.first(names, since)):
            self.show(draw)
            each_frame()
            self.listen()
            if self.confirm_escape():
                since = now()
            if self.by_model and now() > since + _READING_S:
                return next(iter(names))
        return press.name

    def any_key(self, prompt: str, seconds: float) -> Press | None:
        since = now()
        while not (press := self.keys.first(CODES.keys() - {"escape"}, since)) and now() < since + seconds:
            self.show(lambda: self.display.write(prompt))
        return press

    def drawing(self, page: Page, *hints: str) -> Draw:
        """The `hints` on keys stand under the page; by default, how to go on."""
        y, height = _ABOVE_A_PICTURE if page.picture else _WHOLE_PAGE
        hints = hints or (self.settings.text.proceed,)
        words = self.display.label(page.text, height=height)
        foot = self.display.label("\n".join(filter(None, map(self.say, hints))), 22, height=80)

        def draw() -> None:
            words(0, y)
            foot(0, -310)
            if page.picture:
                page.picture()

        return draw

    def tell(self, text: str, picture: Draw | None = None, **words: object) -> None:
        self.wait_for(self.drawing(Page(self.say(text, **words), picture)), [self.rig.continue_key])

    def confirm_escape(self) -> bool:
        """If escape was pressed, ask. A second escape stops the session in `frame`."""
        if not self.keys.first(["escape"], self.attended):
            return False
        since, draw = now(), self.drawing(Page(self.say(self.settings.text.confirm_quit)))
        while not self.keys.first([self.rig.continue_key], since):
            self.frame(draw)
        self.attended = now()
        return True

    def leaf_through(self, pages: Sequence[Page]) -> None:
        text, at, pages = self.settings.text, 0, [page for page in pages if page.text.strip()]
        while at < len(pages):
            draw = self.drawing(pages[at], text.proceed, text.back if at else "")
            key = self.wait_for(draw, [self.rig.continue_key, self.rig.left_key] if at else [self.rig.continue_key])
            at += 1 if key == self.rig.continue_key else -1

    def _answers_rightly(self, question: Question) -> bool:
        places = dict(zip(self.sides, (-240, 240)))
        correct, wrong = random.sample(list(self.sides), 2)

        def draw() -> None:
            self.display.label(self.say(question.ask), height=260)(0, 190)
            for key, answer in ((correct, question.correct), (wrong, question.wrong)):
                self.display.label(self.say(answer), width=420, height=200)(places[key], -60)
                self.display.label(self.cap(key), 36, artwork.GOOD, 420, 100)(places[key], -220)

        return self.wait_for(draw, [correct, wrong]) == correct

    def teach(self, pages: Sequence[Page], attempts: list[list[bool]], record: Callable[[], object]) -> None:
        """Instruct until the comprehension check is passed. Each attempt is added to `attempts`, and recorded."""
        text = self.settings.text
        self.leaf_through(pages)
        while text.questions:
            attempts.append([self._answers_rightly(question) for question in text.questions])
            record()
            if all(attempts[-1]):
                return
            self.tell(text.misunderstood if len(attempts) <= _ATTEMPTS_ALONE else text.ask_for_help)
            self.leaf_through(pages)
