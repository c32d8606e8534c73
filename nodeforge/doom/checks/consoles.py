"""What a console can load."""

import numpy as np

from nodeforge.core.wording import listed
from nodeforge.doom.formats.leafs import read_leafs
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import LEAF_EDGES, PSX_LUMP_BYTES
from nodeforge.doom.model.lump import TEN_LUMPS
from nodeforge.doom.model.units import place
from nodeforge.errors import LumpError


def past_console(source: MapLumps, level: Level, walls: StoredTree) -> list[str]:
    """Name each limit that is passed, apart from those that vanilla has too."""
    passed = [
        f"{name} has {len(source.data(name)):,} bytes, and the PSX loads {PSX_LUMP_BYTES:,}"
        for name in (*TEN_LUMPS[:8], "LEAFS")
        if source.format == "psx" and len(source.data(name)) > PSX_LUMP_BYTES
    ]
    try:
        leaves = read_leafs(source, level, walls).tree
    except LumpError as error:
        return [*passed, str(error).rstrip(".")]
    most = LEAF_EDGES[source.format]
    crowded = np.flatnonzero(np.diff(leaves.starts) > most)
    if len(crowded):
        seg = leaves.starts[crowded[0]]
        where = place(leaves.segs.x1[seg], leaves.segs.y1[seg])
        passed.append(f"{listed('subsector', crowded)}, at {where}: more than {most} edges")
    return passed
