"""The one interface between models and inference: a model's likelihood on one participant's trials."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum

import numpy as np

from ..stimuli.errors import ChoicelabError
from .parameter import Parameter, Values


class CannotFitError(ChoicelabError):
    """These trials lack something that the model needs. A study goes on without that model, and says so."""


class Surface(Enum):
    """What a search should expect. It sets how many candidates are tried, and how intervals are found."""

    SMOOTH = "one optimum, and nearly quadratic around it"
    ROUGH = "perhaps several optima"
    LAYERED = "smooth in the `costly` parameters, and with those held, rough but cheap in the rest"
    ROUGH_AND_CHEAP = "many optima, and a candidate takes microseconds"


@dataclass(frozen=True)
class Quantity:
    """A column of predictions.csv. Unless it `uses_response`, it follows from earlier trials and the stimulus alone."""

    name: str
    meaning: str
    uses_response: bool = False


class Likelihood(ABC):
    """A subclass needs only `by_trial`. Every other method has a plain default, which it may replace for speed.

    `candidates` is always an array of parameters × candidates, in the order of `parameters`.
    """

    name: str  # only fits under the same name are compared with each other
    method: str  # completes "models were fitted by …"
    caveat = ""  # what a comparison of models under it cannot show
    parameters: tuple[Parameter, ...]
    counted: np.ndarray  # for each trial, whether it adds to the likelihood; the others may still teach the model
    surface = Surface.ROUGH
    costly: tuple[str, ...] = ()  # on a LAYERED surface
    stable = True  # whether a fit must survive the rounding of its estimates
    implied: Mapping[str, float] = {}  # the values of parameters that a user may leave out
    idle: Mapping[str, float] = {}  # those that none of these trials can show, with values to hold them at
    parts = 1  # of `loss`
    allowance = 0.0  # the nats beyond 1.92 at which 95% intervals end, where simulation shows that they need more
    binary = False  # whether a trial has just two outcomes, which makes the expected information known

    @abstractmethod
    def by_trial(self, values: Mapping[str, float]) -> np.ndarray:
        """log P(response | stimulus, earlier trials) on each trial; anything where it is not `counted`."""

    def check(self) -> None:  # noqa: B027
        """Refuse a lab's model whose results cannot be what they should. It is called once, before any fit."""

    def quantities(self, values: Mapping[str, float]) -> dict[Quantity, np.ndarray]:
        """The model's own quantities on each trial."""
        return {}

    def each_trial(self, candidates: np.ndarray) -> np.ndarray:
        """`by_trial`, as trial × candidate."""
        columns = [self.by_trial(self.named(column)) for column in candidates.T]
        return np.reshape(columns, (-1, len(self.counted))).T

    def total(self, candidates: np.ndarray) -> np.ndarray:
        """The log-likelihood of each candidate."""
        return self.each_trial(candidates)[self.counted].sum(axis=0)

    def log_prior(self, candidates: np.ndarray) -> np.ndarray:
        """Each candidate's, on the parameters' scales and up to a constant: flat, unless some are to be kept off."""
        return np.zeros(candidates.shape[1])

    def loss(self, candidates: np.ndarray) -> np.ndarray:
        """What a search minimises, as parts × candidates: −(`total` + `log_prior`), up to a constant.

        Parts are a hint for speed. Where the sum splits, parameters that touch different parts are searched at once.
        """
        return -(self.total(candidates) + self.log_prior(candidates))[None]

    def start_from(self, simpler: Mapping[str, float]) -> Values:
        """The values that come closest to a simpler model's fit."""
        return {
            p.name: p.clipped(
                simpler.get(p.name, simpler.get(p.family or "", p.middle if p.neutral is None else p.neutral))
            )
            for p in self.parameters
        }

    def estimate(self, best: Values, fixed: Mapping[str, float]) -> Values:
        """The estimate to report, given the maximum. They differ only under a loss other than the likelihood."""
        return best

    def hedged(self, values: Mapping[str, float]) -> Values:
        """The values by which to predict new trials: an event that never happened is still possible."""
        return dict(values)

    @property
    def n_trials(self) -> int:
        return int(self.counted.sum())

    def named(self, column: np.ndarray) -> Values:
        return dict(zip((p.name for p in self.parameters), column.tolist()))

    def candidates(self, *values: Mapping[str, float]) -> np.ndarray:
        return np.array([[each[p.name] for each in values] for p in self.parameters], dtype=float)

    def nll(self, values: Mapping[str, float]) -> float:
        return -float(self.total(self.candidates(values))[0])
