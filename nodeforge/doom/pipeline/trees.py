"""One search for partitions, and the tree in each form that a format may ask for."""

import numpy as np

from nodeforge.core.cached import cached
from nodeforge.core.threads import Threads
from nodeforge.doom.bsp.build import build_tree
from nodeforge.doom.bsp.close import close_tree
from nodeforge.doom.bsp.efforts import EFFORTS, FEWEST_SEGS
from nodeforge.doom.bsp.guards import guards_for, is_cut
from nodeforge.doom.bsp.partitions import fit_partitions
from nodeforge.doom.bsp.rounding import round_along_lines, round_outlines
from nodeforge.doom.formats.node_formats import NodeFormat
from nodeforge.doom.model.effects import UNSPLIT
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.polyobjects import find_polyobjects
from nodeforge.doom.model.tree import Boxes, Tree
from nodeforge.options import Options


class Trees:
    def __init__(
        self,
        level: Level,
        options: Options,
        warnings: list[str],
        max_leaf: int = 0,
        threads: Threads | None = None,
    ) -> None:
        self.level, self.options, self.warnings = level, options, warnings
        self.threads = threads
        self.tuning = EFFORTS[options.effort]._replace(max_leaf=max_leaf)

    def with_fewest_segs(self) -> "Trees":
        harder = Trees(self.level, self.options, [], threads=self.threads)
        harder.tuning = FEWEST_SEGS
        return harder

    @cached
    def exact(self) -> Tree:
        polyobjects, warnings = find_polyobjects(self.level, self.options.polyobjects)
        guards = None
        if polyobjects or self.level.effects:
            marked = np.flatnonzero(self.level.lines_with(UNSPLIT))
            precious = np.concatenate([marked, *[each.lines for each in polyobjects]])
            guards = guards_for(self.level.lines, precious, [each.area for each in polyobjects])
        tree = build_tree(self.level, guards, self.tuning, self.threads)
        self.warnings += warnings + [
            f"a partition has to cut the area of polyobject {each.number}, so it may be drawn "
            "in the wrong order. Give it a convex sector of its own."
            for each in polyobjects
            if is_cut(tree, each.area)
        ]
        return tree

    @cached
    def closed(self) -> Tree:
        return close_tree(self.level, self.exact)

    def stored_as(self, layout: NodeFormat) -> tuple[Tree, Boxes]:
        """Return the tree with just the numbers that the format will hold."""
        tree = self.closed if layout.closed else self.exact
        if layout.whole_vertices:
            tree = (
                round_outlines(tree) if layout.closed else round_along_lines(self.level.lines, tree)
            )
        boxes = tree.boxes()
        return fit_partitions(tree, boxes, layout.whole_partitions), boxes
