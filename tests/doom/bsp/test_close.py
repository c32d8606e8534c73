import numpy as np
import pytest
from hypothesis import given

from nodeforge.doom.model.tree import subsector_areas
from nodeforge.doom.pipeline import steps
from tests.support.random_maps import fractional_maps, sound_maps, wild_maps
from tests.support.sketch import Sketch, drawn
from tests.support.wads import built, codes, faults, stored


def test_an_l_is_closed_by_one_pair_of_minisegs():
    room = drawn("""
        a---b
        |   c---d
        f-------e
    """)
    tree = steps.build_tree(room.level(), closed=True)
    one, other = np.flatnonzero(tree.seg_lines()[:, 0] == -1)
    assert tree.seg_partners()[[one, other]].tolist() == [other, one]
    assert subsector_areas(tree).sum() == 64 * 32 + 128 * 32


@given(sound_maps | fractional_maps)
def test_a_sound_map_closes_with_every_partner_and_the_right_areas(sketch):
    assert codes(built(sketch.lumps("udmf"))) == set()


@pytest.mark.parametrize("options", [{"nodes": "xgl3"}, {"gl": "v1"}, {"gl": "v2"}])
@given(sketch=wild_maps)
def test_any_lines_at_all_close_without_bending_a_wall(options, sketch):
    assert not faults(built(sketch.lumps(), **options))


def test_a_tiny_fractional_triangle_beside_a_wall_that_all_but_meets_its_corner():
    sketch = Sketch().box(-64, -64, 64, 64).loop([(0.25, 0.25), (1.5, 2.125), (2.75, 0.5)], 1, 0)
    lumps = built(sketch.pillar(1.5 + 1 / 65536, 20, 30, 30).lumps("udmf"))
    level, tree = stored(lumps)
    ends = tree.seg_ends()
    assert (ends[:, :2] != ends[:, 2:]).any(axis=1).all()
    inside = level.side_sectors[tree.segs.side[tree.starts[:-1]]] == 1
    assert subsector_areas(tree)[inside].sum() == pytest.approx(2.1875, abs=1e-3)
    assert not faults(lumps)
