"""A validated group of settings, and its way to and from TOML."""

import re
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Self

import tomlkit
from pydantic import BaseModel, ConfigDict, ValidationError
from tomlkit.container import Container
from tomlkit.items import Item, Table

from .errors import ChoicelabError
from .text_files import read_text

LARGEST_SETTINGS_BYTES = 1_000_000


def _in_plain_words(message: str) -> str:
    return message.removeprefix("Value error, ").replace("unable to parse string as a number", "such as 2 or 2.5")


class Section(BaseModel):
    """A docstring under a field becomes its comment in the TOML."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)
    ORDER: ClassVar[tuple[str, ...]] = ()  # fields that files must keep in this order, whichever class declares them

    @classmethod
    def parse(cls, values: Mapping[str, object], source: object = "Settings") -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = [
                f"{'.'.join(map(str, e['loc'])) or 'settings'}: "
                + ("no such setting" if e["type"] == "extra_forbidden" else _in_plain_words(e["msg"]))
                for e in error.errors()
            ]
            raise ChoicelabError(
                f"{source}: {'; '.join(problems)}.", "`choicelab config TASK` lists them all."
            ) from None

    def changed(self, **values: object) -> Self:
        return self.parse(self.model_dump(exclude_unset=True) | values)

    def write_into(self, table: Container | Table) -> None:
        """Add each field to a TOML table, under its comment."""
        values, fields = self.model_dump(exclude_none=True), type(self).model_fields
        inner = {name: value for name, value in self if isinstance(value, Section)}
        for name in in_order([name for name in fields if name not in inner], self.ORDER):
            for line in (fields[name].description or "").splitlines():
                table.add(tomlkit.comment(line))
            if name in values:
                table.add(name, written(values[name]))
            else:
                table.add(tomlkit.comment(f"By default {name} is not set."))
        for name, section in inner.items():
            section.write_into(own := tomlkit.table())
            table.add(name, own)

    def document(self) -> tomlkit.TOMLDocument:
        self.write_into(document := tomlkit.document())
        return document


def written(value: object) -> Item:
    if isinstance(value, str):
        return tomlkit.string(value, multiline="\n" in value)
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table
    if isinstance(value, list):
        array = tomlkit.array().multiline(any(isinstance(item, dict | str) for item in value))
        array.extend(map(written, value))
        return array
    return tomlkit.item(value)


def in_ascii(toml: str) -> str:
    """The same document in a form that no terminal's code page can damage."""
    return re.sub(r"[^\x00-\x7f]", lambda c: rf"\u{n:04X}" if (n := ord(c[0])) < 2**16 else rf"\U{n:08X}", toml)


def in_order(names: Iterable[str], order: Sequence[str]) -> list[str]:
    """The names, with those that `order` lists rearranged among themselves to follow it."""
    names = list(names)
    listed = iter(name for name in order if name in names)
    return [next(listed) if name in order else name for name in names]


def _update(table: Container | Table, old: Section, new: Section) -> None:
    for name, value in new:
        if isinstance(value, Section) and value != getattr(old, name):
            _update(table.setdefault(name, tomlkit.table()), getattr(old, name), value)
        elif value is None:
            table.pop(name, None)
        elif value != getattr(old, name):
            table[name] = written(new.model_dump(exclude_none=True)[name])


def update_toml(path: Path, old: Section, new: Section) -> str:
    """The file's text with these changes, and with its comments as they are."""
    _update(document := tomlkit.parse(read_text(path, LARGEST_SETTINGS_BYTES)), old, new)
    return tomlkit.dumps(document)


def typed_value(name: str, text: str) -> object:
    """A setting as typed on a command line or in a form. A list or a table is written as in TOML."""
    if not text.startswith(("[", "{")):
        return text
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        raise ChoicelabError(
            f'{name}: write a list as [0.5, 2] or ["one", "two"], and a table as {{name = "text"}}.'
        ) from None


def read_toml(path: Path) -> dict[str, object]:
    try:
        return tomllib.loads(read_text(path, LARGEST_SETTINGS_BYTES))
    except tomllib.TOMLDecodeError as error:
        raise ChoicelabError(
            f"{path} is not valid TOML: {error}. Write decimals as 0.5, true and false in lower case, text in "
            '"straight '
            "quotes\", and a Windows path in 'single' ones."
        ) from None
