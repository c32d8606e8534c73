"""Luxels: the points in the world at which the lightmaps' light is taken.

Each pixel that blending can reach is given the nearest point of its own surface, so light is never
taken from beyond the surface's edge, where another room may be. Where touching faces in one plane
have pixels at the same point of the lattice, those all show one luxel, and so there is no seam.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, runs, starts_of, take
from nodeforge.core.components import components
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.formats.ibsp import Ibsp
from nodeforge.quake3.light.charts import Charts, make_charts
from nodeforge.quake3.light.packing import Pixels
from nodeforge.quake3.light.pages import Atlas, pixels_of
from nodeforge.quake3.light.triangles import triangles_of
from nodeforge.quake3.light.walls import Walls, in_walls, walls_of
from nodeforge.quake3.model.vectors import dots, lengths, units
from nodeforge.quake3.surfaces.searches import first_alike

LIFT = 1.0  # map units between a surface and its luxels

_REACH = 0.999  # in luxels, across or down: blending shows a pixel that is nearer than this
_NO_AREA = 1e-6
_PARALLEL = 0.9999  # the cosine between the normals of one plane
_SAME_PLANE = 0.1  # map units
_CORNER_STEPS = 8  # to a map unit: corners that round to the same step touch
_MOST_PARTNERS = 32  # that a row is paired with, which bounds the work where very many coincide

# A luxel in a wall first moves towards the middle of its triangle, by these map units. Then it
# tries these shares of its steps.
_INSETS = (1.0, 3.0)
_NUDGES = [(x / 2, y / 2) for x in (0, -1, 1) for y in (0, -1, 1) if x or y]


class Luxels(NamedTuple):
    """One row per luxel, chart after chart."""

    position: Floats  # in the world, lifted off the surface and clear of walls
    normal: Floats  # blended from the vertices'
    face_normal: Floats  # of its triangle
    across: Floats  # the step in the world to the next luxel of its row
    down: Floats  # and of its column
    area: Floats  # its share of the surfaces that show it, in square map units
    surface: Indices  # that it lies on
    pixel: Wide  # its row in the atlas's pixels, which gives its chart and its x and y there


class _Triangles(NamedTuple):
    """One row per triangle that has an area. The first three columns are by corner too."""

    points: Floats
    normals: Floats
    coordinates: Floats
    chart: Indices
    face_normal: Floats
    area: Floats


class _Nearest(NamedTuple):
    """By pixel: the nearest point of its surface."""

    triangle: Indices  # NONE if blending cannot reach the pixel
    weights: Floats  # of that triangle's corners
    gap: Floats  # the square of the distance, in luxels


def lay_out(
    bsp: Ibsp, wanted: Flags, sample_size: Floats, origin: Floats, group: Indices
) -> tuple[Atlas, Luxels]:
    """Give the wanted surfaces their charts, and find their luxels.

    The arguments are by surface. `origin` is where its model stands. Only surfaces of one `group`
    share luxels, so those of different models, or that are lit differently, need different ones.
    """
    charts, coordinates = make_charts(bsp, wanted, sample_size)
    chart_count = len(charts.surface)
    pixels = pixels_of(charts)

    triangles = _charted_triangles(bsp, wanted, coordinates, origin)
    nearest = _nearest_points(charts, triangles)
    reached = np.flatnonzero(nearest.triangle != NONE)
    leader = _leaders(charts, triangles, take(pixels, reached), take(nearest, reached), group)

    leads = leader == np.arange(len(leader))
    luxel_of = starts_of(leads)[leader]  # by reached pixel
    chart = pixels.chart[reached]
    shares = _area_shares(triangles, chart, nearest.gap[reached], chart_count)
    area = np.bincount(luxel_of, shares).astype(np.float64)
    luxels = _luxels_at(charts, triangles, nearest, reached[leads], area)

    middles = triangles.points.mean(axis=1)[nearest.triangle[luxels.pixel]]
    position, buried = _out_of_walls(walls_of(bsp), luxels, middles)

    # A buried luxel is dropped, unless a chart that shows it would have none to borrow from.
    has_open_luxel = np.bincount(chart, ~buried[luxel_of], chart_count) > 0
    kept = ~buried
    kept[luxel_of[~has_open_luxel[chart]]] = True

    luxel = np.full(len(pixels.chart), NONE, np.int32)
    luxel[reached] = np.where(kept, starts_of(kept)[:-1], NONE)[luxel_of]

    # The engine cuts a patch into triangles of its own, which may reach any pixel.
    is_reached = (nearest.triangle != NONE) | (charts.axis == NONE)[pixels.chart]
    atlas = Atlas(charts, coordinates, pixels, is_reached, luxel)
    return atlas, take(luxels._replace(position=position), kept)


def _charted_triangles(bsp: Ibsp, wanted: Flags, coordinates: Floats, origin: Floats) -> _Triangles:
    """Return the triangles of the wanted surfaces, with patches cut along their curves."""
    # Chart coordinates are blended over a patch just as a texture's are.
    vertices, corners, surface = triangles_of(
        bsp.surfaces, bsp.vertices, bsp.indices, wanted, coordinates
    )

    points = vertices.point[corners] + origin[surface, None]
    a, b, c = points.swapaxes(0, 1)
    upright = np.cross(c - a, b - a)
    triangles = _Triangles(
        points=points,
        normals=vertices.normal[corners],
        coordinates=vertices.texture[corners],
        chart=starts_of(wanted)[surface],
        face_normal=units(upright),
        area=lengths(upright) / 2,
    )
    return take(triangles, triangles.area > _NO_AREA)


def _nearest_points(charts: Charts, triangles: _Triangles) -> _Nearest:
    starts = starts_of(charts.size.prod(axis=1))
    total = starts[-1]
    nearest = _Nearest(np.full(total, NONE, np.int32), np.zeros((total, 3)), np.full(total, np.inf))
    _find_nearest(triangles.coordinates, triangles.chart, charts.size, starts, nearest)
    return nearest


@step
def _nearest_on_edge(x: float, y: float, dx: float, dy: float) -> tuple[float, float]:
    """Return how far along the edge from 0 to (dx, dy) is nearest (x, y), and the squared gap."""
    share = (x * dx + y * dy) / max(dx * dx + dy * dy, _NO_AREA)
    share = min(max(share, 0.0), 1.0)
    off_x = x - share * dx
    off_y = y - share * dy
    return share, off_x * off_x + off_y * off_y


@step
def _nearest_in_triangle(
    x: float, y: float, bx: float, by: float, cx: float, cy: float
) -> tuple[float, float, float]:
    """Return the weights of b and c at the point nearest (x, y), and the squared gap. a is at 0."""
    area = bx * cy - by * cx
    if abs(area) > _NO_AREA:
        of_b = (x * cy - y * cx) / area
        of_c = (bx * y - by * x) / area
        if of_b >= 0 and of_c >= 0 and of_b + of_c <= 1:
            return of_b, of_c, 0.0

    along_ab, gap_ab = _nearest_on_edge(x, y, bx, by)
    along_ac, gap_ac = _nearest_on_edge(x, y, cx, cy)
    along_bc, gap_bc = _nearest_on_edge(x - bx, y - by, cx - bx, cy - by)
    if gap_ab <= min(gap_ac, gap_bc):
        return along_ab, 0.0, gap_ab
    if gap_ac <= gap_bc:
        return 0.0, along_ac, gap_ac
    return 1 - along_bc, along_bc, gap_bc


@step
def _is_beyond(x: float, y: float, dx: float, dy: float) -> bool:
    """Tell whether a pixel is out of reach, outside the edge from 0 to (dx, dy)."""
    return dx * y - dy * x < -_REACH * (abs(dx) + abs(dy))


@kernel
def _find_nearest(
    corners: Floats, charts: Indices, size: Wide, starts: Indices, nearest: _Nearest
) -> None:
    """Offer each triangle to the pixels that blending can reach from it."""
    for triangle in range(len(charts)):
        chart = charts[triangle]
        ax, ay = corners[triangle, 0, 0], corners[triangle, 0, 1]
        bx, by = corners[triangle, 1, 0], corners[triangle, 1, 1]
        cx, cy = corners[triangle, 2, 0], corners[triangle, 2, 1]

        left = max(int(min(ax, bx, cx) + 1 - _REACH), 0)
        top = max(int(min(ay, by, cy) + 1 - _REACH), 0)
        right = min(int(max(ax, bx, cx) + _REACH) + 1, size[chart, 0])
        bottom = min(int(max(ay, by, cy) + _REACH) + 1, size[chart, 1])
        turn = 1.0 if (bx - ax) * (cy - ay) > (by - ay) * (cx - ax) else -1.0

        for y in range(top, bottom):
            for x in range(left, right):
                pixel = starts[chart] + y * size[chart, 0] + x
                if (
                    nearest.gap[pixel] == 0
                    or _is_beyond(x - ax, y - ay, turn * (bx - ax), turn * (by - ay))
                    or _is_beyond(x - bx, y - by, turn * (cx - bx), turn * (cy - by))
                    or _is_beyond(x - cx, y - cy, turn * (ax - cx), turn * (ay - cy))
                ):
                    continue

                of_b, of_c, gap = _nearest_in_triangle(
                    x - ax, y - ay, bx - ax, by - ay, cx - ax, cy - ay
                )
                if gap < nearest.gap[pixel]:
                    nearest.triangle[pixel] = triangle
                    nearest.gap[pixel] = gap
                    nearest.weights[pixel, 0] = 1 - of_b - of_c
                    nearest.weights[pixel, 1] = of_b
                    nearest.weights[pixel, 2] = of_c


def _leaders(
    charts: Charts, triangles: _Triangles, pixels: Pixels, nearest: _Nearest, group: Indices
) -> Wide:
    """Return, for each pixel, the one whose luxel it shows: the nearest to its own surface."""
    lattice = first_alike(group[charts.surface], charts.axis, charts.spacing)
    corners = np.rint(triangles.points.reshape(-1, 3) * _CORNER_STEPS)
    triangle, neighbour = np.array(_pairs(first_alike(corners))) // 3
    plane = _planes(triangles, triangle, neighbour)

    flat = np.flatnonzero(charts.axis[pixels.chart] != NONE)
    chart, x, y = take(pixels, flat)
    left, top = charts.corner.T
    one, other = _pairs(
        first_alike(lattice[chart], plane[nearest.triangle[flat]], left[chart] + x, top[chart] + y)
    )

    # Faces that do not touch may have a thin wall between them.
    touching = _pair_keys(triangles.chart[triangle], triangles.chart[neighbour])
    touch = np.isin(_pair_keys(chart[one], chart[other]), touching)
    family = components(len(pixels.chart), flat[one[touch]], flat[other[touch]])

    least_gap = np.full(len(family), np.inf)
    np.minimum.at(least_gap, family, nearest.gap)
    best = np.flatnonzero(nearest.gap == least_gap[family])
    leader = np.zeros(len(family), np.int64)
    np.maximum.at(leader, family[best], best)
    return leader[family]


def _planes(triangles: _Triangles, one: Wide, other: Wide) -> Indices:
    """Give the same number to triangles that lie in one plane and are joined by these pairs."""
    normal = triangles.face_normal
    apart = triangles.points[one, 0] - triangles.points[other, 0]

    is_coplanar = dots(normal[one], normal[other]) > _PARALLEL
    is_coplanar &= np.abs(dots(normal[one], apart)) < _SAME_PLANE
    return components(len(normal), one[is_coplanar], other[is_coplanar])


def _pair_keys(one: Indices, other: Indices) -> Wide:
    """Return a number for each pair, which is the same in either order."""
    keys: Wide = np.minimum(one, other).astype(np.int64) << 32 | np.maximum(one, other)
    return keys


def _pairs(label: Indices) -> tuple[Wide, Wide]:
    """Return the pairs of rows that have the same label, each once."""
    rows = np.flatnonzero(np.bincount(label)[label] > 1)
    rows = rows[np.argsort(label[rows], kind="stable")]

    place = np.arange(len(rows))
    later = np.searchsorted(label[rows], label[rows], side="right") - place - 1
    later = np.minimum(later, _MOST_PARTNERS)
    return np.repeat(rows, later), rows[runs(place + 1, later)]


def _area_shares(triangles: _Triangles, chart: Indices, gap: Floats, chart_count: int) -> Floats:
    """Share each chart's area among its pixels. Those off its edge get less."""
    weight = 1 / (1 + 2 * gap)
    areas = np.bincount(triangles.chart, triangles.area, chart_count)
    shares: Floats = weight * areas[chart] / np.bincount(chart, weight)[chart]
    return shares


def _luxels_at(
    charts: Charts, triangles: _Triangles, nearest: _Nearest, pixel: Wide, area: Floats
) -> Luxels:
    """Return a luxel for each of some pixels, wherever the walls are."""
    triangle = nearest.triangle[pixel]
    weights = nearest.weights[pixel]

    def blended(values: Floats) -> Floats:
        return dots(values.swapaxes(1, 2).take(triangle, axis=0), weights[:, None])

    face_normal = triangles.face_normal.take(triangle, axis=0)
    normal = units(blended(triangles.normals))
    is_unusable = dots(normal, face_normal) <= 0  # a model's may be missing, or face backwards
    normal[is_unusable] = face_normal[is_unusable]

    across, down = _steps(triangles, charts.spacing[triangles.chart])
    return Luxels(
        position=blended(triangles.points) + LIFT * face_normal,
        normal=normal,
        face_normal=face_normal,
        across=across.take(triangle, axis=0),
        down=down.take(triangle, axis=0),
        area=area,
        surface=charts.surface[triangles.chart[triangle]],
        pixel=pixel,
    )


def _steps(triangles: _Triangles, spacing: Floats) -> tuple[Floats, Floats]:
    """Return how far each triangle goes in the world for one luxel across, and for one down."""
    to_b, to_c = (triangles.points[:, 1:] - triangles.points[:, :1]).swapaxes(0, 1)
    flat = triangles.coordinates[:, 1:] - triangles.coordinates[:, :1]
    (bx, by), (cx, cy) = flat.transpose(1, 2, 0)[..., None]

    area = bx * cy - by * cx
    area = np.where(np.abs(area) > _NO_AREA, area, np.inf)

    def limited(steps: Floats) -> Floats:
        # A triangle that is nearly edge-on to its chart would have steps of any length.
        excess = np.maximum(lengths(steps) / (2 * spacing), 1)
        return steps / excess[:, None]

    return limited((to_b * cy - to_c * by) / area), limited((to_c * bx - to_b * cx) / area)


def _out_of_walls(walls: Walls, luxels: Luxels, middles: Floats) -> tuple[Floats, Flags]:
    """Return the luxels' positions, moved out of walls if they can be, and which could not."""
    position = luxels.position.copy()
    buried = in_walls(walls, position)
    rows = np.flatnonzero(buried)
    stuck = take(luxels, rows)

    inwards = middles[rows] + LIFT * stuck.face_normal - stuck.position
    distance = np.maximum(lengths(inwards), _NO_AREA)[:, None]
    moves = [inwards * np.minimum(inset / distance, 1) for inset in _INSETS]
    moves += [x * stuck.across + y * stuck.down for x, y in _NUDGES]

    for move in moves:
        left = np.flatnonzero(buried[rows])
        tried = stuck.position[left] + move[left]
        is_free = ~in_walls(walls, tried)
        position[rows[left[is_free]]] = tried[is_free]
        buried[rows[left[is_free]]] = False
    return position, buried
