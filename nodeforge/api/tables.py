"""From a caller's tables to an inner level, and from such a level to a map's own lumps."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nodeforge.core.arrays import Wide
from nodeforge.doom.formats.effects import read_effects
from nodeforge.doom.formats.source_maps import NewMap, source_lumps
from nodeforge.doom.model.level import Actions, Level, Things, to_fixed
from nodeforge.doom.model.lump import Lump
from nodeforge.doom.model.units import UNIT
from nodeforge.errors import MapError, TableError

HEXEN_COLUMNS = 6  # a special and its five arguments
_DOOM_COLUMNS = 2  # a special and its tag

_PLACES = 6  # decimals, which are enough to give back every 1/65536
_LIGHT = 192
_FLOOR_FLAT, _CEILING_FLAT, _WALL = b"FLOOR4_8", b"CEIL3_5", b"STARTAN2"


def table(
    name: str, values: ArrayLike, columns: tuple[int, ...], rows: int | None = None
) -> NDArray[Any]:
    """Return a caller's table of finite numbers, which has one of the given widths."""
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.zeros(1)  # rows of different lengths, refused below
    if array.shape == (0,):
        array = array.reshape(0, columns[0])

    is_table = array.ndim == 2 and array.shape[1] in columns and array.dtype.kind in "iuf"
    if not is_table or not np.isfinite(array).all():
        widths = " or ".join(map(str, columns))
        raise TableError(f"{name} must be a table of finite numbers with {widths} columns.")
    if rows is not None and len(array) != rows:
        raise TableError(f"{name} must have {rows:,} rows, not {len(array):,}.")
    return array


def _whole(name: str, values: NDArray[Any], least: int, most: int) -> NDArray[np.int32]:
    """Return numbers that must be whole, and fit their field in a map."""
    if ((values < least) | (values > most) | (values % 1 != 0)).any():
        raise TableError(f"{name} must be whole numbers from {least} to {most}.")
    return values.astype(np.int32)


def bare_level(
    vertices: ArrayLike, lines: ArrayLike, sectors: ArrayLike, sector_count: int | None
) -> Level:
    """Make a level of geometry alone. Whatever is wrong with it is also a wrong argument."""
    try:
        return Level.from_arrays(vertices, lines, sectors, sector_count=sector_count)
    except MapError as error:
        raise TableError(str(error)) from None


def with_things(level: Level, things: ArrayLike) -> Level:
    rows = table("things", things, (4,))
    x, y = to_fixed(rows[:, :2].astype(np.float64), "thing")
    angle = _whole("a thing's angle", rows[:, 2], -32768, 32767)
    kind = _whole("a thing's type", rows[:, 3], 0, 65535)
    return replace(level, things=Things(x, y, angle, kind, np.zeros_like(kind)))


def with_heights(level: Level, heights: ArrayLike) -> Level:
    rows = _whole("heights", table("heights", heights, (2,), level.sector_count), -32768, 32767)
    floor, ceiling = rows.T.astype(np.float64, order="C")
    sectors = level.sectors._replace(floor=floor, ceiling=ceiling, shut=floor >= ceiling)
    return replace(level, sectors=sectors)


def with_sector_specials(level: Level, specials: ArrayLike) -> Level:
    rows = table("sector_specials", specials, (2,), level.sector_count)
    special, tag = _whole("sector_specials", rows, 0, 65535).T.copy()
    return replace(level, sectors=level.sectors._replace(special=special, tag=tag))


def line_specials(level: Level, specials: ArrayLike) -> NDArray[np.int32]:
    """Return the caller's table of the linedefs' specials, in Doom's form or in Hexen's."""
    rows = table("specials", specials, (_DOOM_COLUMNS, HEXEN_COLUMNS), level.line_count)
    return _whole("specials", rows, 0, 255 if rows.shape[1] == HEXEN_COLUMNS else 65535)


def with_line_specials(level: Level, specials: NDArray[np.int32]) -> Level:
    """Return the level with these specials, and the build-time effects that they ask for."""
    is_hexen = specials.shape[1] == HEXEN_COLUMNS
    special, first, *others = specials.T.copy()
    zeros = np.zeros_like(special)

    # Effects are read from records, so give the reader some with just the fields that we have.
    sidedefs = np.zeros(0, [("sector", "u2")])
    if is_hexen:
        actions = Actions(special, tag=zeros, arg0=first, arg1=others[0])
        linedefs = np.zeros(len(special), [("args", "5u1")])
        linedefs["args"] = specials[:, 1:]
    else:
        actions = Actions(special, tag=first, arg0=zeros, arg1=zeros)
        linedefs = np.zeros(len(special), [("special", "u2")])

    effects = read_effects(linedefs, sidedefs, actions)
    return replace(level, actions=actions, hexen_specials=is_hexen, effects=effects)


def own_lumps(level: Level, specials: NDArray[np.int32], kind: str, name: str) -> list[Lump]:
    """Return the marker and the authored lumps of a new map in Doom, Hexen or UDMF format."""
    if kind != "udmf":
        _require_binary_holds(level, specials, kind)

    def scaled(fixed: Wide) -> Wide:
        decimals: Wide = np.rint(fixed / UNIT * 10**_PLACES).astype(np.int64)
        return decimals

    def for_every_sector(value: Any) -> NDArray[Any]:
        return np.full(level.sector_count, value)

    things = level.things
    lines = level.lines
    sectors = level.sectors
    new = NewMap(
        x=scaled(level.vertices.x),
        y=scaled(level.vertices.y),
        v1=lines.v1.astype(np.int64),
        v2=lines.v2.astype(np.int64),
        front=lines.front.astype(np.int64),
        back=lines.back.astype(np.int64),
        polyobject=np.zeros(level.line_count, np.int64),
        exit_line=-1,
        floor=sectors.floor.astype(np.int64),
        ceiling=sectors.ceiling.astype(np.int64),
        light=for_every_sector(_LIGHT),
        floor_flat=for_every_sector(_FLOOR_FLAT),
        ceiling_flat=for_every_sector(_CEILING_FLAT),
        wall=for_every_sector(_WALL),
        things=np.column_stack([things.x // UNIT, things.y // UNIT, things.angle, things.type]),
        places=_PLACES,
        line_specials=specials.astype(np.int64) if specials.any() else None,
        sector_specials=np.column_stack([sectors.special, sectors.tag]).astype(np.int64),
    )
    return source_lumps(new, kind, name)


def has_fractions(level: Level) -> bool:
    """Tell whether any vertex, used or not, is off the grid of whole units."""
    return bool(((level.vertices.x | level.vertices.y) % UNIT).any())


def _require_binary_holds(level: Level, specials: NDArray[np.int32], kind: str) -> None:
    if has_fractions(level):
        raise MapError(
            f"a {kind} map holds only whole coordinates. Round them, or use udmf.",
            "fractions",
            format=kind,
        )
    if specials.any() and level.hexen_specials != (kind == "hexen"):
        raise MapError(
            f"a {kind} map numbers its specials in another way. Leave the format out.",
            "other-specials",
            format=kind,
        )
