"""From a tree to the lumps of any node format."""

import math
import struct
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, take
from nodeforge.doom.formats.binary import Layout, Records
from nodeforge.doom.formats.maps import GL_LUMPS, MapLumps
from nodeforge.doom.formats.node_formats import MAGICS, NodeFormat, stream_lump
from nodeforge.doom.formats.seg_columns import Numbering, angles_and_offsets, number_vertices
from nodeforge.doom.model.effects import turned_angles
from nodeforge.doom.model.level import Level, Points
from nodeforge.doom.model.tree import Boxes, Tree
from nodeforge.doom.model.units import FRACTION_BITS
from nodeforge.errors import LimitError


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
    base = numbering.base
    _require_room(level, tree, numbering, layout)
    vertices = _pack_points(numbering.added, layout.vertex)
    segs = _pack_segs(level, tree, numbering, layout)
    subsectors = _pack_subsectors(tree, layout)
    nodes = _pack_nodes(tree, boxes, layout)
    if layout.home == "map":
        kept = bytes(source.data("VERTEXES")[: base * layout.vertex.itemsize])
        return {
            "VERTEXES": kept + vertices.tobytes(),
            "SEGS": segs.tobytes(),
            "SSECTORS": subsectors.tobytes(),
            "NODES": layout.magic + nodes.tobytes(),
        }
    tables = (vertices, segs, subsectors, nodes)
    if layout.home == "gl":
        magics = (layout.magic, layout.list_magic, layout.list_magic, b"")
        for magic, table in zip(magics[:2], tables, strict=False):
            if not magic and table[:1].tobytes()[:4] in MAGICS:
                raise LimitError(f"{layout.label} would by chance read as another. Use --gl v5.")
        return {n: m + t.tobytes() for n, m, t in zip(GL_LUMPS, magics, tables, strict=False)}
    counted = [struct.pack("<I", len(t)) + t.tobytes() for t in (vertices, subsectors, segs, nodes)]
    body = b"".join([struct.pack("<I", base), *counted])
    packed = zlib.compress(body) if layout.compressed else body
    return {stream_lump(source, layout): layout.magic + packed}


def _require_room(level: Level, tree: Tree, numbering: Numbering, layout: NodeFormat) -> None:
    """Refuse a tree whose indices would wrap. All ones is kept to mean "none"."""
    added, flag = len(numbering.added.x), layout.new_vertex_flag
    needs = [
        ("subsectors", tree.subsector_count, layout.leaf_flag - 1),
        ("segs", tree.seg_count, _most(layout.subsector, "first")),
        ("linedefs", level.line_count, _most(layout.seg, "line")),
        ("vertices", max(numbering.base, added), flag)
        if flag
        else ("vertices", numbering.base + added, _most(layout.seg, "v1")),
    ]
    if tree.seg_count > (most := _most(layout.subsector, "count")):
        needs.append(("segs in one subsector", int(np.diff(tree.starts).max()), most))
    for what, count, most in needs:
        if count > most:
            raise LimitError(
                f"it needs {count:,} {what}, and {layout.label} nodes hold {most:,}. "
                "Choose a wider format, or auto, or simplify the map."
            )


def _most(layout: Layout, name: str) -> int:
    return (1 << 8 * layout[name].itemsize) - 1 if name in (layout.names or ()) else 2**31


def _pack(layout: Layout, count: int, columns: dict[str, NDArray[Any]]) -> Records:
    """Fill the fields that the layout has. -1 becomes all ones."""
    table = np.empty(count, layout)
    for name in layout.names or ():
        table[name] = columns[name]
    return table


def _pack_points(points: Points, layout: Layout) -> Records:
    shift = FRACTION_BITS if layout["x"].itemsize == 2 else 0
    return _pack(layout, len(points.x), {"x": points.x >> shift, "y": points.y >> shift})


def _pack_segs(level: Level, tree: Tree, numbering: Numbering, layout: NodeFormat) -> Records:
    side = tree.segs.side
    columns: dict[str, NDArray[Any]] = {"line": side >> 1, "side": side & 1}
    for name, vertices in (("v1", numbering.v1), ("v2", numbering.v2)):
        columns[name] = vertices
        if layout.new_vertex_flag:
            shift = np.int64(layout.new_vertex_flag - numbering.base)
            columns[name] = vertices + shift * (vertices >= numbering.base)
    if tree.partners is not None:
        columns["side"] &= side != NONE
        columns["partner"] = tree.partners
    if layout.home == "map":
        columns["angle"], columns["offset"] = angles_and_offsets(level.lines, tree.segs)
        if level.effects:
            columns["angle"] = turned_angles(columns["angle"], *take(level.actions, side >> 1)[:2])
    return _pack(layout.seg, tree.seg_count, columns)


def _pack_subsectors(tree: Tree, layout: NodeFormat) -> Records:
    columns = {"first": tree.starts[:-1], "count": tree.starts[1:] - tree.starts[:-1]}
    return _pack(layout.subsector, tree.subsector_count, columns)


def _pack_nodes(tree: Tree, boxes: Boxes, layout: NodeFormat) -> Records:
    nodes, shift = tree.nodes, FRACTION_BITS if layout.whole_partitions else 0
    columns: dict[str, NDArray[Any]] = {"boxes": boxes}
    for name, column in zip(("x", "y", "dx", "dy"), nodes[:4], strict=True):
        columns[name] = column >> shift
    for name, child in (("front", nodes.front), ("back", nodes.back)):
        columns[name] = np.where(child < 0, np.int64(layout.leaf_flag - 1) - child, child)
    table = _pack(layout.node, len(nodes.x), columns)
    if layout.home == "map" and table[:1].tobytes()[:4] in MAGICS:
        _slide_origin(table)
    return table


def _slide_origin(nodes: Records) -> None:
    """Move the first partition's origin along its line, so that it stops spelling a magic."""
    x, y, dx, dy = (int(nodes[name][0]) for name in ("x", "y", "dx", "dy"))
    dx, dy = dx // math.gcd(dx, dy), dy // math.gcd(dx, dy)
    for new_x, new_y in ((x - dx, y - dy), (x + dx, y + dy), (x - 2 * dx, y - 2 * dy), (x, y - 1)):
        fits = max(abs(new_x), abs(new_y)) <= 32767
        if fits and struct.pack("<hh", new_x, new_y) not in MAGICS:
            nodes["x"][0], nodes["y"][0] = new_x, new_y
            return
