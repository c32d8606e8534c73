"""Deciding which of a map's lumps to build, before any is built."""

from typing import NamedTuple

from nodeforge.doom.pipeline.notes import NO_NOTES, Notes
from nodeforge.doom.pipeline.original import Original
from nodeforge.options import Options


class Plan(NamedTuple):
    """The options of each stage. They are the user's, except under `--repair`.

    `blockmap` and `reject` are values of the options with those names, or one of three more:
    "absent" for a lump that the map may go without, "leave" for one that stays unexamined, and
    "pad" for a REJECT that is only made longer.
    """

    tree_options: Options
    blockmap: str
    reject: str
    notes: Notes = NO_NOTES


def plan_rebuild(original: Original, options: Options, has_rmb_rules: bool) -> Plan:
    """Plan to do as the options say. `auto` adds no lump to a UDMF map that it has not got."""
    blockmap = options.blockmap
    if blockmap == "auto" and original.goes_without("BLOCKMAP"):
        blockmap = "absent"

    reject = options.reject
    if reject == "auto" and original.goes_without("REJECT") and not has_rmb_rules:
        reject = "absent"

    return Plan(options, blockmap, reject)
