"""From a TEXTMAP to a level."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Flags, Floats, Indices
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.references import resolve_lines
from nodeforge.doom.formats.udmf.keys import DSDA_KEYS
from nodeforge.doom.formats.udmf.scanner import ABSENT, FLOAT, INTEGER
from nodeforge.doom.formats.udmf.textmap import Textmap
from nodeforge.doom.model.level import (
    DOOM_SPECIALS,
    HEXEN_SPECIALS,
    SRB2_NAMESPACES,
    Actions,
    Level,
    Lines,
    Sectors,
    Things,
    to_fixed,
)
from nodeforge.doom.model.messages import message
from nodeforge.errors import MapError

_KEYS = {
    "": ("namespace", "ee_compat"),
    "vertex": ("x", "y"),
    "linedef": ("v1", "v2", "sidefront", "sideback", "special", "id", "arg0", "arg1", "portal"),
    "sidedef": ("sector",),
    "sector": ("id", "special", "heightfloor", "heightceiling", "portalfloor", "portalceiling"),
    "thing": ("x", "y", "angle", "type", "id"),
}

_MIN_COORDINATE = -32768
_MAX_COORDINATE = 32767
_INT32 = np.iinfo(np.int32)


class _Columns:
    """The keys that a build needs, picked out in one pass over the text."""

    def __init__(self, textmap: Textmap) -> None:
        self.textmap = textmap
        self.found = textmap.pick([(block, key) for block, keys in _KEYS.items() for key in keys])

    def strict(self, block: str, key: str) -> NDArray[Any]:
        """Return a key that the geometry rests on, so that a wrong type is a fault."""
        name = block, key
        return self.textmap.typed(name, self.found[name], DSDA_KEYS[name])

    def required(self, block: str, key: str) -> NDArray[Any]:
        """Return a strict key that every block must give."""
        absent = np.flatnonzero(self.found[block, key].kind == ABSENT)
        if len(absent):
            raise MapError(
                f"{block} {absent[0]} has no {key}. Add it in TEXTMAP.",
                "udmf-missing-key",
                block=block,
                number=absent[0],
                key=key,
            )
        return self.strict(block, key)

    def lenient(self, block: str, key: str) -> Floats:
        """Return a key that only guides the build: what is not a number reads as 0."""
        column = self.found[block, key]
        is_number = (column.kind == INTEGER) | (column.kind == FLOAT)
        return np.where(is_number, column.value, 0)

    def lenient_integers(self, block: str, key: str) -> Indices:
        return self.lenient(block, key).clip(_INT32.min, _INT32.max).astype(np.int32)


def read_udmf_level(source: MapLumps) -> Level | None:
    """Read and validate a map. Return None if it has no lines, and so nothing to build."""
    source.require("ENDMAP")
    textmap = Textmap(source.data("TEXTMAP"))
    columns = _Columns(textmap)
    if not textmap.count("linedef"):
        return None

    x = columns.required("vertex", "x")
    y = columns.required("vertex", "y")
    vertices = to_fixed(np.column_stack([x, y]), "vertex")

    ends = columns.required("linedef", "v1"), columns.required("linedef", "v2")
    sides = columns.strict("linedef", "sidefront"), columns.strict("linedef", "sideback")
    side_sectors = columns.strict("sidedef", "sector")
    lines, messages = resolve_lines(vertices, ends, sides, side_sectors, textmap.count("sector"))

    namespace = str(columns.strict("", "namespace")[0]).lower()
    if namespace not in (*HEXEN_SPECIALS, *DOOM_SPECIALS, *SRB2_NAMESPACES):
        messages.append(message("unknown-namespace", namespace=namespace))

    return Level(
        vertices=vertices,
        lines=lines,
        sectors=_read_sectors(columns, lines),
        sidedef_count=len(side_sectors),
        actions=_read_actions(columns),
        things=_read_things(columns),
        hexen_specials=namespace not in DOOM_SPECIALS,
        namespace=namespace,
        ee_compat=bool(columns.found["", "ee_compat"].value[0]),
        messages=messages,
    )


def _read_sectors(columns: _Columns, lines: Lines) -> Sectors:
    floor = columns.lenient("sector", "heightfloor")
    ceiling = columns.lenient("sector", "heightceiling")
    shut = floor >= ceiling
    return Sectors(
        floor=floor,
        ceiling=ceiling,
        special=columns.lenient_integers("sector", "special"),
        shut=shut,
        tag=columns.lenient_integers("sector", "id"),
        portal=_has_portal(columns, lines),
        blind=np.zeros_like(shut),
    )


def _has_portal(columns: _Columns, lines: Lines) -> Flags:
    """Flag each sector that has a portal on its floor, its ceiling or one of its lines."""
    on_floor = columns.lenient("sector", "portalfloor")
    on_ceiling = columns.lenient("sector", "portalceiling")

    # The spare last entry takes the marks of missing sides, whose sector is NONE.
    has_portal = np.append((on_floor != 0) | (on_ceiling != 0), False)
    line_is_portal = columns.lenient("linedef", "portal") != 0
    has_portal[lines.front[line_is_portal]] = True
    has_portal[lines.back[line_is_portal]] = True
    return has_portal[:-1]


def _read_actions(columns: _Columns) -> Actions:
    return Actions(
        special=columns.lenient_integers("linedef", "special"),
        tag=columns.lenient_integers("linedef", "id"),
        arg0=columns.lenient_integers("linedef", "arg0"),
        arg1=columns.lenient_integers("linedef", "arg1"),
    )


def _read_things(columns: _Columns) -> Things:
    # A thing far outside the map is no reason to refuse the map.
    places = np.column_stack([columns.lenient("thing", "x"), columns.lenient("thing", "y")])
    x, y = to_fixed(places.clip(_MIN_COORDINATE, _MAX_COORDINATE), "thing")

    angle = columns.lenient_integers("thing", "angle")
    kind = columns.lenient_integers("thing", "type")
    return Things(x, y, angle, kind, columns.lenient_integers("thing", "id"))
