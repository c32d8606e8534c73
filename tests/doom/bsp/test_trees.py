import struct

import numpy as np
import pytest
from hypothesis import given

import nodeforge
from nodeforge.doom.model import locate
from nodeforge.doom.model.level import Points
from nodeforge.doom.model.locate import subsector_sectors
from nodeforge.doom.pipeline import steps
from tests.support.random_maps import sound_maps, wild_maps
from tests.support.sketch import Sketch, drawn, platform_room
from tests.support.wads import built, codes, faults, rebuild, stored


def sectors_at(lumps, *points):
    level, tree = stored(lumps)
    x, y = np.rint(np.array(points).T.copy() * 65536).astype(np.int64)
    return subsector_sectors(level, tree)[
        locate.locate(tree, Points(x, y), locate.VANILLA)
    ].tolist()


def test_a_convex_room_is_one_subsector_and_no_node():
    lumps = dict(built(Sketch().box(0, 0, 64, 64).lumps()))
    assert (lumps["NODES"], lumps["SSECTORS"]) == (b"", struct.pack("<HH", 4, 0))


def test_an_l_is_two_subsectors_for_one_split():
    room = drawn("""
        a---b
        |   c---d
        f-------e
    """)
    tree = steps.build_tree(room.level())
    assert (tree.seg_count, tree.subsector_count) == (7, 2)


def test_a_seg_carries_its_lines_angle_and_its_distance_along_it():
    room = drawn("""
        a---b
        |   c-------d
        f-----------e
    """)
    rows = [row[2:] for row in struct.iter_unpack("<6H", dict(built(room.lumps()))["SEGS"])]
    assert {line: angle for angle, line, _, _ in rows} == dict(
        enumerate([0, 49152, 0, 49152, 32768, 16384])
    )
    assert [(line, offset) for _, line, _, offset in rows if offset] in ([(4, 128)], [(5, 32)])


def test_both_sides_of_a_cut_line_share_a_vertex_that_stays_near_it():
    sketch = Sketch().line((0, 0), (301, 100), 0, 1)
    sketch.line((0, 0), (0, 400), 1).line((0, 400), (301, 400), 1).line((301, 400), (301, 100), 1)
    sketch.line((301, 100), (301, -300)).line((301, -300), (0, -300)).line((0, -300), (0, 0))
    for y in (-250, -200, -150, -100, 150, 200, 250, 300):
        sketch.pillar(150, y, 170, y + 20, int(y > 0))
        sketch.pillar(20, y + 3, 40 + y // 50, y + 23, int(y > 0))
    lumps = built(sketch.lumps())
    rows = [row for row in struct.iter_unpack("<6H", dict(lumps)["SEGS"]) if row[3] == 0]
    front, back = ({v for row in rows if row[4] == side for v in row[:2]} for side in (0, 1))
    assert len(front & back) > 2
    points = list(struct.iter_unpack("<hh", dict(lumps)["VERTEXES"]))
    assert all(abs(points[v][1] - points[v][0] * 100 / 301) <= 1 / 2 for v in front | back)


def test_a_self_referencing_square_keeps_its_sector_and_the_room_its_own():
    sketch = Sketch().box(0, 0, 512, 512).box(192, 192, 320, 320, 1, 1)
    around = [(100, 256), (400, 256), (256, 100), (256, 400)]
    assert sectors_at(built(sketch.lumps()), (256, 256), *around) == [1, 0, 0, 0, 0]


def test_a_line_on_top_of_a_platform_edge_is_named_and_moves_no_floor():
    sketch = Sketch().box(0, 0, 512, 512).box(192, 192, 320, 320, 1, 0)
    lumps, report = rebuild(sketch.line((192, 192), (192, 320), 2, 0).lumps())
    assert "linedefs 4 and 8 overlap" in report.warnings[0]
    assert sectors_at(lumps, (194, 256), (190, 256)) == [1, 0]
    assert not faults(lumps) and "mixed-subsector" not in codes(lumps)


def test_a_sliver_one_unit_wide_keeps_its_sector():
    sliver = [(100, 100), (400, 401), (401, 401), (101, 100)]
    lumps = built(Sketch().box(0, 0, 512, 512).loop(sliver, 1, 0).lumps())
    assert sectors_at(lumps, (249, 250.5), (250.5, 250.5), (252, 250.5)) == [0, 1, 0]


def test_two_sectors_with_no_line_between_them_get_a_subsector_each():
    halves = drawn(
        """
        a---b---c
        f---e---d
        """,
        "efab 0",
        "bcde 1",
    )
    lumps = built(halves.lumps())
    assert sectors_at(lumps, (150, -48), (230, -48)) == [0, 1]


def test_one_stray_wall_does_not_take_the_room():
    sketch = Sketch().box(0, 0, 64, 64)
    sketch.lines[0].front = 1
    assert sectors_at(built(sketch.lumps()), (2, 32), (32, 32)) == [0, 0]


@pytest.mark.parametrize("rise", [0, 301, 20000, 39999])
def test_a_line_longer_than_32767_units_still_divides_its_sectors(rise):
    low, high = -(rise // 2), rise - rise // 2
    west, east = (-20000, low), (20000, high)
    sketch = Sketch().line(west, east, 0, 1)
    sketch.line(west, (-20000, 20001), 1).line((-20000, 20001), (20000, 20001), 1)
    sketch.line((20000, 20001), east, 1).line(east, (20000, -20001))
    sketch.line((20000, -20001), (-20000, -20001)).line((-20000, -20001), west)
    lumps = built(sketch.lumps())
    assert not faults(lumps)
    assert sectors_at(lumps, (19999, high + 1), (19999, high - 2), (-19999, low + 2)) == [1, 0, 1]


def test_a_fan_of_almost_parallel_lines_ends():
    sketch = Sketch().box(-10, -10, 30010, 400)
    for index in range(300):
        sketch.line((0, 0), (30000, index), 0, 0)
    assert not faults(built(sketch.lumps(), nodes="xnod"))


def test_lines_that_all_cross_outgrow_the_first_guess_at_room():
    sketch = Sketch()
    for index in range(1, 61):
        sketch.line((0, 8 * index), (500, 8 * index), 0, 0).line(
            (8 * index, 0), (8 * index, 500), 0, 0
        )
    assert steps.build_tree(sketch.level()).seg_count > 4 * 59 * 59


@pytest.mark.parametrize("nodes", ["regular", "xnod"])
@given(sketch=sound_maps)
def test_a_sound_map_has_no_finding_at_all(nodes, sketch):
    assert codes(built(sketch.lumps(), nodes=nodes)) <= {"doubtful-sector"}


@pytest.mark.parametrize("nodes", ["regular", "xnod"])
@given(sketch=wild_maps)
def test_any_lines_at_all_give_a_tree_without_faults(nodes, sketch):
    assert not faults(built(sketch.lumps(), nodes=nodes))


def test_the_accessors_describe_the_tree():
    tree = steps.build_tree(platform_room().level())
    children, runs = tree.children(), tree.subsectors()
    assert sorted(~children[children < 0]) == list(range(tree.subsector_count))
    assert runs[:, 1].sum() == len(tree.seg_ends()) == len(tree.seg_lines()) == tree.seg_count
    assert tree.partitions().shape == (tree.subsector_count - 1, 4)
    assert tree.boxes()[-1].max() == 512
    assert np.isclose((0.5 ** tree.depths()).sum(), 1)


@pytest.mark.parametrize(
    ("vertices", "lines", "sectors", "complaint"),
    [
        ([(0, 0), (0, 40000)], [(0, 1)], [(0, -1)], r"vertex 1 is at \(0, 40000\)"),
        ([(0, 0), (0, np.nan)], [(0, 1)], [(0, -1)], "vertex 1"),
        ([(0, 0), (0, 1)], [(0, 2)], [(0, -1)], "linedef 0 uses vertex 2"),
        ([(0, 0), (0, 1)], [(0, -1)], [(0, -1)], "linedef 0 uses vertex -1"),
        ([(0, 0), (0, 1)], [(0, 1)], [(0, -2)], "linedef 0 names a sector"),
        ([(0, 0), (0, 1)], [(0.5, 1)], [(0, -1)], "lines must be a table of integers"),
        ([(0, 0), (0, 1)], [(0, 1)], [(0, -1)] * 2, "one row for each line"),
        ([(0, 0), (0, 1)], [(0, 0)], [(0, -1)], "no linedef has both"),
    ],
)
def test_bad_arrays_are_refused_by_name(vertices, lines, sectors, complaint):
    with pytest.raises(nodeforge.MapError, match=complaint):
        nodeforge.build_tree(nodeforge.Level.from_arrays(vertices, lines, sectors))
