"""The two quick searches: a sample of candidates in a large node, and bit masks in a small one."""

import numpy as np
import pytest

from nodeforge.core.arrays import NONE
from nodeforge.doom.bsp import build
from nodeforge.doom.bsp.carriers import find_carriers
from nodeforge.doom.bsp.efforts import EFFORTS
from nodeforge.doom.bsp.masks import MAX_MASKED
from nodeforge.doom.bsp.pieces import BOTH, Span, copy_pieces, count_halves, empty_pieces, put_piece
from nodeforge.doom.bsp.sample import empty_sample, sampled_line
from nodeforge.doom.bsp.steering import NO_STEERING
from nodeforge.doom.model.level import ray_of
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.pipeline import steps
from tests.doom.bsp.test_shapes import rings
from tests.support.random_maps import mesh
from tests.support.sketch import Sketch
from tests.support.wads import built, faults


def scattered_pillars(side):
    """Draw a field in which few walls are in line, so that nearly every one is a candidate."""
    shifts = np.random.default_rng(side).integers(8, 96, (side, side, 2))
    sketch = Sketch()
    sketch.box(0, 0, 128 * side, 128 * side)
    for column, row in np.ndindex(side, side):
        x, y = (shifts[column, row] + (128 * column, 128 * row)).tolist()
        sketch.pillar(x, y, x + 16, y + 16)
    return sketch


def sample_the_root(level, guard_ends=()):
    """Return the line that the sample picks, and the pieces."""
    pieces = build.pieces_of(level)
    count = len(pieces.line)
    guards = empty_pieces(len(guard_ends))
    for row, ends in enumerate(guard_ends):
        put_piece(guards, row, [UNIT * end for end in ends], NONE, BOTH)

    tuning = EFFORTS["normal"]
    inputs = build._Inputs(level.lines, find_carriers(level.lines), pieces, guards, NO_STEERING)
    work = build._make_work(inputs, tuning, count)._replace(guards=guards)
    copy_pieces(pieces, Span(0, count), work.pieces, 0)
    sample = empty_sample(tuning, count)
    return sampled_line(work, Span(0, count), Span(0, len(guard_ends)), sample), pieces


@pytest.mark.parametrize("side", [8, 16])
def test_a_sample_is_enough_to_halve_a_field_of_pillars(side):
    level = scattered_pillars(side).level()
    line, pieces = sample_the_root(level)
    assert line != NONE

    count = len(pieces.line)
    assert max(count_halves(pieces, Span(0, count), ray_of(level.lines, line))) < 0.65 * count


def test_a_sample_passes_over_the_lines_that_cut_a_guard():
    level = scattered_pillars(8).level()
    across, up = (0, 4, 1024, 4), (4, 0, 4, 1024)

    assert ray_of(level.lines, sample_the_root(level, [across])[0]).dy == 0
    assert ray_of(level.lines, sample_the_root(level, [up])[0]).dx == 0
    assert sample_the_root(level, [across, up])[0] == NONE


def test_rings_within_rings_are_left_to_the_full_search():
    assert sample_the_root(rings(40, 4).level())[0] == NONE


@pytest.mark.parametrize("effort", list(EFFORTS))
@pytest.mark.parametrize("walls", [MAX_MASKED - 1, MAX_MASKED, MAX_MASKED + 1])
def test_a_round_pillar_can_fill_every_bit_and_every_depth(walls, effort):
    # Each wall's line leaves all the others behind it, so the tree is one long path.
    angles = 2 * np.pi * np.arange(walls) / walls
    corners = np.rint(4000 * np.column_stack([np.cos(angles), np.sin(angles)])).astype(int)
    sketch = Sketch()
    sketch.loop([tuple(corner) for corner in corners.tolist()])

    tree = steps.build_tree(sketch.level(), effort=effort)
    assert tree.seg_count == walls
    assert tree.depths().max() == walls - 1


@pytest.mark.parametrize("effort", list(EFFORTS))
def test_pieces_that_are_cut_again_and_again_pass_the_checks(effort):
    assert not faults(built(scattered_pillars(6).lumps(), gl="v5", effort=effort))


def test_each_effort_makes_fewer_subsectors_than_the_last():
    levels = [mesh(seed, 20, 64).level() for seed in range(4)]
    fast, normal, best = (
        sum(len(steps.build_tree(level, effort=effort).depths()) for level in levels)
        for effort in ("fast", "normal", "best")
    )
    assert fast > normal > best
