"""The lines that BLOCKMAP or SEGS can do without, which `--trim` leaves out.

This goes by flags, flats and textures, which are read only from Doom- and Hexen-format maps.
"""

from dataclasses import dataclass

import numpy as np

from nodeforge.core.arrays import NONE, Flags
from nodeforge.core.cached import cached
from nodeforge.doom.checks.clashes import find_clashes
from nodeforge.doom.checks.grid import grid_of
from nodeforge.doom.checks.sectors import open_ends, unsound_sectors
from nodeforge.doom.formats.looks import Looks, read_looks
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.model.level import Level
from nodeforge.doom.play.changing import changing_sectors, has_port_special

_TWO_SIDED = 0x4

# These say how a line is pegged, heard and mapped. Any other flag blocks something in some engine.
_NOT_FOR_COLLISIONS = 0x1F8


@dataclass(frozen=True, eq=False)
class Inert:
    """Each answer is computed when it is first asked for."""

    source: MapLumps
    level: Level

    @property
    def is_known(self) -> bool:
        """Tell whether the map is in a format for which any line may be flagged."""
        return self.source.format in ("doom", "hexen")

    @cached
    def untouchable_lines(self) -> Flags:
        """Flag the lines that can never stop, lift or trigger anything.

        A thing that touches such a line also touches a listed one with the same heights, or else
        stands in a sector that has them. That is not so for a self-referencing line, nor for any
        line in a sector whose extent is in doubt.
        """
        level = self.level
        if not self.is_known:
            return np.zeros(level.line_count, np.bool_)

        front = level.lines.front
        back = level.lines.back
        grid = grid_of(level)
        unsound = unsound_sectors(level, grid, find_clashes(level, grid), open_ends(level))

        is_plain = (self._looks.line_flags & ~_NOT_FOR_COLLISIONS) == _TWO_SIDED
        is_plain &= (level.actions.special == 0) & (level.actions.tag == 0)
        is_sound = (front != back) & ~unsound[front] & ~unsound[back]
        flags: Flags = is_plain & is_sound & self._is_level_for_good
        return flags

    @cached
    def unseen_sides(self) -> Flags:
        """Flag the sides, by side number, that have nothing to draw and never will."""
        level = self.level
        if not self.is_known:
            return np.zeros(2 * level.line_count, np.bool_)

        front = level.lines.front
        back = level.lines.back
        looks = self._looks

        # However one sector changes, a line inside it has the same on both sides.
        is_inside = (front == back) & (front != NONE) & ~level.sectors.shut[front]
        looks_alike = (looks.planes[front] == looks.planes[back]).all(axis=1)
        is_blank = is_inside | (looks_alike & self._is_level_for_good)

        # A tag without a special makes the line a target, which a port's script may texture.
        is_target = (level.actions.tag != 0) & (level.actions.special == 0)
        is_blank &= ~is_target & ~has_port_special(level) & (looks.line_flags & _TWO_SIDED != 0)

        flags: Flags = is_blank.repeat(2) & ~looks.middle
        return flags

    @cached
    def _looks(self) -> Looks:
        return read_looks(self.source)

    @cached
    def _is_level_for_good(self) -> Flags:
        """Flag the lines between two open sectors of the same heights, which never change."""
        front = self.level.lines.front
        back = self.level.lines.back
        heights = self._looks.heights

        changes = changing_sectors(self.source, self.level, self._looks.floor_flats)
        stays_open = ~changes & ~self.level.sectors.shut
        is_level = (heights[front] == heights[back]).all(axis=1)

        is_two_sided = (front != NONE) & (back != NONE)
        flags: Flags = is_two_sided & is_level & stays_open[front] & stays_open[back]
        return flags
