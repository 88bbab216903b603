"""The choices of an analysis: those that every task has, and the bases from which a task declares its own."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Generator, Iterable, Mapping, Sequence
from typing import Generic, Literal, Self

import pandas as pd
from pydantic import ValidationError, field_validator, model_validator

from ..models.model import Model, TaskSettings
from ..stimuli.errors import ChoicelabError
from ..stimuli.section import Section
from .output.blocks import Block

Effort = Literal["quick", "standard", "thorough"]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def given(options: Mapping[str, object]) -> dict[str, object]:
    """None and an empty table mean that an option was left out."""
    return {name: value for name, value in options.items() if value is not None and value != {}}


class Declared(Section):
    """Options, a field each. What is not a field is refused."""

    @classmethod
    def of(cls, options: Mapping[str, object], owner: str) -> Self:
        refuse_undeclared(options, [cls], owner)
        try:
            return cls.model_validate(options)
        except ValidationError as error:
            first = error.errors()[0]
            where = "".join(f"{flag(str(name))}: " for name in first["loc"][:1])
            raise ChoicelabError(f"{where}{first['msg'].removeprefix('Value error, ')}.") from None


def refuse_undeclared(options: Mapping[str, object], declarations: Sequence[type[Declared]], owner: str) -> None:
    accepted = list(dict.fromkeys(name for declared in declarations for name in declared.model_fields))
    for name, value in options.items():
        if name not in accepted and value is not False:
            takes = (
                f"Its own options are {', '.join(map(flag, accepted))}" if accepted else "It has no options of its own"
            )
            raise ChoicelabError(f"{flag(name)} does not apply to {owner}. Drop it, or check its spelling. {takes}.")


class Options(Declared):
    """See `fit`."""

    by: str | None = None
    effects: tuple[str, ...] = ()
    hierarchy: bool = True
    fix: dict[str, float] = {}  # noqa: RUF012
    held_out: bool = False
    pool: bool = False
    effort: Effort = "standard"
    seed: int = 0
    jobs: int = -1
    keep: bool = True

    @field_validator("effects", mode="before")
    @classmethod
    def _one_or_several(cls, effects: object) -> object:
        return (effects,) if isinstance(effects, str) else effects

    @model_validator(mode="after")
    def _effects_need_the_hierarchy(self) -> Self:
        if self.effects and not self.hierarchy:
            raise ValueError("--effects are fitted inside the hierarchy. Drop them or --no-hierarchy")
        return self


class FitOptions(Declared):
    """A task's own options for fitting. A subclass adds a field for each, and says here what it changes."""

    def settled(self, trials: pd.DataFrame) -> Self:
        """With the defaults filled in that depend on the whole study."""
        return self

    def for_values(self, names: Collection[str]) -> Self:
        """With the defaults filled in that follow from which parameters have values."""
        return self

    def default_models(self, models: list[Model]) -> list[Model]:
        return models

    def allows_hierarchy(self) -> bool:
        return True

    def varying_terms(self) -> Collection[str] | None:
        """The only regression terms that may vary between people; None for all that can."""
        return None


class Optimal(Declared, ABC, Generic[TaskSettings]):
    """A task's answer to `choicelab optimal`. Its fields are the options that it takes."""

    @abstractmethod
    def table(self, settings: TaskSettings, seed: int) -> pd.DataFrame:
        """The best policies and what they earn."""

    def remarks(self, settings: TaskSettings) -> Iterable[str]:
        """Sentences to go under it."""
        return ()


class Design(Declared, ABC, Generic[TaskSettings]):
    """A task's own questions for `choicelab design`. Its fields are the options that ask them."""

    @abstractmethod
    def answer(self, settings: TaskSettings, seed: int) -> Generator[Block, None, TaskSettings]:
        """Yields what it found, and returns the settings that follow."""
