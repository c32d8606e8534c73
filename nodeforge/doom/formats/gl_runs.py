"""Telling how far a group of GL lumps reaches in a WAD's directory, even a damaged one."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nodeforge.doom.formats.lump_names import (
    GL_LUMPS,
    GL_PREFIX,
    GL_TREE_LUMPS,
    MAX_STRANGERS,
    is_usual_map_name,
)
from nodeforge.doom.model.lump import Lump

_NAME_LENGTH = 8


class GlGroup(NamedTuple):
    """A map's GL marker and lumps. A group that lacks one of them has neither."""

    marker: Lump | None
    lumps: dict[str, Lump]
    strangers: list[Lump]
    damage: str  # what is wrong with the group, if anything


def marked_map(marker: Lump) -> str:
    """Return the name of the map that a GL marker stands for."""
    if marker.name == "GL_LEVEL":
        level = re.match(rb"LEVEL=([^\r\n]*)", marker.data)
        if level:
            return level[1].decode("latin-1").upper()
    return marker.name.removeprefix(GL_PREFIX)


def could_mark(lump: Lump) -> bool:
    """Tell whether a lump has a name that a GL marker can have."""
    return lump.name.startswith(GL_PREFIX) and lump.name not in GL_LUMPS


def _marks(lump: Lump, map_name: str) -> bool:
    """Tell whether a lump is this map's GL marker. ZDBSP cuts a long name short."""
    cut_short = (GL_PREFIX + map_name)[:_NAME_LENGTH]
    return could_mark(lump) and (lump.name == cut_short or marked_map(lump) == map_name)


def end_of_gl(lumps: Sequence[Lump], start: int, map_name: str) -> int:
    """Return the index after the last of a map's GL lumps from `start` on, or else `start`."""
    end = start
    seen: set[str] = set()
    for index in range(start, len(lumps)):
        lump = lumps[index]
        opens_map = lump.name in ("THINGS", "LINEDEFS", "TEXTMAP") or is_usual_map_name(lump.name)
        if opens_map or index - end > MAX_STRANGERS:
            break

        # What stands between a map and a marker is outside both. `with_gl_attached` joins them.
        is_marker = _marks(lump, map_name)
        is_apart = index > end and (not seen or seen.issuperset(GL_TREE_LUMPS))
        if is_marker and is_apart and _is_before_vertices(lumps, index):
            break

        if lump.name in GL_LUMPS or is_marker:
            seen.add(lump.name)
            end = index + 1
        elif could_mark(lump) and index > start:  # at the start it is ours, whatever it says
            if _opens_another_group(lumps, index, seen):
                break
            if index == end and not seen.issuperset(GL_TREE_LUMPS):  # a misnamed member
                end = index + 1
    return end


def _opens_another_group(lumps: Sequence[Lump], index: int, seen: set[str]) -> bool:
    lump = lumps[index]
    if lump.name == "GL_LEVEL" or is_usual_map_name(marked_map(lump)):
        return True

    return _is_before_vertices(lumps, index) and ("GL_VERT" in seen or not seen)


def _is_before_vertices(lumps: Sequence[Lump], index: int) -> bool:
    return index + 1 < len(lumps) and lumps[index + 1].name == "GL_VERT"


def sorted_out(others: Sequence[Lump], map_name: str) -> GlGroup:
    """Part the lumps of a map's run that are not its own into its GL group and strangers."""
    prefixed = [lump for lump in others if lump.name.startswith(GL_PREFIX)]
    markers = [lump for lump in prefixed if _marks(lump, map_name)]
    tree = {lump.name: lump for lump in prefixed if lump.name in GL_LUMPS}  # the last one wins
    if not tree and not markers:
        return GlGroup(None, {}, list(others), "")

    # A map that was renamed keeps its old marker.
    first = prefixed[0]
    is_old_marker = could_mark(first) and not _marks(first, map_name)
    if is_old_marker and (not markers or is_usual_map_name(marked_map(first))):
        markers.insert(0, first)

    missing = [name for name in GL_TREE_LUMPS if name not in tree]
    if missing or not markers:
        strangers = [lump for lump in others if not lump.name.startswith(GL_PREFIX)]
        lacking = ", ".join(missing) or "marker"
        return GlGroup(None, {}, strangers, f"the GL lumps have no {lacking}")

    member_names = {*tree, *(marker.name for marker in markers)}
    members = [lump.name for lump in others if lump.name in member_names]
    strangers = [lump for lump in others if lump.name not in member_names]
    right_order = [markers[-1].name, *(name for name in GL_LUMPS if name in tree)]
    last_names = [lump.name for lump in others[-len(members) :]]

    damage = ""
    if len(members) > len(right_order):
        damage = "there are GL lumps twice over"
    elif last_names != right_order:
        damage = "the GL lumps are out of order"
    return GlGroup(markers[-1], tree, strangers, damage)
