"""The binary map formats. Each is a row of record layouts, naming only the fields we need."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Buffer, Indices, Wide
from nodeforge.doom.formats.effects import read_effects
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.references import resolve_lines
from nodeforge.doom.model.effects import DOOM64_BLIND_SECTOR
from nodeforge.doom.model.level import Actions, Level, Points, Sectors, Things
from nodeforge.doom.model.units import FRACTION_BITS

Layout = np.dtype[np.void]
Records = NDArray[np.void]


def _layout(size: int, **fields: tuple[str, int]) -> Layout:
    formats, offsets = zip(*fields.values(), strict=True)
    spec: Any = {"names": list(fields), "formats": formats, "offsets": offsets, "itemsize": size}
    layout: Layout = np.dtype(spec)
    return layout


def _u16(offset: int) -> tuple[str, int]:
    return "<u2", offset


def _i16(offset: int) -> tuple[str, int]:
    return "<i2", offset


WHOLE_VERTEX: Layout = np.dtype([("x", "<i2"), ("y", "<i2")])
FIXED_VERTEX: Layout = np.dtype([("x", "<i4"), ("y", "<i4")])


class MapFormat(NamedTuple):
    vertex: Layout
    linedef: Layout
    sidedef: Layout
    sector: Layout
    thing: Layout


_ENDS = {"v1": _u16(0), "v2": _u16(2)}
_HEIGHTS = {"floor": _i16(0), "ceiling": _i16(2)}
_NUMBERED_SIDEDEF = _layout(12, sector=_u16(10))
_DOOM = MapFormat(
    WHOLE_VERTEX,
    _layout(14, **_ENDS, special=_u16(6), tag=_u16(8), front=_u16(10), back=_u16(12)),
    _layout(30, lower=("<u8", 12), middle=("S1", 20), sector=_u16(28)),
    _layout(26, **_HEIGHTS, tag=_u16(24)),
    _layout(10, x=_i16(0), y=_i16(2), angle=_i16(4), type=_u16(6)),
)
_HEXEN_ACTION = {"special": ("u1", 6), "arg0": ("u1", 7), "arg1": ("u1", 8), "args": ("5u1", 7)}

MAP_FORMATS = {
    "doom": _DOOM,
    "hexen": _DOOM._replace(
        linedef=_layout(16, **_ENDS, **_HEXEN_ACTION, front=_u16(12), back=_u16(14)),
        thing=_layout(20, x=_i16(2), y=_i16(4), angle=_i16(8), type=_u16(10)),
    ),
    "psx": _DOOM._replace(vertex=FIXED_VERTEX, sector=_layout(28, **_HEIGHTS)),
    "psx-final": _DOOM._replace(
        vertex=FIXED_VERTEX, sidedef=_NUMBERED_SIDEDEF, sector=_layout(16, **_HEIGHTS)
    ),
    "doom64": MapFormat(
        FIXED_VERTEX,
        _layout(
            16,
            **_ENDS,
            flags=("<i4", 4),
            special=_u16(8),
            tag=_u16(10),
            front=_u16(12),
            back=_u16(14),
        ),
        _NUMBERED_SIDEDEF,
        _layout(24, **_HEIGHTS, special=_u16(18)),
        _layout(14, x=_i16(0), y=_i16(2), angle=_i16(6), type=_u16(8)),
    ),
}


def vertex_size(source: MapLumps) -> int:
    return MAP_FORMATS[source.format].vertex.itemsize


def _layout_of(source: MapLumps) -> MapFormat:
    """Nothing marks Final Doom's records on the PSX, so take the layout that fits better."""
    if source.format != "psx":
        return MAP_FORMATS[source.format]

    def misfit(layout: MapFormat) -> tuple[int, int]:
        sidedefs, sectors = source.data("SIDEDEFS"), len(source.data("SECTORS"))
        named = records(sidedefs, layout.sidedef)["sector"]
        linedefs = records(source.data("LINEDEFS"), layout.linedef)
        sides = 1 + max(_side_column(linedefs, name).max(initial=0) for name in ("front", "back"))
        left_over = len(sidedefs) % layout.sidedef.itemsize + sectors % layout.sector.itemsize
        missing = (named >= sectors // layout.sector.itemsize).sum() + (sides > len(named))
        return int(left_over + missing), abs(len(named) - int(sides))

    return min(MAP_FORMATS["psx"], MAP_FORMATS["psx-final"], key=misfit)


def records(data: Buffer, layout: Layout) -> Records:
    """View the whole records. Engines ignore a partial one at the end, and so do we."""
    return np.frombuffer(data, layout, len(data) // layout.itemsize)


def fixed_column(table: Records, name: str) -> Wide:
    """Copy out a coordinate as 16.16, which a 32-bit field already is."""
    column = table[name]
    return column.astype(np.int64) << (FRACTION_BITS if column.itemsize == 2 else 0)


def read_points(data: Buffer, layout: Layout) -> Points:
    table = records(data, layout)
    return Points(fixed_column(table, "x"), fixed_column(table, "y"))


def read_binary_level(source: MapLumps) -> Level | None:
    """Read and validate a map. Return None if it has no lines, and so nothing to build."""
    layout = _layout_of(source)
    source.require("LINEDEFS")
    linedefs = records(source.data("LINEDEFS"), layout.linedef)
    if not len(linedefs):
        return None
    source.require("VERTEXES", "SIDEDEFS", "SECTORS")
    vertices = read_points(source.data("VERTEXES"), layout.vertex)
    sectors = records(source.data("SECTORS"), layout.sector)
    sidedefs = records(source.data("SIDEDEFS"), layout.sidedef)
    lines, warnings = resolve_lines(
        vertices,
        (linedefs["v1"], linedefs["v2"]),
        (_side_column(linedefs, "front"), _side_column(linedefs, "back")),
        sidedefs["sector"],
        len(sectors),
    )
    names = ("VERTEXES", "LINEDEFS", "SIDEDEFS", "SECTORS", "THINGS")
    for name, record in zip(names, layout, strict=True):
        if extra := len(source.data(name)) % record.itemsize:
            warnings.append(f"{name} ends with {extra} bytes that are not a whole record.")
    actions = Actions(*[_column(linedefs, name) for name in Actions._fields])
    table = records(source.data("THINGS"), layout.thing)
    x, y = fixed_column(table, "x"), fixed_column(table, "y")
    things = Things(x, y, _column(table, "angle"), _column(table, "type"))
    shut, hexen = sectors["floor"] >= sectors["ceiling"], source.format == "hexen"
    blind = _column(sectors, "special") == DOOM64_BLIND_SECTOR
    rows = Sectors(shut, _column(sectors, "tag"), np.zeros_like(shut), blind)
    effects = read_effects(linedefs, sidedefs, actions)
    return Level(
        vertices, lines, rows, len(sidedefs), actions, things, hexen, warnings, [], effects
    )


def _column(table: Records, name: str) -> Indices:
    if name not in (table.dtype.names or ()):
        return np.zeros(len(table), np.int32)
    return table[name].astype(np.int32)


def _side_column(linedefs: Records, name: str) -> Indices:
    sides = linedefs[name].astype(np.int32)
    return np.where(sides == 0xFFFF, NONE, sides)
