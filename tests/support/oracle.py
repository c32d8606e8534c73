"""Who sees whom, by brute force and with no cells.

Any gap that sight passes through has a line in it that all but touches two vertices. So try
the four such lines for every pair of vertices, against every linedef.
"""

import itertools

import numpy as np


def visible_pairs(level):
    lines, size = level.lines, level.sector_count
    ends = np.column_stack(lines[:4]) / 65536
    points = np.unique(ends.reshape(-1, 2), axis=0)
    seen = np.zeros((size + 1, size + 1), bool)  # the void takes the last row
    for first in range(len(points) - 1):
        heading = points[first + 1 :] - points[first]
        normal = heading[:, ::-1] * [1, -1] / np.hypot(*heading.T)[:, None]
        for near, far in itertools.product((1.1e-3, -0.9e-3), (1.3e-3, -0.7e-3)):
            start = points[first] + near * normal
            _follow(lines, ends, start, heading + (far - near) * normal, seen)
    return seen[:-1, :-1]


def pairs_through_junctions(level):
    """The same for the lines through a vertex where four walls meet, on a sound map."""
    lines, size = level.lines, level.sector_count
    ends = np.column_stack(lines[:4]) / 65536
    points, walls = np.unique(ends[lines.back == -1].reshape(-1, 2), axis=0, return_counts=True)
    seen = np.zeros((size + 1, size + 1), bool)
    for junction in points[walls >= 4]:
        heading = np.unique(ends.reshape(-1, 2), axis=0) - junction
        heading = heading[heading.any(axis=1)]
        normal = heading[:, ::-1] * [1, -1] / np.hypot(*heading.T)[:, None]
        for aside in (1.3e-3, -0.7e-3):
            _follow(
                lines, ends, np.tile(junction, (len(heading), 1)), heading + aside * normal, seen
            )

        # A line through two of them has no room to either side.
        heading = points[walls >= 4] - junction
        heading = heading[heading.any(axis=1)]
        _follow(lines, ends, np.tile(junction, (len(heading), 1)), heading, seen)
    return seen[:-1, :-1]


def _follow(lines, ends, start, heading, seen):
    x, y, dx, dy = (column[:, None] for column in (*start.T, *heading.T))
    u1, v1, u2, v2 = ends[:, 0] - x, ends[:, 1] - y, ends[:, 2] - x, ends[:, 3] - y
    one, other = dx * v1 - dy * u1, dx * v2 - dy * u2
    ray, line = np.nonzero(one * other < 0)
    time = (u1 * v2 - v1 * u2)[ray, line] / (other - one)[ray, line]
    order = np.lexsort((time, ray))
    ray, line, time = ray[order], line[order], time[order]
    wall, from_front = lines.back[line] == -1, one[ray, line] > 0
    # Where lines lie on top of each other, a wall among them settles it.
    place = np.cumsum((np.diff(time, prepend=-np.inf) > 1e-9) | (np.diff(ray, prepend=-1) != 0))
    walled = np.isin(place, place[wall])
    after = np.cumsum(walled & (np.diff(place, prepend=-1) != 0)) + ray
    counts = wall | ~walled
    stretch = np.append(after - walled, after)[np.tile(counts, 2)]
    sides = np.where(
        from_front, [lines.front[line], lines.back[line]], [lines.back[line], lines.front[line]]
    )
    holds = np.zeros((stretch.max(initial=0) + 1, len(seen)), np.float32)
    holds[stretch, sides.ravel()[np.tile(counts, 2)]] = 1
    seen |= holds.T @ holds > 0
