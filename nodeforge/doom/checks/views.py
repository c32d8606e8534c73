"""Looking eight ways from points on the floor, for `check` and for the heat map."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Indices, take
from nodeforge.core.threads import Threads
from nodeforge.doom.checks.probes import CLEAR, Probes
from nodeforge.doom.checks.renderer import EYE_HEIGHT, Renderer, Views, angles_from
from nodeforge.doom.formats.looks import Looks
from nodeforge.doom.model.level import Points
from nodeforge.doom.model.limits import FRAME_LIMITS

_HEADING_STEP = 45  # degrees: half the view's width, so that the views overlap
_HEADINGS = angles_from(np.arange(0.0, 360.0, _HEADING_STEP))

_POINTS_PER_TASK = 256


class Peaks(NamedTuple):
    """A row for each probe, and a column for each of `FRAME_LIMITS`."""

    most: Indices  # in any heading; 0 where a player's eye does not fit
    heading: Indices  # in which it is found, in degrees from east


def sample_loads(renderer: Renderer, probes: Probes, reached: Flags, count: int) -> Indices:
    """Look eight ways from up to `count` probes in the reached sectors, with the doors shut."""
    chosen = _choose_viewpoints(renderer.scenery.looks[0], probes, reached, count)
    return renderer.loads(_views_from(take(probes.points, chosen), doors_open=False))


def _has_eye_room(looks: Looks, sectors: Indices) -> Flags:
    """Flag those of some sectors that are high enough for a player's eye."""
    floor, ceiling = looks.heights[sectors].T
    flags: Flags = ceiling - floor > EYE_HEIGHT
    return flags


def _choose_viewpoints(looks: Looks, probes: Probes, reached: Flags, count: int) -> Indices:
    """Choose up to `count` probes, spread evenly over those where a player's eye fits."""
    is_floor = reached[probes.sector] & _has_eye_room(looks, probes.sector)
    roomy = np.flatnonzero((probes.clearance >= CLEAR) & is_floor)

    stride = len(roomy) // max(count, 1) + 1
    return roomy[::stride][:count].astype(np.int32)


def peaks_at(renderer: Renderer, probes: Probes, doors_open: bool, threads: Threads) -> Peaks:
    """Look eight ways from each probe, and keep the most that any of them takes."""
    peaks = Peaks(*np.zeros((2, len(probes.sector), len(FRAME_LIMITS)), np.int32))
    roomy = np.flatnonzero(_has_eye_room(renderer.scenery.looks[doors_open], probes.sector))

    def look_from(first: int) -> None:
        rows = roomy[first : first + _POINTS_PER_TASK]
        counts = renderer.loads(_views_from(take(probes.points, rows), doors_open))

        by_heading = counts.reshape(len(rows), len(_HEADINGS), -1)
        peaks.most[rows] = by_heading.max(axis=1)
        peaks.heading[rows] = _HEADING_STEP * by_heading.argmax(axis=1)

    threads.run("", look_from, range(0, len(roomy), _POINTS_PER_TASK))
    return peaks


def _views_from(points: Points, doors_open: bool) -> Views:
    """Return a view for each point and, within it, each heading from east."""
    x = points.x.repeat(len(_HEADINGS))
    y = points.y.repeat(len(_HEADINGS))
    return Views(x, y, np.tile(_HEADINGS, len(points.x)), np.full(len(x), doors_open))
