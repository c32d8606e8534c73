"""The state of one map while its lumps are built."""

from dataclasses import dataclass, field, replace

from nodeforge.core.arrays import Buffer
from nodeforge.core.cached import cached
from nodeforge.core.threads import Threads
from nodeforge.doom.checks.structure import still_fits
from nodeforge.doom.formats.binary import MAP_FORMATS, read_points, vertex_size
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import main_format
from nodeforge.doom.formats.read_nodes import StoredTree, read_tree
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.rmb import Rule
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.trees import Trees
from nodeforge.errors import LumpError
from nodeforge.options import Options
from nodeforge.reports import MapReport


@dataclass
class Job:
    source: MapLumps
    level: Level
    options: Options
    report: MapReport
    trees: Trees
    threads: Threads
    context: Context
    built: dict[str, Buffer | None] = field(default_factory=dict)  # None removes a lump
    counts: dict[str, int] = field(default_factory=dict)  # to hold against engines' limits

    @property
    def rules(self) -> list[Rule]:
        return self.context.rmb.rules_for(self.source.name) if self.context.rmb else []

    @property
    def played_tree(self) -> Tree:
        return self.old_tree.tree if self.options.nodes == "keep" else self.trees.exact

    @property
    def vertex_count(self) -> int:
        """Count the map's vertices as they stand, with what has been built so far."""
        data = self.built.get("VERTEXES")
        return len(self.level.vertices.x) if data is None else len(data) // vertex_size(self.source)

    def level_as_built(self) -> Level:
        if (data := self.built.get("VERTEXES")) is None:
            return self.level
        return replace(
            self.level, vertices=read_points(data, MAP_FORMATS[self.source.format].vertex)
        )

    def goes_without(self, lump: str) -> bool:
        """Tell whether this is a lump that UDMF lets a map leave out, and that it has."""
        return self.source.format == "udmf" and lump not in self.source.own

    @cached
    def old_tree(self) -> StoredTree:
        """Read the tree that the map came with, or raise LumpError."""
        layout = main_format(self.source)
        if layout is None:
            raise LumpError("the map has no nodes.")
        return read_tree(self.source, self.level, layout)

    @cached
    def unedited(self) -> bool:
        """Tell whether the old nodes still fit the lines, so that other old lumps may too."""
        try:
            return still_fits(self.level, self.old_tree)
        except LumpError:
            return False


def cannot_keep(option: str, error: LumpError | str) -> LumpError:
    return LumpError(f"{error} Build it instead of using --{option} keep.")
