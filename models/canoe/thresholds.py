"""A model's threshold from trial to trial: the equations that both likelihoods and the simulated participant share."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from ..engine import Learner, Record, Walk, clip, inline, lane_type
from .declaration import CONDITIONS

if TYPE_CHECKING:
    from .model import CanoeModel

# What is known of one candidate on one trial.
STEP = lane_type(
    (
        "state",  # under detection: 1 if the trial is taken for hard
        "start_s",  # under detection: when it was, and where the canoe was then
        "start_px",
        "decision_s",  # under first passage: when the decision is taken to have fallen, and where the canoe was then
        "decision_px",
        "level",  # ψ
        "drop",
        "sigma",
        "residual",  # the observed threshold minus m(t)
        "exponent",  # the engine's
        "scale",
    )
)


@inline
def beyond_threshold(distance: float, level: float, decay: float, drop: float) -> float:
    """|x| − m(t), where m(t) = level − (1 − decay)·drop"""
    return distance - level + (1 - decay) * drop


@inline
def threshold_noise(own: Record) -> float:
    """σ = clip(sigma − sigma_slope·j, 5, 100)"""
    return clip(own.sigma - own.sigma_slope * own.count, 5.0, 100.0)


@dataclass(frozen=True)
class Reading:
    """How a likelihood reads a threshold off a response.

    `observe(own, trial, step)` sets `step.residual` and `own.error`, and returns what `Learner.observe` does.
    """

    moment: Callable[[Record, Record], float]  # (trial, step): the time at which it is read
    observe: Callable[[Record, Record, Record], tuple[float, float]]


@cache
def walk_of(model: "CanoeModel", reading: Reading) -> Walk:
    """The compiled walk of a model's parameters, in their order, through the trials."""
    start_shape, decay, drop = inline(model.shape.start), inline(model.shape.decay), inline(model.shape.drop)
    rule, moment, read = inline(model.rule.learn), inline(reading.moment), inline(reading.observe)
    one_threshold = model.conditions == "single"

    def start(own: Record) -> None:
        own.level = own.height
        start_shape(own)

    def prepare(own: Record, trial: Record, step: Record) -> None:
        own.decay = decay(own, moment(trial, step))

    def observe(own: Record, trial: Record, step: Record) -> tuple[float, float]:
        step.level, step.drop, step.sigma = own.level, drop(own), threshold_noise(own)
        return read(own, trial, step)

    def learn(own: Record, other: Record, trial: Record) -> None:
        rule(own, other, trial)
        if one_threshold:
            other.level, other.count = own.level, own.count

    declared = [p.family or p.name for p in model.parameters]
    fields = ("level", "error", "decay", "sigma_slope", *declared, *model.shape.state, *model.rule.state)
    learner = Learner(model.name, fields, start, decay, prepare, observe, learn, finds_state=model.detects)
    rows = [
        {
            name: row
            for row, (name, p) in enumerate(zip(declared, model.parameters))
            if p.name in (name, f"{name}_{own}")
        }
        for own in CONDITIONS
    ]
    # A lab's model may call code anywhere, so only ours are safe to keep compiled on disk.
    return Walk(learner, rows, keep=model.built_in)
