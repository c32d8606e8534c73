"""The walker must tell apart all that Python's flattening does, and give the same words."""

import struct
import sys
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodeforge.core.jit import arguments, calls, elf, kernel, loader, walker


class Pair(NamedTuple):
    first: object
    second: object


class Twin(NamedTuple):
    first: object
    second: object


def array_of(dtype, view, is_writable):
    array = view(np.zeros((3, 4), dtype))
    array.flags.writeable = is_writable
    return array


ARRAYS = st.builds(
    array_of,
    st.sampled_from(["?", "u1", "i1", "i2", "<i4", ">i4", "u4", "i8", "f4", "f8"]),
    st.sampled_from([np.asarray, np.transpose, np.ravel, lambda grid: grid[:, ::2]]),
    st.booleans(),
)
NUMBERS = st.one_of(
    st.integers(-(2**63), 2**63 - 1),
    st.floats(),
    st.booleans(),
    st.sampled_from([np.int32(-1), np.uint8(200), np.float32(0.1), np.float64(2), np.False_]),
)
VALUES = st.recursive(
    ARRAYS | NUMBERS | st.none(),
    lambda inner: (
        st.lists(inner, max_size=3).map(tuple)
        | st.builds(Pair, inner, inner)
        | st.builds(Twin, inner, inner)
    ),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None)
@given(st.lists(VALUES, max_size=8))
def test_the_words_are_pythons_and_one_key_means_one_signature(samples):
    types_by_key = {}
    for values in [(sample,) for sample in samples]:
        types, words = arguments.flatten(values)
        key, packed = walker.load()(values)
        assert packed == struct.pack(f"{len(words)}q", *words)
        assert types_by_key.setdefault(key, types) == types


def test_the_key_tells_where_a_tuple_ends_and_what_class_it_has():
    rows = [((1,), 2), ((1, 2),), (1, (2,)), (1, 2), (Pair(1, 2),), (Twin(1, 2),)]
    assert len({walker.load()(row)[0] for row in rows}) == len(rows)


def test_what_it_does_not_know_or_cannot_hold_is_left_to_python():
    deep = ()
    for _ in range(500):
        deep = (deep,)

    walk = walker.load()
    for value in ([1], "text", 1 << 63, np.uint64(1 << 63), np.ma.zeros(2), deep):
        assert walk((1, value, 2.0)) is None

    assert walk((0,) * (walker.ROOM - 2)) is not None
    assert walk((0,) * walker.ROOM) is None


def test_it_keeps_no_reference():
    walked = walker.load()((1, 2))
    counts = [sys.getrefcount(walked), sys.getrefcount(walked[0]), sys.getrefcount(walked[1])]
    fresh = (bytes(len(walked[0])), bytes(len(walked[1])))
    assert counts == [sys.getrefcount(fresh), sys.getrefcount(fresh[0]), sys.getrefcount(fresh[1])]


@pytest.mark.parametrize("offset", ["_CLASS", "_RANK", "_DTYPE", "_FLAGS", "_LETTERS"])
def test_it_is_not_used_on_another_layout(offset, monkeypatch):
    monkeypatch.setattr(walker, offset, getattr(walker, offset) - 8)
    assert walker.load.__wrapped__() is None


def test_nor_if_it_confuses_two_types(monkeypatch):
    monkeypatch.setattr(walker, "_FLAGS_THAT_MATTER", 0x103)
    assert walker.load.__wrapped__() is None


def test_it_works_when_llvm_links_it_as_on_other_systems(monkeypatch):
    monkeypatch.setattr(elf, "_X86_64", None)
    assert walker.load.__wrapped__()((7,))[1] == struct.pack("q", 7)


def test_its_code_for_windows_needs_no_stack_probe():
    if not loader.machine().startswith("linux"):
        pytest.skip("wheels are made on Linux x86-64")
    assert b"chkstk" not in walker.compile_for("x86_64-pc-windows-msvc").code


@kernel
def last(values, shift):
    return values[-1] + shift


@pytest.mark.skipif(calls._USES_DISPATCHER, reason="numba has its own rules")
def test_a_long_run_flattens_in_python_only_to_check_a_new_signature(monkeypatch):
    numbers = np.arange(6, dtype=np.int32)
    for shift in range(calls._CALLS_BEFORE_WALKER + 2):
        assert last(numbers, shift) == 5 + shift

    assert last(numbers[::2], 1) == 5
    for _ in range(2):
        with pytest.raises(TypeError, match="only aligned arrays of native numbers"):
            last(numbers.astype(numbers.dtype.newbyteorder()), 1)

    monkeypatch.delattr(arguments, "flatten")
    assert last(numbers, 10) == 15
