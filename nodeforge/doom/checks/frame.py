"""Counting the visplanes, drawsegs and solidsegs of one frame of vanilla's renderer.

Vanilla draws walls from near to far, and keeps for each column of the screen the opening that
nearer walls have left. Each unbroken run of a wall's columns takes a drawseg. The floor and
ceiling beside it go into visplanes. Surfaces that look alike share a visplane, but it holds only
one stretch of each column, so a second stretch in the same column takes a new one. Each run of
columns that walls have closed takes a solidseg, as does each edge of the screen.

Nothing is drawn, but the counts are exact.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import Bytes, Indices, unsigned, wide
from nodeforge.core.jit import step
from nodeforge.doom.checks.projection import (
    HEIGHT,
    WIDTH,
    Eye,
    Tables,
    distance_to_wall,
    scale_at,
    times,
)
from nodeforge.doom.model.limits import FRAME_LIMITS

VISPLANES, DRAWSEGS, SOLIDSEGS = range(3)
"""What a view takes, in the order of `FRAME_LIMITS`."""

_MOST_DRAWSEGS = FRAME_LIMITS["drawsegs"]

# The cells of `Frame.state`, after the three counts.
_GAP_COUNT, _SOLIDSEGS_NOW, _FLOOR_PLANE, _CEILING_PLANE = range(3, 7)

_FIRST, _STOP = range(2)  # the columns of `Frame.gaps`

# What is not marked goes to one of two spare visplanes, so that one loop serves every wall.
_NO_FLOOR, _NO_CEILING, _FIRST_PLANE = range(3)

_ROW_BITS = 12  # of fraction, in the row of a wall's edge
_TO_ROW_BITS = 4  # from 16 bits of fraction
_ROW = 1 << _ROW_BITS
_WORD = 8  # columns
_BLOCK = 8  # columns that are worked on at once; it divides the screen's width


class Room(NamedTuple):
    """A sector as the renderer sees it. Heights are in 16.16."""

    floor: int
    ceiling: int
    floor_look: int  # equal for the surfaces that may share a visplane
    ceiling_look: int
    light: int
    is_sky: bool


class Wall(NamedTuple):
    """A seg that faces the eye."""

    x: int  # of its start
    y: int
    toward: int  # the angle from the eye to its start
    along: int  # its stored angle
    is_closed: bool  # it hides all behind it
    has_upper: bool  # textures
    has_lower: bool


class Frame(NamedTuple):
    """What the renderer remembers while it draws one frame."""

    gaps: Indices  # the runs of columns that no wall has closed, from the left
    top: Indices  # by column: the first row of the opening that is left, counted downward
    bottom: Indices  # one past its last row
    look: Indices  # by visplane
    taken: Bytes  # by visplane and column
    taken_words: NDArray[np.uint64]  # the same memory
    first_plane: Indices  # by look; left over from an earlier frame unless `look` agrees
    state: Indices


def empty_frame(look_count: int) -> Frame:
    """Make the tables for a frame. `clear` readies them for each view."""
    # Each look takes one visplane, and each drawseg at most two more.
    planes = _FIRST_PLANE + look_count + 2 * _MOST_DRAWSEGS
    taken = np.empty((planes, WIDTH), np.uint8)
    return Frame(
        gaps=np.empty((WIDTH, 2), np.int32),
        top=np.empty(WIDTH, np.int32),
        bottom=np.empty(WIDTH, np.int32),
        look=np.full(planes, -1, np.int32),
        taken=taken,
        taken_words=taken.view(np.uint64),
        first_plane=np.zeros(look_count, np.int32),
        state=np.zeros(_CEILING_PLANE + 1, np.int32),
    )


@step
def clear(frame: Frame) -> None:
    """Start a frame with the whole screen open."""
    frame.state[VISPLANES] = 0
    frame.state[DRAWSEGS] = 0
    frame.state[SOLIDSEGS] = 0

    frame.state[_SOLIDSEGS_NOW] = 2
    frame.state[_GAP_COUNT] = 1
    frame.gaps[0, _FIRST] = 0
    frame.gaps[0, _STOP] = WIDTH
    for column in range(WIDTH):
        frame.top[column] = 0
        frame.bottom[column] = HEIGHT


@step
def is_full(frame: Frame) -> bool:
    """Tell whether walls have closed every column."""
    return bool(frame.state[_GAP_COUNT] == 0)


@step
def gaps_in(frame: Frame, first: int, stop: int) -> tuple[int, int]:
    """Return the first gap that has any of these columns, and one past the last such gap."""
    before = begun = 0
    for gap in range(wide(frame.state[_GAP_COUNT])):
        before += frame.gaps[gap, _STOP] <= first
        begun += frame.gaps[gap, _FIRST] < stop
        if frame.gaps[gap, _STOP] >= stop:
            break
    return before, begun


@step
def _close_columns(frame: Frame, first: int, stop: int, first_gap: int, stop_gap: int) -> None:
    """Take some columns out of the gaps that have them, of which only the two ends can be left."""
    gaps = frame.gaps
    count = wide(frame.state[_GAP_COUNT])
    leftmost = gaps[first_gap, _FIRST]
    rightmost = gaps[stop_gap - 1, _STOP]
    keeps_left = leftmost < first
    keeps_right = rightmost > stop

    # Move the later gaps, in an order that overwrites none before it has moved.
    shift = wide(keeps_left) + wide(keeps_right) - (stop_gap - first_gap)
    if shift:
        for moved in range(count - stop_gap):
            gap = count - 1 - moved if shift > 0 else stop_gap + moved
            gaps[gap + shift, _FIRST] = gaps[gap, _FIRST]
            gaps[gap + shift, _STOP] = gaps[gap, _STOP]
        frame.state[_GAP_COUNT] = count + shift

        # When vanilla joins solidsegs, it frees one too few.
        frame.state[_SOLIDSEGS_NOW] += shift + (shift < 0)

    if keeps_left:
        gaps[first_gap, _STOP] = first
    if keeps_right:
        gaps[stop_gap + shift - 1, _FIRST] = stop
        gaps[stop_gap + shift - 1, _STOP] = rightmost


@step
def _new_plane(frame: Frame, look: int) -> int:
    """Take an empty visplane."""
    plane = _FIRST_PLANE + wide(frame.state[VISPLANES])
    frame.state[VISPLANES] += 1

    frame.look[unsigned(plane)] = look
    for column in range(WIDTH):
        frame.taken[unsigned(plane), column] = 0
    return plane


@step
def _find_plane(frame: Frame, look: int) -> int:
    """Return the first visplane with this look, or else a new one."""
    plane = wide(frame.first_plane[unsigned(look)])
    is_in_use = plane < _FIRST_PLANE + frame.state[VISPLANES]
    if not is_in_use & (frame.look[unsigned(plane)] == look):
        plane = _new_plane(frame, look)
        frame.first_plane[unsigned(look)] = plane
    return plane


@step
def enter_subsector(frame: Frame, eye: Eye, room: Room) -> None:
    """Choose the visplanes for a subsector's floor and ceiling.

    Every subsector that is visited claims them, even if none of it shows.
    """
    frame.state[_FLOOR_PLANE] = _NO_FLOOR
    if room.floor < eye.z:
        frame.state[_FLOOR_PLANE] = _find_plane(frame, room.floor_look)

    frame.state[_CEILING_PLANE] = _NO_CEILING
    if room.ceiling > eye.z or room.is_sky:
        frame.state[_CEILING_PLANE] = _find_plane(frame, room.ceiling_look)


@step
def leave_subsector(frame: Frame) -> None:
    """Note the solidsegs in use. This is when Chocolate Doom counts them."""
    frame.state[SOLIDSEGS] = max(frame.state[SOLIDSEGS], frame.state[_SOLIDSEGS_NOW])


@step
def _blocks_around(first: int, stop: int) -> tuple[int, int]:
    """Widen some columns to whole blocks, and return the first column and their number.

    Most walls are narrow. A loop over whole blocks, with unsigned indices and no branch, spares
    the compiler from doing the odd columns one by one.
    """
    start = first & -_BLOCK
    return start, (stop - start + _BLOCK - 1) & -_BLOCK


@step
def _plane_with_room(frame: Frame, surface: int, first: int, stop: int) -> int:
    """Return a surface's visplane, which is a new one if it had any of these columns already."""
    plane = wide(frame.state[surface])

    # Test a word at a time. The first and the last word have other columns too.
    clashes = unsigned(0)
    last = stop - 1
    wanted = ~unsigned(0) << unsigned(first % _WORD * 8)
    for word in range(first // _WORD, last // _WORD):
        clashes |= frame.taken_words[unsigned(plane), unsigned(word)] & wanted
        wanted = ~unsigned(0)
    wanted &= ~unsigned(0) >> unsigned((_WORD - 1 - last % _WORD) * 8)
    clashes |= frame.taken_words[unsigned(plane), unsigned(last // _WORD)] & wanted

    if clashes:
        plane = _new_plane(frame, wide(frame.look[unsigned(plane)]))
        frame.state[surface] = plane
    return plane


class _Edge(NamedTuple):
    """The row of a wall's edge in one column, and how it changes from each to the next."""

    row: np.int32
    slope: np.int32


@step
def _edge_at(above_eye: int, scale: int, scale_step: int, rounding: int) -> _Edge:
    """Project an edge. `rounding` is added, so that dropping the fraction gives the right row."""
    height = above_eye >> _TO_ROW_BITS
    row = HEIGHT // 2 * _ROW - times(height, scale) + rounding
    return _Edge(np.int32(row), np.int32(-times(height, scale_step)))


@step
def _moved(edge: _Edge, columns: int) -> _Edge:
    return _Edge(np.int32(edge.row + edge.slope * columns), edge.slope)


@step
def _row_of(edge: _Edge) -> np.int32:
    return np.int32(edge.row >> _ROW_BITS)


@step
def _mark_columns(
    frame: Frame,
    planes: tuple[int, int],
    edges: tuple[_Edge, _Edge, _Edge, _Edge],
    first: int,
    stop: int,
) -> None:
    """Take the columns in which the ceiling and the floor show, and narrow their openings."""
    ceiling_plane, floor_plane = planes
    start, count = _blocks_around(first, stop)
    columns_on = np.int32(start - first)

    ceiling = _moved(edges[0], start - first)
    upper = _moved(edges[1], start - first)
    lower = _moved(edges[2], start - first)
    floor = _moved(edges[3], start - first)

    for offset in range(count):
        column = unsigned(start + offset)
        is_inside = np.uint32(columns_on) < np.uint32(stop - first)

        top = frame.top[column]
        bottom = frame.bottom[column]
        is_open = is_inside & (top < bottom)
        frame.taken[unsigned(ceiling_plane), column] |= is_open & (top < _row_of(ceiling))
        frame.taken[unsigned(floor_plane), column] |= is_open & (_row_of(floor) < bottom)

        lowered = max(_row_of(ceiling), _row_of(upper))
        raised = min(_row_of(floor), _row_of(lower))
        frame.top[column] = max(top, lowered if is_inside else top)
        frame.bottom[column] = min(bottom, raised if is_inside else bottom)

        columns_on = np.int32(columns_on + 1)
        ceiling = _moved(ceiling, 1)
        upper = _moved(upper, 1)
        lower = _moved(lower, 1)
        floor = _moved(floor, 1)


@step
def _draw_run(
    frame: Frame,
    tables: Tables,
    eye: Eye,
    wall: Wall,
    front: Room,
    back: Room,
    first: int,
    stop: int,
) -> None:
    """Take a drawseg for a run of a wall's columns, and mark its floor and ceiling in visplanes."""
    # Once its drawsegs are used up, vanilla skips the rest of the walls, and their visplanes.
    frame.state[DRAWSEGS] += 1
    if frame.state[DRAWSEGS] > _MOST_DRAWSEGS:
        return

    # No upper wall is drawn between two skies.
    ceiling = back.ceiling if front.is_sky & back.is_sky else front.ceiling
    draws_upper = wall.has_upper & (back.ceiling < ceiling)
    draws_lower = wall.has_lower & (back.floor > front.floor)

    # A surface that goes on unchanged behind the wall is left for a farther wall to mark. All skies
    # have one look, but a change of light still ends them.
    both_end = wall.is_closed | (front.light != back.light)
    floor_ends = both_end | (front.floor_look != back.floor_look) | (front.floor != back.floor)
    ceiling_ends = both_end | (front.ceiling_look != back.ceiling_look) | (ceiling != back.ceiling)
    marks_floor = floor_ends & (frame.state[_FLOOR_PLANE] != _NO_FLOOR)
    marks_ceiling = ceiling_ends & (frame.state[_CEILING_PLANE] != _NO_CEILING)
    if not (marks_floor | marks_ceiling | draws_upper | draws_lower):
        return

    distance = distance_to_wall(tables, eye, wall.x, wall.y, wall.toward, wall.along)
    scale = scale_at(tables, eye, first, wall.along, distance)
    last_scale = scale_at(tables, eye, stop - 1, wall.along, distance)
    scale_step = int((last_scale - scale) / max(stop - 1 - first, 1))

    # An edge that closes nothing is put at the edge of the screen.
    ceiling_edge = upper_edge = _Edge(np.int32(0), np.int32(0))
    floor_edge = lower_edge = _Edge(np.int32(HEIGHT * _ROW), np.int32(0))
    if marks_ceiling | draws_upper:
        ceiling_edge = _edge_at(ceiling - eye.z, scale, scale_step, _ROW - 1)
    if draws_upper:
        upper_edge = _edge_at(back.ceiling - eye.z, scale, scale_step, _ROW)
    if marks_floor | draws_lower:
        floor_edge = _edge_at(front.floor - eye.z, scale, scale_step, _ROW)
    if draws_lower:
        lower_edge = _edge_at(back.floor - eye.z, scale, scale_step, _ROW - 1)

    ceiling_plane = _NO_CEILING
    floor_plane = _NO_FLOOR
    if marks_ceiling:
        ceiling_plane = _plane_with_room(frame, _CEILING_PLANE, first, stop)
    if marks_floor:
        floor_plane = _plane_with_room(frame, _FLOOR_PLANE, first, stop)

    edges = (ceiling_edge, upper_edge, lower_edge, floor_edge)
    _mark_columns(frame, (ceiling_plane, floor_plane), edges, first, stop)


@step
def draw_wall(
    frame: Frame,
    tables: Tables,
    eye: Eye,
    wall: Wall,
    front: Room,
    back: Room,
    first: int,
    stop: int,
) -> None:
    """Draw each run of a wall's columns that nearer walls have left open."""
    first_gap, stop_gap = gaps_in(frame, first, stop)
    for gap in range(first_gap, stop_gap):
        run_first = max(first, wide(frame.gaps[unsigned(gap), _FIRST]))
        run_stop = min(stop, wide(frame.gaps[unsigned(gap), _STOP]))
        _draw_run(frame, tables, eye, wall, front, back, run_first, run_stop)

    if wall.is_closed and first_gap < stop_gap:
        _close_columns(frame, first, stop, first_gap, stop_gap)
