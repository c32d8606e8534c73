"""Maps that are too wide or too tall for the engines' collisions."""

import struct

import pytest

from tests.support.engines import ghost, walk
from tests.support.sketch import Sketch
from tests.support.wads import built, checked, codes, rebuild

WEST = -16384


def corridor(length, upright=False):
    if upright:
        return Sketch().box(0, WEST, 256, WEST + length).thing(128, 0)
    return Sketch().box(WEST, 0, WEST + length, 256).thing(WEST + length - 700, 128)


@pytest.mark.parametrize("upright", [False, True])
@pytest.mark.parametrize(
    ("length", "warns", "loads"),
    [(32737, False, True), (32738, True, True), (32767, True, True), (32768, True, False)],
)
def test_build_and_check_agree_on_the_limit(length, warns, loads, upright):
    source = corridor(length, upright).lumps()
    lumps, report = rebuild(source)
    assert any("pass through" in text for text in report.warnings) == warns
    assert (not report.limits_passed) == loads
    assert (rebuild(source, target="vanilla")[1].status != "failed") == loads

    assert ("too-wide" in codes(lumps)) == warns
    assert ("vanilla" in checked(lumps).engines) == loads
    assert not {"width", "height"} & set(checked(lumps).headroom)


def test_the_margin_of_a_style_counts():
    lumps, report = rebuild(corridor(32760).lumps(), blockmap_style="id")
    assert report.limits_passed == ["width 32,768 > 32,767"]
    assert "vanilla" not in checked(lumps).engines


def test_the_smallest_blockmap_does_not_move_its_origin_too_far():
    sketch = corridor(32737)
    for x in range(WEST + 128, WEST + 3000, 128):
        sketch.pillar(x - 4, 40, x + 4, 48)
    assert "too-wide" not in codes(built(sketch.lumps(), blockmap_style="smallest"))


def test_a_console_map_fails():
    assert "width 32,768" in rebuild(corridor(32768).lumps("psx"))[1].cause


@pytest.mark.parametrize(("length", "escapes"), [(32737, False), (32767, True), (32768, True)])
def test_a_running_player_passes_the_far_wall(tmp_path, length, escapes):
    run_east = walk(0)[:-1] + struct.pack("<bbbB", 50, 0, 0, 0) * 100 + b"\x80"
    path = ghost(tmp_path, built(corridor(length).lumps()), run_east)
    assert (max(x for x, _, _ in path) > WEST + length) == escapes
