"""The marker of a map's GL lumps, and groups of them that stand apart from their map."""

import re
import zlib
from collections.abc import Sequence

from nodeforge.doom.formats.maps import MapLumps, assemble, end_of_gl, find_maps
from nodeforge.doom.model.lump import Lump, new_lump

_LONGEST_NAME = 5


def _gl_marker(source: MapLumps) -> Lump:
    checksum = zlib.adler32(source.data("LINEDEFS"), zlib.adler32(source.data("VERTEXES")))
    text = f"BUILDER=nodeforge\nCHECKSUM=0x{checksum:08x}\n"
    if len(source.name) > _LONGEST_NAME:
        return new_lump("GL_LEVEL", f"LEVEL={source.name}\n{text}".encode("latin-1"))
    return new_lump(f"GL_{source.name}", text.encode())


def with_gl_marked(built: MapLumps, apart: bool) -> tuple[MapLumps, list[Lump]]:
    """Give new GL lumps their marker. If they go `apart`, to a .gwa, return them separately."""
    own, gl = list(built.own.values()), list(built.gl.values())
    marker, old = _gl_marker(built), built.gl_marker
    if apart:
        return assemble(built, own, None, []), [marker, *gl]
    same = old and (old.name, bytes(old.data)) == (marker.name, marker.data)
    return assemble(built, own, old if same else marker, gl), []


def gl_groups(lumps: Sequence[Lump]) -> dict[str, range]:
    """Return where each map's GL marker and lumps are, by the map's name."""
    groups = {}
    for index in (index for index, lump in enumerate(lumps[1:]) if lump.name == "GL_VERT"):
        marker, end = lumps[index], end_of_gl(lumps, index)
        level = re.match(rb"LEVEL=([^\r\n]*)", marker.data) if marker.name == "GL_LEVEL" else None
        if end > index:
            name = level[1].decode("latin-1").upper() if level else marker.name[3:]
            groups[name] = range(index, end)
    return groups


def with_gl_attached(lumps: list[Lump]) -> list[Lump]:
    """Move GL lumps from elsewhere in the list to just after their map, if that has none."""
    groups = gl_groups(lumps)
    maps = find_maps(lumps) if groups else []
    attached = {source.first + len(source.lumps) for source in maps if source.gl}
    moves = {
        source.first + len(source.lumps) - 1: group
        for source in maps
        if not source.gl and (group := groups.pop(source.name, None)) and group.stop not in attached
    }
    moved = {index for group in moves.values() for index in group}
    order = (i for at in range(len(lumps)) if at not in moved for i in (at, *moves.get(at, ())))
    return [lumps[index] for index in order] if moves else lumps
