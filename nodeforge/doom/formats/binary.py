"""The binary map formats. Each is a row of record layouts, naming only the fields we need."""

from typing import Any, NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Buffer, Indices
from nodeforge.doom.formats import node_records
from nodeforge.doom.formats.effects import read_effects
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.records import Layout, Records, has_field, points_of, records
from nodeforge.doom.formats.references import resolve_lines
from nodeforge.doom.model.effects import DOOM64_BLIND_SECTOR
from nodeforge.doom.model.level import Actions, Level, Points, Sectors, Things

_NO_SIDEDEF = 0xFFFF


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


def vertex_size(source: MapLumps) -> int:
    """Return the bytes of one record of the map's VERTEXES."""
    return MAP_FORMATS[source.format].vertex.itemsize


def read_points(data: Buffer, layout: Layout) -> Points:
    """Read the x and y of each record in a lump, as 16.16."""
    return points_of(records(data, layout))


def read_binary_level(source: MapLumps) -> Level | None:
    """Read and validate a map. Return None if it has no lines, and so nothing to build."""
    layout = layout_of(source)
    source.require("LINEDEFS")
    linedefs = records(source.data("LINEDEFS"), layout.linedef)
    if not len(linedefs):
        return None

    source.require("VERTEXES", "SIDEDEFS", "SECTORS")
    vertices = read_points(source.data("VERTEXES"), layout.vertex)
    sectors = records(source.data("SECTORS"), layout.sector)
    sidedefs = records(source.data("SIDEDEFS"), layout.sidedef)
    things = records(source.data("THINGS"), layout.thing)

    lines, warnings = resolve_lines(
        vertices,
        ends=(linedefs["v1"], linedefs["v2"]),
        sides=(linedefs["front"], linedefs["back"]),
        side_sectors=sidedefs["sector"],
        sector_count=len(sectors),
        no_sidedef=_NO_SIDEDEF,
    )
    warnings += _partial_records(source, layout)
    actions = Actions(*[_column(linedefs, name) for name in Actions._fields])

    return Level(
        vertices=vertices,
        lines=lines,
        sectors=_read_sectors(sectors, source.format),
        sidedef_count=len(sidedefs),
        actions=actions,
        things=_read_things(things),
        hexen_specials=source.format == "hexen",
        warnings=warnings,
        effects=read_effects(linedefs, sidedefs, actions),
    )


def layout_of(source: MapLumps) -> MapFormat:
    """Return the record layouts of a map."""
    if source.format != "psx":
        return MAP_FORMATS[source.format]

    # Nothing marks Final Doom's records on the PSX, so take the layouts that fit better.
    return min(_PSX, _PSX_FINAL, key=lambda layout: _misfit(source, layout))


def _misfit(source: MapLumps, layout: MapFormat) -> tuple[int, int]:
    """Measure how badly the layouts fit: first by faults, then by sidedefs too many or few."""
    sidedef_data = source.data("SIDEDEFS")
    side_sectors = records(sidedef_data, layout.sidedef)["sector"]
    sidedef_count, spare_sidedef_bytes = divmod(len(sidedef_data), layout.sidedef.itemsize)
    sector_count, spare_sector_bytes = divmod(len(source.data("SECTORS")), layout.sector.itemsize)

    linedefs = records(source.data("LINEDEFS"), layout.linedef)
    last_front = _side_column(linedefs, "front").max(initial=0)
    last_back = _side_column(linedefs, "back").max(initial=0)
    sidedefs_needed = int(max(last_front, last_back)) + 1

    faults = spare_sidedef_bytes + spare_sector_bytes
    faults += int((side_sectors >= sector_count).sum())
    if sidedefs_needed > sidedef_count:
        faults += 1
    return faults, abs(sidedef_count - sidedefs_needed)


def _partial_records(source: MapLumps, layout: MapFormat) -> list[str]:
    """Return a warning for each lump that ends in part of a record."""
    record_of = {
        "VERTEXES": layout.vertex,
        "LINEDEFS": layout.linedef,
        "SIDEDEFS": layout.sidedef,
        "SECTORS": layout.sector,
        "THINGS": layout.thing,
    }

    warnings = []
    for name, record in record_of.items():
        extra = len(source.data(name)) % record.itemsize
        if extra:
            warnings.append(f"{name} ends with {extra} bytes that are not a whole record.")
    return warnings


def _read_sectors(sectors: Records, map_format: str) -> Sectors:
    special = _column(sectors, "special")
    return Sectors(
        floor=sectors["floor"].astype(np.float64),
        ceiling=sectors["ceiling"].astype(np.float64),
        special=special,
        shut=sectors["floor"] >= sectors["ceiling"],
        tag=_column(sectors, "tag"),
        portal=np.zeros(len(sectors), np.bool_),
        blind=(special == DOOM64_BLIND_SECTOR) & (map_format == "doom64"),
    )


def _read_things(things: Records) -> Things:
    x, y = points_of(things)
    return Things(x, y, _column(things, "angle"), _column(things, "type"))


def _column(table: Records, name: str) -> Indices:
    """Copy out a field, or return zeros if this format does not have it."""
    if not has_field(table.dtype, name):
        return np.zeros(len(table), np.int32)
    return table[name].astype(np.int32)


def _side_column(linedefs: Records, name: str) -> Indices:
    """Copy out the front or back sidedef numbers, with NONE where a line has no such side."""
    sides = linedefs[name].astype(np.int32)
    return np.where(sides == _NO_SIDEDEF, NONE, sides)
