"""The infinite lines that linedefs lie on. Each is one candidate, however many share it."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Flags, Indices
from nodeforge.core.jit import kernel
from nodeforge.core.lookup import Lookup, empty_lookup, intern, point_key
from nodeforge.doom.model.geometry import length
from nodeforge.doom.model.level import Lines, ray_of


class Carriers(NamedTuple):
    """One row per linedef."""

    id: Indices  # the first linedef on the same infinite line
    flipped: Flags  # runs west, or due south: collinear lines agree if this does
    oblique: Flags  # neither axial nor at 45 degrees, so whole-unit splits may miss it
    normal_x: NDArray[np.float32]  # the unit vector toward the front
    normal_y: NDArray[np.float32]


def find_carriers(lines: Lines) -> Carriers:
    count = len(lines.x1)
    carriers = Carriers(
        np.empty(count, np.int32),
        *np.zeros((2, count), np.bool_),
        *np.zeros((2, count), np.float32),
    )
    _fill_carriers(lines, empty_lookup(count), carriers)
    return carriers


@kernel
def _fill_carriers(lines: Lines, known: Lookup, carriers: Carriers) -> None:
    for line in range(len(lines.x1)):
        x, y, dx, dy = ray_of(lines, line)
        carriers.id[line] = line
        if dx == 0 and dy == 0:
            continue
        size = length(dx, dy)
        carriers.normal_x[line], carriers.normal_y[line] = dy / size, -dx / size
        carriers.oblique[line] = dx != 0 and dy != 0 and abs(dx) != abs(dy)
        if dx < 0 or (dx == 0 and dy < 0):
            carriers.flipped[line] = True
            dx, dy = -dx, -dy
        divisor = math.gcd(dx, dy) if carriers.oblique[line] else max(dx, abs(dy))
        dx, dy = dx // divisor, dy // divisor
        carriers.id[line] = intern(known, point_key(dx, dy), dy * x - dx * y, line)
