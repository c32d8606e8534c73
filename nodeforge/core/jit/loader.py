"""Linking a kernel's machine code into this process, and telling what this processor can run.

llvmlite can do both, but importing it takes longer than building a small map. So on Linux x86-64
`elf.py` links the code, and the system describes the processor.
"""

import contextlib
import ctypes
import functools
import os
import struct
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from nodeforge.core.jit import elf

# ctypes releases the GIL for a call of this kind. It returns 0 unless the kernel raised.
_ENTRY = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_char_p, ctypes.c_void_p)

C_FUNCTIONS = frozenset(("sqrt", "sin", "cos", "floor", "ceil", "fabs"))
"""What a kernel may call besides LLVM's own. Every Python process has these loaded."""

_V2 = ("cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3")
_V3 = (*_V2, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave")
_V4 = (*_V3, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")
X86_LEVELS = {"x86-64-v4": _V4, "x86-64-v3": _V3, "x86-64-v2": _V2}
"""The standard levels of x86-64, the fastest first, with the features that each may use."""

# The features that Linux and LLVM name differently.
_LLVM_NAMES = {
    "abm": "lzcnt",
    "bmi1": "bmi",
    "lahf_lm": "sahf",
    "pni": "sse3",
    "sse4_1": "sse4.1",
    "sse4_2": "sse4.2",
}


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
    call = _ENTRY(link(compiled))
    return Entry(call, compiled.result_format, struct.calcsize(compiled.result_format))


def link(compiled: Compiled) -> int:
    """Link checked code, and return the address of its one function."""
    if sys.platform == "linux":
        with contextlib.suppress(elf.Unusual):
            return elf.link(compiled.code, compiled.name)

    engine = _engine()
    engine.add_object_file(_llvm().ObjectFileRef.from_data(compiled.code))
    engine.finalize_object()
    return int(engine.get_function_address(compiled.name))


@functools.cache
def processor() -> Processor:
    """Return this machine's processor, or the one that numba's own settings name."""
    chosen = os.environ.get("NUMBA_CPU_NAME")
    features = os.environ.get("NUMBA_CPU_FEATURES")
    if chosen:
        return Processor(chosen, features or "")

    if features is None:
        features = _llvm().get_host_cpu_features().flatten()
    return Processor(_llvm().get_host_cpu_name(), features)


@functools.cache
def machine() -> str:
    """Describe this machine, so that two with the same description can share compiled code."""
    if not _linux_processor():
        return f"{_llvm().get_process_triple()} {processor()}"

    settings = [os.environ.get(name) for name in ("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES")]
    return f"linux {_linux_processor()} {settings}"


def levels_that_run() -> list[str]:
    """Name the levels of shipped code that this processor can run, the fastest first."""
    if "NUMBA_CPU_NAME" in os.environ:
        return [processor().name]

    if _linux_processor() and "NUMBA_CPU_FEATURES" not in os.environ:
        present = {_LLVM_NAMES.get(flag, flag) for flag in _linux_processor()["flags"].split()}
    else:
        features = processor().features.split(",")
        present = {feature[1:] for feature in features if feature.startswith("+")}

    levels = [level for level, needed in X86_LEVELS.items() if present.issuperset(needed)]
    return [*levels, "generic"]


@functools.cache
def _linux_processor() -> dict[str, str]:
    """Return what Linux says of an x86-64 processor. On any other system, return nothing."""
    if sys.platform != "linux" or os.uname().machine != "x86_64":
        return {}

    facts = {}
    with (
        contextlib.suppress(OSError),
        open("/proc/cpuinfo", encoding="utf-8", errors="replace") as file,
    ):
        for line in file:
            name, _, value = map(str.strip, line.partition(":"))
            if name in ("vendor_id", "cpu family", "model", "flags"):
                facts[name] = value
            if name == "flags":  # the last of them, for the first core
                return facts
    return {}


def _llvm() -> Any:
    import llvmlite.binding

    return llvmlite.binding


@functools.cache
def _engine() -> Any:
    llvm = _llvm()
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    target = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target)
