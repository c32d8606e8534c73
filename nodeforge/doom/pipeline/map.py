"""The way through one map: read, plan, build and compare, write.

If anything fails, the map stays as it was. Each stage is given the original map and what earlier
stages made, and returns its own lumps with its notes for the user. Nothing is changed in place.
"""

import time
from collections.abc import Sequence
from typing import NamedTuple

from nodeforge.core.threads import Threads
from nodeforge.core.wording import listed
from nodeforge.doom.checks.clashes import clash_warnings
from nodeforge.doom.checks.extent import extent_warnings
from nodeforge.doom.checks.sectors import unclosed_warnings
from nodeforge.doom.checks.specks import speck_warnings
from nodeforge.doom.formats.gl_lumps import with_gl_marked
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.formats.maps import MapLumps, with_built
from nodeforge.doom.model.limits import extent_counts, level_counts
from nodeforge.doom.model.lump import Lump, new_lump
from nodeforge.doom.pipeline.blockmap import BlockmapLump, make_blockmap
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.effects import unapplied_effects
from nodeforge.doom.pipeline.figures import Measured, figures_of, mean_depth, measure_original
from nodeforge.doom.pipeline.gl_nodes import make_gl_tree
from nodeforge.doom.pipeline.limits import hold_to_limits, tree_counts
from nodeforge.doom.pipeline.lump_order import needs_ordering, ordering_notes
from nodeforge.doom.pipeline.nodes import make_main_tree
from nodeforge.doom.pipeline.notes import NO_NOTES, Notes, notice, warning
from nodeforge.doom.pipeline.original import NewLumps, Original
from nodeforge.doom.pipeline.plan import plan_rebuild
from nodeforge.doom.pipeline.preferences import settled
from nodeforge.doom.pipeline.reject import RejectLump, make_reject
from nodeforge.doom.pipeline.stored_trees import NodeLumps
from nodeforge.doom.pipeline.trees import Trees, tuning_for
from nodeforge.errors import cause_of, is_transient
from nodeforge.options import Options, Preferences
from nodeforge.reports import MapReport


class Outcome(NamedTuple):
    """A map after its build, and the lumps that go elsewhere than in the map."""

    result: MapLumps
    report: MapReport
    gwa: Sequence[Lump] = ()
    floors: Lump | None = None


class _Built(NamedTuple):
    """What each stage made."""

    main: NodeLumps
    gl: NodeLumps
    blockmap: BlockmapLump
    reject: RejectLump
    sidedefs: NewLumps  # LINEDEFS and SIDEDEFS, if sidedefs were shared
    sidedef_count: int

    @property
    def lumps(self) -> NewLumps:
        return self.gl.lumps | self.blockmap.lumps | self.reject.lumps | self.sidedefs

    @property
    def notes(self) -> Notes:
        return self.main.notes + self.gl.notes + self.blockmap.notes + self.reject.notes

    @property
    def nodes(self) -> NodeLumps:
        """The tree that the map's figures describe: the main one, or else the only one."""
        return self.main if self.main.format else self.gl


def build_map(source: MapLumps, options: Options, threads: Threads, context: Context) -> Outcome:
    """Build one map. A failure comes back in the report, so that other maps' work goes on."""
    start = time.perf_counter()
    try:
        outcome = _build_for_target(source, options, threads, context)
    except Exception as error:
        report = MapReport(name=source.name, map_format=source.format, status="failed")
        report.cause = cause_of(error)
        report.retry = is_transient(error)
        outcome = Outcome(source, report)

    outcome.report.seconds = round(time.perf_counter() - start, 4)
    return outcome


def _build_for_target(
    source: MapLumps, options: Options, threads: Threads, context: Context
) -> Outcome:
    def build(options: Options) -> Outcome:
        return _build(source, options, threads, context)

    if options.target != "vanilla" or source.is_console:
        return build(options)

    from nodeforge.doom.pipeline.fitting import built_to_fit  # other builds need not wait for it

    outcome, savings = built_to_fit(build, options)
    if savings:
        outcome.report.notices.append(f"--trim {','.join(savings)} was added, to fit vanilla.")
    return outcome


def _build(source: MapLumps, options: Options, threads: Threads, context: Context) -> Outcome:
    # Read.
    level = read_level(source)
    if level is None:
        return _skipped(source)
    if options.effects:
        level = level.with_optional_effects()
    original = Original(source, level)
    notes = warning(*level.warnings, *clash_warnings(level), *unclosed_warnings(level))
    notes += notice(*level.notices)

    # Plan.
    if isinstance(options, Preferences):
        options = settled(options, source, level)
    if options.repair:
        from nodeforge.doom.pipeline import repair  # a rebuild need not wait for its checks

        plan = repair.plan_repair(original, options)
    else:
        plan = plan_rebuild(original, options, bool(context.rules_for(source.name)))

    # Build. One search for partitions serves both trees, and sight. Each stage compares its new
    # lump with the old one, and mends or drops a lump that would leave the map worse.
    trees = _search(original, options, threads)
    main = make_main_tree(original, plan.tree_options, trees)
    trees = main.search or trees
    gl = make_gl_tree(original, plan.tree_options, trees, main)

    if options.repair:
        plan = repair.plan_tables(original, plan, main, context.demos)
    vertex_count = original.vertex_count_with(gl.lumps)
    blockmap = make_blockmap(original, plan.blockmap, plan.table_options, vertex_count)
    kept_tree = None if main.search else main.tree
    compare = not isinstance(options, Preferences)
    reject = make_reject(original, plan.reject, trees, kept_tree, context, compare=compare)

    built = _Built(main, gl, blockmap, reject, {}, level.sidedef_count)
    if options.trim:
        built, trim_notes = _with_last_trims(original, options, built)
        notes += trim_notes
    if main.search or gl.search:
        notes += warning(*trees.polyobject_warnings(), *speck_warnings(level))
    notes += plan.notes + built.notes

    # Write. A repair that found nothing to mend leaves the map as it is.
    if options.repair and not built.lumps and not needs_ordering(source):
        report = _report(original, built, notes)
        report.status = "unchanged"
        report.before = figures_of(source, level, measure_original(original))
        report.after = dict(report.before)
        return Outcome(source, report)
    return _written(original, options, built, notes)


def _skipped(source: MapLumps) -> Outcome:
    report = MapReport(name=source.name, map_format=source.format, status="skipped")
    report.notices.append("no linedefs, so there is nothing to build.")
    return Outcome(source, report)


def _search(original: Original, options: Options, threads: Threads) -> Trees:
    """Set up the search for partitions. It runs when a stage first asks for a tree."""
    tuning = tuning_for(options.effort, original.source.format)
    unseen = original.inert.unseen_sides if "segs" in options.trim else None
    return Trees(original.level, threads, tuning, options.polyobjects, unseen_sides=unseen)


def _with_last_trims(original: Original, options: Options, built: _Built) -> tuple[_Built, Notes]:
    """Share sidedefs if that is asked for. The other savings were made by their lumps' stages."""
    from nodeforge.doom.pipeline import trim  # few builds trim

    notes = trim.unapplied_trims(original, options, built.main.format)
    if "sidedefs" not in options.trim:
        return built, notes

    shared = trim.share_sidedefs(original)
    built = built._replace(sidedefs=shared.lumps, sidedef_count=shared.sidedef_count)
    return built, notes + shared.notes


def _written(original: Original, options: Options, built: _Built, notes: Notes) -> Outcome:
    """Put the new lumps in the map, and hold it to its engines' limits."""
    source = original.source
    lumps = built.lumps
    notes += ordering_notes(source, options.repair)
    notes += unapplied_effects(original, options, built.main.format)

    result = with_built(source, lumps)
    gwa: list[Lump] = []
    if lumps.get("GL_SSECT") is not None:
        result, gwa = with_gl_marked(result, apart=options.gwa)

    counts = level_counts(original.level) | tree_counts(original, built.nodes)
    counts["sidedefs"] = built.sidedef_count
    if built.blockmap.last_offset is not None:
        counts["blockmap offset"] = built.blockmap.last_offset
    counts |= extent_counts(original.level, built.blockmap.origin)
    notes += warning(*extent_warnings(counts))

    level = original.level_with(lumps) if source.is_console else original.level
    limits_passed = hold_to_limits(result, level, counts, options)

    # A lump that was built to the same bytes is the very same object.
    is_changed = list(map(id, result.lumps)) != list(map(id, source.lumps))
    if is_changed and "LIGHTMAP" in source.own and options.nodes != "keep":
        notes += warning("LIGHTMAP may now be stale. Bake the lights again.")

    floors = None
    if options.floors:
        floors, floor_notes = _floors(original)
        notes += floor_notes

    report = _report(original, built, notes)
    report.status = "built" if is_changed else "unchanged"
    report.limits_passed = limits_passed

    # An editor reads no report, so its build need not read the old lumps.
    if not isinstance(options, Preferences):
        before = measure_original(original)
        after = _measure_result(original, before, built)
        report.before = figures_of(source, original.level, before)
        report.after = figures_of(result, original.level, after)
    return Outcome(result if is_changed else source, report, gwa, floors)


def _measure_result(original: Original, before: Measured, built: _Built) -> Measured:
    """Gather the figures of the new lumps, and of the old ones where those stay."""
    measured = before._replace(sidedef_count=built.sidedef_count)
    if "BLOCKMAP" in built.blockmap.lumps:
        measured = measured._replace(
            blockmap_offset=built.blockmap.last_offset,
            blockmap_origin=built.blockmap.origin,
            leading_zeros=built.blockmap.leading_zeros,
        )

    main = built.main
    if not main.lumps:
        return measured

    vertex_count = original.vertex_count_with(main.lumps) if main.tree else None
    return measured._replace(layout=main.format, tree=main.tree, vertex_count=vertex_count)


def _floors(original: Original) -> tuple[Lump, Notes]:
    # Few builds want floors, so the others do not wait for these modules.
    from nodeforge.doom.floors.triangulate import triangulate
    from nodeforge.doom.formats.floors import floor_lump_name, write_floors

    name = floor_lump_name(original.source.name)
    floors = triangulate(original.level)
    data = write_floors(floors.sector, floors.vertices, original.level.sector_count)

    notes = NO_NOTES
    if floors.misfits.any():
        notes = warning(f"{listed('sector', floors.misfits)}: not closed, so {name} has gaps.")
    return new_lump(name, data), notes


def _report(original: Original, built: _Built, notes: Notes) -> MapReport:
    report = MapReport(
        name=original.source.name,
        map_format=original.source.format,
        nodes=built.main.format.name if built.main.format else "",
        gl=built.gl.format.name if built.gl.format else "",
        blockmap=built.blockmap.kind,
        reject=built.reject.kind,
        lines=original.level.line_count,
        sectors=original.level.sector_count,
        visible_pairs=built.reject.visible_pairs,
        warnings=list(notes.warnings),
        notices=list(notes.notices),
        changes=list(notes.changes),
    )

    tree = built.nodes.tree
    if tree:
        report.segs = tree.seg_count
        report.subsectors = tree.subsector_count
        report.mean_depth = mean_depth(tree)
    return report
