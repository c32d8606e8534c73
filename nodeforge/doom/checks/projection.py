"""Where vanilla puts a wall on a screen of 320 by 168, to the last bit.

One pixel can decide whether a view takes another visplane, so this is the engine's own arithmetic:
16.16 fixed point, angles in which a whole turn is 2**32, and tables in place of trigonometry.
"""

import functools
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Floats, Indices, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.doom.model.units import FRACTION_BITS, UNIT

WIDTH = 320
HEIGHT = 168  # what the status bar leaves

TURN = 1 << 32
_HALF_TURN = TURN // 2
_QUARTER_TURN = TURN // 4
_LOW_32 = TURN - 1

_FINE_ANGLES = 8192  # the tables' steps in a turn
_FINE_SHIFT = 19  # from an angle to one of those
_SLOPES = 2048  # the steps from a slope of 0 to one of 1
_SLOPE_SHIFT = 5  # from a 16.16 slope to one of those
_TABLE_PI = 3.141592657  # as it was mistyped when the tables were made

_LEAST_SCALE = 256
_MOST_SCALE = 64 * UNIT
_MOST_INT = (1 << 31) - 1


class Tables(NamedTuple):
    sines: Indices  # by fine angle
    arctangents: Indices  # by slope
    columns: Indices  # by fine angle, from a quarter turn to the right of straight ahead
    bearings: Indices  # by column: the angle to the left of straight ahead


class Eye(NamedTuple):
    """A view's position, in 16.16, and its angle."""

    x: int
    y: int
    z: int
    angle: int


@functools.cache
def engine_tables() -> Tables:
    """Compute vanilla's tables. Rounding to float32 hides any difference between libraries."""
    fine_angles = np.arange(_FINE_ANGLES) + 0.5
    sines = UNIT * np.sin(_single(fine_angles * _TABLE_PI * 2 / _FINE_ANGLES))

    slopes = np.arange(_SLOPES + 1) / _SLOPES
    arctangents = TURN * _single(np.arctan(slopes) / (2 * _TABLE_PI))

    ahead = fine_angles[: _FINE_ANGLES // 2] - _FINE_ANGLES // 4
    radians = _single(ahead * _TABLE_PI * 2 / _FINE_ANGLES)
    tangents = _single(UNIT * np.tan(radians)).astype(np.int64)

    # The screen's edges are an eighth of a turn to each side.
    focal_length = (WIDTH // 2 * UNIT * UNIT) // tangents[3 * _FINE_ANGLES // 8]
    to_the_left = (tangents * focal_length) >> FRACTION_BITS
    columns = WIDTH // 2 - (to_the_left >> FRACTION_BITS)

    # A column's bearing is the first angle, from the right, that does not fall to its right.
    first_angles = np.searchsorted(-columns, -np.arange(WIDTH + 1))
    bearings = (first_angles << _FINE_SHIFT) - _QUARTER_TURN

    tables = (sines, arctangents, columns.clip(0, WIDTH), bearings)
    return Tables(*[table.astype(np.int32) for table in tables])


def _single(values: Floats) -> Floats:
    """Round to the precision of C's float."""
    return values.astype(np.float32).astype(np.float64)


@step
def wrapped(value: int) -> int:
    """Return what is left of a number in a signed 32-bit variable."""
    return wide(np.int32(value))


@step
def times(one: int, other: int) -> int:
    """Multiply two 16.16 numbers."""
    return wrapped((one * other) >> FRACTION_BITS)


@step
def _over(above: int, below: int) -> int:
    """Divide two 16.16 numbers that are not negative. A quotient of 16,384 or more overflows."""
    if above >> 14 >= below:
        return _MOST_INT
    return wide(unsigned(above << FRACTION_BITS) // unsigned(below))


@step
def sine(tables: Tables, angle: int) -> int:
    """Return the sine of any angle, in 16.16."""
    return wide(tables.sines[(angle & _LOW_32) >> _FINE_SHIFT])


@step
def angle_to(tables: Tables, eye: Eye, x: int, y: int) -> int:
    """Return the angle from the eye to a point, anticlockwise from east."""
    east = wrapped(x - eye.x)
    north = wrapped(y - eye.y)
    longer = max(abs(east), abs(north))
    shorter = min(abs(east), abs(north))

    # The shift overflows beyond 8,192 units, which is why vanilla garbles far walls.
    slope = wide(np.uint32(shorter << 3) // np.uint32(max(longer >> 8, 1)))
    slope = _SLOPES if longer < 512 else min(slope, _SLOPES)
    from_axis = wide(tables.arctangents[unsigned(slope)])

    # Mirror the first eighth of a turn into the other seven. The engine's mirrors fall short by 1,
    # except just south of east. Choices, unlike branches, need no guess from the processor.
    is_steep = abs(east) <= abs(north)
    angle = _QUARTER_TURN - 1 - from_axis if is_steep else from_axis
    angle = _HALF_TURN - 1 - angle if east < 0 else angle
    angle = (east >= 0) * (not is_steep) - 1 - angle if north < 0 else angle
    return (angle & _LOW_32) * (longer != 0)


@step
def faces_eye(left: int, right: int) -> bool:
    """Tell whether a wall's front is seen, given the angles to its start and its end."""
    return (left - right) & _LOW_32 < _HALF_TURN


@step
def columns_between(tables: Tables, eye: Eye, left: int, right: int) -> tuple[int, int]:
    """Return the first column between two angles, and one past the last. They may be equal."""
    edge = wide(tables.bearings[0])
    field = 2 * edge
    width = (left - right) & _LOW_32

    # Each end is measured from the far edge of the screen, so one off the screen passes `field`.
    left_reach = (left - eye.angle + edge) & _LOW_32
    right_reach = (eye.angle - right + edge) & _LOW_32
    farthest = max(left_reach, right_reach)
    if (farthest > field) & (farthest - field >= width):
        return 0, 0

    left = _QUARTER_TURN - edge + min(left_reach, field)
    right = _QUARTER_TURN + edge - min(right_reach, field)
    first = tables.columns[unsigned(left >> _FINE_SHIFT)]
    stop = tables.columns[unsigned(right >> _FINE_SHIFT)]
    return wide(first), wide(stop)


@step
def distance_to_wall(tables: Tables, eye: Eye, x: int, y: int, toward: int, along: int) -> int:
    """Return the distance to the line that runs through a point at the angle `along`.

    `toward` is the angle from the eye to that point.
    """
    across = abs(wrapped(x - eye.x))
    up = abs(wrapped(y - eye.y))
    longer = max(across, up)
    slope = min(_over(min(across, up), longer) >> _SLOPE_SHIFT, _SLOPES)
    from_axis = wide(tables.arctangents[unsigned(slope)])
    to_point = _over(longer, sine(tables, from_axis + _QUARTER_TURN))

    off_square = min(abs(wrapped(along + _QUARTER_TURN - toward)), _QUARTER_TURN)
    return times(to_point, sine(tables, _QUARTER_TURN - off_square))


@step
def scale_at(tables: Tables, eye: Eye, column: int, along: int, distance: int) -> int:
    """Return the pixels that one unit of a wall's height takes in a column, in 16.16."""
    bearing = wide(tables.bearings[unsigned(column)])
    above = WIDTH // 2 * sine(tables, eye.angle + bearing - along)
    below = times(distance, sine(tables, _QUARTER_TURN + bearing))
    if below <= above >> FRACTION_BITS:
        return _MOST_SCALE

    # Rounding can turn a wall that is seen edge on, so that `above` is negative.
    return min(max(_over(max(above, 0), max(below, 1)), _LEAST_SCALE), _MOST_SCALE)
