"""IBSP 46 and 47, Quake 3's .bsp: a dtype for each lump, which reads and writes it.

The file is a header, which gives the start and size of each lump, and then the lumps. The two
versions have the same lumps, but Quake Live reads one more from 47, of advertisements.
"""

import re
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Buffer, Bytes
from nodeforge.errors import FileError
from nodeforge.quake3.model.source import Entity

MAGIC = b"IBSP"
VERSION = 46
LATER_VERSION = 47

# Layouts that we do not read, by how their files start.
_OTHER_LAYOUTS = {
    b"\x1d\0\0\0": "Quake (BSP 29)",
    b"BSP2": "Quake (BSP2)",
    b"2PSB": "Quake (2PSB)",
    b"\x1e\0\0\0": "Half-Life (BSP 30)",
    b"IBSP\x26\0\0\0": "Quake 2 (IBSP 38)",
    b"QBSP": "Quake 2 (QBSP)",
    b"IBSP\x3b\0\0\0": "Call of Duty (IBSP 59)",
    b"IBSP\x04\0\0\0": "Call of Duty 2 (IBSP 4)",
    b"RBSP": "Jedi Knight or Soldier of Fortune 2 (RBSP)",
    b"FBSP": "Qfusion or Warsow (FBSP)",
    b"VBSP": "Source (VBSP)",
}

# The types of surface.
PLANAR = 1
PATCH = 2
SOUP = 3  # any triangles
FLARE = 4
FOLIAGE = 5  # only in Enemy Territory

PAGE = 128  # pixels along a side of a lightmap
VERTEX_LIT = -3  # the lightmap number of a surface that is lit by its vertices' colours

Lump = NDArray[Any]


class Ibsp(NamedTuple):
    """The lumps of a .bsp, in the order of its header."""

    entities: Lump
    shaders: Lump
    planes: Lump
    nodes: Lump
    leaves: Lump
    leaf_surfaces: Lump
    leaf_brushes: Lump
    models: Lump
    brushes: Lump
    sides: Lump
    vertices: Lump
    indices: Lump
    fogs: Lump
    surfaces: Lump
    lightmaps: Lump
    light_grid: Lump
    visibility: Lump


def _record(**fields: str) -> np.dtype[Any]:
    return np.dtype(list(fields.items()))


_INT = "<i4"
_SPAN = "(2,)<i4"  # a first row and a count
_VECTOR = "(3,)<f4"

LAYOUTS: dict[str, np.dtype[Any]] = {
    "entities": np.dtype("u1"),
    "shaders": _record(name="S64", surface="<u4", contents="<u4"),
    "planes": _record(normal=_VECTOR, distance="<f4"),
    "nodes": _record(plane=_INT, front=_INT, back=_INT, box="(2,3)<i4"),
    "leaves": _record(cluster=_INT, area=_INT, box="(2,3)<i4", surfaces=_SPAN, brushes=_SPAN),
    "leaf_surfaces": np.dtype(_INT),
    "leaf_brushes": np.dtype(_INT),
    "models": _record(box="(2,3)<f4", surfaces=_SPAN, brushes=_SPAN),
    "brushes": _record(sides=_SPAN, shader=_INT),
    "sides": _record(plane=_INT, shader=_INT),
    "vertices": _record(
        point=_VECTOR, texture="(2,)<f4", lightmap="(2,)<f4", normal=_VECTOR, colour="(4,)u1"
    ),
    "indices": np.dtype(_INT),
    "fogs": _record(name="S64", brush=_INT, side=_INT),
    "surfaces": _record(
        shader=_INT,
        fog=_INT,
        type=_INT,
        vertices=_SPAN,
        indices=_SPAN,
        lightmap=_INT,
        lightmap_place="(4,)<i4",
        origin=_VECTOR,
        box="(2,3)<f4",  # of the patches that change their detail together
        normal=_VECTOR,
        grid="(2,)<i4",
    ),
    "lightmaps": _record(pixels="(128,128,3)u1"),
    "light_grid": _record(ambient="(3,)u1", directed="(3,)u1", angles="(2,)u1"),
    "visibility": np.dtype("u1"),
}

_HEADER = struct.Struct(f"<4si{2 * len(LAYOUTS)}i")
_PLACE = struct.Struct("<ii")  # a lump's start and size
_ADVERTISEMENT_SIZE = 128
_ALIGNMENT = 4  # each lump starts on a multiple of this
_VISIBILITY_HEADER = struct.Struct("<ii")  # clusters, and bytes in each one's row

_ENTITY = re.compile(r'\{((?:[^"{}]|"[^"]*")*+)\}')  # a brace inside quotes is only text
_KEY_AND_VALUE = re.compile(r'"([^"]*)"\s*"([^"]*)"')


def lump(name: str, count: int, /, **columns: Any) -> Lump:
    """Make a lump from columns. Those not given are zero."""
    records = np.zeros(count, LAYOUTS[name])
    for field, column in columns.items():
        records[field] = column
    return records


def write_ibsp(bsp: Ibsp, version: int = VERSION, advertisements: bytes = b"") -> list[Buffer]:
    """Return the bytes of a .bsp, in chunks."""
    chunks: list[Buffer] = []
    directory = []
    has_advertisements = version == LATER_VERSION
    position = _HEADER.size + has_advertisements * _PLACE.size

    for records, layout in zip(bsp, LAYOUTS.values(), strict=True):
        data = np.ascontiguousarray(records, layout).view(np.uint8).data
        padding = bytes(-len(data) % _ALIGNMENT)
        chunks += [data, padding]
        directory += [position, len(data)]
        position += len(data) + len(padding)

    header = _HEADER.pack(MAGIC, version, *directory)
    if not has_advertisements:
        return [header, *chunks]
    return [header, _PLACE.pack(position, len(advertisements)), *chunks, advertisements]


def read_version(data: Buffer) -> int:
    """Return the version of a .bsp. Refuse one whose lumps are not Quake 3's."""
    for start, layout in _OTHER_LAYOUTS.items():
        if bytes(data[: len(start)]) == start:
            raise FileError(
                f"it is a map for {layout}. Name one of Quake 3's family (IBSP 46 or 47).",
                "ibsp-version",
                layout=layout,
            )

    if len(data) < _HEADER.size or bytes(data[: len(MAGIC)]) != MAGIC:
        raise FileError(
            "it does not start with a whole IBSP header. Compile it again.", "ibsp-header"
        )

    version: int = _HEADER.unpack_from(data)[1]
    if version not in (VERSION, LATER_VERSION):
        raise FileError(
            f"it is IBSP {version}, of another game. Name one that is IBSP 46 or 47.",
            "ibsp-version",
            version=version,
        )
    return version


def read_advertisements(data: Buffer) -> bytes:
    """Return Quake Live's extra lump, or nothing if the file has no sound one."""
    _, version, *directory = _HEADER.unpack_from(data)
    header_end = _HEADER.size + _PLACE.size
    if version != LATER_VERSION or len(data) < header_end or _HEADER.size in directory[0::2]:
        return b""  # the lumps start where a longer header would go on

    start, size = _PLACE.unpack_from(data, _HEADER.size)
    is_sound = header_end <= start <= start + size <= len(data) and size % _ADVERTISEMENT_SIZE == 0
    return bytes(data[start : start + size]) if is_sound else b""


def read_ibsp(data: Buffer) -> Ibsp:
    """Return a view of each lump. The indices in their records are not checked here."""
    read_version(data)

    directory = _HEADER.unpack_from(data)[2:]
    starts = directory[0::2]
    sizes = directory[1::2]
    places = zip(LAYOUTS, starts, sizes, strict=True)
    return Ibsp(*[_read_lump(data, name, start, size) for name, start, size in places])


def _read_lump(data: Buffer, name: str, start: int, size: int) -> Lump:
    """Return a view of one lump, which must be whole records inside the file."""
    layout = LAYOUTS[name]
    if size == 0:  # an empty lump may claim to start anywhere
        return np.frombuffer(data, layout, 0)

    count, left_over = divmod(size, layout.itemsize)
    if start < 0 or size < 0 or start + size > len(data) or left_over:
        raise FileError(
            f"its lump of {name} is cut short or misplaced. Compile it again.",
            "lump-outside",
            lump=name,
        )
    return np.frombuffer(data, layout, count, start)


def entities_lump(entities: Sequence[Entity]) -> Lump:
    """Write entities as the text that the engine reads."""
    blocks = []
    for entity in entities:
        lines = "".join(f'"{key}" "{value}"\n' for key, value in entity.items())
        blocks.append("{\n" + lines + "}\n")

    # The engine stops at the first zero byte, so the only one comes last.
    text = "".join(blocks).encode("latin-1").replace(b"\0", b"")
    return np.frombuffer(text + b"\0", np.uint8)


def read_entities(bsp: Ibsp) -> list[Entity]:
    """Return the keys and values of each entity in a .bsp."""
    return [dict(pairs) for pairs in read_entity_pairs(bsp)]


def read_entity_pairs(bsp: Ibsp) -> list[list[tuple[str, str]]]:
    """Return the keys and values of each entity as they are stored, repeats and all."""
    text = bsp.entities.tobytes().decode("latin-1")
    return [_KEY_AND_VALUE.findall(block) for block in _ENTITY.findall(text)]


def visibility_lump(rows: Bytes) -> Lump:
    """Make the lump of visibility from a row for each cluster, with a bit for each that it sees."""
    header = np.frombuffer(_VISIBILITY_HEADER.pack(*rows.shape), np.uint8)
    return np.concatenate([header, rows.ravel()])


def read_visibility(bsp: Ibsp) -> Bytes | None:
    """Return each cluster's row of bits, or None if the lump lacks the rows that it claims."""
    if len(bsp.visibility) < _VISIBILITY_HEADER.size:
        return None

    clusters, row_size = _VISIBILITY_HEADER.unpack_from(bsp.visibility.data)
    if not 0 < clusters <= 8 * row_size:
        return None

    rows = bsp.visibility[_VISIBILITY_HEADER.size :]
    size = clusters * row_size
    if len(rows) < size:
        return None
    return np.array(rows[:size].reshape(clusters, row_size))


def visible_share(bsp: Ibsp) -> float:
    """Return the share of the clusters that the mean cluster sees."""
    rows = read_visibility(bsp)
    if rows is None:
        return 1.0

    visible_pairs = int(np.bitwise_count(rows).sum())
    return visible_pairs / len(rows) ** 2
