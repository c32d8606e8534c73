"""Putting the new lumps in the map, holding it to its engines' limits, and reporting on it."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nodeforge.core.messages import some
from nodeforge.doom.checks.extent import extent_warnings
from nodeforge.doom.checks.stops import overfull_tables
from nodeforge.doom.formats.disorder import disorder_of
from nodeforge.doom.formats.gl_lumps import with_gl_marked
from nodeforge.doom.formats.maps import MapLumps, with_built
from nodeforge.doom.formats.node_formats import CONSOLE
from nodeforge.doom.formats.read_nodes import read_tree
from nodeforge.doom.model.limits import VANILLA, extent_counts, level_counts, past_vanilla
from nodeforge.doom.model.lump import Lump, new_lump
from nodeforge.doom.model.messages import message
from nodeforge.doom.pipeline import notes as tell
from nodeforge.doom.pipeline.figures import (
    figures_after,
    figures_before,
    mean_depth,
    without_vanilla,
)
from nodeforge.doom.pipeline.goals import Finish, Made, Notes
from nodeforge.doom.play.state import MapState, NewLumps
from nodeforge.errors import LimitError, is_transient, message_of
from nodeforge.reports import MapReport, Message, add_messages


class Built(NamedTuple):
    """What each stage made."""

    nodes: Made
    gl: Made  # its lumps include those of `nodes`
    blockmap: Made
    reject: Made
    line_notes: Notes  # of what is wrong with the lines themselves
    plan_notes: Notes
    gl_apart: bool  # the GL lumps go to a .gwa

    @property
    def tree(self) -> Made:
        """The tree that the map's figures describe: the main one, or else the only one."""
        return self.nodes if self.nodes.layout else self.gl


class Outcome(NamedTuple):
    """A map after its build, and the lumps that go elsewhere than in the map."""

    result: MapLumps
    report: MapReport
    gwa: Sequence[Lump] = ()
    floors: Lump | None = None


def failed(source: MapLumps, error: Exception) -> Outcome:
    report = MapReport(name=source.name, map_format=source.format, retry=is_transient(error))
    add_messages(report, message_of(error))
    return Outcome(source, report)


def skipped(source: MapLumps) -> Outcome:
    report = MapReport(name=source.name, map_format=source.format, status="skipped")
    add_messages(report, message("no-linedefs"))
    return Outcome(source, report)


def past_lump_limit(
    source: MapLumps, outcome: Outcome, overfull: Mapping[str, int], must_fit_vanilla: bool
) -> Outcome:
    """Return a map's outcome in a new WAD that has too many lumps for vanilla."""
    report = outcome.report
    if report.status in ("failed", "skipped") or source.format not in ("doom", "hexen"):
        return outcome

    passed = past_vanilla(overfull)
    if must_fit_vanilla:
        text = f"its WAD is too large for vanilla: {', '.join(passed)}."
        remedy = "Split the WAD, or use --target limit-removing."
        return failed(
            source, LimitError(text, "past-vanilla", remedy=remedy, limits=dict(overfull))
        )

    report.limits_passed = report.limits_passed + passed
    report.after = without_vanilla(report.after, passed)
    return outcome


def finish(old: MapState, built: Built, plan: Finish) -> Outcome:
    """Return the map with its new lumps. Raise LimitError if its engines could not load it."""
    source = old.source
    sidedefs = _shared_sidedefs(old) if "sidedefs" in plan.trims else Made({})
    lumps = built.gl.lumps | built.blockmap.lumps | built.reject.lumps | sidedefs.lumps

    notes = list(built.line_notes)
    notes += tell.unapplied_trims(old, plan.trims, built.nodes.layout)
    notes += sidedefs.notes
    notes += tell.about_new_trees(old.level, built.nodes, built.gl)
    notes += built.plan_notes + built.nodes.notes + built.gl.notes
    notes += built.blockmap.notes + built.reject.notes

    # A repair that found nothing to mend leaves the map as it is.
    if plan.is_repair and not lumps and not disorder_of(source).stops_an_engine:
        report = _report(old, built, notes)
        report.status = "unchanged"
        report.before = figures_before(old)
        report.after = dict(report.before)
        return Outcome(source, report)

    notes += tell.about_lump_order(source, plan.is_repair)
    notes += tell.unapplied_effects(old, plan.effects, built.nodes.layout)

    result = with_built(source, lumps)
    gwa: list[Lump] = []
    if lumps.get("GL_SSECT") is not None:
        result, gwa = with_gl_marked(result, apart=built.gl_apart)

    origin = built.blockmap.blockmap.origin if built.blockmap.blockmap else None
    counts = {**level_counts(old.level), **built.tree.counts, **sidedefs.counts}
    counts |= {**built.blockmap.counts, **extent_counts(old.level, origin)}
    counts |= overfull_tables(source, old.level)
    notes += extent_warnings(counts)
    if source.is_console and built.nodes.layout:
        _hold_to_console(old, lumps, counts, plan)
    limits_passed = [] if source.format == "udmf" else _hold_to_vanilla(counts, plan)

    # A lump that was built to the same bytes is the very same object.
    is_changed = list(map(id, result.lumps)) != list(map(id, source.lumps))
    if plan.lights and _lit_tree(source) != _lit_tree(result):
        notes.append(message("lightmap-stale", lump=plan.lights))

    floors = None
    if plan.floors:
        floors, floor_notes = _floors(old)
        notes += floor_notes

    report = _report(old, built, notes)
    report.status = "built" if is_changed else "unchanged"
    report.limits_passed = limits_passed
    if plan.old_figures:
        report.before = figures_before(old)
    if plan.figures:
        report.after = figures_after(old, result, built.nodes, built.blockmap, counts["sidedefs"])
    return Outcome(result if is_changed else source, report, gwa, floors)


def _lit_tree(source: MapLumps) -> list[bytes]:
    """Return the lumps whose records baked lights go by."""
    return [bytes(source.data(name)) for name in ("ZNODES", "GL_SEGS", "GL_SSECT")]


def _shared_sidedefs(old: MapState) -> Made:
    """Return LINEDEFS and SIDEDEFS with equal sidedefs shared, unless that would save nothing."""
    from nodeforge.doom.formats.sidedefs import with_sidedefs_shared  # few builds trim

    if old.source.format == "udmf":
        return Made({}, notes=(message("trim-textmap"),))

    before = old.level.sidedef_count
    lumps, after = with_sidedefs_shared(old.source, old.level)
    if after == before:
        return Made({})

    note = message("sidedefs-shared", old=before, new=after)
    return Made({**lumps}, notes=(note,), counts={"sidedefs": after})


def _hold_to_vanilla(counts: Mapping[str, int], plan: Finish) -> list[str]:
    """Name the limits of vanilla's that a built map passes. Fail if it has to keep them."""
    passed = past_vanilla(counts)
    if passed and plan.must_fit_vanilla:
        raise LimitError(
            f"too large for vanilla: {', '.join(passed)}.",
            "past-vanilla",
            remedy="No saving is enough. Simplify the map, or use --target limit-removing.",
            limits={name: count for name, count in counts.items() if count > VANILLA[name]},
        )
    return passed


def _hold_to_console(
    old: MapState, lumps: NewLumps, counts: Mapping[str, int], plan: Finish
) -> None:
    from nodeforge.doom.checks.consoles import oversized_lumps, past_console  # few maps need it

    new = old.with_lumps(lumps)
    walls = read_tree(new.source, new.level, CONSOLE)
    problems = past_vanilla(counts) + past_console(new.source, new.level, walls)
    if not problems:
        return

    remedy = "Simplify the map."
    too_many = counts["sidedefs"] > VANILLA["sidedefs"] or "SIDEDEFS" in oversized_lumps(new.source)
    if too_many and "sidedefs" not in plan.trims:
        remedy = "Try --trim sidedefs, or simplify the map."
    text = f"too large for the console: {'; '.join(problems)}."
    raise LimitError(text, "past-console", remedy=remedy, counts=dict(counts))


def _floors(old: MapState) -> tuple[Lump, list[Message]]:
    # Few builds want floors, so the others do not wait for these modules.
    from nodeforge.doom.floors.triangulate import triangulate
    from nodeforge.doom.formats.floors import floor_lump_name, write_floors

    name = floor_lump_name(old.source.name)
    floors = triangulate(old.level)
    data = write_floors(floors.sector, floors.vertices, old.level.sector_count)

    notes = []
    if floors.misfits.any():
        notes.append(message("floor-gaps", which=some("sector", floors.misfits), lump=name))
    return new_lump(name, data), notes


def _report(old: MapState, built: Built, notes: list[Message]) -> MapReport:
    report = MapReport(
        name=old.source.name,
        map_format=old.source.format,
        nodes=built.nodes.kind,
        gl=built.gl.kind,
        blockmap=built.blockmap.kind,
        reject=built.reject.kind,
        lines=old.level.line_count,
        sectors=old.level.sector_count,
        visible_pairs=built.reject.visible_pairs,
    )
    add_messages(report, *notes)

    tree = built.tree.tree
    if tree:
        report.segs = tree.seg_count
        report.subsectors = tree.subsector_count
        report.mean_depth = mean_depth(tree)
    return report
