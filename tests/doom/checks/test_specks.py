"""Tiny triangles and thin slivers: the points are right, or a warning names the lines."""

import numpy as np
import pytest

from nodeforge.doom.checks.specks import find_specks
from tests.support.sketch import Sketch, platform_room
from tests.support.wads import codes, rebuild

UNIT = 65536


def room_with_triangle(random, length, width):
    """Linedefs 4 to 6 are a triangle at a random angle. Its sizes are in 65536ths of a unit."""
    angle = random.uniform(0, 2 * np.pi)
    along = np.array([np.cos(angle), np.sin(angle)])
    left = np.array([-along[1], along[0]])

    start = random.uniform(200, 300, 2) * UNIT
    apex = start + along * length * random.uniform(0.3, 0.7) + left * width
    corners = np.rint([start, apex, start + along * length]) / UNIT
    return Sketch().box(0, 0, 512, 512).thing(8, 8).loop(corners.tolist(), 1, 0)


@pytest.mark.parametrize("width", [2, 4, 12, 20, 64])
@pytest.mark.parametrize("length", [None, 2 * UNIT, 150 * UNIT])
def test_thin_shapes_are_named_and_wider_ones_are_right(width, length):
    random = np.random.default_rng(width)
    for _ in range(3):
        sketch = room_with_triangle(random, length or 3 * width, width)
        lumps, report = rebuild(sketch.lumps("udmf"))
        if width < 16:
            assert any(text.startswith("linedefs 4, 5, 6: less") for text in report.warnings)
            assert "speck" in codes(lumps)
        else:
            assert not report.warnings and not codes(lumps)


def test_whole_units_can_make_a_sliver():
    sketch = (
        Sketch().box(-10, -10, 9000, 9000).loop([(0, 0), (8000, 8001), (7999, 8000)][::-1], 1, 0)
    )
    assert np.flatnonzero(find_specks(sketch.level())).tolist() == [4, 5, 6]


def test_a_vertex_exactly_on_a_line_is_no_speck():
    sketch = platform_room().line((0, 100.5), (50, 100.5), 0, 0)
    assert not find_specks(sketch.level()).any()
