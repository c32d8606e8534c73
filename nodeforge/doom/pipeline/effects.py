"""Telling the user of the build-time effects that are not applied."""

import contextlib

import numpy as np

from nodeforge.core.arrays import Flags
from nodeforge.core.wording import listed
from nodeforge.doom.formats.blockmap import read_blockmap
from nodeforge.doom.model import effects as fx
from nodeforge.doom.model.limits import reject_size
from nodeforge.doom.model.reject import as_bytes, hidden_pairs
from nodeforge.doom.pipeline.job import Job
from nodeforge.errors import LumpError

_WITH_ANGLES = ("regular", "deep", "console")


def report_effects(job: Job) -> None:
    level, report = job.level, job.report
    fast = (level.actions.special == fx.SCROLL_SPECIAL) & (level.actions.tag > 1)
    if not level.hexen_specials and fast.any():
        report.notices.append(
            f"{listed('linedef', fast)}: faster scrolling would edit the map, and is not applied."
        )
    if not level.effects:
        return
    if (edits := level.lines_with(fx.EDITS)).any():
        report.warnings.append(
            f"{listed('linedef', edits)}: the special would edit the map, and is not applied."
        )
    if (turned := level.lines_with(fx.TURNED)).any() and report.nodes not in _WITH_ANGLES:
        report.warnings.append(
            f"{listed('linedef', turned)}: these nodes have no seg angles to change."
        )
    if (
        not job.options.effects
        and level.effects.optional.any()
        and (lost := _honoured_before(job)).any()
    ):
        report.warnings.append(
            f"{listed('linedef', lost)}: the old lumps honoured tags 997 to 999. "
            "Use --effects if that was meant."
        )


def _honoured_before(job: Job) -> Flags:
    level, source, lines = job.level, job.source, job.level.lines
    assert level.effects
    shown, numbers = np.zeros(level.line_count, np.int32), np.arange(level.line_count)
    with contextlib.suppress(LumpError):
        shown[~np.isin(numbers, job.old_tree.tree.segs.side >> 1)] |= fx.NO_SEGS
    with contextlib.suppress(LumpError):
        listed_lines = read_blockmap(source.data("BLOCKMAP"), level.line_count).blockmap.lines
        shown[~np.isin(numbers, listed_lines)] |= fx.NO_BLOCKS
    if len(table := as_bytes(source.data("REJECT"))) >= reject_size(level.sector_count):
        sectors = np.maximum([lines.front, lines.back], 0)
        shown[hidden_pairs(table, level.sector_count, *sectors) & (lines.back >= 0)] |= fx.OPAQUE
    flags: Flags = shown & level.effects.optional != 0
    return flags
