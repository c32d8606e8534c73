"""From a tree to the lumps of any node format."""

import math
import struct
import zlib

import numpy as np

from nodeforge.core.arrays import NONE
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import MAGIC_SIZE, MAGICS, NodeFormat, stream_lump
from nodeforge.doom.formats.numbering import Numbering, number_vertices
from nodeforge.doom.formats.pack_nodes import Tables, pack_tree
from nodeforge.doom.formats.records import Layout, Records, has_field
from nodeforge.doom.model.effects import turned_angles
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.model.tree import Boxes, Tree
from nodeforge.errors import LimitError

_UNLIMITED = 2**31  # the most of anything that a format does not have to number
_MAX_COORDINATE = 32767
_COUNT = struct.Struct("<I")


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

    tables = pack_tree(level.lines, tree, boxes, numbering, layout)
    if layout.has_seg_angles and level.effects:
        _turn_segs(level, tree, tables.segs)
    if layout.has_seg_angles and level.side_angles is not None:
        angles = level.side_angles[tree.segs.side]
        tables.segs["angle"] = np.where(angles == NONE, tables.segs["angle"], angles)
    if layout.home == "map" and _spells_a_magic(tables.nodes):
        _slide_origin(tables.nodes)

    if layout.home == "map":
        return _map_lumps(source, tables, layout, numbering.base)
    if layout.home == "gl":
        return _gl_lumps(tables, layout)
    return {stream_lump(source, layout): _stream(tables, layout, numbering.base)}


def _map_lumps(source: MapLumps, tables: Tables, layout: NodeFormat, base: int) -> dict[str, bytes]:
    kept_vertices = bytes(source.data("VERTEXES")[: base * layout.vertex.itemsize])
    return {
        "VERTEXES": kept_vertices + tables.added_vertices.tobytes(),
        "SEGS": tables.segs.tobytes(),
        "SSECTORS": tables.subsectors.tobytes(),
        "NODES": layout.magic + tables.nodes.tobytes(),
    }


def _gl_lumps(tables: Tables, layout: NodeFormat) -> dict[str, bytes]:
    # Readers tell the version by how GL_VERT and GL_SEGS start.
    vertices_mislead = not layout.magic and _spells_a_magic(tables.added_vertices)
    segs_mislead = not layout.list_magic and _spells_a_magic(tables.segs)
    if vertices_mislead or segs_mislead:
        raise LimitError(
            f"{layout.label} would by chance read as another. Use --gl v5.",
            "nodes-ambiguous",
            format=layout.name,
        )

    return {
        "GL_VERT": layout.magic + tables.added_vertices.tobytes(),
        "GL_SEGS": layout.list_magic + tables.segs.tobytes(),
        "GL_SSECT": layout.list_magic + tables.subsectors.tobytes(),
        "GL_NODES": tables.nodes.tobytes(),
    }


def _stream(tables: Tables, layout: NodeFormat, base: int) -> bytes:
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
                "Choose a wider format, or auto, or simplify the map.",
                "nodes-too-large",
                format=layout.name,
                limit=what,
                count=count,
                most=most,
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


def _turn_segs(level: Level, tree: Tree, segs: Records) -> None:
    """Change the stored angles as the lines' specials ask."""
    lines = line_of(tree.segs.side)
    angles = segs["angle"].astype(np.int32)
    segs["angle"] = turned_angles(angles, level.actions.special[lines], level.actions.tag[lines])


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
