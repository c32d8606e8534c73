"""Whether the world's brushes stop things.

The engine collides only with the brushes that a leaf lists. So random points inside each brush
are looked up in the tree, and the leaf there must list that brush.
"""

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Indices, Wide, runs
from nodeforge.core.findings import Description, findings
from nodeforge.core.jit import kernel
from nodeforge.quake3.checks import kinds
from nodeforge.quake3.checks.playable import box_planes
from nodeforge.quake3.checks.structure import space_of
from nodeforge.quake3.formats.ibsp import Ibsp
from nodeforge.quake3.model.space import locate
from nodeforge.quake3.model.vectors import Planes, dots
from nodeforge.reports import Finding

_WORLD = 0  # the first model
_POINTS = 8  # tried in each brush: more would find smaller gaps, and take longer
_DEPTH = 0.5  # compilers round off slivers, so a point must be this deep in a brush
_MAX_SIDES = 1 << 8  # a brush with more is not tried, which bounds the memory


def check_collision(bsp: Ibsp) -> list[Finding]:
    """Find the world's brushes that hold a point whose leaf does not list them."""
    space = space_of(bsp)
    first_brush, brush_count = bsp.models["brushes"][_WORLD].tolist()

    # From here on, each row is one point.
    brushes = np.repeat(np.arange(first_brush, first_brush + brush_count), _POINTS)
    points = _points_in_boxes(bsp, space.planes, brushes)
    inside = _deep_inside(bsp, space.planes, brushes, points)
    listed = _is_listed(bsp, locate(space, points), brushes)

    # One point is enough for each brush.
    missed = np.flatnonzero(inside & ~listed)
    _, first_of_brush = np.unique(brushes[missed], return_index=True)

    def describe(row: int) -> Description:
        x, y, z = points[row]
        problem = f"brush {brushes[row]} stops nothing at ({x:.2f}, {y:.2f}, {z:.2f})"
        return f"{problem}: the leaf there does not list it", (x, y)

    return findings(kinds.BRUSH_UNLISTED, missed[first_of_brush], describe)


def _points_in_boxes(bsp: Ibsp, planes: Planes, brushes: Wide) -> Floats:
    """Return a random point in the box of each brush: the same ones on every run."""
    first_side, _ = bsp.brushes["sides"][brushes].T
    distances = planes.distance[box_planes(bsp, first_side)]

    # The sides face down and up each axis by turns, so the low ones' distances are negated.
    low = -distances[:, 0::2]
    high = distances[:, 1::2]

    random = np.random.Generator(np.random.PCG64(1))
    points: Floats = low + random.random((len(brushes), 3)) * (high - low)
    return points


def _deep_inside(bsp: Ibsp, planes: Planes, brushes: Wide, points: Floats) -> Flags:
    """Flag the points that are well behind every side of their brushes."""
    first_side, side_count = bsp.brushes["sides"][brushes].T
    side_count = np.where(side_count > _MAX_SIDES, 0, side_count)

    # One row for each point with each side of its brush.
    plane = bsp.sides["plane"][runs(first_side, side_count)]
    point = np.repeat(np.arange(len(brushes)), side_count)
    too_shallow = dots(planes.normal[plane], points[point]) > planes.distance[plane] - _DEPTH

    failures = np.bincount(point, too_shallow, len(brushes))
    inside: Flags = (failures == 0) & (side_count > 0)
    return inside


def _is_listed(bsp: Ibsp, leaves: Indices, brushes: Wide) -> Flags:
    """Tell, row by row, whether the leaf lists the brush."""
    first, count = np.ascontiguousarray(bsp.leaves["brushes"][leaves].T, np.int32)
    listed = np.zeros(len(leaves), np.bool_)
    _search_lists(first, count, bsp.leaf_brushes.astype(np.int32), brushes, listed)
    return listed


@kernel
def _search_lists(
    first: Indices, count: Indices, leaf_brushes: Indices, brushes: Wide, listed: Flags
) -> None:
    """Flag each row whose run of `leaf_brushes` holds its brush."""
    for row in range(len(listed)):
        for entry in range(first[row], first[row] + count[row]):
            listed[row] |= leaf_brushes[entry] == brushes[row]
