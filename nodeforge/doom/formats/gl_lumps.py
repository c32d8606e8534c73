"""The marker of a map's GL lumps, and groups of them that stand apart from their map."""

import zlib
from collections.abc import Sequence

from nodeforge.doom.formats.gl_runs import could_mark, end_of_gl, marked_map
from nodeforge.doom.formats.lump_names import GL_PREFIX
from nodeforge.doom.formats.maps import MapLumps, assemble, find_maps
from nodeforge.doom.model.lump import Lump, new_lump

_LONGEST_NAME = 5  # what is left of a lump name's eight characters after the prefix


def gl_marker_for(source: MapLumps) -> Lump:
    """Make the marker, whose checksum lets an engine tell that the GL lumps fit the map."""
    checksum = zlib.adler32(source.data("VERTEXES"))
    checksum = zlib.adler32(source.data("LINEDEFS"), checksum)
    text = f"BUILDER=nodeforge\nCHECKSUM=0x{checksum:08x}\n"

    if len(source.name) > _LONGEST_NAME:
        return new_lump("GL_LEVEL", f"LEVEL={source.name}\n{text}".encode("latin-1"))
    return new_lump(GL_PREFIX + source.name, text.encode())


def with_gl_marked(built: MapLumps, apart: bool) -> tuple[MapLumps, list[Lump]]:
    """Give new GL lumps their marker. If they go `apart`, to a .gwa, return them separately."""
    own = list(built.own.values())
    gl = list(built.gl.values())
    marker = gl_marker_for(built)
    if apart:
        return assemble(built, own, None, []), [marker, *gl]

    # Keep an equal old marker, so that a map in which nothing changed is seen to be the same.
    old = built.gl_marker
    if old and old.name == marker.name and bytes(old.data) == marker.data:
        marker = old
    return assemble(built, own, marker, gl), []


def gl_groups(lumps: Sequence[Lump]) -> dict[str, range]:
    """Return where each map's GL marker and lumps are, by the map's name."""
    return dict(_groups(lumps))


def _groups(lumps: Sequence[Lump]) -> list[tuple[str, range]]:
    """List the GL groups, each with the name of the map that its marker stands for."""
    groups = []
    end = 0
    for index, lump in enumerate(lumps):
        if index >= end and could_mark(lump):
            name = marked_map(lump)
            end = end_of_gl(lumps, index, name)
            if end > index + 1:
                groups.append((name, range(index, end)))
    return groups


def with_gl_attached(lumps: list[Lump]) -> list[Lump]:
    """Move GL lumps from elsewhere in the list to just after their map."""
    moving_after = _stray_groups(lumps)
    if not moving_after:
        return lumps

    moved = {index for members in moving_after.values() for index in members}
    reordered = []
    for index, lump in enumerate(lumps):
        if index not in moved:
            reordered.append(lump)
        reordered.extend(lumps[member] for member in moving_after.get(index, ()))
    return reordered


def _stray_groups(lumps: Sequence[Lump]) -> dict[int, list[int]]:
    """Find the GL lumps that stand away from their maps, keyed by the map's last lump."""
    groups = _groups(lumps)
    if not groups:
        return {}

    maps = find_maps(lumps)
    holder_of = {index: source for source in maps for index in range(source.first, source.end)}
    served = {source.first for source in maps if source.gl}
    namesakes: dict[str, list[MapLumps]] = {}
    for source in maps:
        namesakes.setdefault(source.name, []).append(source)

    moving_after: dict[int, list[int]] = {}
    for name, group in groups:
        owners = namesakes.get(name, [])
        lacking = [source for source in owners if source.first not in served]

        # A group that follows a map is that map's, unless it names another that has none.
        holder = holder_of.get(group.start)
        if not owners or (holder and (holder.name == name or not lacking)):
            continue

        owner = lacking[0] if lacking else owners[-1]
        served.add(owner.first)
        moving_after.setdefault(owner.end - 1, []).extend(group)
    return moving_after
