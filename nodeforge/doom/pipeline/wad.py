"""Building the maps of one WAD."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from nodeforge.core.arrays import Buffer
from nodeforge.core.threads import Threads
from nodeforge.doom.checks.stops import overfull_directory
from nodeforge.doom.formats.demos import demos_in, maps_in_reach
from nodeforge.doom.formats.gl_lumps import gl_groups, with_gl_attached
from nodeforge.doom.formats.maps import MapLumps, find_maps
from nodeforge.doom.formats.node_formats import main_format
from nodeforge.doom.formats.wad import Wad, is_wad, overrun_warnings, read_wad, write_wad
from nodeforge.doom.model.limits import past_vanilla
from nodeforge.doom.model.lump import Lump, new_lump
from nodeforge.doom.model.messages import message
from nodeforge.doom.pipeline.context import LIGHTS_PREFIX, UNNAMED_GWA, Context
from nodeforge.doom.pipeline.figures import without_vanilla
from nodeforge.doom.pipeline.finish import Outcome, past_lump_limit
from nodeforge.doom.pipeline.gwa import (
    build_with_group,
    groups_of,
    is_marked_for,
    renewed_group,
    with_groups,
)
from nodeforge.doom.pipeline.map import build_map
from nodeforge.errors import FileError
from nodeforge.options import Options, matches, named_lumps, selects
from nodeforge.reports import FileReport, MapReport, Message, add_messages

_TEXT_PER_BINARY_BYTE = 16
"""About how many bytes of TEXTMAP mean as much work as one byte of LINEDEFS."""

_WORK_FOR_THREADS = 100_000 * 14
"""The bytes of LINEDEFS, 100,000 Doom lines, from which threads repay the 50 ms to import joblib.

Less makes small builds wait for that import, and more leaves cores idle in large ones.
"""

_WORK_PER_BATCH = 100_000 * 14
"""The most that a thread takes at a time. More makes Ctrl-C wait, and less costs hand-overs."""

_WORK_FOR_WORKERS = 300_000 * 14
"""The bytes of LINEDEFS, about a second's work, from which processes gain more than threads."""

_WORK_PER_WORKER = 60_000 * 14  # about what can be built while a worker starts

_BATCHES_PER_JOB = 32  # fewer leave threads idle at the end, and make the progress bar jump

_SLOW_STAGE_WEIGHT = 25
"""How many times the work a line counts for, in a build that may have a slow stage."""

_SLOW_STAGE_WEIGHT_FOR_WORKERS = 3

_LARGEST_BLOCK_KEPT = 8 << 20  # bytes; up to twice as many then lie unused

_MOST_GWA_FOR_WORKERS = 1 << 20  # bytes; it goes along with every batch of maps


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

    # Doom 64 keeps each map in a WAD of its own, inside a lump.
    nested = [inner for _, inner in _nested_wads(wad.lumps)]
    for each in (wad, *nested):
        add_messages(report, *overrun_warnings(each))

    directories = [_Directory.of(each.lumps, options, context) for each in (wad, *nested)]
    maps = [source for directory in directories for source in directory.maps]

    # A demo may start in a map that is not to be built.
    every_map = [source for directory in directories for source in directory.every_map]
    context.played = maps_in_reach(demos_in(wad.lumps).joined(context.demos), every_map)
    context.light_markers = frozenset(
        lump.name for lump in wad.lumps if lump.name.startswith(LIGHTS_PREFIX)
    )

    sizes = [_size(source) for source in maps]
    weight = _weight_of_a_line(maps, options, context)
    if weight * sum(sizes) >= _WORK_FOR_THREADS:
        threads = threads.widened()

    if len(maps) > 1:
        _keep_freed_memory()

    old_gwa = _gwa_to_renew(options, context)
    worker_count = _worker_count(sizes, weight, threads, context)

    # The threads hold the caller's progress function, which cannot go to another process.
    shared = replace(context, threads=Threads()) if worker_count else context
    build_one = functools.partial(build_map, options, shared)
    if old_gwa:
        build_one = functools.partial(build_with_group, options, shared, groups_of(old_gwa))

    if worker_count:
        from nodeforge.doom.pipeline.many_maps import build_in_processes  # few WADs are so large

        work = [weight * size for size in sizes]
        outcomes = build_in_processes(build_one, maps, work, worker_count, threads)
    else:
        batch = _maps_per_batch(sizes, weight, threads.jobs)
        by_index = dict(threads.share("maps", build_one, maps, sizes, batch))
        outcomes = [by_index[index] for index in range(len(maps))]

    lumps = _new_directory(directories, nested, outcomes)

    # Vanilla limits the lumps of the whole WAD, which are known only now.
    if overfull := overfull_directory(wad._replace(lumps=lumps)):
        outcomes = [
            past_lump_limit(source, outcome, overfull, options.target == "vanilla")
            for source, outcome in zip(maps, outcomes, strict=True)
        ]
        lumps = _new_directory(directories, nested, outcomes)
    if passed := past_vanilla(overfull_directory(wad)):
        for outcome in outcomes:
            outcome.report.before = without_vanilla(outcome.report.before, passed)

    report.maps += [outcome.report for outcome in outcomes]
    add_messages(report, *_absent_maps(report.maps, options))

    is_changed = _any_changed(outcomes)
    if old_gwa is not None:
        context.new_gwa = _new_gwa(old_gwa, every_map, outcomes, options, context, threads)
    elif is_changed:
        add_messages(report, message("gwa-stale"))

    if _may_desync(outcomes, options, context):
        add_messages(report, message("demos"))
    return write_wad(wad._replace(lumps=lumps)) if is_changed else None


class _Directory(NamedTuple):
    """The lumps of a WAD, its maps, and those of them that are to be built."""

    lumps: list[Lump]
    every_map: list[MapLumps]
    maps: list[MapLumps]

    @classmethod
    def of(cls, lumps: list[Lump], options: Options, context: Context) -> "_Directory":
        lumps = with_gl_attached(lumps)
        maps = named_by(context, find_maps(lumps))
        return cls(lumps, maps, [source for source in maps if selects(options.maps, source.name)])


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


def _may_desync(outcomes: Sequence[Outcome], options: Options, context: Context) -> bool:
    """Tell whether a map in a demo's reach has changed, and not just because it did not work."""
    overrides = options.ignore_demos or named_lumps(options) or options.target != "any"
    if options.repair or not (overrides or context.editor):
        return False
    return _any_changed([each for each in outcomes if each.report.name in context.played])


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


def _weight_of_a_line(maps: Sequence[MapLumps], options: Options, context: Context) -> int:
    """Tell how much work each line is, for sharing it out. No byte depends on the answer."""
    may_need_sight = options.reject not in ("zero", "empty", "keep") or options.pvs
    has_pvs = any(source.data("GL_PVS") for source in maps)
    if may_need_sight or has_pvs or options.effort not in ("fast", "normal"):
        return _SLOW_STAGE_WEIGHT

    # Comparing with an old tree can take seconds, but threads share that out only by the map.
    compares = not context.editor and options.nodes not in ("none", "keep")
    if compares and len(maps) > 1 and any(map(main_format, maps)):
        return _SLOW_STAGE_WEIGHT
    return 1


def _keep_freed_memory() -> None:
    """Have each map's arrays use the memory of the map before. This touches no memory itself.

    glibc hands freed blocks back to the system, and then pays a page fault for each page of the
    next. It stops doing so for blocks up to the largest that it has seen freed.
    """
    bytes(_LARGEST_BLOCK_KEPT)


def _worker_count(sizes: Sequence[int], weight: int, threads: Threads, context: Context) -> int:
    """Choose how many processes build maps beside this one. With none, threads build them."""
    if not threads.may_start_workers or len(context.gwa or b"") > _MOST_GWA_FOR_WORKERS:
        return 0

    # RMB options can read other files, which only this process can find.
    if context.rmb:
        return 0

    # The slow stages are kernels, which threads run well, so they count for less here.
    total = sum(sizes)
    if total * min(weight, _SLOW_STAGE_WEIGHT_FOR_WORKERS) < _WORK_FOR_WORKERS:
        return 0

    # A map of more than one job's share needs several threads.
    if max(sizes) * threads.jobs > total:
        return 0
    return min(threads.jobs - 1, weight * total // _WORK_PER_WORKER)


def _maps_per_batch(sizes: Sequence[int], weight: int, jobs: int) -> int:
    """Choose how many maps a thread takes at a time. It is more than one only for very many."""
    most_work = weight * max(sizes, default=0)
    quick_enough = _WORK_PER_BATCH // (most_work + 1)
    even_enough = len(sizes) // (_BATCHES_PER_JOB * jobs)
    return max(min(quick_enough, even_enough), 1)


def _spliced(directory: _Directory, outcomes: Sequence[Outcome]) -> list[Lump]:
    """Put each built map in the place of its old lumps."""
    lumps, _, maps = directory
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


def _gwa_to_renew(options: Options, context: Context) -> list[Lump] | None:
    """Return the lumps of the .gwa, or None if it is damaged. That fails only a build for one."""
    try:
        return _read_gwa(context.gwa, context.gwa_name)
    except FileError:
        if options.gwa:
            raise
        return None


def _new_gwa(
    old_lumps: list[Lump],
    every_map: Sequence[MapLumps],
    outcomes: Sequence[Outcome],
    options: Options,
    context: Context,
    threads: Threads,
) -> list[Buffer]:
    """Return the .gwa with the new GL lumps in it, or nothing if it stays as it is."""
    groups = {outcome.report.name: outcome.gwa for outcome in outcomes if outcome.gwa}

    # The rest of an earlier output's .gwa is for maps that are now gone, or are as they came.
    if context.gwa_is_earlier:
        done = {each.report.name for each in outcomes if each.report.status != "failed"}
        sources = {source.name: source for source in every_map}
        for name, group in groups_of(old_lumps).items():
            if name not in sources:
                groups[name] = []
            elif name not in done and not is_marked_for(group, sources[name]):
                groups[name] = renewed_group(sources[name], group, options, threads)

    return write_wad(Wad(b"PWAD", with_groups(old_lumps, groups))) if groups else []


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
