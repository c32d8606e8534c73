"""Build-time effects: marks in a map that ask a node builder for something unusual."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Indices

NO_FRONT, NO_BACK, NO_BLOCKS, UNSPLIT, OPAQUE, TURNED, EDITS = (1 << bit for bit in range(7))
NO_SEGS = NO_FRONT | NO_BACK

BY_SPECIAL = {
    **dict.fromkeys((1048, 1078, 1079, 1088), EDITS),
    **dict.fromkeys((1080, 1081, 1082, 1083), TURNED),
    1084: NO_BACK,
    1085: NO_FRONT,
    1086: NO_SEGS,
    1087: UNSPLIT,
}
BY_TAG = {997: OPAQUE, 998: NO_SEGS, 999: NO_BLOCKS}
FIRST_UNSPLIT_TAG = 900
HEXEN_SPECIAL, BY_HEXEN_ARGUMENT = 108, (NO_BLOCKS, UNSPLIT, NO_BACK, NO_FRONT, OPAQUE)
NO_SEG_TEXTURE = b"BSPNOSEG"
SCROLL_SPECIAL = 48  # with a tag above 1, some builders add lines to speed it up
DOOM64_NO_BLOCKS, DOOM64_MAYBE_NO_BLOCKS = 1 << 28, 3 << 7
DOOM64_BLIND_SECTOR = 666


class Effects(NamedTuple):
    """The flags of each linedef."""

    certain: Indices  # no ordinary map has these by chance
    optional: Indices  # an ordinary map may, so they need --effects


def turned_angles(angles: Indices, special: Indices, tag: Indices) -> Indices:
    """1080 adds its tag in degrees and 1081 sets it; 1082 and 1083 do so in 65536ths of a turn."""
    amount = np.where(special < 1082, tag.astype(np.int64) * 65536 // 360, tag)
    changed = np.where(special % 2 == 0, angles, 0) + amount
    return np.where((special >= 1080) & (special <= 1083), changed, angles).astype(np.int32)
