"""Naming a kernel's machine code after everything that went into it.

That is its signature, the files of all the functions that it can call, the values of the constants
that they read, and our own way of compiling. A change to any of these gives another name, so stale
code is never found. A change to anything else compiles nothing. The name does not depend on the
version of Python or on where the files are, so a wheel can carry the code.
"""

import functools
import os
import sys
import zlib
from collections.abc import Callable
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from nodeforge.core.jit.arguments import Signature

STEPS: list[Callable[..., Any]] = []
"""Every function that has been marked as a step."""

CHECKS_BOUNDS = os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")

_OWN_FILES = ("arguments.py", "compiler.py")


def name_of(function: Callable[..., Any], signature: Signature) -> str:
    """Return a name that serves as a file's and as a symbol's."""
    which = f"{function.__module__}.{function.__name__} {signature} {CHECKS_BOUNDS}"

    own_files = [os.path.join(os.path.dirname(__file__), name) for name in _OWN_FILES]
    ingredients = {_checksum_of_file(path) for path in own_files}
    ingredients |= _reached_from(function)
    ingredients |= _fields_in(signature)

    source = "\n".join(sorted(ingredients))
    return f"{function.__name__}_{_checksum(which.encode())}_{_checksum(source.encode())}"


def class_named(path: str) -> Any:
    """Return the class or function that a dotted path names."""
    module, _, name = path.rpartition(".")
    __import__(module)
    return getattr(sys.modules[module], name)


def _fields_in(signature: Signature) -> set[str]:
    """Describe the NamedTuples of a signature, whose columns a kernel finds by their order."""
    found = set()
    for part in signature:
        if isinstance(part, list):
            found.add(_describe(class_named(part[0])))
            found |= _fields_in(part[1:])
    return found


def _reached_from(kernel: Callable[..., Any]) -> set[str]:
    """Describe the kernel's file, and those of its steps, and every constant that they read."""
    found: set[str] = set()
    seen = {kernel}
    waiting = [kernel]
    while waiting:
        ingredients, callees = _used_by(waiting.pop())
        found |= ingredients
        waiting += callees - seen
        seen |= callees
    return found


@functools.cache
def _used_by(function: FunctionType) -> tuple[set[str], set[Callable[..., Any]]]:
    """Return descriptions of one function's file and constants, and the functions that it calls."""
    names = _names_in(function.__code__)
    used = {name: function.__globals__[name] for name in names if name in function.__globals__}

    # A constant may be reached through one of our modules, as in `flags.SOLID`.
    for prefix, module in list(used.items()):
        if isinstance(module, ModuleType) and module.__name__.startswith("nodeforge"):
            members = vars(module)
            used |= {f"{prefix}.{name}": members[name] for name in names if name in members}

    callees: set[Callable[..., Any]] = {
        value for value in used.values() if isinstance(value, FunctionType)
    }
    ingredients = {f"{function.__module__} {name} {_describe(used[name])}" for name in used}
    ingredients.add(f"{function.__name__} {_describe(function.__defaults__)}")
    ingredients.add(_checksum_of_file(function.__code__.co_filename))
    return ingredients, callees


def _names_in(code: CodeType) -> set[str]:
    """Return the globals and attributes that some code names, in inner functions too."""
    names = set(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names |= _names_in(constant)
    return names


def _describe(value: Any) -> str:
    """Write a constant so that equal text means equal machine code."""
    if isinstance(value, np.ndarray):
        return f"{value.dtype.str} {value.shape} {_checksum(value.tobytes())}"
    if isinstance(value, tuple):
        return f"{_describe(type(value))} ({', '.join(map(_describe, value))})"
    if isinstance(value, type | FunctionType | ModuleType):
        return f"{value.__name__} {getattr(value, '_fields', '')}"
    if isinstance(value, np.generic):
        return f"{value.dtype.str} {value.item()!r}"
    return repr(value)


@functools.cache
def _checksum_of_file(path: str) -> str:
    with open(path, "rb") as file:
        return _checksum(file.read())


def _checksum(data: bytes) -> str:
    # Two quick sums make 64 bits, and spare every run the import of hashlib.
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"
