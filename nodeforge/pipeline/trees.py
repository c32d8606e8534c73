"""One search for partitions, and the tree in each form that a format may ask for."""

from nodeforge.bsp.build import build_tree
from nodeforge.bsp.partitions import fit_partitions
from nodeforge.bsp.rounding import round_along_lines
from nodeforge.formats.node_formats import NodeFormat
from nodeforge.model.cached import cached
from nodeforge.model.level import Level
from nodeforge.model.tree import Boxes, Tree


class Trees:
    def __init__(self, level: Level) -> None:
        self.level = level

    @cached
    def exact(self) -> Tree:
        return build_tree(self.level)

    def stored_as(self, layout: NodeFormat) -> tuple[Tree, Boxes]:
        """Return the tree with just the numbers that the format will hold."""
        tree = self.exact
        if layout.whole_vertices:
            tree = round_along_lines(self.level.lines, tree)
        boxes = tree.boxes()
        return fit_partitions(tree, boxes, layout.whole_partitions), boxes
