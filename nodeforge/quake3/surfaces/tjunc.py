"""Mending T-junctions, which show as cracks between the faces that the engine draws.

    +-----+-----+
    |  A  |  B  |
    +-----T-----+      T is a corner of A and B, but lies along an edge of C
    |     C     |
    +-----------+

The renderer rounds C's long edge differently from the two short ones, so pixels fall between them.
First, corners that are all but the same are welded into one. Then each edge takes in, as corners
of its own, those that lie along it. A crack needs two edges on one line, so a corner is left out
unless one of its own edges runs that way.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, Indices, Wide, following, owners_of, starts_of, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import sort_pairs
from nodeforge.core.retry import FULL
from nodeforge.quake3.bsp.pieces import fill_tables
from nodeforge.quake3.model.polygons import Polygons
from nodeforge.quake3.model.vectors import Vector, cross, dot, dots, minus, moved, point_at, units
from nodeforge.quake3.surfaces.searches import SortedPoints, nearby, sorted_by_axis

_NEAR = 0.1  # to a corner or an edge: more would bend faces, and less would leave cracks
_ASIDE = 0.25  # edges that part by no more are on one line: both ends of each may be off it

# A coordinate this near an eighth of a unit was meant to be on it.
_SNAP = 0.002
_STEPS_PER_UNIT = 8

_APART = 2.0**20  # each model is moved this far from the last, so that none touches another
_ASKEW = units(np.array([[0.83, 0.47, 0.29]]))[0]  # few corners of a map line up across this


class _EdgePoints(NamedTuple):
    """A run for each edge: its first point, and then those that lie along it."""

    point: Indices
    along: Floats  # grows with the distance from the edge's first point
    starts: Indices


class _Neighbours(NamedTuple):
    """A run for each point: the other ends of all its edges."""

    point: Indices
    starts: Indices


def fix_tjunctions(windings: Polygons, models: Indices) -> Polygons:
    """Return the mended windings. Welding may leave one with fewer than three corners."""
    owner = owners_of(windings.starts)
    points, corners = weld(windings.points, models[owner])

    # Drop the edges that welding shrank to nothing.
    kept = corners != corners[following(windings.starts)]
    starts = starts_of(np.bincount(owner[kept], minlength=len(models)))
    edge_starts = corners[kept]
    edge_ends = edge_starts[following(starts)]
    table = sorted_by_axis(points)

    from_point = np.append(edge_starts, edge_ends)
    neighbours = _Neighbours(
        point=np.append(edge_ends, edge_starts)[np.argsort(from_point)],
        starts=starts_of(np.bincount(from_point, minlength=len(points))),
    )

    def make(capacity: int) -> _EdgePoints:
        runs = np.zeros(len(edge_starts) + 1, np.int32)
        return _EdgePoints(np.empty(capacity, np.int32), np.empty(capacity), runs)

    def fill(out: _EdgePoints) -> int:
        return _follow_edges(table, neighbours, edge_starts, edge_ends, out)

    found, count = fill_tables(make, fill, guess=2 * len(edge_starts))

    new_starts = found.starts[starts]
    mended = points.take(found.point[:count], axis=0)
    mended -= _APART * models[owners_of(new_starts), None]
    return Polygons(mended, new_starts)


def weld(points: Floats, models: Indices) -> tuple[Floats, Indices]:
    """Return the distinct points, with the models moved apart, and which of them each one is."""
    points = points + _APART * models[:, None]
    snapped = np.rint(points * _STEPS_PER_UNIT) / _STEPS_PER_UNIT
    points = np.where(np.abs(points - snapped) < _SNAP, snapped, points)

    # Sorted along one direction, points that are near each other are near in the list.
    keys = dots(points, _ASKEW)
    order = np.argsort(keys, kind="stable")

    which, distinct = np.empty((2, len(points)), np.int32)
    count = _weld(points, keys, order, distinct, which)
    return points.take(distinct[:count], axis=0), which


@kernel
def _weld(points: Floats, keys: Floats, order: Wide, distinct: Indices, which: Indices) -> int:
    """List the points that are near no earlier one in `distinct`, and return their count."""
    count = 0
    for row in order:
        which[row] = count

        for earlier in range(count - 1, -1, -1):
            other = distinct[earlier]
            if keys[other] < keys[row] - _NEAR:
                break  # the rest are farther still

            gap = minus(point_at(points, row), point_at(points, other))
            if dot(gap, gap) < _NEAR**2:
                which[row] = earlier
                break

        if which[row] == count:
            distinct[count] = row
            count += 1

    return count


@step
def _has_edge_along(points: Floats, neighbours: _Neighbours, point: int, way: Vector) -> bool:
    """Tell whether one of a point's edges runs along a way, or against it."""
    for row in range(neighbours.starts[point], neighbours.starts[point + 1]):
        own = minus(point_at(points, neighbours.point[row]), point_at(points, point))

        # The area over the longer one's length is how far the shorter strays from it.
        area = cross(own, way)
        if dot(area, area) < _ASIDE**2 * max(dot(own, own), dot(way, way)):
            return True

    return False


@kernel
def _follow_edges(
    table: SortedPoints, neighbours: _Neighbours, starts: Indices, ends: Indices, out: _EdgePoints
) -> int:
    """List each edge's first point, and then those that lie along it. Return the count, or FULL."""
    count = 0
    for edge in range(len(starts)):
        start = point_at(table.points, starts[edge])
        end = point_at(table.points, ends[edge])
        axis, first, beyond = nearby(table, start, end, _NEAR)
        candidates = table.by_axis[axis, first:beyond]
        if count + len(candidates) >= len(out.point):
            return FULL

        out.point[count] = starts[edge]
        count += 1

        way = minus(end, start)
        length_squared = dot(way, way)
        for point in candidates:
            offset = minus(point_at(table.points, point), start)
            along = dot(offset, way)
            if (along > 0) & (along < length_squared):
                aside = moved(offset, way, -along / length_squared)
                is_near = dot(aside, aside) < _NEAR**2
                if is_near and _has_edge_along(table.points, neighbours, wide(point), way):
                    out.point[count] = point
                    out.along[count] = along
                    count += 1

        sort_pairs(out.along, out.point, out.starts[edge] + 1, count)
        out.starts[edge + 1] = count

    return count
