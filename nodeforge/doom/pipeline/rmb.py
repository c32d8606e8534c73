"""Sight as RMB options shape it."""

from collections.abc import Sequence

import numpy as np

from nodeforge.core.arrays import NONE, Flags
from nodeforge.doom.formats.rmb import validate
from nodeforge.doom.model.limits import reject_size
from nodeforge.doom.model.reject import unpack_seen
from nodeforge.doom.model.rmb import Rule
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.notes import NO_NOTES, Notes, notice
from nodeforge.doom.pipeline.original import Original
from nodeforge.doom.pipeline.trees import Trees
from nodeforge.doom.reject.flow import directed_sight
from nodeforge.doom.reject.rmb import PATH_OPTIONS, apply_rules, gates_for, holds, named
from nodeforge.doom.reject.safety import Sight, opaque_lines, sector_sight
from nodeforge.errors import LimitError

MAX_SECTORS = 16384
"""The options work on a byte or more for each pair of sectors."""


def shaped_sight(
    original: Original, trees: Trees, kept_tree: Tree | None, context: Context
) -> tuple[Flags, Notes]:
    """Return which sector (the row) may see which (the column) under the map's options."""
    level = original.level
    if level.sector_count > MAX_SECTORS:
        raise LimitError(f"RMB options serve up to {MAX_SECTORS:,} sectors. Build without them.")

    rules = context.rules_for(original.source.name)
    for rule in rules:
        validate(rule, level)

    notes = NO_NOTES
    for rule in named(rules, "REPORT"):
        notes += notice(f"{rule.where}: REPORT is ignored.")

    reused, reuse_notes = _table_to_reuse(original, rules, context)
    notes += reuse_notes
    if reused is not None:
        return apply_rules(reused, level, rules, False), notes

    seen, sight_notes = _computed(trees, kept_tree or trees.exact, rules)
    return apply_rules(seen, level, rules, True), notes + sight_notes


def _table_to_reuse(
    original: Original, rules: Sequence[Rule], context: Context
) -> tuple[Flags | None, Notes]:
    """Return the table that NOPROCESS names, or None if sight has to be computed afresh."""
    no_process = named(rules, "NOPROCESS")
    if not no_process:
        return None, NO_NOTES

    rule = no_process[-1]
    sector_count = original.level.sector_count
    size = reject_size(sector_count)
    data = original.source.data("REJECT")[:size]
    if rule.words:
        data = context.borrow_reject(rule, original.source.name)

    # Deleting the file that NOPROCESS names is how RMB's users ask for a new table.
    if len(data) != size:
        owner = rule.words[0] if rule.words else "the map"
        why = f"found no REJECT for {sector_count:,} sectors in {owner}"
        return None, notice(f"{rule.where}: NOPROCESS {why}, so sight is computed afresh.")

    seen = unpack_seen(data, sector_count)
    is_stale = not all(holds(seen, each) for each in named(rules, "ASSERT"))
    return (None if is_stale else seen), NO_NOTES


def _computed(trees: Trees, played: Tree, rules: Sequence[Rule]) -> tuple[Flags, Notes]:
    """Compute sight under the options that change the paths which it may take."""
    level = trees.level
    opaque = opaque_lines(level)
    for rule in named(rules, "LINE"):
        opaque[rule.numbers[0]] = True

    sight = sector_sight(level, trees.closed, opaque & level.has_length, played, trees.threads)
    seen = sight.table.flags_of(sight.table.rows)
    if named(rules, *PATH_OPTIONS):
        seen &= _past_the_gates(trees, sight, rules)

    seen[level.sectors.blind] = False
    return seen, notice(*sight.notices)


def _past_the_gates(trees: Trees, sight: Sight, rules: Sequence[Rule]) -> Flags:
    """Flag the pairs of sectors that one-way lines, doors and the like do not part."""
    level = trees.level
    mesh = sight.cells.mesh

    # An edge is an exit of its region if another region lies beyond it.
    own = sight.regions[mesh.cell]
    exits = np.where(own != own[mesh.beyond], own, NONE)
    gates = gates_for(level, rules, sight.cells.tree.segs.side, exits)
    with_gates = directed_sight(mesh, sight.regions, gates, level.sector_count, trees.threads)

    # Pairs that flow would miss even with every gate open were added for safety, and stay.
    all_open = gates._replace(
        shut=np.zeros_like(gates.shut),
        stops=np.zeros_like(gates.stops),
        door=np.zeros_like(gates.door),
    )
    without_gates = directed_sight(mesh, sight.regions, all_open, level.sector_count, trees.threads)

    allowed: Flags = with_gates | ~without_gates
    return allowed[np.ix_(sight.groups, sight.groups)]
