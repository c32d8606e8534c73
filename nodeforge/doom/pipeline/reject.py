"""Which REJECT a map gets."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nodeforge.core.arrays import Bytes
from nodeforge.doom.checks.hand_made import has_hand_made_signs, is_hand_made
from nodeforge.doom.model.limits import MAX_TABLE, reject_size
from nodeforge.doom.model.reject import as_bytes, count_visible, pack_seen
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.notes import NO_NOTES, Notes, change, notice
from nodeforge.doom.pipeline.original import NewLumps, Original, cannot_keep
from nodeforge.doom.pipeline.padding import padded_reject
from nodeforge.doom.pipeline.trees import Trees
from nodeforge.doom.reject.lumps import count_hidden, into_reject

if TYPE_CHECKING:
    from nodeforge.doom.reject.safety import Sight

_MUCH = 0.08
"""A table that hides more than this share of the visible pairs has an effect on play.

We count grazing lines, which other builders hide: computed tables hid up to 5.4%.
"""


class RejectLump(NamedTuple):
    """What a stage made of a map's REJECT."""

    lumps: NewLumps
    kind: str  # for the report: how it was made, or "" if the map has none
    visible_pairs: int | None = None  # if it was computed
    notes: Notes = NO_NOTES


def make_reject(
    original: Original,
    choice: str,
    trees: Trees,
    kept_tree: Tree | None,
    context: Context,
    *,
    compare: bool = True,
) -> RejectLump:
    """Do as the plan's `choice` says. `kept_tree` is the old main tree, if that stays.

    With `compare`, the notes say how much a replaced table had hidden.
    """
    old = original.source.data("REJECT")
    size = reject_size(original.level.sector_count)

    if choice == "absent":
        return RejectLump({}, "")
    if choice == "keep" and ("REJECT" not in original.source.own or 0 < len(old) < size):
        raise cannot_keep("reject", "REJECT is missing or too short.")
    if choice in ("keep", "leave"):
        return RejectLump({}, "kept")
    if choice.startswith("pad-"):
        padded = padded_reject(old, original.level, choice.removeprefix("pad-"))
        return RejectLump({"REJECT": padded}, "padded")

    old_table = _table_that_hides(original) if compare else None
    if choice == "empty":
        return RejectLump({"REJECT": b""}, "empty", notes=_all_revealed(original, old_table))

    if size > MAX_TABLE:
        too_large = notice(f"REJECT would take {size:,} bytes, so it is left empty.")
        return RejectLump({"REJECT": b""}, "empty", notes=too_large)
    if choice == "zero":
        zeros = np.zeros(size, np.uint8).data
        return RejectLump({"REJECT": zeros}, "zero", notes=_all_revealed(original, old_table))

    if context.rules_for(original.source.name):
        # Few maps have RMB options.
        from nodeforge.doom.pipeline.rmb import shaped_sight

        seen, notes = shaped_sight(original, trees, kept_tree, context)
        return RejectLump({"REJECT": pack_seen(seen)}, "rmb", int(seen.sum()), notes)

    if choice == "auto" and is_hand_made(original.source, original.level):
        kept = notice("REJECT looks hand-made and is kept; --reject full replaces it.")
        return RejectLump({}, "kept", notes=kept)

    return _computed(original, trees, kept_tree or trees.exact, old_table)


def _computed(
    original: Original, trees: Trees, played: Tree, old_table: Bytes | None
) -> RejectLump:
    # Sight takes many modules, which a build without it should not wait for.
    from nodeforge.doom.reject.safety import opaque_lines, sector_sight

    level = original.level
    sight = sector_sight(level, trees.closed, opaque_lines(level), played, trees.threads)
    sight.table.rows[level.sectors.blind] = 0
    visible_pairs = sight.table.count()

    notes = notice(*sight.notices)
    if old_table is not None:
        notes += _some_revealed(original, old_table, sight)

    data = into_reject(sight.table).data
    return RejectLump({"REJECT": data}, "full", visible_pairs, notes)


def _table_that_hides(original: Original) -> Bytes | None:
    """Return the old table as engines read it, unless it is too short or all zeros."""
    size = reject_size(original.level.sector_count)
    table = as_bytes(original.source.data("REJECT"))[:size]
    return table if len(table) == size and table.any() else None


def _some_revealed(original: Original, old_table: Bytes, sight: "Sight") -> Notes:
    """Say how many pairs the computed table reveals, if that matters for play."""
    level = original.level

    # Builders differ on sectors without area, and on those to which our safety rules add sight.
    judged = sight.sure & np.isin(np.arange(level.sector_count), sight.regions)
    surely_hidden, surely_visible = count_hidden(sight.table.words, old_table, judged)
    is_much = surely_hidden > _MUCH * surely_visible

    if not is_much and not has_hand_made_signs(original.source, level, old_table):
        return NO_NOTES

    hidden, visible = count_hidden(sight.table.words, old_table, np.ones_like(judged))
    if not hidden:
        return NO_NOTES
    return change(
        f"the old REJECT hid {hidden:,} of the {visible:,} pairs of sectors that are now visible, "
        "so monsters may see more. --reject keep keeps it."
    )


def _all_revealed(original: Original, old_table: Bytes | None) -> Notes:
    """Say how many pairs a table that hides nothing reveals, if that matters for play.

    It does not if the old table was computed, as walls hide those pairs anyway.
    """
    level = original.level
    if old_table is None or not has_hand_made_signs(original.source, level, old_table):
        return NO_NOTES

    pairs = level.sector_count**2
    hidden = pairs - count_visible(old_table.data, level.sector_count)
    return change(
        f"the old REJECT hid {hidden:,} of the {pairs:,} pairs of sectors, some in plain view, "
        "and now none is hidden. --reject keep keeps it."
    )
