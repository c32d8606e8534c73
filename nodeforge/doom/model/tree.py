"""A BSP tree, the same for every node format."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Floats, Indices, Wide, owners_of, wide
from nodeforge.core.cached import cached
from nodeforge.core.jit import kernel, step
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.units import FRACTION_BITS, UNIT, Fixed

Boxes = NDArray[np.int32]
"""Shaped (nodes, 2, 4): the front and back child's top, bottom, left and right, in whole units."""


class Segs(NamedTuple):
    """One row per seg. `side` is 2 x linedef, plus 1 for the back; NONE for a miniseg."""

    x1: Fixed
    y1: Fixed
    x2: Fixed
    y2: Fixed
    side: Indices


class Nodes(NamedTuple):
    """One row per node, the root last. A child is a node, or ~subsector if negative."""

    x: Wide
    y: Wide
    dx: Wide
    dy: Wide
    front: Indices
    back: Indices


def empty_segs(count: int) -> Segs:
    return Segs(*np.empty((5, count), np.int32))


def empty_nodes(count: int) -> Nodes:
    return Nodes(*np.empty((4, count), np.int64), *np.empty((2, count), np.int32))


@step
def partition_of(nodes: Nodes, node: int) -> Ray:
    return Ray(nodes.x[node], nodes.y[node], nodes.dx[node], nodes.dy[node])


@step
def put_seg(segs: Segs, seg: int, ends: tuple[int, int, int, int], side: int) -> None:
    segs.x1[seg], segs.y1[seg], segs.x2[seg], segs.y2[seg] = ends
    segs.side[seg] = side


@step
def ends_of(segs: Segs, seg: int) -> tuple[int, int, int, int]:
    return wide(segs.x1[seg]), wide(segs.y1[seg]), wide(segs.x2[seg]), wide(segs.y2[seg])


@dataclass(frozen=True, eq=False)
class Tree:
    """Segs, subsectors and nodes. Only the members with a docstring are public."""

    segs: Segs
    starts: Indices  # subsector i holds the segs from starts[i] up to starts[i + 1]
    nodes: Nodes
    partners: Indices | None = None  # only where minisegs close the subsectors

    @property
    def seg_count(self) -> int:
        """The number of segs, minisegs included."""
        return len(self.segs.side)

    @property
    def subsector_count(self) -> int:
        """The number of subsectors, which is one more than the number of nodes."""
        return len(self.starts) - 1

    def seg_ends(self) -> Floats:
        """Return x1, y1, x2 and y2 of each seg, in map units."""
        return np.column_stack(self.segs[:4]).astype(np.float64) / UNIT

    def seg_lines(self) -> Indices:
        """Return each seg's linedef and side (0 front, 1 back); -1 and 0 for a miniseg."""
        side = self.segs.side
        return np.column_stack([side >> 1, (side & 1) * (side != NONE)]).astype(np.int32)

    def seg_partners(self) -> Indices:
        """Return the seg on the other side of each seg, or -1. Only closed trees have any."""
        if self.partners is None:
            return np.full(self.seg_count, NONE, np.int32)
        return self.partners.copy()

    def subsectors(self) -> Indices:
        """Return each subsector's first seg and its number of segs."""
        return np.column_stack([self.starts[:-1], np.diff(self.starts)])

    def partitions(self) -> Floats:
        """Return x, y, dx and dy of each node, in map units. The root is last."""
        return np.column_stack(self.nodes[:4]).astype(np.float64) / UNIT

    def children(self) -> Indices:
        """Return each node's front and back child: a node, or ~subsector if negative."""
        return np.column_stack(self.nodes[4:])

    def boxes(self) -> Boxes:
        """Return top, bottom, left and right of each node's two children, in whole units."""
        boxes = np.empty((len(self.nodes.x), 2, 4), np.int32)
        _fill_boxes(self.segs, self.starts, self.nodes, self.top_down, boxes)
        return boxes

    def depths(self) -> Indices:
        """Return the number of nodes above each subsector."""
        depths = np.zeros(self.subsector_count, np.int32)
        _fill_depths(self.nodes, self.top_down, np.ones(len(self.nodes.x), np.int32), depths)
        return depths

    @cached
    def owners(self) -> Indices:
        return owners_of(self.starts)

    @cached
    def top_down(self) -> Indices:
        order = np.empty(len(self.nodes.x), np.int32)
        return order[: _breadth_first(self.nodes, order)]


def subsector_areas(closed: Tree) -> Floats:
    """Return each clockwise area in square units, measured from a corner so that slivers count."""
    segs, first = closed.segs, closed.starts[closed.owners]
    x, y = segs.x1 / UNIT, segs.y1 / UNIT
    u, v, dx, dy = x - x[first], y - y[first], segs.x2 / UNIT - x, segs.y2 / UNIT - y
    doubled = np.bincount(closed.owners, v * dx - u * dy, closed.subsector_count)
    return doubled.astype(np.float64) / 2


@kernel
def _breadth_first(nodes: Nodes, order: Indices) -> int:
    """List the nodes that the root reaches, parents first, and return how many."""
    count = min(1, len(order))
    if count:
        order[0] = len(order) - 1
    for done in range(len(order)):
        if done == count:
            break
        for child in (nodes.front[order[done]], nodes.back[order[done]]):
            if child >= 0 and count < len(order):
                order[count] = child
                count += 1
    return count


@kernel
def _fill_depths(nodes: Nodes, top_down: Indices, node_depths: Indices, depths: Indices) -> None:
    for node in top_down:
        for child in (nodes.front[node], nodes.back[node]):
            if child >= 0:
                node_depths[child] = node_depths[node] + 1
            else:
                depths[~child] = node_depths[node]


@step
def _box_of_segs(segs: Segs, first: int, last: int) -> tuple[int, int, int, int]:
    top = right = -(1 << 31)
    bottom = left = 1 << 31
    for seg in range(first, last):
        x1, y1, x2, y2 = ends_of(segs, seg)
        top, bottom = max(top, y1, y2), min(bottom, y1, y2)
        left, right = min(left, x1, x2), max(right, x1, x2)
    top, right = -(-top >> FRACTION_BITS), -(-right >> FRACTION_BITS)
    return min(top, 32767), bottom >> FRACTION_BITS, left >> FRACTION_BITS, min(right, 32767)


@kernel
def _fill_boxes(segs: Segs, starts: Indices, nodes: Nodes, top_down: Indices, boxes: Boxes) -> None:
    for position in range(len(top_down) - 1, -1, -1):
        node = top_down[position]
        for slot, child in enumerate((nodes.front[node], nodes.back[node])):
            if child < 0:
                top, bottom, left, right = _box_of_segs(segs, starts[~child], starts[~child + 1])
            else:
                top = max(boxes[child, 0, 0], boxes[child, 1, 0])
                bottom = min(boxes[child, 0, 1], boxes[child, 1, 1])
                left = min(boxes[child, 0, 2], boxes[child, 1, 2])
                right = max(boxes[child, 0, 3], boxes[child, 1, 3])
            boxes[node, slot, 0], boxes[node, slot, 1] = top, bottom
            boxes[node, slot, 2], boxes[node, slot, 3] = left, right
