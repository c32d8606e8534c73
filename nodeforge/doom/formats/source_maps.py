"""Writing a new map's own lumps, in Doom, Hexen or UDMF format."""

import struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Flags, Wide
from nodeforge.core.text_rows import Texts, decimals, joined, rows
from nodeforge.doom.model.lump import TEN_LUMPS, Lump, new_lump
from nodeforge.errors import LimitError

Column = NDArray[Any] | int | bytes

MAX_BINARY = 65535
THOUSANDTHS = 1000
_DECIMAL_PLACES = 3

# Past this many sidedefs, equal ones are shared, so that vanilla can still number them.
_MAX_UNSHARED_SIDEDEFS = 32767

# Linedef flags.
_BLOCKING = 1
_TWO_SIDED = 4
_HEXEN_USE = 0x400

# Linedef specials.
_DOOM_EXIT = 11
_HEXEN_EXIT = 243
_POLYOBJECT_START = 1

# Thing flags: on every skill, and in Hexen also for every class and game mode.
_DOOM_ALWAYS = 7
_HEXEN_ALWAYS = 0x7E7

_NO_TEXTURE = b"-"
_EMPTY_ACS = b"ACS\0" + struct.pack("<3i", 8, 0, 0)

# UDMF's blocks, with a % for each value.
_SKILLS = "".join(f"skill{number} = true; " for number in range(1, 6))
_THING = "thing { x = %; y = %; angle = %; type = %; single = true; " + _SKILLS + "}\n"
_LINEDEF = "linedef { v1 = %; v2 = %; sidefront = %; % = true; %}\n"
_SECTOR = (
    "sector { heightfloor = %; heightceiling = %; lightlevel = %; "
    'texturefloor = "%"; textureceiling = "%"; %}\n'
)


class NewMap(NamedTuple):
    """A map to be written. A comment holds for the columns after it too."""

    x: Wide  # by vertex, in thousandths of a unit
    y: Wide
    v1: Wide  # by linedef
    v2: Wide
    front: Wide  # by linedef: a sector, or NONE
    back: Wide
    polyobject: Wide  # by linedef: the polyobject that it starts, or 0
    exit_line: int
    floor: Wide  # by sector
    ceiling: Wide
    light: Wide
    floor_flat: Texts
    ceiling_flat: Texts
    wall: Texts
    things: Wide  # rows of x, y, angle and type
    places: int = _DECIMAL_PLACES  # of x and y, if they are not in thousandths

    # These stand in for `polyobject` and `exit_line`. A line's row is its special and tag, or
    # its Hexen special and five arguments. A sector's is its special and tag.
    line_specials: Wide | None = None
    sector_specials: Wide | None = None


class _Sidedefs(NamedTuple):
    front: Wide  # by linedef: its sidedef, or NONE
    back: Wide
    sector: Wide  # by sidedef
    step_texture: Texts  # both the upper and the lower
    middle_texture: Texts


def source_lumps(new: NewMap, kind: str, name: str) -> list[Lump]:
    """Return a map's marker and its own lumps, with nothing built yet."""
    if kind == "udmf":
        contents = {"TEXTMAP": _textmap(new), "ENDMAP": b""}
    else:
        contents = _binary(new, hexen=kind == "hexen")

    lumps = [new_lump(lump_name, data) for lump_name, data in contents.items()]
    return [new_lump(name), *lumps]


def _sidedefs(new: NewMap, share: bool) -> _Sidedefs:
    """Give each side a sidedef: its own, or with `share` one for all sides that look alike."""
    side_sectors = np.column_stack([new.front, new.back])
    exists = side_sectors != NONE

    # A side's look follows from its sector and whether its line is two-sided. Pack the two.
    line_is_two_sided = (new.back != NONE)[:, np.newaxis]
    looks = (2 * side_sectors + line_is_two_sided)[exists]

    numbers = np.full(side_sectors.shape, NONE)
    if share:
        looks, sidedef_of_side = np.unique(looks, return_inverse=True)
        numbers[exists] = sidedef_of_side
    else:
        numbers[exists] = np.arange(len(looks))
    front, back = numbers.T

    sector, two_sided = np.divmod(looks, 2)
    wall = new.wall[sector]
    step_texture = np.where(two_sided, wall, _NO_TEXTURE)
    middle_texture = np.where(two_sided, _NO_TEXTURE, wall)
    return _Sidedefs(front, back, sector, step_texture, middle_texture)


def _records(count: int, **fields: tuple[str, Column]) -> bytes:
    """Pack `count` records from each field's type code and its column, or one value for all."""
    table = np.zeros(count, [(name, "<" + code) for name, (code, _) in fields.items()])
    for name, (_, column) in fields.items():
        table[name] = column
    return table.tobytes()


def _binary(new: NewMap, hexen: bool) -> dict[str, bytes]:
    """Return the lumps of a Doom- or Hexen-format map, in the order that engines count on."""
    side_count = len(new.v1) + (new.back != NONE).sum()
    sidedefs = _sidedefs(new, share=side_count > _MAX_UNSHARED_SIDEDEFS)
    if max(len(new.x), len(new.v1), len(sidedefs.sector)) > MAX_BINARY:
        raise LimitError(
            f"a binary map holds {MAX_BINARY:,} vertices, lines and sides. Use UDMF.",
            "too-large-for-binary",
            most=MAX_BINARY,
        )

    lumps = dict.fromkeys(TEN_LUMPS, b"")
    lumps["VERTEXES"] = _records(
        len(new.x), x=("i2", new.x // 10**new.places), y=("i2", new.y // 10**new.places)
    )
    lumps["SIDEDEFS"] = _records(
        len(sidedefs.sector),
        offsets=("i4", 0),
        upper=("S8", sidedefs.step_texture),
        lower=("S8", sidedefs.step_texture),
        middle=("S8", sidedefs.middle_texture),
        sector=("u2", sidedefs.sector),
    )
    lumps["SECTORS"] = _records(
        len(new.floor),
        floor=("i2", new.floor),
        ceiling=("i2", new.ceiling),
        floor_flat=("S8", new.floor_flat),
        ceiling_flat=("S8", new.ceiling_flat),
        light=("i2", new.light),
        special_and_tag=("2u2", 0 if new.sector_specials is None else new.sector_specials),
    )

    if hexen:
        return lumps | _hexen_lumps(new, sidedefs)
    return lumps | _doom_lumps(new, sidedefs)


def _doom_lumps(new: NewMap, sidedefs: _Sidedefs) -> dict[str, bytes]:
    x, y, angle, kind = new.things.T
    things = _records(
        len(x),
        x=("i2", x),
        y=("i2", y),
        angle=("i2", angle),
        type=("i2", kind),
        flags=("i2", _DOOM_ALWAYS),
    )
    linedefs = _records(
        len(new.v1),
        v1=("u2", new.v1),
        v2=("u2", new.v2),
        flags=("u2", _line_flags(new)),
        special_and_tag=("2u2", _doom_specials(new)),
        front=("u2", sidedefs.front),
        back=("u2", sidedefs.back),
    )
    return {"THINGS": things, "LINEDEFS": linedefs}


def _hexen_lumps(new: NewMap, sidedefs: _Sidedefs) -> dict[str, bytes]:
    x, y, angle, kind = new.things.T
    things = _records(
        len(x),
        id=("i2", 0),
        x=("i2", x),
        y=("i2", y),
        height=("i2", 0),
        angle=("i2", angle),
        type=("i2", kind),
        flags=("i2", _HEXEN_ALWAYS),
        special_and_args=("S6", b""),
    )
    linedefs = _records(
        len(new.v1),
        v1=("u2", new.v1),
        v2=("u2", new.v2),
        flags=("u2", _line_flags(new) + _is_used(new) * _HEXEN_USE),
        special_and_args=("6u1", _hexen_specials(new)),
        front=("u2", sidedefs.front),
        back=("u2", sidedefs.back),
    )
    return {"THINGS": things, "LINEDEFS": linedefs, "BEHAVIOR": _EMPTY_ACS}


def _line_flags(new: NewMap) -> Wide:
    return np.where(new.back == NONE, _BLOCKING, _TWO_SIDED)


def _is_exit(new: NewMap) -> Flags:
    is_exit: Flags = np.arange(len(new.v1)) == new.exit_line
    return is_exit


def _is_used(new: NewMap) -> Flags:
    """Flag the lines whose Hexen special the player sets off by using them, not by crossing."""
    if new.line_specials is None:
        return _is_exit(new)
    is_used: Flags = (new.line_specials[:, 0] > _POLYOBJECT_START) & (new.back == NONE)
    return is_used


def _doom_specials(new: NewMap) -> Wide:
    """Return each line's special and tag."""
    if new.line_specials is not None:
        return new.line_specials
    return np.outer(_is_exit(new), [_DOOM_EXIT, 0])


def _hexen_specials(new: NewMap) -> Wide:
    """Return each line's special and five arguments."""
    if new.line_specials is not None:
        return new.line_specials

    specials = np.outer(new.polyobject, [0, 1, 0, 0, 0, 0])
    specials[new.polyobject > 0, 0] = _POLYOBJECT_START
    specials[_is_exit(new), 0] = _HEXEN_EXIT
    return specials


def _has_doom_specials(new: NewMap) -> bool:
    return new.line_specials is not None and new.line_specials.shape[1] == 2


def _textmap(new: NewMap) -> bytes:
    """Return the map as UDMF text, a block to a line."""
    sidedefs = _sidedefs(new, share=False)
    x = decimals(new.x, new.places)
    y = decimals(new.y, new.places)

    blocks = (
        rows(_THING, *new.things.T),
        rows("vertex { x = %; y = %; }\n", x, y),
        _linedef_blocks(new, sidedefs),
        _sidedef_blocks(sidedefs),
        _sector_blocks(new),
    )
    namespace = b"doom" if _has_doom_specials(new) else b"zdoom"
    return b"".join([b'namespace = "%s";\n' % namespace, *map(joined, blocks)])


def _sector_blocks(new: NewMap) -> Texts:
    actions = np.zeros(len(new.floor), "S1")
    if new.sector_specials is not None:
        actions = rows("special = %; id = %; ", *new.sector_specials.T)
        actions = np.where(new.sector_specials.any(axis=1), actions, b"")

    flats = (new.floor_flat, new.ceiling_flat)
    return rows(_SECTOR, new.floor, new.ceiling, new.light, *flats, actions)


def _line_actions(new: NewMap) -> Texts:
    """Return the keys that say what each line does, or nothing for a line that does nothing."""
    if new.line_specials is None:
        specials = _hexen_specials(new)
        actions = rows("special = %; arg0 = %; playeruse = true; ", *specials.T[:2])
    elif _has_doom_specials(new):
        specials = new.line_specials
        actions = rows("special = %; arg0 = %; id = %; ", *specials.T, specials[:, 1])
    else:
        specials = new.line_specials
        arguments = "".join(f"arg{number} = %; " for number in range(5))
        trigger = np.where(_is_used(new), b"playeruse", b"playercross")
        actions = rows("special = %; " + arguments + "% = true; ", *specials.T, trigger)

    return np.where(specials.any(axis=1), actions, b"")


def _linedef_blocks(new: NewMap, sidedefs: _Sidedefs) -> Texts:
    # Either text ends in the name of a flag, which _LINEDEF sets to true.
    two_sided = rows("sideback = %; twosided", sidedefs.back)
    back = np.where(new.back != NONE, two_sided, b"blocking")
    return rows(_LINEDEF, new.v1, new.v2, sidedefs.front, back, _line_actions(new))


def _sidedef_blocks(sidedefs: _Sidedefs) -> Texts:
    step = sidedefs.step_texture
    upper_and_lower = rows('texturetop = "%"; texturebottom = "%"', step, step)
    middle = rows('texturemiddle = "%"', sidedefs.middle_texture)

    textures = np.where(sidedefs.middle_texture == _NO_TEXTURE, upper_and_lower, middle)
    return rows("sidedef { sector = %; %; }\n", sidedefs.sector, textures)
