"""What vanilla's renderer needs to know of a Doom- or Hexen-format map, beyond its lines."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Indices, Wide
from nodeforge.doom.formats.binary import MAP_FORMATS, records
from nodeforge.doom.formats.maps import MapLumps

_SECTOR = np.dtype([("heights", "<i2", 2), ("flats", "S8", 2), ("light", "<i2"), ("rest", "V4")])
_SKIES = (b"F_SKY1", b"F_SKY", b"F_SKY001")


class Looks(NamedTuple):
    heights: Indices  # by sector: floor and ceiling
    planes: Wide  # the same shape; equal where height, flat and light all are
    sky: Flags
    middle: Flags  # by side: it has a middle texture


def read_looks(source: MapLumps) -> Looks:
    layout, sectors = MAP_FORMATS[source.format], records(source.data("SECTORS"), _SECTOR)
    names, heights = np.char.upper(sectors["flats"]), sectors["heights"].astype(np.int32)
    flats, sky = np.unique(names, return_inverse=True)[1].reshape(-1, 2), np.isin(names, _SKIES)
    planes = (flats << 40) + (heights.astype(np.int64) << 20) + sectors["light"][:, None]
    textured = np.append(records(source.data("SIDEDEFS"), layout.sidedef)["middle"] != b"-", False)
    linedefs = records(source.data("LINEDEFS"), layout.linedef)
    sides = np.column_stack([linedefs["front"], linedefs["back"]]).ravel().astype(np.int64)
    middle = textured[np.minimum(sides, len(textured) - 1)]
    return Looks(heights, np.where(sky, 1 << 62, planes), sky[:, 1].copy(), middle)
