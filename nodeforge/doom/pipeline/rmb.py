"""Sight as RMB options shape it."""

from collections.abc import Sequence

import numpy as np

from nodeforge.core.arrays import NONE, Flags
from nodeforge.core.threads import Threads
from nodeforge.doom.formats.rmb import validate
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import reject_size
from nodeforge.doom.model.messages import message
from nodeforge.doom.model.portals import portal_sectors
from nodeforge.doom.model.reject import unpack_seen
from nodeforge.doom.model.rmb import Rule
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.derive import Derived, closed_tree, derive_sight
from nodeforge.doom.pipeline.goals import Notes
from nodeforge.doom.play.state import MapState
from nodeforge.doom.reject.flow import sight_through_gates
from nodeforge.doom.reject.rmb import (
    PATH_OPTIONS,
    apply_rules,
    gates_for,
    holds,
    named,
    share_within_groups,
)
from nodeforge.doom.reject.safety import Sight, opaque_lines
from nodeforge.errors import LimitError

MAX_SECTORS = 16384
"""The options work on a byte or more for each pair of sectors."""


def shaped_sight(
    old: MapState, derived: Derived, played: Tree, context: Context, threads: Threads
) -> tuple[Flags, Notes]:
    """Return which sector (the row) may see which (the column) under the map's options."""
    level = old.level
    if level.sector_count > MAX_SECTORS:
        text = f"RMB options serve up to {MAX_SECTORS:,} sectors. Build without them."
        raise LimitError(text, "rmb-too-large", sectors=level.sector_count)

    rules = context.rules_for(old.source.name)
    for rule in rules:
        validate(rule, level)

    notes = tuple(message("rmb-ignored", where=rule.where) for rule in named(rules, "REPORT"))

    reused, reuse_notes = _table_to_reuse(old, rules, context)
    notes += reuse_notes
    if reused is not None:
        return apply_rules(reused, level, rules, False), notes

    seen, sight_notes = _computed(level, derived, played, rules, threads)
    return apply_rules(seen, level, rules, True), notes + sight_notes


def _table_to_reuse(
    old: MapState, rules: Sequence[Rule], context: Context
) -> tuple[Flags | None, Notes]:
    """Return the table that NOPROCESS names, or None if sight has to be computed afresh."""
    no_process = named(rules, "NOPROCESS")
    if not no_process:
        return None, ()

    rule = no_process[-1]
    sector_count = old.level.sector_count
    size = reject_size(sector_count)
    data = old.source.data("REJECT")[:size]
    if rule.words:
        data = context.borrow_reject(rule, old.source.name)

    # Deleting the file that NOPROCESS names is how RMB's users ask for a new table.
    if len(data) != size:
        owner = rule.words[0] if rule.words else "the map"
        return None, (message("rmb-afresh", where=rule.where, sectors=sector_count, owner=owner),)

    seen = unpack_seen(data, sector_count)
    is_stale = not all(holds(seen, each) for each in named(rules, "ASSERT"))
    return (None if is_stale else seen), ()


def _computed(
    level: Level, derived: Derived, played: Tree, rules: Sequence[Rule], threads: Threads
) -> tuple[Flags, Notes]:
    """Compute sight under the options that change the paths which it may take."""
    opaque = opaque_lines(level)
    for rule in named(rules, "LINE"):
        opaque[rule.numbers[0]] = True

    # Sight may be worked out twice, from the same cells.
    derived = derived._replace(closed=closed_tree(level, derived))

    def sight_with(walls: Flags) -> Sight:
        return derive_sight(level, derived, played, threads, walls & level.has_length)

    sight = sight_with(opaque)
    seen = sight.table.flags_of(sight.table.rows)
    if named(rules, *PATH_OPTIONS):
        is_gate, through_gates = _through_gates(level, sight, rules, threads)
        table = sight_with(opaque | is_gate).table
        allowed = through_gates | table.flags_of(table.rows)
        share_within_groups(allowed, sight.groups)
        seen &= _with_portals(level, allowed)

    seen[level.sectors.blind] = False
    return seen, tuple(sight.notices)


def _through_gates(
    level: Level, sight: Sight, rules: Sequence[Rule], threads: Threads
) -> tuple[Flags, Flags]:
    """Flag the lines that are gates, and the pairs of groups that may see each other across any."""
    mesh = sight.cells.mesh
    sides = sight.cells.tree.segs.side

    # An edge is an exit of its region if another region lies beyond it.
    is_clear = mesh.beyond >= 0
    own = sight.regions[mesh.cell]
    exits = np.where(is_clear & (own != own[mesh.beyond]), own, NONE)
    gates = gates_for(level, rules, sides, exits)

    on_line = sides != NONE
    is_gate = np.zeros(level.line_count, np.bool_)
    is_gate[line_of(sides[gates.acts & on_line])] = True

    # Where lines overlap, the edge that faces a gate may belong to another line.
    on_gate = on_line & is_gate[line_of(sides)]
    on_gate |= is_clear & on_gate[mesh.beyond]

    seen = sight_through_gates(mesh, sight.regions, gates, on_gate, level.sector_count, threads)
    return is_gate, seen


def _with_portals(level: Level, seen: Flags) -> Flags:
    """Let each sector that sees a portal see all that any portal does, in place."""
    at_portal = portal_sectors(level)
    seen[np.ix_(seen[:, at_portal].any(axis=1), seen[at_portal].any(axis=0))] = True
    return seen
