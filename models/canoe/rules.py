"""How thresholds are learned: the rules of Khodadadi, Fakhari and Busemeyer (2017), and reward-blind controls."""

from dataclasses import replace

from ..engine import Record, clip, exp, inline
from ..likelihood import Quantity
from ..parameter import Parameter
from .declaration import Rule

# One session cannot pay for these as parameters. They suit the published Experiment A.
_PERSISTENCE, _TREND_TRIALS = 0.9, 60.0


@inline
def bounded(level: float) -> float:
    """Learning keeps a threshold between 0 and 300 px."""
    return clip(level, 0.0, 300.0)


@inline
def _add_utility(own: Record, trial: Record) -> float:
    """u = w(1 − exp(−βr))/β;  ψ = height − Σu"""
    gain, loss = max(trial.coins, 0.0), min(trial.coins, 0.0)
    x = own.curvature_gain * gain + own.curvature_loss * loss
    saturation = 1 - x / 2 if abs(x) < 1e-4 else (1 - exp(-x)) / x
    utility = (own.weight_gain * gain + own.weight_loss * loss) * saturation
    own.total += utility
    own.level = bounded(own.height - own.total)
    return utility


def _cross_reward(own: Record, other: Record, trial: Record) -> None:
    """The other condition's Σu grows too, by spillover·u"""
    other.total += other.spillover * _add_utility(own, trial)
    other.level = bounded(other.height - other.total)


def _accuracy(own: Record, _other: Record, trial: Record) -> None:
    """ψ = height − rate·Σ(p − target), with p the posterior mean of accuracy"""
    own.hits += trial.correct
    own.total += (own.prior_correct + own.hits) / (own.prior_correct + own.prior_error + own.count) - own.target
    own.level = bounded(own.height - own.rate * own.total)


def _accuracy_and_time(own: Record, _other: Record, trial: Record) -> None:
    """ψ += accuracy_weight·p + time_weight·T + offset, with p and T means over recent trials"""
    accuracy = trial.recent_accuracy[int(own.accuracy_window)]
    time = trial.recent_duration[int(own.time_window)]
    own.level = bounded(own.level + own.accuracy_weight * accuracy + own.time_weight * time + own.offset)


@inline
def _reinforce(own: Record, amount: float) -> None:
    """The REINFORCE step: ψ += amount·e·(1 + E)"""
    own.level = bounded(own.level + amount * own.error * (1 + own.decay))


def _actor_critic(own: Record, other: Record, trial: Record) -> None:
    """δ = r − time_cost·d + V(s′) − V(s)"""
    own.prediction_error = trial.coins - own.time_cost * trial.duration + own.switch * (other.value - own.value)
    own.value += own.critic_rate * own.prediction_error
    _reinforce(own, own.actor_rate * own.prediction_error)


def _one_state(own: Record, _other: Record, trial: Record) -> None:
    """δ = (gain or loss) − time_cost·d"""
    own.prediction_error = (own.gain if trial.correct else own.loss) - own.time_cost * trial.duration
    _reinforce(own, own.prediction_error / 2)


def _drift(own: Record, _other: Record, _trial: Record) -> None:
    """ψ += drift_rate·e: the threshold wanders, blind to reward"""
    own.level = bounded(own.level + own.drift_rate * own.error)


@inline
def _follow_trend(own: Record) -> None:
    """ψ = height + trend·(1 − exp(−j/60)) + D, with D = 0.9·D + drift_rate·e: it wanders around a course of its own"""
    own.total = _PERSISTENCE * own.total + own.drift_rate * own.error
    own.level = bounded(own.height + own.trend * (1 - exp(-own.count / _TREND_TRIALS)) + own.total)


def _single_trend(own: Record, other: Record, _trial: Record) -> None:
    _follow_trend(own)
    other.total = own.total


_VALUE = Quantity("value", "V(s), the critic's value of this trial's condition as the trial begins.")
_PREDICTION_ERROR = Quantity(
    "prediction_error",
    "δ, from this trial's coins and duration and, in an actor-critic, the next trial's condition.",
    uses_response=True,
)

REWARD = Rule(
    (
        Parameter("curvature_gain", -5, 15, (0.05, 0.2), fine=0.1),
        Parameter("curvature_loss", -5, 15, (-0.02, 0.02), fine=0.1),
        Parameter("weight_gain", 0, 15, (0.3, 0.6), fine=0.1, neutral=0),
        Parameter("weight_loss", 0, 5, (0.3, 0.6), fine=0.1, neutral=0),
    ),
    lambda own, other, trial: _add_utility(own, trial),
    state=("total",),
    family="reward",
)
CROSS_REWARD = Rule(
    (*REWARD.parameters, Parameter("spillover", -5, 5, (-1, 1), each=True, fine=0.5, neutral=0)),
    _cross_reward,
    state=("total",),
    family="reward",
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
    family="accuracy",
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
    family="accuracy",
)
_ACTOR_CRITIC = (
    Parameter("critic_rate", -0.01, 0.01, (0.001, 0.008), fine=0.003),
    Parameter("actor_rate", -0.1, 0.1, (0.002, 0.005), each=True, fine=0.0005, neutral=0),
    Parameter("time_cost", -20, 20, (0.1, 0.4), each=True, fine=1),
)
ACTOR_CRITIC = Rule(
    (*_ACTOR_CRITIC, Parameter("value", -5, 5, (-1, 1), each=True)),
    _actor_critic,
    state=("prediction_error",),
    family="reinforcement",
    quantities=(_VALUE, _PREDICTION_ERROR),
)
DETECTED_ACTOR_CRITIC = replace(
    ACTOR_CRITIC, parameters=(*_ACTOR_CRITIC, Parameter("value", -15, 15, (-1, 1), each=True))
)
ONE_STATE = Rule(
    (
        Parameter("gain", 0, 20, (0.03, 0.1), fine=0.02, neutral=0),
        Parameter("loss", -20, 0, (-0.1, -0.03), fine=0.02, neutral=0),
        Parameter("time_cost", -0.1, 0.1, (0.001, 0.004), fine=0.005, neutral=0),
    ),
    _one_state,
    state=("prediction_error",),
    family="reinforcement",
    quantities=(_PREDICTION_ERROR,),
)
_DRIFT_RATE = Parameter("drift_rate", 0, 1, (0.05, 0.2), each=True, fine=0.03, neutral=0)
DRIFT = Rule((_DRIFT_RATE,), _drift, uses_reward=False)
SINGLE_DRIFT = replace(DRIFT, parameters=(replace(_DRIFT_RATE, each=False),))
_TREND = Parameter("trend", -400, 400, (-60, 60), each=True, neutral=0)
TREND = Rule(
    (*SINGLE_DRIFT.parameters, _TREND),
    lambda own, other, trial: _follow_trend(own),
    state=("total",),
    uses_reward=False,
)
SINGLE_TREND = replace(TREND, parameters=(*SINGLE_DRIFT.parameters, replace(_TREND, each=False)), learn=_single_trend)
