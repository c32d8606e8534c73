"""Writing each partition so that the format holds it and the engines' arithmetic suits it.

Engines drop the fraction of dx and dy, misjudge points within 1/length of the line, and
wrap beyond 32767 units from its origin. So a partition gets a long direction in whole units, and
an origin within reach of everything under its node. Scaling the direction and sliding the origin
both leave the line where it is. The line itself changes only if it has to.

A lattice point is one whose coordinates are whole units.
"""

import math

import numpy as np

from nodeforge.core.arrays import Indices, wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.model.geometry import Ray, along, nearest
from nodeforge.doom.model.tree import (
    BOTTOM,
    LEFT,
    RIGHT,
    TOP,
    Boxes,
    Nodes,
    Segs,
    Tree,
    empty_boxes,
    find_boxes,
    partition_of,
)
from nodeforge.doom.model.units import UNIT

# The largest number of units that 16 bits hold.
_MAX_UNITS = 32767

# A slanted direction is scaled up toward this many units. The longer it is, the nearer to the
# line a point must be for engines to misjudge it.
_LONG_ENOUGH = 256

# A direction that keeps a fraction is scaled up toward this many units: so long that dropping
# the fraction hardly tilts the line.
_VERY_LONG = 16384

# How many lattice points are tried for a line that has no exact form. More would find a nearer
# one, and take longer.
_LATTICE_TRIES = 256

# A later lattice point must be nearer by this many units, so that float noise breaks no tie.
_CLEARLY_NEARER = 1e-9

Box = tuple[int, int, int, int]  # top, bottom, left and right, in fixed point


def fit_partitions(tree: Tree, whole: bool) -> tuple[Tree, Boxes]:
    """Return the tree with its partitions rewritten, and its boxes.

    `whole` says that the format has no fractions.
    """
    count = len(tree.nodes.x)
    x, y, dx, dy = np.empty((4, count), np.int64)
    nodes = Nodes(x, y, dx, dy, tree.nodes.front, tree.nodes.back)
    boxes = empty_boxes(count)
    order = np.empty(count, np.int32)

    _fit_all(tree.segs, tree.starts, tree.nodes, whole, order, boxes, nodes)
    return Tree(tree.segs, tree.starts, nodes, tree.partners), boxes


@step
def has_fraction(x: int, y: int) -> bool:
    """Tell whether either of two fixed-point numbers is not a whole number of units."""
    return (x | y) & (UNIT - 1) != 0


@step
def _reaches(x: int, y: int, box: Box) -> bool:
    """Tell whether an origin fits in 32 bits, and no point of the box is far enough to wrap."""
    top, bottom, left, right = box
    fits = min(x, y) >= -(1 << 31) and max(x, y) < 1 << 31
    farthest = max(top - y, y - bottom, right - x, x - left)
    return fits and farthest <= _MAX_UNITS * UNIT


@step
def _share_to_middle(ray: Ray, box: Box) -> float:
    """Return how many of the ray's lengths lead to the point nearest the middle of the box."""
    top, bottom, left, right = box
    middle_x = (left + right) / 2
    middle_y = (top + bottom) / 2

    toward = along(ray, middle_x - ray.x, middle_y - ray.y)
    square_length = along(ray, float(ray.dx), float(ray.dy))
    return toward / square_length


@step
def _nearest_storable(units: float) -> int:
    """Round to a whole number that 16 bits hold."""
    return max(min(nearest(units), _MAX_UNITS), -_MAX_UNITS)


@step
def _nearest_lattice(x: float, y: float, dx: float, dy: float) -> tuple[int, int]:
    """Walk along a line from (x, y), and return the lattice point that the walk comes nearest.

    Points are in units. The walk stops at each whole unit of the axis that the line runs most
    along, and heads for zero on that axis, so as to stay in range.
    """
    is_shallow = abs(dx) >= abs(dy)
    start = x if is_shallow else y
    speed = dx if is_shallow else dy
    fraction = start - nearest(start)
    way = 1 if start < 0 else -1

    best = (0, 0)
    least = math.inf
    for count in range(_LATTICE_TRIES):
        share = (way * count - fraction) / speed
        exact_x = x + share * dx
        exact_y = y + share * dy

        whole_x = _nearest_storable(exact_x)
        whole_y = _nearest_storable(exact_y)
        miss = abs(exact_x - whole_x) + abs(exact_y - whole_y)
        if miss < least - _CLEARLY_NEARER:
            best = (whole_x, whole_y)
            least = miss
    return best


@step
def _scaled_toward(dx: int, dy: int, units: int) -> tuple[int, int]:
    """Return the largest multiple of a direction within so many units, or else the direction."""
    extent = max(abs(dx), abs(dy))
    times = max(1, units * UNIT // extent)
    return dx * times, dy * times


@step
def _lengthened(dx: int, dy: int) -> tuple[int, int]:
    """Scale up a direction in whole units, unless it is along an axis, where length is no help."""
    if dx == 0 or dy == 0:
        return dx, dy
    return _scaled_toward(dx, dy, _LONG_ENOUGH)


@step
def _direction(ray: Ray, whole: bool) -> tuple[int, int]:
    """Return the dx and dy to store for a partition."""
    fits = max(abs(ray.dx), abs(ray.dy)) <= _MAX_UNITS * UNIT
    if fits and not has_fraction(ray.dx, ray.dy):
        return _lengthened(ray.dx, ray.dy)

    # Put the slope in its lowest terms.
    divisor = math.gcd(ray.dx, ray.dy)
    dx = ray.dx // divisor
    dy = ray.dy // divisor
    extent = max(abs(dx), abs(dy))

    # If those terms are small enough to serve as whole units, the slope stays exact.
    if extent <= _MAX_UNITS:
        return _lengthened(dx * UNIT, dy * UNIT)

    # It also stays exact if the format can store them as a fraction.
    if not whole and extent <= _MAX_UNITS * UNIT:
        return _scaled_toward(dx, dy, _VERY_LONG)

    # The line has to tilt. It tilts least among the longest directions that can be stored.
    far_x = dx * _MAX_UNITS / extent
    far_y = dy * _MAX_UNITS / extent
    dx, dy = _nearest_lattice(far_x, far_y, float(dx), float(dy))
    return dx * UNIT, dy * UNIT


@step
def _slid_exactly(ray: Ray, box: Box) -> tuple[int, int]:
    """Slide the origin toward the middle of the box, by whole units and exactly along the line."""
    # The direction is `divisor` times the shortest step that stays on the line.
    divisor = math.gcd(ray.dx, ray.dy)
    step_x = ray.dx // divisor
    step_y = ray.dy // divisor

    # UNIT such steps make a move of whole units, so take a multiple of that.
    steps = _share_to_middle(ray, box) * divisor
    count = nearest(steps / UNIT) * UNIT
    return ray.x + step_x * count, ray.y + step_y * count


@step
def _rounded_origin(ray: Ray, box: Box, whole: bool) -> tuple[int, int]:
    """Return a point that the format holds, near the line and near the middle of the box."""
    share = _share_to_middle(ray, box)
    x = (ray.x + share * ray.dx) / UNIT
    y = (ray.y + share * ray.dy) / UNIT

    # At the edge of the map that point may be out of range, which the old origin is not.
    if max(abs(x), abs(y)) > _MAX_UNITS:
        x = ray.x / UNIT
        y = ray.y / UNIT

    if not whole:
        return nearest(x * UNIT), nearest(y * UNIT)

    whole_x, whole_y = _nearest_lattice(x, y, float(ray.dx), float(ray.dy))
    return whole_x * UNIT, whole_y * UNIT


@step
def _origin(ray: Ray, box: Box, whole: bool) -> tuple[int, int]:
    """Return the x and y to store for a partition whose node covers the box."""
    if whole and has_fraction(ray.x, ray.y):
        return _rounded_origin(ray, box, whole)

    # Along an axis, engines compare coordinates and subtract nothing, so nothing wraps.
    is_axial = ray.dx == 0 or ray.dy == 0
    if is_axial or _reaches(ray.x, ray.y, box):
        return ray.x, ray.y

    x, y = _slid_exactly(ray, box)
    if _reaches(x, y, box):
        return x, y

    return _rounded_origin(ray, box, whole)


@step
def _box_of(boxes: Boxes, node: int) -> Box:
    """Return the box round both children of a node."""
    front = boxes[node, 0]
    back = boxes[node, 1]
    return (
        wide(max(front[TOP], back[TOP])) * UNIT,
        wide(min(front[BOTTOM], back[BOTTOM])) * UNIT,
        wide(min(front[LEFT], back[LEFT])) * UNIT,
        wide(max(front[RIGHT], back[RIGHT])) * UNIT,
    )


@kernel
def _fit_all(
    segs: Segs, starts: Indices, nodes: Nodes, whole: bool, order: Indices, boxes: Boxes, out: Nodes
) -> None:
    """Fill `boxes`, and the partitions of `out`. `order` is scratch space, by node."""
    find_boxes(segs, starts, nodes, order, boxes)

    for node in range(len(nodes.x)):
        partition = partition_of(nodes, node)
        out.x[node], out.y[node] = _origin(partition, _box_of(boxes, node), whole)
        out.dx[node], out.dy[node] = _direction(partition, whole)
