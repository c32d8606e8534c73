"""What the brushes say, by brute force with no tree; and what the engine would find in a .bsp."""

import numpy as np

from nodeforge.quake3.formats.brush_map import read_brush_map
from nodeforge.quake3.formats.game import Game
from nodeforge.quake3.formats.ibsp import read_visibility
from nodeforge.quake3.model import flags
from nodeforge.quake3.pipeline.materials import look_up_shaders

MARGIN = 0.1  # the compiler takes what is this near a plane to be on it


class Brushes:
    """The world's brushes, as the planes that the .map gives."""

    def __init__(self, text, game):
        source = read_brush_map(text)
        with Game([game]) as files:
            shaders = look_up_shaders(source.shaders, files, [])
        world = np.array([e["classname"] in ("worldspawn", "func_group") for e in source.entities])
        sides, self.entities = source.sides, source.entities
        self.all, self.solid, self.opaque = [], [], []
        for brush in np.flatnonzero(world[source.brushes.entity]):
            rows = np.flatnonzero(sides.brush == brush)
            planes, shader = (sides.normal[rows], sides.distance[rows]), sides.shader[rows]
            traits = np.bitwise_or.reduce(shaders.traits[shader])
            detail = sides.detail[rows].any() or traits & flags.DETAIL
            self.all.append(planes)
            if (shaders.contents[shader] & flags.SOLID).all():
                self.solid.append(planes)
            if not traits & flags.TRANSLUCENT and (traits & flags.STRUCTURAL or not detail):
                self.opaque.append(planes)


def depth(brushes, points):
    """How far each point is inside the brush that it is deepest in. Outside all, it is negative."""
    deepest = np.full(len(points), -np.inf)
    for normals, distances in brushes:
        deepest = np.maximum(deepest, (distances[:, None] - normals @ points.T).min(axis=0))
    return deepest


def clear_for(brushes, starts, ways):
    """How far each ray goes before it comes near a brush."""
    nearest = np.full(len(starts), np.inf)
    for normals, distances in brushes:
        gap, speed = distances[:, None] + MARGIN - normals @ starts.T, normals @ ways.T
        with np.errstate(divide="ignore", invalid="ignore"):
            times = gap / speed
        enter = np.where(speed < 0, times, 0).max(axis=0, initial=0)
        leave = np.where(speed >= 0, times, np.inf).min(axis=0)
        nearest = np.where(enter <= leave, np.minimum(nearest, enter), nearest)
    return nearest


def leaves_at(bsp, points):
    points = np.array(points, float).reshape(-1, 3)
    child = np.zeros(len(points), int)
    while len(rows := np.flatnonzero(child >= 0)):
        nodes = bsp.nodes[child[rows]]
        planes = bsp.planes[nodes["plane"]]
        ahead = (planes["normal"] * points[rows]).sum(axis=1) >= planes["distance"]
        child[rows] = np.where(ahead, nodes["front"], nodes["back"])
    return bsp.leaves[~child]


def rows_of(table, span):
    return table[span[0] : span[0] + span[1]]


def contents_at(bsp, points):
    """Go through the leaf's own brushes alone, as the engine does."""
    points = np.array(points, float).reshape(-1, 3)
    contents = np.zeros(len(points), np.int64)
    spans, which = np.unique(leaves_at(bsp, points)["brushes"], axis=0, return_inverse=True)
    for index, span in enumerate(spans):
        rows = np.flatnonzero(which.ravel() == index)
        for brush in bsp.brushes[rows_of(bsp.leaf_brushes, span)]:
            planes = bsp.planes[rows_of(bsp.sides, brush["sides"])["plane"]]
            inside = (points[rows] @ planes["normal"].T <= planes["distance"]).all(axis=1)
            contents[rows[inside]] |= bsp.shaders["contents"][brush["shader"]]
    return contents


def sees(bsp, lookers, targets):
    one, other = leaves_at(bsp, lookers)["cluster"], leaves_at(bsp, targets)["cluster"]
    assert min(one.min(), other.min()) >= 0, "a point in the open is in a solid leaf"
    return read_visibility(bsp)[one, other >> 3] >> (other & 7) & 1 == 1


def triangles(bsp, model=0):
    """Return the corners of the planar surfaces' triangles, and their surfaces."""
    surfaces = rows_of(bsp.surfaces, bsp.models["surfaces"][model])
    indices = [rows_of(bsp.indices, each["indices"]) + each["vertices"][0] for each in surfaces]
    corners = bsp.vertices["point"][np.concatenate(indices)].reshape(-1, 3, 3)
    return corners.astype(float), np.repeat(surfaces, surfaces["indices"][:, 1] // 3)


def wander(brushes, count, hops, random):
    """Yield the ends of clear lines, each starting where the last stopped, from the players on."""
    origins = [
        e["origin"].split() for e in brushes.entities if e["classname"].startswith("info_player")
    ]
    points = np.array(origins, float) + np.array([0, 0, 1])
    points = random.choice(points[depth(brushes.opaque, points) < -1], count)
    for _ in range(hops):
        ways = random.normal(size=(count, 3)) * (1, 1, 0.3)
        ways /= np.linalg.norm(ways, axis=1)[:, None]
        ahead, behind = (clear_for(brushes.opaque, points, way * ways) for way in (1, -1))
        ahead, behind = (np.maximum(far - 0.01, 0)[:, None] for far in (ahead, behind))
        yield points - behind * ways, points + ahead * ways
        points = points + ahead * ways * random.random((count, 1))


def assert_true_to(brushes, bsp, count, seed=1):
    """Hold the collision, the solid leaves and the visibility to the brushes."""
    random, ends = np.random.default_rng(seed), []
    for one, other in wander(brushes, count, 4, random):
        assert sees(bsp, one, other).all() and sees(bsp, other, one).all()
        ends.append(other)
    low, high = bsp.models["box"][0]
    near_walls = np.concatenate(ends) + random.normal(size=(4 * count, 3)) * 2
    points = np.concatenate([random.uniform(low, high, (2 * count, 3)), near_walls])
    inside = depth(brushes.solid, points)
    sure = np.abs(inside) > MARGIN / 5
    assert 0.05 < (inside > 0).mean() < 0.95
    assert ((contents_at(bsp, points) & flags.SOLID != 0) == (inside > 0))[sure].all()
    assert (leaves_at(bsp, points[depth(brushes.opaque, points) > MARGIN])["cluster"] == -1).all()
