"""Linking a kernel's machine code into this process, and telling what this processor can run.

llvmlite does both. It is a small part of numba's import, since it is only LLVM behind ctypes.
"""

import ctypes
import functools
import os
import struct
from collections.abc import Callable
from typing import Any, NamedTuple

import llvmlite.binding as llvm

# ctypes releases the GIL for a call of this kind. It returns 0 unless the kernel raised.
_ENTRY = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_char_p, ctypes.c_void_p)

C_FUNCTIONS = frozenset(("sqrt", "sin", "cos", "floor", "ceil", "fabs"))
"""What a kernel may call besides LLVM's own. Every Python process has these loaded."""

_V2 = ("cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3")
_V3 = (*_V2, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave")
_V4 = (*_V3, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")
X86_LEVELS = {"x86-64-v4": _V4, "x86-64-v3": _V3, "x86-64-v2": _V2}
"""The standard levels of x86-64, the fastest first, with the features that each may use."""


class Compiled(NamedTuple):
    """One signature of one kernel, as machine code."""

    name: str  # of its one symbol
    listing: str  # the kernel and its signature, as a line of the catalogue
    result_format: str
    code: bytes  # an object file


class Entry(NamedTuple):
    """Loaded code: `call` takes the arguments' words, and a buffer for the result."""

    call: Callable[[bytes, Any], int]
    result_format: str
    result_bytes: int


class Processor(NamedTuple):
    """What LLVM is told to compile for."""

    name: str
    features: str


def load(compiled: Compiled) -> Entry:
    """Link the code. Damaged code would kill the process, so it must have been checked."""
    engine = _engine()
    engine.add_object_file(llvm.ObjectFileRef.from_data(compiled.code))
    engine.finalize_object()

    address = engine.get_function_address(compiled.name)
    return Entry(_ENTRY(address), compiled.result_format, struct.calcsize(compiled.result_format))


@functools.cache
def processor() -> Processor:
    """Return this machine's processor, or the one that numba's own settings name."""
    chosen = os.environ.get("NUMBA_CPU_NAME")
    features = os.environ.get("NUMBA_CPU_FEATURES")
    if chosen:
        return Processor(chosen, features or "")

    if features is None:
        features = llvm.get_host_cpu_features().flatten()
    return Processor(llvm.get_host_cpu_name(), features)


def levels_that_run() -> list[str]:
    """Name the levels of shipped code that this processor can run, the fastest first."""
    name, features = processor()
    if "NUMBA_CPU_NAME" in os.environ:
        return [name]

    present = {feature[1:] for feature in features.split(",") if feature.startswith("+")}
    levels = [level for level, needed in X86_LEVELS.items() if present.issuperset(needed)]
    return [*levels, "generic"]


@functools.cache
def _engine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
