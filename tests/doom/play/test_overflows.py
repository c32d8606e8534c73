import numpy as np
import pytest

import nodeforge
from nodeforge.doom.play import overflows
from nodeforge.doom.play.ground import ground_of
from nodeforge.doom.play.overflows import overflowing_views, renderer_of
from nodeforge.doom.play.view_search import BUDGET, FULL, worst_views
from tests.support.busy_views import (
    corridor,
    dusk,
    map_of,
    panelled,
    plinths,
    railings,
    state_of,
    strips,
)
from tests.support.sketch import Sketch
from tests.support.wads import built, rebuild, replaced, without_nodes


def losses(old, new):
    return list(overflowing_views(state_of(old), state_of(new)))


def load_of(lumps, loss):
    figures = loss.figures
    view = [figures[key] for key in ("x", "y", "angle")]
    loads = nodeforge.view_loads(map_of(lumps), *view, doors_open=figures["doors_open"])
    return loads[["visplanes", "drawsegs", "solidsegs"].index(figures["limit"])]


def with_huge_boxes(lumps):
    """The same tree, of which every view visits every subsector."""
    nodes = np.frombuffer(dict(lumps)["NODES"], "<i2").reshape(-1, 14).copy()
    nodes[:, 4:12] = [32000, -32000, -32000, 32000] * 2
    return replaced(lumps, NODES=nodes.tobytes())


def cells(count):
    """A room beside so many sealed ones, each with a ceiling of its own."""
    sketch = Sketch(heights={n: (0, 128 + n) for n in range(count + 1)})
    sketch.box(0, 0, 256, 256).thing(128, 128)
    for number in range(count):
        sketch.box(300 + 20 * number, 0, 310 + 20 * number, 10, number + 1)
    return built(sketch.lumps(), reject="zero")


@pytest.mark.parametrize(
    ("make", "few", "many", "limit", "most"),
    [
        (dusk, 50, 70, "visplanes", 128),
        (panelled, 200, 290, "drawsegs", 256),
        (railings, 12, 40, "solidsegs", 32),
    ],
)
def test_a_view_past_a_limit_is_a_loss(make, few, many, limit, most):
    old, new = make(few), make(many)
    found = losses(old, new)

    assert 1 <= len(found) <= 3 and found[0].figures["new"] > most
    assert found == sorted(found, key=lambda loss: -loss.figures["new"]) == losses(old, new)
    for loss in found:
        figures = loss.figures
        assert (loss.code, figures["limit"]) == ("view-overflow", limit)
        assert loss.at == (figures["x"], figures["y"])
        assert (figures["old"], figures["new"]) == (load_of(old, loss), load_of(new, loss))

    assert losses(new, old) == []


@pytest.mark.parametrize(("count", "is_loss"), [(110, False), (125, True)])
def test_a_worse_view_is_a_loss_only_near_the_limit(count, is_loss):
    old = cells(count)
    found = losses(old, with_huge_boxes(old))
    assert [loss.figures["new"] for loss in found[:1]] == [count + 2] * is_loss


def test_views_that_overflowed_before_are_exempt():
    assert losses(with_huge_boxes(cells(130)), with_huge_boxes(cells(140))) == []


def test_the_edge_of_an_old_overflow_is_not_exempt():
    worst = losses(strips(135), strips(150))[0].figures
    assert worst["old"] <= 128 < worst["new"]


def test_the_same_tree_is_not_searched(monkeypatch):
    monkeypatch.delattr(overflows, "search")
    assert losses(strips(135), strips(135)) == []


def test_a_tree_that_vanilla_cannot_load_is_not_compared():
    assert losses(built(dusk(50), nodes="xnod"), dusk(70)) == []


def test_a_climb_finds_an_overflow_that_as_many_scattered_views_miss():
    # Only from a little way back are all the plinths in view, and the hall is vast.
    hall = (-15000, -15000, 15000, 15000)
    old, new = plinths(10, hall), plinths(29, hall)
    climbed = search_of(new)
    scattered = search_of(new, [BUDGET[0]._replace(samples=len(climbed.x), rounds=0)])

    assert scattered.heat.max() <= FULL < climbed.heat.max()
    assert losses(old, new)


def search_of(lumps, *budget):
    state = state_of(lumps)
    renderer = renderer_of(state)
    return worst_views(ground_of(state.source, renderer), renderer, *budget)


def test_a_cool_map_is_cleared_by_the_first_sweep():
    found = search_of(strips(5))
    assert 0 < len(found.x) <= BUDGET[0].samples and found.heat.max() < FULL // 4


def two_rooms(beyond, **action):
    """The start's room, and another to the east of x = 256."""
    sketch = Sketch(heights={0: (0, 256), 1: beyond}).thing(128, 128)
    sketch.line((0, 0), (0, 256)).line((0, 256), (256, 256)).line((256, 0), (0, 0))
    sketch.line((256, 256), (256, 0), 0, 1, **action)
    sketch.line((256, 256), (512, 256), 1).line((512, 256), (512, 0), 1)
    return sketch.line((512, 0), (256, 0), 1)


@pytest.mark.parametrize(
    ("sketch", "is_reached"),
    [
        (two_rooms((24, 256)), True),
        (two_rooms((25, 256)), False),
        (two_rooms((-500, 256)), True),
        (two_rooms((-500, 55)), False),
        (two_rooms((100, 256)).thing(400, 128, 14), True),
        (two_rooms((100, 256), special=62), True),
        (two_rooms((0, 0), special=1), True),
    ],
)
def test_only_floor_in_reach_is_searched(sketch, is_reached):
    found = search_of(built(sketch.lumps()))
    x, y = found.x >> 16, found.y >> 16

    assert (x > 256).any() == is_reached
    assert 15 <= x.min() <= x.max() <= 512 - 15 and 15 <= y.min() <= y.max() <= 256 - 15


def test_a_map_without_room_to_stand_has_no_views():
    assert len(search_of(built(corridor([(0, 40)] * 3).lumps())).x) == 0


def test_a_rebuild_does_not_bring_an_overflow():
    plains = map(plinths, range(36, 48))
    pairs = ((built(without_nodes(plain), effort="best"), plain) for plain in plains)
    old, plain = next(pair for pair in pairs if losses(*pair))

    new, report = rebuild(old)
    assert losses(old, new) == [] and "the view from" in " ".join(report.notices)
    assert dict(new)["NODES"] != dict(plain)["NODES"]
