"""Applying RMB options to a table of who sees whom. docs/reject.md says what each one means.

The table has a flag for each pair, looker first. It need not be symmetric.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices
from nodeforge.core.components import components
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.rmb import Rule
from nodeforge.doom.model.sides import line_of, side_of
from nodeforge.doom.reject.distances import sector_steps, within_units
from nodeforge.doom.reject.enclosures import enclosing_sectors, with_enclosed
from nodeforge.doom.reject.flow import Gates
from nodeforge.errors import MapError

PATH_OPTIONS = ("LEFT", "RIGHT", "BLOCK", "ONE", "DOOR")
"""The options that depend on which lines a ray crosses. Those lines are gates."""

_MAX_PAIRED = 63
"""Each BLOCK or ONE takes one bit of a signed 64-bit word."""

_ALWAYS_NEAR = 3
"""DISTANCE spares the sectors within two steps, which is 3 when a sector itself is 1."""


_BLINDING = ("BLIND", "BAND BLIND")
_SHELTERING = ("SAFE", "BAND SAFE")


class _Rooms(NamedTuple):
    """The sectors that options take for one. Each column has a row for each sector."""

    group: Indices  # the lowest sector of its GROUP
    enclosing: Indices  # the sector that it goes with when an option names that one, or itself

    def named_by(self, sectors: Sequence[int]) -> Flags:
        """Flag these sectors, with their groups and all that those enclose."""
        listed = np.zeros(len(self.group), np.bool_)
        listed[self.group[list(sectors)]] = True
        return with_enclosed(listed, self.enclosing)


def named(rules: Sequence[Rule], *names: str) -> list[Rule]:
    """Return the options that have any of these names, in their order."""
    return [rule for rule in rules if rule.name in names]


def gates_for(level: Level, rules: Sequence[Rule], sides: Indices, door_exits: Indices) -> Gates:
    """Turn the PATH_OPTIONS into what happens to a ray at each edge of a mesh.

    `sides` is each edge's side, and `door_exits` the sector that it leads out of, or NONE.
    """
    # A line that is clear only from its left, the back, stops a ray that comes from its front.
    shut = np.zeros(len(sides), np.bool_)
    for rule in named(rules, "LEFT", "RIGHT"):
        shut |= sides == side_of(rule.numbers[0], rule.name == "RIGHT")

    # The first line of a pair gives a ray the pair's bit, and the second stops rays that have it.
    sets = np.zeros(len(sides), np.int64)
    stops = np.zeros(len(sides), np.int64)
    for bit, rule in enumerate(named(rules, "BLOCK", "ONE")):
        if bit == _MAX_PAIRED:
            raise MapError(
                f"{rule.where}: a map may have {bit} BLOCK and ONE options. Drop some.",
                "rmb-too-many",
                where=rule.where,
                most=bit,
            )

        first, second = (line_of(sides) == line for line in rule.numbers)
        sets[first] |= 1 << bit
        stops[second] |= 1 << bit
        if rule.name == "BLOCK":
            sets[second] |= 1 << bit
            stops[first] |= 1 << bit

    # NONE indexes the added entry.
    is_door = np.append(level.sectors.shut, False)
    for rule in named(rules, "NODOOR"):
        is_door[list(rule.lists[0])] = False

    # Without a limit, a door is no gate.
    limit = _last(rules, "DOOR")
    is_door &= limit is not None
    max_doors = 0 if limit is None else limit.numbers[0]

    return Gates(shut, sets, stops, is_door[door_exits], max_doors)


def apply_rules(seen: Flags, level: Level, rules: Sequence[Rule], computed: bool) -> Flags:
    """Hide and show pairs, in place, and return the table. Each step overrides those before.

    A table that was not `computed`, but taken from an old lump, gets only the simplest options.
    """
    members = [(*rule.numbers, *rule.lists[0]) for rule in named(rules, "GROUP")]
    groups = _groups(level, members)

    # What INCLUDE gave one member in an earlier build must not spread to its whole group now.
    if not computed:
        _set_pairs(seen, named(rules, "INCLUDE"), False)
    share_within_groups(seen, groups)

    if computed:
        ranged = named(rules, "LENGTH", "DISTANCE", *_BLINDING, *_SHELTERING)
    else:
        ranged = [rule for rule in named(rules, "BLIND", "SAFE") if rule.numbers[0] <= 1]
    if ranged:
        _limit_range(seen, level, _rooms(level, groups, rules), ranged)

    if computed:
        vortices = [sum(rule.lists, ()) for rule in named(rules, "VORTEX")]
        share_within_groups(seen, _groups(level, members + vortices))

    # These two alone apply to single members of a group.
    _set_pairs(seen, named(rules, "INCLUDE"), True)
    _set_pairs(seen, named(rules, "EXCLUDE"), False)
    return seen


def _set_pairs(seen: Flags, rules: Sequence[Rule], value: bool) -> None:
    """Set what each option's first list of sectors sees of its second."""
    for rule in rules:
        lookers, targets = (np.array(sectors, np.int64) for sectors in rule.lists)
        seen[np.ix_(lookers, targets)] = value


def holds(seen: Flags, rule: Rule) -> bool:
    """Tell whether a table has the bits that an ASSERT asks for, 1 being hidden."""
    lookers, targets = (np.array(sectors, np.int64) for sectors in rule.lists)
    must_see = not rule.numbers[0]
    return bool((seen[np.ix_(lookers, targets)] == must_see).all())


def _last(rules: Sequence[Rule], name: str) -> Rule | None:
    """Return the last option of a name, which replaces any before it."""
    found = named(rules, name)
    return found[-1] if found else None


def _groups(level: Level, members: Sequence[tuple[int, ...]]) -> Indices:
    """Join the sectors of each list, and return the lowest sector of each sector's group."""
    firsts = [sectors[0] for sectors in members for _ in sectors]
    others = [sector for sectors in members for sector in sectors]
    return components(level.sector_count, np.array(firsts), np.array(others))


def _rooms(level: Level, groups: Indices, rules: Sequence[Rule]) -> _Rooms:
    """Put each enclosed sector with its room, unless PERFECT or PROCESS keeps it apart."""
    if named(rules, "PERFECT"):
        return _Rooms(groups, groups)

    enclosing = enclosing_sectors(level, groups)
    for rule in named(rules, "PROCESS"):
        apart = groups[list(rule.lists[0])]
        enclosing[apart] = apart
    return _Rooms(groups, enclosing)


def _counted_as_one(rooms: _Rooms, rules: Sequence[Rule]) -> Indices:
    """Return the lowest of the sectors that each sector is no distance from."""
    sectors = np.arange(len(rooms.group))
    listed = [sector for rule in named(rules, *_BLINDING, *_SHELTERING) for sector in rule.lists[0]]

    # An enclosed sector that is named, when its room is not, is meant to differ from that room.
    is_listed = np.isin(sectors, rooms.group[listed])
    is_in_listed_room = rooms.named_by(listed)[rooms.enclosing] & (rooms.enclosing != sectors)
    is_joined = is_in_listed_room | ~is_listed
    return components(len(sectors), sectors[is_joined], rooms.enclosing[is_joined])


def share_within_groups(seen: Flags, groups: Indices) -> None:
    """Let each sector see, and be seen by, whatever any sector of its group is."""
    others = np.flatnonzero(groups != np.arange(len(groups)))
    if not len(others):
        return

    # Gather into the lowest sector's row and copy back, and then do the same for columns.
    for table in (seen, seen.T):
        np.logical_or.at(table, groups[others], table[others])
        table[others] = table[groups[others]]


def _limit_range(seen: Flags, level: Level, rooms: _Rooms, rules: Sequence[Rule]) -> None:
    """Apply the options that hide pairs by how far apart they are."""
    distances = sector_steps(level, _counted_as_one(rooms, rules))

    length = _last(rules, "LENGTH")
    if length is not None:
        seen &= distances <= length.numbers[0]

    distance = _last(rules, "DISTANCE")
    if distance is not None:
        near = within_units(level, distance.numbers[0])
        share_within_groups(near, rooms.group)
        seen &= near | (distances <= _ALWAYS_NEAR)

    # BLIND limits what a sector sees, its row. SAFE limits what sees it, its column.
    _hide_by_distance(seen, distances, rooms, named(rules, *_BLINDING))
    _hide_by_distance(seen.T, distances, rooms, named(rules, *_SHELTERING))


def _hide_by_distance(
    seen: Flags, distances: Indices, rooms: _Rooms, rules: Sequence[Rule]
) -> None:
    """Clear the parts of rows that the plain, INVERT and BAND forms of an option hide.

    A later option replaces an earlier one of the same form for the same sector.
    """
    # Each sector's settings, as columns that broadcast along its row.
    shape = (len(seen), 1)
    within = np.full(shape, NONE)
    beyond = np.full(shape, NONE)
    band_low = np.full(shape, NONE)
    band_high = np.full(shape, NONE)
    band_inverted = np.zeros(shape, np.bool_)

    for rule in rules:
        sectors = rooms.named_by(rule.lists[0])
        if rule.name.startswith("BAND"):
            band_low[sectors] = min(rule.numbers)
            band_high[sectors] = max(rule.numbers)
            band_inverted[sectors] = rule.inverted
        elif rule.inverted:
            beyond[sectors] = rule.numbers[0]
        else:
            within[sectors] = rule.numbers[0]

    rows = np.flatnonzero((within != NONE) | (beyond != NONE) | (band_low != NONE))
    distance = distances[rows]
    within = within[rows]
    beyond = beyond[rows]

    too_far = (within != NONE) & (distance > within)
    too_near = distance <= beyond

    # With a larger INVERT, the two would hide everything; they mean the band between them.
    make_a_band = (within != NONE) & (beyond > within)
    hidden = np.where(make_a_band, too_far & too_near, too_far | too_near)

    in_band = (distance >= band_low[rows]) & (distance <= band_high[rows])
    hidden |= in_band != band_inverted[rows]

    seen[rows] &= ~hidden
