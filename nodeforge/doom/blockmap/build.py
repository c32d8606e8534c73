"""From a level to its blockmap: lay a grid, find the blocks that each line touches, list them."""

from dataclasses import replace

import numpy as np

from nodeforge.core.arrays import take
from nodeforge.doom.blockmap.exact import exact_touches
from nodeforge.doom.blockmap.grid import Grid, Touches, grid_reaching, origin_before
from nodeforge.doom.blockmap.lists import gather_lists
from nodeforge.doom.model.blockmap import Blockmap
from nodeforge.doom.model.effects import NO_BLOCKS
from nodeforge.doom.model.level import Level, Points
from nodeforge.doom.model.limits import SAFE_EXTENT, extent_counts
from nodeforge.doom.model.units import UNIT


def build_blockmap(
    level: Level, style: str = "exact", vertices: Points | None = None, old: Blockmap | None = None
) -> Blockmap:
    """Build a level's blockmap in a style: exact, shifted, smallest, id, boom or mbf.

    `shifted` is exact, on the grid that suits `smallest`. `vertices` are those that the built map
    will have, which some styles measure. The first three styles keep the grid of an `old` blockmap,
    whose origin must not lie inside the map.
    """
    if style in ("exact", "shifted", "smallest"):
        if old is not None:
            grid = _grid_of(level, old)
        else:
            grid = _shifted_grid(level, 0, 0) if style == "exact" else _best_grid(level)

        exact = _exact_blockmap(level, grid)
        return _with_lists_shared(exact) if style == "smallest" else exact

    # Few builds want another style, so the others do not wait for its module.
    from nodeforge.doom.blockmap.styles import styled_grid, styled_touches

    if vertices is None:
        vertices = level.vertices
    grid = styled_grid(level, vertices, style)
    touches = styled_touches(level.lines, grid, style)
    return _list_touches(level, grid, touches)


def without_leading_zeros(blockmap: Blockmap) -> Blockmap:
    """Return the blockmap as it is stored without each list's 0, if that can be told apart."""
    # Ports skip a first 0 if every list has one, and would then lose linedef 0.
    has_lines = np.diff(blockmap.starts) > 0
    if has_lines.all() and not blockmap.lines[blockmap.starts[:-1]].any():
        return blockmap
    return replace(blockmap, leading_zeros=False)


def _exact_blockmap(level: Level, grid: Grid) -> Blockmap:
    return _list_touches(level, grid, exact_touches(level.lines, grid))


def _grid_of(level: Level, old: Blockmap) -> Grid:
    """Return an old blockmap's grid, with any more columns and rows that the lines need."""
    _, _, east, north = level.bounds
    x, y = old.origin
    needed = grid_reaching(x * UNIT, y * UNIT, east, north)
    return needed._replace(
        columns=max(needed.columns, old.columns), rows=max(needed.rows, old.rows)
    )


def _shifted_grid(level: Level, westward: int, southward: int) -> Grid:
    """Return the grid whose origin is so many units west and south of the lines."""
    west, south, east, north = level.bounds
    x = origin_before(west, westward)
    y = origin_before(south, southward)
    return grid_reaching(x, y, east, north)


def _best_grid(level: Level) -> Grid:
    """Try many origins, and take the first whose lists can be made to take the fewest words."""
    from nodeforge.doom.blockmap.smallest import ORIGIN_SHIFTS, merge_subsets

    # A shift adds to the map's extent, and must not take it to where collisions fail.
    extents = extent_counts(level)
    most_westward = max(SAFE_EXTENT - extents["width"], 0)
    most_southward = max(SAFE_EXTENT - extents["height"], 0)
    shifts = [(x, y) for x, y in ORIGIN_SHIFTS if x <= most_westward and y <= most_southward]

    grids = [_shifted_grid(level, westward, southward) for westward, southward in shifts]
    return min(grids, key=lambda grid: merge_subsets(_exact_blockmap(level, grid)).words)


def _with_lists_shared(exact: Blockmap) -> Blockmap:
    from nodeforge.doom.blockmap.smallest import merge_subsets
    from nodeforge.doom.blockmap.unions import join_neighbours

    # A joined list may hold all of a third neighbour's lines.
    return merge_subsets(join_neighbours(merge_subsets(exact)))


def _list_touches(level: Level, grid: Grid, touches: Touches) -> Blockmap:
    """Make the block lists, without the lines that are marked to be left out."""
    if level.effects:
        line_is_listed = ~level.lines_with(NO_BLOCKS)
        touches = take(touches, line_is_listed[touches.line])
    return gather_lists(grid, touches)
