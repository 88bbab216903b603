"""What a canoe model is made of: parameters, a threshold shape and a learning rule."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from ...stimuli.errors import ChoicelabError

CONDITIONS = ("easy", "hard")


@dataclass(frozen=True)
class Parameter:
    """A free parameter and its bounds.

    `typical` is the range that simulated people are drawn from. With `each` there is one value for each condition,
    named `…_easy` and `…_hard`. `fine` is the size below which the search is linear and above which it is logarithmic:
    give it for a rate whose useful values are tiny beside its bounds. `neutral` is the value at which the parameter
    has no effect, which lets the search start from a simpler model's fit.
    """

    name: str
    low: float
    high: float
    typical: tuple[float, float] | None = None
    each: bool = False
    fine: float | None = None
    neutral: float | None = None

    def __post_init__(self) -> None:
        if not self.name.isidentifier() or not self.low < self.high:
            raise ChoicelabError(f"Parameter {self.name!r} needs a name that Python accepts and low < high.")

    @property
    def usual(self) -> tuple[float, float]:
        return self.typical or (self.low, self.high)


@dataclass(frozen=True)
class Shape:
    """The threshold within a trial: m(t) = level − (1 − decay(own, t))·drop(own).

    `decay` may read parameters and what `start(own)` put in `state`, but nothing that learning changes.
    """

    parameters: tuple[Parameter, ...] = ()
    decay: Callable[..., float] = lambda own, t: 0.0
    drop: Callable[..., float] = lambda own: 0.0
    start: Callable[..., Any] = lambda own: None
    state: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rule:
    """What a trial teaches: `learn(own, other, trial)` changes `own.level`, the threshold of that trial's condition.

    `own` and `other` hold the parameters and the `state` variables (which start at 0) of this and the other condition.
    `own` also has `error` (observed minus intended threshold), `decay`, `count` (its trials so far, this one included)
    and `switch` (whether the next trial is of the other condition). `trial` is a row of `history.TRIAL`.
    """

    parameters: tuple[Parameter, ...] = ()
    learn: Callable[..., Any] = lambda own, other, trial: None
    state: tuple[str, ...] = ()
    uses_reward: bool = True


SIGMA = Parameter("sigma", 5, 100, (20, 40), each=True, fine=5)
SIGMA_SLOPE = Parameter("sigma_slope", -1, 1, (-0.02, 0.05), each=True, fine=0.2, neutral=0)
HEIGHT = Parameter("height", 10, 300, (80, 180), each=True)
DETECTION = (Parameter("detection_height", 0, 300, (100, 170)), Parameter("detection_deadline", 0, 12, (2, 5)))


@dataclass(frozen=True, eq=False)
class Model:
    """One declaration, from which both likelihoods, the predictions and a simulated participant follow.

    `conditions` says how the participant tells trials apart: by the cue, not at all (one threshold for both), or by
    detecting easy trials from the path. `nests` names the models that are special cases of this one.
    """

    name: str
    shape: Shape = field(default_factory=Shape)
    rule: Rule = field(default_factory=lambda: Rule(uses_reward=False))
    height: Parameter = HEIGHT
    sigma_slope: bool = False
    conditions: Literal["cued", "single", "detected"] = "cued"
    nests: tuple[str, ...] = ()
    source: str = ""  # of a lab's own file
    # Stays the same when the model is sent to a worker, which then compiles it only once.
    token: str = field(init=False, default_factory=lambda: secrets.token_hex(8))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and other.token == self.token

    def __hash__(self) -> int:
        return hash(self.token)

    def __post_init__(self) -> None:
        if self.conditions == "detected" and self.shape.parameters:
            raise ChoicelabError(f"Model {self.name}: detection works with the constant shape only.")
        names = [p.name for p in self.declared]
        if len(set(names)) < len(names):
            raise ChoicelabError(f"Model {self.name} declares a parameter twice: {', '.join(names)}.")

    @cached_property
    def declared(self) -> tuple[Parameter, ...]:
        threshold = (SIGMA, *([SIGMA_SLOPE] if self.sigma_slope else []), self.height, *self.shape.parameters)
        if self.conditions == "single":
            threshold = tuple(replace(p, each=False) for p in threshold)
        return (*threshold, *self.rule.parameters, *(DETECTION if self.conditions == "detected" else ()))

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """The free parameters, with those that differ by condition written out."""
        return by_condition(self.declared)


def by_condition(declared: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
    return tuple(
        replace(p, name=p.name + suffix, each=False)
        for p in declared
        for suffix in ([f"_{condition}" for condition in CONDITIONS] if p.each else [""])
    )
