"""Visplanes and drawsegs from everywhere on a grid, with the doors shut or open."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Indices, take
from nodeforge.core.threads import Threads
from nodeforge.doom.checks.frame import CEILING, FLOOR
from nodeforge.doom.checks.probes import Probes
from nodeforge.doom.checks.views import TURN, count_frames, has_eye_room
from nodeforge.doom.formats.looks import Looks, with_heights
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.tree import Boxes, Tree

_DOOR_LIP = 4  # an open door stops this far below the lowest ceiling beside it
_TIMED_DOOR = 14  # a sector special
_POINTS_PER_TASK = 256


class WorstViews(NamedTuple):
    """A row for each probe, and a column each for visplanes and drawsegs."""

    most: Indices  # in any heading; 0 where a player's eye does not fit
    heading: Indices  # in which it is found, in degrees from east


def with_doors_open(level: Level, looks: Looks) -> Looks:
    """Open every shut sector that something can move: by its ceiling, or else by its floor."""
    lines = level.lines
    sectors = level.sectors
    moves = np.append((sectors.tag != 0) | (sectors.special == _TIMED_DOOR), False)
    moves[lines.back[level.actions.special != 0]] = True
    is_door = moves[:-1] & sectors.shut

    # Look at the open neighbours alone, so that the halves of a double door open too.
    two_sided = take(lines, (lines.front != NONE) & (lines.back != NONE))
    own = np.append(two_sided.front, two_sided.back)
    other = np.append(two_sided.back, two_sided.front)
    counts = is_door[own] & ~sectors.shut[other]
    lowest = np.full_like(looks.heights, np.iinfo(np.int32).max)
    np.minimum.at(lowest, own[counts], looks.heights[other[counts]])

    heights = looks.heights.copy()
    opens = np.isin(np.arange(level.sector_count), own[counts])
    rises = opens & (lowest[:, CEILING] - _DOOR_LIP > heights[:, FLOOR])
    heights[rises, CEILING] = lowest[rises, CEILING] - _DOOR_LIP
    heights[opens & ~rises, FLOOR] = np.minimum(lowest, heights)[opens & ~rises, FLOOR]
    return with_heights(looks, heights)


def worst_views(
    level: Level, tree: Tree, boxes: Boxes, looks: Looks, probes: Probes, threads: Threads
) -> WorstViews:
    """Look eight ways from each probe, and keep the most that any of them takes."""
    views = WorstViews(*np.zeros((2, len(probes.sector), 2), np.int32))
    roomy = np.flatnonzero(has_eye_room(looks, probes.sector))

    def look_from(first: int) -> None:
        rows = roomy[first : first + _POINTS_PER_TASK]
        floors = looks.heights[probes.sector[rows], FLOOR]
        counts = count_frames(level, tree, boxes, looks, take(probes.points, rows), floors)

        by_heading = counts.reshape(len(rows), -1, 2)
        views.most[rows] = by_heading.max(axis=1)
        views.heading[rows] = TURN * by_heading.argmax(axis=1)

    threads.run("", look_from, range(0, len(roomy), _POINTS_PER_TASK))
    return views
