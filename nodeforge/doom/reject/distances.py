"""How far apart sectors are, in sectors and in units."""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, starts_of, take
from nodeforge.core.jit import kernel
from nodeforge.doom.model.geometry import square_distance
from nodeforge.doom.model.level import Level, Lines, ray_of
from nodeforge.doom.model.units import UNIT

_UNREACHABLE = 2**30


def sector_steps(level: Level, groups: Indices) -> Indices:
    """Count sectors along the shortest way: 1 to itself, 2 to a neighbour. A group is one."""
    lines = take(level.lines, (level.lines.front != NONE) & (level.lines.back != NONE))
    one, other = (
        groups[np.append(lines.front, lines.back)],
        groups[np.append(lines.back, lines.front)],
    )
    starts = starts_of(np.bincount(one, minlength=len(groups)))
    steps = np.full((len(groups), len(groups)), _UNREACHABLE, np.int32)
    _search(starts, other[np.argsort(one, kind="stable")], np.empty(len(groups), np.int32), steps)
    return steps[np.ix_(groups, groups)]


@kernel
def _search(starts: Indices, neighbours: Indices, queue: Indices, steps: Indices) -> None:
    for origin in range(len(queue)):
        queue[0], steps[origin, origin] = origin, 1
        done, count = 0, 1
        while done < count:
            sector, done = queue[done], done + 1
            for row in range(starts[sector], starts[sector + 1]):
                if steps[origin, neighbours[row]] == _UNREACHABLE:
                    steps[origin, neighbours[row]] = steps[origin, sector] + 1
                    queue[count], count = neighbours[row], count + 1


def within_units(level: Level, units: int) -> Flags:
    """Flag the pairs whose outlines come this near each other."""
    near = np.zeros((level.sector_count + 1,) * 2, np.bool_)  # NONE takes the last row
    _flag_near(level.lines, float(units * UNIT) ** 2, near)
    flags: Flags = (near | near.T)[:-1, :-1]
    return flags


@kernel
def _flag_near(lines: Lines, square: float, near: Flags) -> None:
    for line in range(len(lines.x1)):
        ray = ray_of(lines, line)
        for other in range(len(lines.x1)):
            start = square_distance(ray, lines.x1[other], lines.y1[other])
            if min(start, square_distance(ray, lines.x2[other], lines.y2[other])) <= square:
                for sector in (lines.front[line], lines.back[line]):
                    near[sector, lines.front[other]] = near[sector, lines.back[other]] = True
