"""The parts of a canoe model: a threshold's shape within a trial, and the rule by which it is learned."""

from collections.abc import Callable
from dataclasses import dataclass

from ..engine import Record
from ..likelihood import Quantity
from ..parameter import Parameter

CONDITIONS = ("easy", "hard")

SIGMA = Parameter("sigma", 5, 100, (20, 40), each=True, fine=5)
SIGMA_SLOPE = Parameter("sigma_slope", -1, 1, (-0.02, 0.05), each=True, fine=0.2, neutral=0)
HEIGHT = Parameter("height", 10, 300, (80, 180), each=True)


@dataclass(frozen=True)
class Shape:
    """The threshold within a trial: m(t) = level − (1 − decay(own, t))·drop(own).

    `decay` may read parameters and what `start(own)` put in `state`, but nothing that learning changes.
    """

    parameters: tuple[Parameter, ...] = ()
    decay: Callable[[Record, float], float] = lambda own, t: 0.0
    drop: Callable[[Record], float] = lambda own: 0.0
    start: Callable[[Record], object] = lambda own: None
    state: tuple[str, ...] = ()


@dataclass(frozen=True)
class Rule:
    """What a trial teaches: `learn(own, other, trial)` changes `own.level`, the threshold of that trial's condition.

    `own` and `other` hold the parameters and the `state` variables (which start at 0) of this and the other condition.
    `own` also has `error` (observed minus intended threshold), `decay`, `count` (its trials so far, this one included)
    and `switch` (whether the next trial is of the other condition). `trial` is a row of `history.TRIAL`.

    Each of `quantities` names a field of `own` for predictions.csv. It is read before the trial or, if it
    `uses_response`, after `learn`. `family` is its answer to the question `rule`: by default `blind` if it uses no
    reward, and otherwise its model's name.
    """

    parameters: tuple[Parameter, ...] = ()
    learn: Callable[[Record, Record, Record], object] = lambda own, other, trial: None
    state: tuple[str, ...] = ()
    uses_reward: bool = True
    family: str = ""
    quantities: tuple[Quantity, ...] = ()
