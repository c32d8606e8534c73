"""Nodes whose builder left the segs off a line."""

import pytest

from nodeforge.doom.play.state import MapState
from tests.support.sketch import Sketch
from tests.support.wads import built, codes, replaced, source_of, stored

NO_BACK_SEG, NO_SEGS = 1084, 1086


def without_segs(sketch, special=NO_SEGS):
    """Build with the last line marked to get no segs, and then take the mark away."""
    plain = dict(sketch.lumps())["LINEDEFS"]
    sketch.lines[-1].special = special
    return replaced(built(sketch.lumps(), reject="zero"), LINEDEFS=plain)


def fits(lumps):
    return MapState(source_of(lumps), stored(lumps)[0]).unedited


def room_with_a_tripwire():
    return Sketch().box(0, 0, 256, 256).line((64, 64), (64, 192), 0, 0)


def room_with_a_platform(height):
    return Sketch(heights={1: (height, 128)}).box(0, 0, 256, 256).box(64, 64, 128, 128, 1, 0)


@pytest.mark.parametrize("special", [NO_BACK_SEG, NO_SEGS])
@pytest.mark.parametrize("draw", [room_with_a_tripwire, lambda: room_with_a_platform(0)])
def test_an_invisible_line_needs_no_segs(draw, special):
    lumps = without_segs(draw(), special)
    assert fits(lumps)
    assert "seg-coverage" not in codes(lumps)


@pytest.mark.parametrize(
    "draw", [lambda: room_with_a_platform(8), lambda: Sketch().box(0, 0, 9, 9)]
)
def test_a_step_or_a_wall_needs_segs(draw):
    lumps = without_segs(draw())
    assert not fits(lumps)
    assert "seg-coverage" in codes(lumps)


def test_a_middle_texture_without_a_seg_fits_but_is_a_finding():
    lumps = without_segs(room_with_a_tripwire())
    sidedefs = dict(lumps)["SIDEDEFS"].replace(b"-".ljust(8, b"\0"), b"MIDGRATE")
    lumps = replaced(lumps, SIDEDEFS=sidedefs)
    assert fits(lumps)
    assert "seg-coverage" in codes(lumps)
