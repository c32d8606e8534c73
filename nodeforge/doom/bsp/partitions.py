"""Writing each partition so that the format holds it and the engines' arithmetic suits it.

Engines drop the fraction of dx and dy, misjudge points within 1/length of the line, and
wrap beyond 32767 units from its origin. The line itself changes only if it has to.
"""

import math

from nodeforge.core.arrays import wide
from nodeforge.core.jit import kernel, step
from nodeforge.doom.model.geometry import Ray, along, nearest
from nodeforge.doom.model.tree import Boxes, Nodes, Tree, empty_nodes, partition_of
from nodeforge.doom.model.units import UNIT

_MOST = 32767
_LONG_ENOUGH = 256  # units
_LONG = 16384  # units: so long that dropping the fraction hardly tilts the line
_SEARCH = 256  # lattice points tried for a line that has no exact form

Box = tuple[int, int, int, int]


def fit_partitions(tree: Tree, boxes: Boxes, whole: bool) -> Tree:
    nodes = empty_nodes(len(tree.nodes.x))._replace(front=tree.nodes.front, back=tree.nodes.back)
    _fit_all(tree.nodes, boxes, whole, nodes)
    return Tree(tree.segs, tree.starts, nodes, tree.partners)


@step
def _reaches(x: int, y: int, box: Box) -> bool:
    top, bottom, left, right = box
    inside = min(x, y) >= -(1 << 31) and max(x, y) < 1 << 31
    return inside and max(top - y, y - bottom, right - x, x - left) <= _MOST * UNIT


@step
def _share_to_middle(ray: Ray, box: Box) -> float:
    """Return how many of the ray's lengths lead to the point nearest the middle of the box."""
    top, bottom, left, right = box
    toward = along(ray, (left + right) / 2 - ray.x, (top + bottom) / 2 - ray.y)
    return toward / along(ray, float(ray.dx), float(ray.dy))


@step
def _nearest_lattice(x: float, y: float, dx: float, dy: float) -> tuple[int, int]:
    """Walk from (x, y), in units, and return the lattice point that the walk comes nearest."""
    major, back = (x, x - nearest(x)) if abs(dx) >= abs(dy) else (y, y - nearest(y))
    sign = dx if abs(dx) >= abs(dy) else dy
    best, least = (0, 0), math.inf
    for count in range(_SEARCH):
        share = ((count if major < 0 else -count) - back) / sign
        at_x, at_y = x + share * dx, y + share * dy
        point = max(min(nearest(at_x), _MOST), -_MOST), max(min(nearest(at_y), _MOST), -_MOST)
        miss = abs(at_x - point[0]) + abs(at_y - point[1])
        if miss < least - 1e-9:
            best, least = point, miss
    return best


@step
def _direction(ray: Ray, whole: bool) -> tuple[int, int]:
    dx, dy = ray.dx, ray.dy
    most = max(abs(dx), abs(dy))
    if (dx | dy) & (UNIT - 1) or most > _MOST * UNIT:
        divisor = math.gcd(dx, dy)
        dx, dy, most = dx // divisor, dy // divisor, most // divisor
        if most <= _MOST:
            dx, dy, most = dx * UNIT, dy * UNIT, most * UNIT
        elif whole or most > _MOST * UNIT:
            dx, dy = _nearest_lattice(dx * _MOST / most, dy * _MOST / most, float(dx), float(dy))
            return dx * UNIT, dy * UNIT
        else:
            times = max(1, _LONG * UNIT // most)
            return dx * times, dy * times
    times = 1 if dx == 0 or dy == 0 else max(1, _LONG_ENOUGH * UNIT // most)
    return dx * times, dy * times


@step
def _origin(ray: Ray, box: Box, whole: bool) -> tuple[int, int]:
    if not (whole and (ray.x | ray.y) & (UNIT - 1)):
        if ray.dx == 0 or ray.dy == 0 or _reaches(ray.x, ray.y, box):
            return ray.x, ray.y
        steps = math.gcd(ray.dx, ray.dy)
        count = nearest(_share_to_middle(ray, box) * steps / UNIT) * UNIT
        x, y = ray.x + ray.dx // steps * count, ray.y + ray.dy // steps * count
        if _reaches(x, y, box):
            return x, y
    share = _share_to_middle(ray, box)
    middle_x, middle_y = (ray.x + share * ray.dx) / UNIT, (ray.y + share * ray.dy) / UNIT
    if max(abs(middle_x), abs(middle_y)) > _MOST:
        middle_x, middle_y = ray.x / UNIT, ray.y / UNIT
    if not whole:
        return nearest(middle_x * UNIT), nearest(middle_y * UNIT)
    x, y = _nearest_lattice(middle_x, middle_y, float(ray.dx), float(ray.dy))
    return x * UNIT, y * UNIT


@kernel
def _fit_all(nodes: Nodes, boxes: Boxes, whole: bool, out: Nodes) -> None:
    for node in range(len(nodes.x)):
        box = (
            wide(max(boxes[node, 0, 0], boxes[node, 1, 0])) * UNIT,
            wide(min(boxes[node, 0, 1], boxes[node, 1, 1])) * UNIT,
            wide(min(boxes[node, 0, 2], boxes[node, 1, 2])) * UNIT,
            wide(max(boxes[node, 0, 3], boxes[node, 1, 3])) * UNIT,
        )
        out.x[node], out.y[node] = _origin(partition_of(nodes, node), box, whole)
        out.dx[node], out.dy[node] = _direction(partition_of(nodes, node), whole)
