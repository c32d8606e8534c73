"""What each kind of engine can load."""

from collections.abc import Mapping

from nodeforge.doom.model.level import Level
from nodeforge.doom.model.units import FRACTION_BITS

MAX_EXTENT = 32767
"""How far from BLOCKMAP's origin collisions work: 256 blocks. Farther, a subtraction overflows."""

SAFE_EXTENT = MAX_EXTENT - 30
"""A player tries up to 30 units at a step, so beyond this one step can pass a wall and overflow."""

EXTENTS = ("width", "height")

VANILLA = {
    # The DOS engine reads every index, and BLOCKMAP's offsets, as signed 16 bits.
    "linedefs": 32768,
    "sidedefs": 32768,
    "sectors": 32768,
    "vertices": 32768,
    "segs": 32768,
    "subsectors": 32767,
    "blockmap offset": 32767,
    "width": MAX_EXTENT,
    "height": MAX_EXTENT,
    # These are tables of a fixed size.
    "lumps": 4046,  # in a PWAD
    "scrolling lines": 64,
    "ambient sounds": 8,  # in Heretic
    "line ids": 64,  # in Hexen
    "thing ids": 200,  # in Hexen
}

NEAR_MISS = 1.15
"""Up to this multiple of a limit, a longer search may still bring a map within it."""

FRAME_LIMITS = {"visplanes": 128, "drawsegs": 256, "solidsegs": 32}
"""What vanilla's renderer has room for in one frame."""

MAX_TABLE = 1 << 30
"""The most bytes of REJECT or GL_PVS: half of what a WAD can hold."""

CONSOLE_INDICES = 32768
LEAF_EDGES = {"psx": 20, "doom64": 32}  # the most that a console can draw of one subsector
PSX_LUMP_BYTES = 65536

SAFE_LEAF_EDGES = {"psx": 17, "doom64": 32}
"""The most that a built leaf gets. The PSX clips a leaf three times, and each can add an edge."""


def level_counts(level: Level) -> dict[str, int]:
    """Return the counts that no builder can change."""
    return {
        "linedefs": level.line_count,
        "sidedefs": level.sidedef_count,
        "sectors": level.sector_count,
    }


def extent_counts(level: Level, origin: tuple[int, int] | None = None) -> dict[str, int]:
    """Return the map's width and height in units, from BLOCKMAP's origin if that is farther out."""
    west, south, east, north = (edge >> FRACTION_BITS for edge in level.bounds)
    if origin is not None:
        west = min(west, origin[0])
        south = min(south, origin[1])
    return {"width": east - west, "height": north - south}


def past_vanilla(counts: Mapping[str, int]) -> list[str]:
    """Name each of vanilla's limits that the counts pass."""
    return [
        f"{name} {count:,} > {VANILLA[name]:,}"
        for name, count in counts.items()
        if count > VANILLA[name]
    ]


def reject_size(sector_count: int) -> int:
    """Return the bytes of a table with one bit for each ordered pair."""
    return (sector_count * sector_count + 7) // 8
