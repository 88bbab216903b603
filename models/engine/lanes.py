"""Scalar code on many candidates at once, a candidate to a SIMD lane.

A row of `lane_type` holds LANES values of each field. `lane(rows, k, c)` is candidate c's record in row k, whose fields
are plain numbers. Neighbouring candidates' records overlap in memory, eight bytes apart, so a loop over c vectorises.
"""

from collections.abc import Iterable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

LANES = 64
# A numba record. Its fields are named when a model is compiled, so no Python type can list them.
Record = Any


def lane_type(fields: Iterable[str]) -> np.dtype:
    return np.dtype([(name, "f8", LANES) for name in dict.fromkeys(fields)])


def _lane(_context: Any, rows: Any, row: Any, candidate: Any) -> Any:
    names = list(rows.dtype.fields)
    width = len(names) * LANES
    # A last field of its own keeps numba from taking one model's record for an extension of another's.
    names.append("_".join(names) + "_")
    layout: Any = {"names": names, "formats": ["f8"] * len(names), "offsets": np.arange(len(names)) * LANES * 8}
    record = numba.from_dtype(np.dtype(layout))

    def address(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        data = builder.bitcast(context.make_array(rows)(context, builder, args[0]).data, ir.DoubleType().as_pointer())
        start = builder.gep(data, [builder.mul(args[1], args[1].type(width))], inbounds=True)
        return builder.bitcast(builder.gep(start, [args[2]], inbounds=True), context.get_value_type(record))

    return record(rows, numba.intp, numba.intp), address


lane: Any = intrinsic(_lane)


def chunks(candidates: np.ndarray) -> list[np.ndarray]:
    """Parameters × candidates, cut into as many candidates as there are lanes."""
    starts = range(0, candidates.shape[1], LANES)
    return [np.ascontiguousarray(candidates[:, first : first + LANES]) for first in starts]
