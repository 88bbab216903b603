"""Loading, fitting and comparing.

>>> trials = load("data/")  # doctest: +SKIP
>>> compare(fit(trials))  # doctest: +SKIP
"""

from ..analysis.lookup import load
from .comparison import compare, exceedance
from .fitting import fit, negative_log_likelihood, parameters

__all__ = ["compare", "exceedance", "fit", "load", "negative_log_likelihood", "parameters"]
