"""Which sectors or subsectors see which, with whatever is in doubt left visible.

An engine that finds a pair hidden in REJECT does not test sight at all, so a pair hidden by
mistake makes a monster blind to a player in plain view. A pair left visible by mistake costs
only a sight test. So every rule here errs toward "visible".

`find_visibility` does the geometry. It takes the map as convex cells, each given to a region,
and says which regions a straight line can join. That is enough for a flawless map. Real ones have
rooms that leak, sectors with no outline of their own, things in the void, and portals. Each of
these has a rule below, whose docstring says what would go wrong without it.

Sectors that the engine may take for one another form a group. A group is one region, and goes
by the number of its lowest sector. Only that sector's row of the table is worked out; the last
step copies it to the rest of the group.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, take
from nodeforge.core.bits import BitTable
from nodeforge.core.components import components
from nodeforge.core.messages import some
from nodeforge.core.threads import Threads
from nodeforge.doom.model.effects import NO_FRONT, NO_SEGS, OPAQUE
from nodeforge.doom.model.level import Level, Points
from nodeforge.doom.model.locate import VANILLA, locate, subsector_sectors
from nodeforge.doom.model.messages import message
from nodeforge.doom.model.polyobjects import polyobject_lines
from nodeforge.doom.model.portals import portal_sectors
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.reject.cells import SightCells, cells_of, cells_with_void, wall_cells
from nodeforge.doom.reject.mesh import cells_at, has_gaps, mesh_of
from nodeforge.doom.reject.regions import group_sectors
from nodeforge.doom.reject.visibility import find_visibility, see_through
from nodeforge.reports import Message

_NUDGE_X = 1.3e-4
_NUDGE_Y = 0.7e-4
"""Map units by which a thing is moved before its cell is looked up.

A point exactly on a line is in no cell, so a thing there would pass for one in the void. The
two differ so that the move leaves diagonal lines too.
"""


class Sight(NamedTuple):
    """Which sectors see which, and what that was worked out from."""

    table: BitTable  # a row for each sector; a set bit means visible, the reverse of REJECT
    cells: SightCells
    regions: Indices  # by cell: its group, or NONE in sealed void
    groups: Indices  # by sector: the lowest sector of its group
    notices: list[Message]


class _ThingPlaces(NamedTuple):
    """Where each thing is. The two disagree for a thing outside the rooms."""

    region: Indices  # that of the cell that it stands in, or NONE in sealed void
    sector: Indices  # the one that the engine gives it, whose row of REJECT it will use


def opaque_lines(level: Level) -> Flags:
    """Flag the lines that block sight: only walls that can never open or move.

    A two-sided line is clear whatever the heights beside it, since doors open and lifts move.
    """
    # The mapper may also mark a two-sided line as opaque, with a build-time effect.
    is_wall = (level.lines.back == NONE) | level.lines_with(OPAQUE)

    # The engine finds what blocks its sight through segs, and these lines get no front seg.
    # The effect NO_SEGS includes NO_FRONT.
    lacks_seg = (level.lines.front == NONE) | level.lines_with(NO_FRONT) | ~level.has_length

    # A polyobject's walls do not stay where they are drawn.
    moves = polyobject_lines(level)

    opaque: Flags = is_wall & ~lacks_seg & ~moves
    return opaque


def sector_sight(
    level: Level, closed: Tree, opaque: Flags, played: Tree, threads: Threads
) -> Sight:
    """Work out which sectors may see which, for REJECT.

    `closed` is a closed tree of the level, whose subsectors serve as cells. `opaque` flags the
    lines that block sight. `played` is the tree that the engine will load, which may be another.
    """
    # Cut the map into cells. If sight can leave the rooms, the cells must cover the void too.
    # The void is then numbered like one more sector, and joins the group of any room that leaks.
    cells = cells_of(level, closed, opaque)
    needs_void = _cells_are_incomplete(level, cells)
    if needs_void:
        cells = cells_with_void(level, opaque, void=level.sector_count)

    # Group the sectors that no line parts, as with a self-referencing or unclosed sector. Which
    # of them a thing is in depends on the tree, so separate rows could each be the wrong one.
    groups, regions = group_sectors(cells.mesh, cells.claims, level.sector_count)
    groups = _group_across_lines_without_segs(level, groups)
    regions = _regrouped(regions, groups)

    things = _place_things(level, cells, regions, played)
    groups = _group_things_in_leaks(things, cells, regions, groups)
    regions = _regrouped(regions, groups)

    # The geometry. A region in doubt sees everything, and is seen by everything. The search
    # adds to `in_doubt` any region where it has to give up, as at a bound on its steps. Cells made
    # from the walls alone are fewer and larger, so it uses those where it can, for speed.
    in_doubt = _groups_with(_sectors_of_flat_cells(level, cells), groups)
    walls = wall_cells(level, opaque, needs_void)
    table = find_visibility(cells.mesh, regions, walls, in_doubt, threads)

    # Add the sight that no straight line through the cells accounts for.
    at_portal = portal_sectors(level)
    _see_through_portals(table, _groups_with(at_portal, groups))

    in_void = _sectors_of_things_in_sealed_void(level, things)
    _see_across_sealed_void(table, _groups_with(in_void, groups))

    _copy_rows_within_groups(table, groups, threads)

    # Tell the mapper which sectors the rules touched.
    grouped = np.bincount(groups)[groups] > 1
    sees_all = in_doubt[groups]
    notices = _notices(grouped, sees_all, at_portal, in_void)

    return Sight(table, cells, regions, groups, notices)


def subsector_sight(level: Level, closed: Tree, threads: Threads) -> BitTable:
    """Work out which subsectors of a closed tree may see which, for GL_PVS.

    The table serves this one tree, and each cell is its own region, so there are no groups.
    """
    opaque = opaque_lines(level)
    mesh = mesh_of(closed, opaque)
    regions = np.arange(len(mesh.area), dtype=np.int32)

    # No beam enters a cell without area, so nothing would be found to see it.
    in_doubt = mesh.flat
    walls = wall_cells(level, opaque, leaks=has_gaps(mesh))
    table = find_visibility(mesh, regions, walls, in_doubt, threads)

    at_portal = portal_sectors(level)[subsector_sectors(level, closed)]
    _see_through_portals(table, at_portal)

    return table


def _cells_are_incomplete(level: Level, cells: SightCells) -> bool:
    """Tell whether the closed tree's cells miss a place or a line that sight depends on.

    Where a room leaks, an edge has neither a wall nor a cell beyond it. Sight that leaves there
    would be lost, though it may cross the void and enter another room. And a line without segs
    is not in the tree, so the cells do not show where its sectors are.
    """
    return has_gaps(cells.mesh) or bool(level.lines_with(NO_SEGS).any())


def _group_across_lines_without_segs(level: Level, groups: Indices) -> Indices:
    """Group the two sectors of each two-sided line that was marked to get no segs.

    The engine's tree does not part them, so a thing on one side may be given the other side's
    sector. With that sector's row it would miss what is visible only from its own side.
    """
    two_sided = (level.lines.front != NONE) & (level.lines.back != NONE)
    lines = take(level.lines, two_sided & level.lines_with(NO_SEGS))
    return _merge_groups(groups, lines.front, lines.back)


def _place_things(level: Level, cells: SightCells, regions: Indices, played: Tree) -> _ThingPlaces:
    """Find where each thing really stands, and which sector the engine takes it to be in.

    The engine knows no void: its tree leads every point to some subsector, and so to a sector.
    """
    things = level.things

    x = things.x / UNIT + _NUDGE_X
    y = things.y / UNIT + _NUDGE_Y
    cell = cells_at(cells.mesh, cells.tree.nodes, x, y)

    subsector = locate(played, Points(things.x, things.y), VANILLA)
    sector = subsector_sectors(level, played)[subsector]

    return _ThingPlaces(_look_up(regions, cell), sector)


def _group_things_in_leaks(
    things: _ThingPlaces, cells: SightCells, regions: Indices, groups: Indices
) -> Indices:
    """Group the sector given to a thing in leaked-into void with the room that leaks there.

    Such a thing can look into the room through the leak. But the engine may give it the sector
    of a sealed room nearby, whose row hides the leaking one.
    """
    # Void that a room leaks into is part of the room's region. So a region leaks if one of its
    # cells has an edge that claims the void, which is numbered one past the last sector.
    # `mesh.cell` and `claims` have a row for each edge.
    void = len(groups)
    cells_in_void = cells.mesh.cell[cells.claims == void]
    in_leaking_region = np.isin(things.region, regions[cells_in_void])

    # This takes the things inside the room too, but their sector is in its group already.
    chosen = in_leaking_region & (things.region != NONE) & (things.sector != NONE)
    return _merge_groups(groups, things.sector[chosen], things.region[chosen])


def _sectors_of_flat_cells(level: Level, cells: SightCells) -> Flags:
    """Flag the sectors that have an edge in a cell without area, as where lines overlap.

    No beam enters such a cell, so the sector would be hidden from all that look at it there.
    Yet the engine may put a thing in it. These sectors must therefore see everything.
    """
    edge_is_flat = cells.mesh.flat[cells.mesh.cell]
    return _flag_sectors(level, cells.claims[edge_is_flat])


def _see_through_portals(table: BitTable, at_portal: Flags) -> None:
    """Let all the regions that see any portal see each other.

    Sight that enters a line or sector portal comes out elsewhere on the map, so without this
    the two sides would be hidden from each other. We do not follow which portal leads where.
    """
    see_through(table, at_portal)


def _sectors_of_things_in_sealed_void(level: Level, things: _ThingPlaces) -> Flags:
    """Flag the sectors that the engine gives to things in void that no room leaks into."""
    return _flag_sectors(level, things.sector[things.region == NONE])


def _see_across_sealed_void(table: BitTable, in_void: Flags) -> None:
    """Let the sectors given to things in sealed void all see each other.

    Two such things may have no wall between them. But the engine uses the rows of the rooms
    that it takes them to be in, and those rooms may well be hidden from each other.
    """
    table.join(in_void)


def _copy_rows_within_groups(table: BitTable, groups: Indices, threads: Threads) -> None:
    """Give every sector the row and the column of its group's lowest sector.

    The others have no cells under their own numbers, and would see nothing but themselves.
    """
    others = np.flatnonzero(groups != np.arange(table.size))
    if not len(others):
        return

    table.rows[others] = table.rows[groups[others]]

    # Making the table symmetric fills their columns. That adds to the rows just copied, so copy
    # those again.
    table.make_symmetric(threads)
    table.rows[others] = table.rows[groups[others]]


def _notices(grouped: Flags, sees_all: Flags, at_portal: Flags, in_void: Flags) -> list[Message]:
    """Word a notice for each rule that touched some sector."""
    # A single sector in the void gains nothing by seeing itself.
    several_in_void = in_void & (in_void.sum() > 1)

    touched = {
        "sight-grouped": grouped,
        "sight-in-doubt": sees_all,
        "sight-portals": at_portal,
        "sight-in-void": several_in_void,
    }
    return [
        message(code, which=some("sector", which)) for code, which in touched.items() if which.any()
    ]


def _merge_groups(groups: Indices, one: Indices, other: Indices) -> Indices:
    """Return the groups after joining that of `one[i]` to that of `other[i]`, for every i."""
    # A component goes by its lowest member, as a group does.
    sectors = np.arange(len(groups))
    return components(len(groups), np.append(sectors, one), np.append(groups, other))


def _regrouped(regions: Indices, groups: Indices) -> Indices:
    """Bring each cell's region up to date after groups have merged."""
    return _look_up(groups, regions)


def _groups_with(sectors: Flags, groups: Indices) -> Flags:
    """Flag each group that has a flagged sector, at the number of its lowest one.

    Only that row counts: what a rule added to another sector's row would be overwritten.
    """
    flags = np.zeros(len(sectors), np.bool_)
    flags[groups[sectors]] = True
    return flags


def _flag_sectors(level: Level, numbers: Indices) -> Flags:
    """Return a flag for each sector, set if it is listed. NONE and the void are passed over."""
    # NONE is -1 and the void is one past the last sector, so both index the one extra entry.
    flags = np.zeros(level.sector_count + 1, np.bool_)
    flags[numbers] = True
    return flags[:-1]


def _look_up(values: Indices, rows: Indices) -> Indices:
    """Return `values[rows]`, with NONE where the row is NONE."""
    return np.append(values, np.int32(NONE))[rows]
