"""Making the lumps of BLOCKMAP and REJECT."""

import numpy as np

from nodeforge.core.arrays import take
from nodeforge.core.threads import Threads
from nodeforge.doom.blockmap.build import build_blockmap, without_leading_zeros
from nodeforge.doom.formats.blockmap import write_blockmap
from nodeforge.doom.model.blockmap import Blockmap
from nodeforge.doom.model.effects import NO_BLOCKS
from nodeforge.doom.model.limits import NEAR_MISS, VANILLA, reject_size
from nodeforge.doom.model.messages import message
from nodeforge.doom.model.reject import count_visible, hide_as_before, pack_seen
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.derive import Derived, derive_sight
from nodeforge.doom.pipeline.goals import (
    NEAR_VANILLA,
    OVERFLOW,
    PAST_VANILLA,
    BlockmapAttempt,
    Made,
    RejectAttempt,
)
from nodeforge.doom.play.state import MapState
from nodeforge.errors import LimitError

OFFSET = "blockmap offset"

_NO_BLOCKMAP = Made({"BLOCKMAP": b""}, "empty", misses=frozenset([PAST_VANILLA]))


def make_blockmap(old: MapState, attempt: BlockmapAttempt, vertex_count: int) -> Made:
    """Derive and encode a blockmap. `vertex_count` is the map's with its new tree."""
    if attempt.format == "empty":
        return _NO_BLOCKMAP

    level = old.level
    if attempt.trims:
        level = level.with_effect(NO_BLOCKS, old.inert.untouchable_lines)

    try:
        # Some styles place the grid by every vertex that an engine would load.
        vertices = take(level.vertices, slice(vertex_count))
        blockmap = build_blockmap(level, attempt.style, vertices, attempt.grid)
        if not attempt.leading_zeros:
            blockmap = without_leading_zeros(blockmap)
        data = write_blockmap(blockmap, attempt.format, level.line_count)
    except LimitError as error:
        overflowed = _NO_BLOCKMAP._replace(misses=frozenset([OVERFLOW, PAST_VANILLA]))
        if attempt.may_be_empty:
            return overflowed.noting(message("blockmap-overflow"))
        return overflowed._replace(error=error)

    made = described(old, Made({"BLOCKMAP": data}, attempt.format), blockmap, blockmap.last_offset)
    return made if blockmap.leading_zeros else made.noting(message("blockmap-zero"))


def described(old: MapState, made: Made, blockmap: Blockmap, last_offset: int) -> Made:
    """Add how a blockmap stands to vanilla's limit on where its last list starts."""
    made = made._replace(blockmap=blockmap, counts={OFFSET: last_offset})
    if last_offset <= VANILLA[OFFSET]:
        return made

    # No search shrinks the table of blocks itself.
    is_near = len(blockmap.lists) < VANILLA[OFFSET] and last_offset < NEAR_MISS * VANILLA[OFFSET]
    made = made._replace(
        misses=frozenset([PAST_VANILLA, NEAR_VANILLA] if is_near else [PAST_VANILLA])
    )

    if made.kind == "xbm1" or old.source.format == "udmf":
        return made
    return made.noting(message("blockmap-unsigned"))


def make_reject(
    old: MapState,
    attempt: RejectAttempt,
    derived: Derived | None,
    played: Tree | None,
    context: Context,
    threads: Threads,
) -> Made:
    """Derive and encode a REJECT. `played` is the old main tree, if that stays."""
    level = old.level
    if attempt.kind == "empty":
        return Made({"REJECT": b""}, "empty")
    if attempt.kind == "zero":
        return Made({"REJECT": np.zeros(reject_size(level.sector_count), np.uint8).data}, "zero")

    assert derived
    played = played or derived.exact
    if attempt.kind == "rmb":
        from nodeforge.doom.pipeline.rmb import shaped_sight  # few maps have RMB options

        seen, notes = shaped_sight(old, derived, played, context, threads)
        return Made({"REJECT": pack_seen(seen)}, "rmb", notes, visible_pairs=int(seen.sum()))

    from nodeforge.doom.reject.lumps import into_reject  # a build without sight need not wait

    sight = derive_sight(level, derived, played, threads)
    sight.table.rows[level.sectors.blind] = 0
    visible_pairs = sight.table.count()

    data = into_reject(sight.table).data
    return Made({"REJECT": data}, "full", tuple(sight.notices), visible_pairs=visible_pairs)


def hiding_as_before(old: MapState, computed: Made) -> Made:
    """Return a computed table that also hides what the old one hid of the sectors in doubt."""
    assert old.reject is not None
    table = np.array(computed.lumps["REJECT"], np.uint8)
    _, unsound = old.doubt
    hide_as_before(old.reject, table, unsound)

    visible_pairs = count_visible(table.data, old.level.sector_count)
    return computed._replace(lumps={"REJECT": table.data}, visible_pairs=visible_pairs)
