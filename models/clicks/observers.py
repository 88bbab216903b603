"""Our clicks observers, and their parameters."""

import math
from collections.abc import Sequence

from ...stimuli.errors import ChoicelabError
from ..model import built_in
from ..parameter import Parameter
from .bounded import bounded
from .equations import linear, linear_mean, nonlinear, nonlinear_mean
from .model import Observer
from .trains import Trains

_BIAS = Parameter("bias", -20, 20, (-0.2, 0.2), fine=1)
_LINEAR = (Parameter("discount", -20, 100, (3, 8), fine=2), Parameter("noise", 0.02, 50, (0.5, 1.2), fine=0.1), _BIAS)
_ADAPTATION = (
    Parameter("adaptation", 0, 1.5, (0.2, 0.6), neutral=1),
    Parameter("adaptation_time", 0.005, 1, (0.05, 0.2), fine=0.01),
    Parameter("accumulator_noise", 0, 30, (0.3, 1), fine=1, neutral=0),
    Parameter("initial_noise", 0, 30, (0.3, 1), fine=1, neutral=0),
)
_BOUND = Parameter("bound", 0.3, 100, (1.5, 3), fine=0.3, neutral=math.inf)
_NONLINEAR = (
    Parameter("discount", 0, 50, (0.5, 2), fine=0.1),
    Parameter("sigma", 0.05, 10, (0.7, 1.5), fine=0.1),
    _BIAS,
)
OBSERVERS = built_in(
    Observer("linear", _LINEAR, linear, linear_mean),
    Observer("nonlinear", _NONLINEAR, nonlinear, nonlinear_mean, uses_kappa=True),
    Observer("linear-adapting", _LINEAR + _ADAPTATION, linear, linear_mean, nests=("linear",)),
    Observer("bounded", (*_LINEAR, *_ADAPTATION, _BOUND), bounded, nests=("linear-adapting",)),
)
WITH_HISTORY = built_in(*(observer.variant("history") for observer in OBSERVERS.values()))


def choice_probability(
    left: Sequence[float],
    right: Sequence[float],
    duration: float,
    model: str = "nonlinear",
    *,
    kappa: float,
    discount: float,
    sigma: float,
    bias: float = 0.0,
    lapse: float = 0.0,
    **others: float,
) -> float:
    """P(right) for one trial's click times in seconds. `bias` is in clicks for the linear observers, else in y.

    `others` are those of `linear-adapting`, and `bound`. Each has no effect unless it is given.

    >>> round(choice_probability([], [0.5], 1.0, model="linear", kappa=1.0, discount=2.0, sigma=1.0), 4)
    0.8413
    """
    if model not in OBSERVERS:
        raise ChoicelabError(f"There is no observer {model!r}. Choose from {', '.join(OBSERVERS)}.")
    if unknown := set(others) - {p.name for p in OBSERVERS[model].parameters if p in (*_ADAPTATION, _BOUND)}:
        raise ChoicelabError(f"{model} has no parameter {', '.join(sorted(unknown))}.")
    if not all(0 <= t <= duration + 1e-6 for t in (*left, *right)):
        raise ChoicelabError(f"Click times must lie between 0 and the duration, {duration} s.")
    if not (kappa > 0 and sigma >= 0 and 0 <= lapse <= 1 and (discount >= 0 or model != "nonlinear")):
        raise ChoicelabError(
            "kappa must be positive, lapse from 0 to 1, and sigma and a nonlinear discount at least 0."
        )
    if wrong := [n for n, v in others.items() if not (v > 0 if n in ("bound", "adaptation_time") else v >= 0)]:
        raise ChoicelabError(
            f"{wrong[0]} is {others[wrong[0]]}. It must be positive; only a noise or adaptation may be 0."
        )
    values = {"discount": discount, "sigma": sigma, "noise": sigma / kappa, "bias": bias, "lapse": lapse} | others
    return float(OBSERVERS[model].probability(Trains.of([left], [right], [duration], float(kappa)), values)[0])
