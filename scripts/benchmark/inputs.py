"""Large inputs made from Freedoom's maps."""

from pathlib import Path

import numpy as np

from nodeforge.containers.disk import write_file
from nodeforge.containers.wad import Wad, read_wad, write_wad
from nodeforge.formats.maps import MapLumps, find_maps
from nodeforge.model.lump import Lump, new_lump

_WORDS_IN = {"VERTEXES": 2, "THINGS": 5}  # both start with x and y
_SOURCES = ("THINGS", "LINEDEFS", "SIDEDEFS", "VERTEXES", "SECTORS")


def freedoom_maps(folder: Path) -> list[MapLumps]:
    wads = (folder / f"{name}.wad" for name in ("freedoom1", "freedoom2", "freedm"))
    return [each for wad in wads for each in find_maps(read_wad(wad.read_bytes()).lumps)]


def shifted(source: MapLumps, name: str, shift: int) -> list[Lump]:
    """Return the map moved north-east and unbuilt, so that no builder can reuse a result."""
    lumps = [new_lump(name)]
    for lump in source.own.values():
        data = lump.data if lump.name in _SOURCES else b""
        if lump.name in _WORDS_IN:
            table = np.frombuffer(data, "<i2").reshape(-1, _WORDS_IN[lump.name]).copy()
            table[:, :2] += shift
            data = table.tobytes()
        lumps.append(new_lump(lump.name, data))
    return lumps


def thousand_maps(freedoom: Path, target: Path) -> Path:
    maps = freedoom_maps(freedoom)
    lumps = [
        lump
        for number in range(10 * len(maps))
        for lump in shifted(maps[number % len(maps)], f"M{number:04}", 37 * (number // len(maps)))
    ]
    write_file(target, write_wad(Wad(b"PWAD", lumps)))
    return target
