"""What a build has to say of the map itself, and of the things that it was asked for in vain."""

from collections.abc import Sequence

import numpy as np

from nodeforge.core.arrays import NONE, Flags
from nodeforge.core.messages import some
from nodeforge.doom.checks.clashes import clash_warnings
from nodeforge.doom.checks.sectors import unclosed_warnings
from nodeforge.doom.checks.specks import speck_warnings
from nodeforge.doom.formats.disorder import disorder_of
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import NodeFormat
from nodeforge.doom.model import effects
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.messages import message
from nodeforge.doom.model.reject import hidden_pairs
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.pipeline.derive import polyobject_warnings
from nodeforge.doom.pipeline.goals import Made
from nodeforge.doom.play.state import MapState
from nodeforge.reports import Message


def about_the_lines(level: Level) -> list[Message]:
    """Name the broken records, the clashing lines and the unclosed sectors."""
    return [*level.messages, *clash_warnings(level), *unclosed_warnings(level)]


def about_new_trees(level: Level, nodes: Made, gl: Made) -> list[Message]:
    """Name what no tree can get right, if the map gets a new one."""
    derived = nodes.derived if nodes.lumps and nodes.derived else gl.derived
    return [*polyobject_warnings(derived), *speck_warnings(level)] if derived else []


def about_lump_order(source: MapLumps, is_repair: bool) -> list[Message]:
    """Name each thing that is put right when the map is written."""
    disorder = disorder_of(source)
    notes = []
    if disorder.strangers:
        notes.append(message("strangers", disorder=disorder.strangers))
    if disorder.misnamed:
        notes.append(message("misnamed", disorder=disorder.misnamed))
    if source.format != "udmf" and "THINGS" not in source.own:
        notes.append(message("no-things"))
    if disorder.gl:
        code = "gl-group-ordered" if source.gl else "gl-group-removed"
        notes.append(message(code, disorder=disorder.gl))

    # A rebuild fills in and orders an editor's lumps as a matter of course.
    if is_repair and disorder.misplaced and not notes:
        notes.append(message("lumps-ordered"))
    return notes


def unapplied_trims(
    old: MapState, trims: Sequence[str], layout: NodeFormat | None
) -> list[Message]:
    """Name the savings that this map, or the format of its main tree, cannot take."""
    asked = [saving for saving in ("lines", "segs") if saving in trims]
    if asked and not old.inert.is_known:
        return [message("trim-wrong-format", saving=saving) for saving in asked]
    if "segs" in asked and layout and layout.closed:
        return [message("trim-closed-nodes", format=layout.label)]
    return []


def unapplied_effects(old: MapState, optional: bool, layout: NodeFormat | None) -> list[Message]:
    """Name the marked lines that the build did not honour. `layout` is the main tree's."""
    level = old.level
    unapplied = {}

    scrolls = level.actions.special == effects.SCROLL_SPECIAL
    if not level.hexen_specials and scrolls.any():
        unapplied["effect-scrolling"] = scrolls & (level.actions.tag > 1)

    if level.effects:
        unapplied["effect-edits"] = level.lines_with(effects.EDITS)
        if not (layout and layout.has_seg_angles):
            unapplied["effect-angles"] = level.lines_with(effects.TURNED)
        if not optional and level.effects.optional.any():
            unapplied["effect-lost"] = _honoured_before(old)

    return [
        message(code, which=some("linedef", lines))
        for code, lines in unapplied.items()
        if lines.any()
    ]


def _honoured_before(old: MapState) -> Flags:
    """Flag the lines whose tag asks for an effect that the old lumps show."""
    level = old.level
    assert level.effects
    every_line = np.arange(level.line_count)
    shown = np.zeros(level.line_count, np.int32)

    if old.tree:
        shown[~np.isin(every_line, line_of(old.tree.tree.segs.side))] |= effects.NO_SEGS
    if old.blockmap:
        shown[~np.isin(every_line, old.blockmap.blockmap.lines)] |= effects.NO_BLOCKS

    if old.reject is not None:
        front = np.maximum(level.lines.front, 0)
        back = np.maximum(level.lines.back, 0)
        hides_its_back = hidden_pairs(old.reject, level.sector_count, front, back)
        shown[hides_its_back & (level.lines.back != NONE)] |= effects.OPAQUE

    honoured: Flags = (shown & level.effects.optional) != 0
    return honoured
