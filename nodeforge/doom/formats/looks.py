"""The flats, textures and flags of a Doom- or Hexen-format map, which a `Level` leaves out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Flags, Indices, Wide, take
from nodeforge.doom.formats.map_records import MAP_FORMATS
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.records import records
from nodeforge.doom.model.level import Level

FLOOR, CEILING = range(2)
"""A sector's two surfaces: the columns of `Looks.heights` and `Looks.planes`."""

_SECTOR = np.dtype([("heights", "<i2", 2), ("flats", "S8", 2), ("light", "<i2"), ("rest", "V4")])
_SIDEDEF = np.dtype([("offsets", "V4"), ("textures", "S8", 3), ("sector", "V2")])
_SKIES = (b"F_SKY1", b"F_SKY", b"F_SKY001")

# The first texture of each game has the number 0, which stands for none.
_UNDRAWN = (b"AASHITTY", b"AASTINKY")

_DOOR_LIP = 4  # an open door stops this far below the lowest ceiling beside it
_TIMED_DOOR = 14  # a sector special

# A plane's number packs its flat, height and light, far enough apart never to meet.
_FLAT_SHIFT = 40
_HEIGHT_SHIFT = 20
_SKY_PLANE = 1 << 62  # every sky is one plane, whatever its height and light


class Looks(NamedTuple):
    heights: Indices  # by sector: floor and ceiling
    planes: Wide  # the same shape; equal where height, flat and light all are
    sky: Flags  # by sector: the ceiling is sky
    lights: Indices  # by sector
    upper: Flags  # by side: it has that texture
    lower: Flags
    middle: Flags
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

    upper, lower, middle = _has_textures(source)
    return Looks(
        heights=heights,
        planes=np.where(is_sky, _SKY_PLANE, planes),
        sky=is_sky[:, CEILING].copy(),
        lights=sectors["light"].astype(np.int32),
        upper=upper,
        lower=lower,
        middle=middle,
        floor_flats=flat_numbers[:, FLOOR].astype(np.int32),
        line_flags=linedefs["flags"].astype(np.int32),
    )


def with_doors_open(level: Level, looks: Looks) -> Looks:
    """Open every shut sector that something can move: by its ceiling, or else by its floor."""
    lines = level.lines
    sectors = level.sectors
    moves = np.append((sectors.tag != 0) | (sectors.special == _TIMED_DOOR), False)
    moves[lines.back[level.actions.special != 0]] = True
    is_door = moves[:-1] & sectors.shut

    # Look at the open neighbours alone, so that the halves of a double door open too.
    two_sided = take(lines, (lines.front != NONE) & (lines.back != NONE))
    own = np.append(two_sided.front, two_sided.back)
    other = np.append(two_sided.back, two_sided.front)
    counts = is_door[own] & ~sectors.shut[other]
    lowest = np.full_like(looks.heights, np.iinfo(np.int32).max)
    np.minimum.at(lowest, own[counts], looks.heights[other[counts]])

    heights = looks.heights.copy()
    opens = np.isin(np.arange(level.sector_count), own[counts])
    rises = opens & (lowest[:, CEILING] - _DOOR_LIP > heights[:, FLOOR])
    heights[rises, CEILING] = lowest[rises, CEILING] - _DOOR_LIP
    heights[opens & ~rises, FLOOR] = np.minimum(lowest, heights)[opens & ~rises, FLOOR]
    return _with_heights(looks, heights)


def _with_heights(looks: Looks, heights: Indices) -> Looks:
    """Return how the map looks once its floors and ceilings have moved to these heights."""
    moved = (heights - looks.heights).astype(np.int64) << _HEIGHT_SHIFT
    planes = np.where(looks.planes == _SKY_PLANE, _SKY_PLANE, looks.planes + moved)
    return looks._replace(heights=heights, planes=planes)


def _without_junk(names: NDArray[np.bytes_]) -> NDArray[np.bytes_]:
    """End each name at its first NUL, as engines do. Many editors left old bytes after it."""
    letters = names.copy().view(np.uint8).reshape(*names.shape, names.itemsize)
    letters[np.logical_or.accumulate(letters == 0, axis=-1)] = 0
    return letters.view(names.dtype).reshape(names.shape)


def _has_textures(source: MapLumps) -> tuple[Flags, Flags, Flags]:
    """Flag each side, by side number, that has an upper, a lower and a middle texture."""
    linedefs = records(source.data("LINEDEFS"), MAP_FORMATS[source.format].linedef)
    side_sidedefs = np.column_stack([linedefs["front"], linedefs["back"]]).ravel().astype(np.int64)

    # Every sidedef that does not exist reads a spare last row.
    names = records(source.data("SIDEDEFS"), _SIDEDEF)["textures"]
    names = np.concatenate([names, np.full((1, 3), b"-", names.dtype)])
    rows = np.minimum(side_sidedefs, len(names) - 1)

    upper, lower, middle = (names.astype("S1") != b"-").T
    for name in _UNDRAWN:
        upper &= names[:, 0] != name
        lower &= names[:, 1] != name
    return upper[rows], lower[rows], middle[rows]
