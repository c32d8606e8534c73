"""The flats, textures and flags of a Doom- or Hexen-format map, which a `Level` leaves out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Flags, Indices, Wide
from nodeforge.doom.formats.map_records import MAP_FORMATS
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.records import records

# Heights and flats are the floor's, then the ceiling's.
_SECTOR = np.dtype([("heights", "<i2", 2), ("flats", "S8", 2), ("light", "<i2"), ("rest", "V4")])
_FLOOR, _CEILING = range(2)
_SKIES = (b"F_SKY1", b"F_SKY", b"F_SKY001")

# A plane's number packs its flat, height and light, far enough apart never to meet.
_FLAT_SHIFT = 40
_HEIGHT_SHIFT = 20
_SKY_PLANE = 1 << 62  # every sky is one plane, whatever its height and light


class Looks(NamedTuple):
    heights: Indices  # by sector: floor and ceiling
    planes: Wide  # the same shape; equal where height, flat and light all are
    sky: Flags  # by sector: the ceiling is sky
    middle: Flags  # by side: it has a middle texture
    floor_flats: Indices  # by sector; equal where the names are
    line_flags: Indices


def read_looks(source: MapLumps) -> Looks:
    """Read what decides what is drawn, and how many visplanes and drawsegs a view takes."""
    linedefs = records(source.data("LINEDEFS"), MAP_FORMATS[source.format].linedef)
    sectors = records(source.data("SECTORS"), _SECTOR)
    heights = sectors["heights"].astype(np.int32)

    flat_names = np.char.upper(_without_junk(sectors["flats"]))
    _, flat_numbers = np.unique(flat_names, return_inverse=True)
    flat_numbers = flat_numbers.reshape(flat_names.shape)
    is_sky = np.isin(flat_names, _SKIES)

    planes = flat_numbers << _FLAT_SHIFT
    planes += heights.astype(np.int64) << _HEIGHT_SHIFT
    planes += sectors["light"][:, np.newaxis]

    return Looks(
        heights=heights,
        planes=np.where(is_sky, _SKY_PLANE, planes),
        sky=is_sky[:, _CEILING].copy(),
        middle=_has_middle_texture(source),
        floor_flats=flat_numbers[:, _FLOOR].astype(np.int32),
        line_flags=linedefs["flags"].astype(np.int32),
    )


def with_heights(looks: Looks, heights: Indices) -> Looks:
    """Return how the map looks once its floors and ceilings have moved to these heights."""
    moved = (heights - looks.heights).astype(np.int64) << _HEIGHT_SHIFT
    planes = np.where(looks.planes == _SKY_PLANE, _SKY_PLANE, looks.planes + moved)
    return looks._replace(heights=heights, planes=planes)


def _without_junk(names: NDArray[np.bytes_]) -> NDArray[np.bytes_]:
    """End each name at its first NUL, as engines do. Many editors left old bytes after it."""
    letters = names.copy().view(np.uint8).reshape(*names.shape, names.itemsize)
    letters[np.logical_or.accumulate(letters == 0, axis=-1)] = 0
    return letters.view(names.dtype).reshape(names.shape)


def _has_middle_texture(source: MapLumps) -> Flags:
    """Flag each side, by side number, whose sidedef has a middle texture."""
    layout = MAP_FORMATS[source.format]
    sidedefs = records(source.data("SIDEDEFS"), layout.sidedef)
    linedefs = records(source.data("LINEDEFS"), layout.linedef)
    side_sidedefs = np.column_stack([linedefs["front"], linedefs["back"]]).ravel().astype(np.int64)

    # Every sidedef that does not exist reads the spare last entry.
    textured = np.append(sidedefs["middle"] != b"-", False)
    return textured[np.minimum(side_sidedefs, len(sidedefs))]
