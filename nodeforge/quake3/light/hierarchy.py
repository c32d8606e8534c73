"""Sorting boxes into a wide tree, in which each branch holds boxes that are near each other.

A node has a fixed number of slots, and each slot holds a run of the sorted boxes. A node starts
with its whole run in one slot, and splits its largest slot until all are used. The split is the one
that a random ray finds cheapest: the least sum of each half's surface area times its leaves.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Floats, Indices, wide
from nodeforge.core.jit import kernel, step

_BINS = 16  # the places along an axis where a split is tried. More find little.
_FAR = 1e30

Box = tuple[float, float, float, float, float, float]  # the low corner, then the high


class Hierarchy(NamedTuple):
    """One row per slot, node after node. Node 0 is the root, and an unused slot's run is empty."""

    first: Indices
    end: Indices
    child: Indices  # the node that divides this slot's run, or NONE in a leaf
    order: Indices  # not by slot: the boxes, sorted


def build_hierarchy(low: Floats, high: Floats, width: int, leaf_size: int) -> Hierarchy:
    """Sort boxes into a tree with `width` slots to a node, and up to `leaf_size` in a leaf."""
    count = len(low)
    first, end, child = np.zeros((3, width * (count + 1)), np.int32)
    tree = Hierarchy(first, end, child, np.arange(count, dtype=np.int32))

    bins = np.empty((_BINS, 6))
    tallies = np.empty((2, _BINS))
    used = _grow(np.hstack([low, high]), leaf_size, tree, np.empty(width), bins, tallies)
    return Hierarchy(first[:used].copy(), end[:used].copy(), child[:used].copy(), tree.order)


def over_slots(tree: Hierarchy, function: np.ufunc, values: NDArray[Any]) -> NDArray[Any]:
    """Reduce the values of each slot's boxes, which are in sorted order. Ignore unused slots."""
    padded = np.concatenate([values, np.zeros((1, *values.shape[1:]), values.dtype)])

    # reduceat also reduces the gap from each run to the next. Going backwards leaves none.
    backwards = np.argsort(-tree.first, kind="stable")
    bounds = np.column_stack([tree.first, tree.end])[backwards].ravel()
    reduced = np.empty((len(backwards), *values.shape[1:]), values.dtype)
    reduced[backwards] = function.reduceat(padded, bounds, axis=0)[::2]
    return reduced


@kernel
def _grow(
    boxes: Floats, leaf_size: int, tree: Hierarchy, areas: Floats, bins: Floats, tallies: Floats
) -> int:
    """Fill the slots, and return how many there are."""
    width = len(areas)
    tree.end[0] = len(boxes)
    nodes = 1

    for node in range(len(boxes) + 1):
        if node == nodes:
            break

        base = node * width
        areas[0] = 0.0
        for used in range(1, width):
            largest = NONE
            for slot in range(used):
                is_large = tree.end[base + slot] - tree.first[base + slot] > leaf_size
                if is_large and (largest == NONE or areas[slot] > areas[largest]):
                    largest = slot
            if largest == NONE:
                break

            first = wide(tree.first[base + largest])
            end = wide(tree.end[base + largest])
            middle = _split(boxes, tree.order, first, end, leaf_size, bins, tallies)
            tree.end[base + largest] = middle
            tree.first[base + used] = middle
            tree.end[base + used] = end
            areas[largest] = _area(_round(boxes, tree.order, first, middle))
            areas[used] = _area(_round(boxes, tree.order, middle, end))

        for slot in range(base, base + width):
            tree.child[slot] = NONE
            if tree.end[slot] - tree.first[slot] > leaf_size:
                tree.child[slot] = nodes
                tree.first[nodes * width] = tree.first[slot]
                tree.end[nodes * width] = tree.end[slot]
                nodes += 1

    return nodes * width


@step
def _split(
    boxes: Floats,
    order: Indices,
    first: int,
    end: int,
    leaf_size: int,
    bins: Floats,
    tallies: Floats,
) -> int:
    """Reorder a run into two halves, and return where the second starts."""
    counts = tallies[0]
    costs_above = tallies[1]
    best_cost = np.inf
    best_axis = NONE
    best_edge = 0.0

    for axis in range(3):
        least = _FAR
        most = -_FAR
        for row in range(first, end):
            place = boxes[order[row], axis] + boxes[order[row], 3 + axis]
            least = min(least, place)
            most = max(most, place)
        if most - least < 1e-3:
            continue

        size = (most - least) / _BINS
        for each in range(_BINS):
            counts[each] = 0
            _put(bins, each, _empty())
        for row in range(first, end):
            place = boxes[order[row], axis] + boxes[order[row], 3 + axis]
            each = min(int((place - least) / size), _BINS - 1)
            counts[each] += 1
            _put(bins, each, _joined(_box_at(bins, each), _box_at(boxes, wide(order[row]))))

        box = _empty()
        count = 0.0
        for each in range(_BINS - 1, 0, -1):
            box = _joined(box, _box_at(bins, each))
            count += counts[each]
            costs_above[each] = _area(box) * np.ceil(count / leaf_size)

        box = _empty()
        count = 0.0
        for each in range(_BINS - 1):
            box = _joined(box, _box_at(bins, each))
            count += counts[each]
            cost = _area(box) * np.ceil(count / leaf_size) + costs_above[each + 1]
            if cost < best_cost:
                best_cost = cost
                best_axis = axis
                best_edge = least + (each + 1) * size

    middle = first
    if best_axis != NONE:
        for row in range(first, end):
            if boxes[order[row], best_axis] + boxes[order[row], 3 + best_axis] < best_edge:
                order[row], order[middle] = order[middle], order[row]
                middle += 1

    # Boxes that share a centre are simply halved.
    return middle if first < middle < end else (first + end) // 2


@step
def _round(boxes: Floats, order: Indices, first: int, end: int) -> Box:
    box = _empty()
    for row in range(first, end):
        box = _joined(box, _box_at(boxes, wide(order[row])))
    return box


@step
def _empty() -> Box:
    return _FAR, _FAR, _FAR, -_FAR, -_FAR, -_FAR


@step
def _box_at(boxes: Floats, row: int) -> Box:
    return boxes[row, 0], boxes[row, 1], boxes[row, 2], boxes[row, 3], boxes[row, 4], boxes[row, 5]


@step
def _put(boxes: Floats, row: int, box: Box) -> None:
    for column in range(6):
        boxes[row, column] = box[column]


@step
def _joined(a: Box, b: Box) -> Box:
    low = min(a[0], b[0]), min(a[1], b[1]), min(a[2], b[2])
    return low[0], low[1], low[2], max(a[3], b[3]), max(a[4], b[4]), max(a[5], b[5])


@step
def _area(box: Box) -> float:
    """Return half of a box's surface."""
    x = box[3] - box[0]
    y = box[4] - box[1]
    z = box[5] - box[2]
    return x * y + y * z + z * x
