"""Storing a tree for PSX Doom or Doom 64, within what they can load and draw."""

from nodeforge.doom.bsp.crowded import with_small_leaves
from nodeforge.doom.bsp.partitions import fit_partitions
from nodeforge.doom.checks.consoles import large_lumps, many_edges
from nodeforge.doom.formats.leafs import write_console_tree
from nodeforge.doom.formats.maps import with_built
from nodeforge.doom.formats.node_formats import LEAFS
from nodeforge.doom.model.limits import SAFE_LEAF_EDGES
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.notes import NO_NOTES, Notes, notice
from nodeforge.doom.pipeline.original import Original
from nodeforge.errors import LimitError

_LEAN = notice("leaves do not share every corner, so that the tree fits the console.")


def console_lumps(original: Original, closed: Tree, base: int) -> tuple[dict[str, bytes], Notes]:
    """Return the tree's lumps. `base` is the number of the first vertex that they may add."""
    source = original.source
    level = original.level
    most_edges = SAFE_LEAF_EDGES[source.format]

    def lumps_of(tree: Tree) -> dict[str, bytes]:
        outlines, boxes = fit_partitions(tree, LEAFS.whole_partitions)
        return write_console_tree(source, level, outlines, boxes, base)

    tree = with_small_leaves(level, closed, most_edges)
    try:
        lumps = lumps_of(tree)
        if not many_edges(tree) and not large_lumps(with_built(source, lumps)):
            return lumps, NO_NOTES
    except LimitError:
        pass  # the lean tree has fewer segs and vertices too

    return lumps_of(with_small_leaves(level, closed, most_edges, lean=True)), _LEAN
