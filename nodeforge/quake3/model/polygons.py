"""Convex polygons in space. Their corners run clockwise as seen from the front.

The plain functions work on a whole table of polygons. The steps work on the corners of one, in
scratch space that the kernel gives them, and return how many corners they wrote.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Flags, Floats, Indices, owners_of, runs, starts_of
from nodeforge.core.jit import step
from nodeforge.quake3.model.vectors import (
    Plane,
    Vector,
    cross,
    dot,
    height,
    minus,
    moved,
    point_at,
    put_point,
    units,
)

# A growing hull drops a corner that is this near to being in line with its neighbours.
_IN_LINE = 1e-6


class Polygons(NamedTuple):
    """The corners of many polygons, end to end."""

    points: Floats
    starts: Indices  # each polygon's first corner, and then the total


def pick(polygons: Polygons, rows: NDArray[Any]) -> Polygons:
    """Return some of the polygons, chosen by numbers or by flags."""
    counts = np.diff(polygons.starts)[rows]
    firsts = polygons.starts[:-1][rows]
    corners = runs(firsts, counts)
    return Polygons(polygons.points.take(corners, axis=0), starts_of(counts))


def join(one: Polygons, other: Polygons) -> Polygons:
    """Return the polygons of one table followed by those of the other."""
    starts = np.append(one.starts, other.starts[1:] + one.starts[-1])
    return Polygons(np.concatenate([one.points, other.points]), starts)


def reversed_where(polygons: Polygons, which: Flags) -> Polygons:
    """Turn some of the polygons to face the other way."""
    points, starts = polygons
    owner = owners_of(starts)
    forwards = np.arange(len(owner))
    backwards = starts[owner] + starts[owner + 1] - 1 - forwards

    corners = np.where(which[owner], backwards, forwards)
    return Polygons(points.take(corners, axis=0), starts)


def means(groups: NDArray[Any], points: Floats, count: int) -> Floats:
    """Return the mean point of each group, or zero for an empty one."""
    sums = np.column_stack([np.bincount(groups, column, count) for column in points.T])
    sizes = np.maximum(np.bincount(groups, minlength=count), 1)
    return sums / sizes[:, None]


def centres(polygons: Polygons) -> Floats:
    """Return the mean of each polygon's corners."""
    count = len(polygons.starts) - 1
    return means(owners_of(polygons.starts), polygons.points, count)


def facing(triangles: Floats) -> Floats:
    """Return the normal of each triangle, which is given as three points."""
    first, second, third = triangles.swapaxes(0, 1)
    return units(np.cross(third - first, second - first))


@step
def span(polygons: Polygons, row: int) -> slice:
    """Return the rows of a polygon's corners. A step cannot return an array."""
    return slice(polygons.starts[row], polygons.starts[row + 1])


@step
def copy_points(source: Floats, target: Floats) -> int:
    """Copy points to the start of `target`, first to last, and return their count."""
    for row in range(len(source)):
        put_point(target, row, point_at(source, row))
    return len(source)


@step
def height_range(points: Floats, plane: Plane) -> tuple[float, float]:
    """Return the least and the greatest height above the plane."""
    low = np.inf
    high = -np.inf
    for row in range(len(points)):
        above = height(plane, point_at(points, row))
        low = above if above < low else low
        high = above if above > high else high
    return low, high


@step
def front_part(polygon: Floats, plane: Plane, slack: float, out: Floats) -> int:
    """Write the part of a polygon that is in front of the plane, and return its corner count.

    A corner within `slack` of the plane is on it, and is kept.
    """
    count = 0
    start = point_at(polygon, len(polygon) - 1)
    start_height = height(plane, start)

    for row in range(len(polygon)):
        end = point_at(polygon, row)
        end_height = height(plane, end)

        # An edge that crosses the plane gets a new corner there.
        lower = min(start_height, end_height)
        upper = max(start_height, end_height)
        if lower < -slack and upper > slack and count < len(out):
            share = start_height / (start_height - end_height)
            put_point(out, count, moved(start, minus(end, start), share))
            count += 1

        if end_height >= -slack and count < len(out):
            put_point(out, count, end)
            count += 1

        start = end
        start_height = end_height

    return count


@step
def clip_in_place(work: Floats, count: int, plane: Plane, slack: float) -> int:
    """Cut the polygon at the start of `work` down to its front part, and return its new count.

    The rest of `work` is scratch.
    """
    low, high = height_range(work[:count], plane)
    if high <= slack:
        return 0
    if low >= -slack:
        return count

    kept = front_part(work[:count], plane, slack, work[count:])
    return copy_points(work[count : count + kept], work)


@step
def _outside(start: Vector, end: Vector, normal: Vector, point: Vector, slack: float) -> bool:
    """Say whether a point is more than `slack` beyond an edge of a polygon."""
    edge = minus(end, start)
    area = dot(cross(normal, edge), minus(point, start))
    # The distance is the area over the edge's length. Signed squares spare the square root.
    return area * abs(area) > slack * abs(slack) * dot(edge, edge)


@step
def _is_swallowed(hull: Floats, corner: int, normal: Vector, point: Vector) -> bool:
    """Say whether the edge that leaves a corner vanishes when the hull takes in the point."""
    return _outside(point_at(hull, corner), point_at(hull, corner + 1), normal, point, -_IN_LINE)


@step
def grow_hull(hull: Floats, count: int, normal: Vector, point: Vector, slack: float) -> int:
    """Stretch a polygon to hold a point, and return its count, or 0 if it held it already.

    `hull` must have room for twice its corners, and one more.
    """
    # Find an edge that the point is beyond. It ends at the corner `first`.
    first = 0
    previous = point_at(hull, count - 1)
    while first < count and not _outside(previous, point_at(hull, first), normal, point, slack):
        previous = point_at(hull, first)
        first += 1
    if first == count:
        return 0

    # Open the polygon at that edge, into one chain of corners from `first` to `last`.
    for row in range(first):
        put_point(hull, count + row, point_at(hull, row))
    last = first + count - 1

    # Drop the corners, at both ends of the chain, that would be inside the new polygon.
    while last - first > 1 and _is_swallowed(hull, first, normal, point):
        first += 1
    while last - first > 1 and _is_swallowed(hull, last - 1, normal, point):
        last -= 1

    # The point closes the chain.
    kept = copy_points(hull[first : last + 1], hull)
    put_point(hull, kept, point)
    return kept + 1
