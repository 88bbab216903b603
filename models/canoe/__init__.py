"""The canoe models."""

from .rules import CONSTANT, WEIBULL, Model, Parameter, Rule, Shape, bounded, clip, exp, log

__all__ = ["CONSTANT", "WEIBULL", "Model", "Parameter", "Rule", "Shape", "bounded", "clip", "exp", "log"]
