"""Making a new tree give the sectors that the old one gave.

Two remedies are tried, the gentler first:

1. A thing that stands exactly on a diagonal partition goes to its back. Turning the partition
   round moves that thing and nothing else.
2. Otherwise the search is guided down the old tree's own partitions, as far as the subsector
   that held the probe. What it finds there has the same segs, so it can take the same sector.
   The rest of the tree is still new.
"""

from dataclasses import replace

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, take
from nodeforge.doom.bsp.steering import guide_to
from nodeforge.doom.bsp.surgery import with_first_segs, with_partitions_reversed
from nodeforge.doom.checks.play import PlayProbes, arithmetic_of, play_differently
from nodeforge.doom.formats.node_formats import CONSOLE, LEAFS, NodeFormat
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.locate import locate, nodes_under, subsector_sectors
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.trees import Trees

_MAX_GUIDES = 6
"""A guide changes the rest of the tree too, so other probes may then need guiding to."""


class Answers:
    """Where one stored tree puts the probes."""

    def __init__(
        self, level: Level, probes: PlayProbes, tree: Tree, map_format: str, layout: NodeFormat
    ) -> None:
        self.level = level
        self.probes = probes
        self.tree = tree
        self.map_format = map_format
        self.arithmetic = arithmetic_of(map_format, layout)
        self.subsectors = locate(tree, probes.points, self.arithmetic)
        self.sectors = subsector_sectors(level, tree)[self.subsectors]

    def of(self, tree: Tree, layout: NodeFormat) -> "Answers":
        """Put the same probes to another tree."""
        return Answers(self.level, self.probes, tree, self.map_format, layout)

    def differ_from(self, other: "Answers") -> Flags:
        """Flag the probes that play differently. One without a sector had no way to play."""
        differ = play_differently(self.level.sectors, self.sectors, other.sectors)
        flags: Flags = differ & (self.sectors != NONE) & (other.sectors != NONE)
        return flags


def with_old_answers(trees: Trees, layout: NodeFormat, old: Answers) -> Trees | None:
    """Return trees that agree with the old one at every probe, or None if none are found."""
    guided = np.zeros(len(old.sectors), np.bool_)
    for _ in range(1 + _MAX_GUIDES):
        new = _answers_of(trees, layout, old)
        wrong = old.differ_from(new)
        if not wrong.any():
            return trees

        turned = _with_partitions_turned(trees, new, wrong)
        still_wrong = old.differ_from(_answers_of(turned, layout, old))
        if not still_wrong.any():
            return turned

        # Two things on one partition may want it turned opposite ways, so guide to both.
        more = (wrong | still_wrong) & ~guided
        if not more.any():
            break
        guided |= more
        trees = _guided(trees, layout, old, guided)
    return None


def _answers_of(trees: Trees, layout: NodeFormat, old: Answers) -> Answers:
    stored, _ = trees.stored_as(LEAFS if layout == CONSOLE else layout)
    return old.of(stored, layout)


def _with_partitions_turned(trees: Trees, new: Answers, wrong: Flags) -> Trees:
    """Turn round the partitions that the wrong probes stand on."""
    nodes = nodes_under(new.tree, take(new.probes.points, wrong), new.arithmetic)
    to_turn = np.isin(np.arange(len(new.tree.nodes.x)), nodes)
    return replace(trees, edited=with_partitions_reversed(trees.exact, to_turn))


def _guided(trees: Trees, layout: NodeFormat, old: Answers, guided: Flags) -> Trees:
    """Search again along the old tree's paths to some probes, and give them the old sectors."""
    guide = guide_to(old.tree, old.subsectors[guided])
    trees = trees.guided_by(guide)
    tree = trees.exact

    # A subsector under the guide lies within one old subsector, so its probes all agree.
    new = _answers_of(trees, layout, old)
    under_guide = np.isin(old.subsectors, old.subsectors[guided])
    wrong = under_guide & old.differ_from(new)
    wanted: Indices = np.full(tree.subsector_count, NONE, np.int32)
    wanted[new.subsectors[wrong]] = old.sectors[wrong]

    level = trees.level
    wanted_by_seg = wanted[tree.owners]
    plays_as_wanted = ~play_differently(
        level.sectors, level.side_sectors[tree.segs.side], wanted_by_seg
    )
    return replace(trees, edited=with_first_segs(tree, plays_as_wanted & (wanted_by_seg != NONE)))
