"""Which REJECT a map gets."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE
from nodeforge.doom.model.limits import MAX_TABLE, reject_size
from nodeforge.doom.model.reject import (
    HAND_MADE_SHARE,
    as_bytes,
    is_lopsided,
    is_uniform,
    pack_seen,
)
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.notes import NO_NOTES, Notes, notice
from nodeforge.doom.pipeline.original import NewLumps, Original, cannot_keep
from nodeforge.doom.pipeline.padding import padded_reject
from nodeforge.doom.pipeline.rmb import shaped_sight
from nodeforge.doom.pipeline.trees import Trees
from nodeforge.doom.reject.lumps import count_hidden, into_reject
from nodeforge.doom.reject.safety import Sight, opaque_lines, sector_sight


class RejectLump(NamedTuple):
    """What a stage made of a map's REJECT."""

    lumps: NewLumps
    kind: str  # for the report: how it was made, or "" if the map has none
    visible_pairs: int | None = None  # if it was computed
    notes: Notes = NO_NOTES


def make_reject(
    original: Original, choice: str, trees: Trees, kept_tree: Tree | None, context: Context
) -> RejectLump:
    """Do as the plan's `choice` says. `kept_tree` is the old main tree, if that stays."""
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
    if choice == "empty":
        return RejectLump({"REJECT": b""}, "empty")

    if size > MAX_TABLE:
        too_large = notice(f"REJECT would take {size:,} bytes, so it is left empty.")
        return RejectLump({"REJECT": b""}, "empty", notes=too_large)
    if choice == "zero":
        return RejectLump({"REJECT": np.zeros(size, np.uint8).data}, "zero")

    if context.rules_for(original.source.name):
        seen, notes = shaped_sight(original, trees, kept_tree, context)
        return RejectLump({"REJECT": pack_seen(seen)}, "rmb", int(seen.sum()), notes)

    may_keep = choice == "auto" and len(old) == size
    return _computed(original, trees, kept_tree or trees.exact, may_keep)


def _computed(original: Original, trees: Trees, played: Tree, may_keep: bool) -> RejectLump:
    level = original.level
    sight = sector_sight(level, trees.closed, opaque_lines(level), played, trees.threads)

    if may_keep and _is_hand_made(original, sight):
        kept = notice("REJECT looks hand-made and is kept; --reject full replaces it.")
        return RejectLump({}, "kept", notes=kept)

    sight.table.rows[level.sectors.blind] = 0
    visible_pairs = sight.table.count()
    data = into_reject(sight.table).data
    return RejectLump({"REJECT": data}, "full", visible_pairs, notice(*sight.notices))


def _is_hand_made(original: Original, sight: Sight) -> bool:
    """Tell whether the old table says something that the geometry does not."""
    old = as_bytes(original.source.data("REJECT"))
    if is_uniform(old, original.level.sector_count):
        return False

    # Builders differ on sectors without area, and a blind sector is lopsided by its own mark.
    judged = np.isin(np.arange(len(sight.sure)), sight.regions[sight.regions != NONE])
    judged &= ~original.level.sectors.blind

    hidden, visible = count_hidden(sight.table.words, old, sight.sure & judged)
    is_unusual = hidden > HAND_MADE_SHARE * visible or is_lopsided(old, judged)

    # A table from before the map was edited is only stale.
    return is_unusual and original.unedited
