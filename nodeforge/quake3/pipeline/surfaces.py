"""What the engine draws: the lumps of surfaces, vertices and indices, and each leaf's share.

Faces and meshes both come here as triangles. Those are copied as their shaders ask, and gathered
into surfaces that share vertices. Patches stay grids of control points.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import (
    NONE,
    Flags,
    Floats,
    Indices,
    owners_of,
    starts_of,
    take,
)
from nodeforge.quake3.bsp.boxes import boxes
from nodeforge.quake3.bsp.filtering import LeafItems, filter_bodies, filter_windings
from nodeforge.quake3.bsp.portals import unbounded_boxes
from nodeforge.quake3.bsp.score import ON_PLANE
from nodeforge.quake3.formats import ibsp
from nodeforge.quake3.formats.ibsp import lump
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.meshes import Meshes, Triangles, Vertices
from nodeforge.quake3.model.polygons import Polygons, facing, pick
from nodeforge.quake3.model.source import Patches, Shaders
from nodeforge.quake3.model.vectors import dots
from nodeforge.quake3.pipeline.colours import RGB, WHITE, apply_colour_mods, shade
from nodeforge.quake3.pipeline.copies import Copies, with_copies
from nodeforge.quake3.pipeline.decals import project_decals
from nodeforge.quake3.pipeline.entities import WORLD
from nodeforge.quake3.pipeline.faces import face_triangles
from nodeforge.quake3.pipeline.fog import fogs_of_boxes
from nodeforge.quake3.pipeline.geometry import Geometry
from nodeforge.quake3.pipeline.sharing import (
    rules_for_faces,
    rules_for_meshes,
    shared_corners,
    takes_lightmap,
)
from nodeforge.quake3.pipeline.skybox import with_skybox
from nodeforge.quake3.pipeline.structure import World, has_trait
from nodeforge.quake3.pipeline.surface_table import Surfaces, join_surfaces, pick_surfaces, spans
from nodeforge.quake3.surfaces.merging import Rules, merge_triangles, triangle_windings
from nodeforge.quake3.surfaces.patches import (
    lod_boxes,
    longest_curves,
    patch_normals,
    patch_tiles,
    pick_patches,
)
from nodeforge.quake3.surfaces.searches import first_alike
from nodeforge.reports import Message

_NEARLY_WHOLE = 0.01  # a texture coordinate this little short of a repeat has reached it
_PARALLEL = 1 - 1e-6  # the cosine between normals of one plane


class _Drawn(NamedTuple):
    """Triangles that are ready to be gathered into surfaces. All but the first are by triangle."""

    vertices: Vertices
    triangles: Triangles
    rules: Rules
    turned: Flags  # its corners and normals are yet to be reversed
    normal: Floats
    fog: Indices


def make_surfaces(
    geometry: Geometry, world: World, models: Meshes, decals: Patches, warnings: list[Message]
) -> Surfaces:
    """Return the surfaces of the faces that are drawn, and of the models, patches and decals."""
    parts = [_of_faces(geometry, world)]
    if len(models.triangles.shader):
        parts.append(_of_meshes(geometry, world, models))
    if len(geometry.source.patches.shader):
        parts.append(_of_patches(geometry, world))
    surfaces = join_surfaces(parts)

    projected = project_decals(decals, geometry, surfaces, warnings)
    if len(projected.triangles.shader):
        surfaces = join_surfaces([surfaces, _of_meshes(geometry, world, projected)])

    # The engine finds the world's surfaces through open leaves, so any others are of no use.
    is_found = surfaces.model != WORLD
    is_found[surfaces.leaves.item[world.open[surfaces.leaves.leaf]]] = True
    if not is_found.all():
        surfaces = pick_surfaces(surfaces, is_found)

    apply_colour_mods(geometry, surfaces)
    return with_skybox(geometry, world, surfaces, warnings)


def _of_faces(geometry: Geometry, world: World) -> Surfaces:
    """Return the surfaces that the brushes' faces make."""
    (vertices, triangles), origins = face_triangles(geometry, world)
    triangles, copies = _as_drawn(geometry, vertices, triangles)
    origins = take(origins, copies.original)

    keys = [origins.fog, copies.turned.astype(np.int32)]
    rules = rules_for_faces(geometry, triangles, origins.face, origins.plane, keys)
    normals = geometry.planes.planes.normal.take(origins.plane, axis=0)
    drawn = _Drawn(vertices, triangles, rules, copies.turned, normals, origins.fog)

    # A triangle on a node's plane goes where its face looks, since the other side may be solid.
    in_world = np.flatnonzero(triangles.model == WORLD).astype(np.int32)
    windings = triangle_windings(vertices.point, triangles.corners[in_world])
    plane = geometry.brushes.plane[origins.face[in_world]]
    pieces = filter_windings(world.tree.space, windings, plane, ON_PLANE)

    surfaces = _merged(geometry, drawn, LeafItems(in_world[pieces.source], pieces.owner))
    shade(surfaces.vertices, np.ones(len(surfaces.vertices), np.bool_))

    is_sprite = has_trait(geometry.shaders.traits, flags.AUTOSPRITE)[surfaces.records["shader"]]
    _add_fog(geometry, surfaces, uncut=is_sprite | (surfaces.model != WORLD))
    return surfaces


def _of_meshes(geometry: Geometry, world: World, meshes: Meshes) -> Surfaces:
    """Return the surfaces that meshes make."""
    vertices = meshes.vertices
    triangles, copies = _as_drawn(geometry, vertices, meshes.triangles)

    windings = triangle_windings(vertices.point, triangles.corners)
    normals = facing(windings.points.reshape(-1, 3, 3))
    rules = rules_for_meshes(geometry, triangles, normals, copies.turned)
    no_fog = np.full(len(normals), NONE, np.int32)
    drawn = _Drawn(vertices, triangles, rules, copies.turned, normals, no_fog)

    reached = filter_bodies(world.tree.space, windings, unbounded_boxes(world.tree))
    in_world = take(reached, triangles.model[reached.item] == WORLD)
    surfaces = _merged(geometry, drawn, in_world, keep_repeats=True)

    # Whether a mesh has colours is judged for all of one entity's, so that its parts match.
    _, vertex_counts = surfaces.records["vertices"].T
    entity = np.repeat(surfaces.entity, vertex_counts)
    is_tinted = (surfaces.vertices["colour"][:, RGB] != WHITE).any(axis=1)
    shade(surfaces.vertices, ~np.isin(entity, entity[is_tinted]))

    _add_fog(geometry, surfaces, uncut=np.ones(len(surfaces.model), np.bool_))
    return surfaces


def _as_drawn(
    geometry: Geometry, vertices: Vertices, triangles: Triangles
) -> tuple[Triangles, Copies]:
    """Return the triangles and their copies, with shared vertices, less those that add nothing."""
    corners = shared_corners(vertices, triangles.corners)
    copies = with_copies(geometry.shaders, triangles.shader)
    triangles = take(triangles._replace(corners=corners), copies.original)
    triangles = triangles._replace(shader=copies.shader)

    # Of triangles that are the same, from whichever corner they start, the first will do.
    least = triangles.corners.argmin(axis=1)[:, None]
    from_least = np.take_along_axis(triangles.corners, (least + np.arange(3)) % 3, axis=1)
    first = first_alike(from_least, triangles.shader, triangles.entity, copies.turned)

    wanted = first == np.arange(len(first))
    wanted &= (geometry.shaders.surface[triangles.shader] & flags.NO_DRAW) == 0
    return take(triangles, wanted), take(copies, wanted)


def _merged(
    geometry: Geometry, drawn: _Drawn, leaves: LeafItems, *, keep_repeats: bool = False
) -> Surfaces:
    """Gather triangles into surfaces. `leaves` lists the triangles.

    Unless `keep_repeats`, each surface's texture coordinates are moved towards zero.
    """
    shaders = geometry.shaders
    triangles = drawn.triangles
    surface_of = merge_triangles(drawn.vertices.point, triangles.corners, drawn.rules)
    order = np.argsort(surface_of, kind="stable")
    triangle_starts = starts_of(np.bincount(surface_of))
    sample = order[triangle_starts[:-1]]  # by surface: one of its triangles
    shader = triangles.shader[sample]

    corners = np.where(drawn.turned[:, None], triangles.corners[:, ::-1], triangles.corners)
    used, starts, indices = _number_vertices(corners[order], 3 * triangle_starts)
    owner = owners_of(starts)
    point, normal, texture, colour = take(drawn.vertices, used)

    way = np.where(drawn.turned[sample], -1.0, 1.0)[:, None]
    normal = normal * way[owner] + 0.0  # adding zero turns -0.0 into 0.0
    point = point + normal * shaders.offset[shader][owner, None]
    texture = _modified_texture(shaders, shader[owner], texture)

    # Take off whole repeats, so that an image that is clamped still shows.
    if len(sample) and not keep_repeats:
        repeats = np.floor(np.minimum.reduceat(texture, starts[:-1]) + _NEARLY_WHOLE)
        repeats[has_trait(shaders.traits[shader], flags.GLOBAL_TEXTURE)] = 0
        texture = texture - repeats.take(owner, axis=0)

    # The engine skips a planar surface that faces away, unless its normal is zero.
    bends = dots(drawn.normal, drawn.normal[sample][surface_of]) < _PARALLEL
    is_flat = np.bincount(surface_of, bends) == 0
    is_planar = (np.diff(starts) <= flags.MAX_FACE_VERTICES) & ~drawn.rules.loose[sample]
    is_planar &= is_flat | takes_lightmap(geometry, shader)

    records = lump(
        "surfaces",
        len(sample),
        shader=shader,
        fog=drawn.fog[sample],
        type=np.where(is_planar, ibsp.PLANAR, ibsp.SOUP),
        vertices=spans(starts),
        indices=spans(3 * triangle_starts),
        lightmap=ibsp.VERTEX_LIT,
        normal=drawn.normal[sample] * way * (is_planar & is_flat)[:, None] + 0.0,
    )
    return Surfaces(
        records=records,
        vertices=lump(
            "vertices", len(used), point=point, texture=texture, normal=normal, colour=colour
        ),
        indices=indices,
        model=triangles.model[sample],
        entity=triangles.entity[sample],
        box=boxes(Polygons(point, starts)),
        curve=np.zeros(len(sample)),
        facing=drawn.normal[sample] * way,
        parent=np.full(len(sample), NONE, np.int32),
        leaves=LeafItems(surface_of[leaves.item], leaves.leaf),
    )


def _number_vertices(corners: Indices, index_starts: Indices) -> tuple[Indices, Indices, Indices]:
    """Give each surface its own run of vertices, in their old order, which a sprite needs.

    Return the old row of each, where each run starts, and the corners counted from there.
    """
    surface = owners_of(index_starts).astype(np.int64)
    total = int(corners.max(initial=0)) + 1
    distinct, new_row = np.unique(surface * total + corners.ravel(), return_inverse=True)
    owner, old_row = np.divmod(distinct, total)

    starts = starts_of(np.bincount(owner))
    return old_row.astype(np.int32), starts, (new_row - starts[surface]).astype(np.int32)


def _modified_texture(shaders: Shaders, shader: Indices, texture: Floats) -> Floats:
    """Apply each vertex's q3map_tcMod. `shader` is by vertex."""
    is_changed = (shaders.texture_mod != np.eye(2, 3)).any(axis=(1, 2))
    if not is_changed.any():
        return texture

    s_t_one = np.column_stack([texture, np.ones(len(texture))])
    return dots(shaders.texture_mod[shader], s_t_one[:, None])


def _add_fog(geometry: Geometry, surfaces: Surfaces, uncut: Flags) -> None:
    """Fog the surfaces that were not cut at the fogs' sides, and clear those that take no fog."""
    fog = surfaces.records["fog"]
    fog[uncut] = fogs_of_boxes(geometry, surfaces.box[uncut], surfaces.model[uncut])
    fog[has_trait(geometry.shaders.traits, flags.NO_FOG)[surfaces.records["shader"]]] = NONE


def _of_patches(geometry: Geometry, world: World) -> Surfaces:
    """Return a surface for each patch, and for each copy of one.

    The engine collides with patches through the leaves' lists, so those not drawn are kept too.
    """
    copies = with_copies(geometry.shaders, geometry.source.patches.shader)
    patches = pick_patches(geometry.source.patches, copies.original, copies.turned)
    model = geometry.model_of[patches.owners.entity]
    records = lump(
        "surfaces",
        len(model),
        shader=copies.shader,
        type=ibsp.PATCH,
        vertices=spans(patches.starts),
        lightmap=ibsp.VERTEX_LIT,
        box=lod_boxes(patches),
        grid=np.column_stack([patches.width, patches.height]),
    )

    normal = patch_normals(patches)
    shader = copies.shader[owners_of(patches.starts)]
    point = patches.points + normal * geometry.shaders.offset[shader, None]
    texture = _modified_texture(geometry.shaders, shader, patches.texture)
    vertices = lump(
        "vertices", len(point), point=point, texture=texture, normal=normal, colour=WHITE
    )
    shade(vertices, np.ones(len(point), np.bool_))

    # A patch of the world is in each leaf that one of its tiles may reach.
    patch_of_tile, tiles = patch_tiles(patches)
    in_world = model[patch_of_tile] == WORLD
    reached = filter_bodies(world.tree.space, pick(tiles, in_world), unbounded_boxes(world.tree))
    listed = patch_of_tile[in_world][reached.item]

    surfaces = Surfaces(
        records=records,
        vertices=vertices,
        indices=np.zeros(0, np.int32),
        model=model,
        entity=patches.owners.entity,
        box=boxes(Polygons(point, patches.starts)),
        curve=longest_curves(patches),
        facing=np.zeros((len(model), 3)),
        parent=np.full(len(model), NONE, np.int32),
        leaves=LeafItems(listed, reached.leaf),
    )
    _add_fog(geometry, surfaces, uncut=np.ones(len(model), np.bool_))
    return surfaces
