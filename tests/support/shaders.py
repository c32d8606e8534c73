"""Games with shaders written for one test, and ways to read the result back."""

import struct

import numpy as np

from tests.support.brush_oracle import rows_of
from tests.support.brushes import DETAIL, GAME, box, compiled

CAULK = "common/caulk"


def with_shaders(folder, text, files=(), **shaders):
    """Compile a map in a game that also has textures/t/NAME for each named body."""
    script = "".join(f"textures/t/{name}\n{{\n{body}\n}}\n" for name, body in shaders.items())
    for name, data in {"scripts/t.shader": script.encode(), **dict(files)}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    return compiled(text, game=[folder, GAME], vis="none")


def tga(width, height):
    header = struct.pack("<3B5x4H2B", 0, 0, 2, 0, 0, width, height, 24, 0)
    return header + bytes(3 * width * height)


def top(low, high, shader):
    """A detail brush of which only the top is drawn."""
    return box(low, high, [CAULK] * 5 + [shader], DETAIL)


def surfaces_of(bsp, shader):
    names = bsp.shaders["name"][bsp.surfaces["shader"]]
    return bsp.surfaces[names == f"textures/{shader}".encode()]


def vertices_of(bsp, surfaces):
    parts = [rows_of(bsp.vertices, surface["vertices"]) for surface in surfaces]
    return np.concatenate([bsp.vertices[:0], *parts])


def srf_blocks(result):
    """Return the .srf's settings for each surface, as texts by keyword."""
    blocks = result.files[".srf"].decode().split("}\n")[1:-1]
    return [dict(line.split(" ", 1) for line in block.splitlines()[2:]) for block in blocks]
