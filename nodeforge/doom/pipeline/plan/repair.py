"""The plan that rebuilds only what an engine could not load.

Any other change, however harmless it looks, may put a demo out of sync.
"""

from dataclasses import replace
from typing import cast

from nodeforge.core.arrays import take
from nodeforge.doom.blockmap.build import build_blockmap
from nodeforge.doom.checks.blocks import check_blockmap
from nodeforge.doom.checks.structure import still_fits
from nodeforge.doom.formats.leafs import read_leafs
from nodeforge.doom.formats.node_formats import second_format
from nodeforge.doom.model.limits import MAX_TABLE, NEAR_MISS, VANILLA, level_counts, reject_size
from nodeforge.doom.model.messages import message
from nodeforge.doom.pipeline.encode_tables import OFFSET
from nodeforge.doom.pipeline.goals import BlockmapAttempt, Goal, Made, TablePlan, TreePlan
from nodeforge.doom.pipeline.plan import rebuild
from nodeforge.doom.pipeline.plan.rebuild import ABSENT, LEFT
from nodeforge.doom.play.engines import ENGINES, MapFacts, engines_that_load
from nodeforge.doom.play.loading import read_loadable_tree
from nodeforge.doom.play.state import MapState
from nodeforge.errors import LumpError, message_of
from nodeforge.options import BlockmapStyle, GlChoice, Options, blockmap_style_of
from nodeforge.reports import Message

# Vanilla and the consoles. Every port builds an empty BLOCKMAP and pads a short REJECT itself.
_NOT_PORTS = {engine.name for engine in ENGINES if not engine.builds}


def plan_trees(old: MapState, options: Options) -> TreePlan:
    """Plan to rebuild both trees, the GL tree alone, or neither."""
    source = old.source
    stored = old.tree_or_fault
    try:
        if isinstance(stored, LumpError):
            raise stored
        if source.is_console:
            read_leafs(source, old.level, stored)
    except LumpError as error:
        why = message("nodes-repaired", reason=message_of(error))
        return rebuild.plan_trees(old, options)._replace(notes=(why,))

    # The main tree loads, so the user's choice of formats does not apply.
    keep = Options(nodes="keep", effort=options.effort)
    notes = [] if still_fits(old.level, stored) else [message("nodes-misfit")]

    gl_format = second_format(source)
    if gl_format:
        try:
            read_loadable_tree(source, old.level, gl_format)
        except LumpError as error:
            keep = replace(keep, gl=cast(GlChoice, gl_format.name))
            notes.append(message("gl-repaired", reason=message_of(error)))

    plan = rebuild.plan_trees(old, keep)
    return plan._replace(gl=plan.gl._replace(apart=options.gwa), notes=tuple(notes))


def plan_tables(old: MapState, options: Options, nodes: Made, has_demos: bool) -> TablePlan:
    """Plan BLOCKMAP and REJECT for the engines that can load the map's main tree."""
    counts = {**level_counts(old.level), **nodes.counts}
    facts = MapFacts(old.source.format, nodes.layout, "regular", counts, old.level.namespace)

    blockmap, notes, facts = _plan_blockmap(old, options, facts, has_demos)
    reject = _repaired_reject(old, options, facts, has_demos)
    return TablePlan(blockmap, Goal("reject", fallback=reject), tuple(notes))


def _only_ports_load(facts: MapFacts) -> bool:
    return _NOT_PORTS.isdisjoint(engines_that_load(facts))


def _with_blockmap(facts: MapFacts, name: str, last_offset: int) -> MapFacts:
    return facts._replace(blockmap=name, counts={**facts.counts, OFFSET: last_offset})


def _plan_blockmap(
    old: MapState, options: Options, facts: MapFacts, has_demos: bool
) -> tuple[Goal[BlockmapAttempt], list[Message], MapFacts]:
    """Return the goal, what to say of it, and the facts of the map once it has that lump."""
    source = old.source
    left: Goal[BlockmapAttempt] = Goal("blockmap", fallback=LEFT)
    without = facts._replace(blockmap="")

    if old.goes_without("BLOCKMAP"):
        if old.level.namespace != "woof":
            return Goal("blockmap", fallback=ABSENT), [], without
        empty = Made({"BLOCKMAP": b""}, "empty")
        return Goal("blockmap", fallback=empty), [message("blockmap-for-woof")], without

    stored = old.blockmap_or_fault
    if not isinstance(stored, LumpError):
        _, missing = check_blockmap(old.source, old.level, stored.blockmap)
        notes = [message("blockmap-misfit", count=missing)] if missing else []
        return left, notes, _with_blockmap(facts, stored.format, stored.last_offset)

    is_damaged = len(source.data("BLOCKMAP")) > 0
    style, new_facts = _choose_style(old, options, facts)

    # Demos beside an empty lump were recorded in a port, on whichever lists that port builds.
    is_for_ports = _only_ports_load(new_facts) or (has_demos and "BLOCKMAP" in source.own)
    needs_lump = source.is_console or options.target == "vanilla"
    if is_for_ports and not is_damaged and not needs_lump:
        return left, [], without

    goal = rebuild.plan_blockmap(old, replace(options, blockmap_style=style), for_editor=False)
    if is_damaged:
        return goal, [message("blockmap-repaired", reason=message_of(stored))], new_facts
    return goal, [message("blockmap-filled")], new_facts


def _choose_style(
    old: MapState, options: Options, facts: MapFacts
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

    vertices = take(old.level.vertices, slice(facts.counts["vertices"]))
    for style in styles:
        last_offset = build_blockmap(old.level, style, vertices).last_offset
        if last_offset <= VANILLA[OFFSET]:
            return style, _with_blockmap(facts, name, last_offset)

        # The search for the smallest is slow, and makes up only for a near miss.
        if style == "exact" and last_offset >= NEAR_MISS * VANILLA[OFFSET]:
            break
    return styles[0], _with_blockmap(facts, name, last_offset)


def _repaired_reject(old: MapState, options: Options, facts: MapFacts, has_demos: bool) -> Made:
    if old.goes_without("REJECT"):
        return ABSENT

    size = reject_size(old.level.sector_count)
    is_short = len(old.source.data("REJECT")) < size
    if not is_short or size > MAX_TABLE or _only_ports_load(facts):
        return LEFT

    # Which padding the demos were recorded with is something that only the user can know.
    if has_demos and not options.reject_padding:
        return LEFT.noting(message("reject-short-for-demos"))
    return rebuild.padded(old, options.reject_padding or "zero")
