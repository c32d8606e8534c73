"""What views of a stored map take of vanilla's renderer."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nodeforge.api.maps import Map
from nodeforge.arguments import require_type
from nodeforge.core.arrays import Floats
from nodeforge.doom.checks.renderer import Renderer, Views, angles_from, scenery_of
from nodeforge.doom.formats.looks import read_looks
from nodeforge.doom.model.level import to_fixed
from nodeforge.doom.model.limits import FRAME_LIMITS
from nodeforge.doom.play.state import MapState
from nodeforge.errors import LumpError, MapError, UsageError


def view_loads(
    map: Map, x: ArrayLike, y: ArrayLike, angle: ArrayLike, *, doors_open: bool = False
) -> NDArray[np.int32]:
    """Count the visplanes, drawsegs and solidsegs that vanilla needs for each view.

    `x` and `y` are in map units, and `angle` is in degrees anticlockwise from east. They are
    broadcast together, and the result has one more axis, for the three counts.
    """
    require_type("map", map, Map, "a Map from read_maps")
    require_type("doors_open", doors_open, (bool, np.bool_), "True or False")
    east, north, degrees = _broadcast(x, y, angle)

    try:
        points = to_fixed(np.column_stack([east.ravel(), north.ravel()]), "view")
    except MapError:
        raise UsageError("x and y must be from -32768 to 32767.") from None

    angles = angles_from(degrees.ravel())
    views = Views(points.x, points.y, angles, np.full(len(angles), doors_open))
    return _renderer_of(map).loads(views).reshape(*east.shape, len(FRAME_LIMITS))


def _broadcast(*values: ArrayLike) -> list[Floats]:
    """Return a caller's finite numbers as arrays of one shape."""
    try:
        arrays = np.broadcast_arrays(*values)
    except ValueError:
        raise UsageError("x, y and angle must have shapes that broadcast together.") from None

    if any(array.dtype.kind not in "iuf" or not np.isfinite(array).all() for array in arrays):
        raise UsageError("x, y and angle must be finite numbers.")
    return [array.astype(np.float64) for array in arrays]


def _renderer_of(map: Map) -> Renderer:
    """Return the renderer of a map's main tree, or say why vanilla could not draw it."""
    place = f"{map._path}: {map.name}"
    if map.format not in ("doom", "hexen"):
        text = f"{place}: vanilla does not draw {map.format} maps, so they have no views to count."
        raise MapError(text, "not-for-vanilla", format=map.format)

    state = MapState(map._source, map.level._level)
    stored = state.tree_or_fault
    if isinstance(stored, LumpError):
        raise stored.with_remedy("Build it first.").within(place)
    if stored.format.closed:
        text = f"{place}: vanilla does not draw {stored.format.label} nodes."
        raise MapError(
            text, "not-for-vanilla", "Build it with --nodes regular.", format=stored.format.name
        )

    return Renderer.of(scenery_of(state.level, read_looks(state.source)), stored)
