"""A formula's terms in words. What a coefficient means depends on the other terms, and so do its words."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from ..output.words import figure, interval, level_names, level_of, listing
from ..task import Words

_FACTORS = re.compile(r":(?![^\[]*\])(?![^(]*\))")
_CODED = re.compile(r"(?P<variable>.+?)\[(?P<contrast>T\.)?(?P<level>.*)\]", re.DOTALL)
_USUAL = {"block": Words("block", "with each block", "at the outset")}


@dataclass(frozen=True)
class _Factor:
    variable: str  # as the formula has it
    words: Words
    selects: bool = False  # it only picks one level's trials out, and compares nothing
    plain: bool = True  # and not a function of a column


class Phrasing:
    """For the terms of one regression, or of one parameter's effects."""

    def __init__(self, terms: Sequence[str], trials: pd.DataFrame, wording: Mapping[str, str | Words]) -> None:
        self.trials, self.wording, self.all = trials, {**_USUAL, **wording}, list(terms)
        self.terms = {term: list(map(self._factor, _FACTORS.split(term))) for term in terms if term != "intercept"}

    def _words(self, column: str) -> Words:
        name = column.replace("_", " ")
        given = self.wording.get(column, f"with each unit of {name}")
        return given if isinstance(given, Words) else Words(name, given, f"where {name} is 0")

    def _levels(self, variable: str, column: str, level: str) -> tuple[str, str]:
        """The names of this level, and of the one that has no term of its own."""
        names = {str(value): name for value, name in level_names(self.trials[column]).items()}
        parts = [_CODED.fullmatch(part) for term in self.all for part in _FACTORS.split(term)]
        coded = {part["level"] for part in parts if part and part["contrast"] and part["variable"] == variable}
        return names.get(level, level), next((name for value, name in names.items() if value not in coded), "")

    def _factor(self, text: str) -> _Factor:
        coded = _CODED.fullmatch(text)
        variable = coded["variable"] if coded else text
        column = re.sub(r"^C\((\w+)(, *Treatment.*)?\)$", r"\1", variable)
        if column not in self.trials:
            nouns = [
                self._words(name).noun
                for name in self.trials
                if re.search(rf"(?<![\w.]){re.escape(name)}(?![\w(])", variable)
            ]
            noun = f"a function of {listing(nouns)}"
            return _Factor(variable, Words(noun, f"with {noun}", f"where {noun} is 0"), plain=False)
        words = self._words(column)
        if not coded:
            return _Factor(variable, words)
        level, reference = self._levels(variable, column, coded["level"])
        if not coded["contrast"]:
            return _Factor(variable, Words(words.noun, f"in {level_of(words.noun, level)}", ""), selects=True)
        level, reference = (f"in {level_of(words.noun, name)}" for name in (level, reference))
        return _Factor(variable, Words(words.noun, f"{level} than {reference}", reference))

    def nouns(self, terms: Sequence[str]) -> list[str]:
        """Each term as a thing that can have an effect."""
        named = [list(dict.fromkeys(factor.words.noun for factor in self.terms[term])) for term in terms]
        return list(dict.fromkeys(own[0] if len(own) == 1 else " × ".join(own) for own in named))

    def _where(self, term: str) -> list[str]:
        """A term that a longer one contains holds only where that one's other factors are at their reference."""
        own = {factor.variable for factor in self.terms[term]}
        places = [factor.words.change for factor in self.terms[term] if factor.selects]
        for factors in self.terms.values():
            others = [factor for factor in factors if factor.variable not in own]
            if own < {factor.variable for factor in factors} and not any(factor.selects for factor in others):
                places += [factor.words.reference for factor in others]
        return list(dict.fromkeys(places))

    def qualified(self, term: str) -> str:
        """Its noun, and where it holds."""
        where = self._where(term)
        return self.nouns([term])[0] + (f" ({', '.join(where)})" if where else "")

    def baseline(self) -> str:
        """Where the intercept holds."""
        return listing(
            dict.fromkeys(f.words.reference for factors in self.terms.values() for f in factors if not f.selects)
        )

    def _held_equal(self, term: str) -> list[str]:
        """The nouns of the variables that it has no term with."""
        own = {factor.variable for factor in self.terms[term]}
        together = {
            f.variable for factors in self.terms.values() if own & {f.variable for f in factors} for f in factors
        }
        return list(
            dict.fromkeys(
                f.words.noun for factors in self.terms.values() for f in factors if f.variable not in together
            )
        )

    def stands_alone(self, term: str) -> bool:
        return len(self.terms[term]) == 1 and not self._where(term)

    def other_things_equal(self, term: str) -> str:
        return f", at the same {listing(others)}" if (others := self._held_equal(term)) else ""

    def _compares(self, term: str) -> bool:
        """Whether its claim says "higher" or "lower", and so gives its size without a sign."""
        factors = [f for f in self.terms[term] if not f.selects]
        return len(factors) in (1, 2) and all(factor.plain for factor in factors)

    def limits(self, term: str, estimate: float, low: float, high: float) -> str:
        """The interval of the number that `claim` states."""
        return interval(-high, -low) if estimate < 0 and self._compares(term) else interval(low, high)

    def claim(
        self, term: str, subject: str, estimate: float, unit: str = "", verb: str = "is", sized: bool = True
    ) -> str:
        """Such as: threshold is 3 px lower with each block, in easy trials."""
        factors, where = (
            [f for f in self.terms[term] if not f.selects],
            "".join(f", {place}" for place in self._where(term)),
        )
        amount = f"{figure(abs(estimate))}{unit} " if sized else ""
        size = f"{verb} {amount}{'higher' if estimate > 0 else 'lower'}"
        if not factors:
            return f"{subject} {verb} {figure(estimate)}{unit}{where}"
        if not self._compares(term):
            return f"the coefficient of {subject} on {self.nouns([term])[0]} {verb} {figure(estimate)}{where}"
        if len(factors) == 1:
            return f"{subject} {size} {factors[0].words.change}{where}"
        first, second = sorted(factors, key=lambda factor: " than " in factor.words.change)
        if " than " not in first.words.change:
            return f"the change in {subject} {first.words.change} {size} {second.words.change}{where}"
        return f"the effect of {first.words.noun} on {subject} {size} {second.words.change}{where}"
