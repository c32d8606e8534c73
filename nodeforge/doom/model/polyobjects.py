"""Finding a map's polyobjects, and the area that each will stand in.

A polyobject is a loop of lines that is drawn outside the playing area, with an anchor thing beside
it. When the map starts, the engine moves the loop by the distance from the anchor to a start spot.
The angle of both things, and an argument of the loop's marked lines, is the polyobject's number.
Each family of engines has its own numbers for these things and specials.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import Flags, Indices, Wide, concatenate, runs, take
from nodeforge.doom.model.level import SRB2_NAMESPACES, Level, Points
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


class _Marks(NamedTuple):
    """The thing types and line specials that make a polyobject in one family of engines."""

    anchor: int
    start_spots: tuple[int, ...]
    start: int  # the special of one line of a loop
    explicit: int | None = None  # that of every line, which gives its place in the order
    extra_data: int | None = None  # that of a line whose real special is in another lump

    @property
    def specials(self) -> list[int]:
        return [special for special in (self.start, self.explicit) if special is not None]


class _Marked(NamedTuple):
    """The lines that have a polyobject's special, in the order of their numbers."""

    lines: Wide
    numbers: Wide

    def with_number(self, number: int) -> Wide:
        first, end = np.searchsorted(self.numbers, [number, number + 1])
        return self.lines[first:end]


_HEXEN = _Marks(3000, (3001, 3002), start=1, explicit=5)
_ZDOOM = _Marks(9300, (9301, 9302, 9303), start=1, explicit=5)
_SRB2 = _Marks(760, (761, 762), start=20)  # Ring Racers' too


class Polyobject(NamedTuple):
    number: int
    lines: Wide
    shift: tuple[int, int]  # from where it is drawn to where it stands
    corners: Points  # where it stands
    area: Points  # the convex room around it if it has one to itself, else its corners
    may_share: bool  # every engine that moves it allows several in a subsector


class SharedSubsector(NamedTuple):
    subsector: int
    one: Polyobject
    other: Polyobject


_NO_THINGS = np.zeros(0, np.int64)


def find_polyobjects(level: Level, numbering: str) -> tuple[list[Polyobject], list[Message]]:
    """Return the polyobjects, and warnings. `numbering` is the value of `--polyobjects`.

    A start spot counts only with an anchor of its own numbering, so 3001 alone is still an imp.
    """
    level = _with_extra_marks(level)
    things = level.things
    families = _families(level, numbering)
    anchors = [(anchor, marks) for marks in families for anchor in _anchors(level, marks).tolist()]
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
    marked = {marks: _marked_by_number(level, marks) for marks in families}
    spots = {marks: _first_spots(level, marks) for marks in families}

    polyobjects = []
    warnings = []
    for anchor, marks in anchors:
        number = int(_thing_numbers(level)[anchor])
        spot = spots[marks].get(number)
        own = marked[marks].with_number(number)
        if not len(own) and marks.extra_data is not None:
            own = _nearest_marked(level, marks, marked[marks], anchor)

        lines = _lines_of(level, loops, marks, own)
        if spot is None or not len(lines):
            warnings.append(message("polyobject-incomplete", number=number))
            continue

        shift_x = int(things.x[spot] - things.x[anchor])
        shift_y = int(things.y[spot] - things.y[anchor])
        x = level.lines.x1[lines] + shift_x
        y = level.lines.y1[lines] + shift_y
        corners = Points(*np.clip([x, y], -(2**31), 2**31 - 1))

        room = _convex_room(level, loops, int(x.mean()), int(y.mean()), lines)
        shift = shift_x, shift_y
        may_share = marks not in (_HEXEN, _ZDOOM) or level.extra_data is not None
        polyobjects.append(Polyobject(number, lines, shift, corners, room or corners, may_share))
    return _without_shared_rooms(polyobjects), warnings


def shared_subsectors(tree: Tree, polyobjects: Sequence[Polyobject]) -> list[SharedSubsector]:
    """Find each polyobject whose centre is in the same subsector as an earlier one's."""
    polyobjects = [each for each in polyobjects if not each.may_share]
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
    """Flag every line that could belong to a polyobject, whether or not it has a start spot."""
    level = _with_extra_marks(level)
    special = level.actions.special
    flags = np.zeros(level.line_count, np.bool_)
    starts = np.zeros(level.line_count, np.bool_)
    for marks in _families(level, "auto"):
        # Without an anchor, SRB2's special raises a floor, and ExtraData does something else.
        has_anchor = marks.anchor in level.things.type
        if marks != _SRB2 or has_anchor:
            flags |= np.isin(special, marks.specials)
            starts |= special == marks.start
        if marks.extra_data is not None and has_anchor:
            starts |= special == marks.extra_data

    if not starts.any():
        return flags

    loops = Loops(level)
    for start in np.flatnonzero(starts).tolist():
        flags[line_of(loops.through(side_of(start, 0)))] = True
    return flags | starts


def _with_extra_marks(level: Level) -> Level:
    """Put the marks of the map's ExtraData, if that was read, in place of its own."""
    if level.extra_data is None:
        return level

    actions, things = level.extra_data
    return replace(level, actions=actions, things=things, hexen_specials=True)


def _families(level: Level, numbering: str) -> list[_Marks]:
    """Return the sets of marks to look for in a map."""
    if numbering == "none":
        return []

    if numbering != "auto":
        return [_for_format(level, {"hexen": _HEXEN, "zdoom": _ZDOOM}[numbering])]
    if level.namespace in SRB2_NAMESPACES:
        return [_SRB2]
    if level.hexen_specials:
        return [_HEXEN, _ZDOOM]

    # With Doom's specials, Hexen's start spots are monsters.
    return [_for_format(level, _ZDOOM), _SRB2]


def _for_format(level: Level, marks: _Marks) -> _Marks:
    """Put Eternity's specials in place of Hexen's, if the map has Doom's specials."""
    if level.hexen_specials:
        return marks
    return marks._replace(start=348, explicit=349, extra_data=270)


def _thing_numbers(level: Level) -> Indices:
    """Return the polyobject that each thing names, if it is an anchor or a start spot."""
    return level.things.id if level.namespace in SRB2_NAMESPACES else level.things.angle


def _anchors(level: Level, marks: _Marks) -> Wide:
    """Return the things that are anchors of one family, and not monsters of the same type."""
    types = level.things.type
    is_anchor = types == marks.anchor
    if not np.count_nonzero(is_anchor):
        return _NO_THINGS

    # Mods use the other types for things of their own, so a line must bear such an anchor out.
    is_in_doubt = marks.anchor != _ZDOOM.anchor and marks.extra_data is None
    if is_in_doubt:
        numbers = _thing_numbers(level)
        is_anchor &= np.isin(numbers, _marked_by_number(level, marks).numbers)
        if marks == _HEXEN:
            is_anchor &= ~np.isin(numbers, numbers[types == _ZDOOM.anchor])
    return np.flatnonzero(is_anchor)


def _first_spots(level: Level, marks: _Marks) -> dict[int, int]:
    """Return the first start spot of each polyobject's number."""
    spots = np.flatnonzero(np.isin(level.things.type, marks.start_spots))
    numbers, firsts = np.unique(_thing_numbers(level)[spots], return_index=True)
    return dict(zip(numbers.tolist(), spots[firsts].tolist(), strict=True))


def _marked_by_number(level: Level, marks: _Marks) -> _Marked:
    """Sort the lines that have a polyobject's special by the number that they give."""
    actions = level.actions
    numbers = actions.arg0 if level.hexen_specials else actions.tag

    lines = np.flatnonzero(np.isin(actions.special, marks.specials))
    lines = lines[np.argsort(numbers[lines], kind="stable")]
    return _Marked(lines, numbers[lines].astype(np.int64))


def _lines_of(level: Level, loops: Loops, marks: _Marks, marked: Wide) -> Wide:
    """Return the lines of the polyobject that has these marked lines, in order round it."""
    starts = marked[level.actions.special[marked] != marks.explicit]
    if len(starts):
        sides = loops.through(side_of(int(starts[0]), 0))
        lines: Wide = line_of(sides).astype(np.int64)
        return lines

    order = np.argsort(level.actions.arg1[marked], kind="stable")
    return np.take(marked, order)


def _nearest_marked(level: Level, marks: _Marks, marked: _Marked, anchor: int) -> Wide:
    """Return the marked lines of the polyobject that is drawn nearest to an anchor.

    This is a guess, for a map whose ExtraData could not be read. That has the lines' numbers.
    """
    actions = level.actions
    candidates = np.union1d(marked.lines, np.flatnonzero(actions.special == marks.extra_data))
    if not len(candidates):
        return marked.lines

    across = np.abs(level.lines.x1[candidates] - level.things.x[anchor])
    up = np.abs(level.lines.y1[candidates] - level.things.y[anchor])
    nearest = candidates[np.argmin(across + up)]
    if actions.special[nearest] != marks.explicit:
        return np.array([nearest], np.int64)

    return marked.with_number(int(actions.tag[nearest]))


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
