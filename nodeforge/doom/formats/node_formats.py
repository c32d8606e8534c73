"""Every node format as one row, and which of them a map's lumps are in.

The rows drive reading, writing, the choices of `--nodes` and `--gl`, the fall back to a wider
format, and the engines that `check` lists. The command line imports them, so this module must
not import numpy.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from nodeforge.doom.formats import node_records as records
from nodeforge.doom.formats.node_records import Record

if TYPE_CHECKING:
    from nodeforge.doom.formats.maps import MapLumps
    from nodeforge.doom.formats.records import Layout

MAGIC_SIZE = 4
"""How many of a lump's first bytes tell its format."""


@dataclass(frozen=True, kw_only=True)
class NodeFormat:
    """One way to store a BSP tree.

    `home` says where its records go:

    - "map": in VERTEXES, SEGS, SSECTORS and NODES.
    - "stream": all in one lump, with a count before each table.
    - "gl": in GL_VERT, GL_SEGS, GL_SSECT and GL_NODES.
    """

    name: str
    home: Literal["map", "stream", "gl"]
    magic: bytes  # opens NODES, the stream or GL_VERT
    vertex_record: Record
    seg_record: Record
    subsector_record: Record
    node_record: Record
    closed: bool = False  # minisegs close the outline of each subsector
    compressed: bool = False  # the stream is zlib data after its magic
    new_vertex_flag: int = 0  # the bit that marks an index into GL_VERT
    list_magic: bytes = b""  # opens GL_SEGS and GL_SSECT
    wider: str = ""  # the format to fall back on when a map outgrows this one
    fractional: str = ""  # the format to use instead when a map has fractional lines
    engines: tuple[str, ...] = ()  # those that load it as a map's main tree

    @property
    def vertex(self) -> Layout:
        return self.vertex_record.dtype

    @property
    def seg(self) -> Layout:
        return self.seg_record.dtype

    @property
    def subsector(self) -> Layout:
        return self.subsector_record.dtype

    @property
    def node(self) -> Layout:
        return self.node_record.dtype

    @property
    def is_gl_stream(self) -> bool:
        """Whether it is a stream with minisegs, which goes in SSECTORS or ZNODES."""
        return self.home == "stream" and self.closed

    @property
    def is_open_stream(self) -> bool:
        """Whether it is a stream without minisegs, which leaves SSECTORS free for a GL stream."""
        return self.home == "stream" and not self.closed

    @property
    def has_seg_angles(self) -> bool:
        """Whether each seg stores its angle and its texture offset."""
        return "angle" in self.seg_record.fields

    @property
    def has_partners(self) -> bool:
        """Whether each seg names the seg on its other side."""
        return "partner" in self.seg_record.fields

    @property
    def whole_vertices(self) -> bool:
        """Whether the vertices that it adds are in whole units, and not in 16.16."""
        return self.vertex_record.fields["x"] == "i2"

    @property
    def whole_partitions(self) -> bool:
        """Whether its partition lines are in whole units, and not in 16.16."""
        return self.node_record.fields["x"] == "i2"

    @property
    def leaf_flag(self) -> int:
        """The top bit of a node's child, which marks the child as a subsector."""
        child_bits = 8 * self.node["front"].itemsize
        return 1 << (child_bits - 1)

    @property
    def label(self) -> str:
        """The name that messages give it."""
        if self.home == "gl":
            return f"GL {self.name.upper()}"
        if self.home == "map" and not self.magic:
            return "regular"
        if self.name == "deep":
            return "DeePBSPV4"
        return self.name.upper()


# Helion can build its own nodes for any map, and so is in no row.
_PORTS = ("DSDA-Doom", "Woof", "Eternity", "GZDoom", "Doom Retro", "Odamex")

# The command line lists its choices in this order.
_ROWS = (
    NodeFormat(
        name="regular",
        home="map",
        magic=b"",
        vertex_record=records.WHOLE_VERTEX,
        seg_record=records.REGULAR_SEG,
        subsector_record=records.REGULAR_SUBSECTOR,
        node_record=records.REGULAR_NODE,
        wider="xnod",
        engines=("vanilla", "limit-removing", *_PORTS, "SRB2"),
    ),
    NodeFormat(
        name="deep",
        home="map",
        magic=b"xNd4\0\0\0\0",
        vertex_record=records.WHOLE_VERTEX,
        seg_record=records.DEEP_SEG,
        subsector_record=records.DEEP_SUBSECTOR,
        node_record=records.WIDE_NODE,
        wider="xgl2",
        engines=_PORTS,
    ),
    NodeFormat(
        name="xnod",
        home="stream",
        magic=b"XNOD",
        vertex_record=records.FIXED_VERTEX,
        seg_record=records.XNOD_SEG,
        subsector_record=records.STREAM_SUBSECTOR,
        node_record=records.WIDE_NODE,
        wider="xgl2",
        engines=(*_PORTS, "SRB2"),
    ),
    NodeFormat(
        name="znod",
        home="stream",
        magic=b"ZNOD",
        vertex_record=records.FIXED_VERTEX,
        seg_record=records.XNOD_SEG,
        subsector_record=records.STREAM_SUBSECTOR,
        node_record=records.WIDE_NODE,
        compressed=True,
        wider="zgl2",
        engines=_PORTS,
    ),
    NodeFormat(
        name="xgln",
        home="stream",
        magic=b"XGLN",
        vertex_record=records.FIXED_VERTEX,
        seg_record=records.XGLN_SEG,
        subsector_record=records.STREAM_SUBSECTOR,
        node_record=records.WIDE_NODE,
        closed=True,
        wider="xgl2",
        fractional="xgl3",
        engines=(*_PORTS, "SRB2"),
    ),
    NodeFormat(
        name="zgln",
        home="stream",
        magic=b"ZGLN",
        vertex_record=records.FIXED_VERTEX,
        seg_record=records.XGLN_SEG,
        subsector_record=records.STREAM_SUBSECTOR,
        node_record=records.WIDE_NODE,
        closed=True,
        compressed=True,
        wider="zgl2",
        fractional="zgl3",
        engines=_PORTS,
    ),
    NodeFormat(
        name="xgl2",
        home="stream",
        magic=b"XGL2",
        vertex_record=records.FIXED_VERTEX,
        seg_record=records.XGL2_SEG,
        subsector_record=records.STREAM_SUBSECTOR,
        node_record=records.WIDE_NODE,
        closed=True,
        fractional="xgl3",
        engines=(*_PORTS, "SRB2"),
    ),
    NodeFormat(
        name="zgl2",
        home="stream",
        magic=b"ZGL2",
        vertex_record=records.FIXED_VERTEX,
        seg_record=records.XGL2_SEG,
        subsector_record=records.STREAM_SUBSECTOR,
        node_record=records.WIDE_NODE,
        closed=True,
        compressed=True,
        fractional="zgl3",
        engines=_PORTS,
    ),
    NodeFormat(
        name="xgl3",
        home="stream",
        magic=b"XGL3",
        vertex_record=records.FIXED_VERTEX,
        seg_record=records.XGL2_SEG,
        subsector_record=records.STREAM_SUBSECTOR,
        node_record=records.FIXED_NODE,
        closed=True,
        engines=(*_PORTS, "EDGE-Classic", "SRB2"),
    ),
    NodeFormat(
        name="zgl3",
        home="stream",
        magic=b"ZGL3",
        vertex_record=records.FIXED_VERTEX,
        seg_record=records.XGL2_SEG,
        subsector_record=records.STREAM_SUBSECTOR,
        node_record=records.FIXED_NODE,
        closed=True,
        compressed=True,
        engines=(*_PORTS, "EDGE-Classic"),
    ),
    NodeFormat(
        name="v1",
        home="gl",
        magic=b"",
        vertex_record=records.WHOLE_VERTEX,
        seg_record=records.V1_SEG,
        subsector_record=records.REGULAR_SUBSECTOR,
        node_record=records.REGULAR_NODE,
        closed=True,
        new_vertex_flag=1 << 15,
        wider="v5",
    ),
    NodeFormat(
        name="v2",
        home="gl",
        magic=b"gNd2",
        vertex_record=records.FIXED_VERTEX,
        seg_record=records.V1_SEG,
        subsector_record=records.REGULAR_SUBSECTOR,
        node_record=records.REGULAR_NODE,
        closed=True,
        new_vertex_flag=1 << 15,
        wider="v5",
    ),
    NodeFormat(
        name="v3",
        home="gl",
        magic=b"gNd2",
        vertex_record=records.FIXED_VERTEX,
        seg_record=records.V3_SEG,
        subsector_record=records.WIDE_SUBSECTOR,
        node_record=records.REGULAR_NODE,
        closed=True,
        new_vertex_flag=1 << 30,
        list_magic=b"gNd3",
        wider="v5",
    ),
    NodeFormat(
        name="v4",
        home="gl",
        magic=b"gNd4",
        vertex_record=records.FIXED_VERTEX,
        seg_record=records.V4_SEG,
        subsector_record=records.DEEP_SUBSECTOR,
        node_record=records.WIDE_NODE,
        closed=True,
        new_vertex_flag=1 << 31,
        wider="v5",
    ),
    NodeFormat(
        name="v5",
        home="gl",
        magic=b"gNd5",
        vertex_record=records.FIXED_VERTEX,
        seg_record=records.V3_SEG,
        subsector_record=records.WIDE_SUBSECTOR,
        node_record=records.WIDE_NODE,
        closed=True,
        new_vertex_flag=1 << 31,
    ),
)
NODE_FORMATS = {row.name: row for row in _ROWS}

CONSOLE = replace(
    NODE_FORMATS["regular"],
    name="console",
    vertex_record=records.FIXED_VERTEX,
    wider="",
    engines=("PSX Doom", "Doom 64"),
)
"""A console's tree as SEGS holds it: the walls alone."""

LEAFS = replace(CONSOLE, name="leafs", seg_record=records.LEAF_EDGE, closed=True)
"""The same tree as LEAFS holds it: the closed outlines."""

# A format with a list magic is known by that alone, since it may share another's magic.
_BY_LIST_MAGIC = {row.list_magic: row for row in _ROWS if row.list_magic}
_BY_MAGIC = {row.magic[:MAGIC_SIZE]: row for row in _ROWS if row.magic and not row.list_magic}

MAGICS = frozenset((*_BY_MAGIC, *_BY_LIST_MAGIC))
"""The first bytes that a lump must not have by chance."""


def stream_lump(source: MapLumps, layout: NodeFormat) -> str:
    """Return the name of the lump in which this map holds a stream of this format."""
    if source.format == "udmf":
        return "ZNODES"
    return "SSECTORS" if layout.closed else "NODES"


def main_format(source: MapLumps) -> NodeFormat | None:
    """Return the format of the tree that the map came with, if it has one."""
    if source.format == "udmf":
        return _announced(source, "ZNODES", "stream")

    has_tree = len(source.data("NODES")) > 0 or len(source.data("SSECTORS")) > 0
    if not has_tree:
        return None
    if source.is_console:
        return CONSOLE

    if in_map_lumps := _announced(source, "NODES", "map"):
        return in_map_lumps

    in_nodes = _announced(source, "NODES", "stream")
    in_subsectors = _announced(source, "SSECTORS", "stream")

    # Regular nodes can spell a magic by chance. Their sizes then give them away.
    if in_nodes and not in_subsectors and _has_regular_sizes(source):
        return NODE_FORMATS["regular"]
    return in_nodes or in_subsectors or NODE_FORMATS["regular"]


def second_format(source: MapLumps) -> NodeFormat | None:
    """Return the format of a GL tree that stands beside the main one, if there is one."""
    if source.data("GL_SSECT"):
        by_list_magic = _BY_LIST_MAGIC.get(_first_bytes(source, "GL_SEGS"))
        return by_list_magic or _announced(source, "GL_VERT", "gl") or NODE_FORMATS["v1"]

    # A stream in SSECTORS is the main tree, unless NODES holds a stream too.
    in_subsectors = _announced(source, "SSECTORS", "stream")
    if in_subsectors and _announced(source, "NODES", "stream"):
        return in_subsectors
    return None


def _has_regular_sizes(source: MapLumps) -> bool:
    """Tell whether NODES is whole regular nodes, and SSECTORS has one subsector more."""
    regular = NODE_FORMATS["regular"]
    node_count, left_over = divmod(len(source.data("NODES")), regular.node.itemsize)
    subsector_bytes = (node_count + 1) * regular.subsector.itemsize
    return left_over == 0 and len(source.data("SSECTORS")) == subsector_bytes


def _announced(source: MapLumps, lump: str, home: str) -> NodeFormat | None:
    """Return the format with this home whose magic opens the lump, if there is one."""
    row = _BY_MAGIC.get(_first_bytes(source, lump))
    return row if row and row.home == home else None


def _first_bytes(source: MapLumps, lump: str) -> bytes:
    return bytes(source.data(lump)[:MAGIC_SIZE])
