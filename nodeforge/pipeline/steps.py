"""The stages one at a time, for a program that has its geometry in memory."""

from nodeforge.blockmap import build as blockmaps
from nodeforge.model.blockmap import Blockmap
from nodeforge.model.level import Level
from nodeforge.model.tree import Tree
from nodeforge.options import Options
from nodeforge.pipeline.trees import Trees


def build_tree(level: Level, *, closed: bool = False) -> Tree:
    """Build the level's BSP tree, with split vertices exact to 1/65536 of a unit.

    With `closed`, minisegs make each subsector a clockwise loop, and segs have partners.
    """
    trees = Trees(level, Options(), [])
    return trees.closed if closed else trees.exact


def build_blockmap(level: Level) -> Blockmap:
    """List every line in each 128-unit block that it touches."""
    return blockmaps.build_blockmap(level)
