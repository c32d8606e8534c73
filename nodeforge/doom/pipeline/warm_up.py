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
_CORNERS = [(x + shift, y) for shift in (0, 128) for x, y in ((0, 0), (0, 64), (64, 0))]
_LINES = [
    (first + step, first + (step + 1) % 3, first // 3) for first in (0, 3) for step in range(3)
]


def build_sample(options: Options) -> None:
    lumps = {
        "MAP01": b"",
        "THINGS": bytes(10),
        "LINEDEFS": b"".join(struct.pack("<2H6xHh", *line, -1) for line in _LINES),
        "SIDEDEFS": struct.pack("<28xH28xH", 0, 1),
        "VERTEXES": b"".join(struct.pack("<2h", *corner) for corner in _CORNERS),
        "SECTORS": bytes(52),
    }
    source = find_maps([new_lump(*lump) for lump in lumps.items()])[0]
    for _ in range(2):  # the second time there are old lumps to read
        source = build_map(source, replace(options, floors=False), Threads(), Context()).result
