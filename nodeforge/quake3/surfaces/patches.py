"""What the engine wants to know of a patch, besides its control points.

A patch stays a grid of control points, odd in width and height, and the engine makes the triangles.
Each 3 x 3 block of points is a tile: one curved piece, which shares its edges with the next.

    o--+--o--+--o
    +  +  +  +  +      two tiles: the surface passes through the points marked o
    o--+--o--+--o
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Flags, Floats, Indices, Wide, owners_of, runs, starts_of, take
from nodeforge.core.components import components
from nodeforge.quake3.bsp.boxes import HIGH, LOW, boxes
from nodeforge.quake3.model.polygons import Polygons, means
from nodeforge.quake3.model.source import Patches
from nodeforge.quake3.model.vectors import dots, lengths, units

_STRAIGHT = 0.99  # the cosine above which a span is no curve: more would count the slightest bend
_IN_LINE = 0.1  # a middle point this near the line between its neighbours is on it
_NO_WIDTH = 0.001  # of a patch that is a line but for rounding
_TILE_POINTS = 9
_COORDINATE_BITS = 20  # enough for a whole coordinate, so three make one int64 key


def patch_normals(patches: Patches) -> Floats:
    """Return a normal for each control point: the mean of the grid's squares that meet there."""
    patch, rows_after, columns_after = _places(patches)
    top_left = np.flatnonzero((rows_after > 0) & (columns_after > 0))
    top_right = top_left + 1
    bottom_left = top_left + patches.width[patch[top_left]]
    bottom_right = bottom_left + 1
    corners = np.concatenate([top_left, top_right, bottom_left, bottom_right])

    def normals_at(points: Floats) -> Floats:
        diagonal = points[bottom_left] - points[top_right]
        other_diagonal = points[top_left] - points[bottom_right]
        of_squares = units(np.cross(diagonal, other_diagonal))
        return units(means(corners, np.tile(of_squares, (4, 1)), len(patch)))

    normals = normals_at(patches.points)

    # The squares of a cap may have no area, which it then has only between its curves. Such points
    # take the mean normal of the whole curved surface.
    on_surface = patches.points.copy()
    _move_onto_curves(on_surface, np.flatnonzero(columns_after % 2 == 1), np.ones_like(patch))
    _move_onto_curves(on_surface, np.flatnonzero(rows_after % 2 == 1), patches.width[patch])
    of_patch = units(means(patch, normals_at(on_surface), len(patches.width)))

    has_normal = lengths(normals) > 0
    return np.where(has_normal[:, None], normals, of_patch[patch])


def patch_tiles(patches: Patches) -> tuple[Indices, Polygons]:
    """Return each tile's patch, and its nine points. A tile's surface stays in their hull."""
    patch, rows_after, columns_after = _places(patches)
    starts_a_row = (rows_after > 0) & (rows_after % 2 == 0)
    starts_a_column = (columns_after > 0) & (columns_after % 2 == 0)
    top_left = np.flatnonzero(starts_a_row & starts_a_column)
    owner = patch[top_left]

    down, across = np.divmod(np.arange(_TILE_POINTS), 3)
    rows = top_left[:, None] + np.outer(patches.width[owner], down) + across
    starts = np.arange(len(top_left) + 1, dtype=np.int32) * _TILE_POINTS
    return owner, Polygons(patches.points.take(rows.ravel(), axis=0), starts)


def longest_curves(patches: Patches) -> Floats:
    """Return the longest bent span of each patch, measured along its control points."""
    owner, tiles = patch_tiles(patches)
    grids = tiles.points.reshape(-1, 3, 3, 3)  # tile, row, column, axis
    longest = np.zeros(len(patches.width))

    # Go down the columns, and then along the rows.
    for spans in (grids, grids.swapaxes(1, 2)):
        first_leg = spans[:, 1] - spans[:, 0]
        second_leg = spans[:, 2] - spans[:, 1]
        first_length = lengths(first_leg)
        second_length = lengths(second_leg)

        bent = dots(first_leg, second_leg) < _STRAIGHT * first_length * second_length
        curves = (first_length + second_length) * bent
        np.maximum.at(longest, owner, curves.max(axis=1))

    return longest


def lod_boxes(patches: Patches) -> Floats:
    """Return the box from which the engine chooses each patch's level of detail.

    Patches that share a point share a box, so they shed detail together and leave no gap.
    """
    patch = owners_of(patches.starts)
    x, y, z = np.rint(patches.points).astype(np.int64).T
    keys = (x << (2 * _COORDINATE_BITS)) + (y << _COORDINATE_BITS) + z

    # Join each point's patch to the first patch that has the same point.
    _, first_use, distinct = np.unique(keys, return_index=True, return_inverse=True)
    groups = components(len(patches.width), patch, patch[first_use[distinct]])

    own = boxes(Polygons(patches.points, patches.starts))
    shared = own.copy()
    np.minimum.at(shared[:, LOW], groups, own[:, LOW])
    np.maximum.at(shared[:, HIGH], groups, own[:, HIGH])
    return shared[groups]


def pick_patches(patches: Patches, rows: NDArray[Any], turned: Flags | None = None) -> Patches:
    """Return some of the patches, by number. Those `turned` face the other way."""
    counts = np.diff(patches.starts)[rows]
    starts = starts_of(counts)
    owner = owners_of(starts)

    points = runs(patches.starts[rows], counts)

    # Reading each row of the grid backwards turns it over.
    if turned is not None:
        width = patches.width[rows][owner]
        column = (np.arange(len(owner)) - starts[owner]) % width
        points += turned[owner] * (width - 1 - 2 * column)

    return Patches(
        owners=take(patches.owners, rows),
        shader=patches.shader[rows],
        width=patches.width[rows],
        height=patches.height[rows],
        starts=starts,
        points=patches.points[points],
        texture=patches.texture[points],
    )


def are_lines(patches: Patches) -> Flags:
    """Tell which patches have all their points on one straight line, or in one place."""
    patch = owners_of(patches.starts)
    offsets = patches.points - patches.points[patches.starts[patch]]

    # The line would run from the first point to the one that is farthest from it.
    farthest_first = np.lexsort((-dots(offsets, offsets), patch))
    way = units(offsets[farthest_first[patches.starts[:-1]]])
    is_off_line = lengths(np.cross(offsets, way[patch])) > _NO_WIDTH

    in_line: Flags = np.bincount(patch, is_off_line, len(way)) == 0
    return in_line


def straight_borders(patches: Patches) -> tuple[Indices, Floats]:
    """Return the patch and the two ends of each straight span on a patch's border."""
    patch, rows_after, columns_after = _places(patches)
    width = patches.width[patch]
    on_top_or_bottom = (rows_after == 0) | (rows_after == patches.height[patch] - 1)
    on_a_side = (columns_after == 0) | (columns_after == width - 1)
    across = on_top_or_bottom & (columns_after % 2 == 1)
    down = on_a_side & (rows_after % 2 == 1)

    middles = np.flatnonzero(across | down)
    stride = np.where(across, 1, width)[middles]
    start = patches.points[middles - stride]
    end = patches.points[middles + stride]

    bulge = lengths(np.cross(patches.points[middles] - start, end - start))
    straight = bulge < _IN_LINE * lengths(end - start)
    return patch[middles[straight]], np.stack([start, end], axis=1)[straight]


def _places(patches: Patches) -> tuple[Indices, Wide, Wide]:
    """Return each control point's patch, and how many rows and columns come after it."""
    patch = owners_of(patches.starts)
    last_point = patches.starts[1:][patch] - 1
    points_after = last_point - np.arange(len(patch))
    rows_after, columns_after = np.divmod(points_after, patches.width[patch])
    return patch, rows_after, columns_after


def _move_onto_curves(points: Floats, middles: Wide, stride: Indices) -> None:
    """Move each of the `middles` to the curve's midpoint. Its ends are `stride` rows away."""
    before = points[middles - stride[middles]]
    after = points[middles + stride[middles]]
    points[middles] = (before + 2 * points[middles] + after) / 4
