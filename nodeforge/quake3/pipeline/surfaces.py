"""What the engine draws: the lumps of surfaces, vertices and indices, and each leaf's share.

Faces and meshes both come here as triangles. Those are copied as their shaders ask, and gathered
into surfaces that share vertices. Patches stay grids of control points.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import (
    NONE,
    Flags,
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
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.meshes import Meshes, Triangles, Vertices
from nodeforge.quake3.model.polygons import Polygons, pick
from nodeforge.quake3.model.vectors import dots, units
from nodeforge.quake3.pipeline.copies import Copies, with_copies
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
from nodeforge.quake3.pipeline.structure import has_trait
from nodeforge.quake3.surfaces.alike import first_alike
from nodeforge.quake3.surfaces.merging import Rules, merge_triangles, triangle_windings
from nodeforge.quake3.surfaces.patches import (
    lod_boxes,
    longest_curves,
    patch_normals,
    patch_tiles,
    pick_patches,
)

# The engine shows a vertex colour of 64 as full brightness. A slant tells walls apart.
_MEAN_SHADE = 50
_SLANT = np.array([5.0, 2.5, 12.0])
_WHITE = 255  # a mesh that is white all over has no colour of its own
_RGB = slice(3)

_NEARLY_WHOLE = 0.01  # a texture coordinate this little short of a repeat has reached it
_PARALLEL = 1 - 1e-6  # the cosine between normals of one plane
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


class _Drawn(NamedTuple):
    """Triangles that are ready to be gathered into surfaces. All but the first are by triangle."""

    vertices: Vertices
    triangles: Triangles
    rules: Rules
    turned: Flags  # its corners and normals are yet to be reversed
    normal: Floats
    fog: Indices


def make_surfaces(geometry: Geometry, world: World, meshes: Meshes) -> Surfaces:
    """Return the surfaces of all the faces that are drawn, of the meshes and of the patches."""
    parts = [
        _of_faces(geometry, world),
        _of_meshes(geometry, world, meshes),
        _of_patches(geometry, world),
    ]
    surfaces = join_surfaces(parts)

    # The engine finds the world's surfaces through open leaves, so any others are of no use.
    is_found = surfaces.model != WORLD
    is_found[surfaces.leaves.item[world.open[surfaces.leaves.leaf]]] = True
    return surfaces if is_found.all() else pick_surfaces(surfaces, is_found)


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


def pick_surfaces(surfaces: Surfaces, wanted: Flags) -> Surfaces:
    """Return some of the surfaces, with only their own vertices and indices."""
    records = surfaces.records[wanted]
    vertices = surfaces.vertices[runs(*records["vertices"].T)]
    indices = surfaces.indices[runs(*records["indices"].T)]
    for column in ("vertices", "indices"):
        _, counts = records[column].T
        records[column] = spans(starts_of(counts))

    listed = take(surfaces.leaves, wanted[surfaces.leaves.item])
    new_row = starts_of(wanted)
    return Surfaces(
        records=records,
        vertices=vertices,
        indices=indices,
        model=surfaces.model[wanted],
        entity=surfaces.entity[wanted],
        box=surfaces.box[wanted],
        curve=surfaces.curve[wanted],
        leaves=LeafItems(new_row[listed.item], listed.leaf),
    )


def spans(starts: Indices) -> Indices:
    """Return runs as the file stores them: a first row and a count."""
    return np.column_stack([starts[:-1], np.diff(starts)])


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
    in_world = np.flatnonzero(triangles.model == WORLD)
    windings = triangle_windings(vertices.point, triangles.corners[in_world])
    facing = geometry.brushes.plane[origins.face[in_world]]
    pieces = filter_windings(world.tree.space, windings, facing, ON_PLANE)

    surfaces = _merged(geometry, drawn, LeafItems(in_world[pieces.source], pieces.owner))
    _shade(surfaces.vertices, np.ones(len(surfaces.vertices), np.bool_))

    is_sprite = has_trait(geometry.shaders.traits, flags.AUTOSPRITE)[surfaces.records["shader"]]
    _add_fog(geometry, surfaces, uncut=is_sprite | (surfaces.model != WORLD))
    return surfaces


def _of_meshes(geometry: Geometry, world: World, meshes: Meshes) -> Surfaces:
    """Return the surfaces that meshes make."""
    vertices = meshes.vertices
    triangles, copies = _as_drawn(geometry, vertices, meshes.triangles)

    windings = triangle_windings(vertices.point, triangles.corners)
    first, second, third = windings.points.reshape(-1, 3, 3).swapaxes(0, 1)
    normals = units(np.cross(third - first, second - first))
    rules = rules_for_meshes(geometry, triangles, normals, copies.turned)
    no_fog = np.full(len(normals), NONE, np.int32)
    drawn = _Drawn(vertices, triangles, rules, copies.turned, normals, no_fog)

    reached = filter_bodies(world.tree.space, windings, world.tree.boxes)
    in_world = take(reached, triangles.model[reached.item] == WORLD)
    surfaces = _merged(geometry, drawn, in_world, keep_repeats=True)

    # Whether a mesh has colours is judged for all of one entity's, so that its parts match.
    _, vertex_counts = surfaces.records["vertices"].T
    entity = np.repeat(surfaces.entity, vertex_counts)
    is_tinted = (surfaces.vertices["colour"][:, _RGB] != _WHITE).any(axis=1)
    _shade(surfaces.vertices, ~np.isin(entity, entity[is_tinted]))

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


def _shade(vertices: Lump, which: Flags) -> None:
    """Give some vertices a grey that depends on the way that each faces."""
    grey = _MEAN_SHADE + dots(vertices["normal"][which], _SLANT)
    vertices["colour"][which, _RGB] = grey.astype(np.uint8)[:, None]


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
    offset = geometry.shaders.offset[copies.shader][owners_of(patches.starts)]
    point = patches.points + normal * offset[:, None]
    vertices = lump(
        "vertices", len(point), point=point, texture=patches.texture, normal=normal, colour=_WHITE
    )
    _shade(vertices, np.ones(len(point), np.bool_))

    # A patch of the world is in each leaf that one of its tiles may reach.
    patch_of_tile, tiles = patch_tiles(patches)
    in_world = model[patch_of_tile] == WORLD
    reached = filter_bodies(world.tree.space, pick(tiles, in_world), world.tree.boxes)
    listed = patch_of_tile[in_world][reached.item]

    surfaces = Surfaces(
        records=records,
        vertices=vertices,
        indices=np.zeros(0, np.int32),
        model=model,
        entity=patches.owners.entity,
        box=boxes(Polygons(point, patches.starts)),
        curve=longest_curves(patches),
        leaves=LeafItems(listed, reached.leaf),
    )
    _add_fog(geometry, surfaces, uncut=np.ones(len(model), np.bool_))
    return surfaces
