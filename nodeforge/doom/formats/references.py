"""Following linedefs to their sectors, the way ports read a map with broken references."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Wide
from nodeforge.core.wording import listed
from nodeforge.doom.model.level import Lines, Points, join_lines
from nodeforge.errors import MapError

Pair = tuple[NDArray[Any], NDArray[Any]]


def resolve_lines(
    vertices: Points, ends: Pair, sides: Pair, side_sectors: NDArray[Any], sector_count: int
) -> tuple[Lines, list[str]]:
    """Return the lines with their sectors, and a warning for each kind of broken reference.

    `ends` holds each linedef's two vertices, and `sides` its front and back sidedef, or NONE.
    """
    if not sector_count:
        raise MapError("it has linedefs but no sector. Give the lines a sector in your editor.")

    warnings: list[str] = []
    sectors = _sectors_of_sidedefs(side_sectors, sector_count, warnings)

    fronts, backs = sides
    front_sectors = sectors[_existing(fronts, "front", len(side_sectors), warnings)]
    back_sectors = sectors[_existing(backs, "back", len(side_sectors), warnings)]
    lines = join_lines(vertices, *ends, front_sectors, back_sectors)

    no_front = fronts == NONE
    if no_front.any():
        warnings.append(f"{listed('linedef', no_front)}: no front side. Flip or delete it.")

    no_length = (lines.x1 == lines.x2) & (lines.y1 == lines.y2)
    if no_length.any():
        warnings.append(f"{listed('linedef', no_length)}: no length, so no seg. Delete it.")
    return lines, warnings


def _sectors_of_sidedefs(stored: NDArray[Any], sector_count: int, warnings: list[str]) -> Wide:
    """Return each sidedef's sector, and a last entry of NONE for a sidedef of NONE to read."""
    sectors = stored.astype(np.int64)

    missing = (sectors < 0) | (sectors >= sector_count)
    if missing.any():
        sectors[missing] = 0
        warnings.append(
            f"{listed('sidedef', missing)}: the sector does not exist, and is read as sector 0."
        )
    return np.append(sectors, NONE)


def _existing(sidedefs: NDArray[Any], name: str, count: int, warnings: list[str]) -> NDArray[Any]:
    """Return the lines' front or back sidedefs, with NONE for those that do not exist."""
    missing = (sidedefs < NONE) | (sidedefs >= count)
    if not missing.any():
        return sidedefs

    warnings.append(
        f"{listed('linedef', missing)}: the {name} sidedef does not exist, and gets no seg."
    )
    return np.where(missing, NONE, sidedefs)
