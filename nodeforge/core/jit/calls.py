"""Calling a kernel: finding the machine code for its arguments' types, and passing them to it."""

import contextlib
import ctypes
import functools
import itertools
import os
import struct
import threading
from collections.abc import Callable, Iterator
from typing import Any

from nodeforge.core.jit import arguments, identity, loader, store

COMPILING = "compiling for this machine; later runs skip this."

_USES_DISPATCHER = os.environ.get("NODEFORGE_KERNELS") == "numba"
"""Call kernels through numba itself: the reference for results, and a way out if ours fails."""

_CALLS_BEFORE_WALKER = 200
"""Loading and testing the walker costs about what it saves on this many calls."""

_LOCK = threading.Lock()
_CALL_NUMBERS = itertools.count()
_ANNOUNCERS: list[Callable[[], None]] = []
_WATCHERS: list[Callable[[str], None]] = []

_walk: Callable[[tuple[Any, ...]], tuple[bytes, bytes] | None] | None = None


def caller(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return a function that runs a kernel's machine code."""
    # The first of these holds the classes, and so keeps their addresses good for the second.
    by_types: dict[tuple[Any, ...], loader.Entry] = {}
    by_walkers_key: dict[bytes, loader.Entry] = {}

    def checked(values: tuple[Any, ...]) -> tuple[loader.Entry, bytes]:
        """Return the code and the words for a call, by way of Python and all its checks."""
        if next(_CALL_NUMBERS) == _CALLS_BEFORE_WALKER:
            _start_walker()

        types, words = arguments.flatten(values)
        entry = by_types.get(types)
        if entry is None:
            with _LOCK:
                entry = by_types.get(types) or _entry(function, arguments.signature_of(values))
                by_types[types] = entry
        return entry, struct.pack(f"{len(words)}q", *words)

    def call(*values: Any) -> Any:
        if _USES_DISPATCHER:
            return _dispatcher(function)(*values)

        walked = _walk(values) if _walk else None
        if walked is None:
            entry, words = checked(values)
        else:
            key, words = walked
            if key not in by_walkers_key:
                by_walkers_key[key], _ = checked(values)
            entry = by_walkers_key[key]

        # The words hold the arrays' addresses, and `values` keeps those arrays alive.
        result = (ctypes.c_char * entry.result_bytes)()
        if entry.call(words, result):
            raise IndexError(f"kernel {function.__name__} went out of bounds, or raised.")
        return arguments.result_from(entry.result_format, result.raw)

    return call


def on_compile(announce: Callable[[], None]) -> None:
    """Call `announce` once, if and when a kernel has to be compiled."""
    _ANNOUNCERS.append(functools.cache(announce))


def is_announcing() -> bool:
    return bool(_ANNOUNCERS)


@contextlib.contextmanager
def watching(watch: Callable[[str], None]) -> Iterator[None]:
    """Within this block, give `watch` the name of each kernel that is about to be compiled."""
    _WATCHERS.append(watch)
    try:
        yield
    finally:
        _WATCHERS.remove(watch)


def _start_walker() -> None:
    global _walk
    from nodeforge.core.jit import walker

    with _LOCK:
        _walk = walker.load()


def _entry(function: Callable[..., Any], signature: arguments.Signature) -> loader.Entry:
    """Find or make the machine code for one signature of a kernel, and load it."""
    arguments.check_array_struct()

    compiled = store.find(identity.name_of(function, signature))
    return loader.load(compiled or _compile(function, signature))


def _compile(function: Callable[..., Any], signature: arguments.Signature) -> loader.Compiled:
    """Compile a kernel that was not found by the name that its files give it, and keep it."""
    from nodeforge.core.jit import compiler, lanes  # which import numba

    lanes.teach_numba()

    # Bytecode that does not match its file has a name of its own, which may be in the cache.
    compiled = store.find(compiler.name_of(function, signature))
    if compiled is None:
        for announce in _ANNOUNCERS:
            announce()
        for watch in _WATCHERS:
            watch(function.__name__)

        compiled = compiler.compile_kernel(function, signature)
        store.keep(compiled)
    return compiled


@functools.cache
def _dispatcher(function: Callable[..., Any]) -> Callable[..., Any]:
    from nodeforge.core.jit import compiler, lanes

    with _LOCK:
        lanes.teach_numba()
        return compiler.dispatcher(function)
