"""How an entity's keys scale, turn and move what it places."""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats
from nodeforge.quake3.model.meshes import Vertices
from nodeforge.quake3.model.source import Entity, value_of
from nodeforge.quake3.model.vectors import dots, units
from nodeforge.quake3.pipeline.entities import Faults, numbers_of

_HUGE = 1e12  # a key's number is cut down to this, so that no product overflows


class Pose(NamedTuple):
    """How a model is placed. It is scaled first, then turned, then moved."""

    scale: Floats  # along each of the model's own axes; a negative one mirrors it
    turn: Floats  # 3 x 3
    origin: Floats


def pose_of(entity: Entity, index: int, faults: Faults) -> Pose:
    """Read a model's pose. A key with three numbers wins over its fellow with one."""
    scale = _read(entity, "modelscale_vec", 3, index, faults)
    scale = scale or 3 * _read(entity, "modelscale", 1, index, faults) or [1.0, 1.0, 1.0]
    origin = _read(entity, "origin", 3, index, faults) or [0.0, 0.0, 0.0]
    return Pose(np.array(scale), turn_of(entity, index, faults), np.array(origin))


def turn_of(entity: Entity, index: int, faults: Faults) -> Floats:
    """Return the matrix of an entity's angles, or else of its angle."""
    angles = _read(entity, "angles", 3, index, faults)
    if not angles:
        angle = _read(entity, "angle", 1, index, faults) or [0.0]
        angles = [0.0, *angle, 0.0]
    pitch, yaw, roll = angles

    # Each row is turned as a vector, so the rows end up as the model's axes.
    axes = np.eye(3)
    for axis, degrees in enumerate([roll, pitch, yaw]):
        if degrees:
            axes = turned(axes, _turn_about(axis, degrees))
    return axes.T


def turned(vectors: Floats, matrix: Floats) -> Floats:
    return dots(vectors[:, None], matrix)


def posed(vertices: Vertices, pose: Pose) -> Vertices:
    """Return a model's vertices in their place."""
    # To stay square to a stretched surface, a normal is divided by the scale.
    divisor = np.where(np.abs(pose.scale) > 1 / _HUGE, pose.scale, 1 / _HUGE)
    normal = vertices.normal / divisor * np.abs(divisor).max()

    return vertices._replace(
        point=turned(vertices.point * pose.scale, pose.turn) + pose.origin,
        normal=units(turned(normal, pose.turn)),
    )


def _read(entity: Entity, key: str, count: int, index: int, faults: Faults) -> list[float]:
    """Return a key's first `count` numbers, or none if it has too few."""
    numbers = numbers_of(entity, key)[:count]
    if len(numbers) == count:
        return [min(max(number, -_HUGE), _HUGE) for number in numbers]

    if value_of(entity, key):
        faults.add(index, "key-not-numbers", key=key, count=count)
    return []


def _turn_about(axis: int, degrees: float) -> Floats:
    """Return the matrix that turns anticlockwise about x, y or z."""
    # Rounding makes a quarter turn exact, and every processor's sine the same.
    sine = round(math.sin(math.radians(degrees)), 12)
    cosine = round(math.cos(math.radians(degrees)), 12)

    others = [(axis + 1) % 3, (axis + 2) % 3]
    matrix = np.eye(3)
    matrix[np.ix_(others, others)] = [[cosine, -sine], [sine, cosine]]
    return matrix
