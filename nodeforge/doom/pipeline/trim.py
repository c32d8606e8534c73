"""What `--trim` tells the user, and its one saving that is a stage of its own."""

from typing import NamedTuple

from nodeforge.doom.formats.node_formats import NodeFormat
from nodeforge.doom.formats.sidedefs import with_sidedefs_shared
from nodeforge.doom.pipeline.notes import NO_NOTES, Notes, notice
from nodeforge.doom.pipeline.original import NewLumps, Original
from nodeforge.options import Options


class SidedefLumps(NamedTuple):
    lumps: NewLumps
    sidedef_count: int
    notes: Notes = NO_NOTES


def share_sidedefs(original: Original) -> SidedefLumps:
    """Return the lumps with equal sidedefs shared, or none if that would save nothing."""
    before = original.level.sidedef_count
    if original.source.format == "udmf":
        return SidedefLumps({}, before, notice("--trim sidedefs does not edit TEXTMAP."))

    lumps, after = with_sidedefs_shared(original.source, original.level)
    if after == before:
        return SidedefLumps({}, before)
    return SidedefLumps({**lumps}, after, notice(f"{before:,} sidedefs are now {after:,}."))


def unapplied_trims(original: Original, options: Options, layout: NodeFormat | None) -> Notes:
    """Name the savings that this map, or the format of its main tree, cannot take."""
    if not original.inert.is_known:
        asked = [saving for saving in ("lines", "segs") if saving in options.trim]
        return notice(*[f"--trim {each} is for Doom- and Hexen-format maps." for each in asked])

    if "segs" in options.trim and layout and layout.closed:
        return notice(f"--trim segs is not applied, since {layout.label} nodes need every seg.")
    return NO_NOTES
