"""From the lumps of any node format, by any builder, to a tree that kernels can trust."""

import struct
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import (
    NONE,
    Buffer,
    Flags,
    Indices,
    Wide,
    concatenate,
    following,
    runs,
    starts_of,
    take,
)
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import NodeFormat, stream_lump
from nodeforge.doom.formats.records import (
    Layout,
    Records,
    fixed_column,
    has_field,
    points_of,
    records,
)
from nodeforge.doom.model.level import Level, Points
from nodeforge.doom.model.sides import side_of
from nodeforge.doom.model.tree import Boxes, Nodes, Segs, Tree
from nodeforge.errors import LumpError

# A compressed stream may unpack to this much. More would let a small file fill the memory,
# and less would cut a real tree short.
_MAX_BYTES_PER_LINE = 2048
_MAX_EXTRA_BYTES = 1 << 27

# Subsectors may overlap, but each claim of a seg becomes a row, so the total needs a bound.
_MAX_CLAIMS_PER_SEG = 2

_COUNT = struct.Struct("<I")
_SHORT_LEAF_FLAG = 1 << 15
_SHORT_ALL_ONES = 0xFFFF


class StoredTree(NamedTuple):
    """A tree, and what its lumps held besides."""

    format: NodeFormat
    tree: Tree
    boxes: Boxes
    seg_records: Records  # in the tree's order
    vertex_count: int

    @property
    def counts(self) -> dict[str, int]:
        return self.tree.counts(self.vertex_count)


class _Tables(NamedTuple):
    """A tree's records as they are stored, with none of their indices checked yet."""

    vertices: Points
    base: int  # where the format's own vertices start
    segs: Records
    subsectors: Records
    nodes: Records


def read_tree(source: MapLumps, level: Level, layout: NodeFormat) -> StoredTree:
    """Read the tree that a map holds in this format.

    Raise LumpError for whatever would send an engine outside its arrays or round a loop.
    """
    if layout.home == "stream":
        tables = _read_stream(source, level, layout)
    elif layout.home == "gl":
        tables = _read_gl_lumps(source, level, layout)
    else:
        tables = _read_map_lumps(source, level, layout)

    if not len(tables.subsectors) or not len(tables.segs):
        raise LumpError(
            f"the {layout.label} nodes have no segs or no subsectors.",
            "nodes-empty",
            format=layout.name,
        )

    _require_enough_nodes(tables, layout)

    order, starts = _seg_order(tables)
    if order is not None and layout.home == "map":
        _require_sound_spare_segs(tables.segs, order, level, layout)
    seg_records = tables.segs if order is None else tables.segs[order]

    v1 = _vertex_numbers(seg_records["v1"], tables, layout)
    if has_field(layout.seg, "v2"):
        v2 = _vertex_numbers(seg_records["v2"], tables, layout)
    else:
        # Each seg ends where the next one round its subsector starts.
        v2 = v1[following(starts)]

    x = tables.vertices.x.astype(np.int32)
    y = tables.vertices.y.astype(np.int32)
    segs = Segs(x[v1], y[v1], x[v2], y[v2], _sides(seg_records, level, layout))

    partners = _partners(tables.segs, order) if layout.closed else None
    tree = Tree(segs, starts, _nodes(tables, layout), partners)
    boxes = tables.nodes["boxes"].astype(np.int32)
    return StoredTree(layout, tree, boxes, seg_records, vertex_count=len(x))


def _read_map_lumps(source: MapLumps, level: Level, layout: NodeFormat) -> _Tables:
    return _Tables(
        vertices=level.vertices,
        base=len(level.vertices.x),
        segs=records(source.data("SEGS"), layout.seg),
        subsectors=records(source.data("SSECTORS"), layout.subsector),
        nodes=records(source.data("NODES")[len(layout.magic) :], layout.node),
    )


def _read_gl_lumps(source: MapLumps, level: Level, layout: NodeFormat) -> _Tables:
    added = _gl_records(source, "GL_VERT", layout.magic, layout.vertex)
    return _Tables(
        vertices=concatenate([level.vertices, points_of(added)]),
        base=len(level.vertices.x),
        segs=_gl_records(source, "GL_SEGS", layout.list_magic, layout.seg),
        subsectors=_gl_records(source, "GL_SSECT", layout.list_magic, layout.subsector),
        nodes=_gl_records(source, "GL_NODES", b"", layout.node),
    )


def _gl_records(source: MapLumps, lump: str, magic: bytes, record: Layout) -> Records:
    """View the records after a GL lump's magic, and refuse a partial one at the end."""
    data = source.data(lump)[len(magic) :]
    if len(data) % record.itemsize:
        raise LumpError(
            f"{lump} is not a whole number of {record.itemsize}-byte records.",
            "nodes-partial-record",
            lump=lump,
            record_bytes=record.itemsize,
        )
    return records(data, record)


def _read_stream(source: MapLumps, level: Level, layout: NodeFormat) -> _Tables:
    """Read the number of the map's own vertices, then four tables, each after its count."""
    body = source.data(stream_lump(source, layout))[len(layout.magic) :]
    if layout.compressed:
        most = _MAX_BYTES_PER_LINE * level.line_count + _MAX_EXTRA_BYTES
        body = _inflate(body, most, layout)

    try:
        (base,) = _COUNT.unpack_from(body)
        added, position = _counted_table(body, _COUNT.size, layout.vertex)
        subsectors, position = _counted_table(body, position, layout.subsector)
        segs, position = _counted_table(body, position, layout.seg)
        nodes, _ = _counted_table(body, position, layout.node)
    except (struct.error, ValueError):
        raise LumpError(
            f"the {layout.label} nodes end too soon.", "nodes-short", format=layout.name
        ) from None

    if base > len(level.vertices.x):
        raise LumpError(
            f"the {layout.label} nodes expect {base} vertices, but the map has "
            f"{len(level.vertices.x)}.",
            "nodes-other-vertices",
            format=layout.name,
            expected=base,
            vertices=len(level.vertices.x),
        )
    if base + len(added) < level.used_vertex_count:
        # Engines drop the map's vertices from `base` on, and put the stream's own there.
        raise LumpError(
            f"the {layout.label} nodes leave out vertices that linedefs use.",
            "nodes-other-vertices",
            format=layout.name,
        )
    if subsectors["count"].sum(dtype=np.int64) != len(segs):
        raise LumpError(
            f"the {layout.label} subsectors do not add up to the {len(segs)} segs.",
            "nodes-miscounted",
            format=layout.name,
            segs=len(segs),
        )

    own_vertices = take(level.vertices, slice(base))
    vertices = concatenate([own_vertices, points_of(added)])
    return _Tables(vertices, base, segs, subsectors, nodes)


def _counted_table(body: Buffer, position: int, record: Layout) -> tuple[Records, int]:
    """Return the records that follow the count at `position`, and the position after them."""
    (count,) = _COUNT.unpack_from(body, position)
    start = position + _COUNT.size
    table = np.frombuffer(body, record, count, start)
    return table, start + table.nbytes


def _inflate(packed: Buffer, most: int, layout: NodeFormat) -> bytes:
    inflater = zlib.decompressobj()
    try:
        body = inflater.decompress(packed, most)
    except zlib.error:
        raise LumpError(
            f"the {layout.label} nodes do not decompress.", "nodes-undecodable", format=layout.name
        ) from None

    # DSDA-Doom refuses a stream that lacks even the checksum at its end.
    if not inflater.eof and len(body) < most:
        raise LumpError(
            f"the {layout.label} nodes end too soon.", "nodes-short", format=layout.name
        )
    return body


def _refuse(bad: Flags, record: str, complaint: str) -> None:
    """Raise LumpError about the first bad record, if there is one."""
    if bad.any():
        number = np.flatnonzero(bad)[0]
        text = f"{record} {number} {complaint}."
        raise LumpError(text, "nodes-bad-record", record=record, number=number)


def _require_enough_nodes(tables: _Tables, layout: NodeFormat) -> None:
    """Refuse nodes that are cut short. The root is stored last, so it is the first to be lost."""
    needed = len(tables.subsectors) - 1
    if len(tables.nodes) < needed:
        raise LumpError(
            f"the {layout.label} nodes are cut short: the subsectors need {needed}, "
            f"and there are {len(tables.nodes)}.",
            "nodes-short",
            format=layout.name,
            needed=needed,
            nodes=len(tables.nodes),
        )


def _require_sound_spare_segs(segs: Records, order: Wide, level: Level, layout: NodeFormat) -> None:
    """Refuse a seg that is in no subsector and has no sidedef. Engines load those too."""
    is_spare = np.ones(len(segs), np.bool_)
    is_spare[order] = False

    has_no_sidedef = level.side_sectors[_sides(segs, level, layout)] == NONE
    _refuse(is_spare & has_no_sidedef, "seg", "is on a missing side of its linedef")


def _seg_order(tables: _Tables) -> tuple[Wide | None, Indices]:
    """Return the order that lists the segs subsector by subsector, and where each one starts.

    The order is None if the segs are stored that way already.
    """
    counts = tables.subsectors["count"].astype(np.int64)
    if not has_field(tables.subsectors.dtype, "first"):
        return None, starts_of(counts)

    seg_count = len(tables.segs)
    firsts = tables.subsectors["first"].astype(np.int64)
    _refuse(firsts + counts > seg_count, "subsector", "runs past the last seg")
    if counts.sum() > _MAX_CLAIMS_PER_SEG * seg_count:
        raise LumpError("the subsectors claim the same segs again and again.", "segs-reused")

    starts = starts_of(counts)
    if starts[-1] == seg_count and (firsts == starts[:-1]).all():
        return None, starts
    return runs(firsts, counts), starts


def _vertex_numbers(column: NDArray[Any], tables: _Tables, layout: NodeFormat) -> Wide:
    """Turn the segs' stored vertex numbers into rows of `tables.vertices`."""
    numbers = column.astype(np.int64)

    flag = layout.new_vertex_flag
    if flag:
        # A number without the flag must be one of the map's own vertices.
        _refuse((numbers >= tables.base) & (numbers < flag), "seg", "uses a missing vertex")
        numbers[numbers >= flag] += tables.base - flag

    _refuse(numbers >= len(tables.vertices.x), "seg", "uses a missing vertex")
    return numbers


def _optional(column: NDArray[Any]) -> Wide:
    """Widen a column of indices in which all ones means NONE."""
    all_ones = np.iinfo(column.dtype).max
    return np.where(column == all_ones, NONE, column.astype(np.int64))


def _sides(segs: Records, level: Level, layout: NodeFormat) -> Indices:
    """Return each seg's side number, or NONE for a miniseg. Only closed formats have those."""
    lines = _optional(segs["line"]) if layout.closed else segs["line"].astype(np.int64)
    _refuse(lines >= level.line_count, "seg", "names a missing linedef")

    on_line = lines != NONE
    _refuse((segs["side"] > 1) & on_line, "seg", "has a side that is neither 0 nor 1")
    return np.where(on_line, side_of(lines, segs["side"]), NONE).astype(np.int32)


def _partners(segs: Records, order: Wide | None) -> Indices:
    """Return each seg's partner, with both numbered in the tree's order."""
    if not has_field(segs.dtype, "partner"):
        count = len(segs) if order is None else len(order)
        return np.full(count, NONE, np.int32)

    partners = _optional(segs["partner"])
    _refuse(partners >= len(segs), "seg", "has a missing partner")

    if order is not None:
        # The spare last entry is what an index of NONE reads, so NONE stays NONE.
        new_number = np.full(len(segs) + 1, NONE)
        new_number[order] = np.arange(len(order))
        partners = new_number[partners[order]]
    return partners.astype(np.int32)


def _nodes(tables: _Tables, layout: NodeFormat) -> Nodes:
    """Return the nodes, once every child is known to exist and to have one parent."""
    table = tables.nodes
    flag = layout.leaf_flag

    # One row of front children, and one of back children.
    children = np.stack([table["front"], table["back"]]).astype(np.int64)
    if flag == _SHORT_LEAF_FLAG:
        children[children == _SHORT_ALL_ONES] = flag  # engines read this child as subsector 0
    is_subsector = children >= flag

    no_such_subsector = children - flag >= len(tables.subsectors)
    no_such_node = children >= len(table)
    front_missing, back_missing = np.where(is_subsector, no_such_subsector, no_such_node)
    _refuse(front_missing | back_missing, "node", "has a child that does not exist")

    # The engine itself reaches the root, which is the last node if there are any.
    times_reached = np.bincount(children[~is_subsector], minlength=len(table))
    times_reached[-1:] += 1
    _refuse(
        times_reached > 1, "node", "is reached twice, so the tree has a loop or a shared branch"
    )

    # The tree holds subsector s as ~s, which is -1 - s.
    front, back = np.where(is_subsector, flag - 1 - children, children).astype(np.int32)
    x, y, dx, dy = (fixed_column(table, name) for name in ("x", "y", "dx", "dy"))
    return Nodes(x, y, dx, dy, front, back)
