"""Moving points out of walls. Light taken inside a wall is black, or is the next room's."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Indices, runs, wide
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.checks.structure import space_of
from nodeforge.quake3.formats.ibsp import Ibsp
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.space import ROOT, Space
from nodeforge.quake3.model.vectors import Vector, height, plane_at, point_at

_CLEARANCE = 0.25  # a point that is nearer a wall than this counts as in it

_TRANSLUCENT = flags.PARMS["trans"].contents
_LETS_LIGHT_THROUGH = flags.PARMS["alphashadow"].surface | flags.PARMS["lightfilter"].surface


class Walls(NamedTuple):
    """The solid leaves, and the brushes that block light. A span is a first row and a count."""

    space: Space
    is_solid: Flags  # by leaf
    brush_spans: Indices  # by leaf
    leaf_brushes: Indices
    is_opaque: Flags  # by brush
    side_spans: Indices  # by brush
    side_planes: Indices


def walls_of(bsp: Ibsp) -> Walls:
    """Copy the world's walls out of a file's records."""
    shaders = bsp.shaders
    is_opaque = shaders["contents"] & (flags.SOLID | _TRANSLUCENT) == flags.SOLID
    is_opaque &= shaders["surface"] & _LETS_LIGHT_THROUGH == 0

    # A brush with no drawn side casts no shadow, unless it fills a leaf.
    first_side, side_counts = bsp.brushes["sides"].T
    side_shader = bsp.sides["shader"][runs(first_side, side_counts)]
    is_drawn = shaders["surface"][side_shader] & flags.NO_DRAW == 0
    brush = np.repeat(np.arange(len(side_counts)), side_counts)
    has_drawn_side = np.bincount(brush, is_drawn, len(side_counts)) > 0

    return Walls(
        space=space_of(bsp),
        is_solid=bsp.leaves["cluster"] < 0,
        brush_spans=bsp.leaves["brushes"].astype(np.int32),
        leaf_brushes=bsp.leaf_brushes.astype(np.int32),
        is_opaque=is_opaque[bsp.brushes["shader"]] & has_drawn_side,
        side_spans=bsp.brushes["sides"].astype(np.int32),
        side_planes=bsp.sides["plane"].astype(np.int32),
    )


def in_walls(walls: Walls, points: Floats) -> Flags:
    """Tell which points are in a wall, or all but touch one."""
    buried = np.empty(len(points), np.bool_)
    stack = np.empty(len(walls.space.nodes.plane) + 1, np.int32)
    _in_walls(walls, np.ascontiguousarray(points), stack, buried)
    return buried


@step
def _is_in_brush(walls: Walls, brush: int, point: Vector) -> bool:
    first = walls.side_spans[brush, 0]
    for side in range(first, first + walls.side_spans[brush, 1]):
        if height(plane_at(walls.space.planes, walls.side_planes[side]), point) > _CLEARANCE:
            return False
    return True


@step
def _is_blocked_in_leaf(walls: Walls, leaf: int, point: Vector) -> bool:
    if walls.is_solid[leaf]:
        return True

    first = walls.brush_spans[leaf, 0]
    for entry in range(first, first + walls.brush_spans[leaf, 1]):
        brush = wide(walls.leaf_brushes[entry])
        if walls.is_opaque[brush] and _is_in_brush(walls, brush, point):
            return True
    return False


@kernel
def _in_walls(walls: Walls, points: Floats, stack: Indices, buried: Flags) -> None:
    planes, nodes = walls.space
    for row in range(len(buried)):
        point = point_at(points, row)
        is_buried = False
        stack[0] = ROOT
        waiting = 1

        while waiting and not is_buried:  # a tree has no loop
            waiting -= 1
            node = wide(stack[waiting])
            while node >= 0:
                above = height(plane_at(planes, nodes.plane[node]), point)
                if abs(above) < _CLEARANCE:
                    stack[waiting] = nodes.back[node]
                    waiting += 1
                node = wide(nodes.front[node] if above > -_CLEARANCE else nodes.back[node])

            is_buried = _is_blocked_in_leaf(walls, ~node, point)
        buried[row] = is_buried
