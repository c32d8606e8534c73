"""Bounced light and dirt, which both come from a fan of rays over a point's hemisphere.

For bounces, every opaque triangle is cut into tiles. Each tile casts its fan once and remembers
the tiles that it saw. A bounce is then only a sum over those, so eight cost little more than one.
Last, each luxel and vertex casts a fan of its own at the glowing tiles.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Bytes, Floats, Indices, owners_of, starts_of, wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.threads import Threads
from nodeforge.quake3.light.direct import Direct
from nodeforge.quake3.light.luxels import LIFT
from nodeforge.quake3.light.rays import Hit, RayTree, Work, make_ray, nearest_hit, new_work
from nodeforge.quake3.light.scene import Scene
from nodeforge.quake3.light.walls import in_walls
from nodeforge.quake3.model.polygons import facing, means
from nodeforge.quake3.model.vectors import cross, dot, lengths, moved, point_at, scaled, unit

PATTERNS = 16  # fans that differ, so that neighbours see different things
LUXEL_RAYS = 32  # few, since neighbours are averaged
VERTEX_RAYS = 128

_TILE_RAYS = 32
_TILE_SIZE = 64.0  # map units along a tile's side
_MOST_TILES = 64  # along a triangle's side
_MOST_REFLECTED = 0.95  # of the light that a tile gets, so that bounces always fade
_FAR = 1e6
_NEAR = 0.05  # a ray's first map units, in which it hits nothing

_DIRT_REACH = 128.0
_DIRT_CONE = 88  # degrees from the normal

_BLOCK = 2048  # points to a call
_SMOOTHING_ROUNDS = 4


class Places(NamedTuple):
    """One row per point that casts a fan."""

    point: Floats
    normal: Floats
    surface: Indices
    pattern: Indices


class _Tiling(NamedTuple):
    """One row per opaque triangle. With n tiles along each side, it has n squared."""

    first: Indices
    side: Indices  # 0 if it reflects nothing
    normal: Floats


class Fans:
    """Casts fans of rays in a scene."""

    def __init__(self, scene: Scene, threads: Threads) -> None:
        self._scene = scene
        self._threads = threads

        corners, _, surface = scene.opaque
        edges = np.roll(corners, -1, axis=1) - corners
        breadth = np.sqrt(lengths(np.cross(edges[:, 0], edges[:, 1])))
        length = lengths(edges).max(axis=1) / 4  # a sliver's tiles may be this much longer
        side = np.ceil(np.maximum(breadth, length) / _TILE_SIZE).clip(1, _MOST_TILES)
        side = np.where(np.append(scene.is_sky, True)[surface], 0, side).astype(np.int32)
        self._tiling = _Tiling(starts_of(side * side), side, facing(corners))

    def glowing_tiles(self, direct: Direct, bounces: int, scale: float) -> Floats:
        """Return the light that each tile sends out in all the bounces together."""
        scene = self._scene
        tiles, triangle = self._tiles()
        reflectance = scene.by_surface("reflectance").reshape(-1, 3) * scale
        reflectance *= scene.by_surface("bounce_scale")[:, None]
        reflectance = np.minimum(reflectance, _MOST_REFLECTED)[tiles.surface]

        # A tile whose middle is in a wall may still show, so it takes after its triangle's others.
        is_free = ~in_walls(scene.walls, tiles.point)
        light = direct.on_surfaces(tiles.point, tiles.normal, tiles.surface, "bounces").colour
        usual = means(triangle[is_free], light[is_free], len(self._tiling.side))
        light[~is_free] = usual[triangle[~is_free]]

        glow: Floats = reflectance * np.maximum(light + scene.lighting.ambient[tiles.surface], 0)
        if bounces == 1:
            return glow

        seen = np.empty((len(glow), _TILE_RAYS), np.int32)

        def remember(rows: Indices, hit_tiles: Indices, _: Floats) -> None:
            seen[rows] = hit_tiles

        self._cast(tiles, _cosine_fans(_TILE_RAYS), _FAR, remember, "bounces")
        total = glow.copy()
        for _ in range(bounces - 1):
            glow = reflectance * _mean_seen(seen, glow)
            total += glow
        return total

    def bounced(self, places: Places, glow: Floats, rays: int) -> Floats:
        """Return the light that some places get from the glowing tiles."""
        light = np.zeros((len(places.point), 3))

        def add_up(rows: Indices, hit_tiles: Indices, _: Floats) -> None:
            light[rows] = _mean_seen(hit_tiles, glow)

        self._cast(places, _cosine_fans(rays), _FAR, add_up, "bounced light")
        return light

    def openness(self, places: Places) -> Floats:
        """Return the share of its light that dirt leaves each place: 1 if nothing is near."""
        shares = np.ones(len(places.point))

        def add_up(rows: Indices, _: Indices, along: Floats) -> None:
            shares[rows] = np.cumsum(along, axis=1)[:, -1] / along.shape[1]

        self._cast(places, _dirt_fan(), _DIRT_REACH, add_up, "dirt")
        return shares

    def _cast(
        self,
        places: Places,
        fans: Floats,
        reach: float,
        use: Callable[[Indices, Indices, Floats], None],
        stage: str,
    ) -> None:
        """Call `use` on blocks of rows, with the tile that each ray hit, and how far along it."""
        scene = self._scene
        tree = scene.casters.tree
        group = scene.lighting.receives[places.surface]
        points = np.ascontiguousarray(places.point)
        normals = np.ascontiguousarray(places.normal)
        pattern = (places.pattern % len(fans)).astype(np.int32)
        whole = Places(points, normals, places.surface, pattern)

        def cast_block(job: tuple[Indices, Bytes]) -> None:
            rows, masks = job
            tiles = np.empty((len(rows), fans.shape[1]), np.int32)
            along = np.empty(tiles.shape)
            work = new_work(tree)
            _cast_fans(whole, rows, fans * reach, tree, masks, self._tiling, work, tiles, along)
            use(rows, tiles, along)

        jobs = []
        for each in np.unique(group).tolist():
            rows = np.flatnonzero(group == each).astype(np.int32)
            masks = scene.audience(each).opaque
            blocks = self._threads.blocks(len(rows), _BLOCK)
            jobs += [(rows[block.start : block.stop], masks) for block in blocks]
        self._threads.run(stage, cast_block, jobs)

    def _tiles(self) -> tuple[Places, Indices]:
        """Return the middle of every tile, and its triangle."""
        first, side, normal = self._tiling
        triangle = owners_of(first)
        number = np.arange(len(triangle), dtype=np.int32)
        size = side[triangle]
        i, j = np.divmod(number - first[triangle], size)

        # The tiles that are upside down have the numbers of the square's other half.
        u, v = (i + 1 / 3) / size, (j + 1 / 3) / size
        u, v = np.where(i + j >= size, [1 - u, 1 - v], [u, v])

        a, b, c = self._scene.opaque.corners[triangle].swapaxes(0, 1)
        points = a + u[:, None] * (b - a) + v[:, None] * (c - a) + LIFT * normal[triangle]
        surface = self._scene.opaque.surface[triangle]
        return Places(points, normal[triangle], surface, number), triangle


def smoothed(
    light: Floats, neighbours: Indices, rounds: int = _SMOOTHING_ROUNDS, own_weight: int = 1
) -> Floats:
    """Average each luxel's light with its neighbours', which evens out their different fans."""
    one = neighbours.ravel().astype(np.intp)
    other = neighbours[::-1].ravel().astype(np.intp)
    weights = own_weight + np.bincount(one, minlength=len(light))

    channels = []
    for channel in light.T:
        for _ in range(rounds):
            around = np.bincount(one, channel[other], len(light))
            channel = (own_weight * channel + around) / weights
        channels.append(channel)
    return np.column_stack(channels)


def _cosine_fans(rays: int) -> Floats:
    """Return fans round +Z. Each is a spiral, whose rays all stand for an equal share of light."""
    pattern, ray = np.indices((PATTERNS, rays))
    share = (ray + (pattern * 7 % PATTERNS + 0.5) / PATTERNS) / rays
    turn = math.pi * (3 - math.sqrt(5)) * ray + 2 * math.pi * pattern / PATTERNS
    return _ways(np.sqrt(share), turn)


def _dirt_fan() -> Floats:
    """Return one fan: the normal, and three rings of sixteen."""
    ring, place = np.indices((3, 16)).reshape(2, -1)
    tilt = np.radians(np.append(0, (ring + 0.5) * _DIRT_CONE / 3))
    return _ways(np.sin(tilt), np.append(0, place * math.pi / 8))[None]


def _ways(sine: Floats, turn: Floats) -> Floats:
    """Return unit vectors, rounded so that every machine's sine gives the same."""
    ways = np.stack([sine * np.cos(turn), sine * np.sin(turn), np.sqrt(1 - sine * sine)], axis=-1)
    return ways.round(5)


def _mean_seen(seen: Indices, glow: Floats) -> Floats:
    light = np.empty((len(seen), 3))
    _add_seen(seen, np.ascontiguousarray(glow), light)
    light /= seen.shape[1]
    return light


@kernel
def _add_seen(seen: Indices, glow: Floats, light: Floats) -> None:
    for row in range(len(seen)):
        total = (0.0, 0.0, 0.0)
        for ray in range(seen.shape[1]):
            if seen[row, ray] != NONE:
                total = moved(total, point_at(glow, wide(seen[row, ray])), 1.0)
        light[row, 0], light[row, 1], light[row, 2] = total


@kernel
def _cast_fans(
    places: Places,
    rows: Indices,
    fans: Floats,
    tree: RayTree,
    masks: Bytes,
    tiling: _Tiling,
    work: Work,
    tiles: Indices,
    along: Floats,
) -> None:
    near = _NEAR / math.sqrt(dot(point_at(fans[0], 0), point_at(fans[0], 0)))
    for index in range(len(rows)):
        row = wide(rows[index])
        start = point_at(places.point, row)
        normal = point_at(places.normal, row)
        across = unit(cross(normal, (0.0, 0.0, 1.0) if abs(normal[2]) < 0.9 else (1.0, 0.0, 0.0)))
        down = cross(normal, across)

        fan = fans[places.pattern[row]]
        for ray in range(len(fan)):
            x, y, z = point_at(fan, ray)
            way = moved(moved(scaled(across, x), down, y), normal, z)
            hit = nearest_hit(tree, masks, make_ray(start, way, near, 0.0), work)

            along[index, ray] = hit.along
            tiles[index, ray] = NONE
            if hit.triangle != NONE and dot(point_at(tiling.normal, hit.triangle), way) < 0:
                tiles[index, ray] = _tile_at(tiling, hit)


@step
def _tile_at(tiling: _Tiling, hit: Hit) -> int:
    side = wide(tiling.side[hit.triangle])
    if side == 0:
        return NONE

    u = max(hit.u, 0.0) * side
    v = max(hit.v, 0.0) * side
    i = min(int(u), side - 1)
    j = min(int(v), side - 1 - i)
    if (u - i) + (v - j) > 1 and i + j < side - 1:
        i = side - 1 - i
        j = side - 1 - j
    return wide(tiling.first[hit.triangle]) + i * side + j
