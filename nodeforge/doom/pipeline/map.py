"""Building one map. If anything fails, the map stays as it was."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from nodeforge.core.threads import Threads
from nodeforge.core.wording import listed
from nodeforge.doom.checks.clashes import clash_warnings
from nodeforge.doom.floors.triangulate import triangulate
from nodeforge.doom.formats.floors import floor_lump_name, write_floors
from nodeforge.doom.formats.gl_lumps import with_gl_marked
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.formats.maps import MapLumps, with_built
from nodeforge.doom.model.limits import LEAF_EDGES, level_counts
from nodeforge.doom.model.lump import Lump, new_lump
from nodeforge.doom.pipeline.blockmap import add_blockmap
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.effects import report_effects
from nodeforge.doom.pipeline.job import Job
from nodeforge.doom.pipeline.limits import hold_to_limits
from nodeforge.doom.pipeline.nodes import add_nodes
from nodeforge.doom.pipeline.preferences import settled
from nodeforge.doom.pipeline.reject import add_reject
from nodeforge.doom.pipeline.repair import repair
from nodeforge.doom.pipeline.trees import Trees
from nodeforge.errors import cause_of, is_transient
from nodeforge.options import Options, Preferences
from nodeforge.reports import MapReport


class Outcome(NamedTuple):
    result: MapLumps
    report: MapReport
    gwa: Sequence[Lump] = ()
    floors: Lump | None = None


def build_map(source: MapLumps, options: Options, threads: Threads, context: Context) -> Outcome:
    """Failures come back in the report: an exception would end the other maps' work too."""
    start = time.perf_counter()
    try:
        outcome = _build(
            source, options, threads, context, MapReport(name=source.name, map_format=source.format)
        )
    except Exception as error:
        report = MapReport(name=source.name, map_format=source.format, status="failed")
        report.cause = cause_of(error)
        report.retry = is_transient(error)
        outcome = Outcome(source, report)
    outcome.report.seconds = round(time.perf_counter() - start, 4)
    return outcome


def _build(
    source: MapLumps, options: Options, threads: Threads, context: Context, report: MapReport
) -> Outcome:
    level = read_level(source)
    if level is None:
        report.status = "skipped"
        report.notices.append("no linedefs, so there is nothing to build.")
        return Outcome(source, report)
    if options.effects:
        level = level.with_optional_effects()
    if isinstance(options, Preferences):
        options = settled(options, source, level)
    report.lines, report.sectors = level.line_count, level.sector_count
    report.warnings += [*level.warnings, *clash_warnings(level)]
    report.notices += level.notices
    # Half of a console leaf's edges are left for minisegs and for the neighbours' corners.
    trees = Trees(level, options, report.warnings, LEAF_EDGES.get(source.format, 0) // 2, threads)
    job = Job(source, level, options, report, trees, threads, context, counts=level_counts(level))
    for stage in (repair,) if options.repair else (add_nodes, add_blockmap, add_reject):
        stage(job)
    if options.repair and not job.built:
        report.status = "unchanged"
        return Outcome(source, report)
    report_effects(job)
    return _outcome_of(job)


def _outcome_of(job: Job) -> Outcome:
    source, options, report = job.source, job.options, job.report
    result, gwa = with_built(source, job.built), list[Lump]()
    if job.built.get("GL_SSECT") is not None:
        result, gwa = with_gl_marked(result, apart=options.gwa)
    hold_to_limits(job, result)
    if list(map(id, result.lumps)) == list(map(id, source.lumps)):
        result, report.status = source, "unchanged"
    elif "LIGHTMAP" in source.own and options.nodes != "keep":
        report.warnings.append("LIGHTMAP may now be stale. Bake the lights again.")
    return Outcome(result, report, gwa, _floors(job) if options.floors else None)


def _floors(job: Job) -> Lump:
    name, floors = floor_lump_name(job.source.name), triangulate(job.level)
    if floors.misfits.any():
        job.report.warnings.append(
            f"{listed('sector', floors.misfits)}: not closed, so {name} has gaps."
        )
    return new_lump(name, write_floors(floors.sector, floors.vertices, job.level.sector_count))
