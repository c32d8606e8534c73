"""Every warning and notice of a Doom build. This is the only place where codes become sentences.

A change is a way in which the map plays differently from how it did with its old lumps. A warning
is about something else that may spoil play. A notice only says what was done.
"""

from typing import Any

from nodeforge.core.messages import Sentences, worded
from nodeforge.reports import Message

_THE_MAP_ITSELF: Sentences = {
    "missing-sector": ("warning", "{which}: the sector does not exist, and is read as sector 0."),
    "missing-front": ("warning", "{which}: the front sidedef does not exist, and gets no seg."),
    "missing-back": ("warning", "{which}: the back sidedef does not exist, and gets no seg."),
    "no-front": ("warning", "{which}: no front side. Flip or delete it."),
    "no-length": ("warning", "{which}: no length, so no seg. Delete it."),
    "partial-record": ("warning", "{lump} ends with {bytes} bytes that are not a whole record."),
    "unknown-namespace": (
        "notice",
        'the namespace "{namespace}" is unknown, and is read as zdoom.',
    ),
    "clashing-lines": ("warning", "{examples:; }."),
    "unclosed-sector": ("warning", "{examples:; }."),
    "more-findings": ("notice", "`nodeforge check` finds {count} more"),
    "speck": (
        "warning",
        "{which}: less than 1/{parts} of a unit from another line, so points around may get the "
        "wrong sector. Merge the vertices, or move them apart.",
    ),
    "too-wide": (
        "warning",
        "the map is {extent:,} units {way} from BLOCKMAP's origin, so in vanilla and some ports "
        "things pass through all walls more than {most:,} units {edge} of it. "
        "Keep it within {safe:,} units.",
    ),
    "nearly-too-wide": (
        "warning",
        "the map is {extent:,} units {way} from BLOCKMAP's origin, so in vanilla and some ports "
        "a running player can pass through the {edge}ernmost walls. Keep it within {safe:,} units.",
    ),
    "no-linedefs": ("notice", "no linedefs, so there is nothing to build."),
    "polyobject-incomplete": (
        "warning",
        "polyobject {number} has no start spot or no closed outline.",
    ),
    "extra-data-unread": (
        "warning",
        "its ExtraData lump {lump} {why}, so polyobjects may be missed. Put a sound copy of that "
        "lump in the map's WAD.",
    ),
    "polyobject-cut": (
        "warning",
        "a partition has to cut the area of polyobject {number}, so it may be drawn in the wrong "
        "order. Give it a convex sector of its own.",
    ),
    "polyobject-shared": (
        "warning",
        "polyobjects {one} and {other} share a subsector, which stops Hexen and DSDA-Doom. "
        "Move their start spots apart.",
    ),
}

_LUMP_ORDER: Sentences = {
    "strangers": ("warning", "{disorder}, and will follow them instead."),
    "misnamed": ("warning", "{disorder}. The lumps are read by position, and renamed."),
    "no-things": ("warning", "it has no THINGS lump, and gets an empty one. Add a player start."),
    "gl-group-ordered": ("warning", "{disorder}. One group is left, in order."),
    "gl-group-removed": ("warning", "{disorder}. The damaged group is removed."),
    "lumps-ordered": ("notice", "the map's lumps were put in order."),
}

# What a rule finds. Each is a phrase, since it ends up in one of the sentences after these.
_LOSSES: Sentences = {
    "engine-lost": ("change", "the map needs {format} nodes, which {engine} engines cannot load"),
    "limit-passed": ("change", "{limit} go from {old:,} to {new:,}, past vanilla's {most:,}"),
    "polyobjects-joined": ("change", "polyobjects {one} and {other} share a subsector"),
    "thing-moved": (
        "change",
        "thing {thing} at {place} goes from sector {old} to sector {new} ({details})",
    ),
    "floor-moved": (
        "change",
        "the floor at {place} goes from sector {old} to sector {new} ({details})",
    ),
    "view-overflow": (
        "change",
        "the view from ({x}, {y}) facing {angle:.0f}, with doors {doors}, goes from {old} to {new} "
        "{limit}, and vanilla has room for {most}",
    ),
    "view-past-vanilla": (
        "warning",
        "the view from ({x}, {y}) facing {angle:.0f}, with doors {doors}, takes {count} {limit}, "
        "and vanilla has room for {most}. Simplify what it sees, or try a higher --effort.",
    ),
    "more-places": ("change", "{count:,} more places change"),
    "too-intricate": ("notice", "the two trees cut each other too finely to be compared"),
    "segs-straightened": ("change", "the turned segs of {which} are straightened"),
    "doubtful-revealed": (
        "change",
        "the old REJECT hid {count:pair} with a sector that the lines leave in doubt ({which}), "
        "so monsters may see more",
    ),
    "blockmap-xbm1": ("change", "the ports that do not read XBM1"),
    "blockmap-lost": ("change", "the engines that cannot build their own"),
    "blockmap-offsets": ("change", "offsets that vanilla can read"),
    "blockmap-reach": ("change", "a grid that vanilla can reach across"),
    "pairs-revealed": (
        "change",
        "the old REJECT hid {hidden:,} of the {visible:,} pairs of sectors that are now visible, "
        "so monsters may see more",
    ),
    "all-revealed": (
        "change",
        "the old REJECT hid {hidden:,} of the {visible:,} pairs of sectors, some in plain view, "
        "and now none is hidden",
    ),
}

_NODES: Sentences = {
    "nodes-adjusted": ("notice", "the tree was adjusted, since otherwise {loss}."),
    "nodes-kept": ("notice", "the old nodes are kept, since with new ones {losses:; }."),
    "nodes-changed": ("change", "with these nodes {losses:; }. --nodes keep avoids that."),
    "hole-cured": ("change", "the old nodes had a hole, which is cured: {places:; }."),
    "uncompared-damaged": ("notice", "the old nodes are not compared with the new: {reason}"),
    "uncompared-scrambled": (
        "notice",
        "the old nodes are not compared with the new: their partitions do not fit their segs.",
    ),
    "uncompared-edited": (
        "notice",
        "{which}: edited since the old nodes were built, so those are not compared there, nor for "
        "the engines' limits.",
    ),
    "nodes-searched": ("notice", "a longer search brought the tree within vanilla's limits."),
    "nodes-relieved": ("notice", "the tree was searched for the sake of its busiest views."),
    "nodes-widened": ("notice", "too large for {format} nodes, so they are wider."),
    "whole-partitions": (
        "notice",
        "{format} partitions are whole units, so they only come near fractional lines.",
    ),
    "lean-leaves": (
        "notice",
        "leaves do not share every corner, so that the tree fits the console.",
    ),
    "no-second-tree": ("notice", "a {format} map has no place for a second tree."),
    "gl-rebuilt": ("notice", "the old GL nodes were rebuilt."),
    "gl-removed": ("notice", "the old GL nodes were removed."),
    "lightmap-stale": ("warning", "{lump} may now be stale. Bake the lights again."),
    "lights-kept": ("notice", "the old nodes are kept, since {lump} goes by their numbers."),
    "gwa-renewed": ("notice", "its GL nodes in the .gwa were rebuilt."),
    "gwa-not-renewed": ("warning", "its GL nodes in the .gwa are stale, and cannot be rebuilt."),
    "floor-gaps": ("warning", "{which}: not closed, so {lump} has gaps."),
}

_BLOCKMAP: Sentences = {
    "blockmap-kept": ("notice", "BLOCKMAP is kept, because a new one would lose {loss}."),
    "blockmap-changed": (
        "change",
        "the new BLOCKMAP loses {loss}, which the old one had. Use --blockmap keep.",
    ),
    "blockmap-searched": ("notice", "a longer search brought BLOCKMAP within {limit}."),
    "blockmap-overflow": (
        "warning",
        "BLOCKMAP would overflow, so it is left empty. Ports build their own; "
        "vanilla cannot play this map.",
    ),
    "blockmap-unsigned": ("warning", "BLOCKMAP needs a port that reads its offsets as unsigned."),
    "blockmap-zero": (
        "notice",
        "block lists have no leading 0, so Boom and MBF, and Odamex, miss walls.",
    ),
}

_REJECT: Sentences = {
    "reject-changed": ("change", "{loss}. --reject keep keeps it."),
    "reject-adjusted": (
        "notice",
        "REJECT goes on hiding {count:pair} with a sector that the lines leave in doubt.",
    ),
    "reject-hand-made": (
        "notice",
        "REJECT looks hand-made and is kept; --reject full replaces it.",
    ),
    "reject-too-large": ("notice", "REJECT would take {bytes:,} bytes, so it is left empty."),
    "reject-padded": ("notice", "REJECT was short, and is padded with {padding}."),
    "reject-left-short": ("notice", "REJECT is short, and is left so."),
    "sight-grouped": (
        "notice",
        "REJECT: {which}: self-referencing, unclosed or crossed, and so see as one.",
    ),
    "sight-in-doubt": (
        "notice",
        "REJECT: {which}: on overlapping lines or otherwise in doubt, and so see everything.",
    ),
    "sight-portals": ("notice", "REJECT: {which}: at portals, so all that see one see each other."),
    "sight-in-void": (
        "notice",
        "REJECT: {which}: given to things in the void, and so see each other.",
    ),
    "rmb-ignored": ("notice", "{where}: REPORT is ignored."),
    "rmb-afresh": (
        "notice",
        "{where}: NOPROCESS found no REJECT for {sectors:,} sectors in {owner}, "
        "so sight is computed afresh.",
    ),
}

_REPAIR: Sentences = {
    "demo-in-reach": (
        "notice",
        "a demo can reach it ({demo}), so what works is kept: {lumps}. --ignore-demos rebuilds it.",
    ),
    "nodes-repaired": ("notice", "nodes rebuilt: {reason}"),
    "gl-repaired": ("notice", "GL nodes rebuilt: {reason}"),
    "nodes-misfit": ("warning", "the nodes do not quite fit the lines, and are left alone."),
    "blockmap-repaired": ("notice", "BLOCKMAP rebuilt: {reason}"),
    "blockmap-filled": ("notice", "BLOCKMAP rebuilt: the map has none."),
    "blockmap-for-woof": ("notice", "an empty BLOCKMAP is added, without which Woof stops."),
    "blockmap-misfit": ("warning", "BLOCKMAP misses a line in {count:place}, and is left alone."),
    "reject-short-for-demos": (
        "warning",
        "REJECT is short, but is left alone: padding it could desync the demos. "
        "If they are vanilla demos, --reject-padding prboom keeps them in sync.",
    ),
}

_SAVINGS_AND_EFFECTS: Sentences = {
    "trim-added": ("notice", "--trim {saving} was added, to fit vanilla."),
    "trim-wrong-format": ("notice", "--trim {saving} is for Doom- and Hexen-format maps."),
    "trim-closed-nodes": (
        "notice",
        "--trim segs is not applied, since {format} nodes need every seg.",
    ),
    "trim-textmap": ("notice", "--trim sidedefs does not edit TEXTMAP."),
    "sidedefs-shared": ("notice", "{old:,} sidedefs are now {new:,}."),
    "effect-scrolling": (
        "notice",
        "{which}: faster scrolling would edit the map, and is not applied.",
    ),
    "effect-edits": ("warning", "{which}: the special would edit the map, and is not applied."),
    "effect-angles": ("warning", "{which}: these nodes have no seg angles to change."),
    "effect-lost": (
        "warning",
        "{which}: the old lumps honoured tags 997 to 999. Use --effects if that was meant.",
    ),
}

# For `check --against`. The first three give a loss's own message its words.
_COMPARISONS: Sentences = {
    "loss-of-nodes": ("change", "with the new nodes, {loss}."),
    "loss-of-blockmap": ("change", "the new BLOCKMAP loses {loss}, which the old one had."),
    "loss-of-reject": ("change", "{loss}."),
    "nodes-lost": ("change", "the old nodes loaded, and now none do: {reason}"),
    "no-old-nodes": ("notice", "the nodes are not compared, since the old map has none."),
    "not-compared": ("notice", "it is not compared, since {reason}"),
}

_THE_FILE: Sentences = {
    "no-maps": ("notice", "no maps, so there is nothing to build."),
    "lump-overruns": (
        "warning",
        "lump {number} ({lump}) lies partly or wholly outside the file, so no engine can read it. "
        "Replace or delete it.",
    ),
    "no-such-map": ("warning", "no map matches {pattern}."),
    "gwa-stale": ("warning", "the .gwa beside it is damaged, and so is not renewed. Delete it."),
    "demos": ("warning", "it comes with demos, which a rebuild may desync. --repair spares them."),
}

SENTENCES: Sentences = {
    **_THE_MAP_ITSELF,
    **_LUMP_ORDER,
    **_LOSSES,
    **_NODES,
    **_BLOCKMAP,
    **_REJECT,
    **_REPAIR,
    **_SAVINGS_AND_EFFECTS,
    **_COMPARISONS,
    **_THE_FILE,
}


def message(code: str, at: tuple[float, float] | None = None, **figures: Any) -> Message:
    """Make the message that has this code. `at` is its place, in map units."""
    return worded(SENTENCES, code, at, figures)
