"""Telling the user of the build-time effects that are not applied."""

import contextlib

import numpy as np

from nodeforge.core.arrays import NONE, Flags
from nodeforge.core.wording import listed
from nodeforge.doom.formats.blockmap import read_blockmap
from nodeforge.doom.formats.node_formats import NodeFormat
from nodeforge.doom.model import effects
from nodeforge.doom.model.limits import reject_size
from nodeforge.doom.model.reject import as_bytes, hidden_pairs
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.pipeline.notes import NO_NOTES, Notes, notice, warning
from nodeforge.doom.pipeline.original import Original
from nodeforge.errors import LumpError
from nodeforge.options import Options


def unapplied_effects(original: Original, options: Options, layout: NodeFormat | None) -> Notes:
    """Name the marked lines that the build did not honour. `layout` is the main tree's."""
    level = original.level
    notes = NO_NOTES

    scrollers = np.flatnonzero(level.actions.special == effects.SCROLL_SPECIAL)
    if len(scrollers) and not level.hexen_specials:
        fast = scrollers[level.actions.tag[scrollers] > 1]
        if len(fast):
            lines = listed("linedef", fast)
            notes += notice(f"{lines}: faster scrolling would edit the map, and is not applied.")

    if not level.effects:
        return notes

    edits = level.lines_with(effects.EDITS)
    if edits.any():
        lines = listed("linedef", edits)
        notes += warning(f"{lines}: the special would edit the map, and is not applied.")

    turned = level.lines_with(effects.TURNED)
    if turned.any() and not (layout and layout.has_seg_angles):
        lines = listed("linedef", turned)
        notes += warning(f"{lines}: these nodes have no seg angles to change.")

    if not options.effects and level.effects.optional.any():
        lost = _honoured_before(original)
        if lost.any():
            notes += warning(
                f"{listed('linedef', lost)}: the old lumps honoured tags 997 to 999. "
                "Use --effects if that was meant."
            )
    return notes


def _honoured_before(original: Original) -> Flags:
    """Flag the lines whose tag asks for an effect that the old lumps show."""
    level = original.level
    source = original.source
    assert level.effects
    every_line = np.arange(level.line_count)
    shown = np.zeros(level.line_count, np.int32)

    with contextlib.suppress(LumpError):
        with_segs = line_of(original.stored_tree.tree.segs.side)
        shown[~np.isin(every_line, with_segs)] |= effects.NO_SEGS

    with contextlib.suppress(LumpError):
        in_blocks = read_blockmap(source.data("BLOCKMAP"), level.line_count).blockmap.lines
        shown[~np.isin(every_line, in_blocks)] |= effects.NO_BLOCKS

    table = as_bytes(source.data("REJECT"))
    if len(table) >= reject_size(level.sector_count):
        front = np.maximum(level.lines.front, 0)
        back = np.maximum(level.lines.back, 0)
        hides_its_back = hidden_pairs(table, level.sector_count, front, back)
        shown[hides_its_back & (level.lines.back != NONE)] |= effects.OPAQUE

    honoured: Flags = (shown & level.effects.optional) != 0
    return honoured
