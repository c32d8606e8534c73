"""Passing a kernel's arguments and result as 64-bit words, and describing their types.

A signature is plain JSON, so that it can be listed and compiled ahead of time:

    "i8"  "f8"  "b1"  "none"            a number, by numpy's code for its type, or None
    "i4[C1]"  "u1[A2 read-only]"        an array: its layout (C, F or any) and its rank
    ["module.Class", part, part, ...]   a tuple or a NamedTuple
"""

import ctypes
import functools
import struct
import sys
from typing import Any

import numpy as np

from nodeforge.errors import NodeforgeError

Signature = list[Any]

RUNNING_CODE = sys._getframe().f_code
"""This module's bytecode, for `identity.proven_name`."""

_FLAGS_THAT_MATTER = 0x1 | 0x2 | 0x100 | 0x400  # C order, Fortran order, aligned, writable
_AS_FLOAT = struct.Struct("d")
_AS_WORD = struct.Struct("q")

_OBJECT_HEAD = object.__basicsize__
"""In numpy's C struct of an array, the data, rank, shape and strides follow Python's own head."""

DATA, RANK, SHAPE, STRIDES = range(4)
"""The words of that struct, from there on."""


@functools.cache
def check_array_struct() -> None:
    """Read a known array as machine code will, and refuse a numpy that lays it out otherwise."""
    array = np.empty((3, 5, 7), np.int16)[1:, :, ::2]
    _, (address,) = flatten((array,))
    words = (ctypes.c_int64 * 4).from_address(address)
    rank = ctypes.c_int.from_address(address + RANK * _AS_WORD.size).value
    by_axis = ctypes.c_int64 * array.ndim

    # The two pointers are followed only once the words before them have proved right.
    is_as_expected = (
        words[DATA] == array.ctypes.data
        and rank == array.ndim
        and tuple(by_axis.from_address(words[SHAPE])) == array.shape
        and tuple(by_axis.from_address(words[STRIDES])) == array.strides
    )
    if not is_as_expected:
        raise NodeforgeError(
            f"numpy {np.__version__} does not lay out its arrays as nodeforge's kernels expect. "
            "Set NODEFORGE_KERNELS=numba, or install another version of numpy."
        )


def flatten(values: tuple[Any, ...]) -> tuple[tuple[Any, ...], list[int]]:
    """Return a quick key for the values' types, and a word for each array or number."""
    types: list[Any] = []
    words: list[int] = []
    _flatten(values, types, words)
    return tuple(types), words


def _flatten(values: tuple[Any, ...], types: list[Any], words: list[int]) -> None:
    # This runs on every call, so the commonest kinds come first.
    for value in values:
        kind = type(value)
        if kind is np.ndarray:
            types += (value.dtype, value.ndim, value.flags.num & _FLAGS_THAT_MATTER)
            words.append(id(value) + _OBJECT_HEAD)
        elif kind is int or kind is bool:
            types.append(kind)
            words.append(value)
        elif isinstance(value, tuple):
            types += (kind, len(value))
            _flatten(value, types, words)
        elif value is None:
            types.append(None)
        elif isinstance(value, float | np.floating):
            types.append(kind)
            words += _AS_WORD.unpack(_AS_FLOAT.pack(value))
        elif isinstance(value, np.integer | np.bool_):
            types.append(kind)
            words.append(int(value.astype(np.int64)))
        else:
            raise TypeError(f"a kernel cannot take a {kind.__name__}.")


def signature_of(values: tuple[Any, ...]) -> Signature:
    """Describe the types of a kernel's arguments."""
    return [_describe(value) for value in values]


def _describe(value: Any) -> Any:
    kind = type(value)
    if value is None:
        return "none"
    if isinstance(value, tuple):
        return [f"{kind.__module__}.{kind.__name__}", *signature_of(value)]
    if kind is not np.ndarray:
        return np.dtype(kind).str[1:]

    flags = value.flags
    if value.dtype.kind not in "biuf" or not value.dtype.isnative or not flags.aligned:
        raise TypeError("a kernel takes only aligned arrays of native numbers. Pass a copy.")

    layout = "C" if flags.c_contiguous else "F" if flags.f_contiguous else "A"
    access = "" if flags.writeable else " read-only"
    return f"{value.dtype.str[1:]}[{layout}{value.ndim}{access}]"


def result_from(result_format: str, raw: bytes) -> Any:
    """Read a result. Its format is `struct`'s, and ends in a space if the result is a tuple."""
    if not result_format:
        return None

    cells = struct.unpack(result_format, raw)
    return cells if result_format.endswith(" ") else cells[0]
