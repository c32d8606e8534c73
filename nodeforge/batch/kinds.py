"""Telling files apart."""

from typing import Literal

from nodeforge.core.arrays import Buffer

Kind = Literal["wad", "zip", "7z", "rar"]

IBSP_START = b"IBSP\x2e\0\0\0"
"""A compiled Quake 3 map, which holds no WAD and so is of no `Kind`."""

_BY_START: dict[bytes, Kind] = {
    **dict.fromkeys((b"IWAD", b"PWAD"), "wad"),
    **dict.fromkeys((b"PK\3\4", b"PK\5\6", b"PK00", b"PK\7\10"), "zip"),
    b"7z\xbc\xaf": "7z",
    b"Rar!": "rar",
}
_BY_SUFFIX: dict[str, Kind] = {"wad": "wad", **dict.fromkeys(("zip", "pk3", "pke", "ipk3"), "zip")}


def kind_of(start: Buffer, name: str) -> Kind | None:
    """Go by content. The name only lets a damaged file be reported as what it claims to be."""
    return _BY_START.get(bytes(start[:4])) or _BY_SUFFIX.get(name.rpartition(".")[2].lower())


def claims_bsp(start: Buffer, name: str) -> bool:
    return bytes(start[:4]) == IBSP_START[:4] or name.lower().endswith(".bsp")
