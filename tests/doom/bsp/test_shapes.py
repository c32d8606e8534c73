"""Shapes that tempt the search into quadratic work."""

import math

import numpy as np
import pytest

from nodeforge.doom.bsp import build
from nodeforge.doom.bsp.choose import MAX_SUBSECTOR
from nodeforge.doom.bsp.efforts import FEWEST_SEGS
from nodeforge.doom.pipeline import steps
from tests.support.random_maps import mesh
from tests.support.sketch import Sketch
from tests.support.wads import built, faults


def add_ring(sketch, corners, radius, front, back=None, centre=0):
    angles = [-2 * math.pi * (corner + 0.5) / corners for corner in range(corners)]
    points = [(centre + round(radius * math.cos(a)), round(radius * math.sin(a))) for a in angles]
    for start, end in zip(points, points[1:] + points[:1], strict=True):
        sketch.line(start, end, front, back)


def rings(count, corners, drift=0):
    sketch = Sketch()
    for ring in range(count):
        outside = ring - 1 if ring else None
        add_ring(sketch, corners, 24 * (count - ring), ring, outside, centre=drift * ring)
    return sketch


def test_a_round_room_is_cut_into_subsectors_of_bounded_size():
    sketch = Sketch()
    add_ring(sketch, 700, 12_000, 0)

    sizes = np.diff(steps.build_tree(sketch.level()).starts)
    assert sizes.max() <= MAX_SUBSECTOR
    assert not faults(built(sketch.lumps(), gl="v2"))


def test_a_convex_room_of_many_collinear_walls_is_cut_too():
    sketch = Sketch()
    corners = [(x, 0) for x in range(4000, 0, -8)] + [(0, 0), (0, 64), (4000, 64)]
    for start, end in zip(corners, corners[1:] + corners[:1], strict=True):
        sketch.line(start, end)

    tree = steps.build_tree(sketch.level())
    assert np.diff(tree.starts).max() <= MAX_SUBSECTOR
    assert tree.seg_count <= len(corners) + 2 * tree.subsector_count


@pytest.mark.parametrize("effort", ["fast", "normal", "best"])
@pytest.mark.parametrize(
    ("corners", "drift", "segs_per_side"), [(4, 0, 1.48), (4, 5, 3.3), (8, 0, 3.3)]
)
def test_rings_within_rings_give_a_shallow_tree(corners, drift, segs_per_side, effort):
    sketch = rings(500, corners, drift)
    tree = steps.build_tree(sketch.level(), effort=effort)

    # Peeling them would be 2,000 levels deep or more, with at least 1.49 segs to a side.
    assert tree.depths().max() < 350
    assert tree.seg_count < segs_per_side * (2 * 500 * corners)


def test_the_search_for_the_fewest_segs_peels_rings():
    level = rings(150, 4, drift=5).level()
    fewest = build.build_tree(level, tuning=FEWEST_SEGS)
    assert fewest.seg_count < 1.5 * (2 * 150 * 4) < build.build_tree(level).seg_count


def test_halved_rings_pass_the_checks():
    assert not faults(built(rings(300, 4).lumps(), gl="v2", reject="zero"))


@pytest.mark.parametrize("effort", ["normal", "best"])
def test_pausing_for_ctrl_c_does_not_change_the_tree(effort, monkeypatch):
    level = mesh(1, 12, 64).level()
    whole = steps.build_tree(level, effort=effort)

    calls = []
    grow = build.grow
    monkeypatch.setattr(build, "_PIECES_PER_CALL", 100)
    monkeypatch.setattr(build, "grow", lambda *given: calls.append(1) or grow(*given))
    paused = steps.build_tree(level, effort=effort)

    assert len(calls) > 10
    assert np.array_equal(paused.nodes, whole.nodes)
    assert np.array_equal(paused.segs, whole.segs)
