"""What the engine draws: the lumps of surfaces, vertices and indices, and each leaf's share."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, concatenate, owners_of, runs, starts_of
from nodeforge.quake3.bsp.descend import Pairs, sift, spread
from nodeforge.quake3.bsp.score import ON_PLANE
from nodeforge.quake3.bsp.solids import boxes
from nodeforge.quake3.bsp.world import World
from nodeforge.quake3.formats import ibsp
from nodeforge.quake3.formats.ibsp import Lump, lump
from nodeforge.quake3.model.flags import GLOBAL_TEXTURE, NO_DRAW
from nodeforge.quake3.model.polygons import Polygons, join, pick
from nodeforge.quake3.model.vectors import dots
from nodeforge.quake3.pipeline.scene import Scene
from nodeforge.quake3.surfaces.fans import Fans, make_fans
from nodeforge.quake3.surfaces.patches import (
    detail_boxes,
    longest_curves,
    patch_normals,
    patch_tiles,
)
from nodeforge.quake3.surfaces.seams import mend_seams

# The engine shows a vertex colour of 64 as full brightness. A slant tells walls apart.
_MEAN_SHADE, _SLANT = 50, np.array([5.0, 2.5, 12.0])


class Surfaces(NamedTuple):
    """Model after model."""

    records: Lump
    vertices: Lump
    indices: Lump
    model: Indices
    box: Floats
    curve: Floats  # the length of a patch's longest
    leaves: Pairs


def make_surfaces(scene: Scene, world: World) -> Surfaces:
    flat, curved = _of_faces(scene, world), _of_patches(scene, world)
    curved.records["vertices"][:, 0] += len(flat.vertices)
    leaves = concatenate(
        [flat.leaves, curved.leaves._replace(item=curved.leaves.item + len(flat.model))]
    )
    model = np.append(flat.model, curved.model)
    order = np.argsort(model, kind="stable")
    return Surfaces(
        np.concatenate([flat.records, curved.records])[order],
        np.concatenate([flat.vertices, curved.vertices]),
        flat.indices,
        model[order],
        np.concatenate([flat.box, curved.box])[order],
        np.append(flat.curve, curved.curve)[order],
        leaves._replace(item=np.argsort(order).astype(np.int32)[leaves.item]),
    )


def spans(starts: Indices) -> Indices:
    return np.column_stack([starts[:-1], np.diff(starts)])


def _vertices(points: Floats, texture: Floats, normals: Floats) -> Lump:
    vertices = lump("vertices", len(points), point=points, texture=texture, normal=normals)
    grey = (_MEAN_SHADE + dots(normals, _SLANT)).astype("<u4")
    vertices["colour"] = (grey * 0x010101 | 0xFF000000).astype("<u4").view(np.uint8).reshape(-1, 4)
    return vertices


def _drawn_faces(scene: Scene, world: World) -> tuple[Polygons, Indices, Indices]:
    """Return the polygons, their faces and their models. A submodel may be seen from any side."""
    drawn = scene.shaders.surface[scene.face_shaders] & NO_DRAW == 0
    models = scene.solid_models[owners_of(scene.solids.starts)]
    seen, moving = drawn[world.exposed.source], np.flatnonzero(drawn & (models > 0))
    faces = np.append(world.exposed.source[seen], moving)
    polygons = join(pick(world.exposed.polygons, seen), pick(scene.solids.faces, moving))
    return polygons, faces, models[faces]


def _of_faces(scene: Scene, world: World) -> Surfaces:
    polygons, faces, models = _drawn_faces(scene, world)
    mended, gained = mend_seams(polygons, models)
    fans = make_fans(mended, gained > 0)
    face, fan, count = faces[fans.polygon], owners_of(fans.starts), len(fans.polygon)
    normals = scene.planes.planes.normal[scene.solids.plane[face]]
    records = lump(
        "surfaces",
        count,
        shader=scene.face_shaders[face],
        fog=NONE,
        type=ibsp.PLANAR,
        vertices=spans(fans.starts),
        indices=spans(starts_of(3 * (np.diff(fans.starts) - 2))),
        lightmap=ibsp.VERTEX_LIT,
        normal=normals,
    )
    shapes = Polygons(fans.points, fans.starts)
    vertices = _vertices(fans.points, _texture(scene, face, shapes), normals.take(fan, axis=0))
    fixed = np.flatnonzero(models == 0)  # these come first
    leaves = _leaves(world, pick(polygons, fixed), scene.solids.plane[faces[fixed]], fans)
    model, curves = models[fans.polygon], np.zeros(count)
    return Surfaces(records, vertices, fans.indices, model, boxes(shapes), curves, leaves)


def _leaves(world: World, polygons: Polygons, planes: Indices, fans: Fans) -> Pairs:
    """Each of a polygon's fans is listed in every leaf that the polygon touches."""
    pieces = sift(world.cells.space, polygons, planes, ON_PLANE)
    firsts = starts_of(np.bincount(fans.polygon, minlength=len(planes)))
    counts = np.diff(firsts)[pieces.source]
    listed = runs(firsts[pieces.source], counts).astype(np.int32)
    return Pairs(listed, np.repeat(pieces.leaf, counts))


def _texture(scene: Scene, faces: Indices, shapes: Polygons) -> Floats:
    """Whole repeats are taken off, so that an image that is clamped still shows."""
    sides, side, shader = scene.source.sides, scene.solids.side[faces], scene.face_shaders[faces]
    sizes = np.where(sides.in_pixels[side, None], scene.shaders.size[shader], 1)
    matrix = sides.texture[side] / sizes[..., None]
    projected, owner = scene.shaders.projection[shader].any(axis=(1, 2)), owners_of(shapes.starts)
    matrix[projected] = scene.shaders.projection[shader[projected]]
    each = matrix.take(owner, axis=0)
    texture: Floats = dots(each, shapes.points[:, None]) + each[..., 3]
    if len(faces):
        repeats = np.floor(np.minimum.reduceat(texture, shapes.starts[:-1]) + 0.01)
        repeats[scene.shaders.traits[shader] & GLOBAL_TEXTURE != 0] = 0
        texture -= repeats.take(owner, axis=0)
    return texture


def _of_patches(scene: Scene, world: World) -> Surfaces:
    """The engine collides with patches through these lists, so those not drawn are kept too."""
    patches = scene.source.patches
    records = lump(
        "surfaces",
        len(patches.shader),
        shader=patches.shader,
        fog=NONE,
        type=ibsp.PATCH,
        vertices=spans(patches.starts),
        lightmap=ibsp.VERTEX_LIT,
        box=detail_boxes(patches),
        grid=np.column_stack([patches.width, patches.height]),
    )
    model, (owner, tiles) = scene.model_of[patches.owners.entity], patch_tiles(patches)
    fixed = model[owner] == 0
    pairs = spread(world.cells.space, pick(tiles, fixed), world.cells.boxes)
    return Surfaces(
        records,
        _vertices(patches.points, patches.texture, patch_normals(patches)),
        np.zeros(0, np.int32),
        model,
        boxes(Polygons(patches.points, patches.starts)),
        longest_curves(patches),
        pairs._replace(item=owner[fixed][pairs.item]),
    )
