"""A graft keeps chosen subsectors of an old tree exactly, and the rest of the tree is new."""

import numpy as np
import pytest

from nodeforge.core.threads import Threads
from nodeforge.doom.bsp.efforts import EFFORTS
from nodeforge.doom.bsp.graft import grafted
from nodeforge.doom.bsp.steering import guide_to
from nodeforge.doom.checks.segs import measure_fit, uncovered_sides
from nodeforge.doom.pipeline.derive import derive_tree, regrown
from tests.support.random_maps import mesh


def leaves_of(tree):
    """Return each subsector's segs in order, by the partitions and turns that lead to it."""
    segs = np.column_stack(tree.segs).tolist()
    partitions = tree.partitions().tolist()
    children = tree.children().tolist()

    leaves = {}
    waiting = [(len(children) - 1, ())]
    for child, path in waiting:
        if child < 0:
            leaves[~child] = (path, segs[tree.starts[~child] : tree.starts[~child + 1]])
        else:
            turns = enumerate(children[child])
            waiting += [(each, (*path, partitions[child], turn)) for turn, each in turns]
    return leaves


@pytest.mark.parametrize("seed", range(6))
def test_goals_keep_their_paths_and_their_segs_in_order(seed):
    level = mesh(seed, 10).level()
    old = derive_tree(level, EFFORTS["best"]).exact
    goals = np.unique(np.random.default_rng(seed).integers(old.subsector_count, size=3))
    guide = guide_to(old, goals.astype(np.int32), lends_segs=True)
    guided = regrown(level, derive_tree(level, EFFORTS["fast"]), guide, Threads())

    tree = grafted(level.lines, guided, old, guide)
    before = leaves_of(old)
    after = list(leaves_of(tree).values())
    assert all(before[goal] in after for goal in goals.tolist())
    assert not all(leaf in after for leaf in before.values())
    assert len(after) == tree.subsector_count == len(tree.nodes.x) + 1
    assert not uncovered_sides(level, measure_fit(level, tree)).any()
