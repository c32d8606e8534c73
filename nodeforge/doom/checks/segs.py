"""Whether a tree's segs are the map's lines: on them, along them, and all of them.

The segs of a side must cover it exactly once. Their lengths must add up to the line's, but a gap
and an overlap of one size would cancel. So they must also balance about the line's middle:

    linedef   o-----------+-----------o
    segs      o--------o      o-------o     the right length in all,
                 o------o                   but too heavy on the left
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, wide
from nodeforge.core.findings import Description, Kind, findings
from nodeforge.core.jit import kernel, step
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.movers import moving_sectors
from nodeforge.doom.checks.positions import about_seg, position, seg_position
from nodeforge.doom.formats.looks import read_looks
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.model.effects import NO_BACK, NO_FRONT
from nodeforge.doom.model.geometry import Ray, along, cross, length
from nodeforge.doom.model.level import Level, Lines, ray_of
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.tree import Segs, Tree, ends_of
from nodeforge.doom.model.units import UNIT
from nodeforge.reports import Finding

SLIME = UNIT / 4
"""A split vertex farther than this from its line can show as a slime trail."""

_ASTRAY = 2.0 * UNIT  # more than rounding to whole units, however it is done, can explain
_SHORT = 1.0 * UNIT  # GZDoom discards a tree whose segs fall shorter than this


class Fit(NamedTuple):
    """How well the segs fit their linedefs. Distances are in fixed point."""

    start_off: Floats  # by seg: from its start to the linedef
    end_off: Floats  # by seg: from its end
    covered: Floats  # by side: the length along the line that its segs add up to
    imbalance: Floats  # by side: their moment about the line's middle, over the line's length


def measure_fit(level: Level, tree: Tree) -> Fit:
    """Measure every seg against its linedef."""
    side_count = 2 * level.line_count
    fit = Fit(
        start_off=np.zeros(tree.seg_count),
        end_off=np.zeros(tree.seg_count),
        covered=np.zeros(side_count),
        imbalance=np.zeros(side_count),
    )
    _measure(level.lines, tree.segs, fit)
    return fit


@step
def _project(ray: Ray, size: float, x: int, y: int) -> tuple[float, float]:
    """Return how far along a line of this size a point is, and how far off it or past its ends."""
    ahead = along(ray, x - ray.x, y - ray.y) / size
    aside = abs(cross(ray, x, y)) / size
    return ahead, max(aside, -ahead, ahead - size)


@kernel
def _measure(lines: Lines, segs: Segs, fit: Fit) -> None:
    """Fill in `fit`, which starts as zeros. Minisegs have no linedef, and are skipped."""
    for seg in range(len(segs.side)):
        side = wide(segs.side[seg])
        if side == NONE:
            continue

        ray = ray_of(lines, line_of(side))
        size = max(length(ray.dx, ray.dy), 1.0)
        x1, y1, x2, y2 = ends_of(segs, seg)
        start, start_off = _project(ray, size, x1, y1)
        end, end_off = _project(ray, size, x2, y2)
        fit.start_off[seg] = start_off
        fit.end_off[seg] = end_off

        run = start - end if is_back(side) else end - start
        from_middle = (start + end) / 2 - size / 2
        fit.covered[side] += run
        fit.imbalance[side] += run * from_middle / size


def invisible_lines(level: Level) -> Flags:
    """Flag the two-sided lines with one sector on both sides, or two sectors that are alike."""
    lines = level.lines
    invisible: Flags = (lines.front != NONE) & (lines.back != NONE)
    front = lines.front[invisible]
    back = lines.back[invisible]

    alike = [column[front] == column[back] for column in level.sectors]
    invisible[invisible] = np.all(alike, axis=0)
    return invisible


def drawn_sides(source: MapLumps, level: Level) -> Flags:
    """Flag the sides with a middle texture, or with a step that comes up during play."""
    front = level.lines.front
    back = level.lines.back

    # Two sectors of one tag move together, and old builders take them to be alike.
    moves = np.flatnonzero(moving_sectors(source, level) & (level.sectors.tag == 0))
    gets_step = (front != back) & (np.isin(front, moves) | np.isin(back, moves))

    flags: Flags = read_looks(source).middle | gets_step.repeat(2)
    return flags


def uncovered_sides(level: Level, fit: Fit, drawn: Flags | None = None) -> Flags:
    """Flag the sides that their segs do not cover exactly once.

    `drawn` flags the sides that need segs even on an invisible line.
    """
    lines = level.lines
    sizes = np.hypot(lines.x2 - lines.x1, lines.y2 - lines.y1).repeat(2)
    wrong = (np.abs(fit.covered - sizes) > _SHORT) | (np.abs(fit.imbalance) > _SHORT)

    # A side that is marked to get no segs may have none at all.
    if level.effects:
        meant = level.with_optional_effects(level.actions.special == 0)
        omitted = np.column_stack([meant.lines_with(NO_FRONT), meant.lines_with(NO_BACK)])
        wrong &= ~(omitted.ravel() & (fit.covered == 0))

    # Old builders and `--trim segs` leave some or all segs off a line that has nothing to draw.
    bare = wrong & (fit.covered >= 0) & (fit.covered < sizes - _SHORT)
    if drawn is not None:
        bare &= ~drawn
    wrong &= ~(bare & invisible_lines(level).repeat(2))

    # A subsector may borrow a seg of a self-referencing line, to name its sector.
    wrong &= ~((fit.covered > sizes) & (lines.front == lines.back).repeat(2))

    exists = level.side_sectors[:-1] != NONE  # the last entry stands for minisegs
    flags: Flags = wrong & exists
    return flags


def segs_fit(level: Level, tree: Tree) -> bool:
    """Tell whether every seg lies on its linedef, and every side that needs segs is covered."""
    fit = measure_fit(level, tree)
    if max(fit.start_off.max(), fit.end_off.max()) > _ASTRAY:
        return False
    return not uncovered_sides(level, fit).any()


def seg_findings(kind: Kind, segs: Segs, which: Flags, complaint: str) -> list[Finding]:
    """Make one complaint about each of the flagged segs."""
    return findings(kind, which, lambda seg: about_seg(segs, seg, complaint))


def check_segs(level: Level, tree: Tree, fit: Fit, drawn: Flags | None = None) -> list[Finding]:
    """Find the segs that are off their linedef, and the sides left uncovered.

    `drawn` is what `drawn_sides` gives, where the map's format lets us read it.
    """
    lines = level.lines
    segs = tree.segs

    off = np.maximum(fit.start_off, fit.end_off)

    def describe_seg(seg: int) -> Description:
        line = line_of(segs.side[seg])
        message = f"seg {seg} ends {off[seg] / UNIT:,.1f} units from linedef {line}"
        return message, seg_position(segs, seg)

    def describe_side(side: int) -> Description:
        line = line_of(side)
        name = "back" if is_back(side) else "front"
        x = (lines.x1[line] + lines.x2[line]) / 2
        y = (lines.y1[line] + lines.y2[line]) / 2
        size = np.hypot(lines.x2[line] - lines.x1[line], lines.y2[line] - lines.y1[line])
        message = (
            f"the segs on the {name} of linedef {line} do not cover it exactly once: they add up "
            f"to {fit.covered[side] / UNIT:,.1f} of its {size / UNIT:,.1f} units"
        )
        return message, position(x, y)

    return [
        *findings(kinds.SEG_ASTRAY, off > _ASTRAY, describe_seg),
        *findings(kinds.SEG_COVERAGE, uncovered_sides(level, fit, drawn), describe_side),
    ]


def count_off_line(tree: Tree, fit: Fit) -> int:
    """Count the split vertices that can show as slime trails, each once."""
    segs = tree.segs
    line = line_of(segs.side)

    bad_start = fit.start_off > SLIME
    bad_end = fit.end_off > SLIME
    starts = np.column_stack([line[bad_start], segs.x1[bad_start], segs.y1[bad_start]])
    ends = np.column_stack([line[bad_end], segs.x2[bad_end], segs.y2[bad_end]])

    # Up to four segs of a line share each split vertex.
    return len(np.unique(np.concatenate([starts, ends]), axis=0))
