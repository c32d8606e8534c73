"""Telling files apart."""

import re
from pathlib import Path, PurePath
from typing import Literal

from nodeforge.containers.disk import (
    Chunk,
    left_on_disk,
    read_end,
    read_file,
    read_large_file,
    read_start,
)

Kind = Literal["wad", "zip", "7z", "rar"]

IBSP_STARTS = (b"IBSP\x2e\0\0\0", b"IBSP\x2f\0\0\0")
"""A compiled Quake 3 map, which holds no WAD and so is of no `Kind`."""

_LARGE_FILE = 16 << 20  # bytes; a smaller zip is quicker to read whole than member by member

_SIGNATURE_SIZE = 4
_BY_SIGNATURE: dict[bytes, Kind] = {
    b"IWAD": "wad",
    b"PWAD": "wad",
    b"PK\3\4": "zip",  # starts with a member
    b"PK\5\6": "zip",  # empty
    b"PK00": "zip",  # was to be split, but fitted in one part
    b"PK\7\10": "zip",  # the first part of a split zip
    b"7z\xbc\xaf": "7z",
    b"Rar!": "rar",
}
_BY_SUFFIX: dict[str, Kind] = {
    "wad": "wad",
    "zip": "zip",
    "pk3": "zip",
    "pke": "zip",
    "ipk3": "zip",
    "7z": "7z",
    "pk7": "7z",
    "ipk7": "7z",
}

# A Mac keeps the attributes of NAME in such a file, called ._NAME.
_APPLE_DOUBLE = b"\0\5\x16\7"

_LINEDEFS_NAMES = ("linedefs", "linedefs.lmp")

_PROGRAM_STARTS = (b"MZ", b"\x7fELF", b"#!")  # DOS and Windows, Unix, and scripts

# A TEXTMAP starts with its namespace, perhaps after a byte order mark and comments.
_TEXTMAP_START = re.compile(
    rb"(?:\xef\xbb\xbf)?(?:\s|//[^\r\n]*|/\*.*?\*/)*+namespace\s*=", re.IGNORECASE | re.DOTALL
)
_TEXTMAP_SEARCH_SIZE = 1 << 16
_TEXTMAP_NAMES = ("textmap", "textmap.txt", "textmap.lmp")


def kind_of(start: Chunk, name: str) -> Kind | None:
    """Return a file's kind from its first bytes, or failing that from its name.

    The name lets a damaged file be reported as what it claims to be.
    """
    signature = bytes(start[:_SIGNATURE_SIZE])
    if signature in _BY_SIGNATURE:
        return _BY_SIGNATURE[signature]
    if is_apple_double(start):
        return None

    _, _, suffix = name.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower())


def kind_of_whole(data: Chunk, name: str) -> Kind | None:
    """Return a file's kind from all its bytes, which also tell a self-extracting zip."""
    if is_program(data):
        from nodeforge.containers.zip import ends_as_zip  # a WAD need not wait for this

        if ends_as_zip(data):
            return "zip"
    return kind_of(data, name)


def kind_of_file(path: Path) -> Kind | None:
    """Return the kind of a file on disk, without reading all of it."""
    start = read_start(path)
    if is_program(start):
        from nodeforge.containers.zip import END_SEARCH_SIZE, ends_as_zip

        if ends_as_zip(read_end(path, END_SEARCH_SIZE)):
            return "zip"
    return kind_of(start, path.name)


def read_input(path: Path) -> Chunk:
    """Return a file's bytes. A large zip's stay on the disk, since most are only copied."""
    on_disk = left_on_disk(path)
    if len(on_disk) <= _LARGE_FILE:
        return read_file(path)
    if kind_of_whole(on_disk, path.name) == "zip":
        return on_disk
    return read_large_file(path)


def is_program(start: Chunk) -> bool:
    """Tell whether a file is a program, and so may be the stub of a self-extracting zip."""
    return bytes(start[:_SIGNATURE_SIZE]).startswith(_PROGRAM_STARTS)


def is_textmap(start: Chunk, name: str) -> bool:
    """Tell whether a file is a UDMF map's text with no WAD around it, by content or by name."""
    if kind_of(start, name="") or is_apple_double(start):
        return False
    if _TEXTMAP_START.match(bytes(start[:_TEXTMAP_SEARCH_SIZE])):
        return True

    file_name = PurePath(name).name.lower()
    return file_name in _TEXTMAP_NAMES or file_name.endswith(".textmap")


def is_loose_map(start: Chunk, name: str) -> bool:
    """Tell whether an archive's member is the main lump of a map that is stored as a folder."""
    file_name = PurePath(name.replace("\\", "/")).name
    return file_name.lower() in _LINEDEFS_NAMES or is_textmap(start, file_name)


def is_apple_double(start: Chunk) -> bool:
    return bytes(start[:_SIGNATURE_SIZE]) == _APPLE_DOUBLE


def claims_bsp(start: Chunk, name: str) -> bool:
    """Tell whether a file's signature or name says that it is a .bsp, of whatever version."""
    return bytes(start[:_SIGNATURE_SIZE]) == b"IBSP" or name.lower().endswith(".bsp")
