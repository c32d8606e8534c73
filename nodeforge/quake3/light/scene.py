"""A compiled map as light sees it: its triangles in the world, and which of them cast shadows."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, concatenate, starts_of, take
from nodeforge.quake3.formats import ibsp
from nodeforge.quake3.formats.ibsp import Ibsp
from nodeforge.quake3.formats.side_files import Lighting
from nodeforge.quake3.light.materials import Material
from nodeforge.quake3.light.rays import build_ray_tree, leaf_masks
from nodeforge.quake3.light.shadows import Audience, Casters, Filters
from nodeforge.quake3.light.solid import bare_faces
from nodeforge.quake3.light.triangles import triangles_of
from nodeforge.quake3.light.walls import in_walls, walls_of
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.polygons import facing
from nodeforge.quake3.model.space import locate
from nodeforge.quake3.model.vectors import lengths

WORLD_GROUP = 1  # the shadow group of the world, and of the grid

_NO_AREA = 1e-4
_JUST_BEHIND = 0.25  # map units


class WorldTriangles(NamedTuple):
    corners: Floats  # three points, clockwise from the front
    texture: Floats  # s and t at each
    surface: Indices  # or NONE for the face of a solid leaf


class Scene:
    """What every step of lighting needs to know of the map. Nothing changes it once it is made."""

    def __init__(
        self, bsp: Ibsp, lighting: Lighting, materials: dict[str, Material], origin: Floats
    ) -> None:
        """`origin` is where each surface's model stands."""
        self.bsp = bsp
        self.lighting = lighting
        self.origin = origin
        self.walls = walls_of(bsp)

        names, self.material_of = np.unique(lighting.shader, return_inverse=True)
        self.materials = [materials[name.decode("latin-1")] for name in names.tolist()]

        # A copy of the sky room is only for show.
        is_real = (lighting.parent == NONE) & (bsp.surfaces["type"] != ibsp.FLARE)
        vertices, corners, surface = triangles_of(bsp.surfaces, bsp.vertices, bsp.indices, is_real)
        points = vertices.point[corners] + origin[surface, None]
        self.triangles = _with_area(WorldTriangles(points, vertices.texture[corners], surface))

        traits = self.by_surface("traits").astype(np.int64)
        self.is_sky = traits & flags.SKY != 0
        self.is_drawn = self.by_surface("is_drawn") > 0
        is_opaque = self.is_sky | (self.is_drawn & (traits & flags.TRANSLUCENT == 0))
        is_filter = np.array([each.passes is not None for each in self.materials], np.bool_)
        is_filter = is_filter[self.material_of] & self.is_drawn & ~is_opaque

        bare = bare_faces(bsp, self.walls)
        undrawn = WorldTriangles(bare, bare[..., :2], np.full(len(bare), NONE, np.int32))
        drawn = take(self.triangles, is_opaque[self.triangles.surface])
        self.opaque = concatenate([drawn, _with_area(undrawn)])
        self._tinted = take(self.triangles, is_filter[self.triangles.surface])

        # The face of a solid leaf blocks light whatever its shadow group. The others are loose.
        behind = self.opaque.corners.mean(axis=1) - _JUST_BEHIND * facing(self.opaque.corners)
        is_loose = (self.cluster_at(behind) != NONE) & (self.opaque.surface != NONE)
        sky = np.append(np.where(self.is_sky, self.material_of, NONE), NONE)[self.opaque.surface]
        self._is_fixed = ~is_loose | (sky != NONE)

        tree = build_ray_tree(self.opaque.corners, ~self._is_fixed)
        self.casters = Casters(tree, sky.astype(np.int32), self._filters())

    def by_surface(self, name: str) -> Floats:
        """Return one field of each surface's material."""
        values: Floats = np.array([getattr(each, name) for each in self.materials], float)
        return values[self.material_of]

    def cluster_at(self, points: Floats) -> Indices:
        """Return each point's cluster, which is NONE in a solid leaf."""
        leaves = locate(self.walls.space, np.ascontiguousarray(points))
        clusters: Indices = self.bsp.leaves["cluster"].astype(np.int32)[leaves]
        return clusters

    def freed(self, points: Floats, moves: list[Floats]) -> tuple[Floats, Flags]:
        """Give each point that is in a wall the first move that gets it out. Say which are free.

        A move is one vector, or one for each point.
        """
        points = points.copy()
        stuck = np.flatnonzero(in_walls(self.walls, points))
        for move in moves:
            tried = points[stuck] + (move[stuck] if move.ndim > 1 else move)
            is_buried = in_walls(self.walls, tried)
            points[stuck[~is_buried]] = tried[~is_buried]
            stuck = stuck[is_buried]

        is_free = np.ones(len(points), np.bool_)
        is_free[stuck] = False
        return points, is_free

    def audience(self, group: int, grid_clearance: float = 0.0) -> Audience:
        """Return what casts shadows on a shadow group, or with a clearance on the grid."""
        casts = self.lighting.casts
        if group == WORLD_GROUP:
            counts = casts > 0
        else:
            counts = (np.abs(casts) == abs(group)) | ((casts == WORLD_GROUP) & (group > 0))
        counts &= group != 0
        if grid_clearance:
            counts &= self.bsp.surfaces["type"] != ibsp.PATCH

        opaque = np.append(counts, False)[self.opaque.surface]
        opaque |= self._is_fixed if group else self.casters.sky != NONE
        filters = leaf_masks(self.casters.filters.tree, counts[self._tinted.surface])
        return Audience(leaf_masks(self.casters.tree, opaque), filters, float(grid_clearance))

    def _filters(self) -> Filters:
        blank = np.zeros((0, 0, 3), np.uint8)
        images = [blank if each.passes is None else each.passes for each in self.materials]
        height, width = np.array([image.shape[:2] for image in images], np.int64).reshape(-1, 2).T
        places = np.column_stack([starts_of(width * height)[:-1], width, height])

        corners, texture, surface = self._tinted
        return Filters(
            build_ray_tree(corners, np.ones(len(corners), np.bool_)),
            np.ascontiguousarray(texture),
            places[self.material_of[surface]],
            np.concatenate([image.reshape(-1, 3) for image in [blank, *images]]),
        )


def _with_area(triangles: WorldTriangles) -> WorldTriangles:
    first, second, third = triangles.corners.swapaxes(0, 1)
    return take(triangles, lengths(np.cross(second - first, third - first)) > _NO_AREA)
