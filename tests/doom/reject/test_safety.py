"""One test for each rule that keeps a visible pair from being hidden. Each fails without it."""

from dataclasses import replace

import numpy as np
import pytest

from nodeforge.core.arrays import NONE
from nodeforge.core.threads import Threads
from nodeforge.doom.bsp.build import build_tree
from nodeforge.doom.bsp.close import close_tree
from nodeforge.doom.bsp.efforts import EFFORTS
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.model.effects import NO_FRONT, NO_SEGS, OPAQUE, Effects
from nodeforge.doom.model.locate import subsector_sectors
from nodeforge.doom.reject.cells import cells_of, cells_with_void, wall_cells
from nodeforge.doom.reject.mesh import GAP, WALL, Mesh, has_gaps
from nodeforge.doom.reject.regions import group_sectors, spots_of
from nodeforge.doom.reject.safety import opaque_lines, sector_sight, subsector_sight
from nodeforge.doom.reject.visibility import find_visibility
from tests.doom.reject.test_sight import horseshoe, three_rooms
from tests.support.sketch import Sketch
from tests.support.wads import source_of


def level_of(sketch, kind="doom", effects=None):
    """`effects` maps a linedef's number to its build-time effect."""
    level = read_level(source_of(sketch.lumps(kind)))
    flags = np.zeros(level.line_count, np.int32)
    for line, effect in (effects or {}).items():
        flags[line] = effect
    return replace(level, effects=Effects(flags, flags * 0))


def closed_tree(level):
    return close_tree(level, build_tree(level, None, EFFORTS["normal"]), 0)


def sight_of(level):
    tree = closed_tree(level)
    return sector_sight(level, tree, opaque_lines(level), tree, Threads())


def flags(table):
    return table.flags_of(table.rows)


def hidden(level):
    """Return the hidden pairs of sectors, the lower first."""
    seen = flags(sight_of(level).table)
    assert (seen == seen.T).all() and seen.diagonal().all()
    return {(int(a), int(b)) for a, b in np.argwhere(~seen) if a < b}


def hidden_by_pvs(level):
    """Return the pairs of sectors of which no subsectors see each other."""
    tree = closed_tree(level)
    seen = flags(subsector_sight(level, tree, Threads()))
    sectors = subsector_sectors(level, tree)
    shown = {(sectors[a], sectors[b]) for a, b in np.argwhere(seen)}
    return {(a, b) for b in range(level.sector_count) for a in range(b)} - shown


def leaking_rooms():
    """Rooms 0 and 1 each lack the wall that faces the other. Room 2 is sealed."""
    sketch = three_rooms()
    del sketch.lines[4], sketch.lines[2]
    return sketch


def linked_horseshoe():
    """A portal leads from the horseshoe's tip, sector 0, to a sealed room, sector 5."""
    sketch = horseshoe().box(1000, 0, 1200, 200, 5)
    sketch.lines[0].special = sketch.lines[-1].special = 156
    return level_of(sketch, "hexen")


# What blocks sight


def test_only_a_one_sided_line_with_a_front_and_a_length_is_opaque():
    sketch = Sketch().line((0, 0), (0, 64), 0).line((8, 0), (8, 64), 0, 0)
    sketch.line((16, 0), (16, 64), None).line((24, 0), (24, 0), 0)
    assert opaque_lines(sketch.level()).tolist() == [True, False, False, False]


def test_a_line_without_a_front_is_not_opaque_even_on_request():
    sketch = Sketch().line((0, 0), (0, 64), 0, 0).line((8, 0), (8, 64), None, 0)
    asked = np.full(2, OPAQUE, np.int32)
    level = replace(sketch.level(), effects=Effects(asked, asked * 0))
    assert opaque_lines(level).tolist() == [True, False]


def test_a_wall_without_a_seg_is_not_opaque():
    level = level_of(Sketch().box(0, 0, 64, 64), effects={1: NO_FRONT})
    assert opaque_lines(level).tolist() == [True, False, True, True]


def test_the_walls_of_a_polyobject_are_not_opaque():
    sketch = Sketch().box(0, 0, 256, 256).pillar(64, 64, 96, 96)
    sketch.lines[-1].special = 1
    assert opaque_lines(level_of(sketch, "hexen")).tolist() == [True] * 4 + [False] * 4


# Sectors that count as one


def test_sectors_across_a_line_without_segs_see_as_one():
    sketch = horseshoe()
    between_0_and_1 = next(i for i, x in enumerate(sketch.lines) if (x.front, x.back) == (0, 1))
    level = level_of(sketch, effects={between_0_and_1: NO_SEGS})
    assert hidden(level) == {(0, 4), (1, 4)}


def test_a_map_with_a_line_without_segs_gets_cells_that_follow_every_line():
    level = level_of(Sketch().box(0, 0, 256, 256).box(64, 64, 96, 96, 1, 0))
    marked = level_of(
        Sketch().box(0, 0, 256, 256).box(64, 64, 96, 96, 1, 0),
        effects=dict.fromkeys(range(4, 8), NO_SEGS),
    )
    assert set(sight_of(marked).cells.claims) >= set(sight_of(level).cells.claims) >= {0, 1}


def two_cells(area):
    """Two cells of four edges. Edge 2 of the first and edge 4 of the second are partners."""
    beyond = np.int32([WALL, WALL, 4, WALL, 2, WALL, WALL, WALL])
    cell = np.repeat(np.int32([0, 1]), 4)
    return Mesh(np.zeros(8), np.zeros(8), beyond, cell, np.int32([0, 4, 8]), np.full(2, area))


def test_sectors_that_only_a_miniseg_parts_are_one_group():
    claims = np.int32([0, 0, NONE, 0, NONE, 1, 1, 1])
    groups, regions = group_sectors(two_cells(area=1.0), claims, 2)
    assert groups.tolist() == regions.tolist() == [0, 0]


@pytest.mark.parametrize(("area", "expected"), [(1.0, [0, 0]), (0.0, [0, 1])])
def test_sectors_that_share_a_cell_are_one_group_if_it_has_area(area, expected):
    claims = np.int32([0, 1, 0, 0, 0, 0, 0, 0])
    groups, _ = group_sectors(two_cells(area), claims, 2)
    assert groups.tolist() == expected


def test_the_void_does_not_join_the_rooms_that_touch_it():
    sketch = three_rooms()
    del sketch.lines[2]
    assert hidden(level_of(sketch)) == {(0, 1), (0, 2), (1, 2)}


def test_every_member_of_a_group_sees_every_member_of_another():
    sketch = horseshoe().box(136, -80, 152, -48, 5, 5).box(136, -208, 152, -200, 6, 6)
    sketch.box(264, -80, 280, -48, 7, 7)
    sight = sight_of(level_of(sketch))
    seen, groups = flags(sight.table), sight.groups
    assert (groups[5:] < 5).all()
    assert (seen == seen[np.ix_(groups, groups)]).all()


# Leaks


def test_sight_crosses_the_void_that_rooms_leak_into():
    level = level_of(leaking_rooms())
    sight = sight_of(level)
    assert not has_gaps(sight.cells.mesh)
    assert hidden(level) == {(0, 2), (1, 2)}
    assert hidden_by_pvs(level) == {(0, 2), (1, 2)}


def test_the_cells_of_a_leaking_map_reach_past_its_outermost_walls():
    level = level_of(leaking_rooms())
    mesh = cells_with_void(level, opaque_lines(level), 3).mesh
    assert mesh.x.min() < 0 and mesh.y.max() > 200 and not has_gaps(mesh)


def test_the_missing_side_of_a_clear_line_is_in_the_sector_of_the_other():
    level = level_of(Sketch().box(0, 0, 64, 64), effects={1: NO_FRONT})
    cells = cells_with_void(level, opaque_lines(level), 1)
    back_of_line_1 = cells.tree.segs.side == 3
    assert set(cells.claims[back_of_line_1]) == {0}


def test_wall_cells_fill_the_void_if_the_map_leaks():
    level = level_of(three_rooms())
    assert wall_cells(level, opaque_lines(level), True).mesh.area.sum() > 800 * 200


def test_wall_cells_fill_the_void_if_the_walls_alone_leak():
    level = level_of(leaking_rooms())
    assert not has_gaps(wall_cells(level, opaque_lines(level), False).mesh)


def test_wall_cells_reach_the_clear_lines_beyond_all_walls():
    level = level_of(leaking_rooms().box(2000, 0, 2064, 64, 3, 3))
    assert wall_cells(level, opaque_lines(level), True).mesh.x.max() > 2064


@pytest.mark.parametrize("hidden_pairs", [hidden, hidden_by_pvs])
def test_a_sector_outside_all_walls_is_looked_from_like_any_other(hidden_pairs):
    level = level_of(three_rooms().box(230, 50, 270, 150, 3, 3))
    assert hidden_pairs(level) >= {(0, 3), (1, 3), (2, 3)}


def test_regions_with_a_gap_in_their_outline_see_each_other():
    level = level_of(three_rooms())
    opaque = opaque_lines(level)
    cells = cells_of(level, closed_tree(level), opaque, False)
    _, regions = group_sectors(cells.mesh, cells.claims, 3)
    cells.mesh.beyond[np.isin(cells.tree.segs.side, (0, 8))] = GAP
    walls = wall_cells(level, opaque, False)
    table = find_visibility(cells.mesh, regions, walls, np.zeros(3, np.bool_), Threads())
    assert flags(table).tolist() == [[1, 1, 0], [1, 1, 0], [0, 0, 1]]


def test_with_no_wall_all_see_all():
    sketch = Sketch().box(0, 0, 64, 64, 0, 1).box(128, 0, 192, 64, 2, 3)
    assert hidden(level_of(sketch)) == set()


# Things outside the rooms


def test_the_sectors_of_things_in_sealed_void_see_each_other():
    assert hidden(level_of(three_rooms().thing(-50, 300).thing(900, 300))) == {(0, 1), (1, 2)}


def test_a_thing_in_sealed_void_counts_for_the_whole_group_of_its_sector():
    sketch = Sketch().box(0, 0, 200, 200, 0).box(300, 0, 500, 200, 2).box(350, 50, 390, 90, 1, 1)
    assert hidden(level_of(sketch)) == {(0, 1), (0, 2)}
    assert hidden(level_of(sketch.thing(-50, 300).thing(600, 300))) == set()


def test_a_thing_in_the_void_that_a_room_leaks_into_joins_that_room():
    """The engine puts the thing in the sealed room 2, yet it looks into the open rooms."""
    assert hidden(level_of(leaking_rooms().thing(700, 204))) == set()


def test_a_thing_on_a_two_sided_line_is_not_in_the_void():
    sketch = Sketch()
    for room in range(2):
        west = 300 * room
        sketch.box(west, 0, west + 200, 200, 2 * room)
        sketch.box(west + 50, 50, west + 150, 150, 2 * room + 1, 2 * room).thing(west + 50, 100)
    assert hidden(level_of(sketch)) == {(0, 2), (0, 3), (1, 2), (1, 3)}


# Portals


@pytest.mark.parametrize("hidden_pairs", [hidden, hidden_by_pvs])
def test_all_that_see_a_portal_see_what_is_beyond_it(hidden_pairs):
    assert {pair for pair in hidden_pairs(linked_horseshoe()) if 5 in pair} == {(3, 5), (4, 5)}


def test_a_portal_on_any_member_of_a_group_counts():
    sketch = three_rooms().box(50, 50, 90, 90, 3, 3)
    sketch.lines[-1].special = sketch.lines[4].special = 156
    assert hidden(level_of(sketch, "hexen")) == {(0, 2), (1, 2), (2, 3)}


# Cells without area


def overlapped_rooms():
    """Sector 3 is two lines, back to back, in the middle of room 0. It has no area."""
    return three_rooms().line((50, 50), (50, 150), 3, 0).line((50, 150), (50, 50), 3, 0)


def test_a_sector_without_area_sees_everything():
    assert not any(3 in pair for pair in hidden(level_of(overlapped_rooms())))


def test_the_whole_group_of_a_sector_without_area_sees_everything():
    assert hidden(level_of(overlapped_rooms().box(350, 50, 390, 90, 3, 3))) == {(0, 2)}


def test_a_subsector_without_area_sees_everything():
    level = level_of(overlapped_rooms())
    tree = closed_tree(level)
    flat = cells_of(level, tree, opaque_lines(level), False).mesh.flat
    assert flat.any() and flags(subsector_sight(level, tree, Threads()))[flat].all()


# The chosen points


def test_each_separate_piece_of_a_sector_is_looked_from():
    sketch = Sketch().box(0, 0, 200, 200, 0).box(50, 50, 90, 90, 1, 0)
    sketch.box(300, 0, 400, 100, 0).box(320, 20, 380, 80, 2, 0)
    assert hidden(level_of(sketch)) == {(1, 2)}


def test_a_sector_with_no_line_sees_itself():
    level = level_of(Sketch().box(0, 0, 64, 64, 0).box(128, 0, 192, 64, 2))
    assert flags(sight_of(level).table)[1, 1]


def test_a_chosen_point_is_off_the_diagonals_of_a_square_room():
    level = level_of(Sketch().box(-64, -64, 64, 64))
    mesh = cells_of(level, closed_tree(level), opaque_lines(level), False).mesh
    spots = spots_of(mesh, np.zeros(1, np.int32))
    assert 0 < abs(spots.x[0]) != abs(spots.y[0]) > 0


def test_no_point_is_chosen_in_a_cell_without_area():
    level = level_of(Sketch().box(0, 0, 64, 64))
    mesh = cells_of(level, closed_tree(level), opaque_lines(level), False).mesh
    assert not len(spots_of(mesh._replace(area=np.zeros(1)), np.zeros(1, np.int32)).x)


def test_a_pair_whose_chosen_points_are_hidden_is_found_past_a_corner():
    assert hidden(level_of(horseshoe())) == {(0, 3), (0, 4), (1, 4)}
