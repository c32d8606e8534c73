"""Doom's coordinates, which are 16.16 fixed point in every table."""

import numpy as np
from numpy.typing import NDArray

FRACTION_BITS = 16
UNIT = 1 << FRACTION_BITS
"""One map unit."""

Fixed = NDArray[np.int32]


def place(x: float, y: float) -> str:
    """Write a fixed-point position as an editor shows it."""
    return f"({round(float(x) / UNIT, 2):.10g}, {round(float(y) / UNIT, 2):.10g})"
