"""Looking eight ways from points on the floor, for `check` and for the heat map."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Indices, take
from nodeforge.core.findings import finding
from nodeforge.core.threads import Threads
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.frame import DRAWSEGS, VISPLANES
from nodeforge.doom.checks.positions import position
from nodeforge.doom.checks.probes import CLEAR, Probes
from nodeforge.doom.checks.renderer import EYE_HEIGHT, Renderer, Views, angles_from, scenery_of
from nodeforge.doom.formats.looks import Looks
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.level import Level, Points
from nodeforge.doom.model.limits import FRAME_LIMITS
from nodeforge.doom.model.units import place
from nodeforge.reports import Finding

_HEADING_STEP = 45  # degrees: half the view's width, so that the views overlap
_HEADINGS = angles_from(np.arange(0.0, 360.0, _HEADING_STEP))

_POINTS_PER_TASK = 256


class Peaks(NamedTuple):
    """A row for each probe, and a column for each of `FRAME_LIMITS`."""

    most: Indices  # in any heading; 0 where a player's eye does not fit
    heading: Indices  # in which it is found, in degrees from east


def check_views(
    level: Level, stored: StoredTree, looks: Looks, probes: Probes, count: int
) -> tuple[list[Finding], dict[str, float]]:
    """Look eight ways from up to `count` probe points. Return the findings and the figures."""
    chosen = _choose_viewpoints(looks, probes, count)
    if not len(chosen):
        return [], {}

    points = take(probes.points, chosen)
    renderer = Renderer.of(scenery_of(level, looks), stored)
    counts = renderer.loads(_views_from(points, doors_open=False))

    found = []
    figures: dict[str, float] = {}
    for kind, column in ((kinds.VISPLANES, VISPLANES), (kinds.DRAWSEGS, DRAWSEGS)):
        name = kind.code
        used = counts[:, column]
        peak = int(used.max())
        figures[f"{name}_peak"] = peak
        figures[f"{name}_mean"] = float(used.mean())

        limit = FRAME_LIMITS[name]
        if peak > limit:
            point, heading = divmod(int(used.argmax()), len(_HEADINGS))
            x = points.x[point]
            y = points.y[point]
            where = f"from {place(x, y)} facing {_HEADING_STEP * heading}"
            message = f"{peak} {name} {where}, and vanilla has room for {limit}"
            found.append(finding(kind, message, position(x, y)))
    return found, figures


def _has_eye_room(looks: Looks, sectors: Indices) -> Flags:
    """Flag those of some sectors that are high enough for a player's eye."""
    floor, ceiling = looks.heights[sectors].T
    flags: Flags = ceiling - floor > EYE_HEIGHT
    return flags


def _choose_viewpoints(looks: Looks, probes: Probes, count: int) -> Indices:
    """Choose up to `count` probes, spread evenly over those where a player's eye fits."""
    roomy = np.flatnonzero((probes.clearance >= CLEAR) & _has_eye_room(looks, probes.sector))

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
