"""A simulated study with groups and repeated sessions."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, ValidationError, field_validator, model_validator

from ..models.model import Model
from ..models.parameter import Parameter, Values, unknown_names
from ..stimuli.errors import ChoicelabError
from ..stimuli.section import Section
from ..stimuli.settings import Settings
from .agents import Person, draw_people, write_people

if TYPE_CHECKING:
    from .experiment import Experiment

Levels = Annotated[tuple[Annotated[str, Field(pattern=r"^[A-Za-z][\w-]{0,31}$")], ...], Field(max_length=20)]
Spreads = dict[str, Annotated[float, Field(ge=0)]]


class Visit(NamedTuple):
    person: Person
    covariates: dict[str, str]


def _amount(amounts: Mapping[str, float], p: Parameter) -> float:
    return amounts.get(p.name, amounts.get(p.family or p.name, 0.0))


class Cohort(Section):
    """Who takes part. A value that a spread or a shift takes past a bound is put on that bound."""

    values: dict[str, float] = {}  # noqa: RUF012
    """The others are drawn for each person from their typical ranges."""
    groups: Levels = ()
    """People are dealt to them in turn. They make the column `group`."""
    sessions: Annotated[int, Field(ge=1, le=20)] | Levels = 1
    """A number, or treatments, whose order is counterbalanced in each group. Those make the column `treatment`."""
    spreads: Spreads = {}  # noqa: RUF012
    """The SD between people of a parameter in `values`."""
    session_spreads: Spreads = {}  # noqa: RUF012
    """The SD between one person's sessions."""
    shifts: dict[str, dict[str, float]] = {}  # noqa: RUF012
    """What is added to parameters in a group, a treatment or a session's number."""

    @classmethod
    def of(cls, options: Mapping[str, object]) -> Self:
        try:
            return cls.model_validate(options)
        except ValidationError as error:
            first = error.errors()[-1]
            where = "".join(f"{name}: " for name in first["loc"][:1])
            raise ChoicelabError(f"{where}{first['msg'].removeprefix('Value error, ')}.") from None

    @field_validator("groups", "sessions", mode="before")
    @classmethod
    def _apart_by_commas(cls, given: object) -> object:
        return [name.strip() for name in given.split(",")] if isinstance(given, str) and not given.isdigit() else given

    @model_validator(mode="after")
    def _possible(self) -> Self:
        levels = [*self.groups, *self.treatments, *map(str, range(1, self.visits + 1))]
        if len({level.lower() for level in levels}) < len(levels) or not self.visits:
            raise ValueError("Give each group and treatment a name of its own")
        if unknown := set(self.shifts) - set(levels):
            raise ValueError(f"There is no level {unknown.pop()!r} to shift. There are {', '.join(levels)}")
        if self.session_spreads and self.visits < 2:
            raise ValueError("A spread between sessions needs two sessions or more")
        return self

    @property
    def treatments(self) -> tuple[str, ...]:
        return () if isinstance(self.sessions, int) else self.sessions

    @property
    def visits(self) -> int:
        return self.sessions if isinstance(self.sessions, int) else len(self.sessions)

    def _check(self, model: Model) -> None:
        known = model.simulated + model.optional
        named = [*self.spreads, *self.session_spreads, *(name for own in self.shifts.values() for name in own)]
        if unknown := unknown_names(known, named):
            raise ChoicelabError(
                f"{model.name} has no parameter {unknown[0]!r}. It has {', '.join(p.name for p in known)}."
            )
        for p in known:
            if _amount(self.spreads, p) and not any(map(p.answers_to, self.values)):
                raise ChoicelabError(f"{p.name} has a spread, so set its mean too.")

    def _covariates(self, number: int, session: int) -> dict[str, str]:
        place, group = divmod(number, max(len(self.groups), 1))
        covariates = {"group": self.groups[group]} if self.groups else {}
        if self.treatments:
            covariates["treatment"] = self.treatments[(place + session - 1) % len(self.treatments)]
        return covariates

    def _changed(
        self, model: Model, values: Values, levels: Sequence[str], own: np.ndarray, today: np.ndarray
    ) -> Values:
        """`own` and `today` are standard normal, one for each parameter."""
        changed = dict(values)
        for p, lasting, passing in zip(model.simulated + model.optional, own, today):
            change = _amount(self.spreads, p) * lasting + _amount(self.session_spreads, p) * passing
            change += sum(_amount(self.shifts.get(level, {}), p) for level in levels)
            if change:
                changed[p.name] = p.clipped(values.get(p.name, p.middle) + change)
        return changed

    def draw(self, settings: Settings, model: Model, count: int, seed: int, prefix: str = "") -> list[Visit]:
        self._check(model)
        visits, size = [], len(model.simulated + model.optional)
        for number, person in enumerate(draw_people(settings, model, count, seed, self.values, prefix)):
            rng, first = np.random.default_rng([seed, number + 1, 1]), person.identity
            own = rng.standard_normal(size)
            for session in range(1, self.visits + 1):
                covariates, identity = self._covariates(number, session), first
                levels = [*covariates.values(), str(session)]
                values = self._changed(model, person.values, levels, own, rng.standard_normal(size))
                if session > 1 or values != person.values:
                    name = hashlib.sha256(repr((first.session_id, session, values)).encode()).hexdigest()[:12]
                    identity = replace(first, session=session, seed=int(rng.integers(10**9)), session_id=f"id-{name}")
                visits.append(Visit(Person(identity, model, values), covariates))
        return visits


def covariates_of(visits: Sequence[Visit]) -> pd.DataFrame:
    return pd.DataFrame(
        {"participant": person.identity.participant, "session": person.identity.session} | covariates
        for person, covariates in visits
    )


def write_study(task: "Experiment", settings: Settings, visits: Sequence[Visit], out: Path, seed: int) -> list[Path]:
    """The sessions, and a participants.tsv if there is anything to put in it."""
    table, path = covariates_of(visits), out / "participants.tsv"
    if visits[0].covariates and path.exists():
        raise ChoicelabError(f"{path} exists and is never overwritten. Simulate into a new folder.")
    written = write_people(task, settings, [visit.person for visit in visits], out, seed)
    if visits[0].covariates:
        table = table if "treatment" in table else table.drop(columns="session").drop_duplicates()
        table = table.assign(participant="sub-" + table["participant"]).rename(
            columns={"participant": "participant_id"}
        )
        table.to_csv(path, sep="\t", index=False, lineterminator="\n")
    return written
