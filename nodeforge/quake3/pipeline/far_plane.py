"""The far plane: the distance beyond which a foggy map asks that nothing be drawn."""

import re

import numpy as np

from nodeforge.core.arrays import NONE, Bytes, Flags, runs
from nodeforge.quake3.bsp.boxes import HIGH, LOW
from nodeforge.quake3.formats.ibsp import Ibsp, read_entities
from nodeforge.quake3.model.flags import FAR_PLANE_KEYS, PARMS
from nodeforge.quake3.model.source import Entity, value_of
from nodeforge.quake3.pipeline.entities import WORLDSPAWN

_BLOCK = 64  # clusters that are measured against all the others at once

# A letter after the number tells q3map2 to measure in a way that hides things nearer than that.
_DISTANCE = re.compile(r"\s*(\d+(\.\d*)?)")


def hide_far_clusters(bsp: Ibsp, rows: Bytes) -> None:
    """Clear the bits of the clusters whose boxes are farther apart than the map's far plane.

    A cluster with sky stays visible at any distance, or the sky would have holes.
    """
    distance = _far_distance(read_entities(bsp)[WORLDSPAWN])
    if not distance:
        return

    leaves = bsp.leaves[bsp.leaves["cluster"] != NONE]
    low = np.full((len(rows), 3), np.inf)
    high = np.full((len(rows), 3), -np.inf)
    np.minimum.at(low, leaves["cluster"], leaves["box"][:, LOW])
    np.maximum.at(high, leaves["cluster"], leaves["box"][:, HIGH])
    has_sky = _clusters_with_sky(bsp, len(rows))

    for first in range(0, len(rows), _BLOCK):
        block = slice(first, first + _BLOCK)
        gaps = np.maximum(low[block, None] - high, low - high[block, None]).clip(min=0)
        is_kept = np.linalg.norm(gaps, axis=2) <= distance
        is_kept |= has_sky | has_sky[block, None]

        kept = np.packbits(is_kept, axis=1, bitorder="little")
        rows[block, : kept.shape[1]] &= kept


def _far_distance(worldspawn: Entity) -> float:
    """Return the distance of the far plane, or 0 if there is none."""
    for key in FAR_PLANE_KEYS:
        if number := _DISTANCE.match(value_of(worldspawn, key)):
            return float(number[1])
    return 0.0


def _clusters_with_sky(bsp: Ibsp, clusters: int) -> Flags:
    is_sky = (bsp.shaders["surface"][bsp.surfaces["shader"]] & PARMS["sky"].surface) != 0
    first, count = bsp.leaves["surfaces"].T
    cluster = np.repeat(bsp.leaves["cluster"], count)
    return np.isin(np.arange(clusters), cluster[is_sky[bsp.leaf_surfaces[runs(first, count)]]])
