"""One participant's data, ready for any of the task's models."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ..models.likelihood import Likelihood
from ..models.model import Model
from ..models.parameter import Parameter, Values
from .inference.intervals import Interval, intervals
from .inference.maximum import Fit, maximise


@dataclass(frozen=True)
class Problem:
    data: Any
    likelihood: str
    fixed: Mapping[str, float]

    def __post_init__(self) -> None:
        object.__setattr__(self, "content", pickle.dumps(self.data))

    def of(self, model: Model) -> Likelihood:
        return model.likelihood(self.data, self.fixed)

    def free(self, model: Model) -> tuple[Parameter, ...]:
        return tuple(p for p in self.of(model).parameters if p.name not in self.fixed)

    def solve(self, model: Model, effort: str, seed: int, hints: list[Values]) -> Fit:
        return maximise(self.of(model), self.fixed, effort, seed, hints)

    def intervals(self, model: Model, values: Values) -> dict[str, Interval]:
        return intervals(self.of(model), values, self.fixed)

    def quantity(self, model: Model, values: Values, name: str) -> Any:
        return next(column for q, column in self.of(model).quantities(values).items() if q.name == name)
