"""Finding a map's polyobjects, and the area that each will stand in.

A polyobject is a loop of lines that is drawn outside the playing area, with an anchor thing beside
it. When the map starts, the engine moves the loop by the distance from the anchor to a start spot.
The angle of both things, and an argument of the loop's marked lines, is the polyobject's number.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Wide, concatenate, runs, take
from nodeforge.doom.model.level import Level, Points
from nodeforge.doom.model.locate import VANILLA, locate
from nodeforge.doom.model.loops import Loops
from nodeforge.doom.model.messages import message
from nodeforge.doom.model.sides import is_back, line_of, side_of
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import FRACTION_BITS, UNIT
from nodeforge.errors import LimitError
from nodeforge.reports import Message

MAX_POLYOBJECTS = 4096
"""Each costs a pass over the map's lines. Hexen's format can number only 255."""


class _ThingTypes(NamedTuple):
    anchor: int
    start_spots: tuple[int, ...]


class _Specials(NamedTuple):
    start: int  # marks one line of a loop
    explicit: int  # marks every line, with its place in the order


class _Marked(NamedTuple):
    """The lines that have a polyobject's special, in the order of their numbers."""

    lines: Wide
    numbers: Wide

    def with_number(self, number: int) -> Wide:
        first, end = np.searchsorted(self.numbers, [number, number + 1])
        return self.lines[first:end]


_THING_TYPES = {
    "hexen": _ThingTypes(3000, (3001, 3002)),
    "zdoom": _ThingTypes(9300, (9301, 9302, 9303)),
}
_HEXEN_SPECIALS = _Specials(1, 5)
_ETERNITY_SPECIALS = _Specials(348, 349)  # for maps in Doom format


class Polyobject(NamedTuple):
    number: int
    lines: Wide
    shift: tuple[int, int]  # from where it is drawn to where it stands
    corners: Points  # where it stands
    area: Points  # the convex room around it if it has one to itself, else its corners


class SharedSubsector(NamedTuple):
    subsector: int
    one: Polyobject
    other: Polyobject


def find_polyobjects(level: Level, numbering: str) -> tuple[list[Polyobject], list[Message]]:
    """Return the polyobjects, and warnings. `numbering` is the value of `--polyobjects`.

    A start spot counts only with an anchor of its own numbering, so 3001 alone is still an imp.
    """
    things = level.things
    anchors = [
        (anchor, types)
        for types in _thing_types(level, numbering)
        for anchor in np.flatnonzero(things.type == types.anchor).tolist()
    ]
    if not anchors:
        return [], []

    if len(anchors) > MAX_POLYOBJECTS:
        raise LimitError(
            f"the map has {len(anchors):,} polyobject anchors, and the limit is "
            f"{MAX_POLYOBJECTS:,}. Remove some, or build with --polyobjects none.",
            "too-many-polyobjects",
            anchors=len(anchors),
            most=MAX_POLYOBJECTS,
        )

    loops = Loops(level)
    marked = _marked_by_number(level)
    spots = {types: _first_spots(level, types) for types in _thing_types(level, numbering)}

    polyobjects = []
    warnings = []
    for anchor, types in anchors:
        number = int(things.angle[anchor])
        spot = spots[types].get(number)
        lines = _lines_of(level, loops, _marked_lines(level, marked, anchor))
        if spot is None or not len(lines):
            warnings.append(message("polyobject-incomplete", number=number))
            continue

        shift_x = int(things.x[spot] - things.x[anchor])
        shift_y = int(things.y[spot] - things.y[anchor])
        x = level.lines.x1[lines] + shift_x
        y = level.lines.y1[lines] + shift_y
        corners = Points(*np.clip([x, y], -(2**31), 2**31 - 1))

        room = _convex_room(level, loops, int(x.mean()), int(y.mean()), lines)
        polyobjects.append(Polyobject(number, lines, (shift_x, shift_y), corners, room or corners))
    return _without_shared_rooms(polyobjects), warnings


def shared_subsectors(tree: Tree, polyobjects: Sequence[Polyobject]) -> list[SharedSubsector]:
    """Find each polyobject whose centre is in the same subsector as an earlier one's."""
    if len(polyobjects) < 2:
        return []

    subsectors = locate(tree, centres_of(tree, polyobjects), VANILLA)

    shared = []
    first_in: dict[int, Polyobject] = {}
    for polyobject, subsector in zip(polyobjects, subsectors.tolist(), strict=True):
        first = first_in.setdefault(subsector, polyobject)
        if first.number != polyobject.number:
            shared.append(SharedSubsector(subsector, first, polyobject))
    return shared


def centres_of(tree: Tree, polyobjects: Sequence[Polyobject]) -> Points:
    """Return the point that engines link each polyobject by: the mean of its segs' starts.

    They work in whole units, and round the mean toward zero.
    """
    counts = [len(each.lines) for each in polyobjects]
    owners = np.repeat(np.arange(len(polyobjects)), counts)
    fronts = side_of(np.concatenate([each.lines for each in polyobjects]), 0)

    # Pair each polyobject with the segs of its lines' fronts.
    by_side = np.argsort(tree.segs.side, kind="stable")
    sorted_sides = tree.segs.side[by_side]
    firsts = np.searchsorted(sorted_sides, fronts)
    seg_counts = np.searchsorted(sorted_sides, fronts, side="right") - firsts
    segs = by_side[runs(firsts, seg_counts)]
    seg_owners = np.repeat(owners, seg_counts)

    shifts = np.array([each.shift for each in polyobjects], np.int64)
    starts = np.column_stack([tree.segs.x1[segs], tree.segs.y1[segs]]) + shifts[seg_owners]

    # One that has no segs goes by its corners.
    lacks_segs = ~np.isin(owners, seg_owners)
    corners = np.column_stack(concatenate([each.corners for each in polyobjects]))
    x, y = (np.concatenate([starts, corners[lacks_segs]]) >> FRACTION_BITS).T
    owners = np.append(seg_owners, owners[lacks_segs])

    mean_x = np.bincount(owners, x) / np.bincount(owners)
    mean_y = np.bincount(owners, y) / np.bincount(owners)
    return Points(mean_x.astype(np.int64) * UNIT, mean_y.astype(np.int64) * UNIT)


def _without_shared_rooms(polyobjects: list[Polyobject]) -> list[Polyobject]:
    """Take a room from the polyobjects that share it, since a partition has to part them."""
    rooms = [frozenset(zip(each.area.x, each.area.y, strict=True)) for each in polyobjects]
    users = Counter(rooms)
    return [
        polyobject if users[room] == 1 else polyobject._replace(area=polyobject.corners)
        for polyobject, room in zip(polyobjects, rooms, strict=True)
    ]


def polyobject_lines(level: Level) -> Flags:
    """Flag every line that could belong to a polyobject, whatever things the map has."""
    specials = _specials(level)
    flags = np.isin(level.actions.special, specials)
    if not flags.any():
        return flags

    loops = Loops(level)
    for start in np.flatnonzero(level.actions.special == specials.start).tolist():
        flags[line_of(loops.through(side_of(start, 0)))] = True
    return flags


def _thing_types(level: Level, numbering: str) -> list[_ThingTypes]:
    if numbering == "none":
        return []
    if numbering != "auto":
        return [_THING_TYPES[numbering]]

    # With Doom's specials, Hexen's start spots are monsters.
    names = ["hexen", "zdoom"] if level.hexen_specials else ["zdoom"]
    return [_THING_TYPES[name] for name in names]


def _specials(level: Level) -> _Specials:
    return _HEXEN_SPECIALS if level.hexen_specials else _ETERNITY_SPECIALS


def _first_spots(level: Level, types: _ThingTypes) -> dict[int, int]:
    """Return the first start spot of each polyobject's number."""
    spots = np.flatnonzero(np.isin(level.things.type, types.start_spots))
    numbers, firsts = np.unique(level.things.angle[spots], return_index=True)
    return dict(zip(numbers.tolist(), spots[firsts].tolist(), strict=True))


def _marked_by_number(level: Level) -> _Marked:
    """Sort the lines that have a polyobject's special by the number that they give."""
    actions = level.actions
    numbers = actions.arg0 if level.hexen_specials else actions.tag

    lines = np.flatnonzero(np.isin(actions.special, _specials(level)))
    lines = lines[np.argsort(numbers[lines], kind="stable")]
    return _Marked(lines, numbers[lines].astype(np.int64))


def _lines_of(level: Level, loops: Loops, marked: Wide) -> Wide:
    """Return the lines of the polyobject that has these marked lines, in order round it."""
    starts = marked[level.actions.special[marked] == _specials(level).start]
    if len(starts):
        sides = loops.through(side_of(int(starts[0]), 0))
        lines: Wide = line_of(sides).astype(np.int64)
        return lines

    order = np.argsort(level.actions.arg1[marked], kind="stable")
    return np.take(marked, order)


def _marked_lines(level: Level, marked: _Marked, anchor: int) -> Wide:
    """Return the lines whose special gives them to an anchor's polyobject."""
    things = level.things
    own = marked.with_number(int(things.angle[anchor]))
    if len(own) or not len(marked.lines) or level.hexen_specials:
        return own

    # Eternity may keep the number outside the map, so go by the nearest marked line.
    across = np.abs(level.lines.x1[marked.lines] - things.x[anchor])
    up = np.abs(level.lines.y1[marked.lines] - things.y[anchor])
    distances = across + up
    nearest = marked.lines[distances == distances.min()].min()
    if level.actions.special[nearest] == _specials(level).start:
        return np.array([nearest], np.int64)

    return marked.with_number(int(level.actions.tag[nearest]))


def _convex_room(level: Level, loops: Loops, x: int, y: int, own_lines: Wide) -> Points | None:
    """Return the corners of the room that a point is in, if that room is convex."""
    side = _first_side_east_of(level, x, y, own_lines)
    if side is None:
        return None

    sides = loops.through(side)
    if not len(sides):
        return None

    walls = take(level.lines, line_of(sides))
    backward = is_back(sides)
    room = Points(np.where(backward, walls.x2, walls.x1), np.where(backward, walls.y2, walls.y1))

    # Going clockwise round a convex room, no wall turns left from the one before.
    dx = (np.roll(room.x, -1) - room.x).astype(np.float64)
    dy = (np.roll(room.y, -1) - room.y).astype(np.float64)
    turns_left = dx * np.roll(dy, -1) > dy * np.roll(dx, -1)
    return None if turns_left.any() else room


def _first_side_east_of(level: Level, x: int, y: int, passed_lines: Wide) -> int | None:
    """Return the side that a ray from the point meets first, going east."""
    spans_the_ray = (level.lines.y1 > y) != (level.lines.y2 > y)
    spans_the_ray[passed_lines] = False
    candidates = np.flatnonzero(spans_the_ray)
    lines = take(level.lines, candidates)

    share = (y - lines.y1) / (lines.y2 - lines.y1)
    distances = lines.x1 - x + (lines.x2 - lines.x1) * share
    if not (distances > 0).any():
        return None

    # A line that runs north has its back to the west.
    hit = np.argmin(np.where(distances > 0, distances, np.inf))
    runs_north = int(lines.y2[hit] > lines.y1[hit])
    return side_of(int(candidates[hit]), runs_north)
