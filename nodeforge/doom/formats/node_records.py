"""The records that node formats are made of, as plain data.

The command line takes its choices from the node formats, and must start without numpy. So a
record is written here as names and type codes, and its dtype is made when it is first used.
"""

from typing import TYPE_CHECKING

from nodeforge.core.cached import cached

if TYPE_CHECKING:
    import numpy as np


class Record:
    """A record's fields in order, each with its numpy type code. All are little-endian."""

    def __init__(self, **fields: str) -> None:
        self.fields = fields

    @cached
    def dtype(self) -> "np.dtype[np.void]":
        import numpy as np

        little_endian = [
            (name, np.dtype(code).newbyteorder("<")) for name, code in self.fields.items()
        ]
        return np.dtype(little_endian)


# A vertex is in whole units, or in 16.16 fixed point.
WHOLE_VERTEX = Record(x="i2", y="i2")
FIXED_VERTEX = Record(x="i4", y="i4")

# A seg without `v2` ends where the next seg of its subsector starts.
REGULAR_SEG = Record(v1="u2", v2="u2", angle="u2", line="u2", side="u2", offset="u2")
DEEP_SEG = Record(v1="u4", v2="u4", angle="u2", line="u2", side="u2", offset="u2")
XNOD_SEG = Record(v1="u4", v2="u4", line="u2", side="u1")
XGLN_SEG = Record(v1="u4", partner="u4", line="u2", side="u1")
XGL2_SEG = Record(v1="u4", partner="u4", line="u4", side="u1")
V1_SEG = Record(v1="u2", v2="u2", line="u2", side="u2", partner="u2")
V3_SEG = Record(v1="u4", v2="u4", line="u2", side="u2", partner="u4")
V4_SEG = Record(v1="u4", v2="u4", line="u2", side="u2")
LEAF_EDGE = Record(v1="i2", seg="i2")

# A subsector is a run of segs. Without `first`, it starts where the one before it ends.
REGULAR_SUBSECTOR = Record(count="u2", first="u2")
DEEP_SUBSECTOR = Record(count="u2", first="u4")
WIDE_SUBSECTOR = Record(count="u4", first="u4")
STREAM_SUBSECTOR = Record(count="u4")

# A node is a partition line, the bounding box of each child, and the two children.
_BOXES = "(2,4)i2"
REGULAR_NODE = Record(x="i2", y="i2", dx="i2", dy="i2", boxes=_BOXES, front="u2", back="u2")
WIDE_NODE = Record(x="i2", y="i2", dx="i2", dy="i2", boxes=_BOXES, front="u4", back="u4")
FIXED_NODE = Record(x="i4", y="i4", dx="i4", dy="i4", boxes=_BOXES, front="u4", back="u4")
