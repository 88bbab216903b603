"""What makes the models fast. Import from here only: the files behind this one are for maintainers."""

from .compiling import inline, kernel
from .elementary import clip, exact_normal_cdf, exp, log, normal_cdf
from .lanes import LANES, Record, chunks, lane, lane_type
from .walk import Learner, Snapshots, Walk

__all__ = [
    "LANES",
    "Learner",
    "Record",
    "Snapshots",
    "Walk",
    "chunks",
    "clip",
    "exact_normal_cdf",
    "exp",
    "inline",
    "kernel",
    "lane",
    "lane_type",
    "log",
    "normal_cdf",
]
