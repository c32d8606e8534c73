"""Planning to rebuild only what an engine could not load.

Any other change, however harmless it looks, may put a demo out of sync. The plan is made in two
steps, since what BLOCKMAP and REJECT need depends on which engines can load the map's tree.
"""

from dataclasses import replace
from typing import cast

from nodeforge.core.arrays import take
from nodeforge.core.wording import counted
from nodeforge.doom.blockmap.build import build_blockmap
from nodeforge.doom.checks.blocks import check_blockmap
from nodeforge.doom.checks.engines import ENGINES, MapFacts, engines_that_load
from nodeforge.doom.checks.loading import read_loadable_tree
from nodeforge.doom.checks.structure import still_fits
from nodeforge.doom.formats.leafs import read_leafs
from nodeforge.doom.formats.node_formats import second_format
from nodeforge.doom.model.limits import MAX_TABLE, NEAR_MISS, VANILLA, level_counts, reject_size
from nodeforge.doom.pipeline.limits import tree_counts
from nodeforge.doom.pipeline.notes import NO_NOTES, Notes, notice, warning
from nodeforge.doom.pipeline.original import Original
from nodeforge.doom.pipeline.plan import Plan, plan_padding
from nodeforge.doom.pipeline.stored_trees import NodeLumps
from nodeforge.errors import LumpError
from nodeforge.options import BlockmapStyle, GlChoice, Options, blockmap_style_of

# Vanilla and the consoles. Every port builds an empty BLOCKMAP and pads a short REJECT itself.
_NOT_PORTS = {engine.name for engine in ENGINES if not engine.builds}

_OFFSET = "blockmap offset"


def plan_repair(original: Original, options: Options) -> Plan:
    """Try the old trees, and plan to build those that fail. `plan_tables` completes the plan."""
    tree_options, notes = _plan_trees(original, options)
    return Plan(tree_options, "leave", "leave", options, notes)


def plan_tables(original: Original, plan: Plan, main: NodeLumps, has_demos: bool) -> Plan:
    """Add BLOCKMAP and REJECT to a repair's plan, now that the map's main tree is `main`."""
    counts = level_counts(original.level) | tree_counts(original, main)
    facts = MapFacts(
        original.source.format, main.format, "regular", counts, original.level.namespace
    )

    plan, facts = _plan_blockmap(original, plan, facts, has_demos)
    reject, notes = _plan_reject(original, plan.table_options, facts, has_demos)
    return plan._replace(reject=reject, notes=plan.notes + notes)


def _only_ports_load(facts: MapFacts) -> bool:
    return _NOT_PORTS.isdisjoint(engines_that_load(facts))


def _with_blockmap(facts: MapFacts, name: str, last_offset: int) -> MapFacts:
    return facts._replace(blockmap=name, counts={**facts.counts, _OFFSET: last_offset})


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
    if not still_fits(original.level, original.stored_tree):
        notes += warning("the nodes do not quite fit the lines, and are left alone.")

    gl_format = second_format(source)
    if gl_format:
        try:
            read_loadable_tree(source, original.level, gl_format)
        except LumpError as error:
            gl = cast(GlChoice, gl_format.name)
            return replace(keep, gl=gl), notes + notice(f"GL nodes rebuilt: {error}")

    return keep, notes


def _plan_blockmap(
    original: Original, plan: Plan, facts: MapFacts, has_demos: bool
) -> tuple[Plan, MapFacts]:
    """Return the plan with its BLOCKMAP, and the facts of the map once it has that lump."""
    if original.goes_without("BLOCKMAP"):
        plan = plan._replace(blockmap="absent")
        if original.level.namespace == "woof":
            added = notice("an empty BLOCKMAP is added, without which Woof stops.")
            plan = plan._replace(blockmap="empty", notes=plan.notes + added)
        return plan, facts._replace(blockmap="")

    try:
        stored = original.stored_blockmap
    except LumpError as error:
        return _plan_new_blockmap(original, plan, facts, has_demos, error)

    _, missing = check_blockmap(original.inert, stored.blockmap)
    if missing:
        places = counted(missing, "place")
        left_alone = warning(f"BLOCKMAP misses a line in {places}, and is left alone.")
        plan = plan._replace(notes=plan.notes + left_alone)
    return plan, _with_blockmap(facts, stored.format, stored.last_offset)


def _plan_new_blockmap(
    original: Original, plan: Plan, facts: MapFacts, has_demos: bool, error: LumpError
) -> tuple[Plan, MapFacts]:
    """Plan for a BLOCKMAP that is damaged, empty or missing."""
    source = original.source
    options = plan.table_options
    is_damaged = len(source.data("BLOCKMAP")) > 0
    style, new_facts = _choose_style(original, options, facts)

    # Demos beside an empty lump were recorded in a port, on whichever lists that port builds.
    is_for_ports = _only_ports_load(new_facts) or (has_demos and "BLOCKMAP" in source.own)
    needs_lump = source.is_console or options.target == "vanilla"
    if is_for_ports and not is_damaged and not needs_lump:
        return plan, facts._replace(blockmap="")

    reason = error if is_damaged else "the map has none."
    plan = plan._replace(
        blockmap=options.blockmap,
        table_options=replace(options, blockmap_style=style),
        notes=plan.notes + notice(f"BLOCKMAP rebuilt: {reason}"),
    )
    return plan, new_facts


def _choose_style(
    original: Original, options: Options, facts: MapFacts
) -> tuple[BlockmapStyle, MapFacts]:
    """Return a new BLOCKMAP's style, and the facts of the map with such a lump.

    Ports build Boom's lists in place of an empty lump, so those keep their demos in sync. Unless
    the user named a style, a smaller one is taken if only that lets vanilla load the map.
    """
    styles: list[BlockmapStyle] = ["boom", "exact", "smallest"]
    if named := blockmap_style_of(options):
        styles = [named]

    name = {"auto": "regular", "empty": ""}.get(options.blockmap, options.blockmap)
    facts = facts._replace(blockmap=name)
    if _only_ports_load(facts):
        return styles[0], facts

    vertices = take(original.level.vertices, slice(facts.counts["vertices"]))
    for style in styles:
        last_offset = build_blockmap(original.level, style, vertices).last_offset
        if last_offset <= VANILLA[_OFFSET]:
            return style, _with_blockmap(facts, name, last_offset)

        # The search for the smallest is slow, and makes up only for a near miss.
        if style == "exact" and last_offset >= NEAR_MISS * VANILLA[_OFFSET]:
            break
    return styles[0], _with_blockmap(facts, name, last_offset)


def _plan_reject(
    original: Original, options: Options, facts: MapFacts, has_demos: bool
) -> tuple[str, Notes]:
    if original.goes_without("REJECT"):
        return "absent", NO_NOTES

    size = reject_size(original.level.sector_count)
    is_short = len(original.source.data("REJECT")) < size
    if not is_short or size > MAX_TABLE or _only_ports_load(facts):
        return "leave", NO_NOTES

    # Which padding the demos were recorded with is something that only the user can know.
    if has_demos and not options.reject_padding:
        return "leave", warning(
            "REJECT is short, but is left alone: padding it could desync the demos. "
            "If they are vanilla demos, --reject-padding prboom keeps them in sync."
        )
    return plan_padding(options)
