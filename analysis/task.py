"""A task is one declaration."""

from ..experiments.experiment import Experiment as Task

__all__ = ["Task"]
