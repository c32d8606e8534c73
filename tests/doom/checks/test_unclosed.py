"""The warning that a build gives of unclosed sectors."""

import numpy as np
import pytest

from nodeforge.doom.checks.sectors import unclosed_warnings
from nodeforge.doom.model.level import Level


def room(corners, lines):
    return Level.from_arrays(vertices=corners, lines=lines, sectors=[(0, -1)] * len(lines))


def test_a_room_without_two_opposite_walls_is_unclosed_at_any_size():
    # The two gaps cancel in a sum over the corners, and at some sizes in a sum of their hashes.
    for width in range(16, 257, 16):
        for height in range(16, 513, 16):
            corners = [(0, 0), (0, height), (width, height), (width, 0)]
            assert unclosed_warnings(room(corners, [(0, 1), (2, 3)])), (width, height)


@pytest.mark.parametrize("last", [0, 3])
def test_an_outline_closes_at_its_first_vertex_or_at_another_in_that_place(last):
    corners = [(0, 0), (0, 64), (64, 0), (0, 0)]
    assert unclosed_warnings(room(corners, [(0, 1), (1, 2), (2, last)])) == []


@pytest.mark.parametrize("slices", [5, 50])
@pytest.mark.parametrize("is_whole", [True, False])
def test_a_pie_of_many_sectors_is_closed_only_with_all_of_its_crust(slices, is_whole):
    turns = np.arange(slices) * -2 * np.pi / slices
    rim = np.round(1000 * np.column_stack([np.cos(turns), np.sin(turns)])).tolist()
    spokes = [((slices, at), (at, (at - 1) % slices)) for at in range(slices)]
    crust = [((at, (at + 1) % slices), (at, -1)) for at in range(slices)]

    lines, sectors = zip(*spokes, *(crust if is_whole else crust[:-1]), strict=True)
    pie = Level.from_arrays(vertices=[*rim, (0, 0)], lines=lines, sectors=sectors)
    assert (unclosed_warnings(pie) == []) == is_whole
