"""A model's threshold from trial to trial: the equations that both likelihoods and the simulated participant share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from ..engine import LANES, Consult, Learner, Observe, Record, Walk, clip, inline, lane_type
from ..parameter import Parameter
from .declaration import CONDITIONS
from .history import TRIAL
from .weighing import NORMAL

if TYPE_CHECKING:
    from .model import CanoeModel

# What is known of one candidate on one trial.
STEP = lane_type(
    (
        "state",  # under detection: 1 if the trial is taken for hard
        "level",  # ψ
        "drop",
        "sigma",
        "other_level",  # under detection: those of the other state
        "other_sigma",
        "residual",  # how far the trial's own threshold lay from the model's
        "other_residual",
        "likelihood",
        "exponent",  # the engine's
        "scale",
    )
)


@inline
def threshold_noise(own: Record) -> float:
    """σ = clip(sigma − sigma_slope·j, 5, 100)"""
    return clip(own.sigma - own.sigma_slope * own.count, 5.0, 100.0)


@dataclass(frozen=True)
class Reading:
    """How a likelihood reads a threshold off a response.

    `observe` sets `step.residual` and `own.error`, and with `infers_both` also the `other.error` of a detection.
    """

    moment: Callable[[Record, Record], float]  # (own, trial): the time at which it is read
    observe: Observe
    consult: Consult = lambda table, k, steps, row, n, work: None
    parameters: tuple[Parameter, ...] = ()  # that it reads from `own`; they follow the model's
    infers_both: bool = False


@cache
def walk_of(model: "CanoeModel", reading: Reading) -> Walk:
    """The compiled walk of a model's parameters, in their order, through the trials."""
    start_shape, decay, drop = inline(model.shape.start), inline(model.shape.decay), inline(model.shape.drop)
    rule, moment = inline(model.rule.learn), inline(reading.moment)
    one_threshold, detects = model.conditions == "single", model.detects

    # Nobody can know which state a detection ended in. A reward goes to one, but each can drift by its share of e.
    both_learn = reading.infers_both and model.detects and not model.rule.uses_reward

    def start(own: Record) -> None:
        own.level = own.height
        start_shape(own)

    def fall(own: Record, t: float) -> float:
        """m(t) = level − fall(t)"""
        return (1 - decay(own, t)) * drop(own)

    def prepare(own: Record, other: Record, trial: Record, step: Record) -> None:
        own.decay = decay(own, moment(own, trial))
        step.level, step.drop, step.sigma = own.level, drop(own), threshold_noise(own)
        if detects:
            step.other_level, step.other_sigma = other.level, threshold_noise(other)

    def learn(own: Record, other: Record, trial: Record) -> None:
        rule(own, other, trial)
        if both_learn:
            rule(other, own, trial)
        if one_threshold:
            other.level, other.count = own.level, own.count

    parameters = model.parameters + reading.parameters
    declared = [p.family or p.name for p in parameters]
    fields = ("level", "error", "decay", "sigma_slope", *declared, *model.shape.state, *model.rule.state)
    learner = Learner(
        name=model.name,
        fields=fields,
        start=start,
        curve=fall,
        prepare=prepare,
        consult=reading.consult,
        observe=reading.observe,
        learn=learn,
        scratch=NORMAL,
        finds_state=detects,
    )
    rows = [
        {name: row for row, (name, p) in enumerate(zip(declared, parameters)) if p.name in (name, f"{name}_{own}")}
        for own in CONDITIONS
    ]
    # A lab's model may call code anywhere, so only ours are safe to keep compiled on disk.
    return Walk(learner, rows, keep=model.built_in)


def falls_of(walk: Walk, candidates: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Condition × time × candidate, for up to LANES: how far the threshold has fallen.

    Its depth is that at the starting height.
    """
    falls = np.empty((2, len(times), LANES))
    walk(candidates, np.zeros(0, TRIAL), np.zeros(0, np.int64), np.zeros(1, STEP), times=times, curve=falls)
    return falls[:, :, : candidates.shape[1]].copy()
