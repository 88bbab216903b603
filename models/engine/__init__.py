"""What makes the models fast. Import from here only: the files behind this one are for maintainers."""

from .compiling import inline, kernel, summing
from .elementary import clip, exact_normal_cdf, exp, log, normal_cdf
from .lanes import LANES, Record, chunks, lane, lane_type
from .products import WIDTH, aligned, multiply
from .walk import NO_TABLE, Consult, Learner, Observe, Snapshots, Walk

__all__ = [
    "LANES",
    "NO_TABLE",
    "WIDTH",
    "Consult",
    "Learner",
    "Observe",
    "Record",
    "Snapshots",
    "Walk",
    "aligned",
    "chunks",
    "clip",
    "exact_normal_cdf",
    "exp",
    "inline",
    "kernel",
    "lane",
    "lane_type",
    "log",
    "multiply",
    "normal_cdf",
    "summing",
]
