"""One state of a map: its lines, and the built lumps that it came with or is about to get."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from nodeforge.core.arrays import Buffer, Bytes, Flags
from nodeforge.core.cached import cached
from nodeforge.doom.checks.clashes import find_clashes
from nodeforge.doom.checks.grid import LineGrid, grid_of
from nodeforge.doom.checks.sectors import open_ends, unsound_sectors
from nodeforge.doom.formats.binary import read_points, vertex_size
from nodeforge.doom.formats.blockmap import StoredBlockmap, read_blockmap
from nodeforge.doom.formats.map_records import MAP_FORMATS
from nodeforge.doom.formats.maps import MapLumps, with_built
from nodeforge.doom.formats.node_formats import main_format
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import reject_size
from nodeforge.doom.model.reject import as_bytes
from nodeforge.errors import LumpError

if TYPE_CHECKING:
    from nodeforge.doom.play.fit import Edits
    from nodeforge.doom.play.inert import Inert

NewLumps = dict[str, Buffer | None]
"""Lumps to put in a map, by name. None removes a lump."""


@dataclass(frozen=True, eq=False)
class MapState:
    """A map with its built lumps. Each is read when it is first asked for."""

    source: MapLumps
    level: Level
    polyobject_numbering: str = "auto"
    kept: dict[object, Any] = field(default_factory=dict)  # slow results, for whoever asks next

    @cached
    def tree_or_fault(self) -> StoredTree | LumpError:
        """The main tree, or why engines refuse it."""
        layout = main_format(self.source)
        if layout is None:
            return LumpError("the map has no nodes.", "no-nodes")

        # An unbuilt map, or an editor's, need not wait for these checks.
        from nodeforge.doom.play.loading import read_loadable_tree

        try:
            return read_loadable_tree(self.source, self.level, layout)
        except LumpError as error:
            return error.with_traceback(None)

    @property
    def tree(self) -> StoredTree | None:
        """The main tree, if engines load it."""
        found = self.tree_or_fault
        return None if isinstance(found, LumpError) else found

    @cached
    def blockmap_or_fault(self) -> StoredBlockmap | LumpError:
        """BLOCKMAP, or why it cannot be read."""
        if not self.source.data("BLOCKMAP"):
            return LumpError("the map has no BLOCKMAP.", "no-blockmap")
        try:
            return read_blockmap(self.source.data("BLOCKMAP"), self.level.line_count)
        except LumpError as error:
            return error.with_traceback(None)

    @property
    def blockmap(self) -> StoredBlockmap | None:
        """BLOCKMAP, unless it is empty or damaged."""
        found = self.blockmap_or_fault
        return None if isinstance(found, LumpError) else found

    @cached
    def reject(self) -> Bytes | None:
        """REJECT as engines read it, unless it is too short or hides nothing."""
        size = reject_size(self.level.sector_count)
        table = as_bytes(self.source.data("REJECT"))[:size]
        return table if len(table) == size and table.any() else None

    @cached
    def doubt(self) -> tuple[LineGrid, Flags]:
        """The grid of the lines, and a flag for each sector whose extent they do not settle."""
        level = self.level
        grid = grid_of(level)
        return grid, unsound_sectors(level, grid, find_clashes(level, grid), open_ends(level))

    @cached
    def edits(self) -> "Edits":
        """What the main tree, which the map must have, shows of edits since it was built."""
        from nodeforge.doom.play.fit import find_edits  # an unbuilt map need not wait for it

        assert self.tree
        return find_edits(self.level, self.tree)

    @property
    def unedited(self) -> bool:
        """Tell whether the nodes still fit the lines, so that the other lumps may too."""
        return self.tree is not None and not self.edits.lines.any()

    @cached
    def inert(self) -> "Inert":
        """Tell which lines the built lumps can do without."""
        from nodeforge.doom.play.inert import Inert  # few builds trim

        return Inert(self.source, self.level)

    def goes_without(self, lump: str) -> bool:
        """Tell whether the map leaves out this lump, as only UDMF may."""
        return self.source.format == "udmf" and lump not in self.source.own

    def vertex_count_with(self, lumps: NewLumps) -> int:
        """Count the map's vertices once these lumps are in it."""
        data = lumps.get("VERTEXES")
        if data is None:
            return len(self.level.vertices.x)
        return len(data) // vertex_size(self.source)

    def with_lumps(self, lumps: NewLumps) -> "MapState":
        """Return the map as it is once these lumps are in it."""
        level = self.level
        vertices = lumps.get("VERTEXES")
        if vertices is not None:
            layout = MAP_FORMATS[self.source.format].vertex
            level = replace(level, vertices=read_points(vertices, layout))
        return MapState(with_built(self.source, lumps), level, self.polyobject_numbering)
