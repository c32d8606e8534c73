"""Thin brushes behind triangles, which make a model solid.

The engine collides with brushes, and never with triangles. So triangles that lie in one plane are
joined into convex polygons, and each polygon is swept backwards into a slab:

    a-----b    the polygon, seen edge on
    |     |    a side along each of its edges
    +-----+    the back

Edge 3t + k of triangle t runs from its corner k to the next. To join two polygons is to drop the
two edges that they share, and link up the rest.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, Wide, following, starts_of, wide
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.bsp.boxes import HIGH, LOW, boxes
from nodeforge.quake3.bsp.brushes import Brushes, shape_brushes
from nodeforge.quake3.bsp.planes import PlaneSet
from nodeforge.quake3.model.polygons import Polygons, facing
from nodeforge.quake3.model.vectors import (
    Vector,
    cross,
    dot,
    dots,
    lengths,
    minus,
    point_at,
    unit,
    units,
)

_FLAT = 0.05  # how far a corner may be off a polygon's plane: more joins more, and fits worse
_ALIKE = 0.99  # the least cosine between the normals of polygons that join
_STRAIGHT = 1e-6  # the sine of a turn that is no turn
_MOST_EDGES = 32  # of a polygon: more makes fewer brushes, each slower to collide with
_SPARE = 0.125  # between a slab and the box that bounds it
_FEWEST_FACES = 4  # of a brush that encloses something


class _Edges(NamedTuple):
    """Three rows for each triangle."""

    start: Floats
    end: Floats
    before: Indices  # round its polygon
    after: Indices
    polygon: Indices  # named by one of its triangles; NONE once the edge is dropped


def make_slabs(planes: PlaneSet, corners: Floats, sweep: Floats, group: Wide) -> Brushes:
    """Return brushes that cover the triangles. The `side` of each face is one of its triangles.

    `sweep` leads from each triangle to the back of its slab. Only triangles of one `group` join.
    """
    normal = facing(corners)
    edges = _joined(corners, normal, group)

    # Sort the edges that are left into a run for each polygon.
    kept = np.flatnonzero(edges.polygon != NONE)
    kept = kept[np.argsort(edges.polygon[kept], kind="stable")]
    triangle, slab_of_edge = np.unique(edges.polygon[kept], return_inverse=True)
    outlines = Polygons(edges.start[kept], starts_of(np.bincount(slab_of_edge)))

    slabs = np.arange(len(triangle))
    front = normal[triangle]
    on_front = corners[triangle, 0]
    sweep = sweep[triangle]
    outward = units(np.cross(edges.end[kept] - outlines.points, sweep[slab_of_edge]))

    # Each entry has the slabs, the normals and a point of some sides.
    sides = [
        (slabs, front, on_front),
        (slabs, -front, on_front + sweep),
        (slab_of_edge, outward, outlines.points),
    ]

    # Planes are rounded, which would draw a sharp corner out into a needle. A box cuts that off.
    box = boxes(outlines)
    low = box[:, LOW] + sweep.clip(max=0) - _SPARE
    high = box[:, HIGH] + sweep.clip(min=0) + _SPARE
    for axis in np.eye(3):
        along = np.tile(axis, (len(slabs), 1))
        sides += [(slabs, -along, low), (slabs, along, high)]

    slab, normals, points = (np.concatenate(column) for column in zip(*sides, strict=True))
    return _shaped(planes, slab, normals, dots(normals, points), triangle[slab])


def _shaped(
    planes: PlaneSet, slab: Wide, normal: Floats, distance: Floats, triangle: Indices
) -> Brushes:
    """Clip the sides of the slabs into faces, and drop any slab that is too thin to have them."""
    order = np.argsort(slab, kind="stable")
    order = order[normal[order].any(axis=1)]

    # A plane set of their own keeps the sides that get no face out of the file.
    trial = PlaneSet()
    rows = trial.add(normal[order], distance[order])
    starts = starts_of(np.bincount(slab[order]))
    brushes = shape_brushes(trial.planes, starts, rows, triangle[order])
    brushes = brushes.pick(np.diff(brushes.starts) >= _FEWEST_FACES)

    used = brushes.plane
    return brushes._replace(
        plane=planes.add(trial.planes.normal[used], trial.planes.distance[used])
    )


def _joined(corners: Floats, normal: Floats, group: Wide) -> _Edges:
    """Join triangles into convex polygons, and return their edges."""
    rows = np.arange(3 * len(corners), dtype=np.int32)
    after = following(starts_of(np.full(len(corners), 3))).astype(np.int32)
    start = np.ascontiguousarray(corners.reshape(-1, 3))
    edges = _Edges(start, start[after], after[after], after, rows // 3)

    # An edge's twin runs between the same two vertices, the other way.
    places = np.column_stack([np.repeat(group, 3), start + 0.0])
    vertex = np.unique(places, axis=0, return_inverse=True)[1].ravel()
    forwards = vertex * len(rows) + vertex[after]
    backwards = vertex[after] * len(rows) + vertex
    _, edge, twin = np.intersect1d(forwards, backwards, return_indices=True)

    # The longest go first: a quad's diagonal is longer than its sides.
    once = np.flatnonzero(edge < twin)
    length = lengths(edges.end - edges.start)[edge[once]]
    order = once[np.argsort(-length, kind="stable")]

    edge_counts = np.full(len(corners), 3, np.int32)
    _join(edges, normal, edge[order].astype(np.int32), twin[order].astype(np.int32), edge_counts)
    return edges


@step
def _way(edges: _Edges, edge: int) -> Vector:
    return unit(minus(point_at(edges.end, edge), point_at(edges.start, edge)))


@step
def _is_convex(edges: _Edges, arriving: int, leaving: int, normal: Vector) -> bool:
    """Tell whether one edge leads into another by turning clockwise, or by going straight on."""
    way_in = _way(edges, arriving)
    way_out = _way(edges, leaving)
    turn = dot(cross(way_out, way_in), normal)
    return turn > _STRAIGHT or (turn >= -_STRAIGHT and dot(way_in, way_out) > 0)


@step
def _lies_on(edges: _Edges, edge: int, count: int, point: Vector, normal: Vector) -> bool:
    """Tell whether the polygon that has this edge, and `count` in all, lies on a plane."""
    for _ in range(count):
        if abs(dot(minus(point_at(edges.start, edge), point), normal)) > _FLAT:
            return False
        edge = wide(edges.after[edge])
    return True


@step
def _link(edges: _Edges, arriving: int, leaving: int) -> None:
    edges.after[arriving] = leaving
    edges.before[leaving] = arriving


@kernel
def _join(
    edges: _Edges, normals: Floats, shared: Indices, twins: Indices, edge_counts: Indices
) -> None:
    """Drop each shared edge and its twin, if that leaves a flat, convex polygon."""
    for pair in range(len(shared)):
        edge = wide(shared[pair])
        twin = wide(twins[pair])
        polygon = wide(edges.polygon[edge])
        other = wide(edges.polygon[twin])

        other_count = wide(edge_counts[other])
        count = edge_counts[polygon] + other_count - 2
        if polygon == other or count > _MOST_EDGES:
            continue

        # A polygon keeps the plane of the triangle that names it.
        normal = point_at(normals, polygon)
        if dot(normal, point_at(normals, other)) < _ALIKE:
            continue
        if not _lies_on(edges, twin, other_count, point_at(edges.start, 3 * polygon), normal):
            continue

        before_edge = wide(edges.before[edge])
        after_edge = wide(edges.after[edge])
        before_twin = wide(edges.before[twin])
        after_twin = wide(edges.after[twin])
        if not _is_convex(edges, before_edge, after_twin, normal):
            continue
        if not _is_convex(edges, before_twin, after_edge, normal):
            continue

        _link(edges, before_edge, after_twin)
        _link(edges, before_twin, after_edge)
        edges.polygon[edge] = NONE
        edges.polygon[twin] = NONE
        edge_counts[polygon] = count

        gained = after_twin
        for _ in range(other_count - 1):
            edges.polygon[gained] = polygon
            gained = wide(edges.after[gained])
