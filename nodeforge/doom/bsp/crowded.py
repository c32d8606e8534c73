"""Bringing a closed tree's leaves down to the number of edges that a console can draw.

Closing adds minisegs, and cuts edges wherever a neighbour has a corner, so only a closed leaf
shows how many edges it has. One with too many first loses the corners where its outline goes
straight on. If it is still crowded, it is halved along a chord between two of its corners:

        a==b==c==d==e            ==  wall
        .     :     .            ..  miniseg
        h.....g.....f            :   the chord, which becomes a node and two minisegs

Engines take a leaf's sector from its first seg, so each half must get a wall of that sector.
The trees made here have no partners, which consoles do not store.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import (
    NONE,
    Flags,
    Floats,
    Indices,
    concatenate,
    following,
    runs,
    starts_of,
    take,
)
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.tree import Nodes, Segs, Tree
from nodeforge.doom.model.units import UNIT

# Two minisegs are in line if the second strays from the first by less than about one unit in
# this many. Less would drop real corners, and more would take rounding for a corner.
_STRAIGHTNESS = 1024

# The area, in square units, that each half must have. Less is only rounding along a straight edge.
_LEAST_AREA = 1 / 64


class _Chords(NamedTuple):
    """One row for each leaf that is halved. A chord joins the starts of two of its segs."""

    leaf: Indices
    first: Indices  # the earlier seg
    second: Indices


def with_small_leaves(level: Level, closed: Tree, most_edges: int, *, lean: bool = False) -> Tree:
    """Return the tree with at most `most_edges` edges to a leaf, as far as chords can do that.

    A `lean` tree keeps no corner in the middle of a straight edge, in any leaf. That makes the
    smallest lumps, but a console may show a crack where two leaves do not share a corner.
    """
    tree = _without_corners(closed, _needless_corners(closed, most_edges, lean))

    # Each round about halves the crowded leaves.
    for _ in range(tree.seg_count.bit_length()):
        if not _is_crowded(tree, most_edges).any():
            break
        tree = _with_lone_walls_cut(level, tree, most_edges)
        is_own_wall = _own_walls(level, tree)
        tree = _halved(tree, _choose_chords(tree, is_own_wall, most_edges), is_own_wall)
    return tree


def _is_crowded(tree: Tree, most_edges: int) -> Flags:
    """Flag the segs of the leaves that have too many."""
    return (np.diff(tree.starts) > most_edges)[tree.owners]


def _needless_corners(closed: Tree, most_edges: int, lean: bool) -> Flags:
    """Flag the segs that only continue the one before, and may be joined to it."""
    after = following(closed.starts)
    side = closed.segs.side

    x1, y1, x2, y2 = closed.seg_ends().T
    dx = x2 - x1
    dy = y2 - y1
    turn = np.abs(dx * dy[after] - dy * dx[after])
    is_in_line = turn < (np.abs(dx) + np.abs(dy)) / _STRAIGHTNESS
    goes_straight_on = is_in_line & (dx * dx[after] + dy * dy[after] > 0)

    is_continued = side == side[after]
    is_continued &= (side != NONE) | goes_straight_on
    if not lean:
        is_continued &= (side == NONE) & _is_crowded(closed, most_edges)

    needless = np.zeros(closed.seg_count, np.bool_)
    needless[after] = is_continued
    needless[closed.starts[:-1]] = False
    return needless


def _without_corners(tree: Tree, needless: Flags) -> Tree:
    """Join each flagged seg to the one before it."""
    starts = starts_of(~needless)[tree.starts]
    return _joined_up(take(tree.segs, ~needless), starts, tree.nodes)


def _joined_up(segs: Segs, starts: Indices, nodes: Nodes) -> Tree:
    """Make a tree in which each seg ends where the next one round its leaf starts."""
    after = following(starts)
    return Tree(segs._replace(x2=segs.x1[after], y2=segs.y1[after]), starts, nodes)


def _own_walls(level: Level, tree: Tree) -> Flags:
    """Flag the segs that face their leaf's sector."""
    side = tree.segs.side
    sectors = level.side_sectors[side]
    is_own: Flags = (side != NONE) & (sectors == sectors[tree.starts[tree.owners]])
    return is_own


def _with_lone_walls_cut(level: Level, tree: Tree, most_edges: int) -> Tree:
    """Cut in two the wall of each crowded leaf that has only one, so that each half gets a part."""
    is_own_wall = _own_walls(level, tree)
    walls_in_leaf = np.bincount(tree.owners, is_own_wall)[tree.owners]
    is_cut = is_own_wall & (walls_in_leaf == 1) & _is_crowded(tree, most_edges)

    copies = 1 + is_cut
    new_rows = starts_of(copies)
    segs = take(tree.segs, np.repeat(np.arange(tree.seg_count), copies))

    second_parts = new_rows[:-1][is_cut] + 1
    for start, end in ((segs.x1, segs.x2), (segs.y1, segs.y2)):
        start[second_parts] = (start[second_parts].astype(np.int64) + end[second_parts]) // 2
    return _joined_up(segs, new_rows[tree.starts], tree.nodes)


def _choose_chords(tree: Tree, is_own_wall: Flags, most_edges: int) -> _Chords:
    """Of each crowded leaf's chords between opposite corners, take the fairest to both halves."""
    # A candidate runs from a corner in the first half of the outline to the one halfway round.
    counts = np.diff(tree.starts)
    leaves = np.flatnonzero(counts > most_edges)
    candidate_counts = (counts[leaves] + 1) // 2
    first = runs(tree.starts[leaves], candidate_counts)
    leaf = tree.owners[first]
    chords = _Chords(leaf, first.astype(np.int32), (first + counts[leaf] // 2).astype(np.int32))

    walls_before = starts_of(is_own_wall)
    walls_between = walls_before[chords.second] - walls_before[chords.first]
    walls_in_leaf = np.diff(walls_before[tree.starts])[leaf]
    shares_walls = (walls_between > 0) & (walls_between < walls_in_leaf)

    smaller_areas = _smaller_areas(tree, chords)
    usable = np.flatnonzero(shares_walls & (smaller_areas > _LEAST_AREA))

    best_first = usable[np.argsort(-smaller_areas[usable], kind="stable")]
    _, best_of_each_leaf = np.unique(leaf[best_first], return_index=True)
    return take(chords, best_first[best_of_each_leaf])


def _smaller_areas(tree: Tree, chords: _Chords) -> Floats:
    """Return the area of the smaller part that each chord would cut off."""
    # Measure from each leaf's first corner, which keeps the products small.
    origins = tree.starts[tree.owners]
    x = tree.segs.x1 / UNIT - tree.segs.x1[origins] / UNIT
    y = tree.segs.y1 / UNIT - tree.segs.y1[origins] / UNIT
    after = following(tree.starts)

    # Each seg makes a triangle with that corner. An outline's triangles add up to its area.
    triangles = (y * x[after] - x * y[after]) / 2
    area_before = np.append(0.0, np.cumsum(triangles))
    first = chords.first
    second = chords.second
    chord_triangles = (y[second] * x[first] - x[second] * y[first]) / 2

    between = area_before[second] - area_before[first] + chord_triangles
    whole = np.diff(area_before[tree.starts])[chords.leaf]
    smaller: Floats = np.minimum(between, whole - between)
    return smaller


def _halved(tree: Tree, chords: _Chords, is_own_wall: Flags) -> Tree:
    """Cut leaves along chords. The segs from `first` up to `second` go to a new, last leaf."""
    new_leaves = tree.subsector_count + np.arange(len(chords.leaf), dtype=np.int32)
    moved_counts = chords.second - chords.first
    owners = tree.owners.copy()
    owners[runs(chords.first, moved_counts)] = np.repeat(new_leaves, moved_counts)

    # In each half, a miniseg stands where the other half's segs were.
    chord_rows = np.append(chords.first, chords.second)
    minisegs = take(tree.segs, chord_rows)._replace(side=np.full(len(chord_rows), NONE, np.int32))
    segs = concatenate([tree.segs, minisegs])
    owners = np.concatenate([owners, chords.leaf, new_leaves])
    places = np.append(np.arange(tree.seg_count), chord_rows)

    # Each outline starts at its first own wall, and the segs before that come round last.
    first_walls = np.full(tree.subsector_count + len(new_leaves), tree.seg_count)
    walls = np.flatnonzero(is_own_wall)
    np.minimum.at(first_walls, owners[walls], walls)
    order = np.lexsort((places, places < first_walls[owners], owners))

    nodes = _with_chord_nodes(tree, chords, new_leaves)
    return _joined_up(take(segs, order), starts_of(np.bincount(owners)), nodes)


def _with_chord_nodes(tree: Tree, chords: _Chords, new_leaves: Indices) -> Nodes:
    """Put a node in each halved leaf's place. They come first, so that the root stays last."""
    added = len(chords.leaf)
    in_place_of_leaf = ~np.arange(tree.subsector_count, dtype=np.int32)
    in_place_of_leaf[chords.leaf] = np.arange(added)

    def renumbered(children: Indices) -> Indices:
        leaves = np.maximum(~children, 0)
        return np.where(children < 0, in_place_of_leaf[leaves], children + added)

    old = tree.nodes._replace(front=renumbered(tree.nodes.front), back=renumbered(tree.nodes.back))

    # The old leaf's miniseg runs from the first corner to the second, with that leaf on its right.
    x = tree.segs.x1[chords.first].astype(np.int64)
    y = tree.segs.y1[chords.first].astype(np.int64)
    dx = tree.segs.x1[chords.second] - x
    dy = tree.segs.y1[chords.second] - y
    return concatenate([Nodes(x, y, dx, dy, ~chords.leaf, ~new_leaves), old])
