"""What makes the models fast. Import from here only: the files behind this one are for maintainers."""

from .compiling import Compiled, inline, kernel
from .elementary import clip, exact_normal_cdf, exp, log, normal_cdf

__all__ = ["Compiled", "clip", "exact_normal_cdf", "exp", "inline", "kernel", "log", "normal_cdf"]
