"""Cutting the regions' cells along the partitions of the wall cells.

Each cell goes down the tree of the walls, and is cut in two wherever a partition crosses it. The
parts that reach the leaves are its fragments, and each lies in one wall cell.

    +-----------:-------+
    |   +-------:---+   |        The partition : parts two wall cells,
    |   |   a   : b |   |        and cuts the cell into fragments a and b.
    |   +-------:---+   |
    +-----------+       |
          solid |       |

Points here are in fixed point, so that they sort exactly.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, Wide, unsigned, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.retry import FULL, fill_growing
from nodeforge.doom.model.tree import Nodes
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.reject.mesh import FLAT_AREA, Mesh

SLACK = 1 / 4096
"""In map units. A point this near a partition is on it.

The cells' corners are rounded. With less slack, a cell that ends at a wall would reach through it.
"""

_MAX_POINTS = 2**31 - 1  # a point's number has 32 bits


class Fragments(NamedTuple):
    """Convex polygons, each the part of one cell that is in one wall cell."""

    starts: Indices  # by cell: its first fragment
    wall_cell: Indices  # while the fragment is on its way down: the child that it has reached
    first: Indices  # its points are the rows from `first` up to `last`
    last: Indices
    is_sliver: Flags  # it lay along a partition and went both ways, so it may be outside its cell
    x: Wide  # by point
    y: Wide


def cut_into_fragments(mesh: Mesh, regions: Indices, nodes: Nodes) -> Fragments:
    """Cut up the cells that have a region and area. `nodes` is the tree of the wall cells."""

    def make(capacity: int) -> Fragments:
        return Fragments(
            starts=np.zeros(len(regions) + 1, np.int32),
            wall_cell=np.empty(capacity, np.int32),
            first=np.empty(capacity, np.int32),
            last=np.empty(capacity, np.int32),
            is_sliver=np.empty(capacity, np.bool_),
            x=np.empty(capacity, np.int64),
            y=np.empty(capacity, np.int64),
        )

    fragments, point_count = fill_growing(
        make,
        lambda fragments: _cut_cells(mesh, regions, nodes, fragments),
        capacity=8 * len(mesh.x),  # rows that are never filled cost nothing
        limit=_MAX_POINTS,
        too_large="The walls cut the sectors into too many parts. Build with --reject zero.",
        code="too-many-fragments",
    )
    return fragments._replace(x=fragments.x[:point_count], y=fragments.y[:point_count])


@step
def _in_front(nodes: Nodes, node: int, x: int, y: int) -> float:
    """Return how far a point is in front of a partition, times the partition's length."""
    row = unsigned(node)
    east = float(x - nodes.x[row])
    north = float(y - nodes.y[row])
    return float(nodes.dy[row]) * east - float(nodes.dx[row]) * north


@step
def _slack_at(nodes: Nodes, node: int) -> float:
    """Return SLACK, or a little more, on the scale of `_in_front`."""
    row = unsigned(node)
    return SLACK * UNIT * (abs(float(nodes.dx[row])) + abs(float(nodes.dy[row])))


@step
def _sides_reached(nodes: Nodes, node: int, out: Fragments, fragment: int) -> tuple[bool, bool]:
    """Tell whether a fragment has a point in front of a partition, and whether one behind."""
    slack = _slack_at(nodes, node)
    front = False
    back = False
    for point in range(unsigned(out.first[fragment]), unsigned(out.last[fragment])):
        distance = _in_front(nodes, node, out.x[point], out.y[point])
        front |= distance > slack
        back |= distance < -slack
    return front, back


@step
def _copy_side(nodes: Nodes, node: int, sign: float, out: Fragments, whole: int, used: int) -> int:
    """Add the points of a fragment's front (1) or back (-1) part. Return the points now used."""
    slack = _slack_at(nodes, node)
    x1 = out.x[out.last[whole] - 1]
    y1 = out.y[out.last[whole] - 1]
    start = sign * _in_front(nodes, node, x1, y1)

    for point in range(unsigned(out.first[whole]), unsigned(out.last[whole])):
        x2 = out.x[point]
        y2 = out.y[point]
        end = sign * _in_front(nodes, node, x2, y2)

        # An edge that leaves the band of slack is cut too: it may run along the band for long.
        crosses = min(start, end) < 0 < max(start, end)
        if crosses and min(start, end) < -slack:
            share = start / (start - end)
            out.x[used] = x1 + round(share * (x2 - x1))
            out.y[used] = y1 + round(share * (y2 - y1))
            used += 1

        if end >= -slack:
            out.x[used] = x2
            out.y[used] = y2
            used += 1

        x1 = x2
        y1 = y2
        start = end

    return used


@step
def _send_down(
    nodes: Nodes, out: Fragments, fragment: int, count: int, used: int
) -> tuple[int, int]:
    """Take a fragment to its leaf, adding a new fragment for each back part that is cut off.

    Return the new numbers of fragments and of points. The second may be FULL.
    """
    node = wide(out.wall_cell[fragment])
    while node >= 0:
        front, back = _sides_reached(nodes, node, out, fragment)
        if front != back:
            node = wide(nodes.front[node] if front else nodes.back[node])
            continue

        # Each of the two parts gets at most two points for each edge.
        if used + 4 * (out.last[fragment] - out.first[fragment]) > len(out.x):
            return count, FULL

        # A fragment that reaches neither side is copied whole to both.
        out.is_sliver[fragment] |= not front
        out.is_sliver[count] = out.is_sliver[fragment]

        out.wall_cell[count] = nodes.back[node]
        out.first[count] = used
        middle = _copy_side(nodes, node, -1.0, out, fragment, used)
        out.last[count] = middle
        count += 1

        used = _copy_side(nodes, node, 1.0, out, fragment, middle)
        out.first[fragment] = middle
        out.last[fragment] = used
        node = wide(nodes.front[node])

    # A negative child is the complement of a wall cell's number.
    out.wall_cell[fragment] = ~node
    return count, used


@kernel
def _cut_cells(mesh: Mesh, regions: Indices, nodes: Nodes, out: Fragments) -> int:
    """Fill the table of fragments. Return the number of points used, or FULL."""
    used = len(mesh.x)
    if used > len(out.x):
        return FULL

    for edge in range(used):
        out.x[edge] = wide(mesh.x[edge] * UNIT)
        out.y[edge] = wide(mesh.y[edge] * UNIT)

    # Every fragment has points of its own, so there is a row for it if there are for those.
    count = 0
    for cell in range(len(regions)):
        fragment = count
        if regions[cell] != NONE and mesh.area[cell] >= FLAT_AREA:
            out.wall_cell[count] = len(nodes.x) - 1  # the root
            out.first[count] = mesh.starts[cell]
            out.last[count] = mesh.starts[cell + 1]
            out.is_sliver[count] = False
            count += 1

        # The table is its own queue: the fragments from `fragment` up to `count` are waiting.
        while fragment < count:
            count, used = _send_down(nodes, out, fragment, count, used)
            if used == FULL:
                return FULL
            fragment += 1

        out.starts[cell + 1] = count

    return used
