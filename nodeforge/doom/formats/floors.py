"""N64 Hexen's FLOORnn lump. docs/formats.md lists what is assumed about it."""

import re

import numpy as np

from nodeforge.core.arrays import Indices, Wide, starts_of
from nodeforge.errors import LimitError, MapError

_MAX_WORD = 0xFFFF
_CORNERS = 3


def floor_lump_name(map_name: str) -> str:
    """Return the name of a map's lump of triangles, such as FLOOR07 for MAP07."""
    numbered = re.fullmatch(r"MAP([0-9]{2,3})", map_name)
    if not numbered:
        raise MapError(
            "only a map named MAPnn has a FLOORnn lump. Rename it, or drop --floors.",
            "floors-map-name",
        )
    return f"FLOOR{numbered[1]}"


def write_floors(sectors: Wide, vertices: Indices, sector_count: int) -> bytes:
    """Return the lump, given each triangle's sector and three vertices, in order of sector."""
    counts = np.bincount(sectors, minlength=sector_count)
    if max(counts.max(), vertices.max(initial=0)) > _MAX_WORD:
        raise LimitError(
            "FLOORnn holds 65,535 vertices, and as many triangles a sector.", "floors-too-large"
        )

    # Put each sector's count of triangles in front of its triangles.
    first_triangles = starts_of(counts)[:-1]
    words = np.insert(vertices.ravel(), _CORNERS * first_triangles, counts)
    return words.astype("<u2").tobytes()
