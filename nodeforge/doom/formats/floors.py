"""N64 Hexen's FLOORnn lump. docs/formats.md lists what is assumed about it."""

import re

import numpy as np

from nodeforge.core.arrays import Indices, Wide, starts_of
from nodeforge.errors import LimitError, MapError


def floor_lump_name(map_name: str) -> str:
    if not (numbered := re.fullmatch(r"MAP([0-9]{2,3})", map_name)):
        raise MapError("only a map named MAPnn has a FLOORnn lump. Rename it, or drop --floors.")
    return f"FLOOR{numbered[1]}"


def write_floors(sectors: Wide, vertices: Indices, sector_count: int) -> bytes:
    counts = np.bincount(sectors, minlength=sector_count)
    if max(counts.max(), vertices.max(initial=0)) > 0xFFFF:
        raise LimitError("FLOORnn holds 65,535 vertices, and as many triangles a sector.")
    return np.insert(vertices.ravel(), 3 * starts_of(counts)[:-1], counts).astype("<u2").tobytes()
