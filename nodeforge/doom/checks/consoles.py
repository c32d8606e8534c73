"""The limits that PSX Doom and Doom 64 have beyond vanilla's."""

import numpy as np

from nodeforge.doom.formats.leafs import read_leafs
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import CONSOLE_INDICES, LEAF_EDGES, PSX_LUMP_BYTES
from nodeforge.doom.model.lump import TEN_LUMPS
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import place
from nodeforge.errors import LumpError

_PSX_LIMITED_LUMPS = (*(name for name in TEN_LUMPS if name not in ("REJECT", "BLOCKMAP")), "LEAFS")


def past_console(source: MapLumps, level: Level, walls: StoredTree) -> list[str]:
    """Name each limit that is passed, apart from those that vanilla has too."""
    try:
        leaves = read_leafs(source, level, walls).tree
    except LumpError as error:
        return [*large_lumps(source), str(error).rstrip(".")]
    return large_lumps(source) + many_edges(leaves) + large_leaves(source, leaves)


def oversized_lumps(source: MapLumps) -> dict[str, int]:
    """Return the size of each lump that is too large for the PSX."""
    sizes = {name: len(source.data(name)) for name in _PSX_LIMITED_LUMPS if source.format == "psx"}
    return {name: size for name, size in sizes.items() if size > PSX_LUMP_BYTES}


def large_lumps(source: MapLumps) -> list[str]:
    """Describe each lump that is too large for the PSX."""
    return [
        f"{name} has {size:,} bytes, and the PSX loads {PSX_LUMP_BYTES:,}"
        for name, size in oversized_lumps(source).items()
    ]


def many_edges(leaves: Tree) -> list[str]:
    """Say if a leaf starts at an edge whose number does not fit in 16 signed bits."""
    if leaves.starts[-2] < CONSOLE_INDICES:
        return []
    return [f"LEAFS has {leaves.seg_count:,} edges, and consoles number {CONSOLE_INDICES:,}"]


def large_leaves(source: MapLumps, leaves: Tree) -> list[str]:
    """Say where the first leaf with too many edges is, and how many more there are."""
    most = LEAF_EDGES[source.format]
    crowded = np.flatnonzero(np.diff(leaves.starts) > most)
    if not len(crowded):
        return []

    seg = leaves.starts[crowded[0]]
    where = place(leaves.segs.x1[seg], leaves.segs.y1[seg])
    others = f", like {len(crowded) - 1:,} more" if len(crowded) > 1 else ""
    return [f"the leaf at {where} has more than {most} edges{others}"]
