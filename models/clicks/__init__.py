"""The clicks observers, and all that is needed to declare another. The equations are in equations.py."""

from ..parameter import Parameter
from .model import Observer
from .observers import OBSERVERS, choice_probability
from .trains import Trains

__all__ = ["OBSERVERS", "Observer", "Parameter", "Trains", "choice_probability"]
