import re

import numpy as np
import pytest

from nodeforge.quake3.formats.ibsp import read_visibility
from nodeforge.quake3.pipeline import lumps
from nodeforge.quake3.vis.visibility import cluster_visibility
from tests.support.brush_oracle import leaves_at, sees
from tests.support.brushes import box, compiled, from_plan, random_map, room, side, start

STAIRS = """
    ..###
    #.###
    #...#
    ###.#
    ###..
"""


def square(x, y):
    return 128 * x + 64, 128 * y + 64, 64


@pytest.mark.parametrize(("vis", "expected"), [("fast", [1, 1, 1]), ("full", [1, 1, 0])])
def test_full_visibility_stops_where_no_line_passes(vis, expected):
    bsp = compiled(from_plan(STAIRS, _blocksize=128), vis=vis).bsp
    assert (
        sees(bsp, [square(0, 0)] * 3, [square(1, 0), square(1, 2), square(4, 4)]).tolist()
        == expected
    )


def test_fast_visibility_does_not_turn_back():
    bsp = compiled(from_plan(".#. .#. .#. ...", _blocksize=128), vis="fast").bsp
    assert sees(bsp, [square(0, 0)] * 2, [square(0, 3), square(2, 0)]).tolist() == [True, False]


def test_with_none_the_lump_is_empty_and_the_rest_is_the_same():
    plain, full = (compiled(from_plan(STAIRS), vis=vis) for vis in ("none", "full"))
    assert (
        not len(plain.bsp.visibility)
        and plain.report.visible_share == 1 > full.report.visible_share
    )
    assert all(map(np.array_equal, plain.bsp[:-1], full.bsp[:-1]))
    assert plain.files[".prt"] == full.files[".prt"]


def test_an_antiportal_blocks_sight():
    bsp = compiled(
        from_plan(
            "...", box((190, 0, 0), (194, 128, 128), ["common/antiportal"] + ["common/skip"] * 5)
        )
    ).bsp
    assert not sees(bsp, [square(0, 0)], [square(2, 0)])[0]


def test_a_hairline_crack_carries_sight():
    """A gap in a wall narrows from 8 units on the east to 0.15 on the west."""
    north = box((120, 128, 0), (136, 256, 128), extra=side((7.85, -16, 0), (120, 128.15, 0)))
    text = room(box((120, 0, 0), (136, 128, 128)), north, others=start(200, 32))
    assert sees(compiled(text).bsp, [(9, 128.07, 9)], [(200, 128.07, 9)])[0]


def test_any_number_of_jobs_gives_the_same_bytes_and_tells_its_progress():
    steps = []
    one = compiled(random_map(3))
    assert (
        compiled(random_map(3), jobs=3, progress=lambda *step: steps.append(step)).files
        == one.files
    )
    done = [done for stage, done, _ in steps if stage == "full visibility"]
    assert len(done) > 12 and done == sorted(done) and done[-1] == 2 * one.report.portals
    fast, full = read_visibility(compiled(random_map(3), vis="fast").bsp), read_visibility(one.bsp)
    assert not (full & ~fast).any() and (fast & ~full).any()


def test_each_line_of_the_prt_faces_into_its_first_cluster():
    result = compiled(random_map(4))
    magic, clusters, portals, walls, *lines = result.files[".prt"].decode().splitlines()
    assert (magic, int(clusters), int(portals)) == (
        "PRT1",
        result.report.clusters,
        result.report.portals,
    )
    assert len(lines) == int(portals) + int(walls)
    probes, expected = [], []
    for index, line in enumerate(lines):
        count, *named = map(int, line.partition("(")[0].split())
        corners = np.array([point.split() for point in re.findall(r"\((.*?)\)", line)], float)
        normal = np.cross(corners[2] - corners[0], corners[1] - corners[0])
        assert len(corners) == count and len(named) == (3 if index < int(portals) else 1)
        if np.linalg.norm(normal) > 1000:
            probes += [
                corners.mean(axis=0) + way * normal / np.linalg.norm(normal)
                for way in (0.002, -0.002)
            ]
            expected += [*named, -1][:2]
    assert len(expected) > 1000 and leaves_at(result.bsp, probes)["cluster"].tolist() == expected


def effort_in_hall(blocks, monkeypatch):
    """Return the clusters of an empty hall, and the work that its full visibility takes."""
    efforts = []

    def noting(*arguments):
        rows, effort = cluster_visibility(*arguments)
        efforts.append(effort)
        return rows, effort

    monkeypatch.setattr(lumps, "cluster_visibility", noting)
    report = compiled(room(size=(128 * blocks, 128 * blocks, 128), _blocksize=128)).report
    assert report.visible_share == 1
    return report.clusters, efforts[0]


@pytest.mark.parametrize("blocks", [8, 24])
def test_an_empty_hall_needs_rays_but_no_flow(blocks, monkeypatch):
    clusters, effort = effort_in_hall(blocks, monkeypatch)
    assert clusters == blocks**2 and effort.flows == 0
    assert 0 < effort.ray_steps < clusters**2 * blocks
