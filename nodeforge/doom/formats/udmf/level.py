"""From a TEXTMAP to a level."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Floats, Indices
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.references import resolve_lines
from nodeforge.doom.formats.udmf.keys import DSDA_KEYS
from nodeforge.doom.formats.udmf.scanner import ABSENT, FLOAT, INTEGER
from nodeforge.doom.formats.udmf.textmap import Column, Key, Textmap
from nodeforge.doom.model.level import (
    DOOM_SPECIALS,
    HEXEN_SPECIALS,
    Actions,
    Level,
    Sectors,
    Things,
    to_fixed,
)
from nodeforge.errors import MapError

_KEYS = {
    "": ("namespace",),
    "vertex": ("x", "y"),
    "linedef": ("v1", "v2", "sidefront", "sideback", "special", "id", "arg0", "arg1", "portal"),
    "sidedef": ("sector",),
    "sector": ("id", "heightfloor", "heightceiling", "portalfloor", "portalceiling"),
    "thing": ("x", "y", "angle", "type"),
}


class _Columns:
    def __init__(self, textmap: Textmap) -> None:
        self.textmap = textmap
        self.found = textmap.pick([(block, key) for block, keys in _KEYS.items() for key in keys])

    def strict(self, *name: str, required: bool = False) -> NDArray[Any]:
        """Return a key that the geometry rests on, so that a wrong type is a fault."""
        key: Key = name[0], name[1]
        for index in np.flatnonzero(self.found[key].kind == ABSENT) if required else ():
            raise MapError(f"{key[0]} {index} has no {key[1]}. Add it in TEXTMAP.")
        return self.textmap.typed(key, self.found[key], DSDA_KEYS[key])

    def loose(self, block: str, key: str) -> Floats:
        """Return a key that only guides the build: what is not a number reads as 0."""
        column: Column = self.found[block, key]
        return np.where((column.kind == INTEGER) | (column.kind == FLOAT), column.value, 0)

    def whole(self, block: str, key: str) -> Indices:
        return self.loose(block, key).clip(-(2**31), 2**31 - 1).astype(np.int32)


def read_udmf_level(source: MapLumps) -> Level | None:
    source.require("ENDMAP")
    textmap = Textmap(source.data("TEXTMAP"))
    columns = _Columns(textmap)
    if not textmap.count("linedef"):
        return None
    pairs = np.column_stack([columns.strict("vertex", axis, required=True) for axis in "xy"])
    vertices, sector_count = to_fixed(pairs, "vertex"), textmap.count("sector")
    v1, v2 = (columns.strict("linedef", end, required=True) for end in ("v1", "v2"))
    sides = columns.strict("linedef", "sidefront"), columns.strict("linedef", "sideback")
    side_sectors = columns.strict("sidedef", "sector")
    lines, warnings = resolve_lines(vertices, (v1, v2), sides, side_sectors, sector_count)
    places = np.column_stack([columns.loose("thing", axis) for axis in "xy"]).clip(-32768, 32767)
    kinds = columns.whole("thing", "angle"), columns.whole("thing", "type")
    namespace = str(columns.strict("", "namespace")[0]).lower()
    known = namespace in HEXEN_SPECIALS | DOOM_SPECIALS
    flats = columns.loose("sector", "portalfloor") + columns.loose("sector", "portalceiling")
    portal = np.append(flats != 0, False)
    gates = columns.loose("linedef", "portal") != 0
    portal[lines.front[gates]] = portal[lines.back[gates]] = True
    shut = columns.loose("sector", "heightfloor") >= columns.loose("sector", "heightceiling")
    return Level(
        vertices,
        lines,
        Sectors(shut, columns.whole("sector", "id"), portal[:-1], np.zeros_like(shut)),
        len(side_sectors),
        Actions(*[columns.whole("linedef", key) for key in ("special", "id", "arg0", "arg1")]),
        Things(*to_fixed(places, "thing"), *kinds),
        hexen_specials=namespace not in DOOM_SPECIALS,
        namespace=namespace,
        warnings=warnings,
        notices=[] if known else [f'the namespace "{namespace}" is unknown, and is read as zdoom.'],
    )
