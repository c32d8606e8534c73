"""Kernels: Python functions that numba compiles once, and that later runs call without numba.

Importing numba and loading its cache takes longer than building most maps. So here numba is only
the compiler. A kernel's first call takes these steps, and later calls only the last:

    arguments.py   The arguments are described by their types: the signature.
    identity.py    The signature and all the source that the kernel can reach give it a name.
    store.py       Machine code of that name is sought in the wheel, and then in the cache.
    compiler.py    Only if there is none is numba imported, to make it.
    loader.py      The code is linked into this process.
    arguments.py   The arguments are flattened into a row of words, and ctypes makes the call.

calls.py leads through those steps. In a long run, walker.py takes over the flattening.

Whoever writes a kernel needs only the two decorators below. lanes.py adds explicit vectors.
"""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from nodeforge.core.jit import calls, identity
from nodeforge.core.jit.calls import COMPILING, is_announcing, on_compile

__all__ = ["COMPILING", "atomic_or", "is_announcing", "kernel", "on_compile", "step"]

P = ParamSpec("P")
R = TypeVar("R")


def step(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a function that kernels call. From Python it stays an ordinary function."""
    _note_source(function)
    identity.STEPS.append(function)
    return function


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a stage that Python calls, with positional arguments. It runs without the GIL.

    It may take arrays, numbers, None, and tuples of those. It may return nothing, a number, or a
    plain tuple of numbers.
    """
    _note_source(function)
    call = functools.wraps(function)(calls.caller(function))
    return cast("Callable[P, R]", call)


def atomic_or(words: Any, index: int, bits: int) -> None:
    """Do `words[index] |= bits` on int64. In a kernel it is safe beside other threads."""
    words[index] |= bits


def _note_source(function: Callable[..., Any]) -> None:
    """Read a function's file as it is imported, since an upgrade may replace it during the run."""
    identity.source_in(function.__code__.co_filename)
