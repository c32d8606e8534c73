"""Naming a kernel's machine code after everything that went into it.

That is its signature, the files of all the functions that it can call, the values of the constants
that they read, and our own way of compiling. A change to any of these gives another name, so stale
code is never found. A change to anything else compiles nothing. The name does not depend on the
version of Python or on where the files are, so a wheel can carry the code.

What numba compiles is the code in memory, and an upgrade may have replaced its file since. So a
name is made from the files when code is sought, and proved against memory before code is stored.
"""

import functools
import marshal
import os
import sys
import zlib
from collections.abc import Callable, Iterable
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from nodeforge.core.jit import arguments
from nodeforge.core.jit.arguments import Signature

STEPS: list[Callable[..., Any]] = []
"""Every function that has been marked as a step."""

CHECKS_BOUNDS = os.environ.get("NUMBA_BOUNDSCHECK", "0") not in ("", "0")


@functools.cache
def source_in(path: str) -> bytes:
    """Return a file as it was when first asked for. One that has gone counts as empty."""
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


_OWN_SOURCES = [
    source_in(os.path.join(os.path.dirname(__file__), name))
    for name in ("arguments.py", "compiler.py")
]


def name_of(function: Callable[..., Any], signature: Signature) -> str:
    """Return the name to seek a kernel by. It serves as a file's and as a symbol's."""
    which = f"{function.__module__}.{function.__name__} {signature} {CHECKS_BOUNDS}"

    ingredients = set(map(checksum, _OWN_SOURCES)) | _fields_in(signature)
    for reached in _reached_from(function):
        descriptions, _ = _used_by(reached)
        ingredients |= descriptions

    source = "\n".join(sorted(ingredients))
    return f"{function.__name__}_{checksum(which.encode())}_{checksum(source.encode())}"


def proven_name(function: Callable[..., Any], signature: Signature, compiler: CodeType) -> str:
    """Return the name to store a kernel under, given the running code of compiler.py.

    That is `name_of`, if the files behind that name do give the bytecode that is running.
    Otherwise the bytecode itself goes into the name, so that no other code can claim it.
    """
    name = name_of(function, signature)

    running = [arguments.RUNNING_CODE, compiler]
    sources = list(_OWN_SOURCES)
    for reached in _reached_from(function):
        running.append(reached.__code__)
        sources.append(source_in(reached.__code__.co_filename))

    if all(code in _code_in(source) for code, source in zip(running, sources, strict=True)):
        return name

    # Later versions of marshal's format vary with reference counts.
    bytecode = sorted(marshal.dumps(code, 2) for code in running)
    which, _, version = name.rpartition("_")
    return f"{which}_{checksum(b''.join([version.encode(), sys.version.encode(), *bytecode]))}"


def checksum(data: bytes) -> str:
    """Return 16 hex digits. Two quick sums spare every run the import of hashlib."""
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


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


def _reached_from(kernel: Callable[..., Any]) -> set[Callable[..., Any]]:
    """Return the kernel, and every function that it can call."""
    seen = {kernel}
    waiting = [kernel]
    while waiting:
        _, callees = _used_by(waiting.pop())
        waiting += callees - seen
        seen |= callees
    return seen


@functools.cache
def _used_by(function: FunctionType) -> tuple[set[str], set[Callable[..., Any]]]:
    """Return descriptions of one function's file and constants, and the functions that it calls."""
    names = {name for code in _with_inner(function.__code__) for name in code.co_names}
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


def _with_inner(code: CodeType) -> Iterable[CodeType]:
    """Yield some code, and that of the functions which it defines, at any depth."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


@functools.cache
def _code_in(source: bytes) -> set[CodeType]:
    """Return the bytecode that a file gives, for the module and for each of its functions."""
    try:
        module = compile(source, "<source>", "exec", dont_inherit=True)
    except (SyntaxError, ValueError):  # it was read while half written
        return set()
    return set(_with_inner(module))


def _describe(value: Any) -> str:
    """Write a constant so that equal text means equal machine code."""
    if isinstance(value, np.ndarray):
        return f"{value.dtype.str} {value.shape} {checksum(value.tobytes())}"
    if isinstance(value, tuple):
        return f"{_describe(type(value))} ({', '.join(map(_describe, value))})"
    if isinstance(value, type | FunctionType | ModuleType):
        defaults = tuple(getattr(value, "_field_defaults", {}).values())
        columns = [*getattr(value, "_fields", ()), *map(_describe, defaults)]
        return f"{value.__name__} {columns}"
    if isinstance(value, np.generic):
        return f"{value.dtype.str} {value.item()!r}"
    return repr(value)


@functools.cache
def _checksum_of_file(path: str) -> str:
    return checksum(source_in(path))
