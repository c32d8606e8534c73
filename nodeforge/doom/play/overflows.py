"""The rule that no view which vanilla drew with the old tree may overflow with the new one.

The search climbs the new tree's loads. Where the old tree overflowed too, a view is exempt, and
the search climbs toward the edge of that place, where the old tree only just held.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from nodeforge.core.arrays import Flags, Indices, concatenate, take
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

# Every attempt at a map's tree is held to the same old state.
_REACHED: WeakKeyDictionary[MapState, Flags] = WeakKeyDictionary()
_BUSY_VIEWS: WeakKeyDictionary[MapState, Views] = WeakKeyDictionary()

# A tree is searched again while it settles, mostly with the same batches of views.
_LOADS: WeakKeyDictionary[Renderer, dict[bytes, Indices]] = WeakKeyDictionary()
_RENDERERS: WeakKeyDictionary[MapState, Renderer] = WeakKeyDictionary()


def overflowing_views(
    old: MapState, new: MapState, budget: Sequence[Sweep] = BUDGET
) -> Iterator[Message]:
    """Yield the worst few views, lying apart, that the new tree takes past or near a limit."""
    if not vanilla_draws(old) or not vanilla_draws(new):
        return
    if all(old.source.data(lump) == new.source.data(lump) for lump in _TREE_LUMPS):
        return

    before = renderer_of(old)
    after = renderer_of(new, like=old)
    ground = ground_of(new.source, after, _reached_in(old if _is_same_map(old, new) else new))
    found = search(ground, partial(_heat, before, after), budget, enough=_LOST)

    # A tree with the old root, or one that reaches a limit and seems no worse, is much like the old
    # one. The few views in which they differ are then hidden among equals, so look for them afresh.
    peak = found.heat.max(initial=0)
    if peak < _LOST and (peak > _CLEAR.min() or _root_of(before) == _root_of(after)):
        closer = [sweep._replace(warm=min(sweep.warm, _WARM)) for sweep in budget]
        heat_of = partial(_heat_of_differences, before, after)
        for seed in range(1, _CLOSER_LOOKS + 1):
            found = search(ground, heat_of, closer, enough=_LOST, seed=seed)
            if found.heat.max(initial=0) >= _LOST:
                break

    _BUSY_VIEWS[new] = take(found.views, found.heat.max(axis=1) >= _BUSY)

    # Rank the losses by their worst limit, which is put in the first column.
    lost = take(found, found.heat.max(axis=1) >= _LOST)
    ranked = Found(*lost.views, lost.heat.max(axis=1, keepdims=True))
    worst = ranked.hottest(0, _VIEWS_NAMED, _APART)
    for row in range(len(worst.x)):
        yield _describe(before, after, take(worst, slice(row, row + 1)))


def subsectors_in_view(old: MapState, new: MapState) -> Indices:
    """Return the subsectors of the old tree that the busiest views of the new one visit."""
    # The search for a loss stopped at the first. A graft has to cover all the busy places.
    after = renderer_of(new)
    ground = ground_of(new.source, after, _reached_in(old))
    found = search(ground, partial(_own_heat, after), _COVER)

    busy = concatenate([_BUSY_VIEWS[new], take(found.views, found.heat.max(axis=1) >= _BUSY)])
    return np.flatnonzero(renderer_of(old).visited(busy)).astype(np.int32)


def vanilla_draws(state: MapState) -> bool:
    """Tell whether vanilla can load a map's lines and its tree."""
    if state.source.format not in ("doom", "hexen") or not state.tree:
        return False

    counts = level_counts(state.level) | state.tree.counts
    return state.tree.format.name == "regular" and not past_vanilla(counts)


def renderer_of(state: MapState, like: MapState | None = None) -> Renderer:
    """Return the renderer of a map that `vanilla_draws`. It is kept as long as the state is.

    If `like` is the same map but for its built lumps, the two share all but their trees.
    """
    if state not in _RENDERERS:
        assert state.tree
        if like and _is_same_map(like, state):
            scenery = renderer_of(like).scenery._replace(level=state.level)
        else:
            scenery = scenery_of(state.level, read_looks(state.source))
        _RENDERERS[state] = Renderer.of(scenery, state.tree)
    return _RENDERERS[state]


def _is_same_map(one: MapState, other: MapState) -> bool:
    return all(one.source.data(lump) == other.source.data(lump) for lump in _OWN_LUMPS)


def _reached_in(state: MapState) -> Flags:
    if state not in _REACHED:
        _REACHED[state] = reached_sectors(state.source, renderer_of(state))
    return _REACHED[state]


def _own_heat(renderer: Renderer, views: Views) -> Indices:
    """Return the heat of some views with one tree. A batch that comes again is not drawn again."""
    drawn = _LOADS.setdefault(renderer, {})
    batch = b"".join(column.tobytes() for column in views)
    if batch not in drawn:
        drawn[batch] = renderer.loads(views)
    heat: Indices = drawn[batch] * HEAT_PER_LOAD
    return heat


def _heat(before: Renderer, after: Renderer, views: Views) -> Indices:
    """Tell how near each view is to being a loss, for each limit."""
    heat = _own_heat(after, views)

    # Only near a limit does the old tree matter, unless the new one may have parts of it.
    is_near = heat > _CLEAR
    may_be_grafted = _root_of(before) == _root_of(after)
    rows = np.flatnonzero(heat.max(axis=1) >= _BUSY if may_be_grafted else is_near.any(axis=1))
    if not len(rows):
        return heat

    new = heat[rows]
    old = before.loads(take(views, rows)) * HEAT_PER_LOAD
    excess = _excess_of(old)
    toward_edge = np.minimum(new - excess, FULL + _MARGINS * HEAT_PER_LOAD) - excess // 4
    heat[rows] = np.where(_is_loss(old, new), _LOST + new, toward_edge)

    # Equal loads are the sign of a graft, where nothing can be lost.
    heat[rows[(new == old).all(axis=1)]] = 0
    return heat


def _root_of(renderer: Renderer) -> list[list[int]]:
    return [column[-1:].tolist() for column in renderer.tree.nodes[:4]]


def _heat_of_differences(before: Renderer, after: Renderer, views: Views) -> Indices:
    """Like `_heat`, but well short of a limit it already prefers the views that got worse."""
    heat: Indices = after.loads(views) * HEAT_PER_LOAD
    rows = np.flatnonzero((heat > _WARM).any(axis=1))

    new = heat[rows]
    old = before.loads(take(views, rows)) * HEAT_PER_LOAD
    toward_edge = np.minimum(new, FULL) - _excess_of(old) // 2
    damped = np.minimum(toward_edge, _WARM + (toward_edge - _WARM) // 4)
    heat[rows] = np.select([_is_loss(old, new), new > old], [_LOST + new, toward_edge], damped)
    return heat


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


def _describe(before: Renderer, after: Renderer, view: Views) -> Message:
    """Word the loss of one view, by the limit for which it is worst."""
    limit = int(_heat(before, after, view).argmax())
    old = int(before.loads(view)[0, limit])
    new = int(after.loads(view)[0, limit])
    return about_view("view-overflow", view, limit, old=old, new=new)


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
