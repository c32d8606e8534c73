"""Deciding which of a map's lumps to build, before any is built."""

from typing import NamedTuple

from nodeforge.doom.checks.engines import needs_blockmap_lump
from nodeforge.doom.model.limits import MAX_TABLE, reject_size
from nodeforge.doom.pipeline.notes import NO_NOTES, Notes, notice
from nodeforge.doom.pipeline.original import Original
from nodeforge.doom.pipeline.padding import PADDING_NAMES
from nodeforge.options import Options, Preferences


class Plan(NamedTuple):
    """The options of each stage. They are the user's, except under `--repair`.

    `blockmap` and `reject` are values of the options with those names, or "absent" for a lump that
    the map may go without, or "leave" for one that stays unexamined. `reject` may also be "pad-"
    and a padding's name, for a table that is only made longer.
    """

    tree_options: Options
    blockmap: str
    reject: str
    table_options: Options  # for BLOCKMAP and REJECT
    notes: Notes = NO_NOTES


def plan_rebuild(original: Original, options: Options, has_rmb_rules: bool) -> Plan:
    """Plan to do as the options say. `auto` adds to a UDMF map only the lumps that engines need."""
    blockmap: str = options.blockmap
    if blockmap == "auto" and original.goes_without("BLOCKMAP"):
        blockmap = "absent"
    if options.blockmap == "auto" and _gets_empty_blockmap(original, options):
        blockmap = "empty"

    reject: str = options.reject
    if reject == "auto" and original.goes_without("REJECT") and not has_rmb_rules:
        reject = "absent"

    notes = NO_NOTES
    if reject == "keep" and options.reject_padding and _can_be_padded(original):
        reject, notes = plan_padding(options)

    return Plan(options, blockmap, reject, options, notes)


def _gets_empty_blockmap(original: Original, options: Options) -> bool:
    """Tell whether a UDMF map is to have the empty lump without which Woof stops."""
    # An editor would drop a lump that its configuration does not list.
    if isinstance(options, Preferences) or original.source.data("BLOCKMAP"):
        return False
    return needs_blockmap_lump(original.level.namespace)


def _can_be_padded(original: Original) -> bool:
    """Tell whether the map has a REJECT that is short, and whose full size a WAD can hold."""
    if "REJECT" not in original.source.own:
        return False
    size = reject_size(original.level.sector_count)
    return len(original.source.data("REJECT")) < size <= MAX_TABLE


def plan_padding(options: Options) -> tuple[str, Notes]:
    """Return the plan's choice for a short REJECT, and what to tell the user."""
    padding = options.reject_padding or "zero"
    if padding == "none":
        return "leave", notice("REJECT is short, and is left so.")

    padded = notice(f"REJECT was short, and is padded with {PADDING_NAMES[padding]}.")
    return f"pad-{padding}", padded
