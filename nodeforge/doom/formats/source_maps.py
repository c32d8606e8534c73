"""Writing a new map's own lumps, in Doom, Hexen or UDMF format."""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Wide
from nodeforge.core.text_rows import Texts, decimals, joined, rows
from nodeforge.doom.model.lump import TEN_LUMPS, Lump, new_lump
from nodeforge.errors import LimitError

Column = NDArray[Any] | int | bytes

MAX_BINARY = 65535
THOUSANDTHS = 1000

_BLOCKING, _TWO_SIDED, _HEXEN_USE = 1, 4, 0x400
_DOOM_EXIT, _HEXEN_EXIT, _POLYOBJECT_START = 11, 243, 1
_EMPTY_ACS = b"ACS\0" + struct.pack("<3i", 8, 0, 0)
_SKILLS = "".join(f"skill{number} = true; " for number in range(1, 6))
_THING = "thing { x = %; y = %; angle = %; type = %; single = true; " + _SKILLS + "}\n"
_LINEDEF = "linedef { v1 = %; v2 = %; sidefront = %; % = true; %}\n"
_SECTOR = (
    "sector { heightfloor = %; heightceiling = %; lightlevel = %; "
    'texturefloor = "%"; textureceiling = "%"; }\n'
)


class NewMap(NamedTuple):
    x: Wide  # by vertex, in thousandths of a unit
    y: Wide
    v1: Wide  # by linedef
    v2: Wide
    front: Wide
    back: Wide
    polyobject: Wide
    exit_line: int
    floor: Wide  # by sector
    ceiling: Wide
    light: Wide
    floor_flat: Texts
    ceiling_flat: Texts
    wall: Texts
    things: Wide  # rows of x, y, angle and type


def source_lumps(new: NewMap, kind: str, name: str) -> list[Lump]:
    lumps = (
        {"TEXTMAP": _textmap(new), "ENDMAP": b""}
        if kind == "udmf"
        else _binary(new, kind == "hexen")
    )
    return [new_lump(name), *[new_lump(*each) for each in lumps.items()]]


def _sidedefs(new: NewMap, share: bool) -> tuple[Wide, Wide, Texts, Texts]:
    """Return the lines' sidedef numbers, and each sidedef's sector, step and middle texture."""
    sides = np.column_stack([new.front, new.back])
    kinds = (2 * sides + (new.back != NONE)[:, None])[sides != NONE]
    numbers = np.full(sides.shape, NONE)
    kinds, numbers[sides != NONE] = (
        np.unique(kinds, return_inverse=True) if share else (kinds, np.arange(len(kinds)))
    )
    wall, two_sided = new.wall[kinds // 2], kinds % 2 == 1
    return numbers, kinds // 2, np.where(two_sided, wall, b"-"), np.where(two_sided, b"-", wall)


def _records(codes: str, *columns: Column) -> bytes:
    table = np.zeros(max(map(np.size, columns)), ",".join("<" + code for code in codes.split()))
    for name, column in zip(table.dtype.names or (), columns, strict=False):
        table[name] = column
    return table.tobytes()


def _binary(new: NewMap, hexen: bool) -> dict[str, bytes]:
    sides, sectors, steps, middles = _sidedefs(new, len(new.v1) + (new.back != NONE).sum() > 32767)
    if max(len(new.x), len(new.v1), len(sectors)) > MAX_BINARY:
        raise LimitError(f"a binary map holds {MAX_BINARY:,} vertices, lines and sides. Use UDMF.")
    flags, is_exit = (
        np.where(new.back == NONE, _BLOCKING, _TWO_SIDED),
        np.arange(len(new.v1)) == new.exit_line,
    )
    x, y, angle, kind = new.things.T
    lumps = dict.fromkeys(TEN_LUMPS, b"") | {
        "THINGS": _records("i2 " * 5, x, y, angle, kind, 7),
        "LINEDEFS": _records("u2 " * 7, new.v1, new.v2, flags, is_exit * _DOOM_EXIT, 0, *sides.T),
        "SIDEDEFS": _records("i4 S8 S8 S8 u2", 0, steps, steps, middles, sectors),
        "VERTEXES": _records("i2 i2", new.x // THOUSANDTHS, new.y // THOUSANDTHS),
        "SECTORS": _records(
            "i2 i2 S8 S8 i2 i4", new.floor, new.ceiling, new.floor_flat, new.ceiling_flat, new.light
        ),
    }
    if hexen:
        action = flags + is_exit * _HEXEN_USE, _hexen_specials(new), new.polyobject, 0
        lumps["LINEDEFS"] = _records("u2 u2 u2 u1 u1 u4 u2 u2", new.v1, new.v2, *action, *sides.T)
        lumps["THINGS"] = _records("i2 " * 10, 0, x, y, 0, angle, kind, 0x7E7)
        lumps["BEHAVIOR"] = _EMPTY_ACS
    return lumps


def _hexen_specials(new: NewMap) -> Wide:
    return np.where(
        np.arange(len(new.v1)) == new.exit_line,
        _HEXEN_EXIT,
        (new.polyobject > 0) * _POLYOBJECT_START,
    )


def _textmap(new: NewMap) -> bytes:
    sides, sectors, steps, middles = _sidedefs(new, False)
    faces = np.where(
        middles == b"-",
        rows('texturetop = "%"; texturebottom = "%"', steps, steps),
        rows('texturemiddle = "%"', middles),
    )
    looks = new.floor, new.ceiling, new.light, new.floor_flat, new.ceiling_flat
    blocks = (
        rows(_THING, *new.things.T),
        rows("vertex { x = %; y = %; }\n", decimals(new.x, 3), decimals(new.y, 3)),
        _linedef_blocks(new, sides),
        rows("sidedef { sector = %; %; }\n", sectors, faces),
        rows(_SECTOR, *looks),
    )
    return b"".join([b'namespace = "zdoom";\n', *map(joined, blocks)])


def _linedef_blocks(new: NewMap, sides: Wide) -> Texts:
    specials = _hexen_specials(new)
    action = rows("special = %; arg0 = %; playeruse = true; ", specials, new.polyobject)
    back = np.where(new.back != NONE, rows("sideback = %; twosided", sides[:, 1]), b"blocking")
    return rows(_LINEDEF, new.v1, new.v2, sides[:, 0], back, np.where(specials > 0, action, b""))
