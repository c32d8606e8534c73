"""From a tree to the lumps of any node format."""

import math
import struct
import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Indices
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import MAGIC_SIZE, MAGICS, NodeFormat, stream_lump
from nodeforge.doom.formats.records import Layout, Records, has_field
from nodeforge.doom.formats.seg_columns import Numbering, angles_and_offsets, number_vertices
from nodeforge.doom.model.effects import turned_angles
from nodeforge.doom.model.level import Level, Points
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.tree import Boxes, Tree
from nodeforge.doom.model.units import FRACTION_BITS
from nodeforge.errors import LimitError

_UNLIMITED = 2**31  # the most of anything that a format does not have to number
_MAX_COORDINATE = 32767
_COUNT = struct.Struct("<I")

Columns = dict[str, NDArray[Any]]


class _Tables(NamedTuple):
    """A tree as the records of one format."""

    added_vertices: Records
    segs: Records
    subsectors: Records
    nodes: Records


def write_tree(
    source: MapLumps, level: Level, tree: Tree, boxes: Boxes, layout: NodeFormat, base: int
) -> dict[str, bytes]:
    """Return the lumps that hold the tree. The first `base` vertices of the map stay."""
    numbering = number_vertices(level.lines, tree, base)
    return write_numbered(source, level, tree, boxes, layout, numbering)


def write_numbered(
    source: MapLumps,
    level: Level,
    tree: Tree,
    boxes: Boxes,
    layout: NodeFormat,
    numbering: Numbering,
) -> dict[str, bytes]:
    """Return the lumps that hold a tree whose segs already have their vertex numbers."""
    _require_room(level, tree, numbering, layout)

    tables = _Tables(
        added_vertices=_pack_points(numbering.added, layout),
        segs=_pack_segs(level, tree, numbering, layout),
        subsectors=_pack_subsectors(tree, layout),
        nodes=_pack_nodes(tree, boxes, layout),
    )

    if layout.home == "map":
        return _map_lumps(source, tables, layout, numbering.base)
    if layout.home == "gl":
        return _gl_lumps(tables, layout)
    return {stream_lump(source, layout): _stream(tables, layout, numbering.base)}


def _map_lumps(
    source: MapLumps, tables: _Tables, layout: NodeFormat, base: int
) -> dict[str, bytes]:
    kept_vertices = bytes(source.data("VERTEXES")[: base * layout.vertex.itemsize])
    return {
        "VERTEXES": kept_vertices + tables.added_vertices.tobytes(),
        "SEGS": tables.segs.tobytes(),
        "SSECTORS": tables.subsectors.tobytes(),
        "NODES": layout.magic + tables.nodes.tobytes(),
    }


def _gl_lumps(tables: _Tables, layout: NodeFormat) -> dict[str, bytes]:
    # Readers tell the version by how GL_VERT and GL_SEGS start.
    vertices_mislead = not layout.magic and _spells_a_magic(tables.added_vertices)
    segs_mislead = not layout.list_magic and _spells_a_magic(tables.segs)
    if vertices_mislead or segs_mislead:
        raise LimitError(f"{layout.label} would by chance read as another. Use --gl v5.")

    return {
        "GL_VERT": layout.magic + tables.added_vertices.tobytes(),
        "GL_SEGS": layout.list_magic + tables.segs.tobytes(),
        "GL_SSECT": layout.list_magic + tables.subsectors.tobytes(),
        "GL_NODES": tables.nodes.tobytes(),
    }


def _stream(tables: _Tables, layout: NodeFormat, base: int) -> bytes:
    """Join the number of the map's own vertices and the four tables, each after its count."""
    parts = [_COUNT.pack(base)]
    for table in (tables.added_vertices, tables.subsectors, tables.segs, tables.nodes):
        parts.append(_COUNT.pack(len(table)))
        parts.append(table.tobytes())

    body = b"".join(parts)
    if layout.compressed:
        body = zlib.compress(body)
    return layout.magic + body


def _spells_a_magic(table: Records) -> bool:
    first_record = table[:1].tobytes()
    return first_record[:MAGIC_SIZE] in MAGICS


def _require_room(level: Level, tree: Tree, numbering: Numbering, layout: NodeFormat) -> None:
    """Refuse a tree whose indices would wrap in this format."""

    def require(what: str, count: int, most: int) -> None:
        if count > most:
            raise LimitError(
                f"it needs {count:,} {what}, and {layout.label} nodes hold {most:,}. "
                "Choose a wider format, or auto, or simplify the map."
            )

    require("subsectors", tree.subsector_count, layout.leaf_flag - 1)
    require("segs", tree.seg_count, _most(layout.subsector, "first"))
    require("linedefs", level.line_count, _most(layout.seg, "line"))

    added = len(numbering.added.x)
    if layout.new_vertex_flag:
        # The map's vertices and GL_VERT's are numbered apart, each below the flag.
        require("vertices", max(numbering.base, added), layout.new_vertex_flag)
    else:
        require("vertices", numbering.base + added, _most(layout.seg, "v1"))

    # The largest subsector is worth finding only if all the segs together would not fit.
    most_in_one = _most(layout.subsector, "count")
    if tree.seg_count > most_in_one:
        require("segs in one subsector", int(np.diff(tree.starts).max()), most_in_one)


def _most(record: Layout, field: str) -> int:
    """Return how many things a field can number. All ones is kept to mean "none"."""
    if not has_field(record, field):
        return _UNLIMITED
    bits = 8 * record[field].itemsize
    return (1 << bits) - 1


def _pack(record: Layout, count: int, columns: Columns) -> Records:
    """Fill the fields that the record has, and ignore other columns. NONE becomes all ones."""
    table = np.empty(count, record)
    for name in record.names or ():
        table[name] = columns[name]
    return table


def _pack_points(points: Points, layout: NodeFormat) -> Records:
    shift = FRACTION_BITS if layout.whole_vertices else 0
    columns = {"x": points.x >> shift, "y": points.y >> shift}
    return _pack(layout.vertex, len(points.x), columns)


def _pack_segs(level: Level, tree: Tree, numbering: Numbering, layout: NodeFormat) -> Records:
    sides = tree.segs.side
    lines = line_of(sides)
    columns: Columns = {
        "v1": _stored_vertices(numbering.v1, numbering.base, layout),
        "v2": _stored_vertices(numbering.v2, numbering.base, layout),
        "line": lines,
        "side": is_back(sides),
    }

    if tree.partners is not None:
        columns["side"] &= sides != NONE  # a miniseg is stored with side 0
        columns["partner"] = tree.partners

    if layout.has_seg_angles:
        angles, offsets = angles_and_offsets(level.lines, tree.segs)
        if level.effects:
            angles = turned_angles(angles, level.actions.special[lines], level.actions.tag[lines])
        columns["angle"] = angles
        columns["offset"] = offsets

    return _pack(layout.seg, tree.seg_count, columns)


def _stored_vertices(vertices: Indices, base: int, layout: NodeFormat) -> NDArray[Any]:
    """Return vertex numbers as segs store them: GL formats count new ones from their flag."""
    if not layout.new_vertex_flag:
        return vertices

    is_new = vertices >= base
    shift = np.int64(layout.new_vertex_flag - base)
    return vertices + shift * is_new


def _pack_subsectors(tree: Tree, layout: NodeFormat) -> Records:
    firsts = tree.starts[:-1]
    ends = tree.starts[1:]
    return _pack(layout.subsector, tree.subsector_count, {"first": firsts, "count": ends - firsts})


def _pack_nodes(tree: Tree, boxes: Boxes, layout: NodeFormat) -> Records:
    nodes = tree.nodes
    shift = FRACTION_BITS if layout.whole_partitions else 0
    columns: Columns = {
        "x": nodes.x >> shift,
        "y": nodes.y >> shift,
        "dx": nodes.dx >> shift,
        "dy": nodes.dy >> shift,
        "boxes": boxes,
        "front": _stored_children(nodes.front, layout),
        "back": _stored_children(nodes.back, layout),
    }
    table = _pack(layout.node, len(nodes.x), columns)

    if layout.home == "map" and _spells_a_magic(table):
        _slide_origin(table)
    return table


def _stored_children(children: Indices, layout: NodeFormat) -> NDArray[Any]:
    """Return children as nodes store them: a subsector is its number plus the leaf flag."""
    # The tree holds subsector s as ~s, which is -1 - s.
    as_subsector = np.int64(layout.leaf_flag - 1) - children
    return np.where(children < 0, as_subsector, children)


def _slide_origin(nodes: Records) -> None:
    """Move the first partition's origin along its line, so that it stops spelling a magic."""
    x, y, dx, dy = (int(nodes[name][0]) for name in ("x", "y", "dx", "dy"))

    # The shortest step along the line that lands on whole coordinates again.
    divisor = math.gcd(dx, dy)
    step_x = dx // divisor
    step_y = dy // divisor

    candidates = (
        (x - step_x, y - step_y),
        (x + step_x, y + step_y),
        (x - 2 * step_x, y - 2 * step_y),
        (x, y - 1),  # the last resort may leave the line, by a unit at most
    )
    for new_x, new_y in candidates:
        fits = max(abs(new_x), abs(new_y)) <= _MAX_COORDINATE
        if fits and struct.pack("<hh", new_x, new_y) not in MAGICS:
            nodes["x"][0] = new_x
            nodes["y"][0] = new_y
            return
