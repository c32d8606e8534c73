"""Charts: the rectangle of lightmap that each surface gets, and where its vertices lie in it.

Chart coordinates count luxels, and a luxel's centre is at whole numbers.

A surface of triangles is projected along the axis that it faces, onto a lattice that is fixed in
its model. So two faces in one plane have their luxels at the same points, and can share them.
A patch is unrolled by the lengths of its curves, and its edges run through luxels' centres.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, owners_of, runs, starts_of
from nodeforge.quake3.formats import ibsp
from nodeforge.quake3.formats.ibsp import PAGE, Ibsp
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.vectors import lengths, units

_SKY = flags.PARMS["sky"].surface

_Z_X_Y = np.array([2, 0, 1])  # the order in which axes win a tie
_OTHER_AXES = np.array([[1, 2], [0, 2], [0, 1]])
_NORMAL_PLACES = 3  # that count, so that rounding does not settle a tie
_SLACK = 1e-3  # of a luxel: a vertex this little past one does not need the next
_SHORTEST = 0.01  # map units that a stretch of a patch counts as, if it has no length


class Charts(NamedTuple):
    """One row per surface that has a lightmap."""

    surface: Indices
    size: Wide  # width and height, in luxels
    spacing: Floats  # map units between luxels
    axis: Wide  # that it is projected along, or NONE for a patch
    corner: Wide  # where its first luxel is on the lattice


def can_be_lightmapped(bsp: Ibsp) -> Flags:
    """Tell which surfaces are of a type, and have a shader, that takes a lightmap."""
    surfaces = bsp.surfaces
    refuses = bsp.shaders["surface"] & (flags.NO_LIGHTMAP | flags.NO_DRAW | _SKY) != 0

    _, index_counts = surfaces["indices"].T
    is_face = (surfaces["type"] == ibsp.PLANAR) & (index_counts > 0)
    is_patch = surfaces["type"] == ibsp.PATCH
    allowed: Flags = (is_face | is_patch) & ~refuses[surfaces["shader"]]
    return allowed


def make_charts(bsp: Ibsp, wanted: Flags, sample_size: Floats) -> tuple[Charts, Floats]:
    """Return the charts of the wanted surfaces, and the chart coordinates of every vertex.

    A chart that would not fit a page gets a larger spacing than its `sample_size`.
    """
    surface = np.flatnonzero(wanted).astype(np.int32)
    records = bsp.surfaces[surface]
    points = bsp.vertices["point"].astype(np.float64)
    is_patch = records["type"] == ibsp.PATCH

    first_vertex, vertex_counts = records["vertices"].T
    vertex = runs(first_vertex, vertex_counts)
    starts = starts_of(vertex_counts)
    chart = owners_of(starts)

    # Lay each surface flat, still in map units.
    axis = _facing_axes(bsp, records, points)
    flat = np.take_along_axis(points[vertex], _OTHER_AXES[axis[chart]], axis=1)
    flat[is_patch[chart]] = _unrolled(records[is_patch], points)
    low = np.minimum.reduceat(flat, starts[:-1])
    high = np.maximum.reduceat(flat, starts[:-1])

    # Rounding out to the lattice can add a luxel at each end.
    spacing = sample_size[surface].astype(np.float64)
    first, last = _lattice_span(low, high, spacing)
    too_large = (last - first >= PAGE).any(axis=1)
    spacing[too_large] = np.ceil((high - low).max(axis=1) / (PAGE - 2))[too_large]
    first, last = _lattice_span(low, high, spacing)

    # A patch is stretched to end on its last luxel.
    scale = np.repeat(1 / spacing[:, None], 2, axis=1)
    scale[is_patch] = last[is_patch] / high[is_patch]

    coordinates = np.zeros((len(points), 2))
    coordinates[vertex] = (flat * scale[chart] - first[chart]).clip(0, (last - first)[chart])
    charts = Charts(surface, last - first + 1, spacing, np.where(is_patch, NONE, axis), first)
    return charts, coordinates


def _lattice_span(low: Floats, high: Floats, spacing: Floats) -> tuple[Wide, Wide]:
    """Return the first and last luxels that cover each range. They are never the same."""
    first = np.floor(low / spacing[:, None] + _SLACK).astype(np.int64)
    last = np.ceil(high / spacing[:, None] - _SLACK).astype(np.int64)
    return first, np.maximum(last, first + 1)


def _facing_axes(bsp: Ibsp, records: ibsp.Lump, points: Floats) -> Wide:
    """Return the axis that is nearest the mean normal of each surface's triangles."""
    first_index, index_counts = records["indices"].T
    triangle_counts = np.where(records["type"] == ibsp.PATCH, 0, index_counts // 3)
    owner = owners_of(starts_of(triangle_counts))

    first_vertex, _ = records["vertices"].T
    corners = bsp.indices[runs(first_index, 3 * triangle_counts)].reshape(-1, 3)
    a, b, c = points[(corners + first_vertex[owner, None]).T]

    normals = np.zeros((len(records), 3))
    np.add.at(normals, owner, np.cross(c - a, b - a))
    along = np.abs(units(normals)).round(_NORMAL_PLACES)
    axes: Wide = _Z_X_Y[along[:, _Z_X_Y].argmax(axis=1)]
    return axes


def _unrolled(patches: ibsp.Lump, points: Floats) -> Floats:
    """Return how far across and down its patch each control point is, along the longest curve."""
    first_vertex, counts = patches["vertices"].T
    width, height = patches["grid"].astype(np.int64).T
    patch = owners_of(starts_of(counts))
    vertex = runs(first_vertex, counts)
    row, column = np.divmod(vertex - first_vertex[patch], width[patch])

    across = _distances(points, vertex, patch, column, np.ones_like(width), width)
    down = _distances(points, vertex, patch, row, width, height)
    return np.column_stack([across, down])


def _distances(
    points: Floats, vertex: Wide, patch: Indices, place: Wide, stride: Wide, places: Wide
) -> Floats:
    """Return the distance to each control point from its patch's edge, in one direction.

    `place` is its column or row. By patch, `places` counts those and `stride` leads to the next.
    """
    starts = starts_of(places)
    line = starts[patch] + place  # columns or rows, numbered through all the patches

    # Each odd point is the middle of a curve, whose length is shared between its two legs.
    is_middle = place % 2 == 1
    middle = vertex[is_middle]
    step = stride[patch[is_middle]]
    before = lengths(points[middle] - points[middle - step]) + _SHORTEST
    after = lengths(points[middle + step] - points[middle]) + _SHORTEST
    chord = lengths(points[middle + step] - points[middle - step])
    arc = (2 * chord + before + after) / 3  # within a few percent

    gaps = np.zeros(starts[-1])  # from the line before
    np.maximum.at(gaps, line[is_middle], arc * before / (before + after))
    np.maximum.at(gaps, line[is_middle] + 1, arc * after / (before + after))

    totals = np.cumsum(gaps)
    distances: Floats = totals[line] - totals[starts[patch]]
    return distances
