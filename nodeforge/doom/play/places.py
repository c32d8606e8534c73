"""How a tree makes a map play, at the places where two trees of it can disagree.

Those are under things, which may stand on a line or in the void, and beside lines that have one
sector on both sides. Anywhere else in a sound map, every tree gives the same sector.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Flags, Indices, owners_of, starts_of, take, wide
from nodeforge.core.findings import finding
from nodeforge.core.jit import kernel
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.positions import position
from nodeforge.doom.formats.node_formats import CONSOLE, NodeFormat
from nodeforge.doom.model import locate
from nodeforge.doom.model.geometry import cross, length
from nodeforge.doom.model.level import Level, Points, Sectors
from nodeforge.doom.model.messages import message
from nodeforge.doom.model.polyobjects import find_polyobjects, shared_subsectors
from nodeforge.doom.model.tree import Nodes, Segs, Tree, ends_of, partition_of
from nodeforge.doom.model.units import UNIT, place
from nodeforge.reports import Finding, Message

_OFFSET = 4 * UNIT  # of a probe from its line
_SPACING = 64 * UNIT  # of the probes along a line, each of whose segs may be in another sector
_MAX_STEPS_EACH_WAY = 32

_MISPLACED = 8.0 * UNIT
"""A seg this far on the wrong side of a partition is more than any builder's rounding."""


class PlayProbes(NamedTuple):
    """The things come first, in their order, and then the points beside lines."""

    points: Points
    line: Indices  # the linedef that the probe is beside, or NONE for a thing


def play_probes(level: Level) -> PlayProbes:
    """Return a probe at every thing, and probes on both sides of every self-referencing line."""
    things = level.things
    no_line = np.full(len(things.x), NONE, np.int32)
    if not level.survey.self_referencing:
        return PlayProbes(Points(things.x, things.y), no_line)

    is_self_referencing = (level.lines.front == level.lines.back) & (level.lines.front != NONE)
    numbers = np.flatnonzero(is_self_referencing & level.has_length)
    lines = take(level.lines, numbers)
    dx = (lines.x2 - lines.x1).astype(np.float64)
    dy = (lines.y2 - lines.y1).astype(np.float64)
    lengths = np.sqrt(dx * dx + dy * dy)

    # An odd number of evenly spaced stations, so that one is the line's middle.
    steps_each_way = np.minimum(lengths // (2 * _SPACING), _MAX_STEPS_EACH_WAY).astype(np.int32)
    counts = 2 * steps_each_way + 1
    starts = starts_of(counts)
    row = owners_of(starts)
    shares = (np.arange(len(row)) - starts[row] + 0.5) / counts[row]
    x = lines.x1[row] + shares * dx[row]
    y = lines.y1[row] + shares * dy[row]

    right_x = (dy * _OFFSET / lengths)[row]
    right_y = (-dx * _OFFSET / lengths)[row]
    all_x = np.concatenate([things.x, x + right_x, x - right_x])
    all_y = np.concatenate([things.y, y + right_y, y - right_y])
    points = Points(*np.rint([all_x, all_y]).clip(-(2**31), 2**31 - 1).astype(np.int64))

    beside = numbers[row].astype(np.int32)
    return PlayProbes(points, np.concatenate([no_line, beside, beside]))


def arithmetic_of(map_format: str, layout: NodeFormat) -> int:
    """Return the arithmetic with which the engines of a format walk a tree."""
    if layout == CONSOLE:
        return locate.CONSOLE
    if layout.home == "gl":
        return locate.GZDOOM
    if map_format == "udmf" or not layout.whole_partitions:
        return locate.PRECISE
    return locate.VANILLA


def play_differently(sectors: Sectors, one: Indices, other: Indices) -> Flags:
    """Flag the pairs of sectors that differ in floor, ceiling or special."""
    differ: Flags = sectors.floor[one] != sectors.floor[other]
    differ |= sectors.ceiling[one] != sectors.ceiling[other]
    differ |= sectors.special[one] != sectors.special[other]
    return differ


class Answers:
    """Where one stored tree puts the probes."""

    def __init__(
        self, level: Level, probes: PlayProbes, tree: Tree, map_format: str, layout: NodeFormat
    ) -> None:
        self.level = level
        self.probes = probes
        self.tree = tree
        self.map_format = map_format
        self.arithmetic = arithmetic_of(map_format, layout)
        self.subsectors = locate.locate(tree, probes.points, self.arithmetic)
        self.sectors = locate.subsector_sectors(level, tree)[self.subsectors]

    def of(self, tree: Tree, layout: NodeFormat) -> "Answers":
        """Put the same probes to another tree."""
        return Answers(self.level, self.probes, tree, self.map_format, layout)

    def differ_from(self, other: "Answers") -> Flags:
        """Flag the probes that play differently. One that either puts in no sector does not."""
        differ = play_differently(self.level.sectors, self.sectors, other.sectors)
        flags: Flags = differ & (self.sectors != NONE) & (other.sectors != NONE)
        return flags


def describe_move(before: Answers, after: Answers, probe: int) -> Message:
    """Say where a probe is, and how its new sector differs from its old one."""
    level = before.level
    old = before.sectors[probe]
    new = after.sectors[probe]

    sectors = level.sectors
    columns: dict[str, NDArray[Any]] = {
        "floor": sectors.floor,
        "ceiling": sectors.ceiling,
        "special": sectors.special,
    }
    details = [
        f"{name} {column[old]:g} to {column[new]:g}"
        for name, column in columns.items()
        if column[old] != column[new]
    ]

    x = before.probes.points.x[probe]
    y = before.probes.points.y[probe]
    figures = {"place": place(x, y), "old": old, "new": new, "details": details}
    line = before.probes.line[probe]
    if line == NONE:
        return message("thing-moved", position(x, y), thing=probe, **figures)
    return message("floor-moved", position(x, y), linedef=line, **figures)


def check_polyobjects(level: Level, tree: Tree) -> list[Finding]:
    """Find the polyobjects that share a subsector."""
    polyobjects, _ = find_polyobjects(level, "auto")

    found = []
    for _, one, other in shared_subsectors(tree, polyobjects):
        x = other.corners.x.mean()
        y = other.corners.y.mean()
        pair = f"polyobjects {one.number} and {other.number}"
        text = f"{pair} are in one subsector, at {place(x, y)}"
        found.append(finding(kinds.POLYOBJECT_SHARED, text, position(x, y)))
    return found


def partitions_hold_segs(tree: Tree) -> bool:
    """Tell whether every seg is on its own side of each partition above it.

    A tree with damaged partitions still has segs that fit the lines, but it never worked.
    """
    node_count = len(tree.nodes.x)
    stack = np.empty((2, node_count + 1), np.int32)
    return _hold_segs(tree.segs, tree.starts, tree.nodes, stack[0], stack[1])


@kernel
def _hold_segs(segs: Segs, starts: Indices, nodes: Nodes, path: Indices, taken: Indices) -> bool:
    """Walk the tree depth first. `taken` counts the children done, for each node of the path."""
    if len(nodes.x) == 0:
        return True

    height = 1
    path[0] = len(nodes.x) - 1
    taken[0] = 0

    # Each node is seen three times: before each child, and after both.
    for _ in range(3 * len(nodes.x)):
        if height == 0:
            break
        top = height - 1
        if taken[top] == 2:
            height -= 1
            continue

        child = wide(nodes.back[path[top]] if taken[top] else nodes.front[path[top]])
        taken[top] += 1
        if child >= 0:
            path[height] = child
            taken[height] = 0
            height += 1
            continue

        for seg in range(starts[~child], starts[~child + 1]):
            x1, y1, x2, y2 = ends_of(segs, seg)
            for level in range(height):
                ray = partition_of(nodes, wide(path[level]))
                in_front_by = cross(ray, (x1 + x2) // 2, (y1 + y2) // 2)
                wrong_by = -in_front_by if taken[level] == 1 else in_front_by
                if wrong_by > _MISPLACED * length(ray.dx, ray.dy):
                    return False
    return True
