"""What the world's tree is grown from: its structural brushes, its block size and its entities."""

import math

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, Wide, owners_of
from nodeforge.errors import MapError
from nodeforge.quake3.bsp.solids import Solids
from nodeforge.quake3.bsp.tree import MAX_BLOCKS, block_lines
from nodeforge.quake3.bsp.world import Structure, bounds_of
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.source import Entity, value_of
from nodeforge.quake3.pipeline.scene import Scene

_BLOCK_SIZE, _PRIORITY = 1024, 1000


def structure_of(scene: Scene, warnings: list[str]) -> tuple[Structure, Wide]:
    """Also return the traits of each structural face, and none for the others."""
    count = int((scene.solid_models == 0).sum())
    solids, traits = scene.solids.pick(np.arange(count)), scene.traits[:count]
    detail = traits & (flags.DETAIL | flags.TRANSLUCENT) != 0
    structural = ~detail | (traits & flags.STRUCTURAL != 0)
    opaque = structural & (traits & flags.TRANSLUCENT == 0)
    if not opaque.any():
        raise MapError("it has no structural brushes. Enclose it in some that are not detail.")
    brush = owners_of(solids.starts)
    marks = scene.shaders.traits[scene.face_shaders[: len(brush)]] * structural[brush]
    splits = opaque[brush] | structural[brush] & (marks & flags.SKIP == 0)  # a seal needs them all
    early, late = marks & flags.HINT != 0, marks & (flags.AREAPORTAL | flags.ANTIPORTAL) != 0
    priority = _PRIORITY * (early.astype(np.int32) - late)
    block_size = _block_size(scene.entities[0], solids, warnings)
    return Structure(solids, opaque, splits, priority, block_size), marks


def flood_origins(scene: Scene) -> tuple[Indices, Floats]:
    """Return the point entities and their places. One with brushes may be parked outside."""
    found = {
        index: numbers
        for index in np.flatnonzero(scene.model_of == NONE).tolist()
        if len(numbers := _numbers(scene.entities[index], "origin")) == 3
    }
    origins, far = np.array(list(found.values())).reshape(-1, 3), 2 * flags.MAX_COORDINATE
    return np.array(list(found), np.int32), origins.clip(-far, far)


def _numbers(entity: Entity, key: str) -> list[float]:
    """Return none unless they are all numbers."""
    try:
        numbers = [float(word) for word in value_of(entity, key).split()]
    except ValueError:
        return []
    return numbers if all(map(math.isfinite, numbers)) else []


def _block_size(world: Entity, solids: Solids, warnings: list[str]) -> Floats:
    key = next((k for k in ("_blocksize", "blocksize", "chopsize") if value_of(world, k)), "")
    numbers = _numbers(world, key) if key else [_BLOCK_SIZE]
    if not numbers:
        raise MapError(f"worldspawn's {key} is not a number. Give it one, or three, or 0 for none.")
    asked: Floats = np.floor(np.array(numbers[:3] if len(numbers) >= 3 else numbers[:1] * 3, float))
    asked = asked.clip(0, 4 * flags.MAX_COORDINATE)
    sizes, box = asked, bounds_of(solids.faces.points)
    while (block_lines(box, sizes)[1] + 1).prod() > MAX_BLOCKS:  # the world is finite
        sizes = sizes * 2
    if (sizes != asked).any():
        warnings.append(
            f"the block size is raised to {sizes.max():.0f}, to make at most {MAX_BLOCKS:,} blocks."
        )
    return sizes
