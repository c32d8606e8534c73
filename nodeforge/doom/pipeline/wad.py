"""Building the maps of one WAD."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from nodeforge.core.arrays import Buffer
from nodeforge.core.threads import Threads
from nodeforge.doom.formats.gl_lumps import gl_groups, with_gl_attached
from nodeforge.doom.formats.maps import MapLumps, find_maps
from nodeforge.doom.formats.wad import Wad, is_wad, read_wad, write_wad
from nodeforge.doom.model.lump import Lump, new_lump
from nodeforge.doom.model.messages import message
from nodeforge.doom.pipeline.context import UNNAMED_GWA, Context
from nodeforge.doom.pipeline.finish import Outcome
from nodeforge.doom.pipeline.map import build_map
from nodeforge.errors import FileError
from nodeforge.options import Options, matches, selects
from nodeforge.reports import FileReport, MapReport, Message, add_messages

_TEXT_PER_BINARY_BYTE = 16
"""About how many bytes of TEXTMAP mean as much work as one byte of LINEDEFS."""

_WORK_FOR_THREADS = 100_000 * 14
"""The bytes of LINEDEFS, 100,000 Doom lines, from which threads repay the 50 ms to import joblib.

Less makes small builds wait for that import, and more leaves cores idle in large ones.
"""

_WORK_PER_BATCH = 100_000 * 14
"""The most that a thread takes at a time. More makes Ctrl-C wait, and less costs hand-overs."""

_BATCHES_PER_JOB = 32  # fewer leave threads idle at the end, and make the progress bar jump

_SLOW_STAGE_WEIGHT = 25
"""How many times the work a line counts for, if sight or a long search may be needed."""


def build_wad(
    data: Buffer,
    options: Options,
    threads: Threads,
    report: FileReport,
    context: Context | None = None,
) -> list[Buffer] | None:
    """Return the new file's chunks, or None if no lump changed. Its maps are added to `report`."""
    wad = read_wad(data)
    context = context or Context()
    context.demos |= any(map(_is_demo, wad.lumps))

    # Doom 64 keeps each map in a WAD of its own, inside a lump.
    nested = [inner for _, inner in _nested_wads(wad.lumps)]
    directories = [_Directory.of(each.lumps, options, context) for each in (wad, *nested)]
    maps = [source for directory in directories for source in directory.maps]

    sizes = [_size(source) for source in maps]
    weight = _weight_of_a_line(maps, options)
    if weight * sum(sizes) >= _WORK_FOR_THREADS:
        threads = threads.widened()

    build_one = functools.partial(build_map, options, context)
    batch = _maps_per_batch(maps, weight, threads.jobs)
    by_index = dict(threads.share("maps", build_one, maps, sizes, batch))
    outcomes = [by_index[index] for index in range(len(maps))]

    lumps = _new_directory(directories, nested, outcomes)
    report.maps += [outcome.report for outcome in outcomes]
    add_messages(report, *_absent_maps(report.maps, options))

    is_changed = _any_changed(outcomes)
    if any(outcome.gwa for outcome in outcomes):
        context.new_gwa = _merged_gwa(_read_gwa(context.gwa, context.gwa_name), outcomes)
    elif context.gwa is not None and is_changed and options.nodes != "keep":
        add_messages(report, message("gwa-stale"))

    if context.demos and is_changed and not options.repair:
        add_messages(report, message("demos"))
    return write_wad(wad._replace(lumps=lumps)) if is_changed else None


class _Directory(NamedTuple):
    """The lumps of a WAD, and those of its maps that are to be built."""

    lumps: list[Lump]
    maps: list[MapLumps]

    @classmethod
    def of(cls, lumps: list[Lump], options: Options, context: Context) -> "_Directory":
        lumps = with_gl_attached(lumps)
        maps = named_by(context, find_maps(lumps))
        return cls(lumps, [source for source in maps if selects(options.maps, source.name)])


def _new_directory(
    directories: Sequence[_Directory], nested: Sequence[Wad], outcomes: Sequence[Outcome]
) -> list[Lump]:
    """Return the outer WAD's lumps, with the built maps in it and in the WADs inside it."""
    remaining = iter(outcomes)
    outer, *inner = [(each, list(islice(remaining, len(each.maps)))) for each in directories]
    lumps = _spliced(*outer)

    places = [index for index, _ in _nested_wads(lumps)]
    for index, wad, (directory, own_outcomes) in zip(places, nested, inner, strict=True):
        inner_lumps = _spliced(directory, own_outcomes)
        if _any_changed(own_outcomes):
            packed = b"".join(write_wad(wad._replace(lumps=inner_lumps)))
            lumps[index] = Lump(lumps[index].name, lumps[index].raw_name, packed)
    return lumps


def maps_in(data: Buffer, gwa: Buffer | None = None, gwa_name: str = UNNAMED_GWA) -> list[MapLumps]:
    """Return a WAD's maps, nested ones too, each with its GL lumps wherever those are."""
    lumps = read_wad(data).lumps
    nested = [inner.lumps for _, inner in _nested_wads(lumps)]

    if gwa:
        lumps = _with_gwa(with_gl_attached(lumps), _read_gwa(gwa, gwa_name))

    maps = []
    for directory in (lumps, *nested):
        maps += find_maps(with_gl_attached(directory))
    return maps


def _read_gwa(data: Buffer | None, name: str) -> list[Lump]:
    """Return a .gwa's lumps. If it is damaged, blame it and not its WAD."""
    try:
        return read_wad(data).lumps if data else []
    except FileError as error:
        raise error.within(name).with_remedy("Or delete it, and build with --gwa.") from None


def _with_gwa(lumps: list[Lump], gwa: list[Lump]) -> list[Lump]:
    """Append a .gwa's groups for the maps that have no GL lumps of their own."""
    lacking = {source.name for source in find_maps(lumps) if not source.gl}

    # The spacer keeps the last map from taking the first of the .gwa's groups for its own.
    joined = [*lumps, new_lump("-")]
    for name, group in gl_groups(gwa).items():
        if name in lacking:
            joined += gwa[group.start : group.stop]
    return joined


def named_by(context: Context, maps: list[MapLumps]) -> list[MapLumps]:
    """Give maps what their archive adds: its triggers, and a name for a WAD's only map."""
    if context.triggers:
        maps = [
            replace(source, shared_triggers=source.shared_triggers | context.triggers)
            for source in maps
        ]
    if len(maps) == 1:
        return [replace(maps[0], alias=context.map_name)]
    return maps


def _is_demo(lump: Lump) -> bool:
    return lump.name.startswith("DEMO") and lump.name[4:].isdigit() and len(lump.data) > 0


def _nested_wads(lumps: Sequence[Lump]) -> Iterator[tuple[int, Wad]]:
    """Yield each lump that is a whole WAD, as Doom 64 keeps its maps, with its index."""
    for index, lump in enumerate(lumps):
        # The first test is only a quick way past most of an IWAD's thousands of lumps.
        is_map_name = lump.name.startswith("MAP") and re.fullmatch(r"MAP\d+", lump.name)
        if is_map_name and is_wad(lump.data):
            try:
                yield index, read_wad(lump.data)
            except FileError as error:
                raise error.within(f"the WAD in lump {lump.name}") from None


def _any_changed(outcomes: Sequence[Outcome]) -> bool:
    return any(outcome.report.status == "built" for outcome in outcomes)


def _weight_of_a_line(maps: Sequence[MapLumps], options: Options) -> int:
    """Tell how much work each line is, for sharing it out. No byte depends on the answer."""
    may_need_sight = options.reject not in ("zero", "empty", "keep") or options.pvs
    has_pvs = any(source.data("GL_PVS") for source in maps)
    if may_need_sight or has_pvs or options.effort not in ("fast", "normal"):
        return _SLOW_STAGE_WEIGHT
    return 1


def _maps_per_batch(maps: Sequence[MapLumps], weight: int, jobs: int) -> int:
    """Choose how many maps a thread takes at a time. It is more than one only for very many."""
    most_work = weight * max(map(_size, maps), default=0)
    quick_enough = _WORK_PER_BATCH // (most_work + 1)
    even_enough = len(maps) // (_BATCHES_PER_JOB * jobs)
    return max(min(quick_enough, even_enough), 1)


def _spliced(directory: _Directory, outcomes: Sequence[Outcome]) -> list[Lump]:
    """Put each built map in the place of its old lumps."""
    lumps, maps = directory
    present = {lump.name: lump for lump in lumps}
    floor_lumps = {}
    result = []
    position = 0
    for source, outcome in zip(maps, outcomes, strict=True):
        result += lumps[position : source.first]
        result += outcome.result.lumps
        position = source.first + len(source.lumps)

        # FLOORnn is no part of the map. It replaces the lump of its name, or else follows the map.
        floors = outcome.floors
        if floors:
            old = present.get(floors.name)
            floor_lumps[floors.name] = floors
            if old is None:
                result.append(floors)
            if old is None or bytes(old.data) != floors.data:
                outcome.report.status = "built"

    result += lumps[position:]
    return [floor_lumps.get(lump.name, lump) for lump in result]


def _merged_gwa(old_lumps: list[Lump], outcomes: Sequence[Outcome]) -> list[Buffer]:
    """Return a .gwa with the new GL lumps, and the old ones of maps that were not built."""
    groups = {
        name: old_lumps[rows.start : rows.stop] for name, rows in gl_groups(old_lumps).items()
    }
    for outcome in outcomes:
        if outcome.gwa:
            groups[outcome.report.name] = list(outcome.gwa)

    lumps = [lump for group in groups.values() for lump in group]
    return write_wad(Wad(b"PWAD", lumps))


def _size(source: MapLumps) -> int:
    """Estimate the work of a map without reading it."""
    return len(source.data("LINEDEFS")) + len(source.data("TEXTMAP")) // _TEXT_PER_BINARY_BYTE


def _absent_maps(maps: Sequence[MapReport], options: Options) -> Iterator[Message]:
    if options.maps is None and not maps:
        yield message("no-maps")

    for pattern in (options.maps or "").split(","):
        is_matched = any(matches(pattern, each.name) for each in maps)
        if pattern.strip() and not is_matched:
            yield message("no-such-map", pattern=pattern.strip())
