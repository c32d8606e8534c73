"""The three ways in which a brush side places its texture, each made into a 2 x 4 matrix.

The matrix takes a point (x, y, z, 1) to the texture coordinates s, across the image, and t, down
it. Each function takes a row of normals and a row of the file's numbers for each side.
"""

import numpy as np

from nodeforge.core.arrays import Floats
from nodeforge.quake3.model.vectors import units

# The old form projects its texture along the axis that is nearest the normal. These are the
# directions of s and t on a floor, on a wall that faces along x, and on one that faces along y.
_Z_X_Y = [2, 0, 1]
_ACROSS = np.array([[1, 0, 0], [0, 1, 0], [1, 0, 0]], float)
_DOWN = np.array([[0, -1, 0], [0, 0, -1], [0, 0, -1]], float)
_TIE_BREAK = np.array([2e-4, 1e-4, 0])  # at 45 degrees the earlier axis wins, despite rounding

_UP = np.array([0.0, 0.0, 1.0])
_NOISE = 1e-6  # a floor that slopes less than this is level
_NO_SCALE = 1e-9  # a scale of zero means 1

_TERMS = 12  # of the series for sine and cosine: enough for the decimals below, up to 180 degrees
_DECIMALS = 12  # rounding to these makes right angles exact


def old_texture(normals: Floats, numbers: Floats) -> Floats:
    """Convert the old form, whose numbers are two shifts, an angle in degrees and two scales."""
    shifts = numbers[:, :2]
    degrees = numbers[:, 2]
    scales = numbers[:, 3:5]

    nearest = np.argmax(np.abs(normals[:, _Z_X_Y]) + _TIE_BREAK, axis=1)
    across = _ACROSS[nearest]
    down = _DOWN[nearest]

    sine, cosine = _sine_and_cosine(degrees)
    s_axis = cosine[:, None] * across - sine[:, None] * down
    t_axis = sine[:, None] * across + cosine[:, None] * down
    return _matrix(np.stack([s_axis, t_axis], axis=1), scales, shifts)


def valve_texture(_: Floats, numbers: Floats) -> Floats:
    """Convert Valve's form: [ x y z shift ] for s and for t, an unused angle and two scales."""
    bracketed = numbers[:, :8].reshape(-1, 2, 4)
    axes = bracketed[..., :3]
    shifts = bracketed[..., 3]
    scales = numbers[:, 9:11]
    return _matrix(axes, scales, shifts)


def matrix_texture(normals: Floats, numbers: Floats) -> Floats:
    """Convert a brushDef's form, which is a 2 x 3 matrix over two axes that lie in the side."""
    # The first axis is horizontal. On a level side every direction is, and y is the one to use.
    cleaned = normals * (np.abs(normals) >= _NOISE)
    across = units(np.cross(_UP, cleaned))
    is_level = ~across.any(axis=1)
    across[is_level, 1] = 1
    down = np.cross(across, normals)

    by_across, by_down, shifts = np.split(numbers.reshape(-1, 2, 3), 3, axis=2)
    axes = by_across * across[:, None] + by_down * down[:, None]
    return np.concatenate([axes, shifts], axis=2)


def _matrix(axes: Floats, scales: Floats, shifts: Floats) -> Floats:
    """Join the axes of s and t, divided by their scales, to their shifts."""
    scales = np.where(np.abs(scales) < _NO_SCALE, 1.0, scales)
    return np.concatenate([axes / scales[..., None], shifts[..., None]], axis=2)


def _sine_and_cosine(degrees: Floats) -> tuple[Floats, Floats]:
    """Return the sines and the cosines of angles.

    This sums their series, since the last bit of libm's answer differs between machines.
    """
    distinct, which = np.unique(degrees, return_inverse=True)
    within_half_turn = (distinct + 180) % 360 - 180
    angle = within_half_turn * (np.pi / 180)

    # Horner's rule, from the smallest term up.
    sine_over_angle = np.ones(len(angle))
    cosine = np.ones(len(angle))
    for power in range(2 * _TERMS, 0, -2):
        sine_over_angle = 1 - sine_over_angle * angle * angle / (power * (power + 1))
        cosine = 1 - cosine * angle * angle / (power * (power - 1))

    sine = sine_over_angle * angle
    return sine.round(_DECIMALS)[which], cosine.round(_DECIMALS)[which]
