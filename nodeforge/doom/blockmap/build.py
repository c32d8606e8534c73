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


def build_blockmap(level: Level, style: str = "exact", vertices: Points | None = None) -> Blockmap:
    """Build a level's blockmap in a style: exact, smallest, id, boom or mbf.

    `vertices` are those that the built map will have, which some styles measure.
    """
    if style == "exact":
        return _exact_blockmap(level)
    if style == "smallest":
        return _smallest_blockmap(level)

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


def _exact_blockmap(level: Level, westward: int = 0, southward: int = 0) -> Blockmap:
    """Build the exact blockmap, with its origin so many units west and south of the lines."""
    west, south, east, north = level.bounds
    x = origin_before(west, westward)
    y = origin_before(south, southward)
    grid = grid_reaching(x, y, east, north)

    touches = exact_touches(level.lines, grid)
    return _list_touches(level, grid, touches)


def _smallest_blockmap(level: Level) -> Blockmap:
    """Try many origins, take the first with the fewest words, and share its lists further."""
    from nodeforge.doom.blockmap.smallest import ORIGIN_SHIFTS, merge_subsets
    from nodeforge.doom.blockmap.unions import join_neighbours

    # A shift adds to the map's extent, and must not take it to where collisions fail.
    extents = extent_counts(level)
    most_westward = max(SAFE_EXTENT - extents["width"], 0)
    most_southward = max(SAFE_EXTENT - extents["height"], 0)
    shifts = [(x, y) for x, y in ORIGIN_SHIFTS if x <= most_westward and y <= most_southward]

    # These are generators, so that the losers are not all in memory at once.
    exact = (_exact_blockmap(level, westward, southward) for westward, southward in shifts)
    merged = (merge_subsets(blockmap) for blockmap in exact)
    best = min(merged, key=lambda blockmap: blockmap.words)

    # A joined list may hold all of a third neighbour's lines.
    return merge_subsets(join_neighbours(best))


def _list_touches(level: Level, grid: Grid, touches: Touches) -> Blockmap:
    """Make the block lists, without the lines that are marked to be left out."""
    if level.effects:
        line_is_listed = ~level.lines_with(NO_BLOCKS)
        touches = take(touches, line_is_listed[touches.line])
    return gather_lists(grid, touches)
