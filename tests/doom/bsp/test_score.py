import numpy as np
from hypothesis import given

from nodeforge.core.jit import kernel
from nodeforge.doom.bsp.build import pieces_of
from nodeforge.doom.bsp.carriers import find_carriers
from nodeforge.doom.bsp.pieces import Span
from nodeforge.doom.bsp.score import (
    PLAIN_SPLIT,
    count_sides,
    empty_candidates,
    empty_lanes,
    gather_candidates,
    load_lane,
)
from nodeforge.doom.model.level import Level
from tests.support.random_maps import wild_maps
from tests.support.sketch import drawn


@kernel
def score_all(lines, carriers, pieces, found, lanes):
    span = Span(0, len(pieces.line))
    count = gather_candidates(carriers, pieces, span, found)
    for lane in range(count):
        load_lane(lines, carriers, found.line[lane], (0, 0), lanes, lane)
    count_sides(carriers, pieces, span, (0, 0), lanes, count)
    return count


def scores(sketch):
    level = sketch.level()
    found, lanes = empty_candidates(level.line_count), empty_lanes(level.line_count)
    count = score_all(level.lines, find_carriers(level.lines), pieces_of(level), found, lanes)
    counts = (lanes.front, lanes.back, found.on_front, found.on_back)
    columns = np.column_stack([column[:count] for column in counts]).tolist()
    return dict(zip(found.line[:count].tolist(), columns, strict=True)), lanes.split[:count]


def naive_score(sketch, candidate):
    """Count the segs in front, behind, and on the line facing each way, one at a time."""
    points, counts = list(sketch.vertices), [0, 0, 0, 0]
    (x, y), (to_x, to_y) = points[candidate.v1], points[candidate.v2]
    dx, dy = to_x - x, to_y - y
    for line in sketch.lines:
        ends = [points[line.v1], points[line.v2]]
        for sector, (a, b) in ((line.front, ends), (line.back, ends[::-1])):
            if sector is None or a == b:
                continue
            reaches = [(dy * (px - x) - dx * (py - y)) / np.hypot(dx, dy) for px, py in (a, b)]
            counts[0] += max(reaches) > 1 / 64
            counts[1] += min(reaches) < -1 / 64
            if reaches == [0, 0]:
                counts[2 + (dx * (b[0] - a[0]) + dy * (b[1] - a[1]) < 0)] += 1
    return counts


@given(wild_maps)
def test_the_vector_kernel_counts_what_a_naive_loop_counts(sketch):
    for line, counts in scores(sketch)[0].items():
        assert counts == naive_score(sketch, sketch.lines[line])


def test_only_the_inner_walls_of_an_l_split_another_wall():
    room = drawn("""
        a---b
        |   c---d
        f-------e
    """)
    assert (scores(room)[1] // PLAIN_SPLIT).tolist() == [0, 1, 1, 0, 0, 0]


def test_collinear_lines_are_one_candidate():
    room = drawn("""
        a---b   e---f
        |   c---d   |
        h-----------g
    """)
    assert list(scores(room)[0]) == [0, 1, 2, 3, 5, 6, 7]


def test_counts_do_not_overflow_in_a_node_of_many_two_sided_lines():
    # One line runs north. 300 oblique ones cross it, and 300 more stand clear of it in front.
    ends = [((0, -10), (0, 4000))]
    ends += [((x, 9 * row), (x + 40, 9 * row + 1)) for x in (-20, 50) for row in range(300)]
    level = Level.from_arrays(
        vertices=np.reshape(ends, (-1, 2)),
        lines=np.arange(2 * len(ends)).reshape(-1, 2),
        sectors=[(0, 1)] * len(ends),
    )
    found, lanes = empty_candidates(level.line_count), empty_lanes(level.line_count)
    score_all(level.lines, find_carriers(level.lines), pieces_of(level), found, lanes)
    assert (lanes.front[0], lanes.back[0], lanes.split[0]) == (1200, 600, 600 * (PLAIN_SPLIT + 4))
