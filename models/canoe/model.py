"""A canoe model: one declaration, from which both likelihoods, the predictions and a simulated participant follow."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np

from ...stimuli.canoe import CanoeSettings
from ...stimuli.errors import ChoicelabError
from ..likelihood import CannotFitError
from ..model import Model
from ..parameter import Parameter, Values, by_condition, values_for
from .declaration import CONDITIONS, HEIGHT, SIGMA, SIGMA_SLOPE, Rule, Shape
from .detection import DETECTION
from .first_passage import FirstPassage, neutral_terms, terms_of
from .history import History
from .likelihood import CanoeLikelihood
from .participant import WANDER, CanoeParticipant
from .position import Position

BLIND = "blind"
NONDECISION_S = 0.25  # assumed wherever none was fitted


@dataclass(frozen=True, eq=False, repr=False)
class CanoeModel(Model[History, CanoeSettings]):
    """`conditions` says how the participant tells trials apart: by the cue, not at all (one threshold for both), or by
    detecting easy trials from the path.

    >>> [p.name for p in CanoeModel("mine").parameters]
    ['sigma_easy', 'sigma_hard', 'height_easy', 'height_hard']
    """

    shape: Shape = field(default_factory=Shape)
    rule: Rule = field(default_factory=lambda: Rule(uses_reward=False))
    height: Parameter = HEIGHT
    sigma_slope: bool = False
    conditions: Literal["cued", "single", "detected"] = "cued"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.detects and self.shape.parameters:
            raise ChoicelabError(f"Model {self.name}: detection works with the constant shape only.")

    @property
    def detects(self) -> bool:
        return self.conditions == "detected"

    @property
    def learns(self) -> bool:
        """Whether anything carries over from one trial to the next."""
        return self.sigma_slope or self.rule.learn is not Rule.learn

    @property
    def rule_family(self) -> str:
        return self.rule.family or (self.name if self.rule.uses_reward else BLIND)

    @property
    def is_control(self) -> bool:
        """Whether its threshold moves from trial to trial, but blind to reward."""
        return bool(self.rule.parameters) and not self.rule.uses_reward

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:  # pyright: ignore[reportIncompatibleMethodOverride]
        noise = (SIGMA, SIGMA_SLOPE) if self.sigma_slope else (SIGMA,)
        threshold = (*noise, self.height, *self.shape.parameters)
        if self.conditions == "single":
            threshold = tuple(replace(p, each=False) for p in threshold)
        return by_condition((*threshold, *self.rule.parameters, *(DETECTION if self.detects else ())), CONDITIONS)

    @property
    def simulated(self) -> tuple[Parameter, ...]:
        return (*self.parameters, *terms_of(self), WANDER)

    @property
    def assumed(self) -> Values:
        return neutral_terms(self) | {"nondecision": NONDECISION_S, "nondecision_spread": 0.25, "lapse": 0.0}

    def draw_values(self, rng: np.random.Generator, given: Mapping[str, float]) -> Values:
        """Someone whose threshold is given in full has no habits but those given."""
        if len(values_for(self.parameters, given)) == len(self.parameters):
            given = neutral_terms(self) | dict(given)
        return super().draw_values(rng, given)

    def likelihood(self, data: History, named: Collection[str] = ()) -> CanoeLikelihood:
        known, first_passage = data.paths.known if data.paths else np.zeros(1, bool), data.method == "first-passage"
        # A path can be summed out, unless a reward must go to the state that it led to.
        enough = (known.any() or not self.rule.uses_reward) if first_passage else known.all()
        if self.detects and not enough:
            raise CannotFitError(
                f"{self.name} cannot be fitted: it needs the canoe's path on each trial, which these files lack."
            )
        return FirstPassage(self, data) if first_passage else Position(self, data)

    def participant(
        self, values: Mapping[str, float], settings: CanoeSettings, rng: np.random.Generator
    ) -> CanoeParticipant:
        return CanoeParticipant(self, values, settings, rng)
