"""The names of the lumps in and around a map."""

import re

from nodeforge.doom.formats.psx import unpack_lump
from nodeforge.doom.model.lump import TEN_LUMPS, Lump

SOURCE_LUMPS = ("THINGS", "LINEDEFS", "SIDEDEFS", "VERTEXES", "SECTORS")
"""What an editor saves. The rest of the ten are built."""

PLACED_LUMPS = (*TEN_LUMPS, "BEHAVIOR", "LEAFS", "LIGHTS", "MACROS")
"""The lumps that engines find by position, in order. No format has them all."""

BINARY_LUMPS = (*PLACED_LUMPS, "SCRIPTS")

GL_PREFIX = "GL_"
GL_TREE_LUMPS = ("GL_VERT", "GL_SEGS", "GL_SSECT", "GL_NODES")
GL_LUMPS = (*GL_TREE_LUMPS, "GL_PVS")

MAX_STRANGERS = 64
"""How many strangers in a row may part two lumps of a map. More would join unrelated lumps."""

_USUAL_MAP_NAME = re.compile(r"MAP\d\d+|E\dM\d+")


def is_usual_map_name(name: str) -> bool:
    """Tell whether a name is like MAP01 or E1M1. A marker may have any other name too."""
    return _USUAL_MAP_NAME.fullmatch(name) is not None


def renamed(lump: Lump, name: str) -> Lump:
    """Return the lump under another name, or the lump itself if it has that name."""
    if lump.name == name:
        return lump

    raw_name = bytearray(name.encode("latin-1").ljust(8, b"\0"))
    if lump.packed:
        raw_name[0] |= 0x80  # the consoles' mark of a compressed lump

        # Under its wrong name it was left packed, as no map's lump.
        lump = lump._replace(data=unpack_lump(name, *lump.packed))
    return lump._replace(name=name, raw_name=bytes(raw_name))
