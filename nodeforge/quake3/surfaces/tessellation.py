"""Patches as triangles, for what cannot work on a grid of control points: decals and mesh files.

Each tile of a patch is a quadratic Bezier surface. It is cut into the same number of steps
wherever it is curved, so two tiles that share a curve also share its points and leave no crack.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Indices, Wide, owners_of, runs, starts_of
from nodeforge.quake3.model.meshes import Vertices
from nodeforge.quake3.model.vectors import units

_STEPS = 8  # along a curve. A quarter circle's chords then stray by under 1% of its radius.

# A control point this near the middle of its neighbours bends nothing.
_POINT_SLACK = 0.1
_TEXTURE_SLACK = 0.002


class Grids(NamedTuple):
    """One row per patch. Its control points are a run of vertices, row after row."""

    first: Indices
    width: Indices
    height: Indices


class Tessellation(NamedTuple):
    vertices: Vertices
    corners: Indices  # by triangle, clockwise from the front
    source: Indices  # by triangle: the patch, or other surface, that it is from


def tessellate(grids: Grids, controls: Vertices) -> Tessellation:
    """Cut patches into triangles. Some have no area, where control points coincide."""
    patch, tiles = _tiles(grids)
    down, across = _steps(controls, tiles)

    # Each tile gets a grid of vertices of its own.
    tile, row, column = _cells(down + 1, across + 1)
    row_weights = _weights(row / down[tile])
    column_weights = _weights(column / across[tile])

    def blended(values: Floats) -> Floats:
        total = np.zeros((len(tile), values.shape[1]))
        for y, x in np.ndindex(3, 3):
            total += (row_weights[y] * column_weights[x])[:, None] * values[tiles[tile, y, x]]
        return total

    vertices = Vertices(
        point=blended(controls.point),
        normal=units(blended(controls.normal)),
        texture=blended(controls.texture),
        colour=np.rint(blended(controls.colour.astype(np.float64))).astype(np.uint8),
    )

    # Each square of that grid is two triangles.
    first_vertex = starts_of((down + 1) * (across + 1))
    square_tile, square_row, square_column = _cells(down, across)
    stride = across[square_tile] + 1
    top = first_vertex[square_tile] + square_row * stride + square_column
    bottom = top + stride

    corners = np.column_stack([top, bottom, top + 1, top + 1, bottom, bottom + 1])
    owner = np.repeat(patch[square_tile], 2)
    return Tessellation(vertices, corners.reshape(-1, 3).astype(np.int32), owner)


def _cells(heights: Wide, widths: Wide) -> tuple[Indices, Wide, Wide]:
    """Return the grid, the row and the column of each cell of grids with the given sizes."""
    counts = heights * widths
    grid = owners_of(starts_of(counts))
    row, column = np.divmod(runs(np.zeros_like(counts), counts), widths[grid])
    return grid, row, column


def _tiles(grids: Grids) -> tuple[Indices, Wide]:
    """Return each tile's patch, and its 3 x 3 control points."""
    width = grids.width.astype(np.int64)
    patch, row, column = _cells(grids.height.astype(np.int64) // 2, width // 2)

    y, x = np.indices((3, 3))
    top_left = grids.first[patch] + 2 * row * width[patch] + 2 * column
    return patch, top_left[:, None, None] + width[patch, None, None] * y + x


def _steps(controls: Vertices, tiles: Wide) -> tuple[Wide, Wide]:
    """Return how many steps each tile needs, down and across. A straight run needs one."""
    in_slacks = np.hstack([controls.point / _POINT_SLACK, controls.texture / _TEXTURE_SLACK])
    values = in_slacks[tiles]  # by tile, row, column and coordinate

    def bends(lines: Floats) -> Flags:
        off_middle = lines[:, 1] - (lines[:, 0] + lines[:, 2]) / 2
        return np.asarray((np.abs(off_middle) > 1).any(axis=(1, 2)))

    bends_down = bends(values)
    bends_across = bends(values.swapaxes(1, 2))

    # Straight lines can still make a saddle, unless the corners are a parallelogram's.
    twist = values[:, 0, 0] - values[:, 0, 2] - values[:, 2, 0] + values[:, 2, 2]
    is_twisted = (np.abs(twist) > 1).any(axis=1) & ~bends_down & ~bends_across

    down = np.where(bends_down | is_twisted, _STEPS, 1)
    across = np.where(bends_across | is_twisted, _STEPS, 1)
    return down, across


def _weights(share: Floats) -> Floats:
    """Return the weights of a curve's three control points, at each share of the way along it."""
    rest = 1 - share
    return np.stack([rest * rest, 2 * rest * share, share * share])
