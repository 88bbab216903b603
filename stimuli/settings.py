"""What every task's settings share, and their way to and from TOML."""

import re
import string
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import tomlkit
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, model_validator

from .errors import ChoicelabError
from .text_files import read_text

LARGEST_SETTINGS_BYTES = 1_000_000


class Section(BaseModel):
    """A docstring under a field becomes its comment in the TOML."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)

    @classmethod
    def parse(cls, values: Mapping[str, Any], source: object = "Settings") -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = [
                f"{'.'.join(map(str, e['loc'])) or 'settings'}: "
                + ("no such setting" if e["type"] == "extra_forbidden" else e["msg"].removeprefix("Value error, "))
                for e in error.errors()
            ]
            raise ChoicelabError(f"{source}: {'; '.join(problems)}. `choicelab config TASK` lists them all.") from None

    def changed(self, **values: Any) -> Self:
        return self.parse(self.model_dump(exclude_unset=True) | values)

    def document(self, table: Any = None) -> Any:
        table = tomlkit.document() if table is None else table
        for name, value in sorted(self, key=lambda item: isinstance(item[1], Section)):
            if value is None:
                continue
            if isinstance(value, Section):
                table.add(name, value.document(tomlkit.table()))
                continue
            for line in (type(self).model_fields[name].description or "").splitlines():
                table.add(tomlkit.comment(line))
            plain = self.model_dump(include={name}, exclude_none=True)[name]
            if isinstance(plain, list):
                plain = tomlkit.array().multiline(isinstance(plain[0], dict))
                plain.extend(self.model_dump(include={name}, exclude_none=True)[name])
            table.add(name, tomlkit.string(plain, multiline="\n" in plain) if isinstance(plain, str) else plain)
        return table


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, LARGEST_SETTINGS_BYTES))
    except tomllib.TOMLDecodeError as error:
        raise ChoicelabError(
            f"{path} is not valid TOML: {error}. Write decimals as 0.5, true and false in lower case, text in "
            '"straight '
            "quotes\", and a Windows path in 'single' ones."
        ) from None


Key = Annotated[str, Field(pattern=r"^(?i:[a-z0-9]|left|right|up|down|space|return)$"), AfterValidator(str.lower)]


class Rig(Section):
    """This computer, as against the task."""

    screen: int = Field(default=0, ge=0)
    """The participant's screen, counted from 0."""
    speaker: str = ""
    """The audio device's name or a part of it. Empty takes the first stereo device."""
    left_key: Key = "c"
    """Each key is a letter, a digit, left, right, up, down, space or return."""
    right_key: Key = "m"
    continue_key: Key = "space"
    pause_key: Key = "p"
    """The experimenter's key: pauses after the current trial."""
    keyboard: Literal["auto", "ptb", "x11"] = "auto"
    """auto is x11 on Linux, where ptb can crash without realtime permission, and ptb elsewhere."""
    paced_hz: float = Field(default=60.0, ge=30, le=500)
    """The frame rate on a display whose flips do not wait for the refresh."""
    marker_port: str = ""
    """A serial port for event markers, such as COM3."""
    lsl: bool = False
    """Send event markers over Lab Streaming Layer."""
    photodiode: bool = False
    """Show a patch in the lower left corner that is white during the stimulus."""
    data_folder: str = "data"

    @model_validator(mode="after")
    def _distinct_keys(self) -> Self:
        if len({self.left_key, self.right_key, self.continue_key, self.pause_key}) < 4:
            raise ValueError("left_key, right_key, continue_key and pause_key must all differ")
        return self


def _known_placeholders(text: str, info: ValidationInfo) -> str:
    known = ["left", "right", "next", "total", "block", "blocks", "payment"]
    known += {"gain": ["coins"], "loss": ["coins"]}.get(info.field_name or "", [])
    known += ["easy_coins", "hard_coins", "block_s", "deadline_s"]
    for _, name, form, conversion in string.Formatter().parse(text):
        if name is not None and (name not in known or form or conversion):
            raise ValueError(f"{{{name}}} is not one of {', '.join(f'{{{k}}}' for k in known)}")
    return text


Text = Annotated[str, Field(max_length=1500), AfterValidator(_known_placeholders)]


class Texts(Section):
    font: str = "DejaVu Sans"
    """A font on this computer that has the letters of your language."""
    proceed: Text = "Press {next} to continue"
    """Texts may use {left}, {right}, {next} (keys), {total}, {payment}, {block}, {blocks}, {deadline_s},
    and in the canoe task {easy_coins}, {hard_coins} and {block_s}."""
    practice: Text = "First, a few practice trials. They do not count."
    begin: Text = "Now the real task begins.\n\nThere are {blocks} blocks, with a break after each."
    resume: Text = "Welcome back. We carry on where you left off."
    paused: Text = "Paused"
    confirm_quit: Text = "End the session?\n\nPress escape again to end it."
    too_slow: Text = "Too slow"


class Settings(Section):
    """A task's settings. Those not in INCIDENTAL make up its design: sessions that differ there are not pooled."""

    INCIDENTAL: ClassVar[set[str]] = {"task", "blocks", "practice_trials", "base_payment", "currency", "text", "rig"}
    PILOT: ClassVar[dict[str, Any]]

    task: Literal["a", "b", "clicks"]
    blocks: int = Field(ge=1, le=1000)
    practice_trials: int = Field(default=6, ge=0, le=200)
    base_payment: float = Field(default=10.0, ge=0)
    """Paid whatever the score. A negative score takes nothing from it."""
    payment_per_point: float = Field(default=0.005, ge=0)
    """Paid for each coin, or each correct answer in the clicks task."""
    currency: str = Field(default="$", max_length=8)
    rig: Rig = Rig()

    def payment(self, total: float) -> str:
        return f"{self.currency}{self.base_payment + self.payment_per_point * max(total, 0):.2f}"

    def piloted(self) -> Self:
        return self.changed(**{name: min(getattr(self, name), value) for name, value in self.PILOT.items()})

    @property
    def design(self) -> str:
        """`name=value` pairs in TOML's notation, apart by spaces. Every row carries them."""
        values = self.model_dump(exclude=self.INCIDENTAL | {"payment_per_point"}, exclude_none=True)
        inline = tomlkit.array()
        inline.extend(values.values())
        return " ".join(name + "=" + re.sub(r"\s", "", inline.item(i).as_string()) for i, name in enumerate(values))

    def toml(self) -> str:
        """The rig is commented out, so that a settings file does not override each computer's own."""
        document = self.document()
        rig = tomlkit.dumps({"rig": document.pop("rig")})
        note = "\n# To override this computer's saved rig settings, remove the marks below.\n"
        return tomlkit.dumps(document) + note + "".join(f"# {line}\n" for line in rig.splitlines())
