"""Maps whose play depends on the tree, and a plain walk of a stored tree to judge them by."""

import math
import random

from tests.support.sketch import Sketch
from tests.support.wads import stored

PIT, DECK = 1, 3


def walkway(width=128, crossbar=True):
    """Two ledges, with a pit between them that an invisible deck spans."""
    south, north = 320 - width // 2, 320 + width // 2
    sketch = Sketch(heights={PIT: (-160, 128)}).thing(-100, 320)
    sketch.line((0, 0), (-256, 0)).line((-256, 0), (-256, 640)).line((-256, 640), (0, 640))
    sketch.line((512, 640), (768, 640), 2).line((768, 640), (768, 0), 2).line((768, 0), (512, 0), 2)
    sketch.line((0, 640), (512, 640), PIT).line((512, 0), (0, 0), PIT)
    for top, bottom in ((640, north), (north, south), (south, 0)):
        sketch.line((0, top), (0, bottom), 0, PIT).line((512, top), (512, bottom), PIT, 2)
    for y in (south, north):
        sketch.line((0, y), (256, y), DECK, DECK).line((256, y), (512, y), DECK, DECK)
    if crossbar:
        sketch.line((256, south), (256, north), DECK, DECK)
    return sketch


def ring(x, y, radius, corners, turn=0.0):
    angles = [turn - 2 * math.pi * corner / corners for corner in range(corners)]
    return [(x + round(radius * math.cos(a)), y + round(radius * math.sin(a))) for a in angles]


def pools(seed):
    """A hall with deep pools, pillars and platforms, and things on lines and in the void."""
    dice = random.Random(seed)
    sketch = Sketch().box(0, 0, 1024, 1024).thing(16, 16)
    sector = 0
    for x in range(128, 1024, 256):
        for y in range(128, 1024, 256):
            kind = dice.choice(["pool", "pool", "pillar", "platform", None, None])
            points = ring(x, y, dice.randrange(40, 100), dice.randrange(3, 9), dice.random())
            if kind == "pillar":
                sketch.loop(points[::-1]).thing(x, y, 2035)
            elif kind:
                sector += 1
                sketch.heights[sector] = (-8 * sector, 128)
                sketch.loop(points, sector, sector if kind == "pool" else 0)
                sketch.thing(*points[0], 2011)
    return sketch


def two_polyobjects(second=(128, 384), size=32):
    """A square room with two start spots, and a closet where the polyobjects are drawn."""
    sketch = Sketch().box(0, 0, 512, 512).thing(24, 24).box(2000, 0, 2600, 200, 1)
    for number, spot in enumerate([(128, 128), second], 1):
        west = 1900 + 200 * number
        sketch.pillar(west, 80, west + size, 80 + size, 1)
        sketch.lines[-4].special, sketch.lines[-4].args = 1, (number,)
        sketch.thing(west + size // 2, 80 + size // 2, 9300, number).thing(*spot, 9301, number)
    return sketch


def sectors_at(lumps, points):
    """Walk the tree as vanilla does, for points in whole units and partitions on the grid."""
    level, tree = stored(lumps)
    partitions, children = tree.partitions().tolist(), tree.children().tolist()
    found = []
    for x, y in points:
        child = len(children) - 1
        while child >= 0:
            from_x, from_y, dx, dy = partitions[child]
            u, v = x - from_x, y - from_y
            if dx == 0:
                back = dy > 0 if u <= 0 else dy < 0
            elif dy == 0:
                back = dx < 0 if v <= 0 else dx > 0
            elif (dx < 0) ^ (dy < 0) ^ (u < 0) ^ (v < 0):
                back = (dy < 0) ^ (u < 0)
            else:
                back = v * dx >= u * dy
            child = children[child][back]
        found.append(int(level.side_sectors[tree.segs.side[tree.starts[~child]]]))
    return found


def floors_at_risk(lumps):
    """Return the floor under each thing, and 4 units off each self-referencing line."""
    level, _ = stored(lumps)
    points = list(zip(level.things.x / 65536, level.things.y / 65536, strict=True))
    for x1, y1, x2, y2, _, _, front, back in zip(*level.lines, strict=True):
        if front == back >= 0 and (x1, y1) != (x2, y2):
            scale = 4 / math.hypot(x2 - x1, y2 - y1)
            x, y = (x1 + x2) / 131072, (y1 + y2) / 131072
            points += [(x + s * (y2 - y1), y - s * (x2 - x1)) for s in (scale, -scale)]
    points = [(float(x), float(y)) for x, y in points]
    return level.sectors.floor[sectors_at(lumps, points)].tolist()
