"""Giving a self-referencing sector the floor that its author meant.

A self-referencing line names one sector on both sides. It is invisible, and it leaves the builder
to decide which side really is that sector. Mappers make bridges and deep water so:

    +-----------------------+
    |          pit          |    The rails (=) name the deck's sector on both sides.
    +=======================+    Every other wall here names the pit, even those at
    |         deck          |    the two ends of the deck.
    +=======================+
    |          pit          |
    +-----------------------+

The lines cut the map into faces: here, three. A face is outside if its self-referencing lines are
all one straight line, or if ordinary walls are clearly a larger share of its border than of its
neighbours'. Every other face beside such a line is inside, since a deck often has many rails.

A subsector takes the sector of its first seg, so those inside start with a self-referencing seg.
One that has no seg of its face's sector is stranded. It comes of partitioning along the line too
late, when the walls of the room have been cut away, so the search is run again with deadlines.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, take, wide
from nodeforge.core.components import components
from nodeforge.core.jit import kernel
from nodeforge.doom.bsp.close import close_tree
from nodeforge.doom.bsp.deadlines import EAST_WEST, NORTH_SOUTH, UNSLICED, Deadlines, no_deadlines
from nodeforge.doom.bsp.steering import NO_DEADLINES
from nodeforge.doom.bsp.surgery import with_first_segs
from nodeforge.doom.model.level import Level, Lines, sector_of
from nodeforge.doom.model.locate import subsector_sectors
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.model.tree import Segs, Tree, subsector_areas

_DEADLINES = (
    (32, UNSLICED),
    (128, UNSLICED),
    (128, NORTH_SOUTH),
    (128, EAST_WEST),
    (512, NORTH_SOUTH),
    (512, EAST_WEST),
    (4096, NORTH_SOUTH),
)
"""Tried in turn on the outlines that still strand something. Each splits more of the map."""

_CLEARLY = 1.5  # the strips of one deck differ in their shares of wall, but by less than this
_STRAIGHT = 0.999  # the sum of a face's unit normals is this long only if they all agree


class _Settled(NamedTuple):
    tree: Tree
    stranded_area: int  # in square units
    late_lines: Flags  # by linedef: an earlier partition along it may help


class Settling:
    """The searches for a tree that gives each face its sector.

    It yields the deadlines to search with, and is shown each search's tree.
    """

    def __init__(self, level: Level) -> None:
        self._level = level
        self._searches: list[tuple[_Settled, Deadlines]] = []

    def __iter__(self) -> Iterator[Deadlines]:
        self._deadlines = NO_DEADLINES
        yield self._deadlines

        latest, _ = self._searches[-1]
        if latest.stranded_area == 0:
            return

        lines = self._level.lines
        is_self_referencing = _self_referencing(lines)
        joined_vertices = components(
            len(self._level.vertices.x),
            lines.v1[is_self_referencing],
            lines.v2[is_self_referencing],
        )
        outlines = joined_vertices[lines.v1]

        self._deadlines = no_deadlines(self._level.line_count)
        for size, slicing in _DEADLINES:
            # Hurrying one line of an outline changes what is left beside the next, so hurry all.
            hurried = np.isin(outlines, outlines[latest.late_lines]) & is_self_referencing
            self._deadlines = Deadlines(
                size=np.where(hurried, size, self._deadlines.size),
                slicing=np.where(hurried, slicing, self._deadlines.slicing),
            )
            yield self._deadlines

            latest, _ = self._searches[-1]
            if latest.stranded_area == 0:
                return

    def judge(self, tree: Tree) -> None:
        """Take the tree that was grown with the latest deadlines."""
        level = self._level
        settled = _Settled(tree, 0, np.zeros(0, np.bool_))
        if level.survey.self_referencing and _may_be_unsettled(level.lines, tree.segs, tree.starts):
            settled = _settled(level, tree, _self_referencing(level.lines))
        self._searches.append((settled, self._deadlines))

    def best(self) -> tuple[Tree, Deadlines]:
        """Return the tree that strands the least, and the deadlines that it was grown with."""
        settled, deadlines = min(self._searches, key=lambda search: search[0].stranded_area)
        return settled.tree, deadlines


def _self_referencing(lines: Lines) -> Flags:
    flags: Flags = (lines.front == lines.back) & (lines.front != NONE)
    return flags


@kernel
def _may_be_unsettled(lines: Lines, segs: Segs, starts: Indices) -> bool:
    """Tell whether some self-referencing seg lacks an ordinary one of its sector beside it.

    Most such lines are only triggers, which name the room that they stand in.
    """
    for subsector in range(len(starts) - 1):
        sector = sector_of(lines, wide(segs.side[starts[subsector]]))
        has_ordinary_seg = False
        for seg in range(starts[subsector], starts[subsector + 1]):
            line = line_of(wide(segs.side[seg]))
            if lines.front[line] != lines.back[line]:
                has_ordinary_seg = True
            elif lines.front[line] != sector:
                return True

        if not has_ordinary_seg:
            return True
    return False


def _settled(level: Level, tree: Tree, is_self_referencing: Flags) -> _Settled:
    """Give each subsector its face's sector where it has a seg of it, and find the rest."""
    closed = close_tree(level, tree)
    faces = _Faces(level, closed, is_self_referencing)
    is_inside = faces.inside()[faces.of_subsector]
    inner_sector = faces.inner_sector[faces.of_subsector]
    outer_sector = faces.outer_sector[faces.of_subsector]

    seg_sectors = level.side_sectors[tree.segs.side]
    if (is_inside & (seg_sectors[tree.starts[:-1]] != inner_sector)).any():
        is_wanted = (seg_sectors == inner_sector[tree.owners]) & is_inside[tree.owners]
        tree = with_first_segs(tree, is_wanted)

    # Outside, any ordinary seg will do: the search has already put the best one first.
    on_such_line = is_self_referencing[line_of(tree.segs.side)]
    sectors = subsector_sectors(level, tree)
    stranded_inside = is_inside & (sectors != inner_sector)
    stranded_outside = ~is_inside & ~_any_of_each(tree, ~on_such_line) & (sectors != outer_sector)
    stranded_outside &= outer_sector != NONE

    is_stranded = stranded_inside | stranded_outside
    late_lines = np.zeros(level.line_count, np.bool_)
    if not is_stranded.any():
        return _Settled(tree, 0, late_lines)

    # Outside, the subsector's own lines came too late. Inside, it may be any line of the face.
    in_stranded_face = np.isin(faces.of_subsector, faces.of_subsector[stranded_inside])
    is_late = on_such_line & (stranded_outside | in_stranded_face)[tree.owners]
    late_lines[line_of(tree.segs.side[is_late])] = True

    area = subsector_areas(closed)[is_stranded].sum()
    return _Settled(tree, round(area), late_lines)


def _any_of_each(tree: Tree, seg_flags: Flags) -> Flags:
    """Flag the subsectors that have a flagged seg."""
    flags = np.zeros(tree.subsector_count, np.bool_)
    flags[tree.owners[seg_flags]] = True
    return flags


class _Faces:
    """The parts that the lines cut a map into. Each goes by its lowest subsector's number."""

    def __init__(self, level: Level, closed: Tree, is_self_referencing: Flags) -> None:
        assert closed.partners is not None
        segs = closed.segs
        self.count = closed.subsector_count

        # Subsectors that only a miniseg parts are of one face.
        is_wall = segs.side != NONE
        has_partner = closed.partners != NONE
        beyond = closed.owners[closed.partners]
        joins = ~is_wall & has_partner
        self.of_subsector = components(self.count, closed.owners[joins], beyond[joins])

        # Most faces have no self-referencing line, and nothing to decide. Leave their segs out.
        on_such_line = is_wall & is_self_referencing[line_of(segs.side)]
        is_concerned = np.zeros(self.count, np.bool_)
        is_concerned[self.of_subsector[closed.owners[on_such_line]]] = True
        rows = np.flatnonzero(is_wall & is_concerned[self.of_subsector][closed.owners])

        segs = take(segs, rows)
        face = self.of_subsector[closed.owners[rows]]
        face_beyond = self.of_subsector[beyond[rows]]
        ordinary = ~on_such_line[rows]

        # A self-referencing line with the same face on both sides encloses nothing.
        borders = ~ordinary & has_partner[rows] & (face != face_beyond)
        self.border_face = face[borders]
        self.border_beyond = face_beyond[borders]

        dx = segs.x2.astype(np.float64) - segs.x1
        dy = segs.y2.astype(np.float64) - segs.y1
        lengths = np.sqrt(dx * dx + dy * dy)
        sectors = level.side_sectors[segs.side]
        self.inner_sector = self._longest(face[borders], sectors[borders], lengths[borders])
        self.outer_sector = self._longest(face[ordinary], sectors[ordinary], lengths[ordinary])

        names_inner = (borders | ordinary) & (sectors == self.inner_sector[face])
        whole_border = self._sum(face, lengths, borders | ordinary)
        self.inner_share = self._sum(face, lengths, names_inner) / np.maximum(whole_border, 1.0)

        # Segs that all run one way add up to a vector as long as they are together.
        sum_x = self._sum(face, dx, borders)
        sum_y = self._sum(face, dy, borders)
        together = self._sum(face, lengths, borders)
        self.is_straight = np.sqrt(sum_x * sum_x + sum_y * sum_y) >= _STRAIGHT * together

    def inside(self) -> Flags:
        """Flag the faces that are of their self-referencing sector."""
        wall_share = 1 - self.inner_share
        most_of_neighbours = np.zeros(self.count)
        np.maximum.at(most_of_neighbours, self.border_face, wall_share[self.border_beyond])

        # Shares of over a half cannot differ by much, so there any lead counts.
        is_outside = wall_share > _CLEARLY * most_of_neighbours
        is_outside |= (wall_share > 0.5) & (wall_share >= most_of_neighbours)
        is_outside |= self.is_straight

        # A face without ordinary walls has no other sector to take.
        has_no_choice = self.outer_sector == NONE
        flags: Flags = (~is_outside | has_no_choice) & (self.inner_sector != NONE)
        return flags

    def _sum(self, face: Indices, values: Floats, chosen: Flags) -> Floats:
        """Add up the chosen segs' values, by face."""
        return np.bincount(face[chosen], values[chosen], self.count).astype(np.float64)

    def _longest(self, face: Indices, sectors: Indices, lengths: Floats) -> Indices:
        """Return, by face, the sector that the greatest length of these segs names, or NONE."""
        keys = (face.astype(np.int64) << 32) + sectors
        pairs, pair_of_seg = np.unique(keys, return_inverse=True)
        totals = np.bincount(pair_of_seg, lengths, len(pairs))

        # The first of each face, among the pairs in order of falling length.
        longest_first = pairs[np.argsort(-totals, kind="stable")]
        faces, firsts = np.unique(longest_first >> 32, return_index=True)
        result = np.full(self.count, NONE, np.int32)
        result[faces] = longest_first[firsts] & 0xFFFFFFFF
        return result
