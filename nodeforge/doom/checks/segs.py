"""Whether a tree's segs are the map's lines: on them, along them, and all of them."""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, wide
from nodeforge.core.findings import Position, findings
from nodeforge.core.jit import kernel
from nodeforge.doom.model.effects import NO_BACK, NO_FRONT
from nodeforge.doom.model.geometry import along, cross, length
from nodeforge.doom.model.level import Level, Lines, ray_of
from nodeforge.doom.model.tree import Segs, Tree, ends_of
from nodeforge.doom.model.units import UNIT
from nodeforge.reports import Finding

SLIME = UNIT / 4
"""A split vertex farther than this from its line can show as a slime trail."""

_ASTRAY = 2.0 * UNIT  # more than rounding to whole units, however it is done, can explain
_SHORT = 1.0 * UNIT  # GZDoom discards a tree whose segs fall shorter than this


class Fit(NamedTuple):
    """Distances in fixed point."""

    start_off: Floats  # by seg: from its start to the linedef
    end_off: Floats
    covered: Floats  # by side: the length along the line that its segs add up to
    centre: Floats  # by side: the first moment of that, which shows a gap beside an overlap


def measure_fit(level: Level, tree: Tree) -> Fit:
    fit = Fit(*np.zeros((2, tree.seg_count)), *np.zeros((2, 2 * level.line_count)))
    _measure(level.lines, tree.segs, fit)
    return fit


@kernel
def _measure(lines: Lines, segs: Segs, fit: Fit) -> None:
    for seg in range(len(segs.side)):
        side = wide(segs.side[seg])
        if side == NONE:
            continue
        ray, (x1, y1, x2, y2) = ray_of(lines, side >> 1), ends_of(segs, seg)
        size = max(length(ray.dx, ray.dy), 1.0)
        start, end = along(ray, x1 - ray.x, y1 - ray.y), along(ray, x2 - ray.x, y2 - ray.y)
        start, end = start / size, end / size
        fit.start_off[seg] = max(abs(cross(ray, x1, y1)) / size, -start, start - size)
        fit.end_off[seg] = max(abs(cross(ray, x2, y2)) / size, -end, end - size)
        run = start - end if side & 1 else end - start
        fit.covered[side] += run
        fit.centre[side] += run * ((start + end) / 2 - size / 2) / size


def uncovered_sides(level: Level, fit: Fit) -> Flags:
    lines = level.lines
    sizes = np.hypot(lines.x2 - lines.x1, lines.y2 - lines.y1).repeat(2)
    wrong = (np.abs(fit.covered - sizes) > _SHORT) | (np.abs(fit.centre) > _SHORT)
    if level.effects:
        meant = level.with_optional_effects(level.actions.special == 0)
        omitted = np.column_stack([meant.lines_with(NO_FRONT), meant.lines_with(NO_BACK)])
        wrong &= ~(omitted.ravel() & (fit.covered == 0))
    flags: Flags = wrong & (level.side_sectors[:-1] != NONE)
    return flags


def segs_fit(level: Level, tree: Tree) -> bool:
    fit = measure_fit(level, tree)
    astray = max(fit.start_off.max(), fit.end_off.max()) > _ASTRAY
    return not astray and not uncovered_sides(level, fit).any()


def check_segs(level: Level, tree: Tree, fit: Fit) -> list[Finding]:
    lines, segs = level.lines, tree.segs

    def about_seg(complaint: str, seg: int) -> tuple[str, Position]:
        return f"seg {seg} {complaint} linedef {segs.side[seg] >> 1}", (segs.x1[seg], segs.y1[seg])

    def about_side(side: int) -> tuple[str, Position]:
        line, name = side >> 1, "back" if side & 1 else "front"
        at = (lines.x1[line] + lines.x2[line]) / 2, (lines.y1[line] + lines.y2[line]) / 2
        return f"the segs on the {name} of linedef {line} do not cover it exactly once", at

    sideless = (segs.side != NONE) & (level.side_sectors[segs.side] == NONE)
    astray = np.maximum(fit.start_off, fit.end_off) > _ASTRAY
    return [
        *findings("fault", "seg-side", sideless, lambda s: about_seg("is on a missing side of", s)),
        *findings("fault", "seg-astray", astray, lambda seg: about_seg("does not lie on", seg)),
        *findings("fault", "seg-coverage", uncovered_sides(level, fit), about_side),
    ]


def count_off_line(tree: Tree, fit: Fit) -> int:
    """Count the split vertices that can show as slime trails, each once."""
    segs, start, end = tree.segs, fit.start_off > SLIME, fit.end_off > SLIME
    line = segs.side >> 1
    starts = np.column_stack([line[start], segs.x1[start], segs.y1[start]])
    ends = np.column_stack([line[end], segs.x2[end], segs.y2[end]])
    return len(np.unique(np.concatenate([starts, ends]), axis=0))
