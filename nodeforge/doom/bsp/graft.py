"""Putting subtrees of one tree into another that has the same partitions above them."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, Wide, concatenate, runs, take
from nodeforge.doom.bsp.steering import Guide
from nodeforge.doom.model.level import Lines
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.model.tree import Nodes, Segs, Tree
from nodeforge.doom.model.units import UNIT

_ROUNDING = 2 * UNIT  # how far two builders may put one split apart


class Forks(NamedTuple):
    """One row per place where two trees part: a cell that each fills in its own way."""

    parent: Indices  # a node of the host
    slot: Indices  # 0 for its front, and 1 for its back
    scion: Indices  # the donor's child there


def grafted(lines: Lines, new: Tree, old: Tree, guide: Guide) -> Tree | None:
    """Replace the cells of a guide's goals by the old subsectors. None means the whole tree.

    Where the search left the guide before a goal, all of the old subtree is taken.
    """
    is_guided = np.column_stack([guide.nodes.front, guide.nodes.back]) != NONE
    forks = forks_of(new, old, is_guided)
    return None if forks is None else with_scions(_welded(lines, new, old), old, forks)


def _welded(lines: Lines, new: Tree, old: Tree) -> Tree:
    """Move each split onto the old tree's, if one is near, so that no wall has a gap at a graft."""
    old_x, old_y, old_places = _splits_of(lines, old.segs)
    x, y, places = _splits_of(lines, new.segs)

    order = np.argsort(old_places, kind="stable")
    after = np.searchsorted(old_places[order], places).clip(1, len(order) - 1)
    neighbours = order[np.stack([after - 1, after])]
    nearest = np.choose(np.abs(old_places[neighbours] - places).argmin(axis=0), neighbours)

    moves = (places >= 0) & (np.abs(old_places[nearest] - places) <= _ROUNDING)
    x1, x2 = np.where(moves, old_x[nearest], x).reshape(2, -1)
    y1, y2 = np.where(moves, old_y[nearest], y).reshape(2, -1)
    return Tree(Segs(x1, y1, x2, y2, new.segs.side), new.starts, new.nodes)


def _splits_of(lines: Lines, segs: Segs) -> tuple[Indices, Indices, Wide]:
    """Return the segs' starts and then their ends, with a number that sorts them along each line.

    That number is far below 0 for a linedef's own vertex.
    """
    x = np.append(segs.x1, segs.x2)
    y = np.append(segs.y1, segs.y2)
    numbers = np.tile(line_of(segs.side), 2).astype(np.int64)
    own = take(lines, numbers)

    is_steep = np.abs(own.y2 / 2 - own.y1 / 2) > np.abs(own.x2 / 2 - own.x1 / 2)
    places = ((numbers + 1) << 33) + np.where(is_steep, y, x)
    is_vertex = (x == own.x1) & (y == own.y1) | (x == own.x2) & (y == own.y2)
    return x, y, np.where(is_vertex, -(1 << 40), places)


def forks_of(host: Tree, donor: Tree, is_followed: Flags) -> Forks | None:
    """Walk two trees side by side, down the flagged children of the donor, until they part.

    Return None if they part at the root.
    """
    in_host = np.array([len(host.nodes.x) - 1])
    in_donor = np.array([len(donor.nodes.x) - 1])
    if not _agree(donor.nodes, in_donor, host.nodes, in_host).all():
        return None

    host_children = host.children()
    donor_children = donor.children()
    found = []
    for _ in range(len(donor.nodes.x)):
        rows, slots = np.nonzero(is_followed[in_donor])
        parents = in_host[rows]
        in_host = host_children[parents, slots]
        in_donor = donor_children[in_donor[rows], slots]

        goes_on = _agree(donor.nodes, in_donor, host.nodes, in_host)
        found.append(take(Forks(parents, slots.astype(np.int32), in_donor), ~goes_on))
        in_host = in_host[goes_on]
        in_donor = in_donor[goes_on]
        if not len(in_host):
            break
    return concatenate(found)


def joined(host: Tree, donor: Tree) -> Tree:
    """Return the host with the donor's rows before its own. Those keep their numbers."""
    children = host.children()
    children += np.where(children >= 0, len(donor.nodes.x), -donor.subsector_count)
    front, back = children.T

    nodes = concatenate([donor.nodes, host.nodes._replace(front=front, back=back)])
    starts = np.append(donor.starts[:-1], host.starts + donor.seg_count)
    return Tree(concatenate([donor.segs, host.segs]), starts, nodes)


def with_scions(host: Tree, donor: Tree, forks: Forks) -> Tree:
    """Return the host with the donor's subtrees at these forks."""
    tree = joined(host, donor)
    for slot, children in enumerate((tree.nodes.front, tree.nodes.back)):
        own = take(forks, forks.slot == slot)
        children[own.parent + len(donor.nodes.x)] = own.scion
    return _pruned(tree)


def _agree(old: Nodes, in_old: Indices, new: Nodes, in_new: Indices) -> Flags:
    """Flag the pairs of children that are both nodes, with the same partition."""
    flags: Flags = (in_old >= 0) & (in_new >= 0)
    one = take(old, in_old[flags])
    other = take(new, in_new[flags])
    flags[flags] = np.equal(one[:4], other[:4]).all(axis=0)
    return flags


def _pruned(tree: Tree) -> Tree:
    """Leave out what the root does not reach."""
    order = tree.top_down[::-1]
    nodes = take(tree.nodes, order)
    children = np.append(nodes.front, nodes.back)
    subsectors = ~children[children < 0]

    # A subsector's child number is negative, so subsectors take this table's rows from the end.
    numbers = np.empty(len(tree.nodes.x) + tree.subsector_count, np.int32)
    numbers[order] = np.arange(len(order))
    numbers[~subsectors] = ~np.arange(len(subsectors))
    nodes = nodes._replace(front=numbers[nodes.front], back=numbers[nodes.back])

    sizes = np.diff(tree.starts)[subsectors]
    segs = take(tree.segs, runs(tree.starts[subsectors], sizes))
    return Tree(segs, np.append(0, np.cumsum(sizes)).astype(np.int32), nodes)
