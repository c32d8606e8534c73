"""The extra surfaces that shaders ask for with q3map_cloneShader and q3map_backShader."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices, concatenate, take
from nodeforge.quake3.model.flags import INVERT
from nodeforge.quake3.model.source import Shaders
from nodeforge.quake3.pipeline.structure import has_trait


class Copies(NamedTuple):
    """One row for each time that a triangle or a patch is drawn."""

    original: Indices
    shader: Indices
    turned: Flags  # it faces the other way


def with_copies(shaders: Shaders, shader: Indices) -> Copies:
    """Return the originals, whose shaders are given, and then their clones and their backs.

    A clone may have a clone and a back of its own, but a back has neither.
    """
    fronts = [_copies(shaders, np.arange(len(shader), dtype=np.int32), shader)]

    chain_length = _chain_lengths(shaders.clone)[shader]
    for depth in range(1, chain_length.max(initial=0)):
        cloned = take(fronts[-1], chain_length[fronts[-1].original] > depth)
        fronts.append(_copies(shaders, cloned.original, shaders.clone[cloned.shader]))

    front = concatenate(fronts)
    backed = take(front, shaders.back[front.shader] != NONE)
    backs = Copies(backed.original, shaders.back[backed.shader], np.ones_like(backed.turned))
    return concatenate([front, backs])


def _copies(shaders: Shaders, original: Indices, shader: Indices) -> Copies:
    return Copies(original, shader, has_trait(shaders.traits, INVERT)[shader])


def _chain_lengths(clone: Indices) -> Indices:
    """Count each shader and its clones. A chain that comes round to a shader again ends there."""
    lengths = np.ones(len(clone), np.int32)
    for first in np.flatnonzero(clone != NONE).tolist():
        chain = {first}
        shader = int(clone[first])
        while shader != NONE and shader not in chain:
            chain.add(shader)
            shader = int(clone[shader])
        lengths[first] = len(chain)
    return lengths
