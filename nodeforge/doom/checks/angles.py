"""The angle and offset stored with each seg. Vanilla draws from these, not from the vertices."""

import numpy as np

from nodeforge.core.arrays import Flags, take
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.segs import seg_findings
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.effects import TURNED
from nodeforge.doom.model.level import Level, Lines
from nodeforge.doom.model.sides import is_back, line_of
from nodeforge.doom.model.units import UNIT
from nodeforge.reports import Finding

_WRAP = 1 << 16  # both fields have 16 bits; for an angle, that is a full turn

# Builders round differently, so these must pass all of that, yet catch what a player would see.
_ANGLE_SLACK = 0.01  # radians
_DISTANCE_SLACK = 3  # map units


def check_angles(level: Level, stored: StoredTree) -> list[Finding]:
    """Find the segs whose angle or offset is wrong, in a format that stores them."""
    seg_fields = stored.format.seg.names or ()
    if "angle" not in seg_fields:
        return []

    segs = stored.tree.segs
    line = line_of(segs.side)
    lines = take(level.lines, line)
    on_back = is_back(segs.side) == 1

    turned_on_purpose = level.lines_with(TURNED)[line]
    wrong = _wrong_angles(stored, lines, on_back) & ~turned_on_purpose
    wrong |= _wrong_offsets(stored, lines, on_back)
    return seg_findings(kinds.SEG_TEXTURE, segs, wrong, "has a wrong angle or offset")


def _wrong_angles(stored: StoredTree, lines: Lines, on_back: Flags) -> Flags:
    """Flag the segs that point away from their linedefs. `lines` has a row for each seg."""
    line_turns = np.arctan2(lines.y2 - lines.y1, lines.x2 - lines.x1) / (2 * np.pi)
    wanted_turns = line_turns + on_back / 2
    difference = stored.seg_records["angle"] / _WRAP - wanted_turns
    shorter_way = (difference + 0.5) % 1 - 0.5
    radians = np.abs(shorter_way) * 2 * np.pi

    # Rounding can turn a short seg far, so what counts too is how far its end moves.
    segs = stored.tree.segs
    size = np.hypot(segs.x2 - segs.x1.astype(np.int64), segs.y2 - segs.y1.astype(np.int64))
    wrong: Flags = (radians > _ANGLE_SLACK) & (radians * size > _DISTANCE_SLACK * UNIT)
    return wrong


def _wrong_offsets(stored: StoredTree, lines: Lines, on_back: Flags) -> Flags:
    """Flag the segs whose offset is not their distance from the start of their side."""
    segs = stored.tree.segs
    side_x = np.where(on_back, lines.x2, lines.x1)
    side_y = np.where(on_back, lines.y2, lines.y1)
    wanted = np.hypot(segs.x1 - side_x, segs.y1 - side_y) / UNIT

    difference = stored.seg_records["offset"] - wanted
    shorter_way = (difference + _WRAP // 2) % _WRAP - _WRAP // 2
    wrong: Flags = np.abs(shorter_way) > _DISTANCE_SLACK
    return wrong
