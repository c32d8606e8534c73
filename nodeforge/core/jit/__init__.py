"""Kernels: Python functions that numba compiles once, and that later runs call without numba.

Importing numba and loading its cache takes longer than building most maps. So here numba is only
the compiler. A kernel's first call takes these steps, and later calls only the last:

    arguments.py   The arguments are described by their types: the signature.
    identity.py    The signature and all the source that the kernel can reach give it a name.
    store.py       Machine code of that name is sought in the wheel, and then in the cache.
    compiler.py    Only if there is none is numba imported, to make it.
    loader.py      The code is linked into this process.
    arguments.py   The arguments are flattened into a row of words, and ctypes makes the call.

Whoever writes a kernel needs only the two decorators below.
"""

import ctypes
import functools
import os
import struct
import threading
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

from nodeforge.core.jit import arguments, identity, loader, store

P = ParamSpec("P")
R = TypeVar("R")

COMPILING = "compiling for this machine; later runs skip this."

_USES_DISPATCHER = os.environ.get("NODEFORGE_KERNELS") == "numba"
"""Call kernels through numba itself: the reference for results, and a way out if ours fails."""

_LOCK = threading.Lock()
_ANNOUNCERS: list[Callable[[], None]] = []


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
    entries: dict[tuple[Any, ...], loader.Entry] = {}

    @functools.wraps(function)
    def call(*values: Any) -> Any:
        if _USES_DISPATCHER:
            return _dispatcher(function)(*values)

        types, words = arguments.flatten(values)
        entry = entries.get(types)
        if entry is None:
            with _LOCK:
                entry = entries.get(types) or _entry(function, arguments.signature_of(values))
                entries[types] = entry

        # The words hold the arrays' addresses, and `values` keeps those arrays alive.
        result = ctypes.create_string_buffer(entry.result_bytes)
        if entry.call(struct.pack(f"{len(words)}q", *words), result):
            raise IndexError(f"kernel {function.__name__} went out of bounds, or raised.")
        return arguments.result_from(entry.result_format, result.raw)

    return cast("Callable[P, R]", call)


def atomic_or(words: Any, index: int, bits: int) -> None:
    """Do `words[index] |= bits` on int64. In a kernel it is safe beside other threads."""
    words[index] |= bits


def on_compile(announce: Callable[[], None]) -> None:
    """Call `announce` once, if and when a kernel has to be compiled."""
    _ANNOUNCERS.append(functools.cache(announce))


def is_announcing() -> bool:
    return bool(_ANNOUNCERS)


def _note_source(function: Callable[..., Any]) -> None:
    """Read a function's file as it is imported, since an upgrade may replace it during the run."""
    identity.source_in(function.__code__.co_filename)


def _entry(function: Callable[..., Any], signature: arguments.Signature) -> loader.Entry:
    """Find or make the machine code for one signature of a kernel, and load it."""
    arguments.check_array_struct()

    compiled = store.find(identity.name_of(function, signature))
    return loader.load(compiled or _compile(function, signature))


def _compile(function: Callable[..., Any], signature: arguments.Signature) -> loader.Compiled:
    """Compile a kernel that was not found by the name that its files give it, and keep it."""
    from nodeforge.core.jit import compiler  # which imports numba

    # Bytecode that does not match its file has a name of its own, which may be in the cache.
    compiled = store.find(compiler.name_of(function, signature))
    if compiled is None:
        for announce in _ANNOUNCERS:
            announce()

        compiled = compiler.compile_kernel(function, signature)
        store.keep(compiled)
    return compiled


@functools.cache
def _dispatcher(function: Callable[..., Any]) -> Callable[..., Any]:
    from nodeforge.core.jit import compiler

    with _LOCK:
        return compiler.dispatcher(function)
