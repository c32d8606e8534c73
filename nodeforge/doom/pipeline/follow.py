"""Making a new tree give the sectors that the old one gave.

The search is guided down the old tree's own partitions, as far as each subsector that held a lost
place. What it finds there lies in the same cell, so it can take the same sector. The rest of the
tree is new, and may lose other places, which the next attempt adds to the guide.

A subsector takes the sector of its first seg. Old builders left some segs far from where they
belong, so a cell may have no seg of its sector. It then borrows the one that the old tree used.

What a view takes depends even on the order of segs, so for a lost view the old subsectors
themselves are grafted in. That is also done where borrowing would draw a wall twice.
"""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, take
from nodeforge.core.threads import Threads
from nodeforge.doom.bsp.graft import grafted
from nodeforge.doom.bsp.partitions import fit_partitions
from nodeforge.doom.bsp.steering import guide_to
from nodeforge.doom.bsp.surgery import with_first_segs, with_segs_in_front
from nodeforge.doom.checks.segs import measure_fit, uncovered_sides
from nodeforge.doom.formats.node_formats import CONSOLE, NodeFormat
from nodeforge.doom.model.level import Points
from nodeforge.doom.model.locate import VANILLA, locate
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.pipeline.derive import Derived, regrown
from nodeforge.doom.pipeline.goals import TreeAttempt
from nodeforge.doom.pipeline.trial import Judged
from nodeforge.doom.play.places import differences, kinds_of
from nodeforge.doom.play.rules import subsectors_at_stake
from nodeforge.doom.play.state import MapState

_MAX_WIDENINGS = 6  # of a graft, for the segs that the old tree misplaced

_MAX_GRAFT = 2500
"""The most subsectors that are grafted in for views, if the old tree can stay instead.

A larger graft is most of its map, and takes many seconds to compare.
"""


def follow_old_tree(old: MapState, latest: Judged[TreeAttempt], threads: Threads) -> Derived | None:
    """Search again, keeping more of the old tree.

    Return None if the losses point to no further subsector, or if too much would be kept.
    """
    attempt, made, new, losses = latest
    assert old.tree and new and made.derived and made.layout
    derived = made.derived
    loses_views = any(loss.code == "view-overflow" for loss in losses)
    most = old.tree.tree.subsector_count - 1
    if loses_views and attempt.may_give_up:
        most = min(most, _MAX_GRAFT)

    goals = np.union1d(derived.goals, subsectors_at_stake(old, new, losses, most)).astype(np.int32)
    if not len(derived.goals) < len(goals) <= most:
        return None

    may_borrow = not made.layout.closed and made.layout is not CONSOLE
    closable = (derived.closable or derived.exact) if may_borrow else None
    derived = derived._replace(goals=goals, closed=None, closable=closable)

    if not derived.has_grafts and not loses_views:
        tree = regrown(old.level, derived, guide_to(old.tree.tree, goals, may_borrow), threads)
        tree = _with_old_sectors(old, tree, made.layout, goals, may_borrow)
        if not may_borrow or not _spoiled_sides(old, tree).any():
            return derived._replace(exact=tree)
    return _with_grafts(old, derived, threads)


def _with_grafts(old: MapState, derived: Derived, threads: Threads) -> Derived | None:
    """Graft in the goals, and whatever else it takes to leave every wall whole."""
    assert old.tree
    donor = old.tree.tree
    goals = derived.goals

    for _ in range(_MAX_WIDENINGS):
        guide = guide_to(donor, goals, lends_segs=True)
        tree = grafted(old.level.lines, regrown(old.level, derived, guide, threads), donor, guide)
        if tree is None or len(goals) == donor.subsector_count:
            return None

        spoiled = _spoiled_sides(old, tree)
        if not spoiled.any():
            return derived._replace(exact=tree, goals=goals, has_grafts=True)

        # Take in both where the old tree put those segs and where they really are.
        segs = take(tree.segs, spoiled[tree.segs.side])
        middles = Points(segs.x1 // 2 + segs.x2 // 2, segs.y1 // 2 + segs.y2 // 2)

        # A seg's subsector lies to its right, so look one unit to that side.
        beside = Points(
            middles.x + np.sign(segs.y2 - segs.y1) * UNIT,
            middles.y - np.sign(segs.x2 - segs.x1) * UNIT,
        )
        holding = donor.owners[spoiled[donor.segs.side]]
        around = locate(donor, beside, VANILLA)
        goals = np.union1d(goals, np.append(holding, around)).astype(np.int32)
    return None


def _spoiled_sides(old: MapState, tree: Tree) -> Flags:
    """Flag the sides with a seg that has fallen between the two trees, or that both have given."""
    assert old.tree
    level = old.level
    if uncovered_sides not in old.kept:
        old.kept[uncovered_sides] = uncovered_sides(level, measure_fit(level, old.tree.tree))

    spoiled: Flags = uncovered_sides(level, measure_fit(level, tree)) & ~old.kept[uncovered_sides]
    return spoiled


def _with_old_sectors(
    old: MapState, tree: Tree, layout: NodeFormat, goals: Indices, may_borrow: bool
) -> Tree:
    """Give the old sector to each subsector that lies in a goal's cell and loses a place."""
    assert old.tree
    fitted, _ = fit_partitions(tree, layout.whole_partitions)
    found = differences(old, fitted, layout)
    if found is None:
        return tree

    # All the places of such a subsector are in one old subsector.
    lost = take(found.lost, np.isin(found.lost.old_subsector, goals))
    wanted = np.full(tree.subsector_count, NONE, np.int32)
    wanted[lost.new_subsector] = lost.old_subsector

    level = old.level
    kinds = kinds_of(level)
    namers = take(old.tree.tree.segs, old.tree.tree.starts[wanted.clip(0)])
    wanted_kind = np.where(wanted == NONE, NONE, kinds[level.side_sectors[namers.side]])
    is_wanted = kinds[level.side_sectors[tree.segs.side]] == wanted_kind[tree.owners]

    lacking = np.setdiff1d(lost.new_subsector, tree.owners[is_wanted])
    tree = with_first_segs(tree, is_wanted)
    return with_segs_in_front(tree, lacking, take(namers, lacking)) if may_borrow else tree
