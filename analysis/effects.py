"""`--effects` and `--by`: which covariates each parameter of a hierarchy is regressed on."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..models.parameter import Parameter
from ..stimuli.errors import ChoicelabError
from .inference.hierarchy.effects import INTERCEPT, Terms
from .inference.regression import design_of, redundant_term

FEWEST_PEOPLE = 5  # for a hierarchy
_SPARE_PEOPLE = 3  # beyond the number of terms


@dataclass(frozen=True)
class Effect:
    parameter: str
    terms: str

    @classmethod
    def parse(cls, formula: str) -> "Effect":
        parameter, _, terms = (part.strip() for part in formula.partition("~"))
        if not (parameter.isidentifier() and terms) or "~" in terms:
            raise ChoicelabError(
                f'--effects takes one parameter and its terms, as in "height ~ group"; not {formula!r}.'
            )
        if "|" in terms:
            raise ChoicelabError(
                f"Leave the terms with | out of {formula!r}. People's own deviations are added for you."
            )
        return cls(parameter, terms)

    def __str__(self) -> str:
        return f"{self.parameter} ~ {self.terms}"

    def columns(self, trials: pd.DataFrame) -> list[str]:
        return [name for name in trials if re.search(rf"(?<![\w.]){re.escape(name)}(?![\w(])", self.terms)]


def varying_within(trials: pd.DataFrame, columns: Sequence[str], keys: Sequence[str]) -> list[str]:
    """Those of the columns that change among trials with the same keys."""
    return [name for name in columns if trials.groupby(list(keys))[name].nunique(dropna=False).max() > 1]


def split_by(trials: pd.DataFrame, effects: Sequence[Effect], by: str | None) -> str | None:
    """The column whose levels get parameters of their own: `by`, or the session if an effect changes between them."""
    named = list(dict.fromkeys(name for effect in effects for name in effect.columns(trials)))
    if not by and varying_within(trials, named, ["participant"]):
        by = "session"
    if by and (changing := varying_within(trials, named, ["participant", by])):
        raise ChoicelabError(
            f"--effects: {changing[0]} changes within a participant's {by}, which has one set of parameters. "
            f"Use --by {changing[0]} to fit its levels apart."
        )
    return by


def why_untested(units: pd.DataFrame, by: str) -> str:
    """Why the levels of a column cannot be compared; nothing if they can. `units` has a row for each."""
    people = units.groupby(by)["participant"].nunique()
    if len(people) < 2:
        return "it has only one level"
    if people.min() < 2:
        return "a level has only one person"
    return "there are too few people" if len(units) < len(people) + _SPARE_PEOPLE else ""


def _terms(units: pd.DataFrame, formula: str, bearing: np.ndarray) -> Terms | None:
    """None if the units that bear on the parameter cannot tell the terms apart."""
    design = design_of(formula, units)
    if len(design) < len(units) or not np.isfinite(design.to_numpy()).all():
        raise ChoicelabError(f"--effects: {formula!r} is not a finite number for everyone.")
    columns = design.to_numpy()
    if bearing.sum() < columns.shape[1] + _SPARE_PEOPLE or redundant_term(design[bearing]):
        return None
    return Terms([name.replace("Intercept", INTERCEPT) for name in design.columns], columns)


def terms_of(
    parameters: Sequence[Parameter],
    units: pd.DataFrame,
    effects: Sequence[Effect],
    by: str | None,
    idle: Mapping[str, Collection[int]],
) -> list[Terms]:
    """Each parameter's: those of its effects, or else the levels of `by`. `idle` has the units that cannot show it."""
    found = []
    for p in parameters:
        bearing = ~np.isin(np.arange(len(units)), list(idle.get(p.name, ())))
        terms = None
        if formula := " + ".join(effect.terms for effect in effects if p.answers_to(effect.parameter)):
            terms = _terms(units, formula, bearing)
            if same := [name for name in Effect(p.name, formula).columns(units) if units[name].nunique() < 2]:
                raise ChoicelabError(f"--effects: {same[0]} is the same for everyone here, so it can have no effect.")
            if terms is None and bearing.any():
                term = redundant_term(design_of(formula, units)[bearing])
                raise ChoicelabError(
                    f"--effects: {p.name} ~ {formula} needs terms that vary apart from each other, and at least "
                    f"{_SPARE_PEOPLE} more people than terms." + (f" {term} does not." if term else "")
                )
        elif by and not why_untested(units, by):
            terms = _terms(pd.DataFrame({"level": pd.Categorical(units[by])}), "level", bearing)
            if terms:
                terms = Terms([name.replace("level", by, 1) for name in terms.names], terms.columns)
        found.append(terms or Terms.constant(len(units)))
    return found
