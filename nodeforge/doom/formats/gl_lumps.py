"""The marker of a map's GL lumps, and groups of them that stand apart from their map."""

import re
import zlib
from collections.abc import Sequence

from nodeforge.doom.formats.maps import MapLumps, assemble, end_of_gl, find_maps
from nodeforge.doom.model.lump import Lump, new_lump

_PREFIX = "GL_"
_LONGEST_NAME = 5  # what is left of a lump name's eight characters after the prefix


def _gl_marker(source: MapLumps) -> Lump:
    """Make the marker, whose checksum lets an engine tell that the GL lumps fit the map."""
    checksum = zlib.adler32(source.data("VERTEXES"))
    checksum = zlib.adler32(source.data("LINEDEFS"), checksum)
    text = f"BUILDER=nodeforge\nCHECKSUM=0x{checksum:08x}\n"

    if len(source.name) > _LONGEST_NAME:
        return new_lump("GL_LEVEL", f"LEVEL={source.name}\n{text}".encode("latin-1"))
    return new_lump(_PREFIX + source.name, text.encode())


def _marked_map(marker: Lump) -> str:
    """Return the name of the map that a GL marker stands for."""
    if marker.name == "GL_LEVEL":
        level = re.match(rb"LEVEL=([^\r\n]*)", marker.data)
        if level:
            return level[1].decode("latin-1").upper()
    return marker.name.removeprefix(_PREFIX)


def with_gl_marked(built: MapLumps, apart: bool) -> tuple[MapLumps, list[Lump]]:
    """Give new GL lumps their marker. If they go `apart`, to a .gwa, return them separately."""
    own = list(built.own.values())
    gl = list(built.gl.values())
    marker = _gl_marker(built)
    if apart:
        return assemble(built, own, None, []), [marker, *gl]

    # Keep an equal old marker, so that a map in which nothing changed is seen to be the same.
    old = built.gl_marker
    if old and old.name == marker.name and bytes(old.data) == marker.data:
        marker = old
    return assemble(built, own, marker, gl), []


def gl_groups(lumps: Sequence[Lump]) -> dict[str, range]:
    """Return where each map's GL marker and lumps are, by the map's name."""
    # A marker is the lump just before a GL_VERT.
    markers = [index for index, following in enumerate(lumps[1:]) if following.name == "GL_VERT"]

    groups = {}
    for marker in markers:
        end = end_of_gl(lumps, marker)
        if end > marker:
            groups[_marked_map(lumps[marker])] = range(marker, end)
    return groups


def with_gl_attached(lumps: list[Lump]) -> list[Lump]:
    """Move GL lumps from elsewhere in the list to just after their map, if that has none."""
    group_after = _stray_groups(lumps)
    if not group_after:
        return lumps

    moved = {index for group in group_after.values() for index in group}
    reordered = []
    for index, lump in enumerate(lumps):
        if index in moved:
            continue
        reordered.append(lump)
        if index in group_after:
            reordered.extend(lumps[member] for member in group_after[index])
    return reordered


def _stray_groups(lumps: Sequence[Lump]) -> dict[int, range]:
    """Find the GL groups that stand away from their maps, keyed by the map's last lump."""
    groups = gl_groups(lumps)
    if not groups:
        return {}

    # A group that directly follows a map belongs to that map, whatever its marker says.
    maps = find_maps(lumps)
    ends_of_attached = {source.end for source in maps if source.gl}

    group_after = {}
    for source in maps:
        if source.gl:
            continue
        # Of several maps with one name, only the first that lacks GL lumps gets the group.
        group = groups.pop(source.name, None)
        if group and group.stop not in ends_of_attached:
            group_after[source.end - 1] = group
    return group_after
