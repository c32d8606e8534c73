"""From a level to its tree, blockmap and sight. Each function does all its work when called.

Nothing here knows of options, lumps or old trees.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Indices
from nodeforge.core.threads import Threads
from nodeforge.doom.bsp.build import build_tree
from nodeforge.doom.bsp.close import close_tree
from nodeforge.doom.bsp.deadlines import Deadlines
from nodeforge.doom.bsp.efforts import EFFORTS, Tuning
from nodeforge.doom.bsp.guards import guards_for, is_cut
from nodeforge.doom.bsp.pieces import Pieces
from nodeforge.doom.bsp.polyobjects import with_polyobjects_parted
from nodeforge.doom.bsp.self_referencing import Settling
from nodeforge.doom.bsp.steering import NO_GUIDE, Guide, Steering
from nodeforge.doom.model.effects import UNSPLIT
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import LEAF_EDGES
from nodeforge.doom.model.messages import message
from nodeforge.doom.model.polyobjects import Polyobject, find_polyobjects, shared_subsectors
from nodeforge.doom.model.tree import Tree
from nodeforge.reports import Message

if TYPE_CHECKING:
    from nodeforge.doom.checks.renderer import Views
    from nodeforge.doom.reject.safety import Sight

_ONE_THREAD = Threads()
_NO_GOALS = np.zeros(0, np.int32)


class Derived(NamedTuple):
    """A level's tree at full precision, and how it was found. One search serves every format."""

    exact: Tree  # without minisegs, and with splits exact to 1/65536
    closed: Tree | None  # with minisegs, once something has needed them
    tuning: Tuning
    deadlines: Deadlines
    polyobjects: list[Polyobject]
    notes: list[Message]  # of polyobjects that could not be found

    # Of a tree that follows an old one. Borrowed segs close no outline, so if it may have any,
    # the tree that it was first found as is closed in its place.
    goals: Indices = _NO_GOALS
    closable: Tree | None = None
    has_grafts: bool = False

    busy_views: "Views | None" = None  # the worst that were found, if the tree was relieved


def tuning_for(effort: str, map_format: str) -> Tuning:
    """Return the settings of the search for a map."""
    # Half of a console leaf's edges are left for minisegs and for the neighbours' corners.
    return EFFORTS[effort]._replace(max_leaf=LEAF_EDGES.get(map_format, 0) // 2)


def derive_tree(
    level: Level,
    tuning: Tuning = EFFORTS["normal"],
    threads: Threads = _ONE_THREAD,
    polyobject_numbering: str = "auto",
    guide: Guide = NO_GUIDE,
) -> Derived:
    """Search for the level's tree."""
    polyobjects, notes = find_polyobjects(level, polyobject_numbering)
    guards = _guards(level, polyobjects)

    # A map without self-referencing sectors is searched once.
    settling = Settling(level)
    for each in settling:
        tree = build_tree(level, guards, tuning, threads, Steering(guide, each))
        settling.judge(with_polyobjects_parted(level, tree, polyobjects))

    tree, deadlines = settling.best()
    return Derived(tree, None, tuning, deadlines, polyobjects, notes)


def regrown(level: Level, derived: Derived, guide: Guide, threads: Threads) -> Tree:
    """Search once more as for `derived`, but along a guide."""
    guards = _guards(level, derived.polyobjects)
    tree = build_tree(level, guards, derived.tuning, threads, Steering(guide, derived.deadlines))
    return with_polyobjects_parted(level, tree, derived.polyobjects)


def _guards(level: Level, polyobjects: list[Polyobject]) -> Pieces | None:
    """Return what no partition should cut: polyobjects, their areas, and marked lines."""
    if not polyobjects and not level.effects:
        return None

    marked_lines = np.flatnonzero(level.lines_with(UNSPLIT))
    moving_lines = [polyobject.lines for polyobject in polyobjects]
    areas = [polyobject.area for polyobject in polyobjects]
    return guards_for(level.lines, np.concatenate([marked_lines, *moving_lines]), areas)


def closed_tree(level: Level, derived: Derived) -> Tree:
    """Return the tree with the minisegs that make each subsector a loop."""
    return derived.closed or close_tree(level, derived.closable or derived.exact)


def derive_sight(
    level: Level, derived: Derived, played: Tree, threads: Threads, opaque: Flags | None = None
) -> "Sight":
    """Work out which sectors see which. `played` is the tree that engines will load."""
    # Sight takes many modules, which a build without it should not wait for.
    from nodeforge.doom.reject.safety import opaque_lines, sector_sight

    if opaque is None:
        opaque = opaque_lines(level)
    return sector_sight(level, closed_tree(level, derived), opaque, played, threads)


def polyobject_warnings(derived: Derived) -> list[Message]:
    """Name the polyobjects that could not be found, or that have no subsector of their own."""
    cut = [
        message("polyobject-cut", number=polyobject.number)
        for polyobject in derived.polyobjects
        if is_cut(derived.exact, polyobject.area)
    ]
    together = [
        message("polyobject-shared", one=shared.one.number, other=shared.other.number)
        for shared in shared_subsectors(derived.exact, derived.polyobjects)
    ]
    return derived.notes + cut + together
