"""Finding the maps among a WAD's lumps, and putting built lumps in their places."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nodeforge.core.arrays import Buffer
from nodeforge.doom.model.lump import TEN_LUMPS, Lump, new_lump
from nodeforge.errors import MapError

GL_LUMPS = ("GL_VERT", "GL_SEGS", "GL_SSECT", "GL_NODES", "GL_PVS")
_SLICE = 1 << 20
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
    def format(self) -> str:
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
        for name in names:
            if name not in self.own:
                raise MapError(f"it has no {name} lump. Save the map again from your editor.")


def find_maps(lumps: Sequence[Lump]) -> list[MapLumps]:
    """Find each marker of any name that map lumps follow."""
    maps = []
    first = 0
    while first < len(lumps) - 1:
        end = _end_of_map(lumps, first)
        if end == first + 1:
            first = end
            continue
        gl_end = end_of_gl(lumps, end)
        own = {lump.name: lump for lump in lumps[first + 1 : end]}
        gl = {lump.name: lump for lump in lumps[end + 1 : gl_end]}
        gl_marker = lumps[end] if gl_end > end else None
        maps.append(MapLumps(first, lumps[first], own, gl_marker, gl, lumps[first:gl_end]))
        first = gl_end
    return maps


def _end_of_map(lumps: Sequence[Lump], marker: int) -> int:
    if lumps[marker + 1].name == "TEXTMAP":
        for index in range(marker + 2, len(lumps)):
            if lumps[index].name == "ENDMAP":
                return index + 1
            if lumps[index].name == "TEXTMAP":
                break
        return marker + 2
    end = marker + 1 + len(seen := _distinct_run(lumps, marker + 1, _BINARY_LUMPS))
    return end if seen & {"THINGS", "LINEDEFS"} and len(seen) > 1 else marker + 1


def end_of_gl(lumps: Sequence[Lump], marker: int) -> int:
    if marker >= len(lumps) or not lumps[marker].name.startswith("GL_"):
        return marker
    count = len(_distinct_run(lumps, marker + 1, frozenset(GL_LUMPS)))
    return marker + 1 + count if count else marker


def _distinct_run(lumps: Sequence[Lump], first: int, names: frozenset[str]) -> set[str]:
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
        if data is not None:
            present[name] = old if old and _same_bytes(old.data, data) else new_lump(name, data)
    if source.format == "udmf":
        kept = source.lumps[1 : len(source.lumps) - len(source.gl) - bool(source.gl_marker)]
        own = [present[x.name] if x.name in built else x for x in kept if x.name in present]
        own[-1:-1] = [present[name] for name in built if name in present and name not in source.own]
    else:
        # Engines find these by position, so all ten must be there and in order.
        own = [present.get(name) or new_lump(name) for name in TEN_LUMPS]
        own += [present[name] for name in source.own if name not in TEN_LUMPS]
    gl = [present[name] for name in GL_LUMPS if name in present]
    return assemble(source, own, source.gl_marker if gl else None, gl)


def _same_bytes(one: Buffer, other: Buffer) -> bool:
    """Compare a slice at a time: a REJECT can be too large to copy."""
    slices = (slice(start, start + _SLICE) for start in range(0, len(one), _SLICE))
    return len(one) == len(other) and all(bytes(one[s]) == bytes(other[s]) for s in slices)


def assemble(
    source: MapLumps, own: Sequence[Lump], gl_marker: Lump | None, gl: Sequence[Lump]
) -> MapLumps:
    lumps = [source.marker, *own, *([gl_marker] if gl_marker else []), *gl]
    own_by_name, gl_by_name = ({lump.name: lump for lump in group} for group in (own, gl))
    return MapLumps(
        source.first, source.marker, own_by_name, gl_marker, gl_by_name, lumps, source.alias
    )
