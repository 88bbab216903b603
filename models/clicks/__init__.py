"""The clicks observers."""

from .observers import Observer, Parameter, Trains, choice_probability

__all__ = ["Observer", "Parameter", "Trains", "choice_probability"]
