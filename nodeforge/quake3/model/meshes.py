"""Triangles that come from elsewhere than a brush's faces: from models, decals and the sky room."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Bytes, Floats, Indices, concatenate, starts_of

# Where a lit mesh has two more columns of `texture`, for its place in the image of its light.
IMAGE_COLUMNS = slice(0, 2)
LIGHT_COLUMNS = slice(2, 4)


class Vertices(NamedTuple):
    point: Floats  # in the space of the model that draws it
    normal: Floats
    texture: Floats  # s and t, in repeats of the image
    colour: Bytes  # red, green, blue and alpha


class Triangles(NamedTuple):
    corners: Indices  # three rows of `Vertices`, clockwise from the front
    shader: Indices
    entity: Indices  # that placed it, and whose keys say how it is lit
    model: Indices  # the world, or a submodel


class Meshes(NamedTuple):
    vertices: Vertices
    triangles: Triangles


def no_meshes() -> Meshes:
    vertices = Vertices(
        point=np.zeros((0, 3)),
        normal=np.zeros((0, 3)),
        texture=np.zeros((0, 2)),
        colour=np.zeros((0, 4), np.uint8),
    )
    return Meshes(vertices, Triangles(np.zeros((0, 3), np.int32), *np.zeros((3, 0), np.int32)))


def join_meshes(parts: Sequence[Meshes]) -> Meshes:
    """Put meshes end to end, with their corners numbered afresh."""
    parts = [no_meshes(), *parts]
    firsts = starts_of(np.array([len(part.vertices.point) for part in parts]))

    triangles = [
        part.triangles._replace(corners=part.triangles.corners + first)
        for part, first in zip(parts, firsts[:-1], strict=True)
    ]
    return Meshes(concatenate([part.vertices for part in parts]), concatenate(triangles))
