"""Reading a map in one of the binary formats."""

import numpy as np

from nodeforge.core.arrays import Buffer, Indices
from nodeforge.doom.formats.effects import read_effects
from nodeforge.doom.formats.lump_contents import linedef_misfit
from nodeforge.doom.formats.map_records import MAP_FORMATS, NO_SIDEDEF, MapFormat, psx_layout
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.records import Layout, Records, has_field, points_of, records
from nodeforge.doom.formats.references import resolve_lines
from nodeforge.doom.model.effects import DOOM64_BLIND_SECTOR
from nodeforge.doom.model.level import Actions, Level, Points, Sectors, Things
from nodeforge.doom.model.messages import message
from nodeforge.errors import MapError
from nodeforge.reports import Message

_SHORT_LINEDEF = MAP_FORMATS["doom"].linedef.itemsize
_LONG_LINEDEF = MAP_FORMATS["hexen"].linedef.itemsize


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
    _require_own_linedefs(source, layout.linedef.itemsize)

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
        no_sidedef=NO_SIDEDEF,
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
        messages=warnings,
        effects=read_effects(linedefs, sidedefs, actions),
    )


def layout_of(source: MapLumps) -> MapFormat:
    """Return the record layouts of a map."""
    return psx_layout(source.data) if source.format == "psx" else MAP_FORMATS[source.format]


def _require_own_linedefs(source: MapLumps, size: int) -> None:
    """Refuse a map whose linedefs are of another format than its lumps' names say."""
    linedefs = source.data("LINEDEFS")
    vertexes = source.data("VERTEXES")
    other_size = _LONG_LINEDEF if size == _SHORT_LINEDEF else _SHORT_LINEDEF
    if len(linedefs) % other_size:
        return

    fits_other = not any(linedef_misfit(linedefs, vertexes, other_size))
    if not fits_other or not any(linedef_misfit(linedefs, vertexes, size)):
        return

    if size == _SHORT_LINEDEF:
        raise MapError(
            "its linedefs are Hexen's or Doom 64's, but it has no BEHAVIOR, nor LIGHTS and "
            "MACROS. Save the map again from your editor.",
            "format-lumps-missing",
        )
    raise MapError(
        f"its linedefs are Doom's, but it has the lumps of a {source.format} map. "
        "Remove those lumps, or save the map again from your editor.",
        "format-lumps-astray",
        format=source.format,
    )


def _partial_records(source: MapLumps, layout: MapFormat) -> list[Message]:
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
            warnings.append(message("partial-record", lump=name, bytes=extra))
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
    kind = _column(things, "type")
    return Things(x, y, _column(things, "angle"), kind, np.zeros_like(kind))


def _column(table: Records, name: str) -> Indices:
    """Copy out a field, or return zeros if this format does not have it."""
    if not has_field(table.dtype, name):
        return np.zeros(len(table), np.int32)
    return table[name].astype(np.int32)
