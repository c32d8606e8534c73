"""The light grid, by which the engine lights players and items."""

import math

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Wide
from nodeforge.quake3.formats.ibsp import Ibsp, Lump, lump
from nodeforge.quake3.light.direct import Direct
from nodeforge.quake3.light.scene import Scene
from nodeforge.quake3.light.settings import GameLight

MAX_POINTS = 1 << 20

_GROWTH = 16  # map units that one side of a cell gains while there are too many
_SIDE_SHARE = 0.25  # of the light from other directions, which counts as ambient
_TO_A_TURN = 255  # in a stored angle
_TRIES = 256  # places in its cell that a point in a wall may move to

# Moves for a point that only touches a wall: along one axis if that will do, or else two or three.
_OFF_A_WALL = sorted(0.3 * (np.array(list(np.ndindex(3, 3, 3))) - 1), key=np.count_nonzero)[1:]

# Multiples of these spread evenly through a cube.
_STRIDES = np.array([0.8191725134, 0.6710436067, 0.5497004779])


def fitted_cell(bsp: Ibsp, cell: Floats) -> Floats:
    """Return the size of a cell, enlarged if the grid would have too many points."""
    cell = cell.copy()
    turn = 0
    while _extent(bsp, cell)[1].prod() > MAX_POINTS:
        cell[turn % 3] += _GROWTH
        turn += 1
    return cell


def light_grid(
    scene: Scene, direct: Direct, cell: Floats, ambient: Floats, least: Floats, game: GameLight
) -> Lump:
    """Return the grid's lump. `ambient` is added everywhere, and `least` is a floor under that."""
    first, size = _extent(scene.bsp, cell)
    rows = np.flatnonzero(_near_open_leaves(scene.bsp, cell, first, size))
    places = np.column_stack(np.unravel_index(rows, size[::-1])[::-1]) + first

    # The tries start near the point, and reach out to its cell's sides.
    tries = np.arange(1, _TRIES + 1)[:, None]
    reach = np.minimum(1.5 * tries / _TRIES, 1)
    moves = (tries * _STRIDES % 1 - 0.5) * reach * cell
    points, is_free = scene.freed(places * cell, [*_OFF_A_WALL, *moves])

    # A point lights all of its cell, so it ignores the small things in that.
    light = direct.on_grid(points[is_free], cell.max() / 2 + 1)

    around = ambient + _SIDE_SHARE * (light.colour - light.directed)
    around = game.stored(np.maximum(around, least)).astype(np.uint8)
    directed = game.stored(light.directed).astype(np.uint8)

    # The engine takes a point with no ambient light to be in a wall.
    around[~around.any(axis=1) & directed.any(axis=1)] = 1

    x, y, z = light.way.T
    angles = np.column_stack([np.arctan2(np.sqrt(x * x + y * y), z), np.arctan2(y, x)])
    angles = (angles * _TO_A_TURN / math.tau).round(6)  # processors differ in the last bits

    grid = lump("light_grid", int(size.prod()))
    lit = rows[is_free]
    grid["ambient"][lit] = around
    grid["directed"][lit] = directed
    grid["angles"][lit] = angles.astype(np.int64) & 255
    return grid


def _extent(bsp: Ibsp, cell: Floats) -> tuple[Wide, Wide]:
    """Return the first point, counted in cells, and the points along each axis."""
    low, high = bsp.models["box"][0] / cell.astype(np.float32)  # as the engine divides
    first = np.ceil(low).astype(np.int64)
    return first, np.maximum(np.floor(high).astype(np.int64) - first + 1, 0)


def _near_open_leaves(bsp: Ibsp, cell: Floats, first: Wide, size: Wide) -> Flags:
    """Tell which points have the box of an open leaf in their cells, by z, y and x."""
    low, high = bsp.leaves["box"][bsp.leaves["cluster"] >= 0].swapaxes(0, 1) / cell - first
    bounds = np.stack([np.ceil(low - 0.5), np.floor(high + 0.5) + 1]).clip(0, size).astype(np.int64)

    # Each box marks its eight corners, so that running sums count the boxes round each point.
    marks = np.zeros(size[::-1] + 1, np.int32)
    for x, y, z in np.ndindex(2, 2, 2):
        np.add.at(marks, (bounds[z, :, 2], bounds[y, :, 1], bounds[x, :, 0]), (-1) ** (x + y + z))
    is_near: Flags = marks.cumsum(axis=0).cumsum(axis=1).cumsum(axis=2)[:-1, :-1, :-1] > 0
    return is_near
