"""What each kind of engine can load."""

from collections.abc import Mapping

from nodeforge.doom.model.level import Level

VANILLA = {
    # The DOS engine reads every index, and BLOCKMAP's offsets, as signed 16 bits.
    "linedefs": 32768,
    "sidedefs": 32768,
    "sectors": 32768,
    "vertices": 32768,
    "segs": 32768,
    "subsectors": 32767,
    "blockmap offset": 32767,
}

NEAR_MISS = 1.15
"""Up to this multiple of a limit, a longer search may still bring a map within it."""

FRAME_LIMITS = {"visplanes": 128, "drawsegs": 256}
"""What vanilla's renderer has room for in one frame."""

MAX_TABLE = 1 << 30
"""The most bytes of REJECT or GL_PVS: half of what a WAD can hold."""

CONSOLE_INDICES = 32768
LEAF_EDGES = {"psx": 20, "doom64": 32}  # the most that a console can draw of one subsector
PSX_LUMP_BYTES = 65536


def level_counts(level: Level) -> dict[str, int]:
    """Return the counts that no builder can change."""
    return {
        "linedefs": level.line_count,
        "sidedefs": level.sidedef_count,
        "sectors": level.sector_count,
    }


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
