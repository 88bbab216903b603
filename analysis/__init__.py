"""Loading, simulating, fitting and reporting, for any task.

>>> trials = simulate("a", "rl-constant", participants=20, seed=1)  # doctest: +SKIP
>>> predict(trials, fit(trials, ["rl-constant"]))  # doctest: +SKIP
>>> regress(trials, "rt ~ block * hard")  # doctest: +SKIP
>>> analyze(trials).save("results")  # doctest: +SKIP
"""

from ..stimuli.errors import ChoicelabError
from .analyzing import analyze
from .fits_table import parameters
from .fitting import fit, negative_log_likelihood
from .group_table import draws, group
from .inference.comparison import compare, exceedance
from .output.results import Results
from .predicting import predict
from .regressing import regress
from .trials import load, simulate

__all__ = [
    "ChoicelabError",
    "Results",
    "analyze",
    "compare",
    "draws",
    "exceedance",
    "fit",
    "group",
    "load",
    "negative_log_likelihood",
    "parameters",
    "predict",
    "regress",
    "simulate",
]
