"""From a kernel to an object file. This is the only module that imports numba.

numba compiles the kernel to LLVM's intermediate code. An entry function is added, which rebuilds
the arguments from a row of words, calls the kernel and stores its result. The two are then
emitted as one object that needs nothing of numba's or of Python's.

This leans on numba's calling convention and array helpers, which are only half public. So
pyproject.toml holds numba to the versions that have been tested.
"""

import itertools
import json
import os
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload, register_jitable

from nodeforge.core.jit import atomic_or, identity, store
from nodeforge.core.jit.arguments import DATA, SHAPE, STRIDES, Signature
from nodeforge.core.jit.loader import C_FUNCTIONS, Compiled, processor

# There is no fastmath, since every machine must write the same bytes.
_OPTIONS = {
    "error_model": "numpy",  # no test for division by zero, which would stop vectorization
    # Kernels allocate nothing: they fill tables that they are given. This switch then drops the
    # reference counts on every column, which would take two thirds of a tree's time.
    "_nrt": False,
}

_WORD = ir.IntType(64)
_STATUS = ir.IntType(32)
_ARRAY = re.compile(r"(\w+)\[([CFA])(\d)( read-only)?\]")

_RUNNING_CODE = sys._getframe().f_code  # this module's bytecode


def name_of(function: Callable[..., Any], signature: Signature) -> str:
    """Return the name of the code that this process would compile."""
    return identity.proven_name(function, signature, _RUNNING_CODE)


def compile_kernel(function: Callable[..., Any], signature: Signature) -> Compiled:
    """Compile one signature of a kernel for this machine."""
    (compiled,) = compile_for_systems(function, signature, [llvm.get_process_triple()])
    return compiled


def compile_for_systems(
    function: Callable[..., Any], signature: Signature, triples: list[str]
) -> list[Compiled]:
    """Compile once, and emit an object for each system that one of LLVM's triples names."""
    name = name_of(function, signature)

    _register_steps()
    argument_types = tuple(map(_type_of, signature))
    jitted = numba.njit(no_cpython_wrapper=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    jitted.compile(argument_types)
    body = jitted.overloads[argument_types]

    module = llvm.parse_assembly(str(_entry_module(body, name)))
    module.link_in(llvm.parse_assembly(body.library.get_llvm_str()))
    _keep_only(module, name)

    listing = json.dumps([f"{function.__module__}.{function.__name__}", *signature])
    result_format = _result_format(body.signature.return_type)
    return [Compiled(name, listing, result_format, _emit(module, triple)) for triple in triples]


def dispatcher(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the kernel as numba itself would call and cache it."""
    _register_steps()

    # numba notices a change only to the kernel's own file, so each version gets its own folder.
    _, _, source = name_of(function, []).rpartition("_")
    version = identity.checksum(f"{source} {store.compiler_versions()}".encode())
    bounds = "checked" if identity.CHECKS_BOUNDS else "unchecked"
    folder = store.cache_root() / f"numba.{bounds}-{version}"

    # It reads this setting as it decorates, so other users of numba in this process keep theirs.
    previous = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        jitted: Callable[..., Any] = numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
    finally:
        numba.config.CACHE_DIR = previous
    return jitted


def _register_steps() -> None:
    """Tell numba of the steps that have been defined since it was last told."""
    while identity.STEPS:
        register_jitable(forceinline=True, **_OPTIONS)(identity.STEPS.pop())


def _type_of(part: Any) -> Any:
    """Return numba's type for one part of a signature."""
    if isinstance(part, list):
        members = [_type_of(member) for member in part[1:]]
        return types.BaseTuple.from_types(members, identity.class_named(part[0]))
    if part == "none":
        return types.none

    array = _ARRAY.fullmatch(part)
    if not array:
        return numba.from_dtype(np.dtype(part))

    code, layout, rank, read_only = array.groups()
    cell = numba.from_dtype(np.dtype(code))
    return types.Array(cell, int(rank), layout, readonly=bool(read_only))


# The entry function


def _entry_module(body: Any, name: str) -> ir.Module:
    """Write `int name(int64 *words, int64 *result)`, which returns 0 unless the kernel raised."""
    context = body.target_context
    module = context.create_module(name)
    entry = ir.Function(module, ir.FunctionType(_STATUS, [_WORD.as_pointer()] * 2), name)
    builder = ir.IRBuilder(entry.append_basic_block())
    row, result = entry.args

    words = (_word_at(builder, row, index) for index in itertools.count())
    values = [_unpack(context, builder, kind, words) for kind in body.signature.args]

    return_type = body.signature.return_type
    callee = context.declare_function(module, body.fndesc)
    status, returned = context.call_conv.call_function(
        builder, callee, return_type, body.signature.args, values
    )

    with builder.if_then(status.is_ok):
        for index, cell in enumerate(_cells(context, builder, return_type, returned)):
            builder.store(cell, builder.gep(result, [_WORD(index)]))
    builder.ret(builder.zext(status.is_error, _STATUS))
    return module


def _word_at(builder: Any, row: Any, index: int) -> Any:
    return builder.load(builder.gep(row, [_WORD(index)]))


def _unpack(context: Any, builder: Any, kind: Any, words: Iterator[Any]) -> Any:
    """Rebuild one argument, taking words in the order that `arguments.flatten` gave them."""
    if isinstance(kind, types.BaseTuple):
        members = [_unpack(context, builder, member, words) for member in kind]
        return context.make_tuple(builder, kind, members)
    if kind == types.none:
        return context.get_dummy_value()
    if isinstance(kind, types.Array):
        return _unpack_array(context, builder, kind, next(words))
    if isinstance(kind, types.Boolean):
        return builder.icmp_signed("!=", next(words), _WORD(0))
    if isinstance(kind, types.Float):
        double = builder.bitcast(next(words), ir.DoubleType())
        return context.cast(builder, double, types.float64, kind)
    return context.cast(builder, next(words), types.int64, kind)


def _unpack_array(context: Any, builder: Any, kind: Any, address: Any) -> Any:
    """Fill numba's struct for an array from numpy's."""
    fields = builder.inttoptr(address, _WORD.as_pointer())
    shape = builder.inttoptr(_word_at(builder, fields, SHAPE), _WORD.as_pointer())
    strides = builder.inttoptr(_word_at(builder, fields, STRIDES), _WORD.as_pointer())

    array = context.make_array(kind)(context, builder)
    context.populate_array(
        array,
        data=builder.inttoptr(_word_at(builder, fields, DATA), array.data.type),
        shape=[_word_at(builder, shape, axis) for axis in range(kind.ndim)],
        strides=[_word_at(builder, strides, axis) for axis in range(kind.ndim)],
        itemsize=_WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype))),
        meminfo=None,
    )
    return array._getvalue()


def _cells(context: Any, builder: Any, kind: Any, value: Any) -> list[Any]:
    """Return a word for each number of the result."""
    if kind == types.none:
        return []

    if isinstance(kind, types.BaseTuple):
        cells = []
        for index, member in enumerate(kind):
            cells += _cells(context, builder, member, builder.extract_value(value, index))
        return cells

    if isinstance(kind, types.Float):
        return [builder.bitcast(context.cast(builder, value, kind, types.float64), _WORD)]
    return [context.cast(builder, value, kind, types.int64)]


def _result_format(kind: Any) -> str:
    """Return how `struct` reads those words."""
    if kind == types.none:
        return ""
    if isinstance(kind, types.Tuple | types.UniTuple):
        return "".join(map(_number_format, kind)) + " "
    return _number_format(kind)


def _number_format(kind: Any) -> str:
    if isinstance(kind, types.Boolean):
        return "?7x"
    if isinstance(kind, types.Integer):
        return "q"
    if isinstance(kind, types.Float):
        return "d"
    raise TypeError(f"a kernel cannot return {kind}.")


# The object file


def _keep_only(module: Any, name: str) -> None:
    """Hide every symbol but the entry, and drop what it does not use."""
    for value in (*module.functions, *module.global_variables):
        if value.name != name and not value.is_declaration:
            value.linkage = "internal"

    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_strip_dead_prototype_pass()
    machine = _machine(llvm.get_process_triple())
    passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(0)))

    # Linking would abort the process on a symbol that only numba's runtime has.
    for value in (*module.functions, *module.global_variables):
        is_provided = value.name.startswith("llvm.") or value.name in C_FUNCTIONS
        if value.is_declaration and not is_provided:
            raise TypeError(f"{name} needs {value.name}, which a kernel cannot call.")


def _emit(module: Any, triple: str) -> bytes:
    machine = _machine(triple)
    copy = module.clone()
    copy.triple = machine.triple
    copy.data_layout = str(machine.target_data)

    code: bytes = machine.emit_object(copy)
    return code


def _machine(triple: str) -> Any:
    """Return LLVM's code generator, set up as numba sets up its own."""
    # LLVM's run-time linker reads ELF on Windows too. On Windows itself, llvmlite sees to that.
    if "windows" in triple and os.name != "nt":
        triple += "-elf"

    target = llvm.Target.from_triple(triple)
    relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    name, features = processor()
    return target.create_target_machine(name, features, opt=3, reloc=relocation, jit=True)


# What `atomic_or` is in a kernel


@intrinsic  # type: ignore[untyped-decorator]
def _atomic_or(_: Any, words: Any, index: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, values[0])
        builder.atomic_rmw("or", builder.gep(array.data, [values[1]]), values[2], "monotonic")

    return numba.void(words, numba.int64, numba.int64), generate


@overload(atomic_or, jit_options={"forceinline": True, **_OPTIONS})
def _atomic_or_in_kernels(words, index, bits):  # type: ignore[no-untyped-def]
    return lambda words, index, bits: _atomic_or(words, index, bits)
