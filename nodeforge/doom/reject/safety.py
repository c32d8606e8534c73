"""Which sectors or subsectors see which, with whatever is in doubt left visible."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, take
from nodeforge.core.bits import BitTable
from nodeforge.core.components import components
from nodeforge.core.threads import Threads
from nodeforge.core.wording import listed
from nodeforge.doom.model.effects import NO_FRONT, NO_SEGS, OPAQUE
from nodeforge.doom.model.level import Level, Points
from nodeforge.doom.model.locate import VANILLA, locate, subsector_sectors
from nodeforge.doom.model.polyobjects import polyobject_lines
from nodeforge.doom.model.portals import portal_sectors
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.reject.cells import Cells, cells_of, two_faced, wall_cells
from nodeforge.doom.reject.mesh import cells_at, has_gaps, mesh_of
from nodeforge.doom.reject.regions import group_sectors
from nodeforge.doom.reject.visibility import find_visibility, link, share_rows


class Sight(NamedTuple):
    table: BitTable
    cells: Cells
    regions: Indices  # by cell
    leaders: Indices  # by sector
    sure: Flags  # by sector: its row is the geometry's alone, with nothing added for safety
    notices: list[str]


def opaque_lines(level: Level) -> Flags:
    """Only a wall that can never open or move blocks sight."""
    one_sided = (level.lines.back == NONE) & (level.lines.front != NONE)
    asked = level.lines_with(OPAQUE) & (level.lines.front != NONE)
    # A line without segs stops nothing.
    harmless = polyobject_lines(level) | level.lines_with(NO_FRONT)
    opaque: Flags = (one_sided | asked) & level.has_length & ~harmless
    return opaque


def sector_sight(
    level: Level, closed: Tree, opaque: Flags, played: Tree, threads: Threads
) -> Sight:
    """`played` is the tree that the engine will use, which places the things in the void."""
    count = level.sector_count
    cells = cells_of(level, closed, opaque, False)
    if leaks := has_gaps(cells.mesh) or bool(level.lines_with(NO_SEGS).any()):
        cells = two_faced(level, opaque, count)
    leaders, regions = group_sectors(cells.mesh, cells.claims, count)
    leaders = _joined_across(level, level.lines_with(NO_SEGS), leaders)
    regions = np.append(leaders, np.int32(NONE))[regions]
    outside, leaders = _place_things(level, cells, regions, leaders, played)
    regions = np.append(leaders, np.int32(NONE))[regions]
    doubts = np.zeros(count + 1, np.bool_)
    doubts[cells.claims[cells.mesh.flat[cells.mesh.cell]]] = True
    doubts = _of_leaders(doubts[:-1], leaders)
    table = find_visibility(cells.mesh, regions, wall_cells(level, opaque, leaks), doubts, threads)
    portals = portal_sectors(level)
    link(table, _of_leaders(portals, leaders))
    table.join(_of_leaders(outside, leaders))
    share_rows(table, leaders, threads)
    grouped = np.bincount(leaders)[leaders] > 1
    kinds = (
        (grouped, "self-referencing, unclosed or crossed, and so see as one"),
        (doubts[leaders], "on overlapping lines or otherwise in doubt, and so see everything"),
        (portals, "at portals, so all that see one see each other"),
        (outside & (outside.sum() > 1), "given to things in the void, and so see each other"),
    )
    notices = [f"REJECT: {listed('sector', which)}: {why}." for which, why in kinds if which.any()]
    sure = ~(grouped | doubts[leaders] | outside | portals.any())
    return Sight(table, cells, regions, leaders, sure, notices)


def subsector_sight(level: Level, closed: Tree, threads: Threads) -> BitTable:
    opaque = opaque_lines(level)
    mesh = mesh_of(closed, opaque)
    regions = np.arange(len(mesh.area), dtype=np.int32)
    table = find_visibility(
        mesh, regions, wall_cells(level, opaque, has_gaps(mesh)), mesh.flat, threads
    )
    link(table, portal_sectors(level)[subsector_sectors(level, closed)])
    return table


def _joined_across(level: Level, segless: Flags, leaders: Indices) -> Indices:
    """A line without segs does not part its sectors in the tree."""
    lines = take(level.lines, segless & (np.minimum(level.lines.front, level.lines.back) != NONE))
    each = np.arange(len(leaders))
    return components(len(leaders), np.append(each, lines.front), np.append(leaders, lines.back))


def _of_leaders(flags: Flags, leaders: Indices) -> Flags:
    moved = np.zeros(len(flags), np.bool_)
    moved[leaders[flags]] = True
    return moved


def _place_things(
    level: Level, cells: Cells, regions: Indices, leaders: Indices, played: Tree
) -> tuple[Flags, Indices]:
    """Return the sectors given to things in sealed void, and the groups once each thing in a
    void that a room leaks into has joined that room."""
    things, count = level.things, level.sector_count
    x, y = things.x / UNIT + 1.3e-4, things.y / UNIT + 0.7e-4  # off the lines that they stand on
    found = cells_at(cells.mesh, cells.tree.nodes, x, y)
    region = np.append(regions, NONE)[found]
    given = subsector_sectors(level, played)[locate(played, Points(things.x, things.y), VANILLA)]
    outside = np.zeros(count + 1, np.bool_)
    outside[given[region == NONE]] = True
    leaked = np.isin(region, regions[cells.mesh.cell[cells.claims == count]])
    strays = leaked & (region != NONE) & (given != NONE)
    one, other = np.append(np.arange(count), given[strays]), np.append(leaders, region[strays])
    return outside[:-1], components(count, one, other)
