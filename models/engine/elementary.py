"""Elementary functions that LLVM can spread across SIMD lanes, which it cannot do with those of `math`."""

import math
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from .compiling import inline


@intrinsic
def _bits(_context: Any, _value: Any) -> Any:
    return numba.int64(numba.float64), lambda _c, builder, _s, args: builder.bitcast(args[0], ir.IntType(64))


@intrinsic
def _from_bits(_context: Any, _value: Any) -> Any:
    return numba.float64(numba.int64), lambda _c, builder, _s, args: builder.bitcast(args[0], ir.DoubleType())


@inline
def clip(x: float, low: float, high: float) -> float:
    x = low if x < low else x
    return high if x > high else x


_ROUNDER = 1.5 * 2.0**52
_LOG_2 = math.log(2)
_EXP_SERIES = np.polynomial.Chebyshev.interpolate(np.exp, 9, [-0.35, 0.35])
_EXP_TERMS = tuple(_EXP_SERIES.convert(kind=np.polynomial.Polynomial).coef)


@inline
def exp(x: float) -> float:
    """exp(x) to a relative 1e-13, saturating beyond ±700. Unlike `math.exp` it vectorises."""
    x = clip(x, -700.0, 700.0)
    shifted = x * (1 / _LOG_2) + _ROUNDER
    r = x - (shifted - _ROUNDER) * _LOG_2
    c, r2 = _EXP_TERMS, r * r
    r4 = r2 * r2  # Estrin's scheme: a short chain of dependent steps matters more than their number
    low = (c[0] + r * c[1]) + r2 * (c[2] + r * c[3])
    high = (c[4] + r * c[5]) + r2 * (c[6] + r * c[7])
    return (low + r4 * (high + r4 * (c[8] + r * c[9]))) * _from_bits((_bits(shifted) + 1023) << 52)  # pyright: ignore[reportCallIssue]


@inline
def log(x: float) -> float:
    """log(x) for a positive x, to 1e-12. Unlike `math.log` it vectorises."""
    power = (_bits(x) - 0x3FE6A09E667F3BCD) >> 52  # pyright: ignore[reportCallIssue]
    mantissa = _from_bits(_bits(x) - (power << 52))  # pyright: ignore[reportCallIssue]
    s = (mantissa - 1) / (mantissa + 1)
    q = s * s
    series = 2 + q * (2 / 3 + q * (2 / 5 + q * (2 / 7 + q * (2 / 9 + q * (2 / 11 + q * (2 / 13))))))
    return np.int32(power) * _LOG_2 + s * series + 0 * x  # 0·x carries a NaN through


@inline
def normal_cdf(z: float) -> float:
    """Φ(z) to an absolute 2e-7 (Abramowitz and Stegun 26.2.19): for sums in which the tails do not matter."""
    x = clip(abs(z), 0.0, 30.0)
    p = 1 + x * (
        0.049867347 + x * (0.0211410061 + x * (0.0032776263 + x * (3.80036e-5 + x * (4.88906e-5 + x * 5.383e-6))))
    )
    p *= p
    p *= p
    p *= p
    tail = 0.5 / (p * p)
    return 1 - tail if z > 0 else tail


@inline
def exact_normal_cdf(z: float) -> float:
    return 0.5 * math.erfc(-z / math.sqrt(2))
