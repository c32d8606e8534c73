"""What the engine draws: the lumps of surfaces, vertices and indices, and each leaf's share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import (
    NONE,
    Floats,
    Indices,
    concatenate,
    owners_of,
    runs,
    starts_of,
    take,
)
from nodeforge.quake3.bsp.boxes import boxes
from nodeforge.quake3.bsp.filtering import LeafItems, filter_bodies, filter_windings
from nodeforge.quake3.bsp.score import ON_PLANE
from nodeforge.quake3.bsp.world import World
from nodeforge.quake3.formats import ibsp
from nodeforge.quake3.formats.ibsp import Lump, lump
from nodeforge.quake3.model.flags import GLOBAL_TEXTURE, MAX_SURFACE_VERTICES, NO_DRAW
from nodeforge.quake3.model.meshes import Meshes
from nodeforge.quake3.model.polygons import Polygons, join, pick
from nodeforge.quake3.model.vectors import dots
from nodeforge.quake3.pipeline.entities import WORLD
from nodeforge.quake3.pipeline.geometry import TEXTURE_OFFSET, Geometry
from nodeforge.quake3.pipeline.structure import has_trait
from nodeforge.quake3.surfaces.fans import Fans, make_fans
from nodeforge.quake3.surfaces.patches import lod_boxes, longest_curves, patch_normals, patch_tiles
from nodeforge.quake3.surfaces.tjunc import fix_tjunctions

# The engine shows a vertex colour of 64 as full brightness. A slant tells walls apart.
_MEAN_SHADE = 50
_SLANT = np.array([5.0, 2.5, 12.0])

# A colour as one little-endian word: red, green, blue and alpha.
_GREY = 0x010101
_OPAQUE = 0xFF000000

_NEARLY_WHOLE = 0.01  # a texture coordinate this little short of a repeat has reached it
_FIRST = 0  # the column of a span that says where it starts


class Surfaces(NamedTuple):
    """Model after model."""

    records: Lump
    vertices: Lump
    indices: Lump
    model: Indices
    entity: Indices  # of the .map, whose keys say how it is lit
    box: Floats
    curve: Floats  # the length of a patch's longest
    leaves: LeafItems


def make_surfaces(geometry: Geometry, world: World, meshes: Meshes) -> Surfaces:
    """Return the surfaces of all the faces that are drawn, of the meshes and of the patches."""
    parts = [_of_faces(geometry, world), _of_meshes(world, meshes), _of_patches(geometry, world)]
    return join_surfaces(parts)


def join_surfaces(parts: Sequence[Surfaces]) -> Surfaces:
    """Put tables of surfaces together, with each model's as one run, as the file stores them."""
    sizes = np.array([[len(part.model), len(part.vertices), len(part.indices)] for part in parts])
    first_surface, first_vertex, first_index = (np.cumsum(sizes, axis=0) - sizes).T
    surface_counts = sizes[:, 0]

    records = np.concatenate([part.records for part in parts])
    records["vertices"][:, _FIRST] += np.repeat(first_vertex, surface_counts)
    records["indices"][:, _FIRST] += np.repeat(first_index, surface_counts)

    leaves = concatenate([part.leaves for part in parts])
    listed = leaves.item + np.repeat(first_surface, [len(part.leaves.item) for part in parts])

    model = np.concatenate([part.model for part in parts])
    order = np.argsort(model, kind="stable")
    new_row = np.argsort(order).astype(np.int32)

    return Surfaces(
        records=records[order],
        vertices=np.concatenate([part.vertices for part in parts]),
        indices=np.concatenate([part.indices for part in parts]),
        model=model[order],
        entity=np.concatenate([part.entity for part in parts])[order],
        box=np.concatenate([part.box for part in parts])[order],
        curve=np.concatenate([part.curve for part in parts])[order],
        leaves=LeafItems(new_row[listed], leaves.leaf),
    )


def _of_meshes(world: World, meshes: Meshes) -> Surfaces:
    """Return a triangle soup for each run of triangles that are alike, or several if it is long."""
    vertices, triangles = meshes
    batch = np.arange(len(triangles.shader)) // (MAX_SURFACE_VERTICES // 3)
    keys = np.column_stack([triangles.shader, triangles.entity, triangles.model, batch])
    firsts = np.flatnonzero(np.diff(keys, axis=0, prepend=NONE).any(axis=1))
    starts = 3 * np.append(firsts, len(batch)).astype(np.int32)

    corners = take(vertices, triangles.corners.ravel())
    records = lump(
        "surfaces",
        len(firsts),
        shader=triangles.shader[firsts],
        fog=NONE,
        type=ibsp.SOUP,
        vertices=spans(starts),
        indices=spans(starts),
        lightmap=ibsp.VERTEX_LIT,
    )

    shapes = Polygons(corners.point, starts)
    model = triangles.model[firsts]
    reached = filter_bodies(world.tree.space, shapes, world.tree.boxes)
    return Surfaces(
        records=records,
        vertices=_vertices(corners.point, corners.texture, corners.normal),
        indices=(np.arange(starts[-1]) - starts[owners_of(starts)]).astype(np.int32),
        model=model,
        entity=triangles.entity[firsts],
        box=boxes(shapes),
        curve=np.zeros(len(firsts)),
        leaves=take(reached, model[reached.item] == WORLD),
    )


def spans(starts: Indices) -> Indices:
    """Return runs as the file stores them: a first row and a count."""
    return np.column_stack([starts[:-1], np.diff(starts)])


def _vertices(points: Floats, texture: Floats, normals: Floats) -> Lump:
    """Return vertex records, each with a grey that depends on the way it faces."""
    shade = (_MEAN_SHADE + dots(normals, _SLANT)).astype("<u4")
    colour = ((shade * _GREY) | _OPAQUE).astype("<u4")

    vertices = lump("vertices", len(points), point=points, texture=texture, normal=normals)
    vertices["colour"] = colour.view(np.uint8).reshape(-1, 4)
    return vertices


def _drawn_faces(geometry: Geometry, world: World) -> tuple[Polygons, Indices, Indices]:
    """Return the windings to draw, with the face and the model of each. The world's come first."""
    drawn = (geometry.shaders.surface[geometry.face_shaders] & NO_DRAW) == 0
    models = geometry.brush_models[owners_of(geometry.brushes.starts)]

    # The world shows only its visible hulls. A submodel may be seen from any side.
    hull_is_drawn = drawn[world.hulls.source]
    submodel_faces = np.flatnonzero(drawn & (models > WORLD))

    faces = np.append(world.hulls.source[hull_is_drawn], submodel_faces)
    of_world = pick(world.hulls.polygons, hull_is_drawn)
    of_submodels = pick(geometry.brushes.faces, submodel_faces)
    return join(of_world, of_submodels), faces, models[faces]


def _of_faces(geometry: Geometry, world: World) -> Surfaces:
    """Return a surface for each fan of triangles that the drawn faces make."""
    windings, faces, models = _drawn_faces(geometry, world)
    mended, gained = fix_tjunctions(windings, models)
    fans = make_fans(mended, centred=gained > 0)

    count = len(fans.polygon)
    face = faces[fans.polygon]
    normals = geometry.planes.planes.normal[geometry.brushes.plane[face]]
    side = geometry.brushes.side[face]
    triangles = np.diff(fans.starts) - 2
    records = lump(
        "surfaces",
        count,
        shader=geometry.face_shaders[face],
        fog=NONE,
        type=ibsp.PLANAR,
        vertices=spans(fans.starts),
        indices=spans(starts_of(3 * triangles)),
        lightmap=ibsp.VERTEX_LIT,
        normal=normals,
    )

    shapes = Polygons(fans.points, fans.starts)
    texture = _texture_coordinates(geometry, face, shapes)
    vertex_normals = normals.take(owners_of(fans.starts), axis=0)

    # Only the world's surfaces are listed in leaves. They come first, so their rows hold.
    in_world = np.flatnonzero(models == WORLD)
    planes = geometry.brushes.plane[faces[in_world]]
    leaves = _leaves_of_fans(world, pick(windings, in_world), planes, fans)

    return Surfaces(
        records=records,
        vertices=_vertices(fans.points, texture, vertex_normals),
        indices=fans.indices,
        model=models[fans.polygon],
        entity=geometry.source.brushes.entity[geometry.source.sides.brush[side]],
        box=boxes(shapes),
        curve=np.zeros(count),
        leaves=leaves,
    )


def _leaves_of_fans(world: World, windings: Polygons, planes: Indices, fans: Fans) -> LeafItems:
    """List all of a winding's fans in every leaf that the winding touches."""
    pieces = filter_windings(world.tree.space, windings, planes, ON_PLANE)

    first_fan = starts_of(np.bincount(fans.polygon, minlength=len(planes)))
    counts = np.diff(first_fan)[pieces.source]
    listed = runs(first_fan[pieces.source], counts).astype(np.int32)
    return LeafItems(listed, np.repeat(pieces.owner, counts))


def _texture_coordinates(geometry: Geometry, faces: Indices, shapes: Polygons) -> Floats:
    """Return s and t, in repeats of the image, for each point of shapes that lie on `faces`."""
    sides = geometry.source.sides
    shaders = geometry.shaders
    side = geometry.brushes.side[faces]
    shader = geometry.face_shaders[faces]

    sizes = np.where(sides.in_pixels[side, None], shaders.size[shader], 1)
    matrix = sides.texture[side] / sizes[..., None]

    # A shader's own projection replaces the side's.
    projected = shaders.projection[shader].any(axis=(1, 2))
    matrix[projected] = shaders.projection[shader[projected]]

    owner = owners_of(shapes.starts)
    by_point = matrix.take(owner, axis=0)
    texture: Floats = dots(by_point, shapes.points[:, None]) + by_point[..., TEXTURE_OFFSET]

    # Take off whole repeats, so that an image that is clamped still shows.
    if len(faces):
        least = np.minimum.reduceat(texture, shapes.starts[:-1])
        repeats = np.floor(least + _NEARLY_WHOLE)
        repeats[has_trait(shaders.traits[shader], GLOBAL_TEXTURE)] = 0
        texture -= repeats.take(owner, axis=0)

    return texture


def _of_patches(geometry: Geometry, world: World) -> Surfaces:
    """Return a surface for each patch.

    The engine collides with patches through the leaves' lists, so those not drawn are kept too.
    """
    patches = geometry.source.patches
    model = geometry.model_of[patches.owners.entity]
    records = lump(
        "surfaces",
        len(patches.shader),
        shader=patches.shader,
        fog=NONE,
        type=ibsp.PATCH,
        vertices=spans(patches.starts),
        lightmap=ibsp.VERTEX_LIT,
        box=lod_boxes(patches),
        grid=np.column_stack([patches.width, patches.height]),
    )

    # A patch of the world is in each leaf that one of its tiles may reach.
    patch_of_tile, tiles = patch_tiles(patches)
    in_world = model[patch_of_tile] == WORLD
    reached = filter_bodies(world.tree.space, pick(tiles, in_world), world.tree.boxes)
    listed = patch_of_tile[in_world][reached.item]

    return Surfaces(
        records=records,
        vertices=_vertices(patches.points, patches.texture, patch_normals(patches)),
        indices=np.zeros(0, np.int32),
        model=model,
        entity=patches.owners.entity,
        box=boxes(Polygons(patches.points, patches.starts)),
        curve=longest_curves(patches),
        leaves=LeafItems(listed, reached.leaf),
    )
