"""The paper's models, and rivals to them that are blind to reward."""

from dataclasses import replace

from ..model import built_in
from . import rules
from .declaration import HEIGHT, Rule, Shape
from .model import CanoeModel
from .shapes import CONSTANT, EXPONENTIAL, RIGID_WEIBULL, WEIBULL

_COLLAPSING = replace(HEIGHT, typical=(160, 240))
_FROM_ZERO = replace(HEIGHT, low=0)


def _learner(name: str, shape: Shape, rule: Rule, *nests: str, lowest: float = 10) -> CanoeModel:
    return CanoeModel(name, shape, rule, replace(HEIGHT, low=lowest), sigma_slope=True, nests=nests)


CUED = built_in(
    CanoeModel("constant", height=replace(HEIGHT, low=0, high=400)),
    CanoeModel("weibull", WEIBULL, height=_COLLAPSING, nests=("constant",)),
    _learner("reward-constant", CONSTANT, rules.REWARD, "constant", lowest=20),
    _learner("reward-weibull", RIGID_WEIBULL, rules.REWARD, "weibull", "reward-constant"),
    _learner("cross-reward-weibull", RIGID_WEIBULL, rules.CROSS_REWARD, "reward-weibull"),
    _learner("accuracy-constant", CONSTANT, rules.ACCURACY, "constant", lowest=20),
    _learner("accuracy-weibull", RIGID_WEIBULL, rules.ACCURACY, "weibull", "accuracy-constant"),
    _learner("accuracy-time-weibull", WEIBULL, rules.ACCURACY_AND_TIME, "weibull"),
    _learner("rl-constant", CONSTANT, rules.ACTOR_CRITIC, "constant", lowest=0),
    _learner("rl-weibull", WEIBULL, rules.ACTOR_CRITIC, "weibull", "rl-constant"),
    CanoeModel("drift-constant", CONSTANT, rules.DRIFT, _FROM_ZERO, nests=("constant",)),
    CanoeModel("drift-weibull", WEIBULL, rules.DRIFT, _COLLAPSING, nests=("weibull", "drift-constant")),
    CanoeModel("exponential", EXPONENTIAL, height=_FROM_ZERO, nests=("constant",)),
    CanoeModel("trend-constant", CONSTANT, rules.TREND, _FROM_ZERO, nests=("constant",)),
    CanoeModel("trend-exponential", EXPONENTIAL, rules.TREND, _FROM_ZERO, nests=("exponential", "trend-constant")),
    CanoeModel("trend-weibull", WEIBULL, rules.TREND, _COLLAPSING, nests=("weibull", "trend-constant")),
)
UNCUED = built_in(
    CanoeModel("single-constant", height=_FROM_ZERO, conditions="single"),
    CanoeModel("single-weibull", WEIBULL, height=_COLLAPSING, conditions="single", nests=("single-constant",)),
    CanoeModel("single-rl", WEIBULL, rules.ONE_STATE, sigma_slope=True, conditions="single", nests=("single-weibull",)),
    CanoeModel("single-two-state-rl", WEIBULL, rules.ACTOR_CRITIC, conditions="single", nests=("single-weibull",)),
    CanoeModel(
        "difficulty-detection",
        CONSTANT,
        rules.DETECTED_ACTOR_CRITIC,
        _FROM_ZERO,
        conditions="detected",
        nests=("detection-constant",),
    ),
    CanoeModel(
        "single-drift", WEIBULL, rules.SINGLE_DRIFT, _COLLAPSING, conditions="single", nests=("single-weibull",)
    ),
    CanoeModel(
        "single-trend", WEIBULL, rules.SINGLE_TREND, _COLLAPSING, conditions="single", nests=("single-weibull",)
    ),
    CanoeModel("detection-constant", height=_FROM_ZERO, conditions="detected", nests=("single-constant",)),
    CanoeModel(
        "detection-drift", CONSTANT, rules.DRIFT, _FROM_ZERO, conditions="detected", nests=("detection-constant",)
    ),
)
MODELS = CUED | UNCUED
NOT_IN_THE_PAPER = {"exponential", "single-constant", "detection-constant"} | {
    name for name, m in MODELS.items() if m.is_control
}
