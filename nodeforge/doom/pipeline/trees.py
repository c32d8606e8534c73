"""One search for partitions, and the tree in each form that a format may ask for."""

from dataclasses import dataclass, replace

import numpy as np

from nodeforge.core.arrays import Flags
from nodeforge.core.cached import cached
from nodeforge.core.threads import Threads
from nodeforge.doom.bsp.build import build_tree
from nodeforge.doom.bsp.close import close_tree
from nodeforge.doom.bsp.deadlines import Deadlines
from nodeforge.doom.bsp.efforts import EFFORTS, Tuning
from nodeforge.doom.bsp.guards import guards_for, is_cut
from nodeforge.doom.bsp.partitions import fit_partitions
from nodeforge.doom.bsp.polyobjects import with_polyobjects_parted
from nodeforge.doom.bsp.rounding import round_along_lines, round_outlines
from nodeforge.doom.bsp.self_referencing import settle_self_referencing
from nodeforge.doom.bsp.steering import NO_GUIDE, Guide, Steering
from nodeforge.doom.formats.node_formats import NodeFormat
from nodeforge.doom.model.effects import UNSPLIT
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import LEAF_EDGES
from nodeforge.doom.model.polyobjects import Polyobject, find_polyobjects, shared_subsectors
from nodeforge.doom.model.tree import Boxes, Tree


def tuning_for(effort: str, map_format: str) -> Tuning:
    """Return the settings of the search for a map."""
    # Half of a console leaf's edges are left for minisegs and for the neighbours' corners.
    return EFFORTS[effort]._replace(max_leaf=LEAF_EDGES.get(map_format, 0) // 2)


@dataclass(frozen=True, eq=False)
class Trees:
    """A level's tree in all its forms. Each is computed once, when it is first asked for."""

    level: Level
    threads: Threads
    tuning: Tuning = EFFORTS["normal"]
    polyobject_numbering: str = "auto"
    guide: Guide | None = None  # partitions for the search to follow
    deadlines: Deadlines | None = None  # if an earlier search has found those that serve
    edited: Tree | None = None  # stands in for what the search would find
    unseen_sides: Flags | None = None  # those that `--trim segs` leaves without segs

    @cached
    def _found_polyobjects(self) -> tuple[list[Polyobject], list[str]]:
        return find_polyobjects(self.level, self.polyobject_numbering)

    @property
    def polyobjects(self) -> list[Polyobject]:
        polyobjects, _ = self._found_polyobjects
        return polyobjects

    @cached
    def _searched(self) -> tuple[Tree, Deadlines]:
        return settle_self_referencing(self.level, self._search, self.deadlines)

    @property
    def exact(self) -> Tree:
        """The tree without minisegs, and with splits exact to 1/65536."""
        if self.edited:
            return self.edited

        tree, _ = self._searched
        return tree

    def guided_by(self, guide: Guide) -> "Trees":
        """Set up another search, like this one but for following a guide."""
        deadlines = self.deadlines
        if deadlines is None:
            _, deadlines = self._searched
        return replace(self, guide=guide, deadlines=deadlines, edited=None)

    def _search(self, deadlines: Deadlines) -> Tree:
        polyobjects = self.polyobjects

        guards = None
        if polyobjects or self.level.effects:
            marked_lines = np.flatnonzero(self.level.lines_with(UNSPLIT))
            moving_lines = [polyobject.lines for polyobject in polyobjects]
            areas = [polyobject.area for polyobject in polyobjects]
            unsplit_lines = np.concatenate([marked_lines, *moving_lines])
            guards = guards_for(self.level.lines, unsplit_lines, areas)

        steering = Steering(self.guide or NO_GUIDE, deadlines)
        tree = build_tree(self.level, guards, self.tuning, self.threads, steering)
        return with_polyobjects_parted(self.level, tree, polyobjects)

    @cached
    def closed(self) -> Tree:
        """The same tree, with minisegs that make each subsector a loop."""
        return close_tree(self.level, self.exact)

    def polyobject_warnings(self) -> list[str]:
        """Name the polyobjects that could not be found, or that have no subsector of their own."""
        polyobjects, warnings = self._found_polyobjects
        cut = [
            f"a partition has to cut the area of polyobject {polyobject.number}, so it may be "
            "drawn in the wrong order. Give it a convex sector of its own."
            for polyobject in polyobjects
            if is_cut(self.exact, polyobject.area)
        ]
        together = [
            f"polyobjects {shared.one.number} and {shared.other.number} share a subsector, which "
            "stops Hexen and DSDA-Doom. Move their start spots apart."
            for shared in shared_subsectors(self.exact, polyobjects)
        ]
        return warnings + cut + together

    def stored_as(self, layout: NodeFormat) -> tuple[Tree, Boxes]:
        """Return the tree with just the numbers that the format will hold, and its boxes."""
        tree = self.closed if layout.closed else self.exact

        if layout.whole_vertices and layout.closed:
            tree = round_outlines(tree)
        elif layout.whole_vertices:
            tree = round_along_lines(self.level.lines, tree)

        return fit_partitions(tree, layout.whole_partitions)

    def trimmed(self, tree: Tree, boxes: Boxes) -> tuple[Tree, Boxes]:
        """Take the segs of the unseen sides out of a stored tree that has no minisegs."""
        if self.unseen_sides is None:
            return tree, boxes

        from nodeforge.doom.bsp.unseen import without_unseen_segs  # few builds trim

        # An engine finds a polyobject by its segs, and each needs the leaf that it was given.
        unseen = self.unseen_sides.reshape(-1, 2).copy()
        for polyobject in self.polyobjects:
            unseen[polyobject.lines] = False
        return without_unseen_segs(self.level, tree, boxes, unseen.ravel(), not self.polyobjects)
