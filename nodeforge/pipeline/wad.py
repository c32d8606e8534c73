"""Building the maps of one WAD."""

from collections.abc import Sequence

from nodeforge.containers.wad import read_wad, write_wad
from nodeforge.formats.maps import MapLumps, find_maps
from nodeforge.model.arrays import Buffer
from nodeforge.model.crew import Crew
from nodeforge.options import Options, matches, selects
from nodeforge.pipeline.map import build_map
from nodeforge.reports import FileReport


def build_wad(
    data: Buffer, options: Options, crew: Crew, report: FileReport
) -> list[Buffer] | None:
    """Return the new file's chunks, or None if no lump changed."""
    wad = read_wad(data)
    found = find_maps(wad.lumps)
    _note_absent_maps(found, options, report)
    chosen = [source for source in found if selects(options.maps, source.name)]
    largest_first = sorted(chosen, key=_size, reverse=True)
    outcomes = crew.each("maps", lambda source: build_map(source, options), largest_first)
    results = sorted(outcomes, key=lambda outcome: outcome[0].first)
    report.maps += [map_report for _, map_report in results]
    if all(map_report.status != "built" for _, map_report in results):
        return None
    lumps, position = [], 0
    for source, (result, _) in zip(chosen, results, strict=True):
        lumps += [*wad.lumps[position : source.first], *result.lumps]
        position = source.first + len(source.lumps)
    return write_wad(wad._replace(lumps=lumps + wad.lumps[position:]))


def _size(source: MapLumps) -> int:
    return len(source.data("LINEDEFS")) + len(source.data("TEXTMAP")) // 16


def _note_absent_maps(found: Sequence[MapLumps], options: Options, report: FileReport) -> None:
    if not found:
        report.notices.append("no maps, so there is nothing to build.")
    elif options.maps is not None:
        for part in filter(str.strip, options.maps.split(",")):
            if not any(matches(part, source.name) for source in found):
                report.warnings.append(f"no map matches {part.strip()}.")
