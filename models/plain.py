"""A model for any task, declared as plain NumPy functions."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Generic, TypeVar

import numpy as np

from ..stimuli.errors import ChoicelabError
from ..stimuli.settings import Settings
from ..stimuli.trial import Response
from .likelihood import Likelihood, Quantity, Surface
from .model import Model
from .parameter import Parameter, Values, by_condition

Shown = TypeVar("Shown")
Columns = Mapping[str, np.ndarray]
Earlier = list[Mapping[str, object]]


@dataclass(frozen=True)
class PlainTrials:
    """One participant's trials in the order played, an array a column."""

    columns: Columns
    counted: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class PlainModel(Model[PlainTrials, Settings], Generic[Shown]):
    """`log_likelihood(trials, values)` gives a number for each trial, from columns such as `trials["rt"]`.

    `respond(stimulus, values, rng, earlier)` draws one response; `earlier` holds the rows played so far.
    `quantities(trials, values)` gives the model's columns of predictions.csv. `conditions` are the endings of the
    parameters that are declared with `each`.
    """

    declared: tuple[Parameter, ...]
    log_likelihood: Callable[[Columns, Values], np.ndarray]
    respond: Callable[[Shown, Values, np.random.Generator, Earlier], Response]
    quantities: Callable[[Columns, Values], dict[Quantity, np.ndarray]] | None = None
    conditions: tuple[str, ...] = ()
    surface: Surface = Surface.ROUGH

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:  # pyright: ignore[reportIncompatibleMethodOverride]
        return by_condition(self.declared, self.conditions)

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
            return self._one_a_trial("its log-likelihood", self.model.log_likelihood(self.columns, dict(values)))

    def quantities(self, values: Mapping[str, float]) -> dict[Quantity, np.ndarray]:
        if self.model.quantities is None:
            return {}
        found = self.model.quantities(self.columns, dict(values))
        return {quantity: self._one_a_trial(quantity.name, column) for quantity, column in found.items()}


@dataclass
class _Participant(Generic[Shown]):
    model: PlainModel[Shown]
    values: Values
    rng: np.random.Generator
    earlier: Earlier = field(default_factory=list)

    def respond(self, stimulus: Shown) -> Response:
        return self.model.respond(stimulus, self.values, self.rng, self.earlier)

    def observe(self, row: Mapping[str, object]) -> None:
        self.earlier.append(row)
