"""From the wall cells that a fan reached to the angles over which each region is in view.

A view is a wall cell, and a beam that entered it. Each patch of the cell is in view over the
angles that it shares with that beam.

                          +------------------+
                  left  . | . . .+---+ . . . |
                .         |      | A |       |      A is in view from its own right
    apex  *               |      +---+       |      to the beam's left.
                .         |                  |
                  right . | . . . . . . . . .|      B is in the cell, but out of view.
                          |   [ B ]          |
                          +------------------+

An angle here is a direction's share of the way across the wedge: 0 on the wedge's right side and
1 on its left. It is a point's distance from the right side, over its depth: the sum of its
distances from both sides. That takes no trigonometry, so it is the same on every machine.
"""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.core.retry import FULL
from nodeforge.doom.reject.beams import Apex, Beam, inside_left, inside_right
from nodeforge.doom.reject.fragments import SLACK
from nodeforge.doom.reject.patches import CHAIN_POINTS, LANES, Patches
from nodeforge.doom.reject.sweep import ANGLE_STEPS, Runs, add_run, target_of

_MARGIN = 2 * SLACK
"""In map units. Each point of a hull is taken to reach this far to the left and to the right.

That makes up for what cutting has rounded off. It also puts a patch that touches the apex in
view over every angle, as it should be: every line through the apex meets it.
"""

_LEAST_DEPTH = 1e-30
"""Stands in for the depth of a point that is level with the apex or behind it.

The point's angle then comes out far off the wedge, on the side where the point is.
"""


class Views(NamedTuple):
    """The views of one fan."""

    cell: Indices
    low: Floats  # the angles of the beam's sides
    high: Floats
    aim: Floats  # the angle of a direction that is sure to pass through the cell
    latest: Indices  # by cell: its last view; never cleared, so trusted only if that view agrees
    chain_low: Floats  # by chain of the cell in hand: the angles that it covers
    chain_high: Floats
    in_view: Indices  # the chains of that cell that the beam meets


def empty_views(capacity: int, patches: Patches) -> Views:
    most_chains = len(patches.region)
    return Views(
        cell=np.empty(capacity, np.int32),
        low=np.empty(capacity),
        high=np.empty(capacity),
        aim=np.empty(capacity),
        latest=np.zeros(len(patches.sole_region), np.int32),
        chain_low=np.empty(most_chains),
        chain_high=np.empty(most_chains),
        in_view=np.empty(most_chains, np.int32),
    )


@step
def angles_of(wedge: Beam, beam: Beam) -> tuple[float, float]:
    """Return the angles of a beam's right and left sides."""
    return _angle(wedge, beam.right_x, beam.right_y), _angle(wedge, beam.left_x, beam.left_y)


@step
def _angle(wedge: Beam, x: float, y: float) -> float:
    from_right = inside_right(wedge, x, y)
    return from_right / max(from_right + inside_left(wedge, x, y), _LEAST_DEPTH)


@step
def add_view(views: Views, count: int, cell: int, low: float, high: float, aim: float) -> int:
    """Note that a cell is in view from `low` to `high`. Return the new count of views."""
    # Beams come from right to left, so one often starts where the cell's last one ended.
    view = unsigned(views.latest[unsigned(cell)])
    if wide(view) < count and views.cell[view] == cell and views.high[view] == low:
        views.high[view] = high
        return count

    view = unsigned(count)
    views.cell[view] = cell
    views.low[view] = low
    views.high[view] = high
    views.aim[view] = aim
    views.latest[unsigned(cell)] = count
    return count + 1


@step
def _measure_chains(
    patches: Patches, first: int, count: int, apex: Apex, wedge: Beam, aim: float, views: Views
) -> None:
    """Find the angles that each of `count` chains covers, from the chain `first` on.

    Points are measured from the aim. A convex cell spans at most a half turn, so even a point
    behind the apex is then on its true side. From the wedge's middle, which may miss the cell,
    it could seem to be on the other.
    """
    apex_x, apex_y = apex

    # A point's depth and its offset to the left of the aim are both linear in x and y.
    depth_x = wedge.left_y - wedge.right_y
    depth_y = wedge.right_x - wedge.left_x
    offset_x = -wedge.right_y - aim * depth_x
    offset_y = wedge.right_x - aim * depth_y

    for row in range((count + LANES - 1) // LANES * LANES):
        low = math.inf
        high = -math.inf
        for place in range(CHAIN_POINTS):
            x = patches.x[place, unsigned(first + row)] - apex_x
            y = patches.y[place, unsigned(first + row)] - apex_y
            offset = offset_x * x + offset_y * y
            scale = 1 / max(depth_x * x + depth_y * y, _LEAST_DEPTH)
            low = min(low, (offset - _MARGIN) * scale)
            high = max(high, (offset + _MARGIN) * scale)

        views.chain_low[unsigned(row)] = aim + low
        views.chain_high[unsigned(row)] = aim + high


@step
def _add_rounded(runs: Runs, count: int, target: int, low: float, high: float) -> int:
    """Add a run, kept within the wedge and rounded outward. Return the new count of runs."""
    first_step = math.floor(ANGLE_STEPS * min(max(low, 0.0), 1.0))
    last_step = math.ceil(ANGLE_STEPS * min(max(high, 0.0), 1.0))
    return add_run(runs, count, target, first_step, last_step)


@step
def add_runs(
    patches: Patches,
    views: Views,
    view_count: int,
    apex: Apex,
    wedge: Beam,
    backward: int,
    runs: Runs,
    count: int,
) -> int:
    """Add a run for each patch in each view. Return the new count of runs, or FULL."""
    for view in range(view_count):
        cell = wide(views.cell[view])
        low = min(views.low[view], views.high[view])
        high = max(views.low[view], views.high[view])

        first = wide(patches.starts[unsigned(cell)])
        chain_count = patches.starts[unsigned(cell + 1)] - first
        if count + chain_count >= len(runs.target):
            return FULL

        region = wide(patches.sole_region[unsigned(cell)])
        if region != NONE:
            count = _add_rounded(runs, count, target_of(region, backward), low, high)
            continue

        _measure_chains(patches, first, chain_count, apex, wedge, views.aim[view], views)

        # Always write the chain, and keep it only if it is in view: that saves a branch.
        kept = 0
        for row in range(unsigned(chain_count)):
            views.in_view[unsigned(kept)] = row
            kept += (views.chain_low[row] <= high) & (views.chain_high[row] >= low)

        for place in range(unsigned(kept)):
            row = unsigned(views.in_view[place])
            target = target_of(wide(patches.region[unsigned(first) + row]), backward)
            run_low = max(low, views.chain_low[row])
            run_high = min(high, views.chain_high[row])
            count = _add_rounded(runs, count, target, run_low, run_high)

    return count
