"""Whether a map's REJECT was made by hand: the one verdict that `build` and `check` share.

A table is hand-made if it says something that no computed table does, and the map has not been
edited since it was made. The cheap tests come first, and an ordinary table meets only those.
"""

import numpy as np

from nodeforge.core.arrays import NONE, Bytes, Flags, Indices, take
from nodeforge.core.components import components
from nodeforge.doom.checks.clashes import find_clashes
from nodeforge.doom.checks.grid import grid_of
from nodeforge.doom.checks.sectors import open_ends, unsound_sectors
from nodeforge.doom.checks.sight_lines import MAX_PAIRS, search_with_rays
from nodeforge.doom.formats.blockmap import read_blockmap
from nodeforge.doom.formats.map_records import MAP_FORMATS
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import main_format, second_format
from nodeforge.doom.formats.read_nodes import read_tree
from nodeforge.doom.formats.records import records
from nodeforge.doom.model.blockmap import BLOCK, Blockmap
from nodeforge.doom.model.effects import NO_BLOCKS, OPAQUE
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import reject_size
from nodeforge.doom.model.reject import as_bytes, hidden_pairs, is_asymmetric, is_uniform
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.play.fit import is_built_for
from nodeforge.errors import LumpError

_RAYS = 256  # more would judge a table near the limit more steadily, and slow every rebuild

_HIDDEN_SHARE = 0.05
"""A table that hides more than this share of the pairs that rays join was not computed."""

_STRAY_PAIRS = 8
"""A symmetric table that parts more neighbours than this at random is for other sectors.

Lower values would take an author's list of excluded pairs for such a table.
"""

_PAIRS_TRIED = 64  # for strays; each takes two rows of the table in memory

_BLOCK_MARGIN = 4 * UNIT  # builders differ on a line that is this near the edge of a block
_FLAGS_BYTE = 4  # of a binary linedef, in every format
_TWO_SIDED = 1 << 2


def is_hand_made(source: MapLumps, level: Level) -> bool:
    """Tell whether the map's REJECT was drawn up on purpose, and for the map as it is."""
    table = as_bytes(source.data("REJECT"))[: reject_size(level.sector_count)]
    if not _is_a_table(source, level, table):
        return False

    # The table may have been computed with `--effects`, whatever this run's options are.
    level = level.with_optional_effects()
    if not has_hand_made_signs(source, level, table) and not hides_much_in_view(level, table):
        return False
    return is_for_these_lines(source, level, table)


def is_for_these_lines(source: MapLumps, level: Level, table: Bytes) -> bool:
    """Tell whether the map's REJECT was made, by hand or not, for the map as it is."""
    if not _is_a_table(source, level, table):
        return False
    return not _is_renumbered(source, level, table) and not _was_edited(source, level)


def _is_a_table(source: MapLumps, level: Level, table: Bytes) -> bool:
    """Tell whether REJECT has this map's size, and is more than mere filling."""
    size = level.sector_count
    spare_bytes = len(source.data("REJECT")) - reject_size(size)

    # A few spare bytes are padding, but a table with room for more sectors is another map's.
    has_its_size = spare_bytes == 0 or 0 < spare_bytes < size // 4
    return has_its_size and not is_uniform(table, size)


def has_hand_made_signs(source: MapLumps, level: Level, table: Bytes) -> bool:
    """Tell whether a table is asymmetric, or hides a sector from itself or from a neighbour."""
    size = level.sector_count

    # A blind sector's row is set by its own mark. Builders differ on a sector without lines.
    line_counts = np.bincount(level.side_sectors + 1, minlength=size + 1)[1:]
    judged = (line_counts > 0) & ~level.sectors.blind
    if is_asymmetric(table, judged):
        return True

    sectors = np.arange(size)
    hides_itself = hidden_pairs(table, size, sectors, sectors) & judged
    if hides_itself.any() and level.sector_areas()[hides_itself].any():
        return True

    one, other = _neighbours(source, level)
    parted = hidden_pairs(table, size, one, other)
    if not parted.any():
        return False

    sound = sound_sectors(level.with_optional_effects())
    return bool((parted & sound[one] & sound[other]).any())


def _neighbours(source: MapLumps, level: Level) -> tuple[Indices, Indices]:
    """Return the sectors on either side of each line that every builder lets sight through."""
    lines = level.lines
    clear = (lines.front != NONE) & (lines.back != NONE) & (lines.front != lines.back)
    clear &= level.has_length & ~level.with_optional_effects().lines_with(OPAQUE)

    # Engines see through a line only if it is flagged as two-sided, and a builder may go by that.
    if source.format != "udmf":
        record = np.dtype([("bytes", "u1", MAP_FORMATS[source.format].linedef.itemsize)])
        flags = records(source.data("LINEDEFS"), record)["bytes"][:, _FLAGS_BYTE]
        clear &= (flags & _TWO_SIDED) != 0

    # A builder may take a shut sector for a wall.
    one = lines.front[clear]
    other = lines.back[clear]
    sees = ~(level.sectors.shut | level.sectors.blind)
    both_see = sees[one] & sees[other]
    return one[both_see], other[both_see]


def sound_sectors(level: Level) -> Flags:
    """Flag the sectors that have area and a clear outline, on which builders agree."""
    grid = grid_of(level)
    unsound = unsound_sectors(level, grid, find_clashes(level, grid), open_ends(level))
    sound: Flags = ~unsound & (level.sector_areas() > 0)
    return sound


def hides_much_in_view(level: Level, table: Bytes) -> bool:
    """Tell whether the table hides a large share of the pairs that a fixed set of rays joins."""
    if not level.has_length.any():
        return False

    search = search_with_rays(level, grid_of(level), table, _RAYS)
    count = int(search.hidden.used[0])
    if not count:
        return False

    most = min(_HIDDEN_SHARE * np.count_nonzero(search.joined), MAX_PAIRS / 2)
    if count <= most:
        return False

    sound = sound_sectors(level) & ~level.sectors.shut
    lookers = search.hidden.first[:count]
    targets = search.hidden.second[:count]
    return bool((sound[lookers] & sound[targets]).sum() > most)


def _is_renumbered(source: MapLumps, level: Level, table: Bytes) -> bool:
    """Tell whether this is a computed table from before the sectors got other numbers.

    Some builders renew the nodes and keep any table of the right size, so only it shows the edit.
    It is symmetric, and parts neighbours all over the map. An author parts a few, or cuts a whole
    area off.
    """
    size = level.sector_count
    one, other = _neighbours(source, level)
    pairs = np.unique(np.sort(np.column_stack([one, other])), axis=0)
    one, other = pairs.T.copy()
    parted = hidden_pairs(table, size, one, other)

    # An area is what the table leaves joined by neighbours. It is cut off where a sector on its
    # border sees nothing outside it. Any other parted pair is a stray.
    areas = components(size, one[~parted], other[~parted])
    border = pairs[parted][:_PAIRS_TRIED, :, np.newaxis]
    seen = ~hidden_pairs(table, size, border, np.arange(size))
    sees_out = (seen & (areas != areas[border])).any(axis=2)
    in_one_area = areas[border[:, 0, 0]] == areas[border[:, 1, 0]]

    is_stray = in_one_area | sees_out.all(axis=1)
    if is_stray.sum() <= _STRAY_PAIRS:
        return False
    return not is_asymmetric(table, np.isin(np.arange(size), pairs))


def _was_edited(source: MapLumps, level: Level) -> bool:
    """Tell whether another built lump shows that lines have changed. In doubt, they have not."""
    layout = main_format(source) or second_format(source)
    if layout:
        try:
            return not is_built_for(level, read_tree(source, level, layout))
        except LumpError:
            pass  # damaged nodes prove nothing

    try:
        stored = read_blockmap(source.data("BLOCKMAP"), level.line_count)
    except LumpError:
        return False
    return _misses_a_wall(level, stored.blockmap)


def _misses_a_wall(level: Level, blockmap: Blockmap) -> bool:
    """Tell whether a wall ends well inside a block that does not list it, or outside them all."""
    # Builders leave some lines out on purpose. A line past the last that is listed is new.
    numbers = np.arange(level.line_count)
    expected = np.isin(numbers, blockmap.lines) | (numbers > blockmap.lines.max(initial=0))
    is_wall = (level.lines.back == NONE) & level.has_length & ~level.lines_with(NO_BLOCKS)
    wall_numbers = numbers[expected & is_wall]
    walls = take(level.lines, wall_numbers)

    west, south = blockmap.origin
    column, x = np.divmod(np.append(walls.x1, walls.x2) - west * UNIT, BLOCK)
    row, y = np.divmod(np.append(walls.y1, walls.y2) - south * UNIT, BLOCK)
    well_inside = (np.minimum(x, y) > _BLOCK_MARGIN) & (np.maximum(x, y) < BLOCK - _BLOCK_MARGIN)

    on_grid = (column >= 0) & (column < blockmap.columns) & (row >= 0) & (row < blockmap.rows)
    if (well_inside & ~on_grid).any():
        return True

    # One number stands for a line in a list.
    list_sizes = np.diff(blockmap.starts)
    list_of_entry = np.arange(len(list_sizes)).repeat(list_sizes)
    entries = list_of_entry * level.line_count + blockmap.lines

    lists = blockmap.lists[(row * blockmap.columns + column)[well_inside]].astype(np.int64)
    wanted = lists * level.line_count + np.tile(wall_numbers, 2)[well_inside]
    return not np.isin(wanted, entries).all()
