"""Giving another builder's lumps the numbers of the map that it started from.

Builders drop linedefs without length and whatever nothing uses, and number the rest afresh. The
rules compare by number, so the linedefs of the two maps are paired by their ends, and the sectors
by the sides that face them.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Bytes, Indices, take
from nodeforge.core.cached import cached
from nodeforge.doom.formats.blockmap import StoredBlockmap
from nodeforge.doom.formats.maps import with_built
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import reject_size
from nodeforge.doom.model.sides import is_back, line_of, side_of
from nodeforge.doom.play.state import MapState, NewLumps
from nodeforge.errors import LumpError, MapError

_BUILT_LUMPS = ("SEGS", "SSECTORS", "NODES", "ZNODES", "LEAFS", "BLOCKMAP", "REJECT")

_BITS_AT_ONCE = 1 << 22  # of REJECT. More would take more memory, and fewer would loop longer.


class _OldNumbers(NamedTuple):
    """The old number of each new linedef and sector. One that plays no part has NONE."""

    lines: Indices
    sectors: Indices


def in_old_numbers(old: MapState, new: MapState) -> MapState:
    """Return the new map as the rules can compare it. Raise MapError if it is another map."""
    if old.source.format != new.source.format:
        raise _another_map("format")

    numbers = _pair_up(old.level, new.level)
    if _is_numbered_alike(old.level, new.level, numbers):
        return new

    lumps: NewLumps = {
        name: new.source.data(name) if name in new.source.own else None for name in _BUILT_LUMPS
    }
    if new.reject is not None:
        lumps["REJECT"] = _renumbered_reject(old, new.reject, numbers.sectors)
    elif lumps["REJECT"]:
        lumps["REJECT"] = bytes(reject_size(old.level.sector_count))  # it hides nothing

    return _Renumbered(with_built(old.source, lumps), old.level, built=new, lines=numbers.lines)


def _another_map(what: str) -> MapError:
    return MapError(f"the two maps differ in their {what}.", "another-map", what=what)


def _pair_up(old: Level, new: Level) -> _OldNumbers:
    """Pair the linedefs and the sectors of two maps, which must be the same but for numbers."""
    old_lines = _in_order_of_place(old)
    new_lines = _in_order_of_place(new)

    def require_same(
        what: str, before: tuple[np.ndarray, ...], after: tuple[np.ndarray, ...]
    ) -> None:
        if not all(map(np.array_equal, before, after)):
            raise _another_map(what)

    def line_columns(level: Level, lines: Indices) -> tuple[np.ndarray, ...]:
        has_sides = (level.lines.front != NONE, level.lines.back != NONE)
        return tuple(column[lines] for column in (*_ends(level), *has_sides, *level.actions))

    require_same("linedefs", line_columns(old, old_lines), line_columns(new, new_lines))
    require_same("things", old.things, new.things)

    faced_before = np.append(old.lines.front[old_lines], old.lines.back[old_lines])
    faced_after = np.append(new.lines.front[new_lines], new.lines.back[new_lines])
    faced = np.column_stack([faced_before, faced_after])[faced_before != NONE]
    old_sectors, new_sectors = np.unique(faced, axis=0).T

    # No sector may have been split in two, nor two joined.
    if not len(old_sectors) == len(np.unique(old_sectors)) == len(np.unique(new_sectors)):
        raise _another_map("sectors")
    require_same("sectors", take(old.sectors, old_sectors), take(new.sectors, new_sectors))

    numbers = _OldNumbers(
        np.full(new.line_count, NONE, np.int32), np.full(new.sector_count, NONE, np.int32)
    )
    numbers.lines[new_lines] = old_lines
    numbers.sectors[new_sectors] = old_sectors
    return numbers


def _ends(level: Level) -> tuple[np.ndarray, ...]:
    lines = level.lines
    return lines.x1, lines.y1, lines.x2, lines.y2


def _in_order_of_place(level: Level) -> Indices:
    """List the linedefs that have a length, by their ends. Those with the same ends keep order."""
    x1, y1, x2, y2 = _ends(level)
    order = np.lexsort((x1, y1, x2, y2)).astype(np.int32)
    has_length = (x1 != x2) | (y1 != y2)
    lines: Indices = order[has_length[order]]
    return lines


def _is_numbered_alike(old: Level, new: Level, numbers: _OldNumbers) -> bool:
    if (old.line_count, old.sector_count) != (new.line_count, new.sector_count):
        return False
    return all(((each == np.arange(len(each))) | (each == NONE)).all() for each in numbers)


def _renumbered_reject(old: MapState, table: Bytes, old_sectors: Indices) -> bytes:
    """Return a new REJECT for the old sectors. Those that were dropped keep their old bits."""
    old_count = old.level.sector_count
    new_count = len(old_sectors)
    new_sectors = np.full(old_count, NONE, np.int64)
    new_sectors[old_sectors[old_sectors != NONE]] = np.flatnonzero(old_sectors != NONE)

    result = np.zeros(reject_size(old_count), np.uint8) if old.reject is None else old.reject.copy()
    for first in range(0, old_count**2, _BITS_AT_ONCE):
        pairs = np.arange(first, min(first + _BITS_AT_ONCE, old_count**2))
        row = new_sectors[pairs // old_count]
        column = new_sectors[pairs % old_count]
        is_kept = (row != NONE) & (column != NONE)
        new_pairs = row[is_kept] * new_count + column[is_kept]

        part = result[first // 8 : (first + _BITS_AT_ONCE) // 8]
        bits = np.unpackbits(part, count=len(pairs), bitorder="little")
        bits[is_kept] = (table[new_pairs // 8] >> (new_pairs % 8)) & 1
        part[:] = np.packbits(bits, bitorder="little")
    return result.tobytes()


@dataclass(frozen=True, eq=False, kw_only=True)
class _Renumbered(MapState):
    """The old map with the new one's lumps, which are read there and then renumbered."""

    built: MapState
    lines: Indices

    @cached
    def tree_or_fault(self) -> StoredTree | LumpError:
        stored = self.built.tree_or_fault
        if isinstance(stored, LumpError):
            return stored

        segs = stored.tree.segs
        is_wall = segs.side != NONE
        old_lines = self.lines[line_of(segs.side[is_wall])]
        if (old_lines == NONE).any():
            raise MapError(
                "the new nodes have a seg of a renumbered linedef without length.", "unpaired-seg"
            )

        sides = segs.side.copy()
        sides[is_wall] = side_of(old_lines, is_back(segs.side[is_wall]))
        return stored._replace(tree=replace(stored.tree, segs=segs._replace(side=sides)))

    @cached
    def blockmap_or_fault(self) -> StoredBlockmap | LumpError:
        stored = self.built.blockmap_or_fault
        if isinstance(stored, LumpError):
            return stored

        # Nothing can touch a linedef without length, so linedef 0 does as well in its place.
        lines = np.maximum(self.lines[stored.blockmap.lines], 0)
        return stored._replace(blockmap=replace(stored.blockmap, lines=lines))
