"""How far apart sectors are, in sectors and in units, for the RMB options that limit sight."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, starts_of, take
from nodeforge.core.jit import kernel
from nodeforge.doom.model.geometry import square_distance
from nodeforge.doom.model.level import Level, Lines, ray_of
from nodeforge.doom.model.units import UNIT

_UNREACHABLE = 2**30


class Neighbours(NamedTuple):
    """The sectors that border each sector, as runs."""

    starts: Indices
    sectors: Indices


def neighbours_of(fronts: Indices, backs: Indices, count: int) -> Neighbours:
    """List the neighbours of `count` sectors, from the sectors on the two sides of some lines."""
    # A line can be crossed both ways.
    out_of = np.append(fronts, backs)
    into = np.append(backs, fronts)

    starts = starts_of(np.bincount(out_of, minlength=count))
    return Neighbours(starts, into[np.argsort(out_of, kind="stable")])


def sector_steps(level: Level, groups: Indices) -> Indices:
    """Count the sectors along the shortest way between each pair.

    That is 1 from a sector to itself, and 2 to a neighbour. A group counts as one sector.
    """
    count = len(groups)
    two_sided = (level.lines.front != NONE) & (level.lines.back != NONE)
    lines = take(level.lines, two_sided)
    neighbours = neighbours_of(groups[lines.front], groups[lines.back], count)

    steps = np.full((count, count), _UNREACHABLE, np.int32)
    _search(neighbours, np.empty(count, np.int32), steps)
    return steps[np.ix_(groups, groups)]


@kernel
def _search(neighbours: Neighbours, queue: Indices, steps: Indices) -> None:
    """Fill each row of `steps` by a breadth-first search."""
    for origin in range(len(queue)):
        steps[origin, origin] = 1
        queue[0] = origin
        queued = 1
        done = 0

        while done < queued:  # a sector is queued once
            sector = queue[done]
            done += 1

            for row in range(neighbours.starts[sector], neighbours.starts[sector + 1]):
                neighbour = neighbours.sectors[row]
                if steps[origin, neighbour] == _UNREACHABLE:
                    steps[origin, neighbour] = steps[origin, sector] + 1
                    queue[queued] = neighbour
                    queued += 1


def within_units(level: Level, units: int) -> Flags:
    """Flag the pairs of sectors whose outlines come this near each other."""
    # A missing side's NONE indexes one more row and column, which are dropped.
    size = level.sector_count + 1
    near = np.zeros((size, size), np.bool_)
    _flag_near(level.lines, float(units * UNIT) ** 2, near)

    flags: Flags = (near | near.T)[:-1, :-1]
    return flags


@kernel
def _flag_near(lines: Lines, limit_squared: float, near: Flags) -> None:
    """Flag the sectors of each line as near those of every line with an end within the limit."""
    for line in range(len(lines.x1)):
        ray = ray_of(lines, line)
        for other in range(len(lines.x1)):
            to_start = square_distance(ray, lines.x1[other], lines.y1[other])
            to_end = square_distance(ray, lines.x2[other], lines.y2[other])

            if min(to_start, to_end) <= limit_squared:
                for sector in (lines.front[line], lines.back[line]):
                    near[sector, lines.front[other]] = True
                    near[sector, lines.back[other]] = True
