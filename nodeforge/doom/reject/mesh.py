"""A closed tree as convex cells that beams can pass between.

Each subsector is a cell, and each of its segs an edge. Two cells that touch have an edge each
along the border, running opposite ways, and each edge knows the other.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, unsigned, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.model.tree import Nodes, Segs, Tree
from nodeforge.doom.model.units import UNIT

WALL = -1
"""What is beyond an edge that blocks sight."""

GAP = -2
"""What is beyond a clear edge that has no neighbour: the map leaks there."""

FLAT_AREA = 1e-9
"""A cell of fewer square units than this has no area but for rounding."""

_SHORT_EDGE = 1 / 256
"""In map units. Rounding its ends may have turned a shorter edge any way."""


class Mesh(NamedTuple):
    """Cells and their edges, in map units. A cell's edges are consecutive, and run clockwise."""

    x: Floats  # by edge: where it starts
    y: Floats
    beyond: Indices  # by edge: the neighbour's edge, or WALL, or GAP
    cell: Indices  # by edge
    starts: Indices  # by cell: its first edge
    area: Floats  # by cell

    @property
    def flat(self) -> Flags:
        """Flag the cells without area."""
        return self.area < FLAT_AREA


def mesh_of(tree: Tree, opaque: Flags, boxed: bool = False) -> Mesh:
    """Make the mesh of a closed tree.

    `opaque` is by linedef. With `boxed`, the cells fill a box, whose rim counts as wall.
    """
    segs = tree.segs
    count = tree.seg_count
    mesh = Mesh(
        x=np.empty(count),
        y=np.empty(count),
        beyond=tree.seg_partners(),
        cell=np.empty(count, np.int32),
        starts=tree.starts,
        area=np.empty(tree.subsector_count),
    )
    _fill_mesh(segs, opaque, mesh)

    if boxed:
        for start, end in ((segs.x1, segs.x2), (segs.y1, segs.y2)):
            outermost = (start == start.min()) | (start == start.max())
            mesh.beyond[outermost & (start == end)] = WALL

    return mesh


@step
def _area_of(segs: Segs, first: int, last: int) -> float:
    """Return the area of a clockwise outline, in square units."""
    doubled = 0.0
    for seg in range(first, last):
        # Measuring from its own corner keeps the products small, so a far sliver gets its area.
        x = float(wide(segs.x1[seg]) - segs.x1[first])
        y = float(wide(segs.y1[seg]) - segs.y1[first])
        dx = float(wide(segs.x2[seg]) - segs.x1[seg])
        dy = float(wide(segs.y2[seg]) - segs.y1[seg])
        doubled += y * dx - x * dy

    return doubled / (2 * UNIT * UNIT)


@step
def _is_opaque(segs: Segs, opaque: Flags, seg: int) -> bool:
    side = wide(segs.side[seg])
    return side != NONE and bool(opaque[line_of(side)])


@kernel
def _fill_mesh(segs: Segs, opaque: Flags, mesh: Mesh) -> None:
    """Fill in a mesh that has its `starts`, and each seg's partner as `beyond`."""
    for cell in range(len(mesh.area)):
        first = wide(mesh.starts[cell])
        last = wide(mesh.starts[cell + 1])
        mesh.area[cell] = _area_of(segs, first, last)

        for edge in range(first, last):
            mesh.x[edge] = segs.x1[edge] / UNIT
            mesh.y[edge] = segs.y1[edge] / UNIT
            mesh.cell[edge] = cell

            partner = wide(mesh.beyond[edge])
            if _is_opaque(segs, opaque, edge):
                mesh.beyond[edge] = WALL
            elif partner == NONE:
                # Nothing leaks out of a cell without area.
                mesh.beyond[edge] = WALL if mesh.area[cell] < FLAT_AREA else GAP
            elif _is_opaque(segs, opaque, partner):
                # A wall blocks from behind as well.
                mesh.beyond[edge] = WALL


def has_gaps(mesh: Mesh) -> bool:
    return bool((mesh.beyond == GAP).any())


@step
def next_edge(mesh: Mesh, edge: int) -> int:
    """Return the edge that follows this one round its cell, and so starts where this one ends."""
    cell = unsigned(mesh.cell[unsigned(edge)])
    if edge + 1 < mesh.starts[wide(cell) + 1]:
        return edge + 1
    return wide(mesh.starts[cell])


def cells_at(mesh: Mesh, nodes: Nodes, x: Floats, y: Floats) -> Indices:
    """Return the cell that each point is strictly inside, or NONE."""
    cells = np.empty(len(x), np.int32)
    _find_cells(mesh, nodes, x, y, cells)
    return cells


@step
def _leaf_at(nodes: Nodes, x: float, y: float) -> int:
    """Walk from the root, the last node, to the subsector that the tree gives a point."""
    child = len(nodes.x) - 1
    while child >= 0:
        east = x * UNIT - nodes.x[child]
        north = y * UNIT - nodes.y[child]
        in_front = nodes.dy[child] * east > nodes.dx[child] * north
        child = wide(nodes.front[child] if in_front else nodes.back[child])

    # A negative child is the complement of a subsector's number.
    return ~child


@step
def _is_inside(mesh: Mesh, cell: int, x: float, y: float) -> bool:
    """Tell whether a point is strictly to the right of every edge of a cell."""
    for edge in range(mesh.starts[cell], mesh.starts[cell + 1]):
        after = next_edge(mesh, wide(edge))
        dx = mesh.x[after] - mesh.x[edge]
        dy = mesh.y[after] - mesh.y[edge]

        outside = dy * (x - mesh.x[edge]) <= dx * (y - mesh.y[edge])
        if outside and abs(dx) + abs(dy) > _SHORT_EDGE:
            return False

    return True


@kernel
def _find_cells(mesh: Mesh, nodes: Nodes, x: Floats, y: Floats, cells: Indices) -> None:
    for point in range(len(x)):
        # The tree leads a point in the void to some subsector too.
        cell = _leaf_at(nodes, x[point], y[point])
        cells[point] = cell if _is_inside(mesh, cell, x[point], y[point]) else NONE
