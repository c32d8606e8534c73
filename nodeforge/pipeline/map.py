"""Building one map. If anything fails, the map stays as it was."""

import time

from nodeforge.checks.defects import clash_findings, find_clashes
from nodeforge.checks.grid import grid_of
from nodeforge.errors import LimitError, MapError, describe_crash
from nodeforge.formats.levels import read_level
from nodeforge.formats.maps import MapLumps, with_built
from nodeforge.model.level import Level
from nodeforge.model.limits import level_counts, past_vanilla
from nodeforge.options import Options
from nodeforge.pipeline.blockmap import add_blockmap
from nodeforge.pipeline.job import Job
from nodeforge.pipeline.nodes import add_nodes
from nodeforge.pipeline.reject import add_reject
from nodeforge.pipeline.trees import Trees
from nodeforge.reports import MapReport

_CLASHES_SHOWN = 3


def build_map(source: MapLumps, options: Options) -> tuple[MapLumps, MapReport]:
    """Failures come back in the report: an exception would end the other maps' work too."""
    start = time.perf_counter()
    report = MapReport(name=source.name, map_format=source.format)
    try:
        result = _build(source, options, report)
    except Exception as error:
        cause = str(error) if isinstance(error, MapError) else describe_crash(error)
        report = MapReport(name=source.name, map_format=source.format, status="failed", cause=cause)
        result = source
    report.seconds = round(time.perf_counter() - start, 4)
    return result, report


def _build(source: MapLumps, options: Options, report: MapReport) -> MapLumps:
    level = read_level(source)
    if level is None:
        report.status = "skipped"
        report.notices.append("no linedefs, so there is nothing to build.")
        return source
    report.lines, report.sectors = level.line_count, level.sector_count
    report.warnings += [*level.warnings, *_clash_warnings(level)]
    job = Job(source, level, options, report, Trees(level), counts=level_counts(level))
    add_nodes(job)
    add_blockmap(job)
    add_reject(job)
    _hold_to_limits(job)
    result = with_built(source, job.built)
    if _same_lumps(result, source):
        report.status = "unchanged"
        return source
    return result


def _clash_warnings(level: Level) -> list[str]:
    clashes = find_clashes(level, grid_of(level))
    if not len(clashes.one):
        return []
    shown = [each.message for each in clash_findings(clashes)[:_CLASHES_SHOWN]]
    more = len(clashes.one) - len(shown)
    return ["; ".join(shown) + (f"; `nodeforge check` finds {more} more." if more else ".")]


def _hold_to_limits(job: Job) -> None:
    passed = job.report.limits_passed = past_vanilla(job.counts)
    if passed and job.options.target == "vanilla":
        raise LimitError(
            f"too large for vanilla: {', '.join(passed)}. "
            "Simplify the map, or use --target limit-removing."
        )
    if any(limit.startswith("blockmap") for limit in passed):
        job.report.warnings.append("BLOCKMAP needs a port that reads its offsets as unsigned.")


def _same_lumps(one: MapLumps, other: MapLumps) -> bool:
    return len(one.lumps) == len(other.lumps) and all(
        mine is theirs
        or (
            (mine.raw_name, len(mine.data)) == (theirs.raw_name, len(theirs.data))
            and bytes(mine.data) == bytes(theirs.data)
        )
        for mine, theirs in zip(one.lumps, other.lumps, strict=True)
    )
