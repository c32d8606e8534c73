"""Building one map. If anything fails, the map stays as it was."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from nodeforge.checks.consoles import past_console
from nodeforge.checks.defects import clash_findings, find_clashes
from nodeforge.checks.grid import grid_of
from nodeforge.errors import LimitError, MapError, describe_crash
from nodeforge.floors.triangulate import triangulate
from nodeforge.formats.floors import floor_lump_name, write_floors
from nodeforge.formats.gl_lumps import gl_marker
from nodeforge.formats.levels import read_level
from nodeforge.formats.maps import MapLumps, assemble, with_built
from nodeforge.formats.node_formats import CONSOLE
from nodeforge.formats.read_nodes import read_tree
from nodeforge.model.crew import Crew
from nodeforge.model.level import Level
from nodeforge.model.limits import LEAF_EDGES, level_counts, past_vanilla
from nodeforge.model.lump import Lump, new_lump
from nodeforge.model.wording import listed
from nodeforge.options import Options, Preferences
from nodeforge.pipeline.blockmap import add_blockmap
from nodeforge.pipeline.context import Context
from nodeforge.pipeline.effects import report_effects
from nodeforge.pipeline.job import Job
from nodeforge.pipeline.nodes import add_nodes
from nodeforge.pipeline.preferences import settled
from nodeforge.pipeline.reject import add_reject
from nodeforge.pipeline.repair import repair
from nodeforge.pipeline.trees import Trees
from nodeforge.reports import MapReport

_CLASHES_SHOWN = 3


class Outcome(NamedTuple):
    result: MapLumps
    report: MapReport
    gwa: Sequence[Lump] = ()
    floors: Lump | None = None


def build_map(source: MapLumps, options: Options, crew: Crew, context: Context) -> Outcome:
    """Failures come back in the report: an exception would end the other maps' work too."""
    start = time.perf_counter()
    try:
        outcome = _build(
            source, options, crew, context, MapReport(name=source.name, map_format=source.format)
        )
    except Exception as error:
        cause = str(error) if isinstance(error, MapError) else describe_crash(error)
        report = MapReport(name=source.name, map_format=source.format, status="failed", cause=cause)
        outcome = Outcome(source, report)
    outcome.report.seconds = round(time.perf_counter() - start, 4)
    return outcome


def _build(
    source: MapLumps, options: Options, crew: Crew, context: Context, report: MapReport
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
    report.warnings += [*level.warnings, *_clash_warnings(level)]
    report.notices += level.notices
    # Half of a console leaf's edges are left for minisegs and for the neighbours' corners.
    trees = Trees(level, options, report.warnings, LEAF_EDGES.get(source.format, 0) // 2, crew)
    job = Job(source, level, options, report, trees, crew, context, counts=level_counts(level))
    for stage in (repair,) if options.repair else (add_nodes, add_blockmap, add_reject):
        stage(job)
    if options.repair and not job.built:
        report.status = "unchanged"
        return Outcome(source, report)
    report_effects(job)
    result, gwa = _with_gl_placed(job, with_built(source, job.built))
    _hold_to_limits(job, result)
    if list(map(id, result.lumps)) == list(map(id, source.lumps)):
        result, report.status = source, "unchanged"
    elif "LIGHTMAP" in source.own and options.nodes != "keep":
        report.warnings.append("LIGHTMAP may now be stale. Bake the lights again.")
    return Outcome(result, report, gwa, _floors(job) if options.floors else None)


def _with_gl_placed(job: Job, result: MapLumps) -> tuple[MapLumps, list[Lump]]:
    """Give new GL lumps their marker, and return them apart if they are for the .gwa."""
    if job.built.get("GL_SSECT") is None:
        return result, []
    own, gl = list(result.own.values()), list(result.gl.values())
    marker, old = gl_marker(result), result.gl_marker
    if job.options.gwa:
        return assemble(result, own, None, []), [marker, *gl]
    same = old and (old.name, bytes(old.data)) == (marker.name, marker.data)
    return assemble(result, own, old if same else marker, gl), []


def _floors(job: Job) -> Lump:
    name, floors = floor_lump_name(job.source.name), triangulate(job.level)
    if floors.misfits.any():
        job.report.warnings.append(
            f"{listed('sector', floors.misfits)}: not closed, so {name} has gaps."
        )
    return new_lump(name, write_floors(floors.sector, floors.vertices, job.level.sector_count))


def _clash_warnings(level: Level) -> list[str]:
    clashes = find_clashes(level, grid_of(level))
    if not len(clashes.one):
        return []
    shown = [each.message for each in clash_findings(clashes)[:_CLASHES_SHOWN]]
    more = len(clashes.one) - len(shown)
    return ["; ".join(shown) + (f"; `nodeforge check` finds {more} more." if more else ".")]


def _hold_to_limits(job: Job, result: MapLumps) -> None:
    if result.format == "udmf":
        return
    passed = job.report.limits_passed = past_vanilla(job.counts)
    if result.is_console and job.options.nodes != "none":
        level = job.level_as_built()
        if passed := passed + past_console(result, level, read_tree(result, level, CONSOLE)):
            raise LimitError(f"too large for the console: {'; '.join(passed)}. Simplify the map.")
    if passed and job.options.target == "vanilla":
        raise LimitError(
            f"too large for vanilla: {', '.join(passed)}. "
            "Simplify the map, or use --target limit-removing."
        )
    if job.report.blockmap != "xbm1" and any(limit.startswith("blockmap") for limit in passed):
        job.report.warnings.append("BLOCKMAP needs a port that reads its offsets as unsigned.")
