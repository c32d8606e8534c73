"""IBSP 46: a dtype for each lump, which reads and writes it."""

import re
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Buffer, Bytes
from nodeforge.errors import FileError
from nodeforge.quake3.model.source import Entity

MAGIC, VERSION = b"IBSP", 46
PLANAR, PATCH, SOUP, FLARE = range(1, 5)
VERTEX_LIT = -3

Lump = NDArray[Any]


class Ibsp(NamedTuple):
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


_INT, _SPAN, _VECTOR = "<i4", "(2,)<i4", "(3,)<f4"  # a span is a first row and a count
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
_ENTITY, _PAIR = re.compile(r'\{((?:[^"{}]|"[^"]*")*+)\}'), re.compile(r'"([^"]*)"\s*"([^"]*)"')


def lump(name: str, count: int, /, **columns: Any) -> Lump:
    """Make a lump from columns. Those not given are zero."""
    records = np.zeros(count, LAYOUTS[name])
    for field, column in columns.items():
        records[field] = column
    return records


def write_ibsp(bsp: Ibsp) -> list[Buffer]:
    chunks: list[Buffer] = []
    places, position = [], _HEADER.size
    for records, layout in zip(bsp, LAYOUTS.values(), strict=True):
        data = np.ascontiguousarray(records, layout).view(np.uint8).data
        chunks += [data, bytes(-len(data) % 4)]
        places += [position, len(data)]
        position += len(data) + -len(data) % 4
    return [_HEADER.pack(MAGIC, VERSION, *places), *chunks]


def read_ibsp(data: Buffer) -> Ibsp:
    if len(data) < _HEADER.size or bytes(data[:4]) != MAGIC:
        raise FileError("it does not start with a whole IBSP header. Compile it again.")
    _, version, *places = _HEADER.unpack_from(data)
    if version != VERSION:
        raise FileError(f"it is IBSP {version}, of another game. Name a Quake 3 map (IBSP 46).")
    lumps = []
    for (name, layout), start, size in zip(LAYOUTS.items(), places[::2], places[1::2], strict=True):
        if size and (min(start, size) < 0 or start + size > len(data) or size % layout.itemsize):
            raise FileError(f"its lump of {name} is cut short or misplaced. Compile it again.")
        lumps.append(np.frombuffer(data, layout, size // layout.itemsize, start if size else 0))
    return Ibsp(*lumps)


def entities_lump(entities: Sequence[Entity]) -> Lump:
    blocks = ("".join(f'"{key}" "{value}"\n' for key, value in each.items()) for each in entities)
    text = "".join(f"{{\n{block}}}\n" for block in blocks)
    return np.frombuffer(text.encode("latin-1").replace(b"\0", b"") + b"\0", np.uint8)


def read_entities(bsp: Ibsp) -> list[Entity]:
    blocks = _ENTITY.findall(bsp.entities.tobytes().decode("latin-1"))
    return [dict(_PAIR.findall(block)) for block in blocks]


def visibility_lump(rows: Bytes) -> Lump:
    """`rows` has a bit for each pair of clusters."""
    return np.concatenate([np.array(rows.shape, _INT).view(np.uint8), rows.ravel()])


def read_visibility(bsp: Ibsp) -> Bytes | None:
    """Return None if the lump is empty or does not hold the rows that it claims."""
    if len(bsp.visibility) < 8:
        return None
    clusters, size = struct.unpack_from("<ii", bsp.visibility.data)
    if not 0 < clusters <= 8 * size or len(bsp.visibility) < 8 + clusters * size:
        return None
    return np.array(bsp.visibility[8 : 8 + clusters * size].reshape(clusters, size))


def visible_share(bsp: Ibsp) -> float:
    """Return the share of the clusters that the mean cluster sees."""
    rows = read_visibility(bsp)
    return 1.0 if rows is None else int(np.bitwise_count(rows).sum()) / len(rows) ** 2
