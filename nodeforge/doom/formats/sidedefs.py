"""Sharing a binary map's equal sidedefs.

An engine changes a sidedef where a switch is pressed or a wall scrolls, and the change shows on
every line that uses it. So a sidedef that play can change is spared: it keeps the lines it has.
"""

import numpy as np

from nodeforge.core.arrays import Flags, Wide
from nodeforge.doom.formats.binary import layout_of
from nodeforge.doom.formats.looks import read_looks
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.records import Records, records
from nodeforge.doom.model.level import Level

_DOOM64_SCROLLS = 0x1E0000  # four line flags, which need no special

# Strife's sliding doors change the middle textures of all their sector's two-sided lines.
_SLIDING_DOOR = 144


def with_sidedefs_shared(source: MapLumps, level: Level) -> tuple[dict[str, bytes], int]:
    """Return the new LINEDEFS and SIDEDEFS, and how many sidedefs are left."""
    layout = layout_of(source)
    sidedefs = records(source.data("SIDEDEFS"), np.dtype((np.void, layout.sidedef.itemsize)))

    # Copy the bytes, since a copy of the records would lose the fields that the layout omits.
    linedef_bytes = bytearray(source.data("LINEDEFS"))
    linedefs = records(memoryview(linedef_bytes), layout.linedef)
    numbers = np.column_stack([linedefs["front"], linedefs["back"]]).astype(np.int64)

    # A number that names no sidedef stays as it is, and still names none.
    exists = (level.side_sectors[:-1] >= 0).reshape(numbers.shape)
    is_spared = np.zeros(len(sidedefs), np.bool_)
    is_spared[numbers[exists & _changeable_lines(source, level, linedefs)[:, np.newaxis]]] = True

    stand_ins = _first_equal(sidedefs, is_spared)[numbers[exists]]
    kept, numbers[exists] = np.unique(stand_ins, return_inverse=True)
    linedefs["front"], linedefs["back"] = numbers.T
    return {"LINEDEFS": bytes(linedef_bytes), "SIDEDEFS": sidedefs[kept].tobytes()}, len(kept)


def _first_equal(sidedefs: Records, is_spared: Flags) -> Wide:
    """Return the first sidedef with the same bytes as each. A spared one equals only itself."""
    stand_ins = np.arange(len(sidedefs))
    shareable = np.flatnonzero(~is_spared)
    _, firsts, kinds = np.unique(sidedefs[shareable], return_index=True, return_inverse=True)
    stand_ins[shareable] = shareable[firsts[kinds]]
    return stand_ins


def _changeable_lines(source: MapLumps, level: Level, linedefs: Records) -> Flags:
    """Flag the lines whose textures or offsets a special, a scroller or a script can change."""
    # Scrollers and scripts find a line by its tag, which in Hexen format only a special gives it.
    changeable: Flags = (level.actions.special != 0) | (level.actions.tag != 0)

    if source.format == "doom64":
        changeable |= (linedefs["doom64_flags"] & _DOOM64_SCROLLS) != 0

    if source.format == "doom":
        front = level.lines.front
        back = level.lines.back
        may_slide = level.sectors.tag != 0
        may_slide[back[(level.actions.special == _SLIDING_DOOR) & (back >= 0)]] = True
        has_middle = read_looks(source).middle.reshape(-1, 2).any(axis=1)
        changeable |= has_middle & (back >= 0) & (may_slide[front] | may_slide[back])
    return changeable
