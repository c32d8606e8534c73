"""Applying RMB options to a table of who sees whom, looker first."""

from collections.abc import Sequence

import numpy as np

from nodeforge.core.arrays import NONE, Flags, Indices
from nodeforge.core.components import components
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.rmb import Rule
from nodeforge.doom.reject.distances import sector_steps, within_units
from nodeforge.doom.reject.flow import Gates
from nodeforge.errors import MapError

PATH_OPTIONS = ("LEFT", "RIGHT", "BLOCK", "ONE", "DOOR")
_MAX_PAIRED = 63


def named(rules: Sequence[Rule], *names: str) -> list[Rule]:
    return [rule for rule in rules if rule.name in names]


def gates_for(level: Level, rules: Sequence[Rule], sides: Indices, door_exits: Indices) -> Gates:
    """`sides` is each edge's side, and `door_exits` the sector that it leads out of, or NONE."""
    shut, (sets, stops) = np.zeros(len(sides), np.bool_), np.zeros((2, len(sides)), np.int64)
    for rule in named(rules, "LEFT", "RIGHT"):
        shut |= sides == 2 * rule.numbers[0] + (rule.name == "RIGHT")
    for bit, rule in enumerate(named(rules, "BLOCK", "ONE")):
        if bit == _MAX_PAIRED:
            raise MapError(f"{rule.where}: a map may have {bit} BLOCK and ONE options. Drop some.")
        first, second = (sides >> 1 == line for line in rule.numbers)
        both = rule.name == "BLOCK"
        sets[first | (second & both)] |= 1 << bit
        stops[second | (first & both)] |= 1 << bit
    doors = np.append(level.sectors.shut, False)
    doors[[sector for rule in named(rules, "NODOOR") for sector in rule.lists[0]]] = False
    limits = [rule.numbers[0] for rule in named(rules, "DOOR")]
    return Gates(shut, sets, stops, doors[door_exits], limits[-1] if limits else len(sides))


def apply_rules(seen: Flags, level: Level, rules: Sequence[Rule], computed: bool) -> Flags:
    """Hide and show pairs. A table that was not `computed` takes only the simplest options."""
    groups = _groups(level, [(*rule.numbers, *rule.lists[0]) for rule in named(rules, "GROUP")])
    seen = _shared(seen, groups)
    ranged = named(rules, "BLIND", "SAFE", "BAND BLIND", "BAND SAFE")
    if not computed:
        ranged = [rule for rule in named(rules, "BLIND", "SAFE") if rule.numbers[0] <= 1]
    limits = named(rules, "LENGTH", "DISTANCE") if computed else []
    if ranged or limits:
        distances = sector_steps(level, groups)
        for rule in named(limits, "LENGTH")[-1:]:
            seen &= distances <= rule.numbers[0]
        for rule in named(limits, "DISTANCE")[-1:]:
            seen &= (distances <= 3) | _shared(within_units(level, rule.numbers[0]), groups)
        for kind, table in (("BLIND", seen), ("SAFE", seen.T)):
            _hide_by_distance(table, distances, groups, [r for r in ranged if kind in r.name])
    vortices = [sum(rule.lists, ()) for rule in named(rules, "VORTEX") if computed]
    seen = _shared(seen, _groups(level, vortices))
    for rule in named(rules, "INCLUDE") + named(rules, "EXCLUDE"):
        lookers, targets = (np.isin(groups, groups[list(each)]) for each in rule.lists)
        seen[np.ix_(lookers, targets)] = rule.name == "INCLUDE"
    return seen


def holds(seen: Flags, rule: Rule) -> bool:
    """Tell whether a table has the bits that an ASSERT asks for, 1 being hidden."""
    lookers, targets = (np.array(each, np.int64) for each in rule.lists)
    return bool((seen[np.ix_(lookers, targets)] != bool(rule.numbers[0])).all())


def _groups(level: Level, members: Sequence[tuple[int, ...]]) -> Indices:
    pairs = np.array([(each[0], other) for each in members for other in each]).reshape(-1, 2)
    return components(level.sector_count, pairs[:, 0], pairs[:, 1])


def _shared(seen: Flags, groups: Indices) -> Flags:
    followers = np.flatnonzero(groups != np.arange(len(groups)))
    for table in (seen, seen.T) if len(followers) else ():
        np.logical_or.at(table, groups[followers], table[followers])
        table[followers] = table[groups[followers]]
    return seen


def _hide_by_distance(
    seen: Flags, distances: Indices, groups: Indices, rules: Sequence[Rule]
) -> None:
    """A later option replaces an earlier one of the same form for the same sector."""
    within, beyond, band_low, band_high, band_inverted = np.full((5, len(groups), 1), NONE)
    for rule in rules:
        sectors = np.isin(groups, groups[list(rule.lists[0])])
        if len(rule.numbers) == 2:
            band_low[sectors], band_high[sectors] = sorted(rule.numbers)
            band_inverted[sectors] = rule.inverted
        else:
            (beyond if rule.inverted else within)[sectors] = rule.numbers[0]
    rows = np.flatnonzero(np.maximum.reduce([within, beyond, band_low]) != NONE)
    distance, within, beyond = distances[rows], within[rows], beyond[rows]
    far, near = (within != NONE) & (distance > within), distance <= beyond
    # With a larger INVERT, the two would hide everything; they mean the band between them.
    hidden = np.where((within != NONE) & (beyond > within), far & near, far | near)
    in_band = (distance >= band_low[rows]) & (distance <= band_high[rows])
    seen[rows] &= ~(hidden | (in_band != (band_inverted[rows] == 1)))
