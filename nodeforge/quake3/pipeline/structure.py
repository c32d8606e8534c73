"""What the world's tree is grown from, and what it comes to."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Floats, Indices, Wide, owners_of
from nodeforge.errors import MapError
from nodeforge.quake3.bsp.blocks import MAX_BLOCKS, block_lines
from nodeforge.quake3.bsp.boxes import bounds_of
from nodeforge.quake3.bsp.brushes import Brushes
from nodeforge.quake3.bsp.pieces import Pieces
from nodeforge.quake3.bsp.portals import PortalTree
from nodeforge.quake3.bsp.score import Faces
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.messages import message
from nodeforge.quake3.model.polygons import pick
from nodeforge.quake3.model.source import Entity, value_of
from nodeforge.quake3.pipeline.entities import WORLDSPAWN, numbers_of
from nodeforge.quake3.pipeline.geometry import Geometry
from nodeforge.reports import Message

_BLOCK_SIZE = 1024  # smaller blocks cull more finely, and make more leaves and portals
_BLOCK_SIZE_KEYS = ("_blocksize", "blocksize", "chopsize")  # the first that is set counts
_PRIORITY = 1000  # worth 200 faces in a plane's score, so it all but decides the choice


class Structure(NamedTuple):
    """The world's brushes, and what each does to the tree."""

    brushes: Brushes
    opaque: Flags  # by brush: it seals the map, and a leaf inside it is solid
    splits: Flags  # by face: its plane may become a node
    priority: Indices  # by face: added to its plane's score
    traits: Wide  # by face: its shader's, or none if its brush is detail
    block_size: Floats  # by axis


class World(NamedTuple):
    """The finished tree."""

    tree: PortalTree
    open: Flags  # by leaf: it is inside the map, and not solid
    hulls: Pieces  # the visible hull of each face that has one


def structural_faces(structure: Structure) -> Faces:
    """Return every face that may split space, whole."""
    rows = np.flatnonzero(structure.splits)
    windings = pick(structure.brushes.faces, rows)
    return Faces(windings, structure.brushes.plane[rows], structure.priority[rows])


def visible_faces(structure: Structure, hulls: Pieces) -> Faces:
    """Return the visible hulls of the faces that may split space."""
    splits = structure.splits[hulls.source]
    rows = hulls.source[splits]
    windings = pick(hulls.polygons, splits)
    return Faces(windings, structure.brushes.plane[rows], structure.priority[rows])


def find_structure(geometry: Geometry, warnings: list[Message]) -> Structure:
    """Decide what each brush and face of the world does to the tree."""
    count = geometry.world_brush_count
    brushes = geometry.brushes.pick(np.arange(count))
    brush_traits = geometry.traits[:count]

    # Translucent implies detail, unless the brush also says that it is structural.
    translucent = has_trait(brush_traits, flags.TRANSLUCENT)
    detail = has_trait(brush_traits, flags.DETAIL) | translucent
    structural = ~detail | has_trait(brush_traits, flags.STRUCTURAL)
    opaque = structural & ~translucent
    if not opaque.any():
        raise MapError(
            "it has no structural brushes. Enclose it in some that are not detail.", "no-structure"
        )

    brush = owners_of(brushes.starts)
    face_shaders = geometry.face_shaders[: len(brush)]
    traits = np.where(structural[brush], geometry.shaders.traits[face_shaders], 0)

    # A skip face splits nothing, unless its brush is opaque: a seal needs all its faces.
    skip = has_trait(traits, flags.SKIP)
    splits = opaque[brush] | (structural[brush] & ~skip)

    # Hints split first, as their author meant. Areaportals and antiportals split last, so that
    # their planes cut little but the gap that they close.
    early = has_trait(traits, flags.HINT)
    late = has_trait(traits, flags.AREAPORTAL | flags.ANTIPORTAL)
    priority = _PRIORITY * (early.astype(np.int32) - late)

    block_size = _block_size(geometry.entities[WORLDSPAWN], brushes, warnings)
    return Structure(brushes, opaque, splits, priority, traits, block_size)


def has_trait(traits: Wide, bits: int) -> Flags:
    """Tell which rows have any of the bits."""
    found: Flags = (traits & bits) != 0
    return found


def _block_size(worldspawn: Entity, brushes: Brushes, warnings: list[Message]) -> Floats:
    """Return the size of a block on each axis, doubled until the blocks are few enough."""
    asked = _asked_block_size(worldspawn)
    box = bounds_of(brushes.faces.points)

    sizes = asked
    while _count_blocks(box, sizes) > MAX_BLOCKS:  # the world is finite
        sizes = sizes * 2

    if (sizes != asked).any():
        warnings.append(message("blocks-enlarged", size=sizes.max(), most=MAX_BLOCKS))
    return sizes


def _count_blocks(box: Floats, sizes: Floats) -> float:
    _, lines = block_lines(box, sizes)
    return float((lines + 1).prod())


def _asked_block_size(worldspawn: Entity) -> Floats:
    """Read the block size, which is one number for all the axes or one for each."""
    keys = [key for key in _BLOCK_SIZE_KEYS if value_of(worldspawn, key)]
    if not keys:
        return np.full(3, _BLOCK_SIZE, float)

    key = keys[0]
    numbers = numbers_of(worldspawn, key)
    if not numbers:
        raise MapError(
            f"worldspawn's {key} is not a number. Give it one, or three, or 0 for none.",
            "bad-block-size",
            key=key,
        )
    if len(numbers) < 3:
        numbers = [numbers[0]] * 3

    sizes: Floats = np.floor(np.array(numbers[:3], float))
    return sizes.clip(0, 4 * flags.MAX_COORDINATE)
