"""The public `Level`."""

import re

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nodeforge.api import tables
from nodeforge.arguments import require_choice, require_count, require_type
from nodeforge.core.cached import cached
from nodeforge.doom.formats.binary import layout_of
from nodeforge.doom.formats.maps import MapLumps, find_maps
from nodeforge.doom.formats.records import records
from nodeforge.doom.formats.source_maps import MAX_BINARY
from nodeforge.doom.formats.wad import Wad, write_wad
from nodeforge.doom.model import level as inner
from nodeforge.doom.model.lump import Lump, new_lump
from nodeforge.doom.model.units import UNIT
from nodeforge.errors import UsageError
from nodeforge.options import MAP_FORMATS, MapFormatName

_NEW_NAME = "MAP01"


class Level:
    """A map's geometry, things and specials. Get one from `read_maps` or `Level.from_arrays`.

    Each table that it gives is a new array, in the form that `from_arrays` takes.
    """

    def __init__(self, _level: inner.Level, _origin: MapLumps | NDArray[np.int32]) -> None:
        require_type("a Level's argument", _level, inner.Level, "left to from_arrays or read_maps")
        self._level = _level
        self._origin = _origin  # the map that it was read from, or else its lines' specials

    @classmethod
    def from_arrays(
        cls,
        vertices: ArrayLike,
        lines: ArrayLike,
        sectors: ArrayLike,
        *,
        sector_count: int | None = None,
        things: ArrayLike | None = None,
        specials: ArrayLike | None = None,
        heights: ArrayLike | None = None,
        sector_specials: ArrayLike | None = None,
    ) -> "Level":
        """Make a level from tables. The methods of the same names say what each one holds."""
        if sector_count is not None:
            require_count("sector_count", sector_count)
        level = tables.bare_level(vertices, lines, sectors, sector_count)

        if heights is None:
            heights = np.broadcast_to([0, 128], (level.sector_count, 2))
        level = tables.with_heights(level, heights)
        if things is not None:
            level = tables.with_things(level, things)
        if sector_specials is not None:
            level = tables.with_sector_specials(level, sector_specials)

        if specials is None:
            return cls(level, np.zeros((level.line_count, 2), np.int32))
        rows = tables.line_specials(level, specials)
        return cls(tables.with_line_specials(level, rows), rows)

    @property
    def line_count(self) -> int:
        return self._level.line_count

    @property
    def sector_count(self) -> int:
        return self._level.sector_count

    def vertices(self) -> NDArray[np.float64]:
        """Return x and y of each vertex in map units, up to the last that a linedef uses."""
        points = np.column_stack(self._level.vertices)
        return points[: self._level.used_vertex_count] / UNIT

    def lines(self) -> NDArray[np.int32]:
        """Return each linedef's start and end vertex."""
        return np.column_stack([self._level.lines.v1, self._level.lines.v2])

    def sectors(self) -> NDArray[np.int32]:
        """Return each linedef's front and back sector, with -1 for a missing side."""
        return np.column_stack([self._level.lines.front, self._level.lines.back])

    def things(self) -> NDArray[np.float64]:
        """Return each thing's x and y in map units, its angle in degrees, and its type."""
        things = self._level.things
        return np.column_stack([things.x / UNIT, things.y / UNIT, things.angle, things.type])

    def specials(self) -> NDArray[np.int32]:
        """Return each linedef's special and tag, or its Hexen special and five arguments."""
        if not isinstance(self._origin, MapLumps):
            return self._origin.copy()

        actions = self._level.actions
        if not self._level.hexen_specials:
            return np.column_stack([actions.special, actions.tag])
        return np.column_stack([actions.special, _arguments(self._origin)]).astype(np.int32)

    def heights(self) -> NDArray[np.float64]:
        """Return each sector's floor and ceiling, in map units."""
        return np.column_stack([self._level.sectors.floor, self._level.sectors.ceiling])

    def sector_specials(self) -> NDArray[np.int32]:
        """Return each sector's special and tag."""
        return np.column_stack([self._level.sectors.special, self._level.sectors.tag])

    def to_wad(self, name: str | None = None, format: MapFormatName | None = None) -> bytes:
        """Return a WAD of this one map, for `build_bytes` to build.

        A level that was read keeps its lumps. One from arrays gets stock textures, and the first
        of Doom, Hexen and UDMF format that can hold it, unless `format` names one.
        """
        if name is not None and not (isinstance(name, str) and re.fullmatch(r"[!-~]{1,8}", name)):
            raise UsageError("name must be 1 to 8 ASCII characters, such as MAP01.")
        if format is not None:
            require_choice("format", format, MAP_FORMATS)

        if isinstance(self._origin, MapLumps):
            lumps = _read_lumps(self._origin, name, format)
        else:
            kind = format or self._fitting_format
            lumps = tables.own_lumps(self._level, self._origin, kind, (name or _NEW_NAME).upper())
        return b"".join(write_wad(Wad(b"PWAD", lumps)))

    def __repr__(self) -> str:
        return f"<Level of {self.line_count:,} linedefs and {self.sector_count:,} sectors>"

    @property
    def _fitting_format(self) -> str:
        level = self._level
        is_large = max(len(level.vertices.x), level.line_count, level.sector_count) > MAX_BINARY
        if is_large or tables.has_fractions(level):
            return "udmf"
        return "hexen" if level.hexen_specials else "doom"

    @cached
    def _source(self) -> MapLumps:
        """Return the map that built lumps would go into."""
        if isinstance(self._origin, MapLumps):
            return self._origin
        lumps = tables.own_lumps(self._level, self._origin, self._fitting_format, _NEW_NAME)
        return find_maps(lumps)[0]


def _read_lumps(source: MapLumps, name: str | None, kind: str | None) -> list[Lump]:
    """Return the lumps of a map that was read. Under a new name, it loses its GL lumps."""
    if kind not in (None, source.format):
        raise UsageError(f"this level is of a {source.format} map, and cannot change its format.")
    if name is None or name.upper() == source.marker.name:
        return list(source.lumps)
    return [new_lump(name.upper(), source.marker.data), *source.own.values()]


def _arguments(source: MapLumps) -> NDArray[np.int32]:
    """Read all five arguments of each linedef. Builds need only the first two."""
    if source.format != "udmf":
        return records(source.data("LINEDEFS"), layout_of(source).linedef)["args"].astype(np.int32)

    from nodeforge.doom.formats.udmf.textmap import Textmap  # a binary map need not wait for it

    keys = [("linedef", f"arg{number}") for number in range(5)]
    found = Textmap(source.data("TEXTMAP")).pick(keys)
    limits = np.iinfo(np.int32)
    columns = np.column_stack([found[key].value for key in keys])
    return columns.clip(limits.min, limits.max).astype(np.int32)
