"""Eight float32 numbers that a kernel works on at once, for loops that LLVM would leave scalar.

Lanes can be added, subtracted, multiplied and divided by each other. Each operation rounds as IEEE
754 says, and none is fused with the next, so every processor gives the same bits.

The functions here are plain numpy. `teach_numba` says what each is in a kernel. It shares their
file so that a change to it renames the kernels that use them.
"""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

LANES = 8
ALL_LANES = (1 << LANES) - 1

Lanes = NDArray[np.float32]
LaneRows = NDArray[np.float32]
"""A contiguous table with a column for each lane."""


def load(table: LaneRows, row: int) -> Lanes:
    lanes: Lanes = table[row].copy()
    return lanes


def store(table: LaneRows, row: int, lanes: Lanes) -> None:
    table[row] = lanes


def spread(number: float) -> Lanes:
    """Put one number in every lane."""
    return np.full(LANES, number, np.float32)


def root(lanes: Lanes) -> Lanes:
    return np.sqrt(lanes)


def lesser(one: Lanes, other: Lanes) -> Lanes:
    """Return the lesser in each lane, or `other` if either is NaN."""
    return np.where(one < other, one, other)


def greater(one: Lanes, other: Lanes) -> Lanes:
    """Return the greater in each lane, or `other` if either is NaN."""
    return np.where(one > other, one, other)


def if_below(one: Lanes, other: Lanes, then: Lanes, otherwise: Lanes) -> Lanes:
    """Return `then` in the lanes where `one` is less than `other`."""
    return np.where(one < other, then, otherwise)


def at_most(one: Lanes, other: Lanes) -> int:
    """Return a bit for each lane, set where `one` is no greater than `other`."""
    return int(np.packbits(one <= other, bitorder="little")[0])


def first_lane(bits: int) -> int:
    """Return the place of the lowest bit that is set. There must be one."""
    return (int(bits) & -int(bits)).bit_length() - 1


def last_lane(bits: int) -> int:
    """Return the place of the highest bit that is set. There must be one."""
    return int(bits).bit_length() - 1


@functools.cache
def teach_numba() -> None:
    """Give numba a type for lanes, and LLVM's instructions for each function of this module."""
    from llvmlite import ir  # only a run that compiles may import these
    from numba import extending, types
    from numba.core import cgutils
    from numba.core.typing import templates

    vector = ir.VectorType(ir.FloatType(), LANES)
    word = ir.IntType(64)
    place = ir.IntType(32)

    kind = type("LanesType", (types.Type,), {})
    lanes = kind("lanes")
    rows = types.Array(types.float32, 2, "C")

    @extending.register_model(kind)
    class Model(extending.models.PrimitiveModel):  # type: ignore[misc]
        def __init__(self, manager: Any, described: Any) -> None:
            super().__init__(manager, described, vector)

    def define(function: Any, signature: Any, emit: Callable[..., Any]) -> None:
        """Have a call emit instructions. `emit` gets the context, the builder and the arguments."""

        class Typing(templates.ConcreteTemplate):  # type: ignore[misc]
            key = function
            cases = (signature,)

        templates.infer_global(function)(Typing)
        extending.lower_builtin(function, *signature.args)(
            lambda context, builder, _, values: emit(context, builder, *values)
        )

    def address(context: Any, builder: Any, table: Any, row: Any) -> Any:
        array = context.make_array(rows)(context, builder, table)
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, row, builder.extract_value(array.shape, 0))
        return builder.gep(builder.bitcast(array.data, vector.as_pointer()), [row])

    def emit_load(context: Any, builder: Any, table: Any, row: Any) -> Any:
        return builder.load(address(context, builder, table, row), align=4)

    def emit_store(context: Any, builder: Any, table: Any, row: Any, value: Any) -> Any:
        builder.store(value, address(context, builder, table, row), align=4)
        return context.get_dummy_value()

    def emit_spread(_: Any, builder: Any, number: Any) -> Any:
        first = builder.insert_element(
            vector(None), builder.fptrunc(number, vector.element), place(0)
        )
        return builder.shuffle_vector(first, first, ir.VectorType(place, LANES)(None))

    def emit_root(_: Any, builder: Any, value: Any) -> Any:
        shape = ir.FunctionType(vector, [vector])
        function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.sqrt.v{LANES}f32")
        return builder.call(function, [value])

    def emit_if_below(_: Any, builder: Any, one: Any, other: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", one, other), then, otherwise)

    def emit_at_most(_: Any, builder: Any, one: Any, other: Any) -> Any:
        flags = builder.fcmp_ordered("<=", one, other)
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), word)

    def emit_last_lane(_: Any, builder: Any, bits: Any) -> Any:
        return builder.sub(word(63), builder.ctlz(bits, cgutils.true_bit))

    binary = lanes(lanes, lanes)
    define(operator.add, binary, lambda _, builder, a, b: builder.fadd(a, b))
    define(operator.sub, binary, lambda _, builder, a, b: builder.fsub(a, b))
    define(operator.mul, binary, lambda _, builder, a, b: builder.fmul(a, b))
    define(operator.truediv, binary, lambda _, builder, a, b: builder.fdiv(a, b))
    define(lesser, binary, lambda _, builder, a, b: emit_if_below(_, builder, a, b, a, b))
    define(greater, binary, lambda _, builder, a, b: emit_if_below(_, builder, b, a, a, b))
    define(if_below, lanes(lanes, lanes, lanes, lanes), emit_if_below)
    define(at_most, types.int64(lanes, lanes), emit_at_most)
    define(root, lanes(lanes), emit_root)
    define(spread, lanes(types.float64), emit_spread)
    define(load, lanes(rows, types.int64), emit_load)
    define(store, types.none(rows, types.int64, lanes), emit_store)

    counting = types.int64(types.int64)
    define(first_lane, counting, lambda _, builder, bits: builder.cttz(bits, cgutils.true_bit))
    define(last_lane, counting, emit_last_lane)
