"""Keeping the GL lumps in a .gwa in step with their maps.

A map borrows its group from the .gwa for the build, and gives it back afterward. So the group is
rebuilt, kept or repaired just as it would be in the WAD. If the options say something else of GL
lumps, or the map has some of its own, the group gets a build to itself once the map is done.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from nodeforge.core.threads import Threads
from nodeforge.doom.formats.gl_lumps import gl_groups, gl_marker_for, with_gl_marked
from nodeforge.doom.formats.gl_runs import sorted_out
from nodeforge.doom.formats.maps import MapLumps, assemble
from nodeforge.doom.formats.node_formats import second_format
from nodeforge.doom.model.lump import Lump
from nodeforge.doom.model.messages import message
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.finish import Outcome
from nodeforge.doom.pipeline.map import build_map
from nodeforge.options import Options
from nodeforge.reports import add_messages

Groups = Mapping[str, Sequence[Lump]]
"""The GL marker and lumps of each map, by the map's name."""


def groups_of(lumps: Sequence[Lump]) -> dict[str, Sequence[Lump]]:
    """Return the groups among a .gwa's lumps."""
    return {name: lumps[rows.start : rows.stop] for name, rows in gl_groups(lumps).items()}


def with_groups(lumps: Sequence[Lump], groups: Groups) -> list[Lump]:
    """Put these groups in the places of a .gwa's old ones, or else last. The rest stays."""
    places = gl_groups(lumps)
    result = list(lumps)

    # From the last to the first, so that the others keep their places.
    for name, rows in sorted(places.items(), key=lambda place: -place[1].start):
        if name in groups:
            result[rows.start : rows.stop] = groups[name]
    return result + [lump for name in groups if name not in places for lump in groups[name]]


def build_with_group(
    options: Options, context: Context, groups: Groups, source: MapLumps, threads: Threads
) -> Outcome:
    """Build a map. If its group in the .gwa has to change, the outcome has the new one."""
    group = groups.get(source.name)
    if not group:
        return build_map(options, context, source, threads)

    borrows = _may_borrow(source, options, context)
    if borrows:
        outcome = _build_borrowing(source, group, options, context, threads)
    else:
        outcome = build_map(options, context, source, threads)

    if outcome.gwa or outcome.report.status in ("failed", "skipped"):
        return outcome

    # An editor has changed the map since the .gwa was made, and an earlier output is another map.
    is_trusted = not context.gwa_is_earlier and context.editor is None
    if is_trusted and (borrows or _fits_alike(source, outcome.result)):
        return outcome
    if is_marked_for(group, outcome.result):
        return outcome

    renewed = renewed_group(outcome.result, group, options, threads)
    add_messages(outcome.report, message("gwa-renewed" if renewed else "gwa-not-renewed"))
    return outcome._replace(gwa=renewed)


def is_marked_for(group: Sequence[Lump], source: MapLumps) -> bool:
    """Tell whether a group is one of ours, with the checksum of this very map."""
    return bytes(group[0].data) == gl_marker_for(source).data


def renewed_group(
    source: MapLumps, group: Sequence[Lump], options: Options, threads: Threads
) -> list[Lump]:
    """Build a group for a map as it stands, in the old group's version. Return none on failure."""
    lent = _with_group(source, group)

    # All the other lumps of this build are thrown away.
    gl_alone = Options(
        nodes="none",
        gl="auto" if second_format(lent) else "v2",
        blockmap="empty",
        reject="empty",
        effort=options.effort,
        effects=options.effects,
        polyobjects=options.polyobjects,
    )
    built = build_map(gl_alone, Context(), lent, threads)
    if built.report.status == "failed" or not built.result.gl:
        return []

    _, renewed = with_gl_marked(replace(source, gl=built.result.gl), apart=True)
    return renewed


def _may_borrow(source: MapLumps, options: Options, context: Context) -> bool:
    has_own_gl = second_format(source) is not None or source.gl or source.gl_damage
    if has_own_gl or source.format not in ("doom", "hexen") or options.gwa or options.pvs:
        return False
    return options.gl == "auto" or (options.gl == "keep" and not context.gwa_is_earlier)


def _build_borrowing(
    source: MapLumps, group: Sequence[Lump], options: Options, context: Context, threads: Threads
) -> Outcome:
    """Build a map with the group as its own, and then take the group out again."""
    lent = _with_group(source, group)
    outcome = build_map(options, context, lent, threads)
    result = outcome.result
    if result is lent:
        return outcome._replace(result=source)

    new_group = [result.gl_marker, *result.gl.values()] if result.gl_marker else []
    if not new_group:  # the old one was too damaged to tell its version
        new_group = renewed_group(result, group, options, threads)

    is_same = list(map(id, new_group)) == list(map(id, group))
    without = assemble(result, list(result.own.values()), None, [])
    return outcome._replace(result=without, gwa=() if is_same else new_group)


def _with_group(source: MapLumps, group: Sequence[Lump]) -> MapLumps:
    found = sorted_out(group, source.name)
    members = [found.marker, *found.lumps.values()] if found.marker else []
    return replace(source, gl_marker=found.marker, gl=found.lumps, lumps=[*source.lumps, *members])


def _fits_alike(old: MapLumps, new: MapLumps) -> bool:
    """Tell whether GL lumps that fit one state of a map fit the other, by the engines' checksum."""
    return gl_marker_for(old).data == gl_marker_for(new).data
