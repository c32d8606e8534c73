"""Build-time effects: marks in a map that ask a node builder for something unusual."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Indices

NO_FRONT = 1 << 0  # the front side gets no segs
NO_BACK = 1 << 1  # the back side gets no segs
NO_BLOCKS = 1 << 2  # the line is left out of BLOCKMAP
UNSPLIT = 1 << 3  # no partition should cut the line
OPAQUE = 1 << 4  # the line blocks sight in REJECT
TURNED = 1 << 5  # its segs get another angle than its own
EDITS = 1 << 6  # asks for a change to the map itself, which is never made
NO_SEGS = NO_FRONT | NO_BACK

_ADD_DEGREES, _SET_DEGREES, _ADD_ANGLE, _SET_ANGLE = _TURNING = (1080, 1081, 1082, 1083)

BY_SPECIAL = {
    **dict.fromkeys((1048, 1078, 1079, 1088), EDITS),
    **dict.fromkeys(_TURNING, TURNED),
    1084: NO_BACK,
    1085: NO_FRONT,
    1086: NO_SEGS,
    1087: UNSPLIT,
}
BY_TAG = {997: OPAQUE, 998: NO_SEGS, 999: NO_BLOCKS}
FIRST_UNSPLIT_TAG = 900

# In Hexen format one special stands for them all, with an argument for each effect.
HEXEN_SPECIAL = 108
BY_HEXEN_ARGUMENT = (NO_BLOCKS, UNSPLIT, NO_BACK, NO_FRONT, OPAQUE)

NO_SEG_TEXTURE = b"BSPNOSEG"
SCROLL_SPECIAL = 48  # with a tag above 1, some builders add lines to speed it up

DOOM64_NO_BLOCKS = 1 << 28  # these two are line flags
DOOM64_MAYBE_NO_BLOCKS = 3 << 7
DOOM64_BLIND_SECTOR = 666


class Effects(NamedTuple):
    """The flags of each linedef."""

    certain: Indices  # no ordinary map has these by chance
    optional: Indices  # an ordinary map may, so they need --effects


def turned_angles(angles: Indices, special: Indices, tag: Indices) -> Indices:
    """Return the angles of segs, in 65536ths of a turn, as their lines' specials change them."""
    in_degrees = np.isin(special, (_ADD_DEGREES, _SET_DEGREES))
    amount = np.where(in_degrees, tag.astype(np.int64) * 65536 // 360, tag)

    adds = np.isin(special, (_ADD_DEGREES, _ADD_ANGLE))
    sets = np.isin(special, (_SET_DEGREES, _SET_ANGLE))
    return np.select([adds, sets], [angles + amount, amount], angles).astype(np.int32)
