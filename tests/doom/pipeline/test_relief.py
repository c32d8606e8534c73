"""--target vanilla searches for a tree whose views fit, and says so where none does."""

import random

import pytest

import nodeforge
from nodeforge.doom.play.ground import ground_of
from nodeforge.doom.play.overflows import renderer_of
from nodeforge.doom.play.view_search import HEAT_PER_LOAD, search
from tests.support.busy_views import dusk, state_of
from tests.support.sketch import Sketch
from tests.support.tricks import floors_at_risk, ring
from tests.support.wads import built, faults, pack, rebuild

BUSY = 35  # slabs, with which the usual tree only just overflows
VANILLA = {"target": "vanilla", "reject": "zero"}


def yard(seed, count):
    """A yard with low, turned slabs. Every cut of its floor may cost a visplane."""
    dice = random.Random(seed)
    sketch = Sketch().box(0, 0, 1200, 1200).thing(20, 20)
    places = [(x, y) for x in range(150, 1100, 150) for y in range(150, 1100, 150)]
    for sector, (x, y) in enumerate(dice.sample(places, count), 1):
        sketch.heights[sector] = (-8 * (1 + sector % 3), 128 + 8 * (sector % 2))
        sketch.loop(ring(x, y, 60, 4, dice.random()), sector, 0)
    return sketch.lumps()


def peak_visplanes(lumps):
    state = state_of(lumps)
    renderer = renderer_of(state)
    ground = ground_of(state.source, renderer)
    found = search(ground, lambda views: renderer.loads(views) * HEAT_PER_LOAD, seed=777)
    return found.heat[:, 0].max() // HEAT_PER_LOAD[0]


def test_a_map_that_overflows_is_cured_with_the_same_floors():
    plain = built(yard(1, BUSY), reject="zero")
    lumps, report = rebuild(yard(1, BUSY), **VANILLA)

    assert peak_visplanes(lumps) <= 128 < peak_visplanes(plain)
    assert (report.verdict, report.warnings) == ("ok", [])
    assert floors_at_risk(lumps) == floors_at_risk(plain) and not faults(lumps)


def test_the_bytes_repeat_with_more_jobs_and_from_the_output():
    options = {**VANILLA, "effort": "fast"}
    lumps = built(yard(2, BUSY), **options)
    assert built(yard(2, BUSY), jobs=2, **options) == lumps
    assert built(lumps, **options) == lumps


@pytest.mark.parametrize(("slabs", "takes_cores"), [(3, False), (BUSY, True)])
def test_a_small_map_takes_all_cores_once_it_overflows(tmp_path, core_counts, slabs, takes_cores):
    (tmp_path / "a.wad").write_bytes(pack(yard(2, slabs)))

    options = nodeforge.Options(effort="fast", **VANILLA)
    assert nodeforge.build(tmp_path / "a.wad", tmp_path / "b.wad", options=options).ok
    assert bool(core_counts) == takes_cores


def test_a_map_far_from_the_limits_gets_the_usual_tree():
    lumps, report = rebuild(yard(1, 3), **VANILLA)
    assert lumps == built(yard(1, 3), reject="zero") and not report.messages


@pytest.mark.parametrize("nodes", ["auto", "keep"])
def test_a_view_that_no_tree_cures_is_named_and_the_map_is_written(nodes):
    lumps, report = rebuild(dusk(70), nodes=nodes, effort="fast", **VANILLA)
    (warning,) = [each for each in report.messages if each.figures.get("limit") == "visplanes"]

    assert dict(lumps)["NODES"] and report.verdict == "flawed"
    assert warning.figures["count"] > 128 and "facing" in warning.text
