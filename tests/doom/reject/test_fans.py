"""The corner fans: their safety rules and give-up paths, and odd maps against brute force."""

import itertools
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodeforge.core.arrays import NONE
from nodeforge.core.bits import BitTable
from nodeforge.core.retry import fill_growing
from nodeforge.core.threads import Threads
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.model.locate import subsector_sectors
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.pipeline import steps
from nodeforge.doom.reject import beams, fragments
from nodeforge.doom.reject.beams import Beam
from nodeforge.doom.reject.cells import cells_of, wall_cells
from nodeforge.doom.reject.corners import find_corners
from nodeforge.doom.reject.direct import mark_direct
from nodeforge.doom.reject.exits import exits_of
from nodeforge.doom.reject.fans import Layout
from nodeforge.doom.reject.grazing import mark_grazing
from nodeforge.doom.reject.mesh import GAP, WALL
from nodeforge.doom.reject.patches import Patches, find_patches
from nodeforge.doom.reject.regions import group_sectors, spots_of
from nodeforge.doom.reject.safety import opaque_lines, subsector_sight
from nodeforge.doom.reject.sweep import ANGLE_STEPS, empty_runs
from nodeforge.doom.reject.views import add_runs, add_view, empty_views
from tests.doom.reject.test_safety import closed_tree, flags, hidden, level_of
from tests.doom.reject.test_sight import horseshoe, sight
from tests.support.installed import freedoom_map
from tests.support.oracle import visible_pairs
from tests.support.random_maps import mesh, seeds
from tests.support.sketch import Sketch, drawn
from tests.support.wads import source_of


def parts_of(sketch):
    """Return a map's mesh, its regions and its wall cells."""
    level = level_of(sketch)
    opaque = opaque_lines(level)
    cells = cells_of(level, closed_tree(level), opaque)
    _, regions = group_sectors(cells.mesh, cells.claims, level.sector_count)
    return cells.mesh, regions, wall_cells(level, opaque, False)


# Odd maps


def tricky(seed, tricks):
    """A sound map with self-referencing, unclosed and overlapping sectors drawn over it."""
    sketch = mesh(seed, 5)
    rng = random.Random(seed)
    for sector, trick in enumerate(tricks, 25):
        x, y = (rng.randrange(0, 288, 8) for _ in "xy")
        width, height = (rng.randrange(8, 96, 8) for _ in "xy")
        outside = sector if trick == "self-referencing" else rng.choice([None, rng.randrange(25)])
        sketch.box(x, y, x + width, y + height, sector, outside)
        if trick == "unclosed":
            del sketch.lines[-rng.randint(1, 4)]
    return sketch


tricks = st.sampled_from(["self-referencing", "unclosed", "overlapping"])


@settings(max_examples=100)
@given(st.builds(tricky, seeds, st.lists(tricks, min_size=1, max_size=3)))
def test_trick_sectors_hide_nothing_that_brute_force_sees(sketch):
    assert not (visible_pairs(sketch.level()) & ~sight(sketch.level())).any()


@settings(max_examples=30)
@given(st.builds(mesh, seeds, st.integers(2, 6)))
def test_pvs_hides_nothing_that_brute_force_sees(sketch):
    level = sketch.level()
    tree = closed_tree(level)
    lookers, targets = np.nonzero(flags(subsector_sight(level, tree, Threads())))

    sectors = subsector_sectors(level, tree)
    missed = visible_pairs(level)
    missed[sectors[lookers], sectors[targets]] = False
    assert not missed.any()


def test_the_bytes_do_not_depend_on_the_jobs():
    level = mesh(3, 24).level()
    assert steps.build_reject(level, jobs=1) == steps.build_reject(level, jobs=3)


# Lines of no width


def test_a_line_along_a_wall_joins_the_recesses_in_it():
    picture = """
          c-d   g-h   k-l
        a-b e---f i---j m-n
        |                 |
        p-----------------o
    """
    walls = "nopab 0", "ef 0", "ij 0", "mn 0", "bcde 1", "fghi 2", "jklm 3"
    assert hidden(level_of(drawn(picture, *walls, "be 0 1", "fi 0 2", "jm 0 3"))) == set()


def test_a_line_along_a_wall_meets_a_recess_whose_corners_stop_no_beam():
    assert sight(read_level(source_of(freedoom_map("MAP18"))))[278, 283]


def squares(*places):
    """A room for each place on a grid."""
    sketch = Sketch()
    for sector, (column, row) in enumerate(places):
        sketch.box(64 * column, 64 * row, 64 * column + 64, 64 * row + 64, sector)
    return sketch


@pytest.mark.parametrize("rise", [1, -1])
@pytest.mark.parametrize("count", [2, 5])
def test_a_line_slips_through_the_vertices_where_rooms_touch(count, rise):
    assert hidden(level_of(squares(*((step, rise * step) for step in range(count))))) == set()


def test_no_line_turns_between_two_vertices_where_rooms_touch():
    stairs = sight(squares((0, 0), (1, 1), (2, 2), (3, 1)).level())
    assert stairs[0, 2] and stairs[2, 3] and not stairs[0, 3]


def test_no_line_slips_through_a_vertex_of_walls_that_are_back_to_back():
    sketch = Sketch()
    for sector, x in enumerate((-64, 64)):
        corners = [(0, 0), (0, 64), (0, 128), (x, 64), (0, 0)][:: 1 if x > 0 else -1]
        for start, end in itertools.pairwise(corners):
            sketch.line(start, end, sector)
    assert not sight(sketch.level())[0, 1]


# Angles


def runs_of(points, aim):
    """Return the runs of one chain, seen from the origin over the wedge from east to north."""
    x, y = (np.repeat(np.float64(axis)[:, None], 8, axis=1) for axis in zip(*points, strict=True))
    patches = Patches(np.int32([NONE]), np.int32([0, 1]), np.zeros(8, np.int32), x, y)
    views = empty_views(8, patches)
    runs = empty_runs(8, 1)

    add_view(views, 0, 0, 0.0, 1.0, aim)
    count = add_runs(patches, views, 1, (0.0, 0.0), Beam(1.0, 0.0, 0.0, 1.0), 0, runs, 0)
    return list(zip(runs.low[:count], runs.high[:count], strict=True))


def test_a_patch_that_touches_the_apex_is_in_view_over_the_whole_wedge():
    assert runs_of([(0, 0), (9, 1), (9, 2), (9, 2)], aim=0.15) == [(0, ANGLE_STEPS)]


def test_a_run_is_rounded_outward():
    assert runs_of([(600, 200), (200, 600), (600, 600), (600, 600)], aim=0.5) == [(4095, 12288)]


def test_a_point_behind_the_apex_is_on_the_side_where_the_cell_is():
    """From the wedge's middle, the last point would seem to be on the left."""
    [(low, high)] = runs_of([(900, 100), (100, -900), (-900, -800), (-900, -800)], aim=0.05)
    assert (low, high) == (0, 1639)


# Fragments


def test_a_cell_thinner_than_the_slack_goes_to_both_sides_and_joins_no_patch():
    cells, regions, walls = parts_of(horseshoe())
    nodes = walls.nodes
    along = np.linspace(0.4, 0.6, len(cells.x))
    on_partition = cells._replace(
        x=(nodes.x[-1] + along * nodes.dx[-1]) / UNIT, y=(nodes.y[-1] + along * nodes.dy[-1]) / UNIT
    )
    cut = fragments.cut_into_fragments(on_partition, regions, nodes)
    assert (np.diff(cut.starts) >= 2).all() and cut.is_sliver[: cut.starts[-1]].all()

    patches = find_patches(on_partition, regions * 0, walls)
    assert patches.starts[-1] + (patches.sole_region != NONE).sum() >= cut.starts[-1]


def test_cutting_that_runs_out_of_room_starts_again_and_finds_the_same(monkeypatch):
    level = mesh(1, 7, 1000).level()
    expected = sight(level)

    def start_small(make, fill, capacity, **limits):
        return fill_growing(make, fill, capacity=1, **limits)

    monkeypatch.setattr(fragments, "fill_growing", start_small)
    assert (sight(level) == expected).all() and not expected.all()


def test_fans_start_in_cells_without_a_patch_but_not_in_sealed_void():
    cells, regions, walls = parts_of(horseshoe())
    patches = find_patches(cells, regions, walls)
    none = patches._replace(sole_region=patches.sole_region * 0 + NONE, starts=patches.starts * 0)
    assert not len(find_corners(walls, none)[1].corner)

    none.sole_region[0] = 0
    assert len(find_corners(walls, none)[1].corner) == 2
    assert (find_corners(walls, none)[0].starts == find_corners(walls, patches)[0].starts).all()


def test_the_free_ends_of_a_wall_jut_and_its_middle_does_not():
    sketch = Sketch().box(0, 0, 256, 256)
    for start, end in (((64, 128), (128, 128)), ((128, 128), (192, 128))):
        sketch.line(start, end, 0).line(end, start, 0)
    cells, regions, walls = parts_of(sketch)
    corners, wedges = find_corners(walls, find_patches(cells, regions, walls))
    assert sorted(corners.x[corners.first_place[wedges.corner]]) == [64, 64, 192, 192]


# Giving up


@pytest.mark.parametrize("search", ["direct", "grazing"])
@pytest.mark.parametrize("trouble", [None, "gap", "steps"])
def test_a_fan_that_cannot_finish_leaves_its_regions_in_doubt(search, trouble, monkeypatch):
    cells, regions, walls = parts_of(horseshoe())
    if trouble == "gap":
        walls.mesh.beyond[walls.mesh.beyond == WALL] = GAP
        walls = walls._replace(exits=exits_of(walls.mesh))
    if trouble == "steps":
        monkeypatch.setattr(beams, "STEPS_PER_EDGE", 0)

    table = BitTable(5)
    in_doubt = np.zeros(5, np.bool_)
    if search == "direct":
        mark_direct(walls, spots_of(cells, regions), table, in_doubt, Threads())
    else:
        patches = find_patches(cells, regions, walls)
        corners, wedges = find_corners(walls, patches)
        layout = Layout(walls.mesh, walls.exits, corners, patches)
        mark_grazing(layout, wedges, table, in_doubt, Threads())

    assert in_doubt.tolist() == [trouble is not None] * 5


def test_a_beam_does_not_enter_a_cell_that_is_on_its_path():
    cells, _, _ = parts_of(horseshoe())
    stack = beams.empty_stack(cells)
    entered = []
    for depth, cell in enumerate((0, 1, 0)):
        beams.push(stack, 0, cells.starts[cell], depth, Beam(1.0, 0.0, 0.0, 1.0))
        entered.append(beams.enter(cells, stack, 0))
    assert entered == [0, 1, NONE]
