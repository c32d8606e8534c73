"""The busiest views that a player can have of a map, for `check` and for the heat map."""

import numpy as np

from nodeforge.core.arrays import Flags, Indices
from nodeforge.core.findings import finding
from nodeforge.core.jit import kernel
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.frame import DRAWSEGS, VISPLANES
from nodeforge.doom.checks.positions import position
from nodeforge.doom.checks.probes import Probes
from nodeforge.doom.checks.projection import TURN
from nodeforge.doom.checks.renderer import Renderer
from nodeforge.doom.checks.views import sample_loads
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.model.level import Points
from nodeforge.doom.model.limits import FRAME_LIMITS
from nodeforge.doom.model.units import FRACTION_BITS, place
from nodeforge.doom.play.ground import Ground, can_stand, ground_of, reached_sectors
from nodeforge.doom.play.view_search import (
    BUDGET,
    HEAT_PER_LOAD,
    Found,
    search,
)
from nodeforge.reports import Finding

_VIEWS_PER_VIEWPOINT = 4  # that the search starts from
_MOST_SCATTERED = 1 << 22  # which bounds its memory, whatever is asked for

_KINDS = (kinds.VISPLANES, kinds.DRAWSEGS, kinds.SOLIDSEGS)  # in the order of FRAME_LIMITS


def busiest_views(ground: Ground, renderer: Renderer, viewpoints: int) -> Found:
    """Climb to the worst views as a build does, but from a wider scatter of other views."""
    samples = max(min(_VIEWS_PER_VIEWPOINT * viewpoints, _MOST_SCATTERED), BUDGET[0].samples)
    budget = (BUDGET[0]._replace(samples=samples), *BUDGET[1:])
    return search(ground, lambda views: renderer.loads(views) * HEAT_PER_LOAD, budget, seed=1)


def check_views(
    source: MapLumps, renderer: Renderer, probes: Probes, viewpoints: int
) -> tuple[list[Finding], dict[str, float]]:
    """Return the findings and the figures of what views take of vanilla's renderer."""
    if not viewpoints:
        return [], {}

    reached = reached_sectors(source, renderer)
    views = busiest_views(ground_of(source, renderer, reached), renderer, viewpoints)
    if not len(views.x):
        return [], {}
    loads = views.heat // HEAT_PER_LOAD

    # A climb crowds round the worst views, so the means come from an even sample.
    sample = sample_loads(renderer, probes, reached, viewpoints)
    figures: dict[str, float] = {}
    for name, column in (("visplanes", VISPLANES), ("drawsegs", DRAWSEGS)):
        figures[f"{name}_peak"] = int(loads[:, column].max())
        if len(sample):
            figures[f"{name}_mean"] = float(sample[:, column].mean())

    found = []
    for kind, used in zip(_KINDS, loads.T, strict=True):
        worst = used.argmax()
        limit = FRAME_LIMITS[kind.code]
        if used[worst] > limit:
            x = views.x[worst]
            y = views.y[worst]
            where = f"from {place(x, y)} facing {360 * views.angle[worst] / TURN:.1f}"
            doors = "open" if views.doors_open[worst] else "shut"
            message = (
                f"{used[worst]} {kind.code} {where} with the doors {doors}, "
                f"and vanilla has room for {limit}"
            )
            found.append(finding(kind, message, position(x, y)))
    return found, figures


def standing_room(ground: Ground, points: Points, doors_open: bool) -> Flags:
    """Flag the points at which a player can stand."""
    flags = np.empty(len(points.x), np.bool_)
    stack = np.empty(len(ground.nodes.x) + 2, np.int32)
    _flag_standing_room(ground, points, doors_open, stack, flags)
    return flags


@kernel
def _flag_standing_room(
    ground: Ground, points: Points, doors_open: bool, stack: Indices, flags: Flags
) -> None:
    for point in range(len(flags)):
        x = points.x[point] >> FRACTION_BITS
        y = points.y[point] >> FRACTION_BITS
        flags[point] = can_stand(ground, x, y, doors_open, stack)
