"""The places where two trees of a map give different sectors, and which tree is right there.

    In a closed sector, clear of its lines       the lines; a tree that disagrees has a hole
    In a self-referencing, unclosed or           the old tree, unless the lines there have been
    overlapping sector, on a line, in the void   edited since it was built

Areas are compared exactly, by overlay.py. Lines matter only where a thing stands, and the void
there and beside self-referencing lines.
"""

from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Floats, Indices, Wide, take
from nodeforge.core.findings import finding
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.positions import position
from nodeforge.doom.checks.probes import CLEAR, sectors_at
from nodeforge.doom.formats.node_formats import CONSOLE, NodeFormat
from nodeforge.doom.model import locate
from nodeforge.doom.model.level import Level, Points
from nodeforge.doom.model.messages import message
from nodeforge.doom.model.polyobjects import find_polyobjects, shared_subsectors
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import UNIT, place
from nodeforge.doom.play.overlay import IN_DOUBT, differing_fragments, layer_of
from nodeforge.doom.play.state import MapState
from nodeforge.reports import Finding, Message

_THICK = 1.5 * CLEAR  # a thinner fragment in a sound sector may come of rounding alone

_BESIDE = 4.0 * UNIT
_FARTHEST = 32767 * UNIT

_NEAR_AN_EDIT = 64 * UNIT  # more would forget more of the old tree for one edit
_EDITS_AT_ONCE = 64  # held against all places in one step; more takes more memory

_PLAYS_BY = ("floor", "ceiling", "special", "tag")


class Places(NamedTuple):
    """One row per thing, or per area, to which two trees give sectors that play differently."""

    x: Wide
    y: Wide
    thing: Indices  # NONE for an area
    old_subsector: Indices
    new_subsector: Indices
    old_sector: Indices
    new_sector: Indices
    size: Floats  # an area's thickness; a thing's is endless


class Differences(NamedTuple):
    lost: Places  # where the old tree is right
    cured: Places  # where the new one is


def arithmetic_of(map_format: str, layout: NodeFormat) -> int:
    """Return the arithmetic with which the engines of a format walk a tree."""
    if layout == CONSOLE:
        return locate.CONSOLE
    if layout.home == "gl":
        return locate.GZDOOM
    if map_format == "udmf" or not layout.whole_partitions:
        return locate.PRECISE
    return locate.VANILLA


def kinds_of(level: Level) -> Indices:
    """Number the sectors so that those which play alike are equal. One more entry is for NONE."""
    columns = [getattr(level.sectors, name) for name in _PLAYS_BY]
    order = np.lexsort(columns)

    is_new = np.zeros(level.sector_count, np.bool_)
    for column in columns:
        is_new[1:] |= column[order[1:]] != column[order[:-1]]

    numbers = np.full(level.sector_count + 1, NONE, np.int32)
    numbers[order] = np.cumsum(is_new)
    return numbers


def differences(old: MapState, tree: Tree, layout: NodeFormat) -> Differences | None:
    """Compare a new tree, as stored in a format, with a map's old one. None means too intricate."""
    assert old.tree
    level = old.level
    grid, unsound = old.doubt
    kind = kinds_of(level)
    old_sectors = locate.subsector_sectors(level, old.tree.tree)
    new_sectors = locate.subsector_sectors(level, tree)

    layers = layer_of(old.tree.tree, kind[old_sectors]), layer_of(tree, kind[new_sectors])
    areas = differing_fragments(level, grid, unsound, *layers)
    if areas is None:
        return None

    # Engines differ on a point that lies on a partition, so each tree is walked as its own are.
    things = _things_and_probes(level)
    before = locate.locate(old.tree.tree, things, arithmetic_of(old.source.format, old.tree.format))
    after = locate.locate(tree, things, arithmetic_of(old.source.format, layout))
    kinds_before = kind[old_sectors[before]]
    kinds_after = kind[new_sectors[after]]
    has_sectors = np.minimum(kinds_before, kinds_after) != NONE
    moved = np.flatnonzero((kinds_before != kinds_after) & has_sectors).astype(np.int32)

    truth, clearance = sectors_at(level, grid, take(things, moved))
    is_thing = moved < len(level.things.x)
    is_settled = (truth != NONE) & ~unsound[truth] & (clearance >= CLEAR)
    truth = np.append(np.where(is_settled, truth, IN_DOUBT), areas.truth)

    old_subsector = np.append(before[moved], areas.old_subsector)
    new_subsector = np.append(after[moved], areas.new_subsector)
    places = Places(
        x=np.append(things.x[moved], areas.x),
        y=np.append(things.y[moved], areas.y),
        thing=np.append(np.where(is_thing, moved, NONE), np.full(len(areas.x), NONE, np.int32)),
        old_subsector=old_subsector,
        new_subsector=new_subsector,
        old_sector=old_sectors[old_subsector],
        new_sector=new_sectors[new_subsector],
        size=np.append(np.where(is_thing, np.inf, _THICK), areas.thickness),
    )

    is_plain = truth != IN_DOUBT
    is_thick = places.size >= _THICK
    true_kind = kind[np.maximum(truth, 0)]
    is_cured = is_plain & is_thick & (kind[places.new_sector] == true_kind)

    # A sliver along a line is rounding, but one across open floor is a crack to fall into.
    is_lost = is_plain & (kind[places.old_sector] == true_kind)
    slivers = np.flatnonzero(is_lost & ~is_thick)
    _, clearance = sectors_at(level, grid, Points(places.x[slivers], places.y[slivers]))
    is_lost[slivers] = clearance >= CLEAR

    is_in_doubt = truth == IN_DOUBT
    if is_in_doubt.any() or is_cured.any():
        is_as_built = ~_near_edits(old, places)
        is_lost |= is_in_doubt & is_as_built
        is_cured &= is_as_built
    return Differences(take(places, is_lost), take(places, is_cured))


def _things_and_probes(level: Level) -> Points:
    """Return each thing's place, and then a point off each side of each self-referencing line."""
    lines = level.lines
    own = take(lines, (lines.front == lines.back) & (lines.front != NONE) & level.has_length)
    if not len(own.front):
        return Points(level.things.x, level.things.y)

    dx = own.x2.astype(np.float64) - own.x1
    dy = own.y2.astype(np.float64) - own.y1
    share = np.array([[_BESIDE], [-_BESIDE]]) / np.sqrt(dx * dx + dy * dy)
    x = np.clip(own.x1 + dx / 2 + share * dy, -_FARTHEST, _FARTHEST).astype(level.things.x.dtype)
    y = np.clip(own.y1 + dy / 2 - share * dx, -_FARTHEST, _FARTHEST).astype(level.things.y.dtype)
    return Points(np.append(level.things.x, x), np.append(level.things.y, y))


def _near_edits(old: MapState, places: Places) -> Flags:
    """Flag the places where the old tree is of other lines than the map has now."""
    assert old.tree
    lines = old.level.lines
    tree = old.tree.tree
    edited = old.edits.lines
    if old.edits.is_scrambled or not edited.any():
        return np.full(len(places.x), old.edits.is_scrambled)

    has_edited_seg = (tree.segs.side != NONE) & edited[line_of(tree.segs.side)]
    flags = np.isin(places.old_subsector, tree.owners[has_edited_seg])

    # One line of a self-referencing sector can decide the whole of it.
    reshaped = lines.front[edited & (lines.front == lines.back)]
    flags |= np.isin(places.old_sector, reshaped) | np.isin(places.new_sector, reshaped)

    numbers = np.flatnonzero(edited)[:, np.newaxis]
    for first in range(0, len(numbers), _EDITS_AT_ONCE):
        some = take(lines, numbers[first : first + _EDITS_AT_ONCE])
        is_near = _is_near(places.x, some.x1, some.x2) & _is_near(places.y, some.y1, some.y2)
        flags |= is_near.any(axis=0)
    return flags


def _is_near(values: Wide, ends: Wide, other_ends: Wide) -> Flags:
    lows = np.minimum(ends, other_ends) - _NEAR_AN_EDIT
    highs = np.maximum(ends, other_ends) + _NEAR_AN_EDIT
    flags: Flags = (lows <= values) & (values <= highs)
    return flags


def describe(level: Level, places: Places, most: int) -> list[Message]:
    """Describe the things and then the widest areas, and count the rest."""
    messages = []
    for row in np.argsort(-places.size, kind="stable")[:most].tolist():
        old = places.old_sector[row]
        new = places.new_sector[row]
        columns = {name: getattr(level.sectors, name) for name in _PLAYS_BY}
        details = [
            f"{name} {column[old]:g} to {column[new]:g}"
            for name, column in columns.items()
            if column[old] != column[new]
        ]

        x = places.x[row]
        y = places.y[row]
        figures = {"place": place(x, y), "old": old, "new": new, "details": details}
        if places.thing[row] == NONE:
            messages.append(message("floor-moved", position(x, y), **figures))
        else:
            messages.append(
                message("thing-moved", position(x, y), thing=places.thing[row], **figures)
            )

    if len(places.x) > most:
        messages.append(message("more-places", count=len(places.x) - most))
    return messages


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
