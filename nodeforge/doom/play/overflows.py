"""The rule that no view which vanilla drew with the old tree may overflow with the new one.

The search climbs the new tree's loads. Where the old tree overflowed too, a view is exempt, and
the search climbs toward the edge of that place, where the old tree only just held.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from nodeforge.core.arrays import Flags, Indices, Wide, take
from nodeforge.doom.checks.frame import SOLIDSEGS, VISPLANES
from nodeforge.doom.checks.projection import TURN
from nodeforge.doom.checks.renderer import Renderer, Views, scenery_of
from nodeforge.doom.formats.looks import read_looks
from nodeforge.doom.model.limits import FRAME_LIMITS, level_counts, past_vanilla
from nodeforge.doom.model.messages import message
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.play.ground import ground_of, reached_sectors
from nodeforge.doom.play.state import MapState
from nodeforge.doom.play.view_search import (
    BUDGET,
    FULL,
    HEAT_PER_LOAD,
    LIMITS,
    Found,
    Sweep,
    search,
)
from nodeforge.reports import Message

_MARGINS = np.array([10, 8, 1], np.int32)
"""A view that leaves less room than this must be no worse than it was, since a worse one may be
next to it. Wider margins are safer, and keep more old trees."""

_CLEAR = (LIMITS - _MARGINS) * HEAT_PER_LOAD  # no loss, whatever the old tree

_FATAL = [VISPLANES, SOLIDSEGS]  # too many drawsegs only leave walls undrawn
_LOST = 4 * FULL  # added to the heat of a view that is a loss

_BUSY = 140
"""The heat of a view whose subsectors a mended tree takes from the old one. More would leave more
of the tree new, and take more attempts."""

_COVER = (Sweep(warm=0, samples=768, rounds=3, climbers=48, moves=96),)
"""A broad, shallow search, to find all the busy places that a graft has to take in."""

_WARM = 208  # the heat from which a closer look compares the two trees
_CLOSER_LOOKS = 2  # each takes the whole budget, and misses about one rare loss in ten

_VIEWS_NAMED = 3
_APART = 256  # units between them

_TREE_LUMPS = ("VERTEXES", "SEGS", "SSECTORS", "NODES")
_OWN_LUMPS = ("THINGS", "LINEDEFS", "SIDEDEFS", "SECTORS")


@dataclass
class Drawing:
    """What is known of the views of one state of a map. Each attempt at a tree asks again."""

    renderer: Renderer
    reached: Flags | None = None  # by sector
    busy_views: Views | None = None  # that the latest comparison found

    # A tree is searched again while it settles, mostly with the same batches of views.
    loads: dict[bytes, Indices] = field(default_factory=dict)

    def heat(self, views: Views) -> Indices:
        """Return the heat of some views. A batch that comes again is not drawn again."""
        batch = b"".join(column.tobytes() for column in views)
        if batch not in self.loads:
            self.loads[batch] = self.renderer.loads(views)
        heat: Indices = self.loads[batch] * HEAT_PER_LOAD
        return heat


class _Comparison:
    """The old tree and the new one, as the search for a loss sees them."""

    def __init__(self, old: MapState, new: MapState) -> None:
        self.before = renderer_of(old)
        self.after = _drawing_of(new, like=old)
        self._twin = self.after.renderer.twin(self.before)
        self.have_one_root = _root_of(self.before) == _root_of(self.after.renderer)

    def heat(self, views: Views) -> Indices:
        """Tell how near each view is to being a loss, for each limit."""
        # Only near a limit does the old tree matter, unless the new one may have parts of it.
        if self.have_one_root:
            heat, rows, old = self._draw_both(views, _BUSY - 1)
        else:
            heat = self.after.heat(views)
            rows = np.flatnonzero((heat > _CLEAR).any(axis=1))
            if not len(rows):
                return heat
            old = self.before.loads(take(views, rows)) * HEAT_PER_LOAD

        new = heat[rows]
        excess = _excess_of(old)
        toward_edge = np.minimum(new - excess, FULL + _MARGINS * HEAT_PER_LOAD) - excess // 4
        heat[rows] = np.where(_is_loss(old, new), _LOST + new, toward_edge)

        # Equal loads are the sign of a graft, where nothing can be lost.
        heat[rows[(new == old).all(axis=1)]] = 0
        return heat

    def heat_of_differences(self, views: Views) -> Indices:
        """Like `heat`, but well short of a limit it already prefers the views that got worse."""
        heat, rows, old = self._draw_both(views, _WARM)

        new = heat[rows]
        toward_edge = np.minimum(new, FULL) - _excess_of(old) // 2
        damped = np.minimum(toward_edge, _WARM + (toward_edge - _WARM) // 4)
        heat[rows] = np.select([_is_loss(old, new), new > old], [_LOST + new, toward_edge], damped)
        return heat

    def _draw_both(self, views: Views, cool: int) -> tuple[Indices, Wide, Indices]:
        """Return the new tree's heat, the rows where it passes `cool`, and their old heat."""
        loads, differs = self.after.renderer.loads_beside(self._twin, views)
        heat = loads * HEAT_PER_LOAD
        rows = np.flatnonzero(heat.max(axis=1) > cool)

        old = heat[rows]
        old[differs[rows]] = self.before.loads(take(views, rows[differs[rows]])) * HEAT_PER_LOAD
        return heat, rows, old

    def describe(self, view: Views) -> Message:
        """Word the loss of one view, by the limit for which it is worst."""
        limit = int(self.heat(view).argmax())
        old = int(self.before.loads(view)[0, limit])
        new = int(self.after.renderer.loads(view)[0, limit])
        return about_view("view-overflow", view, limit, old=old, new=new)


def overflowing_views(
    old: MapState, new: MapState, budget: Sequence[Sweep] = BUDGET
) -> Iterator[Message]:
    """Yield the worst few views, lying apart, that the new tree takes past or near a limit."""
    if not vanilla_draws(old) or not vanilla_draws(new):
        return
    if all(old.source.data(lump) == new.source.data(lump) for lump in _TREE_LUMPS):
        return

    trees = _Comparison(old, new)
    reached = _reached_in(old if _is_same_map(old, new) else new)
    ground = ground_of(new.source, trees.after.renderer, reached)
    found = search(ground, trees.heat, budget, enough=_LOST)

    # A tree with the old root, or one that reaches a limit and seems no worse, is much like the old
    # one. The few views in which they differ are then hidden among equals, so look for them afresh.
    peak = found.heat.max(initial=0)
    if peak < _LOST and (peak > _CLEAR.min() or trees.have_one_root):
        closer = [sweep._replace(warm=min(sweep.warm, _WARM)) for sweep in budget]
        for seed in range(1, _CLOSER_LOOKS + 1):
            found = search(ground, trees.heat_of_differences, closer, enough=_LOST, seed=seed)
            if found.heat.max(initial=0) >= _LOST:
                break

    trees.after.busy_views = _busy_among(found)

    # Rank the losses by their worst limit, which is put in the first column.
    lost = take(found, found.heat.max(axis=1) >= _LOST)
    ranked = Found(*lost.views, lost.heat.max(axis=1, keepdims=True))
    worst = ranked.hottest(0, _VIEWS_NAMED, _APART)
    for row in range(len(worst.x)):
        yield trees.describe(take(worst, slice(row, row + 1)))


def subsectors_in_view(old: MapState, new: MapState, most: float) -> Indices:
    """Return the subsectors of the old tree that the busiest views of the new one visit.

    The list may stop short once it has more than `most`.
    """
    before = renderer_of(old)
    after = _drawing_of(new)
    assert after.busy_views
    visited = before.visited(after.busy_views)

    # The search for a loss stopped at the first. A graft has to cover all the busy places.
    if np.count_nonzero(visited) <= most:
        ground = ground_of(new.source, after.renderer, _reached_in(old))
        visited |= before.visited(_busy_among(search(ground, after.heat, _COVER)))
    return np.flatnonzero(visited).astype(np.int32)


def _busy_among(found: Found) -> Views:
    return take(found.views, found.heat.max(axis=1) >= _BUSY)


def vanilla_draws(state: MapState) -> bool:
    """Tell whether vanilla can load a map's lines and its tree."""
    if state.source.format not in ("doom", "hexen") or not state.tree:
        return False

    counts = level_counts(state.level) | state.tree.counts
    return state.tree.format.name == "regular" and not past_vanilla(counts)


def renderer_of(state: MapState) -> Renderer:
    """Return the renderer of a map that `vanilla_draws`. It is kept as long as the state is."""
    return _drawing_of(state).renderer


def _drawing_of(state: MapState, like: MapState | None = None) -> Drawing:
    """If `like` is the same map but for its built lumps, the two share all but their trees."""
    if Drawing not in state.kept:
        assert state.tree
        if like and _is_same_map(like, state):
            scenery = renderer_of(like).scenery._replace(level=state.level)
        else:
            scenery = scenery_of(state.level, read_looks(state.source))
        state.kept[Drawing] = Drawing(Renderer.of(scenery, state.tree))

    drawing: Drawing = state.kept[Drawing]
    return drawing


def _is_same_map(one: MapState, other: MapState) -> bool:
    return all(one.source.data(lump) == other.source.data(lump) for lump in _OWN_LUMPS)


def _reached_in(state: MapState) -> Flags:
    drawing = _drawing_of(state)
    if drawing.reached is None:
        drawing.reached = reached_sectors(state.source, drawing.renderer)
    return drawing.reached


def _root_of(renderer: Renderer) -> list[list[int]]:
    return [column[-1:].tolist() for column in renderer.tree.nodes[:4]]


def _excess_of(old: Indices) -> Indices:
    """Return the heat by which views overflowed. Where vanilla stopped, every limit did."""
    own = np.maximum(old - FULL, 0)
    excess: Indices = np.maximum(own, own[:, _FATAL].max(axis=1, keepdims=True))
    return excess


def _is_loss(old: Indices, new: Indices) -> Flags:
    """Flag each limit of each view that is a loss, given the heat of the two trees' loads."""
    is_near = new > _CLEAR
    flags: Flags = is_near & (new > old) & (_excess_of(old) == 0)
    return flags


def about_view(code: str, view: Views, limit: int, **counts: int) -> Message:
    """Word a message about one view and one of `FRAME_LIMITS`."""
    name = list(FRAME_LIMITS)[limit]
    x = int(view.x[0]) // UNIT
    y = int(view.y[0]) // UNIT
    doors_open = bool(view.doors_open[0])
    return message(
        code,
        (x, y),
        x=x,
        y=y,
        angle=int(view.angle[0]) * 360 / TURN,
        doors_open=doors_open,
        doors="open" if doors_open else "shut",
        limit=name,
        **counts,
        most=FRAME_LIMITS[name],
    )
