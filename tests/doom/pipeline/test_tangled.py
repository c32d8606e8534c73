"""Maps whose lines clash wholesale are refused before any search."""

import pytest

from nodeforge import LimitError
from nodeforge.doom.pipeline import derive, steps
from tests.support.sketch import Sketch
from tests.support.wads import faults, rebuild


def stacked(count):
    sketch = Sketch().thing(32, 32)
    for sector in range(count):
        sketch.box(0, 0, 256, 256, sector)
    return sketch


def crossing(count):
    width = 4 * count + 8
    sketch = Sketch().box(0, 0, width, width).thing(2, 2)
    for place in range(8, width, 8):
        sketch.line((place, 4), (place, width - 4), 0, 0)
        sketch.line((4, place), (width - 4, place), 0, 0)
    return sketch


@pytest.mark.parametrize(
    ("draw", "count"), [(stacked, 355), (stacked, 5000), (crossing, 1002), (crossing, 7000)]
)
def test_a_tangled_map_is_refused_before_any_search(monkeypatch, draw, count):
    monkeypatch.setattr(derive, "build_tree", lambda *_: pytest.fail("a tree was searched for"))
    sketch = draw(count)

    _, report = rebuild(sketch.lumps())
    assert "more than 250,000 pairs of linedefs overlap or cross" in report.cause
    assert faults(sketch.lumps()) == {"past-limit"}

    for stage in (steps.build_tree, steps.build_reject):
        with pytest.raises(LimitError, match="250,000 pairs"):
            stage(sketch.level())


def test_a_map_just_within_the_limit_is_built():
    _, report = rebuild(stacked(354).lumps())
    assert report.status == "built"
