import struct
from fractions import Fraction
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nodeforge.doom.blockmap.build import build_blockmap
from tests.support.random_maps import scribble, seeds
from tests.support.sketch import Sketch
from tests.support.wads import built, faults, rebuild


def blocks_touched(start, end, origin):
    """Look at every point where the line meets the grid, and between each two."""
    a, b = ([Fraction(p[axis] - origin[axis], 128) for axis in (0, 1)] for p in (start, end))
    times = {Fraction(0), Fraction(1)}
    for p, q in zip(a, b, strict=True):
        times |= {(n - p) / (q - p) for n in range(int(min(p, q)) + 1, int(max(p, q)) + 1)}
    times |= {(s + t) / 2 for s, t in pairwise(sorted(times))}
    return {tuple(int(p + t * (q - p)) for p, q in zip(a, b, strict=True)) for t in times}


@given(st.builds(scribble, seeds, st.integers(1, 12), st.just(8), st.sampled_from([64, 45])))
def test_each_line_is_in_exactly_the_blocks_that_it_touches(sketch):
    blockmap, points = build_blockmap(sketch.level()), list(sketch.vertices)
    listed = {
        (line, (column, row))
        for column in range(blockmap.columns)
        for row in range(blockmap.rows)
        for line in blockmap.lines_in(column, row)
    }
    assert listed == {
        (number, block)
        for number, line in enumerate(sketch.lines)
        for block in blocks_touched(points[line.v1], points[line.v2], blockmap.origin)
    }


def test_the_lump_shares_equal_lists_and_lists_line_zero_again():
    data = dict(built(Sketch().box(-8, 0, 400, 100).lumps()))["BLOCKMAP"]
    assert struct.unpack(f"<{len(data) // 2}h", data) == (
        *(-8, 0, 4, 1),
        *(8, 13, 13, 17),
        *(0, 0, 1, 3, -1),
        *(0, 1, 3, -1),
        *(0, 1, 2, 3, -1),
    )


def square(width):
    return Sketch().box(-width // 2, -width // 2, width // 2, width // 2).lumps()


def test_offsets_past_32767_are_kept_with_a_warning():
    lumps, report = rebuild(square(23400))
    assert "unsigned" in report.warnings[0] and "blockmap offset" in report.limits_passed[0]
    assert dict(lumps)["BLOCKMAP"] and not faults(lumps)


def test_offsets_past_65535_give_an_empty_lump_with_a_warning():
    lumps, report = rebuild(square(33000))
    assert dict(lumps)["BLOCKMAP"] == b"" and "left empty" in report.warnings[0]


@pytest.mark.parametrize(
    ("width", "options"),
    [
        (23400, {"target": "vanilla"}),
        (33000, {"target": "limit-removing"}),
        (33000, {"blockmap": "regular"}),
    ],
)
def test_an_overflow_fails_where_an_empty_lump_was_not_allowed(width, options):
    lumps, report = rebuild(square(width), **options)
    assert report.status == "failed" and "blockmap" in report.cause
    assert lumps == square(width)
