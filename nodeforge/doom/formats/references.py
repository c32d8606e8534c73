"""Following linedefs to their sectors, the way ports read a map with broken references."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE
from nodeforge.core.wording import listed
from nodeforge.doom.model.level import Lines, Points, join_lines
from nodeforge.errors import MapError

Pair = tuple[NDArray[Any], NDArray[Any]]


def resolve_lines(
    vertices: Points, ends: Pair, sides: Pair, side_sectors: NDArray[Any], sector_count: int
) -> tuple[Lines, list[str]]:
    """Return the lines and the warnings. A side of NONE does not exist."""
    if not sector_count:
        raise MapError("it has linedefs but no sector. Give the lines a sector in your editor.")
    warnings = []
    sectors = np.append(side_sectors.astype(np.int64), NONE)
    stray = (sectors[:-1] < 0) | (sectors[:-1] >= sector_count)
    if stray.any():
        sectors[:-1][stray] = 0
        warnings.append(
            f"{listed('sidedef', stray)}: the sector does not exist, and is read as sector 0."
        )
    found = []
    for name, side in zip(("front", "back"), sides, strict=True):
        missing = (side < NONE) | (side >= len(side_sectors))
        if missing.any():
            side = np.where(missing, NONE, side)
            warnings.append(
                f"{listed('linedef', missing)}: the {name} sidedef does not exist, and gets no seg."
            )
        found.append(sectors[side])
    lines = join_lines(vertices, *ends, *found)
    if (frontless := sides[0] == NONE).any():
        warnings.append(f"{listed('linedef', frontless)}: no front side. Flip or delete it.")
    if (points := (lines.x1 == lines.x2) & (lines.y1 == lines.y2)).any():
        warnings.append(f"{listed('linedef', points)}: no length, so no seg. Delete it.")
    return lines, warnings
