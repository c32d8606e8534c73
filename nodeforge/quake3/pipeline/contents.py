"""What each brush is filled with."""

import numpy as np

from nodeforge.core.arrays import Indices
from nodeforge.quake3.model import flags
from nodeforge.quake3.pipeline.geometry import Geometry

_HALF = 32  # two int32 columns are compared as one int64 key, with the first in the high half


def brush_shaders(geometry: Geometry) -> Indices:
    """Return the one shader that gives each brush its contents.

    It is a liquid's, else fog's, a player clip's, one that is not solid, or the first.
    """
    contents = geometry.shaders.contents
    preferred = [
        (contents & flags.LIQUID) != 0,
        (contents & flags.FOG) != 0,
        (contents & flags.PLAYER_CLIP) != 0,
        (contents & flags.SOLID) == 0,
    ]
    shader_rank = np.select(preferred, list(range(len(preferred))), default=len(preferred))

    face_shaders = geometry.face_shaders
    keys = (shader_rank[face_shaders] << _HALF) | np.arange(len(face_shaders))
    best = np.minimum.reduceat(keys, geometry.brushes.starts[:-1])
    face = best.astype(np.int32)  # the low half
    return face_shaders[face]
