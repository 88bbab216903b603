"""What every task's settings share."""

import re
import string
from typing import Annotated, ClassVar, Self

import tomlkit
from pydantic import Field, model_validator

from .rig import Rig
from .section import Section, in_order

Text = Annotated[str, Field(max_length=1500)]
_SESSION_WORDS = ("left", "right", "next", "total", "payment", "block")


class Texts(Section):
    OWN_WORDS: ClassVar[dict[str, tuple[str, ...]]] = {}  # the placeholders that only one text may use

    font: str = "DejaVu Sans"
    """A font on this computer that has the letters of your language."""
    proceed: Text = "Press {next} to continue"
    """Texts may use {left}, {right}, {next} (keys), {total}, {payment}, {block}, {blocks} and {deadline_s}."""
    practice: Text = "First, a few practice trials. They do not count."
    begin: Text = "Now the real task begins.\n\nThere are {blocks} blocks, with a break after each."
    resume: Text = "Welcome back. We carry on where you left off."
    paused: Text = "Paused"
    confirm_quit: Text = "End the session?\n\nPress escape again to end it."
    too_slow: Text = "Too slow"
    instructions: Text = "Press {left} for left and {right} for right, within {deadline_s} seconds."
    rest: Text = "Block {block} of {blocks} is done.\n\nCorrect so far: {total}\n\nRest for as long as you like."
    goodbye: Text = "That was the last trial. Thank you!\n\nCorrect answers: {total}\nYou have earned {payment}."


class Settings(Section):
    """A task's settings. Those not in INCIDENTAL make up its design: sessions that differ there are not pooled."""

    INCIDENTAL: ClassVar[set[str]] = {
        *("task", "blocks", "practice_trials", "base_payment", "payment_per_point", "currency", "text", "rig")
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
    fixation_s: float = Field(default=0.6, ge=0.05, le=60)
    deadline_s: float = Field(default=2.0, gt=0, le=60)
    """No answer by then is scored as an error."""
    feedback_s: float = Field(default=0.6, ge=0.05, le=60)
    blank_s: float = Field(default=0.4, ge=0, le=60)
    rig: Rig = Rig()
    text: Texts = Texts()

    @model_validator(mode="after")
    def _known_placeholders(self) -> Self:
        for name, text in self.text:
            known = [*_SESSION_WORDS, *self.words(), *self.text.OWN_WORDS.get(name, ())]
            for _, word, form, conversion in string.Formatter().parse(str(text)):
                if word is not None and (word not in known or form or conversion):
                    raise ValueError(f"text.{name}: {{{word}}} is not one of {', '.join(f'{{{k}}}' for k in known)}")
        return self

    def words(self) -> dict[str, float]:
        """The settings that a text may quote, by placeholder."""
        return {"blocks": self.blocks, "deadline_s": self.deadline_s}

    def payment(self, total: float) -> str:
        return f"{self.currency}{self.base_payment + self.payment_per_point * max(total, 0):.2f}"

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
        """The rig is commented out, so that a settings file does not override each computer's own."""
        document = self.document()
        rig = tomlkit.dumps({"rig": document.pop("rig")})
        note = "\n# To override this computer's saved rig settings, remove the marks below.\n"
        return tomlkit.dumps(document) + note + "".join(f"# {line}\n" for line in rig.splitlines())
