"""A clicks observer: one declaration, from which its likelihood, predictions and simulated participant follow."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import numpy as np

from ...stimuli.clicks import ClicksSettings
from ...stimuli.errors import ChoicelabError
from ..engine import clip, kernel, log
from ..likelihood import Likelihood, Quantity, Surface
from ..model import Model
from ..parameter import Parameter, Values
from .participant import ClicksParticipant
from .trains import Trains

LAPSE = Parameter("lapse", 0, 1, (0.02, 0.1))
KAPPA = Parameter("kappa", 0.05, 5, (0.5, 2), fine=0.1)
TUNING = Parameter("tuning", -20, 50, (0, 1), fine=1, neutral=0)
HISTORY = (
    Parameter("last_choice", -5, 5, (-0.5, 0.5), neutral=0),
    Parameter("last_correct", -5, 5, (-0.5, 0.5), neutral=0),
)
_P_RIGHT = Quantity("p_right", "The probability of choosing right, lapses included.")
_MEAN = Quantity("accumulator_mean", "The mean of y at the sound's end: in clicks, or for `nonlinear` in log odds.")
_FLOOR = 1e-12
_REMEMBERED = 128  # enough for every evaluation of one step of a search
Equation = Callable[[Trains, Mapping[str, float]], np.ndarray]


@dataclass(frozen=True)
class Choices:
    """One participant's trials. `chose_right` may hold another observer's probabilities, to get expected values."""

    trains: Trains
    chose_right: np.ndarray
    counted: np.ndarray
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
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
    a parameter `kappa` wherever the click rates are unknown. With `uses_columns`, it is always given a participant's
    trials from the first, in order, and `trains.columns`.
    """

    parameters: tuple[Parameter, ...]  # pyright: ignore[reportIncompatibleMethodOverride]
    attentive: Equation
    accumulator: Equation | None = None
    uses_kappa: bool = False
    uses_columns: bool = False
    carries_over = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", (*(p for p in self.parameters if p != LAPSE), LAPSE))
        super().__post_init__()

    @cached_property
    def has_history(self) -> bool:
        return HISTORY[0] in self.parameters

    @cached_property
    def can_tune(self) -> bool:
        names = [p.name for p in self.parameters]
        return "discount" in names and TUNING.name not in names

    @cached_property
    def discount(self) -> Parameter:
        return next(p for p in self.parameters if p.name == "discount")

    @property
    def optional(self) -> tuple[Parameter, ...]:
        return tuple(p for p, has in ((KAPPA, self.uses_kappa), (TUNING, self.can_tune)) if has)

    def variant(self, name: str) -> "Observer":
        """`history` leans towards the side that was last chosen, and the side that was last correct."""
        if name != "history":
            raise ChoicelabError(f"An observer has no variant +{name}. There is only +history.")
        nests = (self.name, *(f"{simpler}+{name}" for simpler in self.nests)) if self.built_in else self.nests
        return replace(self, name=f"{self.name}+{name}", parameters=self.parameters + HISTORY, nests=nests)

    def probability(self, trains: Trains, values: Mapping[str, float]) -> np.ndarray:
        """P(right) on trials that stand alone, with no history and no tuning."""
        return with_lapse(self.attentive(trains, values), values.get("lapse", 0))

    def likelihood(self, data: Choices, named: Collection[str] = ()) -> "ChoiceLikelihood":
        shown = {
            KAPPA: np.isnan(data.trains.kappa).any(),
            TUNING: np.isfinite(data.columns.get("hazard_offset", np.nan)).any(),
        }
        parameters = self.parameters + tuple(p for p in self.optional if shown[p] or p.name in named)
        return (ZeroOneLoss if data.zero_one else ChoiceLikelihood)(self, parameters, data)

    def participant(
        self, values: Mapping[str, float], settings: ClicksSettings, rng: np.random.Generator
    ) -> ClicksParticipant:
        def p_right(trains: Trains, columns: Mapping[str, np.ndarray]) -> np.ndarray:
            unanswered = np.zeros(len(trains.duration), bool)
            parameters = self.parameters + tuple(p for p in self.optional if p.name in values)
            return ChoiceLikelihood(self, parameters, Choices(trains, unanswered, unanswered, columns)).p_right(values)

        return ClicksParticipant(p_right, settings, rng, remembers=self.uses_columns)


class ChoiceLikelihood(Likelihood):
    name = "choice"
    method = "maximum likelihood of the choices given every click time"
    surface = Surface.SMOOTH
    binary = True

    def __init__(self, observer: Observer, parameters: tuple[Parameter, ...], data: Choices) -> None:
        self.observer, self.parameters, self.data, self.counted = observer, parameters, data, data.counted
        self.allowance = max(len(parameters) - 2, 0) / 10  # a session holds few errors for each parameter
        self.chose_right = data.chose_right.astype(float)
        self.trains = replace(data.trains, columns=data.columns) if observer.uses_columns else data.trains
        self.tuned = observer.can_tune and TUNING in parameters
        if self.tuned:
            self.offsets = np.nan_to_num(data.columns.get("hazard_offset", np.zeros(len(data.counted))))
            self.implied = {TUNING.name: 0.0}
            self.idle = {} if np.ptp(self.offsets) else self.implied
        # The costly part depends on neither history nor lapses, and a search asks for each candidate twice.
        self._costly_names = [p.name for p in parameters if p not in (LAPSE, *HISTORY)]
        self._attentive = lru_cache(_REMEMBERED)(self._attend)

    @cached_property
    def _by_hazard(self) -> list[tuple[float, np.ndarray, Trains]]:
        masks = {offset: self.offsets == offset for offset in np.unique(self.offsets).tolist()}
        return [(offset, mask, self.trains.only(mask)) for offset, mask in masks.items()]

    def _solved(self, equation: Equation, values: Mapping[str, float]) -> np.ndarray:
        """A block's discount is `discount` + `tuning`·(its hazard rate − the mean of the blocks' hazard rates)."""
        values = dict(values)
        if not (tuning := values.pop(TUNING.name) if self.tuned else 0):
            return np.asarray(equation(self.trains, values), dtype=float)
        result, discount = np.empty(len(self.counted)), self.observer.discount
        for offset, mask, trains in self._by_hazard:
            own = {**values, discount.name: discount.clipped(values[discount.name] + tuning * offset)}
            result[mask] = (
                np.asarray(equation(self.trains, own))[mask] if self.observer.uses_columns else equation(trains, own)
            )
        return result

    def check(self) -> None:
        usual = {p.name: p.middle for p in self.parameters} | {p.name: p.usual[1] for p in self.observer.parameters}
        right, name = self._attend(*[usual[name] for name in self._costly_names]), self.observer.name
        if right.shape != self.counted.shape or (np.abs(right[self.counted] - 0.5) > 0.501).any():
            raise ChoicelabError(f"Observer {name} must give P(right), from 0 to 1, for each of the trials.")

    def _attend(self, *costly: float) -> np.ndarray:
        return self._solved(self.observer.attentive, dict(zip(self._costly_names, costly)))

    def p_right(self, values: Mapping[str, float]) -> np.ndarray:
        """History adds to the log odds of an attentive choice."""
        attentive = self._attentive(*[values[name] for name in self._costly_names])
        if self.observer.has_history:
            raised = attentive * np.exp(sum(values[p.name] * self.data.columns[p.name] for p in HISTORY))
            attentive = raised / (raised + 1 - attentive)
        return with_lapse(attentive, values["lapse"])

    def by_trial(self, values: Mapping[str, float]) -> np.ndarray:
        return log_probability(self.p_right(values), self.chose_right)

    def quantities(self, values: Mapping[str, float]) -> dict[Quantity, np.ndarray]:
        found = {_P_RIGHT: self.p_right(values)}
        if self.observer.accumulator:
            found[_MEAN] = self._solved(self.observer.accumulator, values)
        return found


def discount_grid(observer: Observer) -> np.ndarray:
    """The paper's: 200 hazard rates up to 10, or 800 linear discounts up to 40."""
    return np.linspace(0, 10, 200) if observer.name.partition("+")[0] == "nonlinear" else np.linspace(0, 40, 800)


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
