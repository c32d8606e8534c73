"""Planning to rebuild only what an engine could not load.

Any other change, however harmless it looks, may put a demo out of sync.
"""

from dataclasses import replace

from nodeforge.core.wording import counted
from nodeforge.doom.checks.blocks import check_blockmap
from nodeforge.doom.formats.blockmap import read_blockmap
from nodeforge.doom.formats.leafs import read_leafs
from nodeforge.doom.formats.node_formats import second_format
from nodeforge.doom.formats.read_nodes import read_tree
from nodeforge.doom.model.limits import MAX_TABLE, reject_size
from nodeforge.doom.pipeline.notes import NO_NOTES, Notes, notice, warning
from nodeforge.doom.pipeline.original import Original
from nodeforge.doom.pipeline.plan import Plan
from nodeforge.errors import LumpError
from nodeforge.options import Options


def plan_repair(original: Original, options: Options, has_demos: bool) -> Plan:
    """Try each old lump, and plan to build those that fail."""
    tree_options, tree_notes = _plan_trees(original, options)

    keeps_nodes = tree_options.nodes == "keep"
    for_ports = keeps_nodes and original.stored_tree.format.name not in ("regular", "console")
    blockmap, blockmap_notes = _plan_blockmap(original, options, for_ports or has_demos)

    reject, reject_notes = _plan_reject(original, has_demos)
    return Plan(tree_options, blockmap, reject, tree_notes + blockmap_notes + reject_notes)


def _plan_trees(original: Original, options: Options) -> tuple[Options, Notes]:
    """Return the options that rebuild both trees, the GL tree alone, or neither."""
    source = original.source
    try:
        stored = original.stored_tree
        if source.is_console:
            read_leafs(source, original.level, stored)
    except LumpError as error:
        return options, notice(f"nodes rebuilt: {error}")

    # The main tree loads, so the user's choice of formats does not apply.
    keep = Options(nodes="keep", effort=options.effort, polyobjects=options.polyobjects)
    notes = NO_NOTES
    if not original.unedited:
        notes += warning("the nodes do not quite fit the lines, and are left alone.")

    gl_format = second_format(source)
    if gl_format:
        try:
            read_tree(source, original.level, gl_format)
        except LumpError as error:
            return replace(keep, gl=gl_format.name), notes + notice(f"GL nodes rebuilt: {error}")

    return keep, notes


def _plan_blockmap(original: Original, options: Options, may_be_empty: bool) -> tuple[str, Notes]:
    """`may_be_empty` says that the map is played in ports, which build their own."""
    if original.goes_without("BLOCKMAP"):
        return "absent", NO_NOTES

    data = original.source.data("BLOCKMAP")
    if not data and "BLOCKMAP" in original.source.own and may_be_empty:
        return "leave", NO_NOTES

    try:
        stored = read_blockmap(data, original.level.line_count)
    except LumpError as error:
        reason = error if data else "the map has none."
        return options.blockmap, notice(f"BLOCKMAP rebuilt: {reason}")

    _, missing = check_blockmap(original.level, stored.blockmap)
    if missing:
        places = counted(missing, "place")
        return "leave", warning(f"BLOCKMAP misses a line in {places}, and is left alone.")
    return "leave", NO_NOTES


def _plan_reject(original: Original, has_demos: bool) -> tuple[str, Notes]:
    if original.goes_without("REJECT"):
        return "absent", NO_NOTES

    size = reject_size(original.level.sector_count)
    if len(original.source.data("REJECT")) >= size or size > MAX_TABLE:
        return "leave", NO_NOTES

    if has_demos:
        text = "REJECT is short, but is left alone: padding it could desync the demos."
        return "leave", warning(text)
    return "pad", notice("REJECT was short, and is padded with zeros.")
