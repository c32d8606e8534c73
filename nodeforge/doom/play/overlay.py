"""Laying one tree over another, to find exactly where they give different sectors.

A tree cuts the plane into convex cells, one for each subsector. Each cell of the old tree is pushed
down the new one, and the fragments that reach a leaf lie in one subsector of each:

    +-------+-------+      +---------------+      +-------+-------+
    |   A   |   B   |      |       A       |      |       |///////|    The trees differ
    |       |       |      +---------------+      +-------+-------+    in the two
    |       |       |      |       B       |      |///////|       |    hatched fragments.
    +-------+-------+      +---------------+      +-------+-------+

Cells reach into the void, where two trees nearly always differ and nothing stands. So a fragment
is cut along the walls of its new subsector, and the lines themselves are asked what each part is.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, take, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.retry import FULL, capacities
from nodeforge.doom.checks.grid import LineGrid, Trace, first_hit
from nodeforge.doom.checks.probes import RAYS
from nodeforge.doom.model.geometry import Ray, length, nearest
from nodeforge.doom.model.level import Level, Lines, ray_of, sector_of
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.tree import Nodes, Tree, partition_of
from nodeforge.doom.model.units import UNIT

IN_DOUBT = -2
"""In place of a fragment's true sector, where the lines do not settle it."""

THINNEST = UNIT / 8
"""A thinner fragment comes of rounding. Less would chase slivers that nothing can stand on."""

_STEPS_PER_SUBSECTOR = 4096  # far more than real pairs of trees take; it bounds any other pair
_MOST_ROWS = 1 << 24
_TOO_LONG = -2  # what the kernel returns when it runs out of steps


class Fragments(NamedTuple):
    """One row per convex area, outside the void, in which two trees play differently."""

    x: Wide  # its middle
    y: Wide
    old_subsector: Indices
    new_subsector: Indices
    truth: Indices  # the sector that the lines give it, or IN_DOUBT
    thickness: Floats  # about the width of a strip, and half that of a square


class Layer(NamedTuple):
    """What the overlay needs of a tree."""

    nodes: Nodes
    starts: Indices
    sides: Indices  # by seg
    kinds: Indices  # by subsector: equal where the sectors play alike, and NONE without a sector


class _Corners(NamedTuple):
    x: Floats
    y: Floats


class _Stack(NamedTuple):
    """One row per polygon that waits, from row 1 up. Its corners start where the last row's end."""

    end: Indices
    child: Indices  # the node or ~subsector that it has reached
    old_subsector: Indices  # NONE while it is still in the old tree


class _Work(NamedTuple):
    lines: Lines
    grid: LineGrid
    unsound: Flags
    stack: _Stack
    corners: _Corners
    spare: _Corners


def layer_of(tree: Tree, kinds: Indices) -> Layer:
    return Layer(tree.nodes, tree.starts, tree.segs.side, kinds)


def differing_fragments(
    level: Level, grid: LineGrid, unsound: Flags, old: Layer, new: Layer
) -> Fragments | None:
    """Return where two trees differ, or None if they cut each other too finely to tell."""
    subsector_count = len(old.kinds) + len(new.kinds)
    most_steps = _STEPS_PER_SUBSECTOR * subsector_count

    for capacity in capacities(subsector_count + 256, _MOST_ROWS):
        stack = _Stack(*np.empty((3, capacity), np.int32))
        corners, spare = (_Corners(*each) for each in np.empty((2, 2, capacity)))
        work = _Work(level.lines, grid, unsound, stack, corners, spare)

        x, y = np.empty((2, capacity), np.int64)
        old_subsector, new_subsector, truth = np.empty((3, capacity), np.int32)
        out = Fragments(x, y, old_subsector, new_subsector, truth, np.empty(capacity))

        count = _overlay(work, level.bounds, old, new, most_steps, out)
        if count != FULL:
            return None if count == _TOO_LONG else take(out, slice(count))
    return None


@kernel
def _overlay(
    work: _Work,
    bounds: tuple[int, int, int, int],
    old: Layer,
    new: Layer,
    most_steps: int,
    out: Fragments,
) -> int:
    """Push the map's box down both trees. Return the count of fragments, FULL or _TOO_LONG."""
    stack = work.stack
    west, south, east, north = bounds
    for corner, (x, y) in enumerate(((west, south), (west, north), (east, north), (east, south))):
        work.corners.x[corner] = x
        work.corners.y[corner] = y

    # A tree without nodes has the root -1, which is subsector 0.
    stack.end[0] = 0
    height = _push(stack, 0, 4, len(old.nodes.x) - 1, NONE)
    count = 0

    for _ in range(most_steps):
        if height == 0:
            return count

        first = wide(stack.end[height - 1])
        end = wide(stack.end[height])
        child = wide(stack.child[height])
        old_subsector = wide(stack.old_subsector[height])
        height -= 1

        if child >= 0:
            if height + 3 > len(stack.end) or not _has_room(work, first, end):
                return FULL
            nodes = old.nodes if old_subsector == NONE else new.nodes
            back_end, front_end = _cut(work, first, end, partition_of(nodes, child))
            if back_end > first:
                height = _push(stack, height, back_end, wide(nodes.back[child]), old_subsector)
            if front_end > back_end:
                height = _push(stack, height, front_end, wide(nodes.front[child]), old_subsector)
        elif old_subsector == NONE:
            height = _push(stack, height, end, len(new.nodes.x) - 1, ~child)
        elif _play_differently(old.kinds[old_subsector], new.kinds[~child]):
            count = _add_parts(work, first, end, old_subsector, new, ~child, out, count)
            if count == FULL:
                return FULL
    return _TOO_LONG


@step
def _play_differently(one: int, other: int) -> bool:
    return one != other and one != NONE and other != NONE


@step
def _push(stack: _Stack, height: int, end: int, child: int, old_subsector: int) -> int:
    stack.end[height + 1] = end
    stack.child[height + 1] = child
    stack.old_subsector[height + 1] = old_subsector
    return height + 1


@step
def _has_room(work: _Work, first: int, end: int) -> bool:
    """Tell whether a polygon can be cut, even if rounding makes every edge cross the line."""
    return first + 4 * (end - first) <= len(work.corners.x)


@step
def _cut(work: _Work, first: int, end: int, line: Ray) -> tuple[int, int]:
    """Rewrite the last polygon as its back and then its front. Return where each ends."""
    corners = work.corners
    spare = work.spare

    # Most polygons lie on one side. As in an engine, a line with no direction has all in front.
    has_back = False
    has_front = False
    for corner in range(first, end):
        ahead = _in_front_by(line, corners.x[corner], corners.y[corner])
        has_back |= ahead < 0
        has_front |= ahead > 0
    if not has_back:
        return first, end
    if not has_front:
        return end, end

    size = end - first
    for corner in range(size):
        spare.x[corner] = corners.x[first + corner]
        spare.y[corner] = corners.y[first + corner]

    back_end = _copy_side(spare, size, line, -1.0, corners, first)
    return back_end, _copy_side(spare, size, line, 1.0, corners, back_end)


@step
def _in_front_by(line: Ray, x: float, y: float) -> float:
    return line.dy * (x - line.x) - line.dx * (y - line.y)


@step
def _copy_side(
    polygon: _Corners, size: int, line: Ray, sign: float, out: _Corners, end: int
) -> int:
    """Write the part of a polygon on one side of a line, from `end` on. Return the new end."""
    for corner in range(size):
        following = corner + 1 if corner + 1 < size else 0
        x = polygon.x[corner]
        y = polygon.y[corner]
        here = sign * _in_front_by(line, x, y)
        there = sign * _in_front_by(line, polygon.x[following], polygon.y[following])

        if here >= 0:
            out.x[end] = x
            out.y[end] = y
            end += 1
        if here * there < 0:
            share = here / (here - there)
            out.x[end] = x + share * (polygon.x[following] - x)
            out.y[end] = y + share * (polygon.y[following] - y)
            end += 1
    return end


@step
def _add_parts(
    work: _Work,
    first: int,
    end: int,
    old_subsector: int,
    new: Layer,
    new_subsector: int,
    out: Fragments,
    count: int,
) -> int:
    """Cut a fragment along its new subsector's walls, and add each part. Return the new count."""
    lines = work.lines
    for seg in range(new.starts[new_subsector], new.starts[new_subsector + 1]):
        side = wide(new.sides[seg])
        if side == NONE or min(lines.front[line_of(side)], lines.back[line_of(side)]) != NONE:
            continue
        if count == len(out.x) or not _has_room(work, first, end):
            return FULL

        x, y, dx, dy = ray_of(lines, line_of(side))
        wall = Ray(x, y, -dx, -dy) if is_back(side) else Ray(x, y, dx, dy)
        back_end, end = _cut(work, first, end, wall)
        count = _add_part(work, first, back_end, old_subsector, new_subsector, out, count)
        first = back_end

    if count == len(out.x):
        return FULL
    return _add_part(work, first, end, old_subsector, new_subsector, out, count)


@step
def _add_part(
    work: _Work,
    first: int,
    end: int,
    old_subsector: int,
    new_subsector: int,
    out: Fragments,
    count: int,
) -> int:
    """Add a polygon that no line crosses, unless it is a sliver or in the void."""
    if end - first < 3:
        return count

    x, y, thickness = _measure(work.corners, first, end)
    if thickness < THINNEST:
        return count

    truth = _truth_at(work, x, y)
    if truth == NONE:
        return count

    out.x[count] = nearest(x)
    out.y[count] = nearest(y)
    out.old_subsector[count] = old_subsector
    out.new_subsector[count] = new_subsector
    out.truth[count] = truth
    out.thickness[count] = thickness
    return count + 1


@step
def _measure(corners: _Corners, first: int, end: int) -> tuple[float, float, float]:
    """Return a clockwise polygon's centre of area, and twice its area over its perimeter."""
    doubled_area = perimeter = sum_x = sum_y = 0.0
    for corner in range(first, end):
        following = corner + 1 if corner + 1 < end else first
        x1 = corners.x[corner] - corners.x[first]
        y1 = corners.y[corner] - corners.y[first]
        x2 = corners.x[following] - corners.x[first]
        y2 = corners.y[following] - corners.y[first]

        triangle = y1 * x2 - x1 * y2
        doubled_area += triangle
        sum_x += triangle * (x1 + x2)
        sum_y += triangle * (y1 + y2)
        perimeter += length(x2 - x1, y2 - y1)

    if doubled_area <= 0:
        return 0.0, 0.0, 0.0
    x = corners.x[first] + sum_x / (3 * doubled_area)
    y = corners.y[first] + sum_y / (3 * doubled_area)
    return x, y, doubled_area / perimeter


@step
def _truth_at(work: _Work, x: float, y: float) -> int:
    """Return the sector that four rays say a point is in, or IN_DOUBT, or NONE for the void."""
    agreed = NONE
    voids = 0
    for dx, dy in RAYS:
        _, side = first_hit(work.lines, work.grid, Trace(x, y, dx, dy), 0.0)
        seen = NONE if side == NONE else sector_of(work.lines, side)

        if seen == NONE:
            voids += 1
        elif work.unsound[seen] or (agreed != NONE and agreed != seen):
            agreed = IN_DOUBT
        else:
            agreed = seen

        # From the void, one ray may well see into a room through a gap.
        if voids == len(RAYS) - 1:
            return NONE
    return IN_DOUBT if voids else agreed
