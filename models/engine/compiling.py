"""How kernels are compiled, and the name under which each is kept on disk."""

import dis
import hashlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numba

# A numba dispatcher has the signature of its function, but in numba's types, which Python's cannot state.
Compiled = Callable[..., Any]

# NaN and infinity keep their meaning, and sums keep their order, so that a faulty model cannot pass for a good one.
_FAST_MATH = {"contract", "nsz", "arcp"}


def inline(function: Callable[..., object]) -> Compiled:
    """Compile a helper into the kernels that call it."""
    plain = getattr(function, "py_func", function)
    return numba.njit(forceinline=True, fastmath=_FAST_MATH, error_model="numpy")(plain)


def summing(function: Callable[..., object]) -> Compiled:
    """Like `inline`, for a helper whose sums may be taken in any order, which lets them vectorise."""
    return numba.njit(forceinline=True, fastmath=_FAST_MATH | {"reassoc"}, error_model="numpy")(function)


def kernel(function: Callable[..., object], *, keep: bool = True) -> Compiled:
    """Compile a function on its first call and, with `keep`, store it on disk for later runs.

    Numba notices edits only to the kernel's own file. So the stored name covers all that is compiled into the kernel.
    """
    assert isinstance(function, FunctionType)
    if keep:
        ingredients = [_file_digest(__file__), *_ingredients(function, set())]
        function.__qualname__ += "_" + hashlib.sha256("".join(ingredients).encode()).hexdigest()[:12]
    return numba.njit(cache=keep, nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)


@cache
def _file_digest(path: str) -> str:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


@cache
def _global_names(code: CodeType) -> list[str]:
    names = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL"]
    nested = [name for inner in code.co_consts if isinstance(inner, CodeType) for name in _global_names(inner)]
    return list(dict.fromkeys(names + nested))


def _ingredients(value: object, seen: set[FunctionType]) -> Iterator[str]:
    """The source of a function and of every function that it reaches, and the constants that they read."""
    value = getattr(value, "py_func", getattr(value, "__wrapped__", value))
    if isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, type) and hasattr(value, "_fields"):  # compiled code finds these by their places
        yield repr(getattr(value, "_fields"))  # noqa: B009
        for inner in value.__annotations__.values():
            yield from _ingredients(inner, seen)
    elif not isinstance(value, FunctionType):
        yield repr(value)
    elif value not in seen:
        seen.add(value)
        code = value.__code__
        yield f"{code.co_name}:{code.co_firstlineno}:{_file_digest(code.co_filename)}"
        reached = [value.__globals__.get(name) for name in _global_names(code)]
        reached += [kind for kind in value.__annotations__.values() if hasattr(kind, "_fields")]
        for inner in reached + [cell.cell_contents for cell in value.__closure__ or ()]:
            yield from _ingredients(inner, seen)
