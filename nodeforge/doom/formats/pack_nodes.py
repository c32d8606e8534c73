"""Filling the records of any node format from a tree.

One kernel writes every field that any format has. A format's dtype says where each of them goes,
and a field that it lacks is passed over.
"""

import functools
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Bytes, Indices, unsigned, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.formats.node_formats import NodeFormat
from nodeforge.doom.formats.numbering import Numbering
from nodeforge.doom.formats.records import Layout, Records
from nodeforge.doom.model.geometry import binary_angle, length, nearest
from nodeforge.doom.model.level import Lines, Points, ray_of
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.tree import Boxes, Nodes, Segs, Tree
from nodeforge.doom.model.units import FRACTION_BITS, UNIT

_FIELDS = (
    *("x", "y", "dx", "dy", "boxes", "front", "back"),
    *("v1", "v2", "line", "side", "partner", "angle", "offset"),
    *("first", "count"),
)
_X, _Y, _DX, _DY, _BOXES, _FRONT, _BACK = range(7)
_V1, _V2, _LINE, _SIDE, _PARTNER, _ANGLE, _OFFSET = range(7, 14)
_FIRST, _COUNT = range(14, 16)

_START, _SIZE = range(2)  # the columns of `places`, in bytes
_HALF_TURN = 0x8000


class Tables(NamedTuple):
    """A tree as the records of one format."""

    added_vertices: Records
    segs: Records
    subsectors: Records
    nodes: Records


class _Table(NamedTuple):
    """Records as a kernel sees them."""

    data: Bytes  # a row for each record
    places: Indices  # a row for each of `_FIELDS`; one that the record lacks has no size


class _Coding(NamedTuple):
    """How a format stores its numbers."""

    vertex_shift: int  # the bits of fraction that are dropped
    partition_shift: int
    added_vertex_shift: int  # added to the number of a vertex that is not the map's own
    leaf_flag: int


def pack_tree(
    lines: Lines, tree: Tree, boxes: Boxes, numbering: Numbering, layout: NodeFormat
) -> Tables:
    """Return the tree's records. Each number must fit its field, and NONE becomes all ones."""
    vertices = _empty_table(layout.vertex, len(numbering.added.x))
    segs = _empty_table(layout.seg, tree.seg_count)
    subsectors = _empty_table(layout.subsector, tree.subsector_count)
    nodes = _empty_table(layout.node, len(tree.nodes.x))

    # GL formats count new vertices from their flag.
    flag = layout.new_vertex_flag
    coding = _Coding(
        vertex_shift=FRACTION_BITS if layout.whole_vertices else 0,
        partition_shift=FRACTION_BITS if layout.whole_partitions else 0,
        added_vertex_shift=flag - numbering.base if flag else 0,
        leaf_flag=layout.leaf_flag,
    )
    partners = np.empty(0, np.int32) if tree.partners is None else tree.partners
    line_angles = np.empty(len(lines.x1), np.int32)

    parts = (tree.segs, partners, tree.starts, tree.nodes, boxes)
    _pack(lines, parts, numbering, coding, line_angles, (vertices, segs, subsectors, nodes))
    return Tables(
        added_vertices=np.frombuffer(vertices.data, layout.vertex),
        segs=np.frombuffer(segs.data, layout.seg),
        subsectors=np.frombuffer(subsectors.data, layout.subsector),
        nodes=np.frombuffer(nodes.data, layout.node),
    )


def _empty_table(record: Layout, count: int) -> _Table:
    return _Table(np.empty((count, record.itemsize), np.uint8), _places_in(record))


@functools.cache
def _places_in(record: Layout) -> Indices:
    """Return where each field starts in a record, and the size of one of its numbers."""
    places = np.zeros((len(_FIELDS), 2), np.int32)
    for name, (kind, start, *_) in (record.fields or {}).items():
        places[_FIELDS.index(name)] = start, kind.base.itemsize
    return places


@step
def _place_of(table: _Table, field: int) -> tuple[int, int]:
    return wide(table.places[field, _START]), wide(table.places[field, _SIZE])


@step
def _put(table: _Table, row: int, place: tuple[int, int], value: int) -> None:
    """Store a number in a field of 1, 2 or 4 bytes, the lowest first, or in none at all."""
    start, size = place
    record = table.data[unsigned(row)]
    if size == 2:
        record[unsigned(start)] = value & 0xFF
        record[unsigned(start + 1)] = (value >> 8) & 0xFF
    elif size == 4:
        for byte in range(4):
            record[unsigned(start + byte)] = (value >> (8 * byte)) & 0xFF
    elif size == 1:
        record[unsigned(start)] = value & 0xFF


@step
def _pack_vertices(points: Points, coding: _Coding, out: _Table) -> None:
    for row in range(len(points.x)):
        _put(out, row, _place_of(out, _X), points.x[row] >> coding.vertex_shift)
        _put(out, row, _place_of(out, _Y), points.y[row] >> coding.vertex_shift)


@step
def _pack_seg_ends(numbering: Numbering, coding: _Coding, out: _Table) -> None:
    for field, vertices in ((_V1, numbering.v1), (_V2, numbering.v2)):
        place = _place_of(out, field)
        for seg in range(len(vertices)):
            is_added = vertices[seg] >= numbering.base
            _put(out, seg, place, vertices[seg] + is_added * coding.added_vertex_shift)


@step
def _pack_seg_sides(segs: Segs, partners: Indices, out: _Table) -> None:
    line_place = _place_of(out, _LINE)
    side_place = _place_of(out, _SIDE)
    for seg in range(len(segs.side)):
        side = wide(segs.side[seg])
        _put(out, seg, line_place, line_of(side))
        _put(out, seg, side_place, is_back(side) & (side != NONE))  # a miniseg has side 0

    partner_place = _place_of(out, _PARTNER)
    for seg in range(len(partners)):
        _put(out, seg, partner_place, wide(partners[seg]))


@step
def _pack_seg_angles(lines: Lines, segs: Segs, line_angles: Indices, out: _Table) -> None:
    """Store each seg's angle, and how many units along its side of the linedef it starts."""
    # The angle is the linedef's: a short seg with rounded ends would skew the texture.
    for line in range(len(line_angles)):
        _, _, dx, dy = ray_of(lines, line)
        line_angles[line] = binary_angle(dx, dy)

    angle_place = _place_of(out, _ANGLE)
    offset_place = _place_of(out, _OFFSET)
    for seg in range(len(segs.side)):
        side = wide(segs.side[seg])
        back = is_back(side)
        _put(out, seg, angle_place, line_angles[line_of(side)] + back * _HALF_TURN)

        # A back side starts at the linedef's end.
        x, y, dx, dy = ray_of(lines, line_of(side))
        distance = length(segs.x1[seg] - (x + back * dx), segs.y1[seg] - (y + back * dy))
        _put(out, seg, offset_place, nearest(distance / UNIT))


@step
def _pack_subsectors(starts: Indices, out: _Table) -> None:
    first_place = _place_of(out, _FIRST)
    count_place = _place_of(out, _COUNT)
    for subsector in range(len(starts) - 1):
        first = wide(starts[subsector])
        _put(out, subsector, first_place, first)
        _put(out, subsector, count_place, starts[subsector + 1] - first)


@step
def _pack_nodes(nodes: Nodes, boxes: Boxes, coding: _Coding, out: _Table) -> None:
    for field, values in ((_X, nodes.x), (_Y, nodes.y), (_DX, nodes.dx), (_DY, nodes.dy)):
        place = _place_of(out, field)
        for node in range(len(values)):
            _put(out, node, place, values[node] >> coding.partition_shift)

    start, size = _place_of(out, _BOXES)
    for node in range(len(boxes)):
        for slot in range(2):
            for edge in range(4):
                place = (start + (4 * slot + edge) * size, size)
                _put(out, node, place, wide(boxes[node, slot, edge]))

    # The tree holds subsector s as ~s, and a node stores it as s plus the leaf flag.
    for field, children in ((_FRONT, nodes.front), (_BACK, nodes.back)):
        place = _place_of(out, field)
        for node in range(len(children)):
            child = wide(children[node])
            _put(out, node, place, max(child, ~child) + (child < 0) * coding.leaf_flag)


@kernel
def _pack(
    lines: Lines,
    tree: tuple[Segs, Indices, Indices, Nodes, Boxes],
    numbering: Numbering,
    coding: _Coding,
    line_angles: Indices,
    out: tuple[_Table, _Table, _Table, _Table],
) -> None:
    """Fill the four tables. `line_angles` is scratch space, by linedef."""
    segs, partners, starts, nodes, boxes = tree
    vertex_table, seg_table, subsector_table, node_table = out

    _pack_vertices(numbering.added, coding, vertex_table)
    _pack_seg_ends(numbering, coding, seg_table)
    _pack_seg_sides(segs, partners, seg_table)
    if seg_table.places[_ANGLE, _SIZE]:
        _pack_seg_angles(lines, segs, line_angles, seg_table)
    _pack_subsectors(starts, subsector_table)
    _pack_nodes(nodes, boxes, coding, node_table)
