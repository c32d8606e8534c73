"""The three ways in which a brush side places its texture, each made into a 2 x 4 matrix."""

import numpy as np

from nodeforge.core.arrays import Floats
from nodeforge.quake3.model.vectors import units

_AXES = np.array([[[1, 0, 0], [0, -1, 0]], [[0, 1, 0], [0, 0, -1]], [[1, 0, 0], [0, 0, -1]]], float)
"""For a normal that is nearest to z, x and y, which is the order that breaks ties."""

_TERMS = 12
_NOISE = 1e-6  # a floor that slopes less than this is level


def old_texture(normals: Floats, numbers: Floats) -> Floats:
    """`numbers` are two shifts, an angle in degrees and two scales."""
    nearest = np.argmax(np.abs(normals[:, [2, 0, 1]]) + np.array([2e-4, 1e-4, 0]), axis=1)
    across, down = _AXES[nearest, 0], _AXES[nearest, 1]
    sine, cosine = (column[:, None] for column in _sine_and_cosine(numbers[:, 2]))
    axes = np.stack([cosine * across - sine * down, sine * across + cosine * down], axis=1)
    return _matrix(axes, numbers[:, 3:5], numbers[:, :2])


def valve_texture(_: Floats, numbers: Floats) -> Floats:
    """`numbers` are an axis and a shift for each of s and t, an unused angle and two scales."""
    rows = numbers[:, :8].reshape(-1, 2, 4)
    return _matrix(rows[..., :3], numbers[:, 9:11], rows[..., 3])


def matrix_texture(normals: Floats, numbers: Floats) -> Floats:
    """`numbers` are a 2 x 3 matrix over axes that lie in the side."""
    across = units(np.cross([0.0, 0.0, 1.0], normals * (np.abs(normals) >= _NOISE)))
    across[~across.any(axis=1), 1] = 1
    down, rows = np.cross(across, normals), numbers.reshape(-1, 2, 3)
    axes = rows[..., :1] * across[:, None] + rows[..., 1:2] * down[:, None]
    return np.concatenate([axes, rows[..., 2:]], axis=2)


def _matrix(axes: Floats, scales: Floats, shifts: Floats) -> Floats:
    scales = np.where(np.abs(scales) < 1e-9, 1.0, scales)
    return np.concatenate([axes / scales[..., None], shifts[..., None]], axis=2)


def _sine_and_cosine(degrees: Floats) -> tuple[Floats, Floats]:
    """Sum the series, since the last bit of libm's answer differs between machines."""
    distinct, which = np.unique(degrees, return_inverse=True)
    angle = ((distinct + 180) % 360 - 180) * (np.pi / 180)
    sine, cosine = np.ones((2, len(angle)))
    for term in range(2 * _TERMS, 0, -2):
        sine = 1 - sine * angle * angle / (term * (term + 1))
        cosine = 1 - cosine * angle * angle / (term * (term - 1))
    return (sine * angle).round(12)[which], cosine.round(12)[which]
