"""The malformed GL V5 that ZDBSP 1.19 writes. No engine reads it, but its tree can be recovered.

Its segs have a 32-bit linedef and two bytes of padding. Its nodes are right, but their lump is
sized as if each took 40 bytes.
"""

import numpy as np

from nodeforge.doom.formats.maps import MapLumps, with_built
from nodeforge.doom.formats.node_formats import NODE_FORMATS
from nodeforge.doom.formats.records import records

_WIDE_SEG = np.dtype(
    [
        ("v1", "<u4"),
        ("v2", "<u4"),
        ("line", "<u4"),
        ("side", "<u2"),
        ("_", "V2"),
        ("partner", "<u4"),
    ]
)


def with_v5_mended(source: MapLumps) -> MapLumps:
    """Return the map with such lumps put right. A map with proper V5 comes back as it is."""
    layout = NODE_FORMATS["v5"]
    subsectors = records(source.data("GL_SSECT"), layout.subsector)
    seg_count = int(subsectors["count"].sum(dtype=np.int64))
    if not seg_count or len(source.data("GL_SEGS")) != seg_count * _WIDE_SEG.itemsize:
        return source

    wide_segs = records(source.data("GL_SEGS"), _WIDE_SEG)
    segs = np.zeros(seg_count, layout.seg)
    for field in layout.seg.names or ():
        segs[field] = wide_segs[field]

    nodes = source.data("GL_NODES")[: (len(subsectors) - 1) * layout.node.itemsize]
    return with_built(source, {"GL_SEGS": segs.tobytes(), "GL_NODES": nodes})
