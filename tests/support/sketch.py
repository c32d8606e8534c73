"""Small maps, written with struct alone so that they owe nothing to the code under test."""

import struct
from dataclasses import dataclass, field

from nodeforge.doom.model.level import Level

TEN = "THINGS LINEDEFS SIDEDEFS VERTEXES SEGS SSECTORS NODES SECTORS REJECT BLOCKMAP".split()  # noqa: SIM905
_ASSIGNMENT = "{} = {};\n"
_CONSOLE_SECTOR = {"psx": 28, "psx-final": 16, "doom64": 24}


@dataclass
class Line:
    v1: int
    v2: int
    front: int | None
    back: int | None = None
    special: int = 0
    tag: int = 0
    args: tuple = ()


@dataclass
class Sketch:
    vertices: dict = field(default_factory=dict)
    lines: list = field(default_factory=list)
    things: list = field(default_factory=list)
    heights: dict = field(default_factory=dict)

    def vertex(self, point):
        return self.vertices.setdefault(tuple(point), len(self.vertices))

    def line(self, start, end, front=0, back=None, **action):
        self.lines.append(Line(self.vertex(start), self.vertex(end), front, back, **action))
        return self

    def loop(self, points, front=0, back=None, **action):
        """Clockwise points face inward."""
        for start, end in zip(points, [*points[1:], points[0]], strict=True):
            self.line(start, end, front, back, **action)
        return self

    def box(self, west, south, east, north, front=0, back=None, **action):
        corners = [(west, south), (west, north), (east, north), (east, south)]
        return self.loop(corners, front, back, **action)

    def pillar(self, west, south, east, north, sector=0):
        return self.loop([(west, south), (east, south), (east, north), (west, north)], sector)

    def thing(self, x, y, kind=1, angle=0):
        self.things.append((x, y, kind, angle))
        return self

    @property
    def sector_count(self):
        return 1 + max(s for line in self.lines for s in (line.front, line.back) if s is not None)

    def level(self):
        sides = [[-1 if s is None else s for s in (x.front, x.back)] for x in self.lines]
        return Level.from_arrays(list(self.vertices), [(x.v1, x.v2) for x in self.lines], sides)

    def sides(self):
        """Return the distinct (sector, two-sided) sidedefs, and each line's two numbers."""
        shared = {}
        numbers = [
            [
                -1 if s is None else shared.setdefault((s, x.back is not None), len(shared))
                for s in (x.front, x.back)
            ]
            for x in self.lines
        ]
        return list(shared), numbers

    def sectors(self):
        return [self.heights.get(sector, (0, 128)) for sector in range(self.sector_count)]

    def text(self, namespace="zdoom"):
        sidedefs, numbers = self.sides()
        blocks = [("vertex", {"x": float(x), "y": float(y)}) for x, y in self.vertices]
        for line, (front, back) in zip(self.lines, numbers, strict=True):
            keys = {"v1": line.v1, "v2": line.v2, "sidefront": front, "special": line.special}
            keys |= {"sideback": back, "twosided": "true"} if back >= 0 else {"blocking": "true"}
            blocks.append(("linedef", keys | {f"arg{i}": arg for i, arg in enumerate(line.args)}))
        for sector, two in sidedefs:
            wall = "texturebottom" if two else "texturemiddle"
            blocks.append(("sidedef", {"sector": sector, wall: '"STARTAN2"'}))
        for floor, ceiling in self.sectors():
            flats = {"texturefloor": '"FLOOR4_8"', "textureceiling": '"CEIL3_5"'}
            blocks.append(("sector", {"heightfloor": floor, "heightceiling": ceiling, **flats}))
        for x, y, kind, angle in self.things:
            flags = dict.fromkeys(("single", "skill1", "skill2", "skill3", "skill4"), "true")
            blocks.append(("thing", {"x": x, "y": y, "type": kind, "angle": angle, **flags}))
        return f'namespace = "{namespace}";\n'.encode() + b"".join(
            f"{kind}\n{{\n{''.join(map(_ASSIGNMENT.format, keys, keys.values()))}}}\n".encode()
            for kind, keys in blocks
        )

    def lumps(self, kind="doom", name="MAP01", **replaced):
        if kind == "udmf":
            return [(name, b""), *({"TEXTMAP": self.text()} | replaced).items(), ("ENDMAP", b"")]
        own = dict.fromkeys(TEN, b"") | self._records(kind) | replaced
        return [(name, b""), *[item for item in own.items() if item[1] is not None]]

    def _records(self, kind):
        sidedefs, numbers = self.sides()
        linedefs = [_linedef(kind, *pair) for pair in zip(self.lines, numbers, strict=True)]
        wall = b"STARTAN2"
        records = {
            "THINGS": [_thing(kind, *thing) for thing in self.things],
            "LINEDEFS": linedefs,
            "SIDEDEFS": [
                struct.pack("<hh8s8s8sH", 0, 0, wall, wall, b"-" if two else wall, sector)
                for sector, two in sidedefs
            ],
            "VERTEXES": [struct.pack("<hh", *map(int, point)) for point in self.vertices],
            "SECTORS": [
                struct.pack("<hh8s8shhh", *heights, b"FLOOR4_8", b"CEIL3_5", 192, 0, 0)
                for heights in self.sectors()
            ],
        }
        if kind == "hexen":
            records["BEHAVIOR"] = [b"ACS\0" + struct.pack("<iii", 8, 0, 0)]
        if kind in _CONSOLE_SECTOR:
            points = [[round(value * 65536) for value in point] for point in self.vertices]
            records["VERTEXES"] = [struct.pack("<ii", *point) for point in points]
            size = _CONSOLE_SECTOR[kind]
            records["SECTORS"] = [struct.pack("<hh", *h).ljust(size, b"\1") for h in self.sectors()]
            records |= {"LEAFS": []} | ({"LIGHTS": [], "MACROS": []} if kind == "doom64" else {})
        if kind in ("psx-final", "doom64"):
            records["SIDEDEFS"] = [struct.pack("<6H", 0, 0, 7, 7, 7, s) for s, _ in sidedefs]
        return {name: b"".join(rows) for name, rows in records.items()}


def _linedef(kind, line, sides):
    start = struct.pack("<HHH", line.v1, line.v2, 1 if line.back is None else 4)
    if kind == "hexen":
        action = bytes([line.special, *line.args]).ljust(6, b"\0")
    else:
        action = struct.pack("<2xHH" if kind == "doom64" else "<HH", line.special, line.tag)
    return start + action + struct.pack("<HH", sides[0] & 0xFFFF, sides[1] & 0xFFFF)


def _thing(kind, x, y, number, angle):
    if kind == "hexen":
        return struct.pack("<7h6x", 0, x, y, 0, angle, number, 0x7E7)
    if kind == "doom64":
        return struct.pack("<7h", x, y, 0, angle, number, 7, 0)
    return struct.pack("<5h", x, y, angle, number, 7)


def drawn(picture, *paths):
    """Join the picture's letters. "abca 0" is a room, and "bd 1 0" has two sides.

    A column is 16 units and a row 32. With no path, the letters make one room in their order.
    """
    marks = {
        mark: (16 * column, -32 * row)
        for row, text in enumerate(picture.splitlines())
        for column, mark in enumerate(text)
        if mark.isalpha()
    }
    sketch = Sketch()
    for path in paths or ["".join(sorted(marks)) + "a 0"]:
        letters, *sectors = path.split()
        for index in range(len(letters) - 1):
            sketch.line(marks[letters[index]], marks[letters[index + 1]], *map(int, sectors))
    return sketch


def platform_room():
    """A room, sector 0, around a slanted platform, sector 1."""
    sketch = Sketch(heights={1: (16, 128)}).box(0, 0, 512, 512).thing(64, 64)
    return sketch.loop([(200, 150), (150, 301), (330, 350), (371, 190)], 1, 0)


def pillar_grid(columns, rows):
    """A hall of square pillars: four lines, segs and vertices each."""
    sketch = Sketch().box(0, 0, 32 * columns + 16, 32 * rows + 16).thing(8, 8)
    for x in range(16, 32 * columns, 32):
        for y in range(16, 32 * rows, 32):
            sketch.pillar(x, y, x + 16, y + 16)
    return sketch
