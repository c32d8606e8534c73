"""Maps that are small to store and could be slow to build. Each function returns a UDMF WAD."""

import math
import struct

Point = tuple[int, int]

_SPACING = 128  # between the things that stand in rows


class _Map:
    """The text of a map, which grows as it is drawn."""

    def __init__(self) -> None:
        self._blocks = ['namespace = "zdoom";']
        self._vertices: dict[Point, int] = {}
        self._side_count = 0
        self._sector_count = 0

    def _add(self, kind: str, **fields: int | str) -> None:
        body = " ".join(f"{key} = {value};" for key, value in fields.items())
        self._blocks.append(f"{kind} {{ {body} }}")

    def _vertex(self, point: Point) -> int:
        if point not in self._vertices:
            self._vertices[point] = len(self._vertices)
            self._add("vertex", x=point[0], y=point[1])
        return self._vertices[point]

    def _side(self, sector: int) -> int:
        self._add("sidedef", sector=sector)
        self._side_count += 1
        return self._side_count - 1

    def sector(self) -> int:
        self._add("sector", heightceiling=128, texturefloor='"FLAT1"', textureceiling='"FLAT1"')
        self._sector_count += 1
        return self._sector_count - 1

    def thing(self, point: Point, kind: int, angle: int = 0) -> None:
        self._add("thing", x=point[0], y=point[1], type=kind, angle=angle)

    def line(self, start: Point, end: Point, front: int, back: int | None, **action: int) -> None:
        sides: dict[str, int | str] = {"sidefront": self._side(front)}
        if back is not None:
            sides |= {"sideback": self._side(back), "twosided": "true"}
        self._add("linedef", v1=self._vertex(start), v2=self._vertex(end), **sides, **action)

    def loop(self, corners: list[Point], front: int, back: int | None = None, **first: int) -> None:
        """Draw an outline, whose first line may have an action."""
        for place, start in enumerate(corners):
            end = corners[(place + 1) % len(corners)]
            self.line(start, end, front, back, **(first if place == 0 else {}))

    def room(self, x: int, y: int, width: int) -> int:
        sector = self.sector()
        self.loop(_square(x, y, width), sector)
        return sector

    def wad(self) -> bytes:
        text = "\n".join(self._blocks).encode()
        lumps = [(b"MAP01", 0), (b"TEXTMAP", len(text)), (b"ENDMAP", 0)]
        directory = b"".join(struct.pack("<ii8s", 12, size, name) for name, size in lumps)
        return struct.pack("<4sii", b"PWAD", len(lumps), 12 + len(text)) + text + directory


def _square(x: int, y: int, width: int) -> list[Point]:
    """Return a square's corners clockwise, which makes its lines face in."""
    return [(x, y), (x, y + width), (x + width, y + width), (x + width, y)]


def _hall_for(count: int) -> tuple[_Map, list[Point], int]:
    """Return a map of one room, that many places in rows inside it, and its width."""
    columns = math.isqrt(count - 1) + 1
    width = _SPACING * (columns + 1)
    cells = [divmod(place, columns) for place in range(count)]

    drawn = _Map()
    drawn.room(0, 0, width)
    drawn.thing((32, 32), 1)
    return drawn, [(_SPACING * (x + 1), _SPACING * (y + 1)) for x, y in cells], width


def polyobjects(count: int) -> bytes:
    """Square polyobjects that all stand in one room."""
    drawn, places, width = _hall_for(count)
    away = width + _SPACING
    store = drawn.room(-away, 0, width)

    for number, (x, y) in enumerate(places, 1):
        drawn.loop(_square(x - away, y, 32)[::-1], store, special=1, arg0=number)
        drawn.thing((x - away + 16, y + 16), 9300, number)
        drawn.thing((x + 16, y + 16), 9301, number)
    return drawn.wad()


def stacked_sectors(count: int) -> bytes:
    """Square rooms that are all drawn in the same place."""
    drawn = _Map()
    for _ in range(count):
        drawn.room(0, 0, 256)
    drawn.thing((32, 32), 1)
    return drawn.wad()


def staggered_sectors(count: int) -> bytes:
    """Square rooms that each lie a little to the north-east of the last."""
    drawn = _Map()
    for place in range(count):
        drawn.room(place, place, 8192)
    drawn.thing((32, 32), 1)
    return drawn.wad()


def crossing_lines(count: int) -> bytes:
    """A room in which half of the lines cross all of the other half."""
    width = 4 * count + 8
    drawn = _Map()
    room = drawn.room(0, 0, width)
    for place in range(8, width, 8):
        drawn.line((place, 4), (place, width - 4), room, room)
        drawn.line((4, place), (width - 4, place), room, room)
    drawn.thing((2, 2), 1)
    return drawn.wad()


def pillars(count: int) -> bytes:
    """An open field of square pillars, with a raised square of floor beside each."""
    drawn, places, _ = _hall_for(count)
    for x, y in places:
        drawn.loop(_square(x, y, 16)[::-1], 0)
        drawn.loop(_square(x + 48, y + 48, 32), drawn.sector(), 0)
    return drawn.wad()
