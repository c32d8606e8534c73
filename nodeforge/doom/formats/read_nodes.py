"""From the lumps of any node format, by any builder, to a tree that kernels can trust."""

import struct
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import (
    NONE,
    Buffer,
    Indices,
    Wide,
    concatenate,
    following,
    runs,
    starts_of,
    take,
)
from nodeforge.doom.formats.binary import Layout, Records, fixed_column, records
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import NodeFormat, stream_lump
from nodeforge.doom.model.level import Level, Points
from nodeforge.doom.model.tree import Boxes, Nodes, Segs, Tree
from nodeforge.errors import LumpError

_MAX_BYTES_PER_LINE, _MAX_EXTRA_BYTES = 2048, 1 << 27


class StoredTree(NamedTuple):
    """A tree, and what its lumps held besides."""

    format: NodeFormat
    tree: Tree
    boxes: Boxes
    seg_records: Records  # in the tree's order
    vertex_count: int


class _Tables(NamedTuple):
    vertices: Points
    base: int  # where the format's own vertices start
    segs: Records
    subsectors: Records
    nodes: Records


def read_tree(source: MapLumps, level: Level, layout: NodeFormat) -> StoredTree:
    """Raise LumpError for whatever would send an engine outside its arrays or round a loop."""
    tables = (_read_stream if layout.home == "stream" else _read_lumps)(source, level, layout)
    if not len(tables.subsectors) or not len(tables.segs):
        raise LumpError(f"the {layout.label} nodes have no segs or no subsectors.")
    order, starts = _seg_order(tables)
    rows = tables.segs if order is None else tables.segs[order]
    v1 = _vertex_numbers(rows["v1"], tables, layout)
    if "v2" in (layout.seg.names or ()):
        v2 = _vertex_numbers(rows["v2"], tables, layout)
    else:
        v2 = v1[following(starts)]
    x, y = tables.vertices.x.astype(np.int32), tables.vertices.y.astype(np.int32)
    segs = Segs(x[v1], y[v1], x[v2], y[v2], _sides(rows, level, layout))
    partners = _partners(tables.segs, order) if layout.closed else None
    tree = Tree(segs, starts, _nodes(tables, layout), partners)
    return StoredTree(layout, tree, tables.nodes["boxes"].astype(np.int32), rows, len(x))


def _whole_records(source: MapLumps, lump: str, magic: bytes, layout: Layout) -> Records:
    data = source.data(lump)[len(magic) :]
    if len(data) % layout.itemsize and lump.startswith("GL_"):
        raise LumpError(f"{lump} is not a whole number of {layout.itemsize}-byte records.")
    return records(data, layout)


def _read_lumps(source: MapLumps, level: Level, layout: NodeFormat) -> _Tables:
    vertices = level.vertices
    names, magics = ("SEGS", "SSECTORS", "NODES"), (b"", b"", layout.magic)
    if layout.home == "gl":
        added = _whole_records(source, "GL_VERT", layout.magic, layout.vertex)
        vertices = concatenate([vertices, _points(added)])
        names, magics = (
            ("GL_SEGS", "GL_SSECT", "GL_NODES"),
            (layout.list_magic, layout.list_magic, b""),
        )
    layouts = (layout.seg, layout.subsector, layout.node)
    tables = [_whole_records(source, *row) for row in zip(names, magics, layouts, strict=True)]
    return _Tables(vertices, len(level.vertices.x), *tables)


def _points(table: Records) -> Points:
    return Points(fixed_column(table, "x"), fixed_column(table, "y"))


def _read_stream(source: MapLumps, level: Level, layout: NodeFormat) -> _Tables:
    body = source.data(stream_lump(source, layout))[4:]
    if layout.compressed:
        body = _inflate(body, _MAX_BYTES_PER_LINE * level.line_count + _MAX_EXTRA_BYTES, layout)
    tables, position = [], 4
    try:
        (base,) = struct.unpack_from("<I", body)
        for record in (layout.vertex, layout.subsector, layout.seg, layout.node):
            (count,) = struct.unpack_from("<I", body, position)
            tables.append(np.frombuffer(body, record, count, position + 4))
            position += 4 + count * record.itemsize
    except (struct.error, ValueError):
        raise LumpError(f"the {layout.label} nodes end too soon.") from None
    if base > len(level.vertices.x):
        raise LumpError(
            f"the {layout.label} nodes expect {base} vertices, but the map has "
            f"{len(level.vertices.x)}."
        )
    added, subsectors, segs, nodes = tables
    if subsectors["count"].sum(dtype=np.int64) != len(segs):
        raise LumpError(f"the {layout.label} subsectors do not add up to the {len(segs)} segs.")
    vertices = concatenate([take(level.vertices, slice(base)), _points(added)])
    return _Tables(vertices, base, segs, subsectors, nodes)


def _inflate(packed: Buffer, most: int, layout: NodeFormat) -> bytes:
    try:
        return zlib.decompressobj().decompress(packed, most)
    except zlib.error:
        raise LumpError(f"the {layout.label} nodes do not decompress.") from None


def _require(bad: NDArray[np.bool_], record: str, complaint: str) -> None:
    if bad.any():
        raise LumpError(f"{record} {np.flatnonzero(bad)[0]} {complaint}.")


def _seg_order(tables: _Tables) -> tuple[Wide | None, Indices]:
    """Return the segs subsector by subsector (None if they already are), and the starts."""
    counts = tables.subsectors["count"].astype(np.int64)
    if "first" not in (tables.subsectors.dtype.names or ()):
        return None, starts_of(counts)
    firsts = tables.subsectors["first"].astype(np.int64)
    _require(firsts + counts > len(tables.segs), "subsector", "runs past the last seg")
    if counts.sum() > 2 * len(tables.segs):
        raise LumpError("the subsectors claim the same segs again and again.")
    starts = starts_of(counts)
    in_order = starts[-1] == len(tables.segs) and (firsts == starts[:-1]).all()
    return None if in_order else runs(firsts, counts), starts


def _vertex_numbers(column: NDArray[Any], tables: _Tables, layout: NodeFormat) -> Wide:
    numbers, flag = column.astype(np.int64), layout.new_vertex_flag
    if flag:
        _require((numbers >= tables.base) & (numbers < flag), "seg", "uses a missing vertex")
        numbers[numbers >= flag] += tables.base - flag
    _require(numbers >= len(tables.vertices.x), "seg", "uses a missing vertex")
    return numbers


def _optional(column: NDArray[Any]) -> Wide:
    return np.where(column == np.iinfo(column.dtype).max, NONE, column.astype(np.int64))


def _sides(rows: Records, level: Level, layout: NodeFormat) -> Indices:
    lines = _optional(rows["line"]) if layout.closed else rows["line"].astype(np.int64)
    _require(lines >= level.line_count, "seg", "names a missing linedef")
    _require((rows["side"] > 1) & (lines != NONE), "seg", "has a side that is neither 0 nor 1")
    return np.where(lines == NONE, NONE, 2 * lines + rows["side"]).astype(np.int32)


def _partners(segs: Records, order: Wide | None) -> Indices:
    if "partner" not in (segs.dtype.names or ()):
        return np.full(len(segs if order is None else order), NONE, np.int32)
    partners = _optional(segs["partner"])
    _require(partners >= len(segs), "seg", "has a missing partner")
    if order is not None:
        position = np.full(len(segs) + 1, NONE)
        position[order] = np.arange(len(order))
        partners = position[partners[order]]
    return partners.astype(np.int32)


def _nodes(tables: _Tables, layout: NodeFormat) -> Nodes:
    table, flag = tables.nodes, layout.leaf_flag
    raw = np.stack([table["front"], table["back"]]).astype(np.int64)
    if flag == 1 << 15:
        raw[raw == 0xFFFF] = flag  # engines read this child as subsector 0
    missing = np.where(raw >= flag, raw - flag >= len(tables.subsectors), raw >= len(table))
    _require(missing[0] | missing[1], "node", "has a child that does not exist")
    parents = np.bincount(raw[raw < flag], minlength=len(table))
    parents[-1:] += 1
    _require(parents > 1, "node", "is reached twice, so the tree has a loop or a shared branch")
    front, back = np.where(raw >= flag, flag - 1 - raw, raw).astype(np.int32)
    x, y, dx, dy = (fixed_column(table, name) for name in ("x", "y", "dx", "dy"))
    return Nodes(x, y, dx, dy, front, back)
