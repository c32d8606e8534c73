"""Patches stay grids of control points. This is what the engine wants to know besides."""

import numpy as np

from nodeforge.core.arrays import Floats, Indices, Wide, owners_of
from nodeforge.core.components import components
from nodeforge.quake3.bsp.solids import boxes
from nodeforge.quake3.model.polygons import Polygons, means
from nodeforge.quake3.model.source import Patches
from nodeforge.quake3.model.vectors import dots, lengths, units

_STRAIGHT = 0.99


def _grid(patches: Patches) -> tuple[Indices, Wide, Wide]:
    """Return each control point's patch, and how many rows and columns come after it."""
    patch = owners_of(patches.starts)
    rows, columns = np.divmod(
        patches.starts[1:][patch] - 1 - np.arange(len(patch)), patches.width[patch]
    )
    return patch, rows, columns


def patch_normals(patches: Patches) -> Floats:
    """Take the mean of the cells of the grid that meet at each point.

    The cells of a cap may all be flat. It then has area only between its curves.
    """
    patch, rows, columns = _grid(patches)
    first, curved = np.flatnonzero((rows > 0) & (columns > 0)), patches.points.copy()
    below = first + patches.width[patch[first]]
    for odd, stride in (
        (columns % 2 == 1, np.ones_like(patch)),
        (rows % 2 == 1, patches.width[patch]),
    ):
        middle = np.flatnonzero(odd)
        curved[middle] = (
            curved[middle - stride[odd]] + 2 * curved[middle] + curved[middle + stride[odd]]
        ) / 4
    corners = np.concatenate([first, first + 1, below, below + 1])

    def at_points(points: Floats) -> Floats:
        cells = units(
            np.cross(points[below] - points[first + 1], points[first] - points[below + 1])
        )
        return units(means(corners, np.tile(cells, (4, 1)), len(patch)))

    normals = at_points(patches.points)
    whole = units(means(patch, at_points(curved), len(patches.width)))
    return np.where(lengths(normals)[:, None] > 0, normals, whole[patch])


def patch_tiles(patches: Patches) -> tuple[Indices, Polygons]:
    """Return the 3 x 3 tiles and their patches. A tile's surface stays in its points' hull."""
    patch, rows, columns = _grid(patches)
    first = np.flatnonzero((rows > 0) & (columns > 0) & (rows % 2 == 0) & (columns % 2 == 0))
    down, across = np.divmod(np.arange(9), 3)
    corners = first[:, None] + np.outer(patches.width[patch[first]], down) + across
    starts = np.arange(len(first) + 1, dtype=np.int32) * 9
    return patch[first], Polygons(patches.points.take(corners.ravel(), axis=0), starts)


def longest_curves(patches: Patches) -> Floats:
    """Return the longest bent span of each patch, measured along its control points."""
    owner, tiles = patch_tiles(patches)
    grid, longest = tiles.points.reshape(-1, 3, 3, 3), np.zeros(len(patches.width))
    for spans in (grid, grid.swapaxes(1, 2)):
        out, on = spans[:, 1] - spans[:, 0], spans[:, 2] - spans[:, 1]
        bent = dots(out, on) < _STRAIGHT * lengths(out) * lengths(on)
        np.maximum.at(longest, owner, ((lengths(out) + lengths(on)) * bent).max(axis=1))
    return longest


def detail_boxes(patches: Patches) -> Floats:
    """Patches that share a point share a box, so they shed detail together and leave no gap."""
    patch, (x, y, z) = owners_of(patches.starts), np.rint(patches.points).astype(np.int64).T
    _, firsts, which = np.unique((x << 40) + (y << 20) + z, return_index=True, return_inverse=True)
    groups = components(len(patches.width), patch, patch[firsts[which]])
    own = boxes(Polygons(patches.points, patches.starts))
    shared = own.copy()
    np.minimum.at(shared[:, 0], groups, own[:, 0])
    np.maximum.at(shared[:, 1], groups, own[:, 1])
    return shared[groups]
