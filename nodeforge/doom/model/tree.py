"""A BSP tree, the same for every node format."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Floats, Indices, Wide, owners_of, wide
from nodeforge.core.cached import cached
from nodeforge.core.jit import kernel, step
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.units import FRACTION_BITS, UNIT, Fixed

Boxes = NDArray[np.int32]
"""Shaped (nodes, 2, 4): the front and back child's top, bottom, left and right, in whole units."""

TOP, BOTTOM, LEFT, RIGHT = range(4)
_FRONT, _BACK = range(2)
_FARTHEST = 32767  # that a box's 16 bits can hold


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


def empty_boxes(count: int) -> Boxes:
    return np.empty((count, 2, 4), np.int32)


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

    def counts(self, vertex_count: int) -> dict[str, int]:
        # What engines have limits on, under those limits' names.
        return {
            "segs": self.seg_count,
            "subsectors": self.subsector_count,
            "vertices": vertex_count,
        }

    def seg_ends(self) -> Floats:
        """Return x1, y1, x2 and y2 of each seg, in map units."""
        segs = self.segs
        return np.column_stack([segs.x1, segs.y1, segs.x2, segs.y2]).astype(np.float64) / UNIT

    def seg_lines(self) -> Indices:
        """Return each seg's linedef and side (0 front, 1 back); -1 and 0 for a miniseg."""
        side = self.segs.side
        backs = np.where(side == NONE, 0, is_back(side))
        return np.column_stack([line_of(side), backs]).astype(np.int32)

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
        nodes = self.nodes
        return np.column_stack([nodes.x, nodes.y, nodes.dx, nodes.dy]).astype(np.float64) / UNIT

    def children(self) -> Indices:
        """Return each node's front and back child: a node, or ~subsector if negative."""
        return np.column_stack([self.nodes.front, self.nodes.back])

    def boxes(self) -> Boxes:
        """Return top, bottom, left and right of each node's two children, in whole units."""
        boxes = empty_boxes(len(self.nodes.x))
        order = np.empty(len(self.nodes.x), np.int32)
        _fill_boxes(self.segs, self.starts, self.nodes, order, boxes)
        return boxes

    def depths(self) -> Indices:
        """Return the number of nodes above each subsector."""
        depths = np.zeros(self.subsector_count, np.int32)
        order, node_depths = np.empty((2, len(self.nodes.x)), np.int32)
        _fill_depths(self.nodes, order, node_depths, depths)
        return depths

    @cached
    def total_depth(self) -> int:
        # The sum of `depths`.
        return int(self.depths().sum())

    @cached
    def owners(self) -> Indices:
        # The subsector of each seg.
        return owners_of(self.starts)

    @cached
    def top_down(self) -> Indices:
        # The nodes that the root reaches, parents before children.
        order = np.empty(len(self.nodes.x), np.int32)
        count = _list_top_down(self.nodes, order)
        return order[:count]


def subsector_areas(closed: Tree) -> Floats:
    """Return the area of each clockwise outline, in square units."""
    segs = closed.segs
    x = segs.x1 / UNIT
    y = segs.y1 / UNIT
    dx = segs.x2 / UNIT - x
    dy = segs.y2 / UNIT - y

    # Measuring from one of the outline's own corners keeps the products small, so that even a
    # sliver far from the origin gets its area.
    first = closed.starts[closed.owners]
    u = x - x[first]
    v = y - y[first]

    doubled = np.bincount(closed.owners, v * dx - u * dy, closed.subsector_count)
    return doubled.astype(np.float64) / 2


@step
def _breadth_first(nodes: Nodes, order: Indices) -> int:
    """List the nodes that the root reaches, parents first, and return how many."""
    if len(order) == 0:
        return 0

    # The list is its own queue: the nodes from `done` up to `count` are waiting.
    order[0] = len(order) - 1
    count = 1
    for done in range(len(order)):
        if done == count:
            break

        node = order[done]
        for child in (nodes.front[node], nodes.back[node]):
            # The processor cannot predict a leaf, so write every child and keep the nodes.
            if count < len(order):
                order[count] = child
                count += child >= 0
    return count


@kernel
def _list_top_down(nodes: Nodes, order: Indices) -> int:
    return _breadth_first(nodes, order)


@kernel
def _fill_depths(nodes: Nodes, order: Indices, node_depths: Indices, depths: Indices) -> None:
    """Work down from the root. `order` and `node_depths` are scratch space, by node."""
    for node in range(len(node_depths)):
        node_depths[node] = 1

    for position in range(_breadth_first(nodes, order)):
        node = order[position]
        for child in (nodes.front[node], nodes.back[node]):
            if child >= 0:
                node_depths[child] = node_depths[node] + 1
            else:
                depths[~child] = node_depths[node]


@step
def _box_of_segs(segs: Segs, first: int, last: int) -> tuple[int, int, int, int]:
    """Return top, bottom, left and right of a run of segs, rounded outward to whole units."""
    top = right = -(1 << 31)
    bottom = left = 1 << 31
    for seg in range(first, last):
        x1, y1, x2, y2 = ends_of(segs, seg)
        top = max(top, y1, y2)
        bottom = min(bottom, y1, y2)
        left = min(left, x1, x2)
        right = max(right, x1, x2)

    top = min((top + UNIT - 1) >> FRACTION_BITS, _FARTHEST)
    right = min((right + UNIT - 1) >> FRACTION_BITS, _FARTHEST)
    return top, bottom >> FRACTION_BITS, left >> FRACTION_BITS, right


@kernel
def _fill_boxes(segs: Segs, starts: Indices, nodes: Nodes, order: Indices, boxes: Boxes) -> None:
    find_boxes(segs, starts, nodes, order, boxes)


@step
def find_boxes(segs: Segs, starts: Indices, nodes: Nodes, order: Indices, boxes: Boxes) -> None:
    """Fill the boxes of the nodes that the root reaches. `order` is scratch space, by node."""
    # Work up from the leaves, so that a node's children have their boxes before it does.
    for position in range(_breadth_first(nodes, order) - 1, -1, -1):
        node = order[position]
        for slot, child in enumerate((nodes.front[node], nodes.back[node])):
            if child < 0:
                top, bottom, left, right = _box_of_segs(segs, starts[~child], starts[~child + 1])
            else:
                top = max(boxes[child, _FRONT, TOP], boxes[child, _BACK, TOP])
                bottom = min(boxes[child, _FRONT, BOTTOM], boxes[child, _BACK, BOTTOM])
                left = min(boxes[child, _FRONT, LEFT], boxes[child, _BACK, LEFT])
                right = max(boxes[child, _FRONT, RIGHT], boxes[child, _BACK, RIGHT])

            boxes[node, slot, TOP] = top
            boxes[node, slot, BOTTOM] = bottom
            boxes[node, slot, LEFT] = left
            boxes[node, slot, RIGHT] = right
