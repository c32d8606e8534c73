"""Finding the maps among a WAD's lumps, and putting built lumps in their places."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache

from nodeforge.core.arrays import Buffer
from nodeforge.core.cached import cached
from nodeforge.doom.formats.gl_runs import end_of_gl, sorted_out
from nodeforge.doom.formats.lump_names import BINARY_LUMPS, GL_LUMPS, renamed
from nodeforge.doom.formats.map_records import has_psx_records
from nodeforge.doom.formats.map_runs import Run, binary_run
from nodeforge.doom.formats.triggers import ANYTHING, Trigger, hexen_triggers, shared_triggers
from nodeforge.doom.model.lump import TEN_LUMPS, Lump, new_lump
from nodeforge.errors import MapError

_BYTES_COMPARED_AT_ONCE = 1 << 20  # more would copy more at a time, and less would loop longer
_NAME_LENGTH = 8

# In EMAPINFO and in a marker: a line that opens a section, or one that names an ExtraData lump.
_LEVEL_INFO = r'(?m)^[ \t]*(?:\[([^\]\n]*)\]|EXTRADATA\b[ \t="]*([^\s";#/=]+))'


@dataclass(frozen=True)
class MapLumps:
    """One map's run of lumps: the marker, the map's own, then any GL marker and GL lumps."""

    first: int  # the marker's index in the WAD
    marker: Lump
    own: dict[str, Lump]
    gl_marker: Lump | None
    gl: dict[str, Lump]
    lumps: Sequence[Lump]  # the whole run as it came, strangers included
    alias: str = ""  # the name that engines know it by, if that is not the marker's
    strangers: Sequence[Lump] = ()  # lumps in the run that are not the map's, duplicates too
    misnamed: Mapping[str, str] = field(default_factory=dict)  # wrong names, by the right ones
    gl_damage: str = ""  # what is wrong with the GL group, if anything
    shared_triggers: frozenset[Trigger] = frozenset()  # from the rest of its WAD or archive
    extra_data_name: str = ""  # of Eternity's ExtraData lump, if the map names one
    extra_data: bytes | None = None  # that lump, if it is in the same WAD

    @property
    def name(self) -> str:
        return self.alias or self.marker.name

    @property
    def end(self) -> int:
        """The index in the WAD after the map's last lump."""
        return self.first + len(self.lumps)

    @cached
    def format(self) -> str:
        """The map's format, told by the lumps that only that format has, or by its records."""
        if "TEXTMAP" in self.own:
            return "udmf"
        if "BEHAVIOR" in self.own:
            return "hexen"
        if "LIGHTS" in self.own and "MACROS" in self.own:
            return "doom64"
        return "psx" if "LEAFS" in self.own or has_psx_records(self.data) else "doom"

    @property
    def is_console(self) -> bool:
        return self.format in ("psx", "doom64")

    def data(self, name: str) -> Buffer:
        """Return a lump's bytes, which are empty if it is absent."""
        lump = self.own.get(name) or self.gl.get(name)
        return lump.data if lump else b""

    def triggers(self) -> set[Trigger]:
        """Return the line specials that may run in the map without one of its lines."""
        found = set(self.shared_triggers)
        if b"[scripts]" in bytes(self.marker.data).lower():  # FraggleScript
            found.add(ANYTHING)
        if self.format == "hexen":
            found |= hexen_triggers(self.data("THINGS"), self.data("BEHAVIOR"))
        return found

    def require(self, *names: str) -> None:
        """Refuse a map that lacks one of these lumps."""
        for name in names:
            if name not in self.own:
                raise MapError(
                    f"it has no {name} lump. Save the map again from your editor.",
                    "missing-lump",
                    lump=name,
                )


def find_maps(lumps: Sequence[Lump]) -> list[MapLumps]:
    """Find each marker of any name that map lumps follow."""
    maps = []
    free = 0  # the first lump that no map has taken
    has_level_header = False
    for index in range(1, len(lumps)):
        if index <= free:
            continue

        if lumps[index].name == "TEXTMAP":
            maps.append(_udmf_map(lumps, index))
        elif run := binary_run(lumps, index, free):
            maps.append(_binary_map(lumps, run))
        else:
            continue
        free = maps[-1].end
        has_level_header |= len(maps[-1].marker.data) > 0

    triggers = shared_triggers(lumps)
    if triggers:
        maps = [replace(source, shared_triggers=triggers) for source in maps]

    # An EMAPINFO that names ExtraData counts among the triggers.
    if ANYTHING in triggers or has_level_header:
        return _with_extra_data(maps, lumps)
    return maps


def _with_extra_data(maps: list[MapLumps], lumps: Sequence[Lump]) -> list[MapLumps]:
    """Give each map the ExtraData lump that its marker names, or else EMAPINFO."""
    names: dict[str, str] = {}
    for lump in lumps:
        if lump.name == "EMAPINFO":
            names |= _extra_data_names(lump)

    # Maps that share a lump share one copy of it.
    by_name = _by_name(lumps)
    read = cache(lambda name: bytes(by_name[name].data) if name in by_name else None)

    found = []
    for source in maps:
        name = _extra_data_names(source.marker).get("LEVEL INFO") or names.get(source.name)
        if name:
            source = replace(source, extra_data_name=name, extra_data=read(name))
        found.append(source)
    return found


def _extra_data_names(level_info: Lump) -> dict[str, str]:
    """Return the ExtraData lump that each section names, or "" if it names none."""
    names = {}
    section = ""
    for heading, name in re.findall(_LEVEL_INFO, bytes(level_info.data).upper().decode("latin-1")):
        section = heading or section
        names[section] = name[:_NAME_LENGTH]
    return names


def _udmf_map(lumps: Sequence[Lump], textmap: int) -> MapLumps:
    end = _end_of_udmf_map(lumps, textmap)
    return _with_gl(lumps, textmap - 1, end, _by_name(lumps[textmap:end]), [])


def _binary_map(lumps: Sequence[Lump], run: Run) -> MapLumps:
    # Most maps are their own lumps, in order and rightly named, and nothing else.
    inside = lumps[run.marker + 1 : run.end]
    if [lump.name for lump in inside] == list(run.places):
        return _with_gl(lumps, run.marker, run.end, _by_name(inside), [])

    in_file_order = sorted(run.places, key=run.places.__getitem__)
    found = {name: lumps[run.places[name]] for name in in_file_order}
    own = {name: renamed(lump, name) for name, lump in found.items()}
    misnamed = {name: lump.name for name, lump in found.items() if lump.name != name}

    taken = set(run.places.values())
    others = [lumps[index] for index in range(run.marker + 1, run.end) if index not in taken]
    source = _with_gl(lumps, run.marker, run.end, own, others)
    return replace(source, misnamed=misnamed) if misnamed else source


def _with_gl(
    lumps: Sequence[Lump], marker: int, own_end: int, own: dict[str, Lump], others: list[Lump]
) -> MapLumps:
    """Make a map of its own lumps, the `others` among them, and the GL lumps that follow."""
    name = lumps[marker].name
    end = end_of_gl(lumps, own_end, name)
    group = sorted_out([*others, *lumps[own_end:end]], name)
    return MapLumps(
        first=marker,
        marker=lumps[marker],
        own=own,
        gl_marker=group.marker,
        gl=group.lumps,
        lumps=lumps[marker:end],
        strangers=group.strangers,
        gl_damage=group.damage,
    )


def _by_name(lumps: Sequence[Lump]) -> dict[str, Lump]:
    return {lump.name: lump for lump in lumps}


def _end_of_udmf_map(lumps: Sequence[Lump], textmap: int) -> int:
    """Return the index after ENDMAP. A map that has none is its TEXTMAP alone."""
    for index in range(textmap + 1, len(lumps)):
        if lumps[index].name == "ENDMAP":
            return index + 1
        if lumps[index].name == "TEXTMAP":  # the next map's
            break
    return textmap + 1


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
    old_lumps = source.lumps[1 : _end_of_udmf_map(source.lumps, 1)]

    # Go by the list, and not by name: a UDMF map may hold several lumps of one name.
    kept = []
    for lump in old_lumps:
        if lump.name in present:
            kept.append(present[lump.name] if lump.name in built else lump)

    added = [present[name] for name in built if name in present and name not in source.own]
    return [*kept[:-1], *added, *kept[-1:]]


def _in_binary_order(source: MapLumps, present: Mapping[str, Lump]) -> list[Lump]:
    """List a binary map's own lumps: the usual ten, then those of its format."""
    # Engines find these by position, so all ten must be there and in order.
    ten = [present.get(name) or new_lump(name) for name in TEN_LUMPS]
    others = [present[name] for name in BINARY_LUMPS[len(TEN_LUMPS) :] if name in present]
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
    """Return the map with these lumps after its marker, in place of those that it had.

    Its strangers go last.
    """
    lumps = [source.marker, *own]
    if gl_marker:
        lumps.append(gl_marker)
    lumps.extend(gl)

    # Duplicates go first: after another stranger, they would look like a map with that marker.
    lumps.extend(sorted(source.strangers, key=lambda lump: lump.name not in BINARY_LUMPS))

    return MapLumps(
        first=source.first,
        marker=source.marker,
        own=_by_name(own),
        gl_marker=gl_marker,
        gl=_by_name(gl),
        lumps=lumps,
        alias=source.alias,
        strangers=source.strangers,
        shared_triggers=source.shared_triggers,
        extra_data_name=source.extra_data_name,
        extra_data=source.extra_data,
    )
