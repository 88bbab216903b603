"""A model's parameters: their bounds, scales and usual values."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from ..stimuli.errors import ChoicelabError

Values = dict[str, float]


@dataclass(frozen=True)
class Parameter:
    """A free parameter and its bounds.

    `fine` sets its scale, asinh(value/fine), which is linear below `fine` and logarithmic above: give it for a rate
    whose useful values are tiny beside its bounds. Its prior, from which searches draw, is uniform on that scale.
    `typical` is the range that simulated people are drawn from. `neutral` is the value at which it has no effect,
    which lets a search start from a simpler model's fit. With `each` there is one value for each condition.

    >>> Parameter("rate", 0, 1, typical=(0.05, 0.2), fine=0.03, neutral=0).middle
    0.125
    """

    name: str
    low: float
    high: float
    typical: tuple[float, float] | None = None
    each: bool = False
    fine: float | None = None
    neutral: float | None = None
    family: str | None = None  # the declared name of one that `by_condition` has written out

    def __post_init__(self) -> None:
        if not self.name.isidentifier() or not self.low < self.high:
            raise ChoicelabError(f"Parameter {self.name!r} needs a name that Python accepts and low < high.")

    @property
    def usual(self) -> tuple[float, float]:
        return self.typical or (self.low, self.high)

    @property
    def middle(self) -> float:
        return sum(self.usual) / 2

    @property
    def unit(self) -> float:
        """A change that is small beside this one is negligible."""
        return self.fine or self.high - self.low

    def to_scale(self, value: float) -> float:
        return math.asinh(value / self.unit)

    def from_scale(self, x: float) -> float:
        """The inverse of `to_scale`, within the bounds."""
        return self.clipped(self.unit * math.sinh(min(max(x, -700), 700)))

    def answers_to(self, name: str) -> bool:
        return name in (self.name, self.family)

    def clipped(self, value: float) -> float:
        return float(min(max(value, self.low), self.high))

    def at_bound(self, value: float) -> bool:
        return min(value - self.low, self.high - value) < 1e-3 * self.unit

    def checked(self, value: float) -> float:
        """The neutral value can be simulated or fixed even where a search keeps away from it."""
        if not (self.low <= value <= self.high or value == self.neutral):
            raise ChoicelabError(f"{self.name} = {value} is outside its range, {self.low:g} to {self.high:g}.")
        return float(value)


def by_condition(declared: Iterable[Parameter], conditions: Sequence[str]) -> tuple[Parameter, ...]:
    """The parameters, with those declared `each` written out as NAME_CONDITION."""
    written: list[Parameter] = []
    for p in declared:
        if not p.each:
            written.append(p)
        elif conditions:
            written += [replace(p, name=f"{p.name}_{condition}", each=False, family=p.name) for condition in conditions]
        else:
            raise ChoicelabError(f"Parameter {p.name} has each=True, but its model names no conditions.")
    return tuple(written)


def of_conditions(parameters: Iterable[Parameter], conditions: Iterable[str]) -> Values:
    """Those that `by_condition` wrote out for these conditions, each with a usual value."""
    endings = list(conditions)
    return {p.name: p.middle for p in parameters if any(p.name == f"{p.family}_{ending}" for ending in endings)}


def values_for(parameters: Sequence[Parameter], given: Mapping[str, float]) -> Values:
    """Those of the given values that belong to these parameters. A declared name stands for every condition's."""
    values = {}
    # A declared name sorts before its conditions' names, so that theirs override it.
    for name in sorted(given):
        values |= {p.name: p.checked(given[name]) for p in parameters if p.answers_to(name)}
    return values


def unknown_names(parameters: Sequence[Parameter], names: Iterable[str]) -> list[str]:
    return [name for name in names if not any(p.answers_to(name) for p in parameters)]
