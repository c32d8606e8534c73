"""Carriers: the infinite lines that linedefs lie on.

Collinear linedefs would all make the same partition, so each carrier is scored only once. They
are matched exactly, with integers: by their direction in lowest terms, and by the cross product
of that direction with any point of the line.
"""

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
    flipped: Flags  # runs west, or due south: collinear lines run the same way if this agrees
    oblique: Flags  # neither axial nor at 45 degrees, so whole-unit splits may miss it
    normal_x: NDArray[np.float32]  # the unit vector toward the front
    normal_y: NDArray[np.float32]


def find_carriers(lines: Lines) -> Carriers:
    """Find which linedefs are collinear, and which way each faces."""
    count = len(lines.x1)
    carriers = Carriers(
        id=np.empty(count, np.int32),
        flipped=np.empty(count, np.bool_),
        oblique=np.empty(count, np.bool_),
        normal_x=np.empty(count, np.float32),
        normal_y=np.empty(count, np.float32),
    )
    _fill_carriers(lines, empty_lookup(count), carriers)
    return carriers


@kernel
def _fill_carriers(lines: Lines, known: Lookup, carriers: Carriers) -> None:
    """Fill each linedef's row. `known` remembers the first linedef on each carrier."""
    for line in range(len(lines.x1)):
        x, y, dx, dy = ray_of(lines, line)

        # A line without length gets a normal of zero.
        size = max(length(dx, dy), 1.0)
        carriers.normal_x[line] = dy / size
        carriers.normal_y[line] = -dx / size

        oblique = (dx != 0) & (dy != 0) & (abs(dx) != abs(dy))
        carriers.oblique[line] = oblique

        flipped = (dx < 0) | ((dx == 0) & (dy < 0))
        carriers.flipped[line] = flipped
        if dx == 0 and dy == 0:
            carriers.id[line] = line
            continue

        # Opposite directions must give one key.
        sign = 1 - 2 * flipped
        dx *= sign
        dy *= sign

        # Most lines are axial or diagonal, and their divisor needs no search.
        divisor = math.gcd(dx, dy) if oblique else max(dx, abs(dy))
        dx //= divisor
        dy //= divisor

        offset = dy * x - dx * y
        carriers.id[line] = intern(known, point_key(dx, dy), offset, line)
