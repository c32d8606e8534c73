"""Console nodes: regular lumps for the walls, and LEAFS for the outline of each subsector.

LEAFS is 16-bit words. For each subsector it holds a count of edges, and then two words for each
edge: the vertex that it starts at, and its seg in SEGS, or -1 if it is a miniseg.
"""

import numpy as np

from nodeforge.core.arrays import NONE, Indices, Wide, following, runs, starts_of, take
from nodeforge.core.jit import kernel
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import CONSOLE, LEAFS
from nodeforge.doom.formats.numbering import number_vertices
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.formats.records import records
from nodeforge.doom.formats.write_nodes import write_numbered
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import CONSOLE_INDICES
from nodeforge.doom.model.sides import side_of
from nodeforge.doom.model.tree import Boxes, Segs, Tree
from nodeforge.errors import LimitError, LumpError

_WORD = np.dtype("<i2")
_WORDS_PER_EDGE = 2


def write_console_tree(
    source: MapLumps, level: Level, closed: Tree, boxes: Boxes, base: int
) -> dict[str, bytes]:
    """Return the lumps that hold a closed tree on a console, LEAFS among them."""
    numbering = number_vertices(level.lines, closed, base)

    # SEGS holds no minisegs, so a wall's number there is the count of walls before it.
    is_wall = closed.segs.side != NONE
    walls_before = starts_of(is_wall)
    walls = Tree(take(closed.segs, is_wall), walls_before[closed.starts], closed.nodes)

    vertex_count = base + len(numbering.added.x)
    if max(walls.seg_count, vertex_count) > CONSOLE_INDICES:
        raise LimitError(
            f"consoles hold {CONSOLE_INDICES:,} segs and vertices. Simplify the map.",
            "leafs-too-large",
            most=CONSOLE_INDICES,
        )

    wall_numbering = numbering._replace(v1=numbering.v1[is_wall], v2=numbering.v2[is_wall])
    lumps = write_numbered(source, level, walls, boxes, CONSOLE, wall_numbering)

    seg_numbers = np.where(is_wall, walls_before[:-1], NONE)
    edges = np.column_stack([numbering.v1, seg_numbers])

    # Put each leaf's count of edges in front of its edges.
    words = np.insert(edges.ravel(), _WORDS_PER_EDGE * closed.starts[:-1], np.diff(closed.starts))
    return lumps | {"LEAFS": words.astype(_WORD).tobytes()}


def read_leafs(source: MapLumps, level: Level, walls: StoredTree) -> StoredTree:
    """Return the console's tree with the edges of LEAFS as its segs."""
    data = source.data("LEAFS")
    words = np.frombuffer(data, _WORD, len(data) // _WORD.itemsize).astype(np.int32)

    count_positions = np.empty(walls.tree.subsector_count, np.int32)
    if not _find_leaves(words, count_positions):
        raise LumpError(
            f"LEAFS does not hold exactly the {len(count_positions)} subsectors.",
            "leafs-miscounted",
            subsectors=len(count_positions),
        )

    edge_counts = words[count_positions]
    edge_words = words[runs(count_positions + 1, _WORDS_PER_EDGE * edge_counts)]
    vertices, segs = edge_words.reshape(-1, _WORDS_PER_EDGE).T
    if not len(vertices) or vertices.min() < 0 or vertices.max() >= len(level.vertices.x):
        raise LumpError("LEAFS is empty, or uses a missing vertex.", "leafs-bad-vertex")
    sides = _sides_of_edges(source, level, segs)

    # Each edge ends where the next one round its leaf starts.
    starts = starts_of(edge_counts)
    after = following(starts)
    x, y = take(level.vertices, vertices)
    outlines = Segs(*np.array([x, y, x[after], y[after], sides], np.int32))

    no_partners = np.full(len(sides), NONE, np.int32)
    tree = Tree(outlines, starts, walls.tree.nodes, no_partners)
    return walls._replace(format=LEAFS, tree=tree)


def _sides_of_edges(source: MapLumps, level: Level, segs: Indices) -> Wide:
    """Return the side number of each edge's seg, or NONE for an edge that has no seg."""
    stored = records(source.data("SEGS"), CONSOLE.seg)
    segs_exist = segs.min() >= NONE and segs.max() < len(stored)
    if not segs_exist or stored["line"].max() >= level.line_count:
        raise LumpError("LEAFS uses a missing seg.", "leafs-bad-seg")

    lines = stored["line"][segs].astype(np.int64)
    on_back = stored["side"][segs] % 2
    return np.where(segs == NONE, NONE, side_of(lines, on_back))


@kernel
def _find_leaves(words: Indices, count_positions: Indices) -> bool:
    """Find the word that holds each leaf's count. Tell whether the leaves just fill the lump."""
    position = 0
    for leaf in range(len(count_positions)):
        if position >= len(words) or words[position] < 0:
            return False
        count_positions[leaf] = position
        position += 1 + _WORDS_PER_EDGE * words[position]
    return position == len(words)
