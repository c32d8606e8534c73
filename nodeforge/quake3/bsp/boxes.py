"""Bounding boxes. A box is two rows of x, y and z: its least corner and its greatest."""

import numpy as np

from nodeforge.core.arrays import Floats, Indices
from nodeforge.core.jit import kernel, step
from nodeforge.quake3.model.polygons import Polygons
from nodeforge.quake3.model.space import Nodes
from nodeforge.quake3.model.vectors import Plane

LOW = 0
HIGH = 1

_NEAR = 1  # boxes this close overlap: more lists a brush in extra leaves, less risks missing one


def bounds_of(points: Floats) -> Floats:
    """Return the one box round all the points."""
    # numpy reduces one column at a time much faster than three side by side.
    ranges = [(column.min(), column.max()) for column in points.T]
    return np.array(ranges).T


def boxes(shapes: Polygons) -> Floats:
    """Return the box round each run of points. That of an empty run is infinite and inside out."""
    out = np.empty((len(shapes.starts) - 1, 2, 3))
    _boxes(shapes, out)
    return out


def leaf_boxes(front: Indices, back: Indices, portal_boxes: Floats, leaves: int) -> Floats:
    """Return the box round each leaf's portals, given the leaves on both sides of each."""
    out = np.empty((leaves, 2, 3))
    _leaf_boxes(front, back, portal_boxes, out)
    return out


def node_boxes(nodes: Nodes, of_leaves: Floats) -> Floats:
    """Return the box round all the leaves under each node."""
    out = np.empty((len(nodes.plane), 2, 3))
    _node_boxes(nodes, of_leaves, out)
    return out


@step
def box_reach(box: Floats, plane: Plane) -> tuple[float, float]:
    """Return the least and the greatest height of a box above a plane."""
    low = -plane.distance
    high = -plane.distance
    for axis in range(3):
        at_low = box[LOW, axis] * plane.normal[axis]
        at_high = box[HIGH, axis] * plane.normal[axis]
        low += min(at_low, at_high)
        high += max(at_low, at_high)
    return low, high


@step
def boxes_overlap(one: Floats, other: Floats) -> bool:
    """Tell whether two boxes overlap, or nearly do."""
    for axis in range(3):
        if one[LOW, axis] > other[HIGH, axis] + _NEAR:
            return False
        if other[LOW, axis] > one[HIGH, axis] + _NEAR:
            return False
    return True


@kernel
def _boxes(shapes: Polygons, out: Floats) -> None:
    for row in range(len(out)):
        for axis in range(3):
            low = np.inf
            high = -np.inf
            for corner in range(shapes.starts[row], shapes.starts[row + 1]):
                value = shapes.points[corner, axis]
                low = min(low, value)
                high = max(high, value)

            out[row, LOW, axis] = low
            out[row, HIGH, axis] = high


@kernel
def _leaf_boxes(front: Indices, back: Indices, portal_boxes: Floats, out: Floats) -> None:
    out[:, LOW] = np.inf
    out[:, HIGH] = -np.inf

    for portal in range(len(front)):
        for leaf in (front[portal], back[portal]):
            for axis in range(3):
                out[leaf, LOW, axis] = min(out[leaf, LOW, axis], portal_boxes[portal, LOW, axis])
                out[leaf, HIGH, axis] = max(out[leaf, HIGH, axis], portal_boxes[portal, HIGH, axis])


@kernel
def _node_boxes(nodes: Nodes, of_leaves: Floats, out: Floats) -> None:
    # Children come after their parents, so going backwards finishes them first.
    for node in range(len(out) - 1, -1, -1):
        front = nodes.front[node]
        back = nodes.back[node]
        front_box = out[front] if front >= 0 else of_leaves[~front]
        back_box = out[back] if back >= 0 else of_leaves[~back]

        for axis in range(3):
            out[node, LOW, axis] = min(front_box[LOW, axis], back_box[LOW, axis])
            out[node, HIGH, axis] = max(front_box[HIGH, axis], back_box[HIGH, axis])
