"""Lists worked out on paper from each builder's rule. dsda-doom tries Boom's for real."""

import pytest

from nodeforge.doom.blockmap.build import build_blockmap
from tests.support.sketch import Sketch


def blocks(style, start, end):
    """Return the blocks of one line, on a grid whose origin is (0, 0)."""
    low = 8 if style == "id" else 0
    blockmap = build_blockmap(Sketch().line(start, end).box(low, low, 500, 500).level(), style)
    assert (blockmap.origin, blockmap.columns, blockmap.rows) == ((0, 0), 4, 4)
    return {(c, r) for c in range(4) for r in range(4) if 0 in blockmap.lines_in(c, r)}


@pytest.mark.parametrize(
    ("style", "start", "end", "expected"),
    [
        ("exact", (64, 64), (192, 192), {(0, 0), (1, 1)}),
        ("id", (64, 64), (192, 192), {(0, 0), (0, 1), (1, 0), (1, 1)}),
        ("id", (64, 66), (192, 194), {(0, 0), (0, 1), (1, 0), (1, 1)}),
        ("id", (64, 68), (192, 196), {(0, 0), (0, 1), (1, 1)}),
        ("id", (128, 20), (128, 128), {(1, 0), (1, 1)}),
        ("mbf", (64, 64), (192, 192), {(0, 0), (0, 1), (1, 1)}),
        ("mbf", (192, 192), (64, 64), {(0, 0), (1, 0), (1, 1)}),
        ("mbf", (10, 10), (400, 200), {(0, 0), (1, 0), (1, 1), (2, 1), (3, 1)}),
        ("mbf", (300, 10), (10, 10), {(0, 0), (1, 0), (2, 0)}),
        ("boom", (64, 192), (192, 64), {(0, 1), (1, 1), (1, 0)}),
        ("boom", (64, 128), (192, 128), {(0, 1), (1, 1), (0, 0)}),
        ("boom", (192, 128), (64, 128), {(0, 1), (1, 1)}),
        ("boom", (128, 64), (128, 192), {(1, 0), (1, 1)}),
    ],
)
def test_membership(style, start, end, expected):
    assert blocks(style, start, end) == expected


@pytest.mark.parametrize(
    ("style", "order"), [("id", [0, 1, 2, 3]), ("boom", [3, 2, 1, 0]), ("mbf", [3, 2, 1, 0])]
)
def test_order_and_which_vertices_count(style, order):
    sketch = Sketch().box(0, 0, 64, 64)
    sketch.vertex((-20, 0))
    blockmap = build_blockmap(sketch.level(), style)
    assert blockmap.lines_in(0, 0).tolist() == order
    assert blockmap.origin == ((-8, -8) if style == "id" else (-20, 0))
