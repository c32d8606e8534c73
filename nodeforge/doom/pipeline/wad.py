"""Building the maps of one WAD."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nodeforge.core.arrays import Buffer
from nodeforge.core.threads import Threads
from nodeforge.doom.formats.gl_lumps import gl_groups, with_gl_attached
from nodeforge.doom.formats.maps import MapLumps, find_maps
from nodeforge.doom.formats.wad import Wad, is_wad, read_wad, write_wad
from nodeforge.doom.model.lump import Lump, new_lump
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.map import Outcome, build_map
from nodeforge.errors import FileError
from nodeforge.options import Options, matches, selects
from nodeforge.reports import FileReport, MapReport


def build_wad(
    data: Buffer,
    options: Options,
    threads: Threads,
    report: FileReport,
    context: Context | None = None,
) -> list[Buffer] | None:
    """Return the new file's chunks, or None if no lump changed."""
    wad, context = read_wad(data), context or Context()
    context.demos |= any(
        x.name[:4] == "DEMO" and x.name[4:].isdigit() and x.data for x in wad.lumps
    )
    lumps, outcomes = _build_lumps(wad.lumps, options, threads, context)
    for index, inner in _nested_wads(lumps):
        inner_lumps, inner_outcomes = _build_lumps(inner.lumps, options, threads, context)
        if _changed(inner_outcomes):
            packed = b"".join(write_wad(inner._replace(lumps=inner_lumps)))
            lumps[index] = Lump(lumps[index].name, lumps[index].raw_name, packed)
        outcomes += inner_outcomes
    report.maps += [outcome.report for outcome in outcomes]
    _note_absent_maps([outcome.report for outcome in outcomes], options, report)
    if any(outcome.gwa for outcome in outcomes):
        context.new_gwa = _merged_gwa(context.gwa, outcomes)
    elif context.gwa is not None and _changed(outcomes) and options.nodes != "keep":
        report.warnings.append("the .gwa beside it may now be stale. Rebuild it with --gwa.")
    if context.demos and _changed(outcomes) and not options.repair:
        report.warnings.append(
            "it comes with demos, which a rebuild may desync. --repair spares them."
        )
    return write_wad(wad._replace(lumps=lumps)) if _changed(outcomes) else None


def maps_in(data: Buffer, gwa: Buffer | None = None) -> list[MapLumps]:
    """Return a WAD's maps, nested ones too, each with its GL lumps wherever those are."""
    lumps = read_wad(data).lumps
    # The spacer keeps the last map from taking the first of the .gwa's groups for its own.
    lists = [[*lumps, new_lump("-"), *read_wad(gwa).lumps] if gwa else lumps]
    lists += [inner.lumps for _, inner in _nested_wads(lumps)]
    return [source for each in lists for source in find_maps(with_gl_attached(each))]


def named_by(context: Context, maps: list[MapLumps]) -> list[MapLumps]:
    return [replace(maps[0], alias=context.map_name)] if len(maps) == 1 else maps


def _nested_wads(lumps: Sequence[Lump]) -> Iterator[tuple[int, Wad]]:
    """Doom 64 keeps each map as a whole WAD in a lump."""
    for index, lump in enumerate(lumps):
        if lump.name[:3] == "MAP" and re.fullmatch(r"MAP\d+", lump.name) and is_wad(lump.data):
            try:
                yield index, read_wad(lump.data)
            except FileError as error:
                raise FileError(f"the WAD in lump {lump.name}: {error}") from None


def _changed(outcomes: Sequence[Outcome]) -> bool:
    return any(outcome.report.status == "built" for outcome in outcomes)


def _build_lumps(
    lumps: list[Lump], options: Options, threads: Threads, context: Context
) -> tuple[list[Lump], list[Outcome]]:
    lumps = with_gl_attached(lumps)
    chosen = [
        source
        for source in named_by(context, find_maps(lumps))
        if selects(options.maps, source.name)
    ]
    largest_first = sorted(chosen, key=_size, reverse=True)
    # A map that would outlast all the others together gets every thread to itself.
    share = sum(map(_size, chosen)) / max(threads.jobs, 2)
    giants = [source for source in largest_first if _size(source) > share]
    results = [build_map(source, options, threads, context) for source in giants]
    results += threads.each(
        "maps",
        lambda source: build_map(source, options, Threads(), context),
        largest_first[len(giants) :],
    )
    outcomes = sorted(results, key=lambda outcome: outcome.result.first)
    present = {lump.name: lump for lump in lumps}
    floors = {each.floors.name: each.floors for each in outcomes if each.floors}
    result, position = [], 0
    for source, outcome in zip(chosen, outcomes, strict=True):
        result += [*lumps[position : source.first], *outcome.result.lumps]
        position = source.first + len(source.lumps)
        if floor := outcome.floors:
            result += [] if floor.name in present else [floor]
            if floor.name not in present or bytes(present[floor.name].data) != floor.data:
                outcome.report.status = "built"
    return [floors.get(lump.name, lump) for lump in result + lumps[position:]], outcomes


def _merged_gwa(old: Buffer | None, outcomes: Sequence[Outcome]) -> list[Buffer]:
    """Keep the GL lumps of the maps that were not built this time."""
    lumps = read_wad(old).lumps if old else []
    groups = {name: lumps[rows.start : rows.stop] for name, rows in gl_groups(lumps).items()}
    groups |= {outcome.report.name: list(outcome.gwa) for outcome in outcomes if outcome.gwa}
    return write_wad(Wad(b"PWAD", [lump for group in groups.values() for lump in group]))


def _size(source: MapLumps) -> int:
    return len(source.data("LINEDEFS")) + len(source.data("TEXTMAP")) // 16


def _note_absent_maps(maps: Sequence[MapReport], options: Options, report: FileReport) -> None:
    if options.maps is not None:
        for part in filter(str.strip, options.maps.split(",")):
            if not any(matches(part, each.name) for each in maps):
                report.warnings.append(f"no map matches {part.strip()}.")
    elif not maps:
        report.notices.append("no maps, so there is nothing to build.")
