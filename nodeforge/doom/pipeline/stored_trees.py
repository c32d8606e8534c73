"""Turning a tree into lumps, in the first format that can hold it."""

from collections.abc import Sequence
from typing import NamedTuple

from nodeforge.doom.formats.maps import with_built
from nodeforge.doom.formats.node_formats import CONSOLE, NodeFormat
from nodeforge.doom.formats.read_nodes import read_tree
from nodeforge.doom.formats.write_nodes import write_tree
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.notes import NO_NOTES, Notes, notice
from nodeforge.doom.pipeline.original import NewLumps, Original
from nodeforge.doom.pipeline.trees import Trees
from nodeforge.errors import LimitError


class NodeLumps(NamedTuple):
    """What a stage made of one of a map's two trees."""

    lumps: NewLumps
    format: NodeFormat | None = None  # None if the map is left without this tree
    tree: Tree | None = None  # as engines will read it; None also for a kept GL tree
    search: Trees | None = None  # where a new tree came from; None for a kept one
    notes: Notes = NO_NOTES


def store_in_first_that_fits(
    original: Original, trees: Trees, layouts: Sequence[NodeFormat], earlier: NewLumps
) -> NodeLumps:
    """Try each format in turn. `earlier` holds the lumps that have been made so far."""
    notes = NO_NOTES
    for layout in layouts[:-1]:
        try:
            stored = _store(original, trees, layout, earlier)
        except LimitError:
            notes += notice(f"too large for {layout.label} nodes, so they are wider.")
        else:
            return stored._replace(notes=notes + stored.notes)

    stored = _store(original, trees, layouts[-1], earlier)
    return stored._replace(notes=notes + stored.notes)


def _store(original: Original, trees: Trees, layout: NodeFormat, earlier: NewLumps) -> NodeLumps:
    source = original.source
    level = original.level
    vertex_count = original.vertex_count_with(earlier)

    lumps = dict(earlier)
    notes = NO_NOTES
    if layout == CONSOLE:
        from nodeforge.doom.pipeline.console_tree import console_lumps  # few maps are for consoles

        new_lumps, notes = console_lumps(original, trees.closed, vertex_count)
        lumps |= new_lumps

        # SEGS holds the outlines' walls alone, so the tree that engines play by is read back.
        tree = read_tree(with_built(source, lumps), original.level_with(lumps), CONSOLE).tree
    else:
        # GL lumps may stand beside any main tree, so they use none of its split vertices.
        if layout.home == "gl":
            vertex_count = level.used_vertex_count
        tree, boxes = trees.stored_as(layout)
        if not layout.closed:
            tree, boxes = trees.trimmed(tree, boxes)
        lumps |= write_tree(source, level, tree, boxes, layout, vertex_count)

    if layout.whole_partitions and level.has_fractions:
        notes += notice(
            f"{layout.label} partitions are whole units, so they only come near fractional lines."
        )
    return NodeLumps(lumps, layout, tree, trees, notes)
