"""The canoe models of Khodadadi, Fakhari and Busemeyer (2017), and the reward-blind drift controls."""

from dataclasses import replace
from typing import Any

from ..engine import clip, exp, inline, log
from .declaration import HEIGHT, Model, Parameter, Rule, Shape

__all__ = ["CONSTANT", "WEIBULL", "Model", "Parameter", "Rule", "Shape", "bounded", "clip", "exp", "log"]


@inline
def bounded(level: float) -> float:
    """Learning keeps a threshold between 0 and 300 px."""
    return clip(level, 0.0, 300.0)


def _weibull_start(own: Any) -> None:
    own.log_scale = log(own.scale)


def _weibull_decay(own: Any, t: float) -> float:
    """E = exp(−(t/scale)^shape)"""
    return exp(-exp(own.shape * (log(t) - own.log_scale)))


CONSTANT = Shape()
WEIBULL = Shape(
    (
        Parameter("asymptote", -100, 200, (-50, -10), each=True),
        Parameter("scale", 0.1, 20, (2, 4), each=True, fine=1, neutral=20),
        Parameter("shape", 1, 20, (2, 4), each=True, fine=1, neutral=20),
    ),
    decay=_weibull_decay,
    drop=lambda own: own.level / 2 - own.asymptote,
    start=_weibull_start,
    state=("log_scale",),
)
# Learning shifts this curve without changing its depth.
RIGID_WEIBULL = replace(WEIBULL, drop=lambda own: own.height / 2 - own.asymptote)


@inline
def _add_utility(own: Any, trial: Any) -> float:
    """u = w(1 − exp(−βr))/β;  ψ = height − Σu"""
    gain, loss = max(trial.coins, 0.0), min(trial.coins, 0.0)
    x = own.curvature_gain * gain + own.curvature_loss * loss
    utility = (own.weight_gain * gain + own.weight_loss * loss) * (1 - x / 2 if abs(x) < 1e-4 else (1 - exp(-x)) / x)
    own.total += utility
    own.level = bounded(own.height - own.total)
    return utility


def _cross_reward(own: Any, other: Any, trial: Any) -> None:
    other.total += other.spillover * _add_utility(own, trial)
    other.level = bounded(other.height - other.total)


def _accuracy(own: Any, _other: Any, trial: Any) -> None:
    """ψ = height − rate·Σ(p − target), with p the posterior mean of accuracy"""
    own.hits += trial.correct
    own.total += (own.prior_correct + own.hits) / (own.prior_correct + own.prior_error + own.count) - own.target
    own.level = bounded(own.height - own.rate * own.total)


def _accuracy_and_time(own: Any, _other: Any, trial: Any) -> None:
    """ψ += accuracy_weight·p + time_weight·T + offset, with p and T means over recent trials"""
    accuracy = trial.recent_accuracy[int(own.accuracy_window)]
    time = trial.recent_duration[int(own.time_window)]
    own.level = bounded(own.level + own.accuracy_weight * accuracy + own.time_weight * time + own.offset)


@inline
def _reinforce(own: Any, amount: float) -> None:
    """The REINFORCE step: ψ += amount·e·(1 + E)"""
    own.level = bounded(own.level + amount * own.error * (1 + own.decay))


def _actor_critic(own: Any, other: Any, trial: Any) -> None:
    """δ = r − time_cost·d + V(s′) − V(s)"""
    surprise = trial.coins - own.time_cost * trial.duration + own.switch * (other.value - own.value)
    own.value += own.critic_rate * surprise
    _reinforce(own, own.actor_rate * surprise)


def _one_state(own: Any, _other: Any, trial: Any) -> None:
    _reinforce(own, ((own.gain if trial.correct else own.loss) - own.time_cost * trial.duration) / 2)


def _drift(own: Any, _other: Any, _trial: Any) -> None:
    """ψ += drift_rate·e: the threshold wanders, blind to reward"""
    own.level = bounded(own.level + own.drift_rate * own.error)


REWARD = Rule(
    (
        Parameter("curvature_gain", -5, 15, (0.05, 0.2), fine=0.1),
        Parameter("curvature_loss", -5, 15, (-0.02, 0.02), fine=0.1),
        Parameter("weight_gain", 0, 15, (0.3, 0.6), fine=0.1, neutral=0),
        Parameter("weight_loss", 0, 5, (0.3, 0.6), fine=0.1, neutral=0),
    ),
    lambda own, other, trial: _add_utility(own, trial),
    state=("total",),
)
CROSS_REWARD = Rule(
    (*REWARD.parameters, Parameter("spillover", -5, 5, (-1, 1), each=True, fine=0.5, neutral=0)),
    _cross_reward,
    state=("total",),
)
ACCURACY = Rule(
    (
        Parameter("prior_correct", 0, 20, (1, 10), each=True, fine=2),
        Parameter("prior_error", 0, 20, (1, 10), each=True, fine=2),
        Parameter("target", 0, 1, (0.55, 0.8), each=True),
        Parameter("rate", -10, 10, (1, 4), each=True, fine=2, neutral=0),
    ),
    _accuracy,
    state=("hits", "total"),
)
ACCURACY_AND_TIME = Rule(
    (
        Parameter("accuracy_window", 1, 50, (2, 10), fine=3),
        Parameter("time_window", 1, 50, (2, 10), fine=3),
        Parameter("accuracy_weight", -10, 10, (-8, -4), fine=2, neutral=0),
        Parameter("time_weight", -10, 10, (-0.6, -0.3), fine=0.3, neutral=0),
        Parameter("offset", -10, 10, (6, 8), each=True, fine=2, neutral=0),
    ),
    _accuracy_and_time,
)
_ACTOR_CRITIC = (
    Parameter("critic_rate", -0.01, 0.01, (0.001, 0.008), fine=0.003),
    Parameter("actor_rate", -0.1, 0.1, (0.002, 0.005), each=True, fine=0.0005, neutral=0),
    Parameter("time_cost", -20, 20, (0.1, 0.4), each=True, fine=1),
)
ACTOR_CRITIC = Rule((*_ACTOR_CRITIC, Parameter("value", -5, 5, (-1, 1), each=True)), _actor_critic)
DETECTED_ACTOR_CRITIC = Rule((*_ACTOR_CRITIC, Parameter("value", -15, 15, (-1, 1), each=True)), _actor_critic)
ONE_STATE = Rule(
    (
        Parameter("gain", 0, 20, (0.03, 0.1), fine=0.02, neutral=0),
        Parameter("loss", -20, 0, (-0.1, -0.03), fine=0.02, neutral=0),
        Parameter("time_cost", -0.1, 0.1, (0.001, 0.004), fine=0.005, neutral=0),
    ),
    _one_state,
)
_DRIFT_RATE = Parameter("drift_rate", 0, 1, (0.05, 0.2), each=True, fine=0.03, neutral=0)
DRIFT = Rule((_DRIFT_RATE,), _drift, uses_reward=False)
SINGLE_DRIFT = replace(DRIFT, parameters=(replace(_DRIFT_RATE, each=False),))


def _learner(name: str, shape: Shape, rule: Rule, *nests: str, lowest: float = 10) -> Model:
    return Model(name, shape, rule, replace(HEIGHT, low=lowest), sigma_slope=True, nests=nests)


_COLLAPSING = replace(HEIGHT, typical=(160, 240))
MODELS = {
    model.name: model
    for model in (
        Model("constant", height=replace(HEIGHT, low=0, high=400)),
        Model("weibull", WEIBULL, height=_COLLAPSING, nests=("constant",)),
        _learner("reward-constant", CONSTANT, REWARD, "constant", lowest=20),
        _learner("reward-weibull", RIGID_WEIBULL, REWARD, "weibull", "reward-constant"),
        _learner("cross-reward-weibull", RIGID_WEIBULL, CROSS_REWARD, "reward-weibull"),
        _learner("accuracy-constant", CONSTANT, ACCURACY, "constant", lowest=20),
        _learner("accuracy-weibull", RIGID_WEIBULL, ACCURACY, "weibull", "accuracy-constant"),
        _learner("accuracy-time-weibull", WEIBULL, ACCURACY_AND_TIME, "weibull"),
        _learner("rl-constant", CONSTANT, ACTOR_CRITIC, "constant", lowest=0),
        _learner("rl-weibull", WEIBULL, ACTOR_CRITIC, "weibull", "rl-constant"),
        Model("drift-constant", CONSTANT, DRIFT, replace(HEIGHT, low=0), nests=("constant",)),
        Model("drift-weibull", WEIBULL, DRIFT, _COLLAPSING, nests=("weibull", "drift-constant")),
        Model("single-weibull", WEIBULL, height=_COLLAPSING, conditions="single"),
        Model("single-rl", WEIBULL, ONE_STATE, sigma_slope=True, conditions="single", nests=("single-weibull",)),
        Model("single-two-state-rl", WEIBULL, ACTOR_CRITIC, conditions="single", nests=("single-weibull",)),
        Model("difficulty-detection", CONSTANT, DETECTED_ACTOR_CRITIC, replace(HEIGHT, low=0), conditions="detected"),
        Model("single-drift", WEIBULL, SINGLE_DRIFT, _COLLAPSING, conditions="single", nests=("single-weibull",)),
    )
}
for _model in MODELS.values():
    object.__setattr__(_model, "token", _model.name)
