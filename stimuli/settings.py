"""What every task's settings share."""

import re
import string
from collections.abc import Iterable, Iterator
from typing import Annotated, ClassVar, Self

import tomlkit
from pydantic import AfterValidator, Field, model_validator

from .money import known_locale, money, round_rate
from .rig import Rig
from .section import Section, in_ascii, in_order

MOST_TRIALS = 100_000
Text = Annotated[str, Field(max_length=1500)]
Pages = Text | Annotated[list[Text], Field(max_length=50)]
_SESSION_WORDS = ("left", "right", "next", "total", "payment", "block", "base_payment", "rate_money", "rate_points")
# The first release printed a minus sign, which Windows PowerShell's `>` saved in the console's code page.
_DAMAGED_MINUS = ["−".encode().decode(f"cp{page}") for page in (437, 850, 852, 866, 1252)]


def design_differences(designs: Iterable[str]) -> list[str]:
    """The names of the settings in which they differ."""
    pairs = [set(design.split()) for design in designs]
    return sorted({pair.split("=")[0] for pair in set.union(*pairs) - set.intersection(*pairs)})


class Question(Section):
    ask: Text
    correct: Text
    wrong: Text


TIMEOUT_QUESTION = Question(ask="What if you do not answer in time?", correct="It counts as an error", wrong="Nothing")


class Texts(Section):
    OWN_WORDS: ClassVar[dict[str, tuple[str, ...]]] = {}  # the placeholders that only one text may use

    font: str = "DejaVu Sans"
    """A font on this computer. Letters that it lacks come from the computer's other fonts."""
    proceed: Text = "Press {next} to continue"
    """Texts may use {left}, {right}, {next} (keys), {total}, {payment}, {block}, {blocks} and {deadline_s}."""
    back: Text = "{left} goes back"
    instructions: Pages = "Press {left} for left and {right} for right, within {deadline_s} seconds."
    """One page, or a list of pages. The pages of rules and pay follow; an empty text is left out."""
    timeouts: Text = "If you give no answer within {deadline_s} seconds, that counts as an error."
    pay: Text = (
        "You receive {base_payment} for taking part, and {rate_money} more for every {rate_points} correct answers."
    )
    flat_pay: Text = "You receive {base_payment} for taking part, whatever your score."
    """In place of pay, where payment_per_point is 0."""
    questions: list[Question] = Field(default=[TIMEOUT_QUESTION], max_length=20)
    """The comprehension check. A wrong answer brings the instructions back. With [], there is none."""
    misunderstood: Text = "Not all of your answers were correct.\n\nPlease read the instructions again."
    ask_for_help: Text = "Please ask the experimenter to explain the task. Then read the instructions again."
    """In place of misunderstood, from the third failure on."""
    practice: Text = "First, a few practice trials. They do not count."
    begin: Text = "Now the real task begins.\n\nThere are {blocks} blocks, with a break after each."
    resume: Text = "Welcome back. We carry on where you left off.\n\n{left} is left, and {right} is right."
    paused: Text = "Paused"
    unfocused: Text = "Paused, because this window lost the keyboard.\n\nClick here to carry on."
    scanner: Text = "Waiting for the scanner"
    confirm_quit: Text = "End the session?\n\nPress escape again to end it."
    too_slow: Text = "Too slow"
    rest: Text = "Block {block} of {blocks} is done.\n\nCorrect so far: {total}\n\nRest for as long as you like."
    goodbye: Text = "That was the last trial. Thank you!\n\nCorrect answers: {total}\nYou have earned {payment}."

    def each(self) -> Iterator[tuple[str, str]]:
        """Every text that a screen may show, with its setting's name."""
        for name, value in self:
            for item in value if isinstance(value, list) else [value]:
                parts = item.model_dump().values() if isinstance(item, Question) else [item]
                yield from ((name, str(part)) for part in parts if name != "font")


class Settings(Section):
    """A task's settings. Those not in INCIDENTAL make up its design: sessions that differ there are not pooled."""

    INCIDENTAL: ClassVar[set[str]] = {
        *("task", "blocks", "practice_trials", "base_payment", "payment_per_point", "currency", "locale", "text", "rig")
    }
    PILOT: ClassVar[dict[str, float]] = {"blocks": 2, "practice_trials": 2}  # the most that a pilot has of each

    task: str
    blocks: int = Field(default=10, ge=1, le=1000)
    practice_trials: int = Field(default=6, ge=0, le=200)
    base_payment: float = Field(default=10.0, ge=0)
    """Paid whatever the score. A negative score takes nothing from it."""
    payment_per_point: float = Field(default=0.005, ge=0)
    """Paid for each coin or, in a task without coins, each correct answer."""
    currency: str = Field(default="$", max_length=8)
    """A symbol, or a code such as EUR or JPY."""
    locale: Annotated[str, AfterValidator(known_locale)] = "en_US"
    """How money and numbers are written, such as de_DE."""
    fixation_s: float = Field(default=0.6, ge=0.05, le=60)
    deadline_s: float = Field(default=2.0, gt=0, le=60)
    """No answer by then is scored as an error."""
    feedback_s: float = Field(default=0.6, ge=0.05, le=60)
    blank_s: float = Field(default=0.4, ge=0, le=60)
    blank_jitter_s: float | None = Field(default=None, gt=0, le=60)
    """The blank between trials is then drawn evenly from blank_s, give or take this."""
    px_per_degree: float | None = Field(default=None, ge=1, le=1000)
    """Task pixels to a degree of visual angle, which needs the rig's monitor. Otherwise they fit the screen."""
    rig: Rig = Rig()
    text: Texts = Texts()

    @model_validator(mode="after")
    def _known_placeholders(self) -> Self:
        for name, text in self.text.each():
            known = [*_SESSION_WORDS, *self.words(), *self.text.OWN_WORDS.get(name, ())]
            for _, word, form, conversion in string.Formatter().parse(text):
                if word is not None and (word not in known or form or conversion):
                    raise ValueError(f"text.{name}: {{{word}}} is not one of {', '.join(f'{{{k}}}' for k in known)}")
        return self

    @model_validator(mode="after")
    def _jitter_fits(self) -> Self:
        if (self.blank_jitter_s or 0) > self.blank_s:
            raise ValueError("blank_jitter_s must not exceed blank_s")
        return self

    @property
    def practice_length(self) -> int:
        """All the trials before the first block."""
        return self.practice_trials

    def most_trials(self) -> int:
        return self.practice_length + self.blocks

    def slips(self) -> Iterator[str]:
        """What no lab can mean. A new session is refused for it, but one that was played so is still read."""
        if self.most_trials() > MOST_TRIALS:
            yield f"a session could have {self.most_trials():,} trials, and the limit is {MOST_TRIALS:,}. Shorten it"
        for name, text in self.text.each():
            if damaged := [letters for letters in _DAMAGED_MINUS if letters in text]:
                yield f"text.{name}: {damaged[0]} is a minus sign that was damaged in saving. Type it again"

    def condition_names(self) -> list[str]:
        """Those known beforehand, which get a marker each."""
        return []

    def words(self) -> dict[str, float]:
        """The settings that a text may quote, by placeholder."""
        return {"blocks": self.blocks, "deadline_s": self.deadline_s}

    def earned(self, total: float) -> float:
        return self.base_payment + self.payment_per_point * max(total, 0)

    def payment(self, total: float) -> str:
        return money(self.earned(total), self.currency, self.locale)

    def pay_words(self) -> dict[str, object]:
        points = round_rate(self.payment_per_point, self.currency)
        rate = money(points * self.payment_per_point, self.currency, self.locale)
        return {"base_payment": self.payment(0), "rate_money": rate, "rate_points": points}

    def piloted(self) -> Self:
        return self.changed(**{name: min(getattr(self, name), value) for name, value in self.PILOT.items()})

    @property
    def design(self) -> str:
        """`name=value` pairs in TOML's notation, apart by spaces. Every row carries them."""
        values, pairs = self.model_dump(exclude=self.INCIDENTAL, exclude_none=True), []
        for name in in_order(values, self.ORDER):
            inline = tomlkit.array()
            inline.append(values[name])
            # A space inside a text is escaped, and any other dropped.
            written = re.sub(r'"(?:[^"\\]|\\.)*"', lambda text: text[0].replace(" ", r"\u0020"), inline.as_string())
            pairs.append(f"{name}={written[1:-1].replace(' ', '')}")
        return " ".join(pairs)

    def toml(self) -> str:
        """A rig that says nothing is commented out, so that it does not override each computer's own."""
        document = self.document()
        rig = tomlkit.dumps({"rig": document.pop("rig")})
        if stated := self.rig.model_dump(exclude_unset=True, exclude_none=True):
            return in_ascii(tomlkit.dumps(document) + "\n" + tomlkit.dumps({"rig": stated}))
        note = "\n# To override this computer's saved rig settings, remove the marks below.\n"
        return in_ascii(tomlkit.dumps(document) + note + "".join(f"# {line}\n" for line in rig.splitlines()))
