import numpy as np
import pytest

import nodeforge
from nodeforge.core.jit import kernel
from nodeforge.doom.bsp.build import build_tree, pieces_of
from nodeforge.doom.bsp.carriers import find_carriers
from nodeforge.doom.bsp.close import close_tree
from nodeforge.doom.bsp.pieces import Span
from nodeforge.doom.bsp.score import count_sides, empty_lanes, load_lane
from nodeforge.doom.bsp.tiles import count_by_tiles, in_tile_order
from tests.support.random_maps import mesh
from tests.support.sketch import Sketch
from tests.support.wads import built, faults, unpack


@kernel
def score_both_ways(lines, carriers, pieces, plain, tiled, near):
    span, count = Span(0, len(pieces.line)), len(lines.x1)
    for lane in range(count):
        load_lane(lines, carriers, lane, (0, 0), plain, lane)
        load_lane(lines, carriers, lane, (0, 0), tiled, lane)
    count_sides(carriers, pieces, span, (0, 0), plain, count)
    count_by_tiles(carriers, pieces, span, (0, 0), tiled, count, near)


@pytest.mark.parametrize("scale", [0.1, 64, 1000])
def test_tiles_give_exactly_the_counts_of_the_plain_kernel(scale):
    level = mesh(1, 30, scale, fractions=True).level()
    plain, tiled, near = (empty_lanes(level.line_count) for _ in range(3))
    pieces = in_tile_order(pieces_of(level))
    score_both_ways(level.lines, find_carriers(level.lines), pieces, plain, tiled, near)
    assert plain.split.any()
    used = slice(level.line_count)
    for column in ("front", "back", "split"):
        assert np.array_equal(getattr(plain, column)[used], getattr(tiled, column)[used])


def test_a_map_grown_in_parts_is_sound_and_the_same_for_any_jobs(tmp_path):
    (made,) = nodeforge.generate(
        tmp_path, family="tricks", lines=40_000, format="udmf", build=False
    )["files"]
    lumps = unpack((tmp_path / made["file"]).read_bytes())
    assert built(lumps, jobs=1) == built(lumps, jobs=2) and not faults(built(lumps))


def test_a_tree_as_deep_as_it_has_lines_needs_no_recursion():
    sketch = Sketch().box(0, 0, 64, 64)
    for _ in range(3000):
        sketch.line((0, 0), (0, 64))

    # The pipeline refuses so many stacked lines, so the stages are called directly.
    level = sketch.level()
    assert close_tree(level, build_tree(level), 0).depths().max() == 3001
