"""The records of the binary map formats, and telling from a map's bytes which it has.

Each format is a row of record layouts, naming only the fields we need. A lump such as BEHAVIOR or
LEAFS names the format, but a map that has not been built may lack it. A build cuts old split
vertices from VERTEXES, so reading a map in the wrong format would cut the map's own.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nodeforge.core.arrays import Buffer
from nodeforge.doom.formats import node_records
from nodeforge.doom.formats.records import Layout, records

NO_SIDEDEF = 0xFFFF

_FLAT_OFFSET = 4  # of the floor's name, in a sector's record
_NAMED_SHARE = 0.9  # of the floors that have a name in any Doom map, with room for damage

LumpData = Callable[[str], Buffer]
"""Gives the bytes of a map's lump by its name."""


class MapFormat(NamedTuple):
    vertex: Layout
    linedef: Layout
    sidedef: Layout
    sector: Layout
    thing: Layout


def _layout(size: int, **fields: tuple[str, int]) -> Layout:
    """Make a record of `size` bytes from each field's type code and byte offset."""
    spec: Any = {
        "names": list(fields),
        "formats": [code for code, _ in fields.values()],
        "offsets": [offset for _, offset in fields.values()],
        "itemsize": size,
    }
    layout: Layout = np.dtype(spec)
    return layout


def _u16(offset: int) -> tuple[str, int]:
    return "<u2", offset


def _i16(offset: int) -> tuple[str, int]:
    return "<i2", offset


_ENDS = {"v1": _u16(0), "v2": _u16(2)}
_HEIGHTS = {"floor": _i16(0), "ceiling": _i16(2)}

# These sidedefs give their textures by number, and so are shorter.
_NUMBERED_SIDEDEF = _layout(12, sector=_u16(10))

_DOOM = MapFormat(
    vertex=node_records.WHOLE_VERTEX.dtype,
    linedef=_layout(
        14, **_ENDS, flags=_u16(4), special=_u16(6), tag=_u16(8), front=_u16(10), back=_u16(12)
    ),
    # The lower texture's name is read as one number, which is quicker to compare.
    sidedef=_layout(30, lower=("<u8", 12), middle=("S1", 20), sector=_u16(28)),
    sector=_layout(26, **_HEIGHTS, special=_u16(22), tag=_u16(24)),
    thing=_layout(10, x=_i16(0), y=_i16(2), angle=_i16(4), type=_u16(6)),
)
_HEXEN = _DOOM._replace(
    linedef=_layout(
        16,
        **_ENDS,
        flags=_u16(4),
        special=("u1", 6),
        arg0=("u1", 7),
        arg1=("u1", 8),
        args=("5u1", 7),  # all five arguments, the two above among them
        front=_u16(12),
        back=_u16(14),
    ),
    thing=_layout(20, x=_i16(2), y=_i16(4), angle=_i16(8), type=_u16(10)),
)
_PSX = _DOOM._replace(
    vertex=node_records.FIXED_VERTEX.dtype, sector=_layout(28, **_HEIGHTS, special=_u16(22))
)
_PSX_FINAL = _PSX._replace(
    sidedef=_NUMBERED_SIDEDEF, sector=_layout(16, **_HEIGHTS, special=_u16(10))
)
_DOOM64 = MapFormat(
    vertex=node_records.FIXED_VERTEX.dtype,
    linedef=_layout(
        16,
        **_ENDS,
        doom64_flags=("<i4", 4),
        special=_u16(8),
        tag=_u16(10),
        front=_u16(12),
        back=_u16(14),
    ),
    sidedef=_NUMBERED_SIDEDEF,
    sector=_layout(24, **_HEIGHTS, special=_u16(18)),
    thing=_layout(14, x=_i16(0), y=_i16(2), angle=_i16(6), type=_u16(8)),
)

MAP_FORMATS = {
    "doom": _DOOM,
    "hexen": _HEXEN,
    "psx": _PSX,
    "psx-final": _PSX_FINAL,
    "doom64": _DOOM64,
}


def psx_layout(data: LumpData) -> MapFormat:
    """Return Doom's or Final Doom's records on the PSX, whichever fit better."""
    return min(_PSX, _PSX_FINAL, key=lambda layout: _misfit(data, layout))


def has_psx_records(data: LumpData) -> bool:
    """Tell whether a map with only Doom's lumps reads better as a PSX map."""
    # The two have the same linedefs, but the PSX's vertices take twice the room.
    linedefs = records(data("LINEDEFS"), _DOOM.linedef)
    room = len(data("VERTEXES")) // _PSX.vertex.itemsize
    if not len(linedefs) or linedefs["v2"].max() >= room or linedefs["v1"].max() >= room:
        return False

    psx_faults, _ = _misfit(data, psx_layout(data))
    doom_faults, _ = _misfit(data, _DOOM)
    return psx_faults < doom_faults + _oddities_as_doom(data, room)


def _oddities_as_doom(data: LumpData, vertex_count: int) -> int:
    """Count the signs of a PSX map whose lumps happen to have sizes that suit Doom too."""
    # Doom takes the fraction of each PSX coordinate for an x, and most fractions are 0.
    x = records(data("VERTEXES"), _DOOM.vertex)["x"][:vertex_count]
    lies_on_one_line = not x.any()

    # Records of the wrong length drift away from the flats' names.
    first_letters = np.frombuffer(data("SECTORS"), np.uint8)[_FLAT_OFFSET :: _DOOM.sector.itemsize]
    is_text = (first_letters > ord(" ")) & (first_letters <= ord("~"))
    lacks_names = is_text.sum() < _NAMED_SHARE * len(is_text)
    return int(lies_on_one_line) + int(lacks_names)


def _misfit(data: LumpData, layout: MapFormat) -> tuple[int, int]:
    """Measure how badly the layouts fit: first by faults, then by sidedefs too many or few."""
    side_sectors = records(data("SIDEDEFS"), layout.sidedef)["sector"]
    sidedef_count, spare_sidedef_bytes = divmod(len(data("SIDEDEFS")), layout.sidedef.itemsize)
    sector_count, spare_sector_bytes = divmod(len(data("SECTORS")), layout.sector.itemsize)

    linedefs = records(data("LINEDEFS"), layout.linedef)
    sides = np.concatenate([linedefs["front"], linedefs["back"]])
    sidedefs_needed = int(sides[sides != NO_SIDEDEF].max(initial=0)) + 1

    faults = spare_sidedef_bytes + spare_sector_bytes
    faults += int((side_sectors >= sector_count).sum())
    if sidedefs_needed > sidedef_count:
        faults += 1
    return faults, abs(sidedef_count - sidedefs_needed)
