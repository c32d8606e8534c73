"""Telling files apart."""

from typing import Literal

from nodeforge.core.arrays import Buffer

Kind = Literal["wad", "zip", "7z", "rar"]

IBSP_START = b"IBSP\x2e\0\0\0"
"""A compiled Quake 3 map, which holds no WAD and so is of no `Kind`."""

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
}


def kind_of(start: Buffer, name: str) -> Kind | None:
    """Return a file's kind from its first bytes, or failing that from its name.

    The name lets a damaged file be reported as what it claims to be.
    """
    signature = bytes(start[:_SIGNATURE_SIZE])
    if signature in _BY_SIGNATURE:
        return _BY_SIGNATURE[signature]

    _, _, suffix = name.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower())


def claims_bsp(start: Buffer, name: str) -> bool:
    """Tell whether a file's signature or name says that it is a .bsp, of whatever version."""
    return bytes(start[:_SIGNATURE_SIZE]) == b"IBSP" or name.lower().endswith(".bsp")
