"""What stops an engine from loading a map. `check` reports it, and `--repair` mends it.

The readers in `formats` refuse a lump whose indices lead astray. This module adds the trees that
can be read, but at which an engine stops with an error all the same.
"""

from collections.abc import Iterable

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices
from nodeforge.core.findings import Description, Kind, finding, findings
from nodeforge.core.jit import kernel
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.positions import about_subsector, seg_position
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import MAGIC_SIZE, MAGICS, NodeFormat
from nodeforge.doom.formats.read_nodes import StoredTree, read_tree
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.play.verdict import as_flaw
from nodeforge.errors import LumpError
from nodeforge.reports import Finding

UNLOADABLE = {kinds.UNREADABLE.code, kinds.CONSOLE.code}
"""No engine loads a map with one of these findings."""

DAMAGED_NODES = {
    kinds.BAD_NODES.code,
    kinds.FALSE_MAGIC.code,
    kinds.SEG_SIDE.code,
    kinds.SUBSECTOR_EMPTY.code,
}
"""With one of these, only an engine that builds its own nodes is sure to."""


def stops_loading(found: Iterable[Finding]) -> list[Finding]:
    """Pick out the findings that stop an engine from loading the map."""
    stops_some = (kinds.LUMP_ORDER, kinds.NO_NODES, kinds.BAD_BLOCKMAP, kinds.LUMP_NAME)
    codes = UNLOADABLE | DAMAGED_NODES | {kind.code for kind in stops_some}
    return [each for each in found if each.code in codes]


def read_loadable_tree(source: MapLumps, level: Level, layout: NodeFormat) -> StoredTree:
    """Read the tree in this format, and raise LumpError if an engine would refuse it."""
    stored = read_tree(source, level, layout)
    refusals = tree_refusals(source, level, stored)
    if refusals:
        raise LumpError(f"{refusals[0].message}.", refusals[0].code)
    return stored


def tree_refusals(source: MapLumps, level: Level, stored: StoredTree) -> list[Finding]:
    """Find what engines refuse in a tree that can be read."""
    tree = stored.tree
    found = _false_magic(source, stored.format)
    if not _has_every_sector(level.side_sectors, tree.segs.side, tree.starts):
        found += _segs_without_sidedef(level, tree)
        found += _subsectors_without_sector(tree)
    return found


@kernel
def _has_every_sector(side_sectors: Indices, sides: Indices, starts: Indices) -> bool:
    """Tell whether each wall has a sector, and each subsector starts with a wall, as most do."""
    for side in sides:
        if side != NONE and side_sectors[side] == NONE:
            return False

    for subsector in range(len(starts) - 1):
        if starts[subsector] == starts[subsector + 1] or sides[starts[subsector]] == NONE:
            return False
    return True


def _false_magic(source: MapLumps, layout: NodeFormat) -> list[Finding]:
    first_bytes = bytes(source.data("NODES")[:MAGIC_SIZE])
    if layout.name == "regular" and first_bytes in MAGICS:
        return [finding(kinds.FALSE_MAGIC, "ports will take these nodes for extended ones")]
    return []


def _segs_without_sidedef(level: Level, tree: Tree) -> list[Finding]:
    segs = tree.segs

    def describe(seg: int) -> Description:
        line = line_of(segs.side[seg])
        return f"seg {seg} is on a missing side of linedef {line}", seg_position(segs, seg)

    sideless = (segs.side != NONE) & (level.side_sectors[segs.side] == NONE)

    # Ports give a linedef that has no front a spare sidedef, so only a back seg stops them.
    on_back = is_back(segs.side) != 0
    return [
        *findings(kinds.SEG_SIDE, sideless & on_back, describe),
        *map(as_flaw, findings(kinds.SEG_SIDE, sideless & ~on_back, describe)),
    ]


def _subsectors_without_sector(tree: Tree) -> list[Finding]:
    """Find the subsectors with no wall, from which an engine would take their sector."""
    is_empty = np.diff(tree.starts) == 0
    has_wall = np.zeros(tree.subsector_count, np.bool_)
    has_wall[tree.owners[tree.segs.side != NONE]] = True

    def report(kind: Kind, which: Flags, complaint: str) -> list[Finding]:
        return findings(kind, which, lambda subsector: about_subsector(tree, subsector, complaint))

    return [
        *report(kinds.SUBSECTOR_EMPTY, is_empty, "has no segs"),
        *report(kinds.BAD_NODES, ~has_wall & ~is_empty, "has only minisegs, and so no sector"),
    ]
