"""What it means for a new lump to be no worse than the old one.

A rule takes the map before and after, and yields what is lost. It holds the new lump to the old
one only where that worked. `build` tries to mend each loss, and keeps the old lump if it cannot.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Indices
from nodeforge.core.messages import some
from nodeforge.doom.checks.blocks import check_blockmap, is_stale
from nodeforge.doom.formats.leafs import read_leafs
from nodeforge.doom.formats.node_formats import main_format
from nodeforge.doom.model.limits import VANILLA, extent_counts, past_vanilla
from nodeforge.doom.model.messages import message
from nodeforge.doom.model.polyobjects import find_polyobjects, shared_subsectors
from nodeforge.doom.model.portals import portal_sectors
from nodeforge.doom.model.reject import as_bytes, count_revealed, count_visible
from nodeforge.doom.play.hand_made import (
    has_hand_made_signs,
    hides_much_in_view,
    is_for_these_lines,
)
from nodeforge.doom.play.overflows import overflowing_views, subsectors_in_view
from nodeforge.doom.play.places import Differences, describe, differences
from nodeforge.doom.play.state import MapState
from nodeforge.doom.play.turns import stray_angles
from nodeforge.errors import LumpError, message_of
from nodeforge.reports import Message

LumpKind = Literal["nodes", "blockmap", "reject"]

_PLACES_NAMED = 3

_MUCH = 0.08
"""A table that hides more than this share of the visible pairs has an effect on play.

We count grazing lines, which other builders hide: computed tables hid up to 5.4%.
"""


class Rule(NamedTuple):
    lump: LumpKind
    losses: Callable[[MapState, MapState], Iterable[Message]]
    is_slow: bool = False


def losses_of(lump: LumpKind, old: MapState, new: MapState, in_full: bool = True) -> list[Message]:
    """Return what one new lump loses, the gravest first.

    Unless the list is wanted in full, a slow rule is spared a lump that has already lost something.
    """
    losses: list[Message] = []
    for rule in RULES:
        if rule.lump == lump and (in_full or not rule.is_slow or not losses):
            losses += rule.losses(old, new)

    # Most maps lose nothing, so only now is it worth asking whether the old lump worked.
    return losses if losses and _WORKED[lump](old) else []


# Nodes


def _lost_engines(old: MapState, new: MapState) -> Iterator[Message]:
    if old.tree and new.tree and old.unedited:
        layout = new.tree.format
        lost = [name for name in old.tree.format.engines if name not in layout.engines]
        if lost:
            yield message("engine-lost", format=layout.label, engine=lost[0])


def _passed_limits(old: MapState, new: MapState) -> Iterator[Message]:
    if not old.tree or not new.tree or not old.unedited:
        return
    if "vanilla" not in old.tree.format.engines or "vanilla" not in new.tree.format.engines:
        return

    for limit, count in new.tree.counts.items():
        before = old.tree.counts[limit]
        if before <= VANILLA[limit] < count:
            yield message("limit-passed", limit=limit, old=before, new=count, most=VANILLA[limit])


def _joined_polyobjects(old: MapState, new: MapState) -> Iterator[Message]:
    if not old.tree or not new.tree:
        return

    polyobjects, _ = find_polyobjects(old.level, old.polyobject_numbering)
    shared = shared_subsectors(new.tree.tree, polyobjects)
    if shared and old.unedited and not shared_subsectors(old.tree.tree, polyobjects):
        yield message("polyobjects-joined", one=shared[0].one.number, other=shared[0].other.number)


def _moved_floors(old: MapState, new: MapState) -> Iterator[Message]:
    if old.tree and new.tree:
        found = _differences(old, new)
        if found is None:
            yield message("too-intricate")
        else:
            yield from describe(old.level, found.lost, _PLACES_NAMED)


def _straightened_segs(old: MapState, new: MapState) -> Iterator[Message]:
    if not old.tree or not new.tree or not (old.edits.turns != NONE).any():
        return

    turns = old.edits.turns
    is_lost = (turns != NONE) & (stray_angles(new.level, new.tree) != turns)
    if is_lost.any():
        lines = is_lost.reshape(-1, 2).any(axis=1)
        yield message("segs-straightened", which=some("linedef", lines))


def cures_of(old: MapState, new: MapState) -> list[Message]:
    """Name the holes of the old tree that the new one fills. They change play, for the better."""
    found = _differences(old, new) if old.tree and new.tree else None
    if found is None or not len(found.cured.x):
        return []

    places = describe(old.level, found.cured, _PLACES_NAMED)
    return [message("hole-cured", places[0].at, places=places)]


def subsectors_at_stake(
    old: MapState, new: MapState, losses: list[Message], most: float
) -> Indices:
    """Return the old subsectors that a tree would have to keep to avoid these losses.

    The list may stop short once it has more than `most`.
    """
    found = _differences(old, new)
    places = found.lost.old_subsector if found else np.zeros(0, np.int32)
    if any(loss.code == "view-overflow" for loss in losses):
        holes = found.cured.old_subsector if found else places
        return np.append(
            places, np.setdiff1d(subsectors_in_view(old, new, most + len(holes)), holes)
        )
    return places


def _differences(old: MapState, new: MapState) -> Differences | None:
    """Compare the trees. The result is kept with the new map, for whoever asks next."""
    assert new.tree
    if old not in new.kept:
        new.kept[old] = differences(old, new.tree.tree, new.tree.format)
    found: Differences | None = new.kept[old]
    return found


def uncompared(old: MapState) -> list[Message]:
    """Say why a map's old nodes are no authority on how it plays, or on some of it."""
    if main_format(old.source) is None:
        return []
    if fault := _fault_of_tree(old):
        return [message("uncompared-damaged", reason=message_of(fault))]
    if old.edits.is_scrambled:
        return [message("uncompared-scrambled")]
    if old.edits.lines.any():
        return [message("uncompared-edited", which=some("linedef", old.edits.lines))]
    return []


def _fault_of_tree(old: MapState) -> LumpError | None:
    """Return why engines refuse the map's tree, if they do."""
    stored = old.tree_or_fault
    if isinstance(stored, LumpError):
        return stored

    try:
        if old.source.is_console:
            read_leafs(old.source, old.level, stored)
    except LumpError as error:
        return error
    return None


def _tree_worked(old: MapState) -> bool:
    return _fault_of_tree(old) is None and not old.edits.is_scrambled


# BLOCKMAP


def _lost_merits(old: MapState, new: MapState) -> Iterator[Message]:
    if old.blockmap is None and old.source.data("BLOCKMAP"):
        return  # no engine could use the old lump

    has = _merits(new)
    yield from (message(code) for code, had in _merits(old).items() if had and not has[code])


def _merits(state: MapState) -> dict[str, bool]:
    """Tell which merits a BLOCKMAP has, from the one that most engines need to those of vanilla.

    An XBM1 lump has none: Woof, which alone reads it, also takes a regular lump or an empty one.
    """
    stored = state.blockmap
    merits = {"blockmap-xbm1": not stored or stored.format != "xbm1"}

    # Every engine that reads UDMF builds its own, and reads offsets as unsigned.
    if state.source.format == "udmf":
        return merits

    merits |= dict.fromkeys(("blockmap-lost", "blockmap-offsets", "blockmap-reach"), False)
    if stored and stored.format == "regular":
        extents = extent_counts(state.level, stored.blockmap.origin)
        merits["blockmap-lost"] = True
        merits["blockmap-offsets"] = stored.last_offset <= VANILLA["blockmap offset"]
        merits["blockmap-reach"] = not past_vanilla(extents)
    return merits


def blockmap_worked(old: MapState) -> bool:
    """Tell whether the old lump was made for the lines as they are."""
    # An empty lump is deliberate only in a map that has been built.
    if old.blockmap is None:
        return old.unedited

    if old.unedited or main_format(old.source) is None:
        return not is_stale(old.level, old.blockmap.blockmap)

    # The nodes suggest an edit, so nothing that the lump misses is taken for a builder's saving.
    _, missing = check_blockmap(old.source, old.level, old.blockmap.blockmap)
    return not missing


# REJECT


def _woken_sectors(old: MapState, new: MapState) -> Iterator[Message]:
    """Find what a new table shows of the sectors that the lines leave in doubt.

    A mapper may blind monsters by such a sector, and we only guess what it sees.
    """
    if old.reject is None:
        return
    _, unsound = old.doubt
    if not unsound.any():
        return

    table = as_bytes(new.source.data("REJECT"))[: len(old.reject)]
    if len(table) < len(old.reject):
        table = np.zeros_like(old.reject)

    every_sector = np.ones(len(unsound), np.bool_)
    woken = count_revealed(old.reject, table, every_sector)[0]
    woken -= count_revealed(old.reject, table, ~unsound)[0]
    if woken and is_for_these_lines(old.source, old.level, old.reject):
        yield message("doubtful-revealed", count=woken, which=some("sector", unsound))


def _revealed_pairs(old: MapState, new: MapState) -> Iterator[Message]:
    """Say how many pairs the new table reveals, unless walls hide nearly all of them anyway."""
    level = old.level
    if old.reject is None:
        return

    if new.reject is None:
        pairs = level.sector_count**2
        hidden = pairs - count_visible(old.reject.data, level.sector_count)
        has_signs = has_hand_made_signs(old.source, level, old.reject)
        if has_signs or hides_much_in_view(level, old.reject):
            yield message("all-revealed", hidden=hidden, visible=pairs)
        return

    every_sector = np.ones(level.sector_count, np.bool_)
    hidden, visible = count_revealed(old.reject, new.reject, every_sector)
    if not hidden:
        return

    # Builders differ on sectors in doubt, and one portal may add sight to any sector.
    judged = ~old.doubt[1] & (level.sector_areas() > 0) & ~portal_sectors(level).any()
    surely_hidden, surely_visible = count_revealed(old.reject, new.reject, judged)
    if surely_hidden > _MUCH * surely_visible or has_hand_made_signs(old.source, level, old.reject):
        yield message("pairs-revealed", hidden=hidden, visible=visible)


RULES = [
    Rule("nodes", _lost_engines),
    Rule("nodes", _passed_limits),
    Rule("nodes", _joined_polyobjects),
    Rule("nodes", _moved_floors),
    Rule("nodes", _straightened_segs),
    Rule("nodes", overflowing_views, is_slow=True),
    Rule("blockmap", _lost_merits),
    Rule("reject", _woken_sectors),
    Rule("reject", _revealed_pairs),
]

_WORKED: dict[LumpKind, Callable[[MapState], bool]] = {
    "nodes": _tree_worked,
    "blockmap": blockmap_worked,
    "reject": lambda old: True,
}
