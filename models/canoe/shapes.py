"""How a threshold changes within a trial."""

from dataclasses import replace

from ..engine import Record, exp, log
from ..parameter import Parameter
from .declaration import Shape


def _weibull_start(own: Record) -> None:
    own.log_scale = log(own.scale)


def _weibull_decay(own: Record, t: float) -> float:
    """E = exp(−(t/scale)^shape)"""
    return exp(-exp(own.shape * (log(t) - own.log_scale)))


CONSTANT = Shape()
# The threshold loses the share `fall` of itself, with a time constant of 3 s. The Weibull's six parameters cost so
# much under BIC that it misses a modest fall, which this one parameter finds.
EXPONENTIAL = Shape(
    (Parameter("fall", -1, 1, (0.4, 0.7), neutral=0),),
    decay=lambda own, t: exp(-t / 3),
    drop=lambda own: own.fall * own.level,
)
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
