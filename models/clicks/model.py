"""A clicks observer: one declaration, from which its likelihood, predictions and simulated participant follow."""

import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...stimuli.clicks import ClicksSettings, ClicksTrial
from ...stimuli.trial import Response, side_name
from ..engine import clip, kernel, log
from ..likelihood import Likelihood, Quantity, Surface
from ..model import Model
from ..parameter import Parameter, Values
from .trains import Trains

LAPSE = Parameter("lapse", 0, 1, (0.02, 0.1))
KAPPA = Parameter("kappa", 0.05, 5, (0.5, 2), fine=0.1)
_P_RIGHT = Quantity("p_right", "The probability of choosing right, lapses included.")
_MEAN = Quantity("accumulator_mean", "The mean of y at the sound's end: in clicks, or for `nonlinear` in log odds.")
_FLOOR = 1e-12
_REMEMBERED = 128  # enough for every evaluation of one step of a search


@dataclass(frozen=True)
class Choices:
    """One participant's trials. `chose_right` may hold another observer's probabilities, to get expected values."""

    trains: Trains
    chose_right: np.ndarray
    counted: np.ndarray
    zero_one: bool = False


def with_lapse(attentive: np.ndarray, lapse: float) -> np.ndarray:
    return lapse / 2 + (1 - lapse) * attentive


@kernel
def log_probability(p_right: np.ndarray, chose_right: np.ndarray) -> np.ndarray:
    result = np.empty(len(p_right))
    for k in range(len(p_right)):
        right, left = log(clip(p_right[k], _FLOOR, 1.0)), log(clip(1 - p_right[k], _FLOOR, 1.0))
        result[k] = left + chose_right[k] * (right - left)
    return result


@dataclass(frozen=True, eq=False, repr=False)
class Observer(Model[Choices, ClicksSettings]):
    """`attentive(trains, values)` is P(y > bias) on each trial. `lapse` is added to the parameters and applied here.

    `accumulator(trains, values)`, if given, is the mean of y for predictions.csv. With `uses_kappa`, the observer gets
    a parameter `kappa` wherever the click rates are unknown.
    """

    parameters: tuple[Parameter, ...]  # pyright: ignore[reportIncompatibleMethodOverride]
    attentive: Callable[[Trains, Mapping[str, float]], np.ndarray]
    accumulator: Callable[[Trains, Mapping[str, float]], np.ndarray] | None = None
    uses_kappa: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", (*(p for p in self.parameters if p != LAPSE), LAPSE))
        super().__post_init__()

    @property
    def optional(self) -> tuple[Parameter, ...]:
        return (KAPPA,) if self.uses_kappa else ()

    def probability(self, trains: Trains, values: Mapping[str, float]) -> np.ndarray:
        return with_lapse(self.attentive(trains, values), values.get("lapse", 0))

    def likelihood(self, data: Choices, named: Collection[str] = ()) -> "ChoiceLikelihood":
        own_kappa = KAPPA.name in named or np.isnan(data.trains.kappa).any()
        parameters = self.parameters + (self.optional if own_kappa else ())
        return (ZeroOneLoss if data.zero_one else ChoiceLikelihood)(self, parameters, data)

    def participant(
        self, values: Mapping[str, float], settings: ClicksSettings, rng: np.random.Generator
    ) -> "_Participant":
        kappas = [math.log(condition.rate_high / condition.rate_low) for condition in settings.conditions]
        usual = float(np.average(kappas, weights=[condition.weight for condition in settings.conditions]))
        return _Participant(self, values, usual, settings.deadline_s, rng)


class ChoiceLikelihood(Likelihood):
    name = "choice"
    method = "maximum likelihood of the choices given every click time"
    surface = Surface.SMOOTH
    binary = True

    def __init__(self, observer: Observer, parameters: tuple[Parameter, ...], data: Choices) -> None:
        self.observer, self.parameters, self.data, self.counted = observer, parameters, data, data.counted
        self.chose_right, self.others = data.chose_right.astype(float), [p.name for p in parameters if p != LAPSE]
        # The costly part does not depend on the lapse rate, and a search asks for each candidate twice.
        self._attentive = lru_cache(_REMEMBERED)(self._attend)

    def _attend(self, *others: float) -> np.ndarray:
        return np.asarray(self.observer.attentive(self.data.trains, dict(zip(self.others, others))), dtype=float)

    def p_right(self, values: Mapping[str, float]) -> np.ndarray:
        return with_lapse(self._attentive(*[values[name] for name in self.others]), values["lapse"])

    def by_trial(self, values: Mapping[str, float]) -> np.ndarray:
        return log_probability(self.p_right(values), self.chose_right)

    def quantities(self, values: Mapping[str, float]) -> dict[Quantity, np.ndarray]:
        found = {_P_RIGHT: self.p_right(values)}
        if self.observer.accumulator:
            found[_MEAN] = self.observer.accumulator(self.data.trains, values)
        return found


def discount_grid(observer: Observer) -> np.ndarray:
    """The paper's: 200 hazard rates up to 10, or 800 linear discounts up to 40."""
    return np.linspace(0, 10, 200) if observer.name == "nonlinear" else np.linspace(0, 40, 800)


class ZeroOneLoss(ChoiceLikelihood):
    """The discount that agrees with most choices, with the other parameters at the likelihood's maximum."""

    name = "zero-one"
    method = "a 0/1 loss for the discount, which is biased low"

    def estimate(self, best: Values, fixed: Mapping[str, float]) -> Values:
        if "discount" in fixed or "discount" not in best:
            return best
        grid = discount_grid(self.observer)
        agreement = [np.exp(self.by_trial(best | {"discount": d}))[self.counted].mean() for d in grid]
        return best | {"discount": float(grid[np.argmax(agreement)])}


@dataclass(frozen=True)
class _Participant:
    observer: Observer
    values: Mapping[str, float]
    kappa: float  # one for all conditions, since nothing says which is playing
    deadline_s: float
    rng: np.random.Generator

    def respond(self, trial: ClicksTrial) -> Response:
        trains = Trains.of([trial.left], [trial.right], [trial.duration], self.kappa)
        right = self.rng.random() < self.observer.probability(trains, self.values)[0]
        # The observers say nothing about response times.
        return Response(side_name(right), min(self.rng.uniform(0.25, 0.5), self.deadline_s / 2))

    def observe(self, row: Mapping[str, object]) -> None:
        """No observer learns."""
