"""Products of a short vector and a small matrix, for which BLAS or a plain loop costs more than the arithmetic."""

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from .compiling import Compiled

WIDTH = 8


def aligned(*shape: int) -> np.ndarray:
    """An empty array that begins where a cache line does, so that no block of WIDTH numbers lies across two."""
    room = np.empty(math.prod(shape) + WIDTH)
    first = -(room.ctypes.data // room.itemsize) % WIDTH
    return room[first : first + math.prod(shape)].reshape(shape)


def _generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    out, vector, matrix = (
        context.make_array(kind)(context, builder, a) for kind, a in zip(signature.args, arguments[:3])
    )
    first_row, block = arguments[3], ir.VectorType(ir.DoubleType(), WIDTH)
    zero, whole = ir.Constant(block, None), first_row.type
    everywhere = ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), None)
    # Four sums in turn, so that no addition waits for the last one.
    sums = [cgutils.alloca_once(builder, block) for _ in range(4)]

    def block_at(array: Any, index: Any) -> Any:
        return builder.bitcast(builder.gep(array.data, [index]), block.as_pointer())

    with cgutils.for_range_slice(builder, whole(0), out.nitems, whole(WIDTH)) as (column, _):
        for total in sums:
            builder.store(zero, total)
        with cgutils.for_range_slice(builder, whole(0), vector.nitems, whole(len(sums))) as (base, _):
            for offset, total in enumerate(sums):
                row = builder.add(base, whole(offset))
                factor = builder.insert_element(zero, builder.load(builder.gep(vector.data, [row])), whole(0))
                place = builder.add(builder.mul(builder.add(first_row, row), out.nitems), column)
                cells = builder.load(block_at(matrix, place), align=8)
                term = builder.fmul(builder.shuffle_vector(factor, zero, everywhere), cells, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        a, b, c, d = map(builder.load, sums)
        builder.store(builder.fadd(builder.fadd(a, b), builder.fadd(c, d)), block_at(out, column), align=8)
    return context.get_dummy_value()


def _multiply(_context: Any, out: Any, vector: Any, matrix: Any, first_row: Any) -> Any:
    """out = vector @ matrix[first_row : first_row + len(vector)], inside a kernel.

    The arrays are contiguous and of float64, and `out` and `vector` have lengths that WIDTH divides.
    """
    return numba.none(out, vector, matrix, numba.int64), _generate


multiply: Compiled = intrinsic(_multiply)
