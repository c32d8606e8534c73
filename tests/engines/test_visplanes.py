import numpy as np
import pytest

from nodeforge.doom.checks.views import count_frames
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.formats.looks import read_looks
from nodeforge.doom.formats.node_formats import main_format
from nodeforge.doom.formats.read_nodes import read_tree
from nodeforge.doom.model.level import Points
from tests.support.engines import play, tics_played, walk
from tests.support.sketch import Sketch
from tests.support.wads import built, codes, source_of


def strips(count):
    """A corridor whose every strip has a ceiling of its own: one more visplane each."""
    sketch = Sketch(heights={n: (0, 300 - n) for n in range(count)}).thing(-100, 0)
    edges = [-200, *range(100, 100 + 8 * count, 8)]
    for sector in range(count):
        west, east = edges[sector : sector + 2]
        sketch.line((west, 64), (east, 64), sector).line((east, -64), (west, -64), sector)
        sketch.line((east, 64), (east, -64), sector, sector + 1 if sector + 1 < count else None)
    return built(sketch.line((-200, -64), (-200, 64)).lumps(), reject="zero")


def plinths(count):
    """Rows of plinths of one height: they share a look, but not their columns."""
    sketch = Sketch(heights={1: (8, 128)}).box(-200, -900, 900, 900).thing(-100, 0)
    for number in range(count):
        x, y = 20 + 30 * (number // 9), 36 * (number % 9) - 150 + 5 * (number // 9)
        sketch.heights[number + 1] = (2 + number % 30, 128 - number % 31)
        sketch.box(x, y, x + 14, y + 14, number + 1, 0)
    return built(sketch.lumps(), reject="zero")


def visplanes_at_start(lumps):
    source = source_of(lumps)
    level = read_level(source)
    stored, start = read_tree(source, level, main_format(source)), Points(*level.things[:2])
    looks = read_looks(source)
    return count_frames(level, stored.tree, stored.boxes, looks, start, np.zeros(1, np.int32))[0, 0]


@pytest.mark.parametrize(("make", "margin"), [(strips, 0), (plinths, 8)])
def test_vanilla_runs_out_of_visplanes_where_the_estimate_says(tmp_path, make, margin):
    maps = [make(count) for count in range(5, 140)]
    under = [lumps for lumps in maps if visplanes_at_start(lumps) <= 128 - margin][-1]
    over = next(lumps for lumps in maps if visplanes_at_start(lumps) > 128 + margin)
    (tmp_path / "view.cfg").write_text("screenblocks 10\n")
    still = walk(0)[:-1] + bytes(12) + b"\x80"
    logs = [
        play("chocolate-doom", tmp_path, m, still, "-config", "view.cfg", draw=True)
        for m in (under, over)
    ]
    assert tics_played(logs[0]) == 3 and "no more visplanes" in logs[1]


def test_check_warns_of_a_view_past_the_limits():
    assert codes(strips(40)) == set()
    assert codes(strips(400)) == {"visplanes", "drawsegs"}
