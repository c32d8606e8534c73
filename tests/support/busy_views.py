"""Maps whose view from the start, facing east, takes much of vanilla's renderer."""

import struct

import nodeforge
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.play.state import MapState
from tests.support.sketch import Sketch
from tests.support.wads import built, pack, replaced, source_of


def corridor(heights):
    """A row of strips, each a sector, that starts with one long enough to stand in."""
    sketch = Sketch(heights=dict(enumerate(heights))).thing(-100, 0)
    count = len(heights)
    edges = [-200, *range(100, 100 + 8 * count, 8)]
    for sector in range(count):
        west, east = edges[sector : sector + 2]
        sketch.line((west, 64), (east, 64), sector).line((east, -64), (west, -64), sector)
        sketch.line((east, 64), (east, -64), sector, sector + 1 if sector + 1 < count else None)
    return sketch.line((-200, -64), (-200, 64))


def strips(count):
    """Every strip has a ceiling of its own: one more visplane each."""
    return built(corridor([(0, 300 - n) for n in range(count)]).lumps(), reject="zero")


def plinths(count, hall=(-200, -900, 900, 900)):
    """Rows of plinths of one height: they share a look, but not their columns."""
    sketch = Sketch(heights={1: (8, 128)}).box(*hall).thing(-100, 0)
    for number in range(count):
        x, y = 20 + 30 * (number // 9), 36 * (number % 9) - 150 + 5 * (number // 9)
        sketch.heights[number + 1] = (2 + number % 30, 128 - number % 31)
        sketch.box(x, y, x + 14, y + 14, number + 1, 0)
    return built(sketch.lumps(), reject="zero")


def dusk(count):
    """Strips under one sky, each with a light of its own. Floor and sky both take visplanes."""
    sectors = b"".join(
        struct.pack("<hh8s8shhh", 0, 128, b"FLOOR4_8", b"F_SKY1", 255 - n, 0, 0)
        for n in range(count)
    )
    return built(replaced(corridor([(0, 128)] * count).lumps(), SECTORS=sectors), reject="zero")


def railings(count):
    """A row of thin posts before a far wall: one more solidseg each."""
    sketch = Sketch().box(-200, -900, 900, 900).thing(-100, 0)
    for number in range(count):
        sketch.pillar(300, 16 * number - 360, 301, 16 * number - 354)
    return built(sketch.lumps(), reject="zero")


def map_of(lumps):
    (only,) = nodeforge.read_maps(pack(lumps))
    return only


def loads_at_start(lumps):
    return nodeforge.view_loads(map_of(lumps), -100, 0, 0).tolist()


def state_of(lumps):
    source = source_of(lumps)
    return MapState(source, read_level(source))


def panelled(count):
    """A room whose east wall is made of so many lines: one more drawseg each."""
    east_wall = [(700, 2 * count - 4 * number) for number in range(count + 1)]
    corners = [(-200, -2 * count), (-200, 2 * count), *east_wall]
    return built(Sketch().loop(corners).thing(-100, 0).lumps(), reject="zero")
