"""Making a new tree give the sectors that the old one gave.

Two remedies are tried, the gentler first:

1. A thing that stands exactly on a diagonal partition goes to its back. Turning the partition
   round moves that thing and nothing else.
2. Otherwise the search is guided down the old tree's own partitions, as far as the subsector
   that held the probe. What it finds there has the same segs, so it can take the same sector.
   The rest of the tree is still new.
"""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, take
from nodeforge.core.threads import Threads
from nodeforge.doom.bsp.steering import guide_to
from nodeforge.doom.bsp.surgery import with_first_segs, with_partitions_reversed
from nodeforge.doom.formats.node_formats import CONSOLE, LEAFS, NodeFormat
from nodeforge.doom.model.locate import nodes_under
from nodeforge.doom.pipeline.derive import Derived, derive_tree
from nodeforge.doom.pipeline.encode_trees import encode_nodes, rounded_for
from nodeforge.doom.pipeline.goals import Made, TreeAttempt
from nodeforge.doom.play.places import Answers, play_differently, play_probes
from nodeforge.doom.play.state import MapState

_MAX_GUIDES = 6
"""A guide changes the rest of the tree too, so other probes may then need guiding to."""

_MAX_SETTLING = 4


def follow_old_tree(
    old: MapState, made: Made, attempt: TreeAttempt, threads: Threads
) -> Made | None:
    """Give a tree the old answers, in such a way that building again changes nothing.

    The next build will take this one's result for the old tree. So do that now, until the result
    is one that leads to itself. Return None if none is found.
    """
    assert old.tree and made.derived and made.layout
    probes = play_probes(old.level)
    answers = Answers(old.level, probes, old.tree.tree, old.source.format, old.tree.format)

    previous = None
    for _ in range(_MAX_SETTLING):
        derived, is_guided = _with_answers(old, made.derived, made.layout, answers, threads)
        if derived is None:
            return None
        mended = encode_nodes(old, derived, attempt)

        # Without a guide, only the answers were used, and those stay as they are.
        if mended.error or not is_guided or (previous and previous.lumps == mended.lumps):
            return mended

        written = old.with_lumps(mended.lumps).tree
        assert written
        answers = answers.of(written.tree, written.format)
        previous = mended
    return None


def _with_answers(
    old: MapState, derived: Derived, layout: NodeFormat, wanted: Answers, threads: Threads
) -> tuple[Derived | None, bool]:
    """Return a tree that agrees with `wanted` at every probe, and whether it took a guide."""
    guided = np.zeros(len(wanted.sectors), np.bool_)
    for _ in range(1 + _MAX_GUIDES):
        new = _answers_of(derived, layout, wanted)
        wrong = wanted.differ_from(new)
        if not wrong.any():
            return derived, bool(guided.any())

        turned = _with_partitions_turned(derived, new, wrong)
        still_wrong = wanted.differ_from(_answers_of(turned, layout, wanted))
        if not still_wrong.any():
            return turned, bool(guided.any())

        # Two things on one partition may want it turned opposite ways, so guide to both.
        more = (wrong | still_wrong) & ~guided
        if not more.any():
            break
        guided |= more

        guide = guide_to(wanted.tree, wanted.subsectors[guided])
        numbering = old.polyobject_numbering
        derived = derive_tree(
            old.level, derived.tuning, threads, numbering, guide, derived.deadlines
        )
        derived = _with_old_sectors(derived, layout, wanted, guided)
    return None, True


def _answers_of(derived: Derived, layout: NodeFormat, old: Answers) -> Answers:
    stored, _ = rounded_for(old.level, derived, LEAFS if layout is CONSOLE else layout)
    return old.of(stored, layout)


def _with_partitions_turned(derived: Derived, new: Answers, wrong: Flags) -> Derived:
    """Turn round the partitions that the wrong probes stand on."""
    nodes = nodes_under(new.tree, take(new.probes.points, wrong), new.arithmetic)
    to_turn = np.isin(np.arange(len(new.tree.nodes.x)), nodes)
    return derived._replace(exact=with_partitions_reversed(derived.exact, to_turn), closed=None)


def _with_old_sectors(derived: Derived, layout: NodeFormat, old: Answers, guided: Flags) -> Derived:
    """Give the subsectors at the ends of the guide their old sectors."""
    tree = derived.exact

    # A subsector under the guide lies within one old subsector, so its probes all agree.
    new = _answers_of(derived, layout, old)
    under_guide = np.isin(old.subsectors, old.subsectors[guided])
    wrong = under_guide & old.differ_from(new)
    wanted: Indices = np.full(tree.subsector_count, NONE, np.int32)
    wanted[new.subsectors[wrong]] = old.sectors[wrong]

    level = old.level
    wanted_by_seg = wanted[tree.owners]
    plays_as_wanted = ~play_differently(
        level.sectors, level.side_sectors[tree.segs.side], wanted_by_seg
    )
    exact = with_first_segs(tree, plays_as_wanted & (wanted_by_seg != NONE))
    return derived._replace(exact=exact, closed=None)
