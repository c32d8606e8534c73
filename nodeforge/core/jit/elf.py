"""Linking a kernel's object file on Linux x86-64, without LLVM.

Importing llvmlite takes longer than building a small map, and our objects ask little of a linker.
Each has code and constants, and spells every address out as 64 bits. So linking is only this: copy
the sections into fresh pages, write in the addresses, and make the pages executable.
"""

import ctypes
import functools
import mmap
import struct
from collections import namedtuple

_MAGIC = b"\x7fELF\x02\x01"  # 64 bits, little-endian
_HEADER = struct.Struct("<18xH20xQ12xH")  # the machine, and the sections' place and count
_SECTION = struct.Struct("<4xIQ8xQQIIQ8x")
_SYMBOL = struct.Struct("<I2xHQ8x")  # its name's place, its section, and its offset there
_RELOCATION = struct.Struct("<QIIq")  # where, what kind, which symbol, and what to add
_ADDRESS = struct.Struct("<Q")

_X86_64 = 62
_PROGRAM, _SYMBOLS, _RELOCATIONS = 1, 2, 4  # kinds of section
_WRITABLE, _LOADED = 1, 2  # a section's flags
_UNDEFINED = 0  # the section of a symbol that the C library must provide
_ABSOLUTE_64 = 1  # the one kind of relocation

_Section = namedtuple("_Section", "kind flags start size link target alignment")

_PAGES: list[mmap.mmap] = []
"""Linked code, which must stay mapped for as long as the process lives."""


class Unusual(Exception):
    """The object needs more than this module does, so LLVM must link it."""


def link(code: bytes, name: str) -> int:
    """Load an object file, and return the address of the function that has this name."""
    machine, table, count = _HEADER.unpack_from(code)
    if not code.startswith(_MAGIC) or machine != _X86_64:
        raise Unusual

    rows = _SECTION.iter_unpack(code[table : table + count * _SECTION.size])
    sections = [_Section(*row) for row in rows]
    image, places = _lay_out(code, sections)

    pages = mmap.mmap(-1, len(image), mmap.MAP_PRIVATE)
    base = ctypes.addressof(ctypes.c_char.from_buffer(pages))
    symbols = _symbols(code, sections, {index: base + place for index, place in places.items()})

    for section in sections:
        if section.kind == _RELOCATIONS and section.target in places:
            for offset, kind, symbol, addend in _RELOCATION.iter_unpack(_bytes_of(section, code)):
                _, address = symbols[symbol]
                if kind != _ABSOLUTE_64 or address is None:
                    raise Unusual
                _ADDRESS.pack_into(image, places[section.target] + offset, address + addend)

    pages.write(image)
    access = mmap.PROT_READ | mmap.PROT_EXEC
    failed = _c_library().mprotect(ctypes.c_void_p(base), ctypes.c_size_t(len(image)), access)
    entry = dict(symbols).get(name)
    if failed or entry is None:
        raise Unusual

    _PAGES.append(pages)
    return entry


def _lay_out(code: bytes, sections: list[_Section]) -> tuple[bytearray, dict[int, int]]:
    """Put the code and constants end to end. Return them, and each section's place by its index."""
    image = bytearray()
    places = {}
    for index, section in enumerate(sections):
        if section.kind == _PROGRAM and section.flags & _LOADED:
            if section.flags & _WRITABLE:
                raise Unusual

            image += bytes(-len(image) % max(section.alignment, 1))
            places[index] = len(image)
            image += _bytes_of(section, code)
    return image, places


def _symbols(
    code: bytes, sections: list[_Section], addresses: dict[int, int]
) -> list[tuple[str, int | None]]:
    """Return each symbol's name, and its address if it has one."""
    (table,) = (section for section in sections if section.kind == _SYMBOLS)
    names = _bytes_of(sections[table.link], code)

    symbols: list[tuple[str, int | None]] = []
    for start, section, offset in _SYMBOL.iter_unpack(_bytes_of(table, code)):
        name = names[start : names.index(0, start)].decode()
        if section in addresses:
            symbols.append((name, addresses[section] + offset))
        elif section == _UNDEFINED and name:
            function = getattr(_c_library(), name, None)
            symbols.append((name, ctypes.cast(function or 0, ctypes.c_void_p).value))
        else:
            symbols.append((name, None))
    return symbols


def _bytes_of(section: _Section, code: bytes) -> bytes:
    return code[section.start : section.start + section.size]


@functools.cache
def _c_library() -> ctypes.CDLL:
    """Return the functions that this process has loaded, which include C's own."""
    return ctypes.CDLL(None)
