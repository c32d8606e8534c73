"""A map as it came: its geometry, and what its old lumps say."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from nodeforge.core.arrays import Buffer
from nodeforge.core.cached import cached
from nodeforge.doom.checks.fit import is_built_for
from nodeforge.doom.formats.binary import read_points, vertex_size
from nodeforge.doom.formats.blockmap import StoredBlockmap, read_blockmap
from nodeforge.doom.formats.map_records import MAP_FORMATS
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import main_format
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model.level import Level
from nodeforge.errors import LumpError

if TYPE_CHECKING:
    from nodeforge.doom.checks.inert import Inert

NewLumps = dict[str, Buffer | None]
"""The lumps that a stage made, by name. None removes a lump."""


@dataclass(frozen=True, eq=False)
class Original:
    """The input of every stage. Old lumps are read only when a stage asks for them."""

    source: MapLumps
    level: Level

    @cached
    def stored_tree(self) -> StoredTree:
        """Read the main tree that the map came with. Raise LumpError if engines refuse it."""
        layout = main_format(self.source)
        if layout is None:
            raise LumpError("the map has no nodes.")

        # An unbuilt map, or an editor's, need not wait for these checks.
        from nodeforge.doom.checks.loading import read_loadable_tree

        return read_loadable_tree(self.source, self.level, layout)

    @cached
    def stored_blockmap(self) -> StoredBlockmap:
        """Read the BLOCKMAP that the map came with, or raise LumpError."""
        return read_blockmap(self.source.data("BLOCKMAP"), self.level.line_count)

    @cached
    def unedited(self) -> bool:
        """Tell whether the old nodes still fit the lines, so that other old lumps may too."""
        try:
            return is_built_for(self.level, self.stored_tree)
        except LumpError:
            return False

    @cached
    def inert(self) -> "Inert":
        """Tell which lines the built lumps can do without."""
        from nodeforge.doom.checks.inert import Inert  # few builds trim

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

    def level_with(self, lumps: NewLumps) -> Level:
        """Return the level with the split vertices that these lumps add."""
        data = lumps.get("VERTEXES")
        if data is None:
            return self.level

        layout = MAP_FORMATS[self.source.format].vertex
        return replace(self.level, vertices=read_points(data, layout))


def cannot_keep(option: str, reason: LumpError | str) -> LumpError:
    """Make the error for a lump that the user asked to keep, but that is of no use."""
    return LumpError(f"{reason} Build it instead of using --{option} keep.")
