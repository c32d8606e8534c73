import functools
import hashlib
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import nodeforge
from nodeforge.doom.checks.projection import engine_tables
from nodeforge.doom.checks.renderer import Renderer, Views, angles_from
from nodeforge.doom.model.locate import subsector_sectors
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.play.overflows import renderer_of
from nodeforge.doom.play.state import MapState
from tests.support.busy_views import (
    corridor,
    dusk,
    loads_at_start,
    map_of,
    panelled,
    railings,
    state_of,
    strips,
)
from tests.support.sketch import Sketch
from tests.support.wads import built


def test_the_tables_are_the_same_on_every_machine():
    data = b"".join(table.astype("<i4").tobytes() for table in engine_tables())
    assert hashlib.sha256(data).hexdigest()[:16] == "c81cc93ae61ca457"


def test_each_change_of_light_under_a_sky_takes_a_visplane():
    assert loads_at_start(dusk(30))[0] == 2 * 30


def test_each_post_takes_a_solidseg_as_do_the_edges_of_the_screen():
    assert loads_at_start(railings(30))[2] == 30 + 2


def test_each_line_of_a_wall_takes_a_drawseg():
    whole_wall = nodeforge.view_loads(map_of(panelled(100)), 300, 0, 0)
    assert whole_wall.tolist() == [2, 100 + 2, 2]


def test_no_wall_takes_a_visplane_once_the_drawsegs_are_used_up():
    visplanes, drawsegs, _ = loads_at_start(dusk(300))
    assert drawsegs > 256 and visplanes < 2 * 256


def with_door():
    """A shut door, sector 1, before ten strips."""
    sketch = corridor([(0, 300), (0, 0), *[(0, 300 - n) for n in range(10)]])
    sketch.lines[2].special = 1
    return built(sketch.lumps())


def test_an_open_door_shows_what_is_behind_it():
    stored = map_of(with_door())
    assert nodeforge.view_loads(stored, -100, 0, 0)[0] == 2
    assert nodeforge.view_loads(stored, -100, 0, 0, doors_open=True)[0] > 10


@pytest.mark.parametrize(("doors_open", "sectors"), [(False, 1), (True, 12)])
def test_a_view_visits_only_the_subsectors_that_may_show(doors_open, sectors):
    state = state_of(with_door())
    x, y = np.array([[-100 << 16], [0]])
    view = Views(x, y, angles_from(np.zeros(1)), np.array([doors_open]))

    visited = renderer_of(state).visited(view)
    assert set(subsector_sectors(state.level, state.tree.tree)[visited]) == set(range(sectors))


def test_views_are_broadcast_and_leave_nothing_behind_for_the_next():
    stored = map_of(strips(30))
    x, angles = [-100, 0.5, 150], [0, 90, -180, 400]

    together = nodeforge.view_loads(stored, np.c_[x], 3, angles)
    apart = [[nodeforge.view_loads(stored, at, 3, way).tolist() for way in angles] for at in x]
    assert together.tolist() == apart
    assert nodeforge.view_loads(stored, [], [], []).shape == (0, 3)


@pytest.mark.parametrize(
    "view", [(40000, 0, 0), (0, 0, np.nan), ("0", 0, 0), ([0, 1], [0, 1, 2], 0), (None, 0, 0)]
)
def test_a_view_that_makes_no_sense_is_refused(view):
    with pytest.raises(nodeforge.UsageError):
        nodeforge.view_loads(map_of(strips(2)), *view)


def test_a_map_that_vanilla_cannot_draw_is_refused():
    room = Sketch().box(0, 0, 64, 64)
    with pytest.raises(nodeforge.MapError, match=r"MAP01: the map has no nodes\. Build it"):
        nodeforge.view_loads(map_of(room.lumps()), 8, 8, 0)
    with pytest.raises(nodeforge.MapError, match="does not draw udmf"):
        nodeforge.view_loads(map_of(built(room.lumps("udmf"))), 8, 8, 0)


def test_any_point_and_angle_can_be_counted():
    random = np.random.default_rng(1)
    x, y = random.choice([-32768, -200, -64, 0, 64, 100, 108, 9000, 32767], (2, 2000))
    loads = nodeforge.view_loads(map_of(dusk(40)), x, y, random.uniform(0, 360, 2000))
    assert loads.min() >= 0 and loads[:, 0].max() <= 2 * 256


@given(st.integers(0, 2**32 - 1))
def test_a_view_that_meets_only_what_two_trees_share_takes_the_same_with_both(seed):
    state, renderer = _generated_renderer()
    tree = renderer.tree
    random = np.random.default_rng(seed)

    # Shrink a box, move a partition, and shorten a seg.
    boxes = renderer.boxes.copy()
    boxes[random.integers(len(boxes)), random.integers(2)] //= 2
    nodes = tree.nodes._replace(x=tree.nodes.x.copy())
    nodes.x[random.integers(len(nodes.x))] += 64 << 16
    segs = tree.segs._replace(x1=tree.segs.x1.copy(), y1=tree.segs.y1.copy())
    seg = random.integers(tree.seg_count)
    segs.x1[seg], segs.y1[seg] = segs.x2[seg], segs.y2[seg]

    angles = state.tree.seg_records["angle"].astype(np.int64)
    other = Renderer(renderer.scenery, Tree(segs, tree.starts, nodes), boxes, angles)
    at = random.integers(tree.seg_count, size=400)
    x, y = (
        column[at] + random.integers(-32 << 16, 32 << 16, 400)
        for column in (tree.segs.x1, tree.segs.y1)
    )
    views = Views(x, y, random.integers(2**32, size=400), np.ones(400, np.bool_))

    loads, differs = other.loads_beside(other.twin(renderer), views)
    assert (loads == other.loads(views)).all()
    assert (loads == renderer.loads(views))[~differs].all()
    assert not other.loads_beside(other.twin(other), views)[1].any()


@functools.cache
def _generated_renderer():
    with tempfile.TemporaryDirectory() as folder:
        manifest = nodeforge.generate(folder, family="rooms", lines=150, format="doom")
        (found,) = nodeforge.read_maps(Path(folder, manifest["files"][0]["file"]))
    state = MapState(found._source, found.level._level)
    return state, renderer_of(state)
