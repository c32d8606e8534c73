import pytest

from tests.support.engines import ghost, walk
from tests.support.sketch import Sketch
from tests.support.tricks import DECK, PIT, ring, sectors_at, walkway
from tests.support.wads import built, faults


@pytest.mark.parametrize("crossbar", [True, False])
@pytest.mark.parametrize("width", [32, 128, 400])
@pytest.mark.parametrize("nodes", ["regular", "xgln"])
def test_between_the_rails_is_the_deck_and_outside_them_the_pit(width, crossbar, nodes):
    lumps = built(walkway(width, crossbar).lumps(), nodes=nodes)
    points = [(x, y) for x in range(5, 512, 25) for y in range(3, 640, 10)]
    expected = [DECK if abs(y - 320) < width // 2 else PIT for _, y in points]
    assert sectors_at(lumps, points) == expected
    assert not faults(lumps)


def test_the_player_crosses_the_walkway_without_falling(tmp_path):
    path = ghost(tmp_path, built(walkway().lumps()), walk(100))
    assert path[-1][0] > 512 and {z for _, _, z in path} == {0}


def test_the_pit_between_two_walkways_stays_a_pit():
    sketch = Sketch().box(0, 0, 512, 640)
    for y in (100, 160, 400, 460):
        sketch.line((0, y), (512, y), 1, 1)
    found = sectors_at(built(sketch.lumps()), [(200, y) for y in (50, 130, 320, 430, 600)])
    assert found == [0, 1, 0, 1, 0]


def test_a_deck_of_many_rails_is_all_deck():
    sketch = Sketch().box(0, 0, 512, 640)
    for y in range(200, 265, 8):
        sketch.line((0, y), (512, y), 1, 1)
    found = sectors_at(built(sketch.lumps()), [(200, y) for y in range(196, 269, 8)])
    assert found == [0, *[1] * 8, 0]


def test_one_straight_line_encloses_nothing():
    sketch = Sketch().box(0, 0, 512, 512).line((0, 40), (512, 40), 1, 1)
    assert sectors_at(built(sketch.lumps()), [(200, 20), (200, 300)]) == [0, 0]


@pytest.mark.parametrize("corners", [3, 4, 7, 16])
def test_deep_water_is_the_pool_and_no_more_among_pillars(corners):
    sketch = Sketch().box(-600, -600, 600, 600).loop(ring(0, 0, 120, corners, 0.3), 1, 1)
    for x, y in ring(0, 0, 400, 9):
        sketch.loop(ring(x, y, 30, 5, x)[::-1])

    lumps = built(sketch.lumps())
    assert set(sectors_at(lumps, ring(0, 0, 55, 40))) == {1}
    for radius in (124, 160, 300):
        assert set(sectors_at(lumps, ring(0, 0, radius, 90))) == {0}
    assert not faults(lumps)
