"""A closed tree as convex cells that beams can pass between."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, unsigned, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.model.tree import Nodes, Tree, subsector_areas
from nodeforge.doom.model.units import UNIT

WALL, GAP = -1, -2
_FLAT = 1e-9  # square units


class Mesh(NamedTuple):
    """By edge, clockwise round each cell, in map units; and by cell."""

    x: Floats  # where the edge starts
    y: Floats
    beyond: Indices  # the neighbour's edge, or WALL, or GAP where a neighbour is missing
    cell: Indices
    starts: Indices
    area: Floats

    @property
    def flat(self) -> Flags:
        return self.area < _FLAT


def mesh_of(tree: Tree, opaque: Flags, boxed: bool = False) -> Mesh:
    """`opaque` is by linedef. With `boxed`, the cells fill a box, whose rim counts as wall."""
    segs, partners, cell = tree.segs, tree.seg_partners(), tree.owners
    x, y, area = segs.x1 / UNIT, segs.y1 / UNIT, subsector_areas(tree)
    blocks = np.append(opaque, False)[segs.side >> 1]
    blocks |= blocks[partners] & (partners != NONE)
    blocks |= (area < _FLAT)[cell] & (partners == NONE)
    if boxed:
        for start, end in ((segs.x1, segs.x2), (segs.y1, segs.y2)):
            blocks |= (start == end) & ((start == start.min()) | (start == start.max()))
    beyond = np.where(blocks, WALL, np.where(partners == NONE, GAP, partners)).astype(np.int32)
    return Mesh(x, y, beyond, cell, tree.starts, area)


def has_gaps(mesh: Mesh) -> bool:
    return bool((mesh.beyond == GAP).any())


@step
def next_edge(mesh: Mesh, edge: int) -> int:
    cell = unsigned(mesh.cell[unsigned(edge)])
    return edge + 1 if edge + 1 < mesh.starts[wide(cell) + 1] else wide(mesh.starts[cell])


def cells_at(mesh: Mesh, nodes: Nodes, x: Floats, y: Floats) -> Indices:
    """Return the cell that each point is strictly inside, or NONE."""
    cells = np.empty(len(x), np.int32)
    _find_cells(mesh, nodes, x, y, cells)
    return cells


@kernel
def _find_cells(mesh: Mesh, nodes: Nodes, xs: Floats, ys: Floats, cells: Indices) -> None:
    for point in range(len(xs)):
        x, y, child = xs[point], ys[point], len(nodes.x) - 1
        while child >= 0:
            u, v = x * UNIT - nodes.x[child], y * UNIT - nodes.y[child]
            in_front = nodes.dy[child] * u > nodes.dx[child] * v
            child = wide(nodes.front[child] if in_front else nodes.back[child])
        cells[point] = ~child
        for edge in range(mesh.starts[~child], mesh.starts[~child + 1]):
            after = next_edge(mesh, wide(edge))
            dx, dy = mesh.x[after] - mesh.x[edge], mesh.y[after] - mesh.y[edge]
            # An edge too short to have a true direction says nothing.
            if dy * (x - mesh.x[edge]) <= dx * (y - mesh.y[edge]) and abs(dx) + abs(dy) > 1 / 256:
                cells[point] = NONE
