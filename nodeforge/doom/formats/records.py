"""Viewing a lump as a table of fixed-size records."""

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Buffer, Wide
from nodeforge.doom.model.level import Points
from nodeforge.doom.model.units import FRACTION_BITS

Layout = np.dtype[np.void]
Records = NDArray[np.void]


def records(data: Buffer, layout: Layout) -> Records:
    """View the whole records. Engines ignore a partial one at the end, and so do we."""
    return np.frombuffer(data, layout, len(data) // layout.itemsize)


def has_field(layout: Layout, name: str) -> bool:
    return name in (layout.names or ())


def fixed_column(table: Records, name: str) -> Wide:
    """Copy out a coordinate as 16.16. A 16-bit field is whole units; a 32-bit one is 16.16."""
    column = table[name]
    shift = FRACTION_BITS if column.itemsize == 2 else 0
    return column.astype(np.int64) << shift


def points_of(table: Records) -> Points:
    """Copy out the x and y of each record, as 16.16."""
    return Points(fixed_column(table, "x"), fixed_column(table, "y"))
