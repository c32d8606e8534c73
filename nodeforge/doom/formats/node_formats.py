"""Every node format as a row of record layouts. The rows drive both reading and writing."""

from typing import Literal, NamedTuple

import numpy as np

from nodeforge.doom.formats.binary import FIXED_VERTEX, WHOLE_VERTEX, Layout
from nodeforge.doom.formats.maps import MapLumps


class NodeFormat(NamedTuple):
    """`home` says where the records go.

    "map": VERTEXES, SEGS, SSECTORS and NODES. "stream": one lump, counts before records.
    "gl": GL_VERT, GL_SEGS, GL_SSECT and GL_NODES.
    """

    name: str
    home: Literal["map", "stream", "gl"]
    magic: bytes  # opens NODES, the stream or GL_VERT
    vertex: Layout
    seg: Layout
    subsector: Layout
    node: Layout
    closed: bool = False  # has minisegs
    new_vertex_flag: int = 0  # marks an index into GL_VERT
    list_magic: bytes = b""  # opens GL_SEGS and GL_SSECT

    @property
    def compressed(self) -> bool:
        return self.magic.startswith(b"Z")

    @property
    def whole_vertices(self) -> bool:
        return self.vertex.itemsize == WHOLE_VERTEX.itemsize

    @property
    def whole_partitions(self) -> bool:
        return self.node["x"].itemsize == 2

    @property
    def leaf_flag(self) -> int:
        return 1 << (8 * self.node["front"].itemsize - 1)

    @property
    def label(self) -> str:
        if self.home == "map":
            return "DeePBSPV4" if self.magic else "regular"
        return f"GL {self.name.upper()}" if self.home == "gl" else self.name.upper()


def _fields(**groups: str) -> Layout:
    """Make a record from fields in order, each with its type code."""
    return np.dtype([(name, "<" + code) for name, code in groups.items()])


def _node(partition: str, child: str) -> Layout:
    line = [(name, "<" + partition) for name in ("x", "y", "dx", "dy")]
    return np.dtype(
        [*line, ("boxes", "<i2", (2, 4)), ("front", "<" + child), ("back", "<" + child)]
    )


_N28, _N32, _N40 = _node("i2", "u2"), _node("i2", "u4"), _node("i4", "u4")
_SHORT_RUN, _WIDE_RUN = _fields(count="u2", first="u2"), _fields(count="u4", first="u4")
_DEEP_RUN, _COUNT = _fields(count="u2", first="u4"), _fields(count="u4")
_SEG = _fields(v1="u2", v2="u2", angle="u2", line="u2", side="u2", offset="u2")
_DEEP_SEG = _fields(v1="u4", v2="u4", angle="u2", line="u2", side="u2", offset="u2")
_XNOD_SEG = _fields(v1="u4", v2="u4", line="u2", side="u1")
_XGLN_SEG = _fields(v1="u4", partner="u4", line="u2", side="u1")
_XGL2_SEG = _fields(v1="u4", partner="u4", line="u4", side="u1")
_V1_SEG = _fields(v1="u2", v2="u2", line="u2", side="u2", partner="u2")
_V3_SEG = _fields(v1="u4", v2="u4", line="u2", side="u2", partner="u4")
_V4_SEG = _fields(v1="u4", v2="u4", line="u2", side="u2")

_STREAMS = (
    NodeFormat("xnod", "stream", b"XNOD", FIXED_VERTEX, _XNOD_SEG, _COUNT, _N32),
    NodeFormat("xgln", "stream", b"XGLN", FIXED_VERTEX, _XGLN_SEG, _COUNT, _N32, True),
    NodeFormat("xgl2", "stream", b"XGL2", FIXED_VERTEX, _XGL2_SEG, _COUNT, _N32, True),
    NodeFormat("xgl3", "stream", b"XGL3", FIXED_VERTEX, _XGL2_SEG, _COUNT, _N40, True),
)
_ROWS = (
    NodeFormat("regular", "map", b"", WHOLE_VERTEX, _SEG, _SHORT_RUN, _N28),
    NodeFormat("deep", "map", b"xNd4\0\0\0\0", WHOLE_VERTEX, _DEEP_SEG, _DEEP_RUN, _N32),
    *_STREAMS,
    *[row._replace(name="z" + row.name[1:], magic=b"Z" + row.magic[1:]) for row in _STREAMS],
    NodeFormat("v1", "gl", b"", WHOLE_VERTEX, _V1_SEG, _SHORT_RUN, _N28, True, 1 << 15),
    NodeFormat("v2", "gl", b"gNd2", FIXED_VERTEX, _V1_SEG, _SHORT_RUN, _N28, True, 1 << 15),
    NodeFormat("v3", "gl", b"gNd2", FIXED_VERTEX, _V3_SEG, _WIDE_RUN, _N28, True, 1 << 30, b"gNd3"),
    NodeFormat("v4", "gl", b"gNd4", FIXED_VERTEX, _V4_SEG, _DEEP_RUN, _N32, True, 1 << 31),
    NodeFormat("v5", "gl", b"gNd5", FIXED_VERTEX, _V3_SEG, _WIDE_RUN, _N32, True, 1 << 31),
)
NODE_FORMATS = {row.name: row for row in _ROWS}
CONSOLE = NODE_FORMATS["regular"]._replace(name="console", vertex=FIXED_VERTEX)
LEAFS = CONSOLE._replace(name="leafs", seg=_fields(v1="i2", seg="i2"), closed=True)
"""The consoles' two views of one tree: the walls alone, and the closed outlines."""
MAGICS = frozenset(magic[:4] for row in _ROWS for magic in (row.magic, row.list_magic) if magic)
_BY_MAGIC = {row.magic[:4]: row for row in _ROWS if row.magic and not row.list_magic}


def stream_lump(source: MapLumps, layout: NodeFormat) -> str:
    if source.format == "udmf":
        return "ZNODES"
    return "SSECTORS" if layout.closed else "NODES"


def main_format(source: MapLumps) -> NodeFormat | None:
    """Return the format of the tree that the map came with, if it has one."""
    if source.format == "udmf":
        return _announced(source, "ZNODES", "stream")
    nodes, runs = len(source.data("NODES")), len(source.data("SSECTORS"))
    if source.is_console:
        return CONSOLE if nodes or runs else None
    second = _announced(source, "SSECTORS", "stream")
    # Regular nodes can spell a magic by chance; their sizes then give them away.
    regular = nodes % _N28.itemsize == 0 and runs == (nodes // _N28.itemsize + 1) * 4
    if first := _announced(source, "NODES", "map") or _announced(source, "NODES", "stream"):
        return (
            NODE_FORMATS["regular"] if regular and first.home == "stream" and not second else first
        )
    return second or (NODE_FORMATS["regular"] if nodes or runs else None)


def second_format(source: MapLumps) -> NodeFormat | None:
    """Return the format of a GL tree that stands beside the main one, if there is one."""
    if source.data("GL_SSECT"):
        if bytes(source.data("GL_SEGS")[:4]) == NODE_FORMATS["v3"].list_magic:
            return NODE_FORMATS["v3"]
        return _announced(source, "GL_VERT", "gl") or NODE_FORMATS["v1"]
    second = _announced(source, "SSECTORS", "stream")
    return second if second and _announced(source, "NODES", "stream") else None


def _announced(source: MapLumps, lump: str, home: str) -> NodeFormat | None:
    row = _BY_MAGIC.get(bytes(source.data(lump)[:4]))
    return row if row and row.home == home else None
