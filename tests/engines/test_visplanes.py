import pytest

from tests.support.busy_views import dusk, loads_at_start, plinths, railings, strips
from tests.support.engines import play, tics_played, walk
from tests.support.wads import codes

VISPLANES, SOLIDSEGS = 0, 2


@pytest.mark.parametrize(
    ("make", "column", "most", "complaint"),
    [
        (strips, VISPLANES, 128, "no more visplanes"),
        (plinths, VISPLANES, 128, "no more visplanes"),
        (dusk, VISPLANES, 128, "no more visplanes"),
        (railings, SOLIDSEGS, 32, "solidsegs overflow"),
    ],
)
def test_vanilla_stops_exactly_where_the_count_says(tmp_path, make, column, most, complaint):
    count = next(count for count in range(20, 140) if loads_at_start(make(count))[column] > most)
    (tmp_path / "view.cfg").write_text("screenblocks 10\n")
    still = walk(0)[:-1] + bytes(12) + b"\x80"

    under, over = [
        play("chocolate-doom", tmp_path, make(size), still, "-config", "view.cfg", draw=True)
        for size in (count - 1, count)
    ]
    assert tics_played(under) == 3 and complaint in over


def test_check_warns_of_a_view_past_the_limits():
    assert codes(strips(40)) == set()
    assert codes(strips(400)) == {"visplanes", "drawsegs"}
