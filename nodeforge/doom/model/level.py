"""A map's geometry, the same for every map format."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, wide
from nodeforge.core.cached import cached
from nodeforge.core.jit import kernel, step
from nodeforge.doom.model.effects import Effects
from nodeforge.doom.model.geometry import Ray
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.units import FRACTION_BITS, UNIT
from nodeforge.errors import MapError
from nodeforge.reports import Message

DOOM_SPECIALS = frozenset(("doom", "heretic", "strife", "zdoomtranslated", "woof", "edge-classic"))
HEXEN_SPECIALS = frozenset(("hexen", "zdoom", "dsda", "eternity", "vavoom", "helion"))
"""The UDMF namespaces, by how they number their line specials."""

SRB2_NAMESPACES = ("srb2", "ringracers")
"""Their specials are their own, but take arguments as Hexen's do."""


class Points(NamedTuple):
    x: Wide
    y: Wide


class Lines(NamedTuple):
    """One row per linedef. `front` and `back` are sectors, or NONE for a missing side."""

    x1: Wide
    y1: Wide
    x2: Wide
    y2: Wide
    v1: Indices
    v2: Indices
    front: Indices
    back: Indices


class Actions(NamedTuple):
    """What each linedef does. A format without tags or arguments has zeros there."""

    special: Indices
    tag: Indices
    arg0: Indices
    arg1: Indices


class Sectors(NamedTuple):
    floor: Floats  # heights, in map units
    ceiling: Floats
    special: Indices
    shut: Flags  # the ceiling is down on the floor, as a closed door's is
    tag: Indices
    portal: Flags  # a UDMF key puts a portal on it or on one of its lines
    blind: Flags  # marked to see nothing


class Things(NamedTuple):
    x: Wide
    y: Wide
    angle: Indices
    type: Indices
    id: Indices  # read from UDMF only, and otherwise 0


class ExtraData(NamedTuple):
    """A map's polyobjects as Eternity's ExtraData marks them, but with Hexen's specials."""

    actions: Actions
    things: Things


class Survey(NamedTuple):
    """What one pass over the lines tells of a whole map."""

    west: int
    south: int
    east: int
    north: int
    last_vertex: int  # the highest that a line uses
    fraction_bits: int  # the union of every coordinate's fraction
    total_length: int  # of all lines, measured along the axes
    longest_slant: int  # the squared length, in whole units, of the longest line off the axes
    self_referencing: int  # how many lines name one sector on both sides


@step
def ray_of(lines: Lines, line: int) -> Ray:
    """Return the ray from a linedef's start to its end."""
    x = lines.x1[line]
    y = lines.y1[line]
    return Ray(x, y, lines.x2[line] - x, lines.y2[line] - y)


@step
def sector_of(lines: Lines, side: int) -> int:
    """Return the sector that a side faces, or NONE."""
    line = line_of(side)
    return wide(lines.back[line] if is_back(side) else lines.front[line])


@dataclass(frozen=True, eq=False)
class Level:
    """A validated map. Only `from_arrays`, `line_count` and `sector_count` are public."""

    vertices: Points
    lines: Lines
    sectors: Sectors
    sidedef_count: int
    actions: Actions
    things: Things
    hexen_specials: bool = False
    messages: list[Message] = field(default_factory=list)  # from reading it
    effects: Effects | None = None
    side_angles: Indices | None = None  # by side: the angle that its segs are to have, or NONE
    namespace: str = ""  # of a UDMF map
    ee_compat: bool = False  # it tells Eternity to load it, whatever that namespace is
    extra_data: ExtraData | None = None

    @classmethod
    def from_arrays(
        cls,
        vertices: ArrayLike,
        lines: ArrayLike,
        sectors: ArrayLike,
        *,
        sector_count: int | None = None,
    ) -> "Level":
        """Make a level from three tables of two columns.

        `vertices` holds x and y in map units, `lines` each line's two vertex numbers, and
        `sectors` each line's front and back sector, with -1 for a missing side.
        """
        points = to_fixed(_pairs("vertices", vertices, "iuf").astype(np.float64), "vertex")
        ends = _pairs("lines", lines, "iu")
        sides = _pairs("sectors", sectors, "iu")
        if len(ends) != len(sides) or not len(ends):
            raise MapError(
                "lines and sectors need one row for each line, and at least one.", "bad-table"
            )

        count = int(sides.max()) + 1 if sector_count is None else sector_count
        for line, _ in np.argwhere((sides < NONE) | (sides >= min(count, 2**31))):
            raise MapError(
                f"linedef {line} names a sector that is not in -1..{count - 1}.",
                "bad-sector",
                line=line,
                sectors=count,
            )

        # Such a level has no specials, tags or things.
        zeros = np.zeros(len(ends), np.int32)
        never = np.zeros(count, np.bool_)
        sectors_alike = Sectors(
            floor=np.zeros(count),
            ceiling=np.full(count, 128.0),
            special=np.zeros(count, np.int32),
            shut=never,
            tag=np.zeros(count, np.int32),
            portal=never,
            blind=never,
        )
        no_places = np.zeros(0, np.int64)
        no_numbers = np.zeros(0, np.int32)
        return cls(
            vertices=points,
            lines=_join_lines(points, ends[:, 0], ends[:, 1], sides[:, 0], sides[:, 1]),
            sectors=sectors_alike,
            sidedef_count=int((sides != NONE).sum()),
            actions=Actions(special=zeros, tag=zeros, arg0=zeros, arg1=zeros),
            things=Things(
                x=no_places, y=no_places, angle=no_numbers, type=no_numbers, id=no_numbers
            ),
        )

    @property
    def sector_count(self) -> int:
        return len(self.sectors.tag)

    @property
    def line_count(self) -> int:
        return len(self.lines.v1)

    @cached
    def survey(self) -> Survey:
        return Survey(*_survey(self.lines))

    @property
    def used_vertex_count(self) -> int:
        """Count the vertices up to the last that a line uses. The rest are old splits."""
        return self.survey.last_vertex + 1

    @cached
    def has_length(self) -> Flags:
        """Flag the lines whose ends differ."""
        lines = self.lines
        flags: Flags = (lines.x1 != lines.x2) | (lines.y1 != lines.y2)
        return flags

    @cached
    def side_sectors(self) -> Indices:
        """Return the sector of every side, with one more NONE for minisegs to index."""
        sectors = np.full(2 * self.line_count + 1, NONE, np.int32)
        sectors[:-1:2] = self.lines.front
        sectors[1::2] = self.lines.back
        return sectors

    def lines_with(self, effect: int) -> Flags:
        """Flag the lines that have any of the given build-time effects."""
        if not self.effects:
            return np.zeros(self.line_count, np.bool_)
        flags: Flags = (self.effects.certain & effect) != 0
        return flags

    def with_optional_effects(self, where: Flags | bool = True) -> "Level":
        """Return the level with its optional effects in force, on all lines or on some."""
        if not self.effects or where is False:
            return self
        certain = self.effects.certain | (self.effects.optional * where)
        return replace(self, effects=Effects(certain, self.effects.optional))

    def with_effect(self, effect: int, where: Flags) -> "Level":
        """Return the level with one more build-time effect on some lines."""
        zeros = np.zeros(self.line_count, np.int32)
        certain, optional = self.effects or (zeros, zeros)
        return replace(self, effects=Effects(np.where(where, certain | effect, certain), optional))

    def sector_areas(self) -> Floats:
        """Return the area that each sector's lines enclose, in square units."""
        lines = self.lines
        widths = lines.x2 / UNIT - lines.x1 / UNIT
        trapezoids = widths * (lines.y1 / UNIT + lines.y2 / UNIT) / 2

        # The area under a line counts for its front sector and against its back. Adding 1 to
        # the sectors gives NONE a bin of its own.
        bins = self.sector_count + 1
        front = np.bincount(lines.front + 1, trapezoids, bins)
        back = np.bincount(lines.back + 1, trapezoids, bins)
        return (front - back)[1:].astype(np.float64)

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        """Return west, south, east and north of all lines."""
        survey = self.survey
        return survey.west, survey.south, survey.east, survey.north

    @property
    def has_fractions(self) -> bool:
        """Tell whether any line ends off the grid of whole units."""
        return self.survey.fraction_bits != 0


@kernel
def _survey(lines: Lines) -> tuple[int, int, int, int, int, int, int, int, int]:
    """Return the fields of a `Survey`."""
    west = east = lines.x1[0]
    south = north = lines.y1[0]
    last_vertex = all_bits = total_length = longest_slant = self_referencing = 0

    for line in range(len(lines.x1)):
        x, y, dx, dy = ray_of(lines, line)
        west = min(west, x, x + dx)
        south = min(south, y, y + dy)
        east = max(east, x, x + dx)
        north = max(north, y, y + dy)
        last_vertex = max(last_vertex, lines.v1[line], lines.v2[line])
        all_bits |= x | y | dx | dy
        total_length += abs(dx) + abs(dy)

        across = dx >> FRACTION_BITS
        up = dy >> FRACTION_BITS
        is_slanted = (dx != 0) & (dy != 0)
        longest_slant = max(longest_slant, is_slanted * (across * across + up * up))

        front = lines.front[line]
        self_referencing += (front == lines.back[line]) & (front != NONE)

    return (
        west,
        south,
        east,
        north,
        last_vertex,
        all_bits & (UNIT - 1),
        total_length,
        longest_slant,
        self_referencing,
    )


def to_fixed(pairs: Floats, record: str) -> Points:
    """Convert map units to the nearest 16.16 values, refusing what does not fit."""
    with np.errstate(over="ignore"):
        scaled = np.rint(pairs * UNIT)

    fits = (scaled >= -(2**31)) & (scaled < 2**31)  # which NaN does not
    for row, _ in np.argwhere(~fits):
        x, y = pairs[row]
        raise MapError(
            f"{record} {row} is at ({x:g}, {y:g}), but engines only reach from -32768 to "
            "32767. Move it, or the whole map, nearer the origin.",
            "out-of-range",
            record=record,
            number=row,
        )
    return Points(scaled[:, 0].astype(np.int64), scaled[:, 1].astype(np.int64))


def require_vertices(count: int, v1: NDArray[Any], v2: NDArray[Any]) -> None:
    """Refuse lines whose ends are not among so many vertices."""
    for ends in (v1, v2):
        for line in np.flatnonzero((ends < 0) | (ends >= count)):
            raise MapError(
                f"linedef {line} uses vertex {ends[line]}, but the map has only {count}. "
                "Redraw that line in your editor.",
                "missing-vertex",
                line=line,
                vertex=ends[line],
                vertices=count,
            )


def _join_lines(
    vertices: Points, v1: NDArray[Any], v2: NDArray[Any], front: NDArray[Any], back: NDArray[Any]
) -> Lines:
    """Look up the ends of each line. Kernels trust the result, so this is where it is tested."""
    require_vertices(len(vertices.x), v1, v2)

    v1 = v1.astype(np.int32)
    v2 = v2.astype(np.int32)
    return Lines(
        x1=vertices.x.take(v1),
        y1=vertices.y.take(v1),
        x2=vertices.x.take(v2),
        y2=vertices.y.take(v2),
        v1=v1,
        v2=v2,
        front=front.astype(np.int32),
        back=back.astype(np.int32),
    )


def _pairs(name: str, values: ArrayLike, kinds: str) -> NDArray[Any]:
    """Return a caller's table of two columns, whose dtype must be of one of the `kinds`."""
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.zeros(0)  # rows of different lengths, refused below

    if array.ndim != 2 or array.shape[1] != 2 or array.dtype.kind not in kinds:
        wanted = "numbers" if "f" in kinds else "integers"
        raise MapError(
            f"{name} must be a table of {wanted} with two columns.", "bad-table", name=name
        )
    return array
