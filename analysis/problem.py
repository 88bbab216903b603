"""What fitting needs from a task: one participant's data, ready for any of its models."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..models.canoe.declaration import Parameter
from .inference.search import SAME_OPTIMUM_NATS

EFFORTS = ("quick", "standard", "thorough")
Values = dict[str, float]


@dataclass(frozen=True)
class Found:
    """`by_start` is the negative log-likelihood that each independent start reached."""

    values: Values
    nll: float
    by_start: list[float]
    intervals: dict[str, Any] = field(default_factory=dict)

    @property
    def starts_at_best(self) -> int:
        return int((np.array(self.by_start) < self.nll + SAME_OPTIMUM_NATS).sum())

    @property
    def doubt(self) -> float:
        """Nats between the best value and the second-best start: how much a rerun might differ."""
        return max(sorted(self.by_start)[:2][-1] - self.nll, 0.0)


class Problem(ABC):
    likelihood: str
    n_trials: int
    fixed: Mapping[str, float]

    @abstractmethod
    def all_parameters(self, model: Any) -> tuple[Parameter, ...]: ...

    @abstractmethod
    def nll(self, model: Any, values: Mapping[str, float]) -> float: ...

    @abstractmethod
    def solve(self, model: Any, effort: str, seed: int, hints: list[Values]) -> Found: ...

    @abstractmethod
    def content(self) -> Any:
        """All that a fit depends on, for the key under which it is kept."""

    def free(self, model: Any) -> tuple[Parameter, ...]:
        return tuple(p for p in self.all_parameters(model) if p.name not in self.fixed)

    def guess(self, model: Any, simpler: Mapping[str, float]) -> Values:
        """The model's values that come closest to a simpler model's fit."""
        return {
            p.name: float(
                np.clip(simpler.get(p.name, np.mean(p.usual) if p.neutral is None else p.neutral), p.low, p.high)
            )
            for p in self.all_parameters(model)
        }
