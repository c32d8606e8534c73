"""Building a tiny map, so that the kernels which most maps need are compiled and loaded."""

import struct
from dataclasses import replace

from nodeforge.core.threads import Threads
from nodeforge.doom.formats.maps import find_maps
from nodeforge.doom.model.lump import new_lump
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.map import build_map
from nodeforge.options import Options

# Two triangles that cannot see each other, so that no stage ends early.
_VERTICES = [(0, 0), (0, 64), (64, 0), (128, 0), (128, 64), (192, 0)]
_LINES = [(0, 1, 0), (1, 2, 0), (2, 0, 0), (3, 4, 1), (4, 5, 1), (5, 3, 1)]  # v1, v2, sidedef


def build_sample(options: Options) -> None:
    """Build the tiny map with the options that real maps will get."""
    contents = {
        "MAP01": b"",
        "THINGS": bytes(10),
        "LINEDEFS": b"".join(struct.pack("<2H6xHh", *line, -1) for line in _LINES),
        "SIDEDEFS": struct.pack("<28xH28xH", 0, 1),
        "VERTEXES": b"".join(struct.pack("<2h", *vertex) for vertex in _VERTICES),
        "SECTORS": bytes(2 * 26),
    }
    (source,) = find_maps([new_lump(name, data) for name, data in contents.items()])

    # The second time, there are old lumps to read.
    options = replace(options, floors=False)
    for _ in range(2):
        source = build_map(options, Context(), source, Threads()).result
