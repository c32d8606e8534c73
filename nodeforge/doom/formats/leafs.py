"""Console nodes: regular lumps for the walls, and LEAFS for the outline of each subsector."""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, following, runs, starts_of, take
from nodeforge.core.jit import kernel
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import CONSOLE, LEAFS
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.formats.seg_columns import number_vertices
from nodeforge.doom.formats.write_nodes import write_numbered
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import CONSOLE_INDICES, LEAF_EDGES
from nodeforge.doom.model.tree import Boxes, Segs, Tree
from nodeforge.errors import LimitError, LumpError


def write_console_tree(
    source: MapLumps, level: Level, closed: Tree, boxes: Boxes, base: int
) -> dict[str, bytes]:
    numbering = number_vertices(level.lines, closed, base)
    real = closed.segs.side != NONE
    before = starts_of(real)
    walls = Tree(take(closed.segs, real), before[closed.starts], closed.nodes)
    if max(walls.seg_count, base + len(numbering.added.x)) > CONSOLE_INDICES:
        raise LimitError(f"consoles hold {CONSOLE_INDICES:,} segs and vertices. Simplify the map.")
    wall_numbering = numbering._replace(v1=numbering.v1[real], v2=numbering.v2[real])
    lumps = write_numbered(source, level, walls, boxes, CONSOLE, wall_numbering)
    kept = ~_needless_corners(closed, LEAF_EDGES[source.format])
    edges = np.column_stack([numbering.v1, np.where(real, before[:-1], NONE)])[kept].ravel()
    starts = starts_of(kept)[closed.starts]
    words = np.insert(edges, 2 * starts[:-1], np.diff(starts))
    return lumps | {"LEAFS": words.astype("<i2").tobytes()}


def _needless_corners(closed: Tree, most: int) -> Flags:
    """In a leaf with too many edges, flag each miniseg that only continues the one before."""
    counts, after = np.diff(closed.starts), following(closed.starts)
    x1, y1, x2, y2 = closed.seg_ends().T
    dx, dy, mini = x2 - x1, y2 - y1, closed.segs.side == NONE
    straight = np.abs(dx * dy[after] - dy * dx[after]) < (np.abs(dx) + np.abs(dy)) / 1024
    needless = np.zeros(closed.seg_count, np.bool_)
    needless[after] = mini & mini[after] & straight & np.repeat(counts > most, counts)
    return needless


def read_leafs(source: MapLumps, level: Level, walls: StoredTree) -> StoredTree:
    """Return the console's tree with LEAFS as its segs."""
    data = source.data("LEAFS")
    words = np.frombuffer(data, "<i2", len(data) // 2).astype(np.int32)
    heads = np.empty(walls.tree.subsector_count, np.int32)
    if not _find_leaves(words, heads):
        raise LumpError(f"LEAFS does not hold exactly the {len(heads)} subsectors.")
    starts = starts_of(words[heads])
    vertices, segs = words[runs(heads + 1, 2 * words[heads])].reshape(-1, 2).T
    sides = np.frombuffer(source.data("SEGS"), CONSOLE.seg, len(source.data("SEGS")) // 12)
    if not len(segs) or not 0 <= vertices.min() <= vertices.max() < len(level.vertices.x):
        raise LumpError("LEAFS is empty, or uses a missing vertex.")
    if not NONE <= segs.min() <= segs.max() < len(sides) or sides["line"].max() >= level.line_count:
        raise LumpError("LEAFS uses a missing seg.")
    side = np.where(
        segs == NONE, NONE, 2 * sides["line"][segs].astype(int) + sides["side"][segs] % 2
    )
    x, y = take(level.vertices, vertices)
    after = following(starts)
    outline = Segs(*np.array([x, y, x[after], y[after], side], np.int32))
    tree = Tree(outline, starts, walls.tree.nodes, np.full(len(side), NONE, np.int32))
    return walls._replace(format=LEAFS, tree=tree)


@kernel
def _find_leaves(words: Indices, heads: Indices) -> bool:
    position = 0
    for leaf in range(len(heads)):
        if position >= len(words) or words[position] < 0:
            return False
        heads[leaf] = position
        position += 1 + 2 * words[position]
    return position == len(words)
