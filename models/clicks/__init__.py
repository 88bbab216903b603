"""The clicks observers, and all that is needed to declare another. The equations are in equations.py."""

from ..parameter import Parameter
from .model import Observer
from .observers import OBSERVERS, WITH_HISTORY, choice_probability
from .trains import Trains

__all__ = ["OBSERVERS", "WITH_HISTORY", "Observer", "Parameter", "Trains", "choice_probability"]
