"""The lights that shaders make: glowing surfaces, their backsplash, and the suns of skies."""

import numpy as np

from nodeforge.core.arrays import Floats, Wide, concatenate, take
from nodeforge.errors import LimitError
from nodeforge.quake3.light.scene import Scene
from nodeforge.quake3.light.settings import GameLight
from nodeforge.quake3.light.sources import POINT, SUN, TRIANGLE, Lights, make_lights
from nodeforge.quake3.model import flags
from nodeforge.quake3.model.polygons import facing, means

MAX_PIECES = 1 << 19

_BACKSPLASH_GAIN = 7  # as in q3map2
_RAISED = 1.0  # a piece's shadow rays end this many map units in front of it


def shader_lights(scene: Scene, game: GameLight) -> Lights:
    """Return every light that comes from a shader."""
    glow = scene.by_surface("glow")
    colour = scene.by_surface("colour").reshape(-1, 3)
    traits = scene.by_surface("traits").astype(np.int64)
    is_sprite = traits & flags.AUTOSPRITE != 0
    glowing = take(scene.triangles, glow[scene.triangles.surface] > 0)

    # A sprite turns to face the viewer, so it is a point light.
    sprites = np.unique(glowing.surface[is_sprite[glowing.surface]])
    middles = means(glowing.surface, glowing.corners.mean(axis=1), len(glow))[sprites]
    strength = glow[sprites] * game.point_scale
    points = make_lights(
        POINT, middles, colour=colour[sprites], strength=strength, reach=np.sqrt(strength)
    )

    flat = take(glowing, ~is_sprite[glowing.surface])
    corners, source = _pieces(flat.corners, scene.by_surface("piece_size")[flat.surface])
    surface = flat.surface[source]
    normal = facing(corners)
    strength = glow[surface] * game.surface_scale
    fronts = _triangle_lights(corners, normal, colour[surface], strength)
    backs = _triangle_lights(corners[:, ::-1], -normal, colour[surface], strength)

    # Backsplash is a twin in front, which faces back and lights the lamp's surroundings.
    share = np.where(traits & flags.SKY, 0, scene.by_surface("backsplash"))[surface]
    shift = normal * scene.by_surface("backsplash_distance")[surface, None]
    twins = corners[:, ::-1] + shift[:, None]
    splashes = _triangle_lights(
        twins, -normal, colour[surface], strength * share * _BACKSPLASH_GAIN
    )

    is_two_sided = scene.by_surface("is_two_sided")[surface] > 0
    parts = [points, fronts, take(backs, is_two_sided), take(splashes, share > 0)]
    return concatenate([*parts, *_suns(scene)])


def _suns(scene: Scene) -> list[Lights]:
    return [
        make_lights(SUN, (0, 0, 0), normal=way, colour=colour, strength=strength, sky=row)
        for row, material in enumerate(scene.materials)
        for way, colour, strength in material.suns
    ]


def _triangle_lights(corners: Floats, normal: Floats, colour: Floats, strength: Floats) -> Lights:
    middle = (corners[:, 0] + corners[:, 1] + corners[:, 2]) / 3
    return make_lights(
        TRIANGLE,
        middle,
        target=middle + _RAISED * normal,
        corners=corners,
        normal=normal,
        colour=colour,
        strength=strength,
    )


def _pieces(corners: Floats, size: Floats) -> tuple[Floats, Wide]:
    """Halve triangles until each one's box fits its size. Return them, and what each is from."""
    source = np.arange(len(corners))
    while len(corners) <= MAX_PIECES:
        extents = np.abs(np.roll(corners, -1, axis=1) - corners).max(axis=2)  # by edge
        is_large = extents.max(axis=1) > size[source]
        if not is_large.any():
            return corners, source

        # Turn each so that its longest edge is from a to b.
        turns = (extents[is_large].argmax(axis=1)[:, None] + np.arange(3)) % 3
        a, b, c = np.take_along_axis(corners[is_large], turns[..., None], axis=1).swapaxes(0, 1)
        middle = (a + b) / 2
        halves = np.stack([a, middle, c], axis=1), np.stack([middle, b, c], axis=1)
        corners = np.concatenate([corners[~is_large], *halves])
        source = np.concatenate([source[~is_large], source[is_large], source[is_large]])

    raise LimitError(
        f"its glowing surfaces make over {MAX_PIECES:,} lights. "
        "Raise their shaders' q3map_lightSubdivide.",
        "too-many-lights",
        most=MAX_PIECES,
    )
