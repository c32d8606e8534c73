"""Finding the maps among a WAD's lumps, and putting built lumps in their places."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from nodeforge.core.arrays import Buffer
from nodeforge.doom.model.lump import TEN_LUMPS, Lump, new_lump
from nodeforge.errors import MapError

GL_LUMPS = ("GL_VERT", "GL_SEGS", "GL_SSECT", "GL_NODES", "GL_PVS")
_BYTES_COMPARED_AT_ONCE = 1 << 20  # more would copy more at a time, and less would loop longer
_BINARY_LUMPS = frozenset((*TEN_LUMPS, "BEHAVIOR", "SCRIPTS", "LEAFS", "LIGHTS", "MACROS"))


@dataclass(frozen=True)
class MapLumps:
    """One map's run of lumps: the marker, the map's own, then any GL marker and GL lumps."""

    first: int  # the marker's index in the WAD
    marker: Lump
    own: dict[str, Lump]
    gl_marker: Lump | None
    gl: dict[str, Lump]
    lumps: Sequence[Lump]  # all of the above, as they came
    alias: str = ""  # the name that engines know it by, if that is not the marker's

    @property
    def name(self) -> str:
        return self.alias or self.marker.name

    @property
    def end(self) -> int:
        """The index in the WAD after the map's last lump."""
        return self.first + len(self.lumps)

    @property
    def format(self) -> str:
        """The map's format, told by the lumps that only that format has."""
        if "TEXTMAP" in self.own:
            return "udmf"
        if "BEHAVIOR" in self.own:
            return "hexen"
        if "LIGHTS" in self.own and "MACROS" in self.own:
            return "doom64"
        return "psx" if "LEAFS" in self.own else "doom"

    @property
    def is_console(self) -> bool:
        return self.format in ("psx", "doom64")

    def data(self, name: str) -> Buffer:
        """Return a lump's bytes, which are empty if it is absent."""
        lump = self.own.get(name) or self.gl.get(name)
        return lump.data if lump else b""

    def require(self, *names: str) -> None:
        """Refuse a map that lacks one of these lumps."""
        for name in names:
            if name not in self.own:
                raise MapError(f"it has no {name} lump. Save the map again from your editor.")


def find_maps(lumps: Sequence[Lump]) -> list[MapLumps]:
    """Find each marker of any name that map lumps follow."""
    maps = []
    marker = 0
    while marker < len(lumps) - 1:
        own_end = _end_of_map(lumps, marker)
        if own_end == marker + 1:  # no map lumps follow, so it is not a marker
            marker += 1
            continue

        gl_end = end_of_gl(lumps, own_end)
        source = MapLumps(
            first=marker,
            marker=lumps[marker],
            own=_by_name(lumps[marker + 1 : own_end]),
            gl_marker=lumps[own_end] if gl_end > own_end else None,
            gl=_by_name(lumps[own_end + 1 : gl_end]),
            lumps=lumps[marker:gl_end],
        )
        maps.append(source)
        marker = gl_end
    return maps


def _by_name(lumps: Sequence[Lump]) -> dict[str, Lump]:
    return {lump.name: lump for lump in lumps}


def _end_of_map(lumps: Sequence[Lump], marker: int) -> int:
    """Return the index after the map's own lumps, or after the marker if no map follows it."""
    first = marker + 1
    if lumps[first].name == "TEXTMAP":
        return _end_of_udmf_map(lumps, first)

    names = _distinct_run(lumps, first, _BINARY_LUMPS)
    is_map = len(names) > 1 and ("THINGS" in names or "LINEDEFS" in names)
    return first + len(names) if is_map else first


def _end_of_udmf_map(lumps: Sequence[Lump], textmap: int) -> int:
    """Return the index after ENDMAP. A map that has none is its TEXTMAP alone."""
    for index in range(textmap + 1, len(lumps)):
        if lumps[index].name == "ENDMAP":
            return index + 1
        if lumps[index].name == "TEXTMAP":  # the next map's
            break
    return textmap + 1


def end_of_gl(lumps: Sequence[Lump], marker: int) -> int:
    """Return the index after a GL marker's lumps, or `marker` if no GL group starts there."""
    if marker >= len(lumps) or not lumps[marker].name.startswith("GL_"):
        return marker

    count = len(_distinct_run(lumps, marker + 1, frozenset(GL_LUMPS)))
    return marker + 1 + count if count else marker


def _distinct_run(lumps: Sequence[Lump], first: int, names: frozenset[str]) -> set[str]:
    """Collect lump names from `first` on, until one is not in `names` or comes a second time."""
    seen: set[str] = set()
    for lump in lumps[first : first + len(names)]:
        if lump.name not in names or lump.name in seen:
            break
        seen.add(lump.name)
    return seen


def with_built(source: MapLumps, built: Mapping[str, Buffer | None]) -> MapLumps:
    """Replace lumps, or remove those given as None. All others keep their bytes."""
    present = {**source.own, **source.gl}
    for name, data in built.items():
        old = present.pop(name, None)
        if data is None:
            continue
        if old and _same_bytes(old.data, data):
            present[name] = old
        else:
            present[name] = new_lump(name, data)

    if source.format == "udmf":
        own = _in_udmf_order(source, present, built)
    else:
        own = _in_binary_order(source, present)

    gl = [present[name] for name in GL_LUMPS if name in present]
    gl_marker = source.gl_marker if gl else None
    return assemble(source, own, gl_marker, gl)


def _in_udmf_order(
    source: MapLumps, present: Mapping[str, Lump], built: Collection[str]
) -> list[Lump]:
    """List a UDMF map's own lumps in their old order, with new ones just before ENDMAP."""
    gl_count = len(source.gl) + bool(source.gl_marker)
    old_lumps = source.lumps[1 : len(source.lumps) - gl_count]

    # Go by the list, and not by name: a UDMF map may hold several lumps of one name.
    kept = []
    for lump in old_lumps:
        if lump.name in present:
            kept.append(present[lump.name] if lump.name in built else lump)

    added = [present[name] for name in built if name in present and name not in source.own]
    return [*kept[:-1], *added, *kept[-1:]]


def _in_binary_order(source: MapLumps, present: Mapping[str, Lump]) -> list[Lump]:
    """List a binary map's own lumps: the usual ten, then any others in their old order."""
    # Engines find these by position, so all ten must be there and in order.
    ten = [present.get(name) or new_lump(name) for name in TEN_LUMPS]
    others = [present[name] for name in source.own if name not in TEN_LUMPS]
    return ten + others


def _same_bytes(one: Buffer, other: Buffer) -> bool:
    """Compare two lumps a slice at a time, since a REJECT can be too large to copy."""
    if len(one) != len(other):
        return False

    for start in range(0, len(one), _BYTES_COMPARED_AT_ONCE):
        end = start + _BYTES_COMPARED_AT_ONCE
        if bytes(one[start:end]) != bytes(other[start:end]):
            return False
    return True


def assemble(
    source: MapLumps, own: Sequence[Lump], gl_marker: Lump | None, gl: Sequence[Lump]
) -> MapLumps:
    """Return the map with these lumps after its marker, in place of those that it had."""
    lumps = [source.marker, *own]
    if gl_marker:
        lumps.append(gl_marker)
    lumps.extend(gl)

    return MapLumps(
        first=source.first,
        marker=source.marker,
        own=_by_name(own),
        gl_marker=gl_marker,
        gl=_by_name(gl),
        lumps=lumps,
        alias=source.alias,
    )
