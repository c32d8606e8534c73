"""What a user may choose about light, and what differs from one game to the next."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats
from nodeforge.quake3.model.games import GameFormat

MOST_BOUNCES = 100
MOST_SAMPLES = 8


class LightOptions(NamedTuple):
    bounces: int = 0
    samples: int = 2  # along each side of a luxel at the edge of a shadow
    dirt: bool = False
    deluxe: bool = False
    blur: bool = False  # only q3map2's -filter asks for this


class GameLight(NamedTuple):
    """One game's scales, from a mapper's numbers to stored light."""

    point_scale: float
    linear_scale: float
    surface_scale: float
    bounce_scale: float
    gamma: float
    compensate: float  # all light is divided by this
    grid_cell: tuple[float, float, float]
    linear_lights: bool = False  # as `GameFormat` says of these two
    srgb: bool = False

    def linear(self, colour: Floats) -> Floats:
        """Return a mapper's colour, or an image's, as amounts of light. White is 1."""
        if not self.srgb:
            return colour
        curved = ((np.maximum(colour, 0) + 0.055) / 1.055) ** 2.4
        linear: Floats = np.where(colour <= 0.04045, colour / 12.92, curved).round(6)
        return linear

    def stored(self, light: Floats) -> Floats:
        """Return rows of RGB from 0 to 255. One that is too bright keeps its hue."""
        light = np.maximum(light, 0)
        if self.gamma != 1:
            # The rounding hides the last bits, in which processors differ.
            light = (255 * (light / 255) ** (1 / self.gamma)).round(3)

        red, green, blue = light.T
        excess = np.maximum(np.maximum(red, green), np.maximum(blue, 255)) / 255
        light = light / (excess[:, None] * self.compensate)
        if self.srgb:
            curved = 255 * (1.055 * (light / 255) ** (1 / 2.4) - 0.055)
            light = np.where(light < 255 * 0.0031308, 12.92 * light, curved).round()
        stored: Floats = light.round(6)
        return stored


QUAKE3 = GameLight(
    point_scale=7500,
    linear_scale=0.9375,
    surface_scale=0.75,
    bounce_scale=0.55,
    gamma=1,
    compensate=1,
    grid_cell=(64, 64, 128),
)


def light_of(game: GameFormat) -> GameLight:
    return QUAKE3._replace(linear_lights=game.linear_lights, srgb=game.srgb)
