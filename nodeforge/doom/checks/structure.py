"""The shape of a tree: its nodes, boxes and subsectors."""

import numpy as np

from nodeforge.core.arrays import NONE, Floats, Indices, take, wide
from nodeforge.core.findings import Position, findings
from nodeforge.core.jit import kernel
from nodeforge.doom.checks.segs import segs_fit
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.effects import TURNED
from nodeforge.doom.model.geometry import Ray, cross, length
from nodeforge.doom.model.level import Level, Lines, ray_of
from nodeforge.doom.model.locate import subsector_sectors
from nodeforge.doom.model.tree import Segs, Tree, ends_of
from nodeforge.doom.model.units import UNIT
from nodeforge.reports import Finding

_MAX_PAIRS = 1024  # in a larger subsector, each seg is tried against a sample of the others
_BOX_SLACK = 1  # builders that truncate fractional vertices fall short by under a unit


def still_fits(level: Level, stored: StoredTree) -> bool:
    """Tell whether the lines are still those that this tree was built for."""
    return segs_fit(level, stored.tree) and not len(_small_boxes(stored))


def _small_boxes(stored: StoredTree) -> Indices:
    reached, outward = stored.tree.top_down, np.array([1, -1, -1, 1])
    shortfall = (stored.tree.boxes()[reached] - stored.boxes[reached]) * outward
    return np.compress((shortfall > _BOX_SLACK).any(axis=(1, 2)), reached)


def check_nodes(stored: StoredTree) -> list[Finding]:
    tree, nodes = stored.tree, stored.tree.nodes

    def about(complaint: str, node: int) -> tuple[str, Position]:
        return f"node {node} {complaint}", (nodes.x[node], nodes.y[node])

    reached = np.zeros(len(nodes.x), np.bool_)
    reached[tree.top_down] = True
    children = tree.children()[reached].ravel() if len(reached) else np.array([~0])
    visits = np.bincount(~children[children < 0], minlength=tree.subsector_count)
    small = _small_boxes(stored)
    aimless = (nodes.dx == 0) & (nodes.dy == 0)
    return [
        *findings("fault", "node-direction", aimless, lambda n: about("has no direction", n)),
        *findings("fault", "node-box", small, lambda n: about("has too small a box", n)),
        *findings("warning", "node-unused", ~reached, lambda n: about("is never reached", n)),
        *findings(
            "fault",
            "subsector-reach",
            visits != 1,
            lambda leaf: (f"subsector {leaf} is reached {visits[leaf]} times, not once", None),
        ),
    ]


def check_subsectors(level: Level, stored: StoredTree) -> list[Finding]:
    tree, segs = stored.tree, stored.tree.segs
    counts = np.diff(tree.starts)
    first = np.minimum(tree.starts[:-1], tree.seg_count - 1)

    def about(complaint: str, leaf: int) -> tuple[str, Position]:
        return f"subsector {leaf} {complaint}", (segs.x1[first[leaf]], segs.y1[first[leaf]])

    dents = np.zeros(tree.subsector_count)
    _measure_dents(level.lines, segs, tree.starts, dents)
    dented = dents > (2.5 if stored.format.whole_vertices else 0.25) * UNIT
    headless = (segs.side[first] == NONE) & (counts > 0)
    return [
        *findings("fault", "subsector-empty", counts == 0, lambda s: about("has no segs", s)),
        *findings("fault", "miniseg-first", headless, lambda s: about("starts with a miniseg", s)),
        *findings("fault", "not-convex", dented, lambda s: about("is not convex", s)),
        *findings(
            "warning",
            "mixed-subsector",
            _mixed(level, tree),
            lambda leaf: about("has walls of more than one sector", leaf),
        ),
    ]


def _mixed(level: Level, tree: Tree) -> Indices:
    side, lines, owners = tree.segs.side, level.lines, tree.owners
    claims = (side != NONE) & (lines.front != lines.back)[side >> 1]
    differs = level.side_sectors[side] != subsector_sectors(level, tree)[owners]
    return np.unique(owners[claims & differs])


@kernel
def _measure_dents(lines: Lines, segs: Segs, starts: Indices, dents: Floats) -> None:
    """Find how far any seg end lies behind a wall of its own subsector."""
    for subsector in range(len(dents)):
        first, last = starts[subsector], starts[subsector + 1]
        for seg in range(first, last):
            side = wide(segs.side[seg])
            if side == NONE:
                continue
            x, y, dx, dy = ray_of(lines, side >> 1)
            wall = Ray(x, y, -dx, -dy) if side & 1 else Ray(x, y, dx, dy)
            for other in range(first, last, (last - first) // _MAX_PAIRS + 1):
                x1, y1, x2, y2 = ends_of(segs, other)
                behind = -min(cross(wall, x1, y1), cross(wall, x2, y2))
                dents[subsector] = max(dents[subsector], behind / max(length(dx, dy), 1.0))


def check_angles(level: Level, stored: StoredTree) -> list[Finding]:
    """Vanilla draws a wall from its seg's angle and offset, not from its vertices."""
    if "angle" not in (stored.format.seg.names or ()):
        return []
    segs, rows = stored.tree.segs, stored.seg_records
    lines, back = take(level.lines, segs.side >> 1), (segs.side & 1) == 1
    turns = np.arctan2(lines.y2 - lines.y1, lines.x2 - lines.x1) / (2 * np.pi) + back / 2
    error = np.abs((rows["angle"] / 65536 - turns + 0.5) % 1 - 0.5) * 2 * np.pi
    size = np.hypot(segs.x2 - segs.x1.astype(np.int64), segs.y2 - segs.y1.astype(np.int64))
    from_x, from_y = np.where(back, lines.x2, lines.x1), np.where(back, lines.y2, lines.y1)
    offset = np.hypot(segs.x1 - from_x, segs.y1 - from_y) / UNIT
    shifted = np.abs((rows["offset"] - offset + 32768) % 65536 - 32768) > 3
    skewed = (error > 0.01) & (error * size > 3 * UNIT)
    return findings(
        "warning",
        "seg-texture",
        (skewed & ~level.lines_with(TURNED)[segs.side >> 1]) | shifted,
        lambda seg: (f"seg {seg} has a wrong angle or offset", (segs.x1[seg], segs.y1[seg])),
    )
