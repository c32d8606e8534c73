"""`check` and the heat map find the worst view that a player can have, and no other."""

import numpy as np
from matplotlib.figure import Figure

from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.inspection import check_map
from nodeforge.draw.heat import draw_heat
from nodeforge.draw.picture import _renderer_of
from nodeforge.draw.scene import Scene, Window
from tests.support.busy_views import corridor, plinths, railings
from tests.support.wads import built, codes, source_of


def heat_map(lumps):
    source = source_of(lumps)
    level = read_level(source)
    scene = Scene(level, Window(*(edge / 65536 for edge in level.bounds)))
    panels = Figure().subplots(2, 2)
    return draw_heat(panels, scene, source, _renderer_of(source, level)), panels


def test_check_climbs_to_an_overflow_in_a_vast_hall_and_the_heat_map_shows_it():
    lumps = plinths(29, hall=(-15000, -15000, 15000, 15000))
    peak = check_map(source_of(lumps), rays=0).figures["visplanes_peak"]
    assert peak > 128 and f"up to {peak} of 128" in heat_map(lumps)[0]


def test_too_many_solidsegs_are_found():
    assert "solidsegs" in codes(railings(60))


def test_floor_out_of_reach_is_not_counted_and_stays_grey():
    sketch = corridor([(0, 300 - n) for n in range(200)]).box(-200, 200, 200, 600, 200)
    assert "visplanes" in codes(built(sketch.lumps()))

    sketch.things.clear()
    walled_off = built(sketch.thing(0, 400).lumps())
    assert "visplanes" not in codes(walled_off)

    caption, panels = heat_map(walled_off)
    colours = panels[0, 0].images[0].get_array()
    assert "up to 2 of 128" in caption
    assert np.ma.is_masked(colours[2, 10]) and not np.ma.is_masked(colours[-5, 10])
