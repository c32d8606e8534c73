"""Walking a kernel's arguments in machine code, for runs that make many calls.

`arguments.flatten` visits hundreds of arrays for each map, in Python. The walker gives the same
words, and a key for their types. The key is no hash: it spells the types out, a word at a time.

    an array      one odd word: its flags, its rank, and its dtype's kind, letter and byte order
    a tuple       the address of its class, its length, and then its members
    anything else the address of its class

The walker judges nothing. A key leads to code only after `arguments` has checked a call that had
the same key. Whatever the walker does not know, or has no room for, is left to `arguments` too.

It is written in LLVM's own language, since a kernel cannot call Python's C functions.
"""

import ctypes
import functools
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from nodeforge.core.jit import arguments, identity, loader, store

Walk = Callable[[tuple[Any, ...]], tuple[bytes, bytes] | None]
"""From a kernel's arguments to their key and their words, or to None."""

ROOM = 240
"""The most words in a key. Two rows of them fit the 4 kB of stack that Windows gives unasked."""

# Where the walker reads, in bytes from an object's start. `_layout_holds` proves each of them.
_HEAD = object.__basicsize__
_CLASS = _HEAD - 8
_RANK = _HEAD + 8
_DTYPE = _HEAD + 40
_FLAGS = _HEAD + 48
_LETTERS = _HEAD + 8  # of a dtype

_FLAGS_THAT_MATTER = 0x503  # C order, Fortran order, aligned, writable

# The code is handed all that depends on this Python, so one object file serves every version.
_OFFSETS = {
    "head": _HEAD,
    "class_at": _CLASS,
    "rank_at": _RANK,
    "dtype_at": _DTYPE,
    "flags_at": _FLAGS,
    "letters_at": _LETTERS,
}
_OBJECTS = {
    "None": None,
    "ndarray": np.ndarray,
    "tuple": tuple,
    "int": int,
    "bool": bool,
    "float": float,
    "np.bool": np.bool_,
    "np.integer": np.integer,
    "np.floating": np.floating,
}
_FUNCTIONS = (
    "PyBytes_FromStringAndSize",
    "PyErr_Clear",
    "PyErr_Occurred",
    "PyFloat_AsDouble",
    "PyLong_AsLongLong",
    "PyObject_IsTrue",
    "PyTuple_GetItem",
    "PyTuple_Size",
    "PyType_IsSubtype",
    "Py_BuildValue",
)

# `%given` is the table of all those, and `%key` and `%words` are rows that begin with their length.
_SOURCE = """
@PAIR = private constant [3 x i8] c"NN\\00"
@NOTHING = private constant [1 x i8] zeroinitializer

define ptr @ENTRY(ptr %given, ptr %values) nounwind {
  LOAD_GIVEN
  %key = alloca [ROW x i64]
  %words = alloca [ROW x i64]
  store i64 0, ptr %key
  store i64 0, ptr %words
  %walked = call i1 @walk(ptr %given, ptr %values, ptr %key, ptr %words)

  ; A number that does not fit a word has raised.
  %error = call ptr %PyErr_Occurred()
  %no_error = icmp eq ptr %error, null
  %sound = and i1 %walked, %no_error
  br i1 %sound, label %answer, label %decline

answer:
  %key_bytes = call ptr @bytes_of(ptr %PyBytes_FromStringAndSize, ptr %key)
  %word_bytes = call ptr @bytes_of(ptr %PyBytes_FromStringAndSize, ptr %words)
  %pair = call ptr (ptr, ...) %Py_BuildValue(ptr @PAIR, ptr %key_bytes, ptr %word_bytes)
  ret ptr %pair

decline:
  call void %PyErr_Clear()
  %nothing = call ptr (ptr, ...) %Py_BuildValue(ptr @NOTHING)
  ret ptr %nothing
}

; Add a tuple's length and members to the rows. Each level adds to the key, which bounds the depth.
define internal i1 @walk(ptr %given, ptr %values, ptr %key, ptr %words) nounwind {
start:
  LOAD_GIVEN
  %length = call i64 %PyTuple_Size(ptr %values)
  call void @append(ptr %key, i64 %length)
  br label %loop

loop:
  %index = phi i64 [0, %start], [%following, %next]
  %is_done = icmp eq i64 %index, %length
  br i1 %is_done, label %done, label %check_room

check_room:  ; for a class and a length. There are never more words than the key has.
  %used = load i64, ptr %key
  %is_full = icmp sgt i64 %used, LAST_FREE
  br i1 %is_full, label %decline, label %member

member:
  %value = call ptr %PyTuple_GetItem(ptr %values, i64 %index)
  %class_field = getelementptr i8, ptr %value, i64 %class_at
  %class = load ptr, ptr %class_field
  %is_array = icmp eq ptr %class, %ndarray
  br i1 %is_array, label %array, label %other

array:
  %flags_field = getelementptr i8, ptr %value, i64 %flags_at
  %all_flags = load i32, ptr %flags_field
  %flags = and i32 %all_flags, FLAGS_THAT_MATTER
  %rank_field = getelementptr i8, ptr %value, i64 %rank_at
  %rank = load i32, ptr %rank_field
  %dtype_field = getelementptr i8, ptr %value, i64 %dtype_at
  %dtype = load ptr, ptr %dtype_field
  %letters_field = getelementptr i8, ptr %dtype, i64 %letters_at
  %letters = load i24, ptr %letters_field

  %wide_flags = zext i32 %flags to i64
  %wide_rank = zext i32 %rank to i64
  %wide_letters = zext i24 %letters to i64
  %placed_flags = shl i64 %wide_flags, 48
  %placed_rank = shl i64 %wide_rank, 32
  %placed_letters = shl i64 %wide_letters, 8
  %layout = or i64 %placed_flags, %placed_rank
  %description = or i64 %layout, %placed_letters
  %odd = or i64 %description, 1
  call void @append(ptr %key, i64 %odd)

  %struct = getelementptr i8, ptr %value, i64 %head
  %address = ptrtoint ptr %struct to i64
  call void @append(ptr %words, i64 %address)
  br label %next

other:
  %class_address = ptrtoint ptr %class to i64
  call void @append(ptr %key, i64 %class_address)
  %is_none = icmp eq ptr %value, %None
  br i1 %is_none, label %next, label %try_tuple

try_tuple:
  %is_tuple = call i1 @is_a(ptr %PyType_IsSubtype, ptr %class, ptr %tuple)
  br i1 %is_tuple, label %inner, label %try_integer

inner:
  %walked = call i1 @walk(ptr %given, ptr %value, ptr %key, ptr %words)
  br i1 %walked, label %next, label %decline

try_integer:
  %is_int = icmp eq ptr %class, %int
  %is_numpy_int = call i1 @is_a(ptr %PyType_IsSubtype, ptr %class, ptr %np.integer)
  %is_integer = or i1 %is_int, %is_numpy_int
  br i1 %is_integer, label %integer, label %try_truth

integer:
  %number = call i64 %PyLong_AsLongLong(ptr %value)
  call void @append(ptr %words, i64 %number)
  br label %next

try_truth:
  %is_bool = icmp eq ptr %class, %bool
  %is_numpy_bool = icmp eq ptr %class, %np.bool
  %is_truth = or i1 %is_bool, %is_numpy_bool
  br i1 %is_truth, label %truth, label %try_real

truth:
  %bit = call i32 %PyObject_IsTrue(ptr %value)
  %wide_bit = zext i32 %bit to i64
  call void @append(ptr %words, i64 %wide_bit)
  br label %next

try_real:
  %is_float = icmp eq ptr %class, %float
  %is_numpy_float = call i1 @is_a(ptr %PyType_IsSubtype, ptr %class, ptr %np.floating)
  %is_real = or i1 %is_float, %is_numpy_float
  br i1 %is_real, label %real, label %decline

real:
  %double = call double %PyFloat_AsDouble(ptr %value)
  %bits = bitcast double %double to i64
  call void @append(ptr %words, i64 %bits)
  br label %next

next:
  %following = add i64 %index, 1
  br label %loop

done:
  ret i1 true

decline:
  ret i1 false
}

define internal i1 @is_a(ptr %PyType_IsSubtype, ptr %class, ptr %base) nounwind {
  %answer = call i32 %PyType_IsSubtype(ptr %class, ptr %base)
  %is_so = icmp ne i32 %answer, 0
  ret i1 %is_so
}

define internal void @append(ptr %row, i64 %word) nounwind {
  %length = load i64, ptr %row
  %longer = add i64 %length, 1
  %place = getelementptr i64, ptr %row, i64 %longer
  store i64 %word, ptr %place
  store i64 %longer, ptr %row
  ret void
}

define internal ptr @bytes_of(ptr %PyBytes_FromStringAndSize, ptr %row) nounwind {
  %length = load i64, ptr %row
  %size = mul i64 %length, 8
  %first = getelementptr i64, ptr %row, i64 1
  %bytes = call ptr %PyBytes_FromStringAndSize(ptr %first, i64 %size)
  ret ptr %bytes
}
"""


@functools.cache
def load() -> Walk | None:
    """Return the walker, or None if this Python or numpy lays its objects out otherwise."""
    if not _layout_holds():
        return None

    compiled = store.find(_name())
    if compiled is None:
        compiled = compile_for()
        store.keep(compiled)

    functions = [getattr(ctypes.pythonapi, name) for name in _FUNCTIONS]
    addresses = [ctypes.cast(function, ctypes.c_void_p).value for function in functions]
    cells = [*_OFFSETS.values(), *map(id, _OBJECTS.values()), *addresses]
    given = struct.pack(f"{len(cells)}Q", *cells)

    # ctypes keeps the GIL for a call of this kind.
    prototype = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_char_p, ctypes.py_object)
    walk: Walk = functools.partial(prototype(loader.link(compiled)), given)
    return walk if _agrees_with_python(walk) else None


def compile_for(triple: str | None = None) -> loader.Compiled:
    """Compile the walker for any processor of this system, or of the one that a triple names."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()

    # LLVM's run-time linker reads ELF on Windows too.
    triple = triple or llvm.get_process_triple()
    if "windows" in triple:
        triple += "-elf"

    target = llvm.Target.from_triple(triple)
    relocation = {"x86": "static", "ppc": "pic"}.get(target.name[:3], "default")
    machine = target.create_target_machine(reloc=relocation, jit=True)

    module = llvm.parse_assembly(_source().replace("ENTRY", _name()))
    module.triple = machine.triple
    module.data_layout = str(machine.target_data)
    module.verify()
    return loader.Compiled(_name(), "[]", "", machine.emit_object(module))


def _source() -> str:
    """Return the walker's code, with its constants filled in."""
    loads = []
    for index, name in enumerate([*_OFFSETS, *_OBJECTS, *_FUNCTIONS]):
        kind = "i64" if name in _OFFSETS else "ptr"
        loads.append(f"%{name}.cell = getelementptr i64, ptr %given, i64 {index}")
        loads.append(f"%{name} = load {kind}, ptr %{name}.cell")

    source = _SOURCE.replace("LOAD_GIVEN", "\n".join(loads))
    source = source.replace("FLAGS_THAT_MATTER", str(_FLAGS_THAT_MATTER))
    return source.replace("ROW", str(ROOM + 1)).replace("LAST_FREE", str(ROOM - 2))


def _name() -> str:
    """Name the code as a kernel is named, so that the cache prunes it as one."""
    return f"walker_{0:016x}_{identity.checksum(_source().encode())}"


def _layout_holds() -> bool:
    """Read known arrays where the walker will. A pointer is compared before it is followed."""
    if ctypes.sizeof(ctypes.c_void_p) != 8:
        return False

    for array in _unlike_arrays():
        dtype = array.dtype
        letters = f"{dtype.kind}{dtype.char}{dtype.byteorder}".encode()
        holds = (
            ctypes.c_void_p.from_address(id(array) + _CLASS).value == id(np.ndarray)
            and ctypes.c_int.from_address(id(array) + _RANK).value == array.ndim
            and ctypes.c_int.from_address(id(array) + _FLAGS).value == array.flags.num
            and ctypes.c_void_p.from_address(id(array) + _DTYPE).value == id(dtype)
            and ctypes.string_at(id(dtype) + _LETTERS, len(letters)) == letters
        )
        if not holds:
            return False
    return True


def _agrees_with_python(walk: Walk) -> bool:
    """Tell whether values of unlike types get the words that `arguments` gives, and unlike keys."""
    numbers = [-7, True, 0.5, np.int32(-3), np.float32(0.25), np.True_]
    samples = [*_unlike_arrays(), *numbers, None, (), (1, (2.0, None))]

    keys = set()
    for sample in samples:
        _, words = arguments.flatten((sample,))
        walked = walk((sample,))
        if walked is None or walked[1] != struct.pack(f"{len(words)}q", *words):
            return False
        keys.add(walked[0])
    return len(keys) == len(samples)


def _unlike_arrays() -> list[np.ndarray]:
    """Return arrays that differ in each way that a signature notes."""
    grid = np.zeros((3, 4), np.int32)
    read_only = np.frombuffer(bytes(8), np.int32)
    unaligned = np.zeros(9, np.uint8)[1:].view(np.int32)
    retyped = [grid.astype(dtype) for dtype in ("u4", "f4", "i8", grid.dtype.newbyteorder())]
    return [grid, grid.T, grid[:, ::2], grid[0], read_only, unaligned, *retyped]
