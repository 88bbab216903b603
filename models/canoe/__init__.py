"""The canoe models, and all that is needed to declare another. The equations are in shapes.py and rules.py."""

from ..engine import clip, exp, log
from ..likelihood import Quantity
from ..parameter import Parameter
from .catalogue import CUED, MODELS, UNCUED
from .declaration import Rule, Shape
from .model import CanoeModel as Model
from .rules import bounded
from .shapes import CONSTANT, WEIBULL

__all__ = [
    "CONSTANT",
    "CUED",
    "MODELS",
    "UNCUED",
    "WEIBULL",
    "Model",
    "Parameter",
    "Quantity",
    "Rule",
    "Shape",
    "bounded",
    "clip",
    "exp",
    "log",
]
