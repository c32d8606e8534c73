"""Direct light at any points of a scene, and smooth edges for the shadows in lightmaps."""

import copy

import numpy as np

from nodeforge.core.arrays import NONE, Bytes, Flags, Floats, Indices, runs, take
from nodeforge.core.threads import Threads
from nodeforge.quake3.formats.ibsp import read_visibility
from nodeforge.quake3.light.gather import Gathered, Points, gather
from nodeforge.quake3.light.luxels import Luxels
from nodeforge.quake3.light.pages import Atlas
from nodeforge.quake3.light.scene import WORLD_GROUP, Scene
from nodeforge.quake3.light.sources import SUN, TRIANGLE, Lights, build_light_tree
from nodeforge.quake3.light.walls import in_walls
from nodeforge.quake3.model.polygons import means

# A light in a solid leaf is moved by these map units, if that gets it out.
_NUDGES = [
    way * size * axis for size in (1, 2, 4, 8) for axis in np.eye(3)[::-1] for way in (1, -1)
]

# A shadow's edge is between two luxels if it changes their light by this much, plus this share.
_EDGE_STEP = 4.0
_EDGE_SHARE = 0.25

_MOST_SAMPLES = 1 << 19  # that are gathered at once, which bounds the memory


class Direct:
    """A scene's lights, ready to be gathered. It counts the rays that it casts."""

    def __init__(self, scene: Scene, lights: Lights, threads: Threads) -> None:
        self._scene = scene
        self._threads = threads
        self.rays = 0

        lights = _in_the_open(scene, take(lights, lights.strength != 0))
        sight, self._has_clusters = _sight(scene)
        row = np.maximum(scene.cluster_at(lights.target), 0) * self._has_clusters
        row[lights.kind == SUN] = len(sight) - 1
        self.tree = build_light_tree(lights._replace(sight=row), sight)

    def with_threads(self, threads: Threads) -> "Direct":
        """Return the same lights, to be gathered on other threads."""
        other = copy.copy(self)
        other._threads = threads
        return other

    def on_surfaces(
        self, points: Floats, normals: Floats, surface: Indices, stage: str
    ) -> Gathered:
        """Return the light at points that lie just off some surfaces."""
        scene = self._scene
        is_two_sided = scene.by_surface("is_two_sided") > 0
        places = Points(points, normals, is_two_sided[surface], self._clusters(points))
        group = scene.lighting.receives[surface]

        count = len(points)
        whole = Gathered(np.zeros((count, 3)), np.zeros((count, 3)), np.zeros(count), points[:0])
        for each in np.unique(scene.lighting.receives).tolist():
            rows = np.flatnonzero(group == each)
            audience = scene.audience(each)
            part, rays = gather(
                take(places, rows), self.tree, scene.casters, audience, self._threads, stage
            )
            whole.colour[rows], whole.way[rows], whole.shadowed[rows], _ = part
            self.rays += rays
        return whole

    def on_grid(self, points: Floats, clearance: float) -> Gathered:
        """Return the light at points in the air, which nothing loose within `clearance` shades."""
        scene = self._scene
        no_sides = np.zeros(len(points), np.bool_)
        places = Points(points, np.zeros_like(points), no_sides, self._clusters(points))
        audience = scene.audience(WORLD_GROUP, clearance)
        light, rays = gather(
            places, self.tree, scene.casters, audience, self._threads, "light grid", on_grid=True
        )
        self.rays += rays
        return light

    def on_luxels(self, luxels: Luxels, neighbours: Indices, samples: int) -> Gathered:
        """Return the luxels' light. One at a shadow's edge is the mean of a square of samples."""
        light = self.on_surfaces(luxels.position, luxels.normal, luxels.surface, "lightmaps")
        if samples == 1:
            return light

        at_edges = np.flatnonzero(_at_edges(light, neighbours))
        across, down = (np.indices((samples, samples)).reshape(2, -1, 1) + 0.5) / samples - 0.5
        batch = _MOST_SAMPLES // len(across)

        for first in range(0, len(at_edges), batch):
            rows = at_edges[first : first + batch]
            edge = take(luxels, rows)
            offsets = across * edge.across[:, None] + down * edge.down[:, None]
            points = (edge.position[:, None] + offsets).reshape(-1, 3)

            # A sample in a wall does not count. The luxel's own always does.
            is_free = ~in_walls(self._scene.walls, points)
            owner = np.flatnonzero(is_free) // len(across)
            more = self.on_surfaces(
                points[is_free], edge.normal[owner], edge.surface[owner], "shadow edges"
            )
            owner = np.append(owner, np.arange(len(rows)))
            light.colour[rows] = means(
                owner, np.vstack([more.colour, light.colour[rows]]), len(rows)
            )
            light.way[rows] = means(owner, np.vstack([more.way, light.way[rows]]), len(rows))
        return light

    def _clusters(self, points: Floats) -> Indices:
        """Return each point's column in the table of sight. The last is for the solid leaves."""
        nowhere = 8 * self.tree.sight.shape[1] - 1
        cluster = self._scene.cluster_at(points)
        return np.where(cluster == NONE, nowhere, cluster * self._has_clusters).astype(np.int32)


def neighbours_in(atlas: Atlas) -> Indices:
    """Return two rows of luxels, whose pairs are side by side in some chart."""
    chart, x, y = atlas.pixels
    width, height = atlas.charts.size.T
    left = np.flatnonzero(x + 1 < width[chart])
    upper = np.flatnonzero(y + 1 < height[chart])
    one = atlas.luxel[np.append(left, upper)]
    other = atlas.luxel[np.append(left + 1, upper + width[chart[upper]])]

    are_luxels = (one != NONE) & (other != NONE)
    return np.stack([one[are_luxels], other[are_luxels]])


def _at_edges(light: Gathered, neighbours: Indices) -> Flags:
    """Tell which luxels differ from a neighbour because of a shadow."""
    one, other = neighbours
    red, green, blue = light.colour.T
    lit = np.maximum(np.maximum(red, green), blue)

    # What one of them gains in light, the other must have lost to a shadow.
    gained = lit[one] - lit[other]
    lost = light.shadowed[other] - light.shadowed[one]
    change = np.maximum(np.minimum(gained, lost), -np.maximum(gained, lost))
    is_edge = change > _EDGE_STEP + _EDGE_SHARE * np.maximum(lit[one], lit[other])

    at_edge = np.zeros(len(lit), np.bool_)
    at_edge[neighbours[:, is_edge]] = True
    return at_edge


def _in_the_open(scene: Scene, lights: Lights) -> Lights:
    """Move the lights that are in solid leaves out of them, and drop those that are too deep."""
    target = lights.target.copy()
    stuck = np.flatnonzero((scene.cluster_at(target) == NONE) & (lights.kind != SUN))
    for nudge in _NUDGES:
        is_out = scene.cluster_at(target[stuck] + nudge) != NONE
        target[stuck[is_out]] += nudge
        stuck = stuck[~is_out]

    is_point = (lights.kind != TRIANGLE)[:, None]
    moved = lights._replace(
        target=target,
        origin=np.where(is_point, target, lights.origin),
        corners=np.where(is_point[..., None], target[:, None], lights.corners),
    )
    return take(moved, np.delete(np.arange(len(target)), stuck))


def _sight(scene: Scene) -> tuple[Bytes, bool]:
    """Return a row of bits for each cluster, and a last one for those that see any sky.

    If the map has no visibility, all of it is cluster 0, and the flag that follows is False.
    """
    bsp = scene.bsp
    rows = read_visibility(bsp)
    if rows is None:
        return np.ones((2, 1), np.uint8), False

    first, counts = bsp.leaves["surfaces"].T
    cluster = np.repeat(bsp.leaves["cluster"], counts)
    has_sky = scene.is_sky[bsp.leaf_surfaces[runs(first, counts)]] & (cluster != NONE)
    sees_sky = np.bitwise_or.reduce(rows[np.unique(cluster[has_sky])], axis=0)
    return np.pad(np.vstack([rows, sees_sky]), ((0, 0), (0, 1))), True
