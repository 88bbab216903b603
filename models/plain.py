"""A model for a lab's own task, declared as plain NumPy functions."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from ..stimuli.errors import ChoicelabError
from ..stimuli.settings import Settings
from ..stimuli.trial import Response
from .likelihood import Likelihood, Quantity, Surface
from .model import Model
from .parameter import Parameter, Values, by_condition, of_conditions

Shown = TypeVar("Shown")
Earlier = list[Mapping[str, object]]


class Columns(dict[str, np.ndarray]):
    """One participant's trials in the order played, an array a column. `options` are the task's own."""

    options: object = None

    def __missing__(self, name: str) -> np.ndarray:
        raise KeyError(f"there is no column {name}; there are {', '.join(self)}")


@dataclass(frozen=True)
class PlainTrials:
    columns: Columns
    counted: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class PlainModel(Model[PlainTrials, Settings], Generic[Shown]):
    """`log_likelihood(trials, values)` gives a number for each trial, from columns such as `trials["rt"]`.

    `respond(stimulus, values, rng, earlier)` draws one response; `earlier` holds the rows played so far.
    `quantities(trials, values)` gives the model's columns of predictions.csv. `conditions` are the endings of the
    parameters that are declared with `each`.
    """

    parameters: tuple[Parameter, ...]  # pyright: ignore[reportIncompatibleMethodOverride]
    log_likelihood: Callable[[Columns, Values], np.ndarray]
    respond: Callable[[Shown, Values, np.random.Generator, Earlier], Response]
    quantities: Callable[[Columns, Values], dict[Quantity, np.ndarray]] | None = None
    conditions: tuple[str, ...] = ()
    surface: Surface = Surface.ROUGH

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", by_condition(self.parameters, self.conditions))
        super().__post_init__()

    def likelihood(self, data: PlainTrials, named: Collection[str] = ()) -> "PlainLikelihood":
        return PlainLikelihood(self, data)

    def participant(self, values: Mapping[str, float], settings: Settings, rng: np.random.Generator) -> "_Participant":
        return _Participant(self, dict(values), rng)


class PlainLikelihood(Likelihood):
    name = "response"
    method = "maximum likelihood"

    def __init__(self, model: PlainModel, data: PlainTrials) -> None:
        self.model, self.columns, self.counted = model, data.columns, data.counted
        self.parameters, self.surface = model.parameters, model.surface
        # Where the model's conditions are the task's, those that never occur have nothing to show.
        if (played := set(data.columns["condition"]) if model.conditions else set()) <= set(model.conditions):
            self.idle = of_conditions(model.parameters, set(model.conditions) - played)

    def _one_a_trial(self, what: str, result: np.ndarray) -> np.ndarray:
        if np.shape(result) != self.counted.shape:
            raise ChoicelabError(
                f"Model {self.model.name}: {what} must hold one number for each of the {len(self.counted)} trials "
                f"given, but has the shape {np.shape(result)}."
            )
        return np.asarray(result, dtype=float)

    def by_trial(self, values: Mapping[str, float]) -> np.ndarray:
        # A search visits absurd values, and takes an overflow or a NaN there for a bad candidate.
        with np.errstate(all="ignore"):
            result = np.asarray(self.model.log_likelihood(self.columns, dict(values)))
        if result.dtype in (np.float16, np.float32):
            raise ChoicelabError(
                f"Model {self.model.name}: its log-likelihood is {result.dtype}, too coarse to search. Use float64."
            )
        return self._one_a_trial("its log-likelihood", result)

    def quantities(self, values: Mapping[str, float]) -> dict[Quantity, np.ndarray]:
        if self.model.quantities is None:
            return {}
        found = self.model.quantities(self.columns, dict(values))
        if not all(isinstance(quantity, Quantity) for quantity in found):
            raise ChoicelabError(
                f"Model {self.model.name}: each key of its quantities must be a Quantity(name, meaning)."
            )
        return {quantity: self._one_a_trial(quantity.name, column) for quantity, column in found.items()}


@dataclass
class _Participant(Generic[Shown]):
    model: PlainModel[Shown]
    values: Values
    rng: np.random.Generator
    earlier: Earlier = field(default_factory=list)

    def respond(self, stimulus: Shown) -> Response:
        response = self.model.respond(stimulus, self.values, self.rng, self.earlier)
        if not isinstance(response, Response):
            raise ChoicelabError(f"Model {self.model.name}: respond must return a Response, not {response!r}.")
        return response

    def observe(self, row: Mapping[str, object]) -> None:
        self.earlier.append(row)
