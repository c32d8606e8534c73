"""From the brushes' faces to the triangles that are drawn. `face_triangles` has the steps."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import (
    NONE,
    Flags,
    Floats,
    Indices,
    concatenate,
    following,
    owners_of,
    take,
)
from nodeforge.errors import LimitError
from nodeforge.quake3.bsp.boxes import HIGH, LOW, boxes
from nodeforge.quake3.bsp.score import ON_PLANE
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.meshes import Meshes, Triangles, Vertices
from nodeforge.quake3.model.polygons import Polygons, join, pick, reversed_where
from nodeforge.quake3.model.vectors import dots, lengths
from nodeforge.quake3.pipeline.colours import WHITE
from nodeforge.quake3.pipeline.entities import WORLD, number_of
from nodeforge.quake3.pipeline.fog import fog_brushes
from nodeforge.quake3.pipeline.geometry import TEXTURE_OFFSET, Geometry
from nodeforge.quake3.pipeline.structure import World, has_trait
from nodeforge.quake3.surfaces.buried import Cover, buried_faces
from nodeforge.quake3.surfaces.cutting import INSIDE, cut_at_brush, subdivide
from nodeforge.quake3.surfaces.patches import straight_borders
from nodeforge.quake3.surfaces.smoothing import smoothed_normals
from nodeforge.quake3.surfaces.tjunc import fix_tjunctions
from nodeforge.quake3.surfaces.triangulation import triangulate

_LEAST_TESS_SIZE = 1  # a smaller one means none
_MAX_TESS_PIECES = 1 << 20  # more would take gigabytes, and no engine could draw them
_SHADE_ANGLE_KEYS = ("_shadeangle", "_smoothnormals", "_sn", "_sa", "_smooth")

# The engine rebuilds a sprite from four vertices. For autosprite2 it tells the two short edges
# apart by whether their corners follow each other here, so the first must and the second must not.
_SPRITE_CORNERS = 4
_SPRITE_TRIANGLES = np.array([[3, 0, 2], [2, 0, 1]], np.int32)


class Origins(NamedTuple):
    """What a winding, or a triangle, is a part of."""

    face: Indices
    shader: Indices
    model: Indices
    plane: Indices  # the face's own, or the opposite one for the back of a fog
    fog: Indices


class _Windings(NamedTuple):
    polygons: Polygons
    origins: Origins

    def pick(self, rows: NDArray[Any]) -> "_Windings":
        return _Windings(pick(self.polygons, rows), take(self.origins, rows))

    def join(self, other: "_Windings") -> "_Windings":
        origins = concatenate([self.origins, other.origins])
        return _Windings(join(self.polygons, other.polygons), origins)


def face_triangles(geometry: Geometry, world: World) -> tuple[Meshes, Origins]:
    """Return the triangles of all the faces that are drawn, and what each is a part of."""
    traits = geometry.shaders.traits
    windings = _drawn_windings(geometry, world)

    # The engine turns a sprite to face the viewer, so it has no neighbours and must stay whole.
    is_sprite = has_trait(traits, flags.AUTOSPRITE)[windings.origins.shader]
    sprites = _short_edge_first(windings.pick(is_sprite))
    windings = windings.pick(~is_sprite)

    windings = _with_fog_backs(geometry, windings)
    windings = _cut_at_fogs(geometry, windings)
    windings = _subdivided(geometry, windings)

    left_alone = has_trait(traits, flags.NO_TJUNC)[windings.origins.shader]
    mended = _mended(geometry, windings.pick(~left_alone))
    return _triangulated(geometry, mended.join(windings.pick(left_alone)).join(sprites))


def _drawn_windings(geometry: Geometry, world: World) -> _Windings:
    """Return a winding for each face that is drawn and not hidden."""
    brushes = geometry.brushes
    shader = geometry.face_shaders
    model = geometry.brush_models[owners_of(brushes.starts)]
    drawn = (geometry.shaders.surface[shader] & flags.NO_DRAW) == 0
    shown = drawn & ~buried_faces(geometry.planes.planes, brushes, _cover(geometry, drawn))

    # The world shows only its visible hulls. A submodel may be seen from any side.
    hulls = world.hulls
    has_hull = np.zeros(len(shader), np.bool_)
    has_hull[hulls.source] = True
    unclipped = has_trait(geometry.shaders.traits, flags.NO_CLIP | flags.AUTOSPRITE)[shader]
    whole = np.flatnonzero(shown & ((model > WORLD) | (has_hull & unclipped)))
    clipped = (shown & ~unclipped)[hulls.source]

    face = np.append(hulls.source[clipped], whole).astype(np.int32)
    polygons = join(pick(hulls.polygons, clipped), pick(brushes.faces, whole))
    no_fog = np.full_like(face, NONE)
    return _Windings(
        polygons, Origins(face, shader[face], model[face], brushes.plane[face], no_fog)
    )


def _cover(geometry: Geometry, drawn: Flags) -> Cover:
    """Say which brushes and faces hide others. `drawn` is by face."""
    shaders = geometry.shaders
    shader = geometry.face_shaders

    # The engine draws these elsewhere than where they are, or on top of what is there.
    floats = has_trait(shaders.traits, flags.AUTOSPRITE | flags.POLYGON_OFFSET)
    floats |= shaders.offset != 0
    see_through = has_trait(shaders.traits, flags.TRANSLUCENT | flags.INVERT)
    see_through |= (shaders.contents & flags.FOG) != 0
    hides = drawn & ~(floats | see_through)[shader]

    return Cover(
        model=geometry.brush_models,
        hides_inside=np.logical_and.reduceat(hides, geometry.brushes.starts[:-1]),
        hides_twin=hides,
        may_be_hidden=drawn & ~floats[shader],
    )


def _short_edge_first(sprites: _Windings) -> _Windings:
    """Start each winding at its shortest edge, as `_SPRITE_TRIANGLES` needs."""
    points, starts = sprites.polygons
    owner = owners_of(starts)
    edge_lengths = lengths(points[following(starts)] - points)
    shortest = np.lexsort((edge_lengths, owner))[starts[:-1]]

    first = starts[owner]
    place = np.arange(len(owner)) - first
    corners = first + (place + shortest[owner] - first) % np.diff(starts)[owner]
    return sprites._replace(polygons=Polygons(points[corners], starts))


def _with_fog_backs(geometry: Geometry, windings: _Windings) -> _Windings:
    """Add a back to each face of a fog, which is what a player inside it sees."""
    is_fog = (geometry.shaders.contents & flags.FOG) != 0
    polygons, origins = windings.pick(is_fog[windings.origins.shader])

    turned = reversed_where(polygons, np.ones(len(origins.face), np.bool_))
    return windings.join(_Windings(turned, origins._replace(plane=origins.plane ^ 1)))


def _cut_at_fogs(geometry: Geometry, windings: _Windings) -> _Windings:
    """Cut the world's windings where they enter a fog, and mark the pieces that are in it."""
    brushes = geometry.brushes
    takes_fog = ~has_trait(geometry.shaders.traits, flags.NO_FOG)

    for fog, brush in enumerate(fog_brushes(geometry).tolist()):
        polygons, origins = windings
        sides = brushes.plane[brushes.starts[brush] : brushes.starts[brush + 1]]
        wanted = takes_fog[origins.shader] & (origins.model == WORLD)
        pieces = cut_at_brush(geometry.planes.planes, sides, polygons, origins.plane, wanted)

        origins = take(origins, pieces.source)
        origins.fog[pieces.owner == INSIDE] = fog
        windings = _Windings(pieces.polygons, origins)

    return windings


def _subdivided(geometry: Geometry, windings: _Windings) -> _Windings:
    """Cut windings along the grid of their tessSize, so that the engine has vertices to move."""
    shaders = geometry.shaders
    has_grid = (shaders.tess_size >= _LEAST_TESS_SIZE) & ~has_trait(shaders.traits, flags.SKY)
    is_cut = has_grid[windings.origins.shader]
    if not is_cut.any():
        return windings

    polygons, origins = windings.pick(is_cut)
    sizes = shaders.tess_size[origins.shader].clip(max=2 * flags.MAX_COORDINATE)

    # A plane meets about as many cells as there are on the largest side of its box.
    box = boxes(polygons)
    cells = np.ceil((box[:, HIGH] - box[:, LOW] + ON_PLANE) / sizes[:, None])
    pieces = cells.prod(axis=1) / cells.min(axis=1)
    if pieces.sum() > _MAX_TESS_PIECES:
        name = shaders.names[origins.shader[pieces.argmax()]]
        raise LimitError(
            f"tessSize would cut its faces into over {_MAX_TESS_PIECES:,} pieces. "
            f"Raise that of {name}.",
            "tess-too-fine",
            shader=name,
            most=_MAX_TESS_PIECES,
        )

    polygons, source = subdivide(polygons, sizes)
    return windings.pick(~is_cut).join(_Windings(polygons, take(origins, source)))


def _mended(geometry: Geometry, windings: _Windings) -> _Windings:
    """Mend the T-junctions among the windings, and those that straight edges of patches make."""
    shaders = geometry.shaders
    patches = geometry.source.patches
    is_mended = (shaders.surface & flags.NO_DRAW) == 0
    is_mended &= ~has_trait(shaders.traits, flags.NO_TJUNC | flags.AUTOSPRITE)

    # A patch's edge takes part as a winding of two corners, which is dropped afterwards.
    patch, ends = straight_borders(patches)
    wanted = is_mended[patches.shader[patch]]
    models = geometry.model_of[patches.owners.entity[patch[wanted]]]
    edges = Polygons(ends[wanted].reshape(-1, 3), 2 * np.arange(len(models) + 1, dtype=np.int32))

    polygons, origins = windings
    points, starts = fix_tjunctions(join(polygons, edges), np.append(origins.model, models))
    starts = starts[: len(origins.face) + 1]
    return _Windings(Polygons(points[: starts[-1]], starts), origins)


def _triangulated(geometry: Geometry, windings: _Windings) -> tuple[Meshes, Origins]:
    """Return the windings as triangles, with a vertex for each corner."""
    (points, starts), origins = windings
    normals = geometry.planes.planes.normal.take(origins.plane, axis=0)

    # A triangle must still have some area when its corners are rounded for the file.
    stored = points.astype(np.float32).astype(np.float64)
    corners, winding = triangulate(Polygons(stored, starts), normals)

    is_sprite = has_trait(geometry.shaders.traits, flags.AUTOSPRITE)[origins.shader]
    is_sprite[np.bincount(winding, minlength=len(normals)) != len(_SPRITE_TRIANGLES)] = False
    is_sprite[np.diff(starts) != _SPRITE_CORNERS] = False
    first_corners = starts[:-1][is_sprite, None, None]
    corners[is_sprite[winding]] = (first_corners + _SPRITE_TRIANGLES).reshape(-1, 3)

    owner = owners_of(starts)
    side = geometry.brushes.side[origins.face]
    entity = geometry.source.brushes.entity[geometry.source.sides.brush[side]]
    angles = _shade_angles(geometry, origins.shader, entity)
    matrix = _texture_matrices(geometry, side).take(owner, axis=0)
    vertices = Vertices(
        point=stored,
        normal=smoothed_normals(
            stored, origins.model[owner], normals.take(owner, axis=0), angles[owner]
        ),
        texture=dots(matrix, points[:, None]) + matrix[..., TEXTURE_OFFSET],
        colour=np.full((len(points), 4), WHITE, np.uint8),
    )

    origins = take(origins, winding)
    triangles = Triangles(corners, origins.shader, entity[winding], origins.model)
    return Meshes(vertices, triangles), origins


def _texture_matrices(geometry: Geometry, side: Indices) -> Floats:
    """Return the matrix that gives s and t, in repeats of the image, on each of some sides."""
    sides = geometry.source.sides
    shaders = geometry.shaders
    shader = sides.shader[side]

    sizes = np.where(sides.in_pixels[side, None], shaders.size[shader], 1)
    matrix: Floats = sides.texture[side] / sizes[..., None]

    # A shader's own projection replaces the side's.
    projected = shaders.projection[shader].any(axis=(1, 2))
    matrix[projected] = shaders.projection[shader[projected]]
    return matrix


def _shade_angles(geometry: Geometry, shader: Indices, entity: Indices) -> Floats:
    """Return the angle up to which each winding is smoothed: its shader's, or else its entity's."""
    of_entity = np.zeros(len(geometry.entities))
    for row in np.flatnonzero(geometry.model_of != NONE).tolist():
        of_entity[row] = number_of(geometry.entities[row], _SHADE_ANGLE_KEYS, default=0)

    of_shader = geometry.shaders.shade_angle[shader]
    return np.where(of_shader > 0, of_shader, of_entity[entity])
