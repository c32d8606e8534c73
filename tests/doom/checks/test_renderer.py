import hashlib

import numpy as np
import pytest

import nodeforge
from nodeforge.doom.checks.projection import engine_tables
from nodeforge.doom.checks.renderer import Views, angles_from
from nodeforge.doom.model.locate import subsector_sectors
from nodeforge.doom.play.overflows import renderer_of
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
