"""Making a new tree give the sectors that the old one gave.

The search is guided down the old tree's own partitions, as far as each subsector that held a lost
place. What it finds there lies in the same cell, so it can take the same sector. The rest of the
tree is new, and may lose other places, which the next attempt adds to the guide.

A subsector takes the sector of its first seg. Old builders left some segs far from where they
belong, so a cell may have no seg of its sector. It then borrows the one that the old tree used.

What a view takes depends even on the order of segs, so for a lost view the old subsectors
themselves are grafted in.
"""

import numpy as np

from nodeforge.core.arrays import NONE, Indices, take
from nodeforge.core.threads import Threads
from nodeforge.doom.bsp.graft import grafted
from nodeforge.doom.bsp.partitions import fit_partitions
from nodeforge.doom.bsp.steering import guide_to
from nodeforge.doom.bsp.surgery import with_first_segs, with_segs_in_front
from nodeforge.doom.checks.segs import invisible_lines, measure_fit, uncovered_sides
from nodeforge.doom.formats.node_formats import CONSOLE, NodeFormat
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.derive import Derived, regrown
from nodeforge.doom.pipeline.goals import TreeAttempt
from nodeforge.doom.pipeline.trial import Judged
from nodeforge.doom.play.places import differences, kinds_of
from nodeforge.doom.play.rules import subsectors_at_stake
from nodeforge.doom.play.state import MapState


def follow_old_tree(old: MapState, latest: Judged[TreeAttempt], threads: Threads) -> Derived | None:
    """Search again, keeping more of the old tree. None means no more of it, or else all of it."""
    _, made, new, losses = latest
    assert old.tree and new and made.derived and made.layout
    derived = made.derived
    goals = np.union1d(derived.goals, subsectors_at_stake(old, new, losses)).astype(np.int32)
    if len(goals) in (len(derived.goals), old.tree.tree.subsector_count):
        return None

    may_borrow = not made.layout.closed and made.layout is not CONSOLE
    guide = guide_to(old.tree.tree, goals, may_borrow)
    tree = regrown(old.level, derived, guide, threads)

    if derived.has_grafts or any(loss.code == "view-overflow" for loss in losses):
        joined = grafted(tree, old.tree.tree, guide)
        if joined is None or _lacks_a_wall(old, joined):
            return None
        tree = joined
        derived = derived._replace(has_grafts=True)
    else:
        tree = _with_old_sectors(old, tree, made.layout, goals, may_borrow)

    if not may_borrow:
        return derived._replace(exact=tree, goals=goals, closed=None)
    return derived._replace(exact=tree, goals=goals, closable=derived.closable or derived.exact)


def _lacks_a_wall(old: MapState, tree: Tree) -> bool:
    """Tell whether a seg has fallen between the trees, as one that the old tree misplaced may."""
    assert old.tree
    level = old.level
    before = uncovered_sides(level, measure_fit(level, old.tree.tree))
    after = uncovered_sides(level, measure_fit(level, tree))
    return bool((after & ~before & ~invisible_lines(level).repeat(2)).any())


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
