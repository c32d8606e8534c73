"""Sight as RMB options shape it."""

from collections.abc import Sequence

import numpy as np

from nodeforge.core.arrays import NONE, Flags
from nodeforge.core.threads import Threads
from nodeforge.doom.formats.rmb import validate
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import reject_size
from nodeforge.doom.model.messages import message
from nodeforge.doom.model.reject import unpack_seen
from nodeforge.doom.model.rmb import Rule
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.derive import Derived, derive_sight
from nodeforge.doom.pipeline.goals import Notes
from nodeforge.doom.play.state import MapState
from nodeforge.doom.reject.flow import directed_sight
from nodeforge.doom.reject.rmb import PATH_OPTIONS, apply_rules, gates_for, holds, named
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

    sight = derive_sight(level, derived, played, threads, opaque & level.has_length)
    seen = sight.table.flags_of(sight.table.rows)
    if named(rules, *PATH_OPTIONS):
        seen &= _past_the_gates(level, sight, rules, threads)

    seen[level.sectors.blind] = False
    return seen, tuple(sight.notices)


def _past_the_gates(level: Level, sight: Sight, rules: Sequence[Rule], threads: Threads) -> Flags:
    """Flag the pairs of sectors that one-way lines, doors and the like do not part."""
    mesh = sight.cells.mesh

    # An edge is an exit of its region if another region lies beyond it.
    own = sight.regions[mesh.cell]
    exits = np.where(own != own[mesh.beyond], own, NONE)
    gates = gates_for(level, rules, sight.cells.tree.segs.side, exits)
    with_gates = directed_sight(mesh, sight.regions, gates, level.sector_count, threads)

    # Pairs that flow would miss even with every gate open were added for safety, and stay.
    all_open = gates._replace(
        shut=np.zeros_like(gates.shut),
        stops=np.zeros_like(gates.stops),
        door=np.zeros_like(gates.door),
    )
    without_gates = directed_sight(mesh, sight.regions, all_open, level.sector_count, threads)

    allowed: Flags = with_gates | ~without_gates
    return allowed[np.ix_(sight.groups, sight.groups)]
