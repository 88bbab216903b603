"""What a model of any task provides: its parameters, its likelihood and a simulated participant."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar, Generic, Protocol, SupportsIndex, TypeVar

import numpy as np

from ..stimuli.errors import ChoicelabError
from ..stimuli.settings import Settings
from ..stimuli.trial import Response
from .likelihood import Likelihood
from .parameter import Parameter, Values, unknown_names, values_for

Data = TypeVar("Data")  # one participant's trials, in the form that a task's models read
Shown = TypeVar("Shown", contravariant=True)  # a task's stimulus
TaskSettings = TypeVar("TaskSettings", bound=Settings)


class Participant(Protocol[Shown]):
    """A model that plays. Each trial is one call of `respond` and then one of `observe`."""

    def respond(self, stimulus: Shown, /) -> Response: ...

    def observe(self, row: Mapping[str, object], /) -> None: ...


@dataclass(frozen=True, eq=False, repr=False)
class Model(ABC, Generic[Data, TaskSettings]):
    """`nests` names the models that are special cases of this one. Its search starts from their fits."""

    name: str
    nests: tuple[str, ...] = field(default=(), kw_only=True)
    source: str = field(default="", kw_only=True)  # the SHA-256 of a lab's own file
    # It stays the same when the model is sent to a worker, which then compiles the model only once.
    token: str = field(init=False, default_factory=lambda: secrets.token_hex(8))

    carries_over: ClassVar[bool] = True  # whether what it learns lasts into a person's next session

    def __post_init__(self) -> None:
        if isinstance(self.nests, str):
            raise ChoicelabError(
                f"Model {self.name}: nests must be a tuple. One name needs a comma: ({self.nests!r},)."
            )
        names = [p.name for p in self.parameters]
        if len(set(names)) < len(names):
            raise ChoicelabError(f"Model {self.name} declares a parameter twice: {', '.join(names)}.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and other.token == self.token

    def __hash__(self) -> int:
        return hash(self.token)

    def __repr__(self) -> str:
        return f"<model {self.name}>"

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        """Ours go to a worker by name, so that it finds their compiled code on disk."""
        return (_built_in_model, (type(self), self.name)) if self.built_in else super().__reduce_ex__(protocol)

    if TYPE_CHECKING:  # a subclass has it as a field or as a property

        @property
        def parameters(self) -> tuple[Parameter, ...]:
            """The model's own. A likelihood may add to them."""
            ...

    @abstractmethod
    def likelihood(self, data: Data, named: Collection[str] = ()) -> Likelihood:
        """`named` are the parameters that the user gave values to, since an `optional` one exists only then."""

    @abstractmethod
    def participant(self, values: Mapping[str, float], settings: TaskSettings, rng: np.random.Generator) -> Participant:
        """A simulated person who has done no trial yet."""

    @property
    def simulated(self) -> tuple[Parameter, ...]:
        """All that a simulated person has."""
        return self.parameters

    @property
    def optional(self) -> tuple[Parameter, ...]:
        """What a simulated person has only if it is given."""
        return ()

    @property
    def assumed(self) -> Values:
        """Values for those of `simulated` that a fit may say nothing about."""
        return {}

    @property
    def built_in(self) -> bool:
        """Only then is it certain which code the model runs, so that its name can stand for it in a cache."""
        return self.token == self.name

    def variant(self, name: str) -> "Model":
        """What a user means by MODEL+NAME."""
        raise ChoicelabError(f"Model {self.name} has no variant +{name}.")

    def draw_values(self, rng: np.random.Generator, given: Mapping[str, float]) -> Values:
        """A simulated person: `given`, and the rest drawn from the parameters' typical ranges."""
        known = self.simulated + self.optional
        if unknown := unknown_names(known, given):
            names = ", ".join(p.name for p in known)
            raise ChoicelabError(f"{self.name} has no parameter {unknown[0]!r}. It has {names}.")
        return {p.name: float(rng.uniform(*p.usual)) for p in self.simulated} | values_for(known, given)

    def playable(self, estimates: Mapping[str, float]) -> Values:
        """A fit's estimates, with all else that its simulated participant needs."""
        return {p.name: p.middle for p in self.simulated} | self.assumed | dict(estimates)


AnyModel = TypeVar("AnyModel", bound=Model)
_BUILT_IN: dict[tuple[type, str], Model] = {}


def _built_in_model(kind: type, name: str) -> Model:
    """Unpickling `kind` has imported its package, and with it the models."""
    return _BUILT_IN[kind, name]


def built_in(*models: AnyModel) -> dict[str, AnyModel]:
    """Mark models as ours, and give them by name."""
    for model in models:
        object.__setattr__(model, "token", model.name)
        _BUILT_IN[type(model), model.name] = model
    return {model.name: model for model in models}
