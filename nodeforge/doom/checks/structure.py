"""The shape of a tree: its nodes, boxes and subsectors."""

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, wide
from nodeforge.core.findings import Description, Kind, findings
from nodeforge.core.jit import kernel
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.positions import about_node, about_subsector
from nodeforge.doom.checks.segs import segs_fit
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.geometry import Ray, cross, length
from nodeforge.doom.model.level import Level, Lines, ray_of
from nodeforge.doom.model.locate import subsector_sectors
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.tree import Segs, Tree, ends_of
from nodeforge.doom.model.units import UNIT
from nodeforge.reports import Finding

_MAX_PAIRS = 1024  # bounds the time: in a larger subsector, a seg is tried against a sample
_BOX_SLACK = 1  # builders that truncate fractional vertices fall short by under a unit
_OUTWARD = np.array([1, -1, -1, 1])  # the way that a box's top, bottom, left and right grow

# The deepest dent that rounding can explain, with whole vertices and with fractional ones.
_WHOLE_DENT = 2.5 * UNIT
_FRACTIONAL_DENT = 0.25 * UNIT


def still_fits(level: Level, stored: StoredTree) -> bool:
    """Tell whether the segs and boxes fit the lines without a fault. fit.py is more forgiving."""
    return segs_fit(level, stored.tree) and not len(_small_boxes(stored))


def box_shortfalls(stored: StoredTree) -> Indices:
    """Return by how many units a box fails to hold its segs, for each node of `top_down`."""
    reached = stored.tree.top_down
    needed = stored.tree.boxes()[reached]
    shortfalls = (needed - stored.boxes[reached]) * _OUTWARD

    worst: Indices = shortfalls.max(axis=(1, 2), initial=0)  # either child, any edge
    return worst


def _small_boxes(stored: StoredTree) -> Indices:
    """Return the nodes in use with a stored box that does not hold its child's segs."""
    return np.compress(box_shortfalls(stored) > _BOX_SLACK, stored.tree.top_down)


def check_nodes(stored: StoredTree) -> list[Finding]:
    """Check each node's partition and boxes, and that the tree reaches everything once."""
    tree = stored.tree
    nodes = tree.nodes

    aimless = (nodes.dx == 0) & (nodes.dy == 0)
    reached = np.zeros(len(nodes.x), np.bool_)
    reached[tree.top_down] = True
    visits = _subsector_visits(tree, reached)

    def report(kind: Kind, which: Flags | Indices, complaint: str) -> list[Finding]:
        return findings(kind, which, lambda node: about_node(tree, node, complaint))

    shortfalls = np.zeros(len(nodes.x), np.int64)
    shortfalls[tree.top_down] = box_shortfalls(stored)

    def describe_box(node: int) -> Description:
        return about_node(tree, node, f"has too small a box, by {shortfalls[node]:,} units")

    def describe_visits(subsector: int) -> Description:
        return about_subsector(tree, subsector, f"is reached {visits[subsector]} times, not once")

    return [
        *report(kinds.NODE_DIRECTION, aimless, "has no direction"),
        *findings(kinds.NODE_BOX, shortfalls > _BOX_SLACK, describe_box),
        *report(kinds.NODE_UNUSED, ~reached, "is never reached"),
        *findings(kinds.SUBSECTOR_REACH, visits != 1, describe_visits),
    ]


def _subsector_visits(tree: Tree, reached: Flags) -> Wide:
    """Count how often each subsector is a child of one of the reached nodes."""
    if len(reached):
        children = tree.children()[reached].ravel()
        subsectors = ~children[children < 0]
    else:
        subsectors = np.zeros(1, np.int32)  # without nodes, engines go straight to subsector 0
    return np.bincount(subsectors, minlength=tree.subsector_count)


def check_subsectors(level: Level, stored: StoredTree) -> list[Finding]:
    """Check that each subsector starts with a wall, is convex, and is in one sector."""
    tree = stored.tree
    segs = tree.segs

    # An empty subsector may start past the last seg.
    seg_counts = np.diff(tree.starts)
    first_seg = np.minimum(tree.starts[:-1], tree.seg_count - 1)
    miniseg_first = (segs.side[first_seg] == NONE) & (seg_counts > 0)

    dents = np.zeros(tree.subsector_count)
    _measure_dents(level.lines, segs, tree.starts, dents)
    allowed = _WHOLE_DENT if stored.format.whole_vertices else _FRACTIONAL_DENT

    def report(kind: Kind, which: Flags | Indices, complaint: str) -> list[Finding]:
        return findings(kind, which, lambda subsector: about_subsector(tree, subsector, complaint))

    def describe_dent(subsector: int) -> Description:
        depth = dents[subsector] / UNIT
        return about_subsector(tree, subsector, f"is not convex, by {depth:,.1f} units")

    return [
        *report(kinds.MINISEG_FIRST, miniseg_first, "starts with a miniseg"),
        *findings(kinds.NOT_CONVEX, dents > allowed, describe_dent),
        *report(kinds.MIXED_SUBSECTOR, _mixed(level, tree), "has walls of more than one sector"),
    ]


def _mixed(level: Level, tree: Tree) -> Indices:
    """Return the subsectors with a wall that names another sector than their own."""
    side = tree.segs.side

    # A line with one sector on both sides is often a trick, and bounds no sector.
    parts_sectors = level.lines.front != level.lines.back
    is_boundary = (side != NONE) & parts_sectors[line_of(side)]

    own_sector = subsector_sectors(level, tree)[tree.owners]
    differs = level.side_sectors[side] != own_sector
    return np.unique(tree.owners[is_boundary & differs])


@kernel
def _measure_dents(lines: Lines, segs: Segs, starts: Indices, dents: Floats) -> None:
    """Find how far any seg end lies behind a wall of its own subsector."""
    for subsector in range(len(dents)):
        first = starts[subsector]
        stop = starts[subsector + 1]
        stride = (stop - first) // _MAX_PAIRS + 1

        for seg in range(first, stop):
            side = wide(segs.side[seg])
            if side == NONE:
                continue

            # Measure from the linedef, since rounding may have turned the seg.
            x, y, dx, dy = ray_of(lines, line_of(side))
            wall = Ray(x, y, -dx, -dy) if is_back(side) else Ray(x, y, dx, dy)
            size = max(length(dx, dy), 1.0)

            for other in range(first, stop, stride):
                x1, y1, x2, y2 = ends_of(segs, other)
                behind = -min(cross(wall, x1, y1), cross(wall, x2, y2))
                dents[subsector] = max(dents[subsector], behind / size)
