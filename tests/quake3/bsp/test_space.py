import itertools
import re

import numpy as np
import pytest

from nodeforge.quake3.formats.ibsp import read_entities
from nodeforge.quake3.formats.side_files import read_lin
from tests.support.brush_oracle import Brushes, assert_true_to, contents_at, leaves_at, rows_of
from tests.support.brushes import (
    DETAIL,
    GAME,
    WALL,
    box,
    compiled,
    entity,
    from_plan,
    numbers,
    patch,
    random_map,
    room,
    shell,
    side,
    start,
)

PILLAR = (96, 96, 0), (160, 160, 128)
CURVE = [[(64 * x, 64 + 64 * y, 32 + 64 * (x == 1)) for y in range(3)] for x in range(3)]


def test_a_room_is_one_cluster_and_the_outside_is_filled():
    bsp = compiled(room()).bsp
    assert leaves_at(bsp, [(9, 9, 9), (-8, 9, 9), (-999, 9, 9)])["cluster"].tolist() == [0, -1, -1]
    assert (len(bsp.nodes), len(bsp.surfaces), len(bsp.brushes)) == (6, 6, 6)


@pytest.mark.parametrize(
    ("text", "clusters", "contents"),
    [
        (room(box(*PILLAR)), 4, 1),
        (room(others=entity("func_group", box(*PILLAR))), 4, 1),
        (room(box(*PILLAR, flags=DETAIL)), 1, 1),
        (room(box(*PILLAR, "sample/glass")), 1, 0x20000001),
        (room(box(*PILLAR, "common/clip")), 1, 0x10000),
        (room(box(*PILLAR, ["common/caulk"] * 5 + ["sample/water"])), 1, 0x20),
        (room(others=entity("func_door", box(*PILLAR))), 1, 0),
        (room(patch(CURVE)), 1, 0),
    ],
    ids=range(8),
)
def test_only_structural_brushes_of_the_world_split_space(text, clusters, contents):
    result = compiled(text)
    assert (result.report.clusters, contents_at(result.bsp, (128, 128, 64))[0]) == (
        clusters,
        contents,
    )


def test_a_hint_splits_first_and_its_skip_sides_do_not():
    hint = box((0, 0, 40), (256, 256, 50), ["common/skip"] * 5 + ["common/hint"])
    result = compiled(room(hint, box(*PILLAR)))
    assert result.bsp.planes[result.bsp.nodes["plane"][0]]["distance"] == 50
    portals = [
        line.split()
        for line in result.files[".prt"].decode().splitlines()[4:][: result.report.portals]
    ]
    assert result.report.clusters == 8
    assert {words[3] == "1" for words in portals if words[6::4] == ["50.0000"] * 4} == {True}
    assert {words[3] for words in portals if words[6::4] != ["50.0000"] * 4} == {"0"}


@pytest.mark.parametrize(
    ("keys", "clusters"),
    [({}, 3), ({"_blocksize": 0}, 1), ({"_blocksize": "512 128 0"}, 10), ({"blocksize": 2048}, 2)],
)
def test_the_block_size_cuts_a_long_hall(keys, clusters):
    assert compiled(room(size=(2500, 256, 128), **keys)).report.clusters == clusters


def test_a_block_size_that_would_never_end_is_raised():
    report = compiled(room(size=(100000, 100000, 100000), _blocksize=1), vis="none").report
    assert report.ok and report.warnings == [
        "the block size is raised to 8192, to make at most 16,384 blocks."
    ]


def test_a_room_with_no_entity_in_it_is_filled():
    bsp = compiled(from_plan("..#..")).bsp
    assert leaves_at(bsp, [(64, 64, 64), (500, 64, 64)])["cluster"].tolist() == [0, -1]


def with_gap(width):
    """The east wall stops short of the ceiling, which stops short of it."""
    walls = shell((0, 0, 0), (256, 256, 128))
    walls[1] = box((256, -16, -16), (272, 272, 128 - width))
    return entity("worldspawn", *walls) + entity("light", origin="-8 9 9") + start()


def test_a_leak_fails_names_the_entity_and_leaves_a_trail_through_the_gap():
    report, files = compiled(with_gap(2))
    assert "entity 2 (info_player_deathmatch at 32 32 32) can reach the outside" in report.cause
    assert sorted(files) == [".lin", ".map"]
    trail = read_lin(files[".lin"])
    assert np.allclose(trail, report.leak, atol=1e-4) and trail[-1].tolist() == [32, 32, 32]
    assert np.abs(trail[0] - 128).max() > 144 and 127 in trail[:, 2]


def test_a_hairline_crack_is_no_leak():
    assert compiled(with_gap(0.15)).report.ok


def test_detail_does_not_seal_and_an_entity_with_brushes_may_be_outside():
    walls = shell((0, 0, 0), (256, 256, 128))
    walls[1] = walls[1].replace(" 1 1 0 ", f" 1 1 {DETAIL} ", 1)
    assert compiled(entity("worldspawn", *walls) + start()).report.leak
    assert compiled(
        room(others=entity("func_train", box((900, 0, 0), (999, 9, 9)), origin="900 0 0"))
    ).report.ok
    assert (
        "entity 2 (light" in compiled(room(others=entity("light", origin="9e9 0 0"))).report.cause
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (entity("worldspawn") + start(), "no structural brushes"),
        (entity("worldspawn", *shell((0, 0, 0), (64, 64, 64))), "no entity stands in open space"),
        (room(_blocksize="big"), "_blocksize is not a number"),
        (room(*[box(*PILLAR, "sample/mist")] * 31), "31 fog brushes"),
        (room(box(*PILLAR, extra=side((1, 0, 0), (99, 0, 0)) * 1019)), "brush 6 has over 1,024"),
    ],
    ids=range(5),
)
def test_a_map_that_cannot_work_says_why(text, expected):
    assert expected in compiled(text).report.cause


@pytest.mark.parametrize(
    "brush",
    [
        box((9, 9, 9), (9, 64, 64)),
        box((64, 9, 9), (9, 64, 64)),
        box(*PILLAR).replace(side((0, 0, 1), PILLAR[1]), ""),
        "{\n}\n",
    ],
    ids=["flat", "inside out", "open", "empty"],
)
def test_a_degenerate_brush_is_named_and_left_out(brush):
    result = compiled(room(others=entity("func_group", patch(CURVE), brush)))
    assert result.report.warnings == [
        "entity 2, brush 1: its sides enclose nothing, so it is left out."
    ]
    assert len(result.bsp.brushes) == 6


@pytest.mark.parametrize(
    "low, high",
    [(9, 131073), (9, 300000), (9, 1e7), (-200000, -199000), (600000, 600064)],
)
def test_a_brush_past_the_limit_on_coordinates_is_told_so(low, high):
    result = compiled(room(box((9, 9, low), (64, 64, high))))
    (warning,) = result.report.warnings
    assert warning.startswith("entity 0, brush 6: it reaches beyond 131,072")
    assert len(result.bsp.brushes) == 6


def test_spare_sides_do_a_brush_no_harm():
    spare = side((1, 0, 0), PILLAR[1]) + side((1, 1, 1), (999, 0, 0)) + side((0, 0, 0), (1, 2, 3))
    result = compiled(room(box(*PILLAR, extra=spare)))
    assert result.report.warnings == [
        "entity 0, brush 6: a side whose points are in line is left out."
    ]
    assert result.bsp.brushes["sides"][6, 1] == 6 and result.report.clusters == 4


@pytest.mark.parametrize(
    "sides", [["common/areaportal"] * 6, ["common/areaportal"] + ["common/skip"] * 5]
)
def test_an_areaportal_parts_two_areas_and_no_more(sides):
    result = compiled(from_plan(".#. ... .#.", box((188, 128, 0), (196, 256, 128), sides)))
    west, within, east = leaves_at(result.bsp, [(x, 192, 64) for x in (64, 192, 320)])["area"]
    assert {west, east} == {0, 1} and within in (0, 1) and not result.report.warnings


def test_an_areaportal_that_can_be_walked_round_gets_a_warning():
    report = compiled(
        from_plan("... ... .#.", box((188, 128, 0), (196, 256, 128), "common/areaportal"))
    ).report
    assert (report.areas, report.warnings) == (
        1,
        ["entity 0, brush 7: this areaportal parts no two areas."],
    )


def test_an_origin_brush_moves_its_model_and_leaves_the_texture_in_place():
    def door(*origin):
        return compiled(
            room(others=entity("func_rotating", box(*PILLAR), patch(CURVE), *origin))
        ).bsp

    still, turning = door(), door(box((100, 100, 0), (110, 120, 16), "common/origin"))
    assert read_entities(turning)[2] == {
        "classname": "func_rotating",
        "model": "*1",
        "origin": "105 110 8",
    }
    assert np.array_equal(turning.models["box"][1] + (105, 110, 8), still.models["box"][1])
    assert turning.models["brushes"].tolist() == [[0, 6], [6, 1]]
    assert turning.models["surfaces"].tolist() == [[0, 6], [6, 7]]
    assert np.array_equal(turning.vertices["texture"], still.vertices["texture"])


def test_bevels_make_a_moving_box_stop_where_the_brush_is():
    """Pushed out by a box, a tetrahedron's planes must bound exactly the sum of the two."""
    corners = np.array([(40, 50, 20), (200, 70, 40), (90, 210, 30), (120, 110, 120)], float)
    sides = ""
    for a, b, c in itertools.combinations(corners, 3):
        normal = np.cross(b - a, c - a)
        sides += side(
            normal / np.linalg.norm(normal) * np.sign(normal @ (a - corners.mean(0))),
            a,
            WALL,
            DETAIL,
        )
    bsp = compiled(room("{\n" + sides + "}\n")).bsp
    planes = bsp.planes[rows_of(bsp.sides, bsp.brushes["sides"][6])["plane"]]
    points = np.random.default_rng(1).uniform(0, 240, (20000, 3))
    engine = (
        points @ planes["normal"].T - planes["distance"] - 15 * np.abs(planes["normal"]).sum(1)
    ).max(1)
    edges = [*np.eye(3), *(b - a for a, b in itertools.combinations(corners, 2))]
    axes = np.array(
        [way * np.cross(*pair) for pair in itertools.combinations(edges, 2) for way in (1, -1)]
    )
    axes /= np.linalg.norm(axes, axis=1)[:, None]
    apart = (points @ axes.T - (corners @ axes.T).max(0) - 15 * np.abs(axes).sum(1)).max(1)
    assert ((engine < 0) == (apart < 0))[np.abs(apart) > 0.01].all() and (apart < 0).sum() > 1000


@pytest.mark.parametrize("seed", range(8))
def test_the_tree_is_true_to_random_brushes(seed):
    text = random_map(seed)
    assert_true_to(Brushes(text.encode(), GAME), compiled(text).bsp, 4000)


@pytest.mark.parametrize("degrees", [10.5, 10.625, 72.125, 72.375])
def test_a_corner_that_barely_crosses_the_block_grid_is_no_leak(degrees):
    """The walls meet edge to edge. At these angles one ends under 0.1 beyond a line of the grid."""
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    turn = np.array([(cosine, -sine, 0), (sine, cosine, 0), (0, 0, 1)])
    low, high = np.array((40, 40, 0)), np.array((256, 256, 128))
    walls = "".join(
        box(low - 16 * axis, np.where(axis, low, high))
        + box(np.where(axis, high, low), high + 16 * axis)
        for axis in np.eye(3)
    )
    walls = re.sub(
        r"\( (.*?) \)", lambda p: f"( {numbers(turn @ np.array(p[1].split(), float))} )", walls
    )
    assert compiled(
        entity("worldspawn", walls, _blocksize=32) + start(*turn @ (low + high) / 2)
    ).report.ok
