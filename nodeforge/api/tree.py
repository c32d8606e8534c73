"""The public `Tree`."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nodeforge.api.level import Level
from nodeforge.api.tables import table
from nodeforge.arguments import require_choice, require_type
from nodeforge.core.arrays import runs, starts_of, take
from nodeforge.core.cached import cached
from nodeforge.doom.bsp.cells import find_cells
from nodeforge.doom.bsp.partitions import fit_partitions
from nodeforge.doom.bsp.steering import guide_to
from nodeforge.doom.formats.node_formats import NODE_FORMATS
from nodeforge.doom.formats.read_nodes import StoredTree
from nodeforge.doom.model import tree as inner
from nodeforge.doom.model.level import to_fixed
from nodeforge.doom.model.locate import PRECISE, locate, subsector_sectors
from nodeforge.doom.model.units import UNIT
from nodeforge.doom.pipeline.derive import Derived, derive_tree, tuning_for
from nodeforge.doom.pipeline.steps import stored_lumps, tree_lumps
from nodeforge.doom.play.loading import tree_refusals
from nodeforge.doom.play.places import arithmetic_of
from nodeforge.doom.play.state import MapState
from nodeforge.errors import LumpError, MapError, UsageError
from nodeforge.options import NodeFormatName


class Tree:
    """A level's segs, subsectors and nodes. Get one from `build_tree` or `read_maps`."""

    def __init__(self, _tree: inner.Tree, _level: Level, _origin: Derived | StoredTree) -> None:
        require_type("a Tree's argument", _tree, inner.Tree, "left to build_tree or read_maps")
        self._tree = _tree
        self._level = _level
        self._origin = _origin  # the search that found it, or the lumps that held it

    @property
    def seg_count(self) -> int:
        """The number of segs, minisegs included."""
        return self._tree.seg_count

    @property
    def subsector_count(self) -> int:
        return self._tree.subsector_count

    @property
    def format(self) -> str | None:
        """The node format that the tree was read from, or None if it was built."""
        return self._origin.format.name if isinstance(self._origin, StoredTree) else None

    def seg_ends(self) -> NDArray[np.float64]:
        """Return x1, y1, x2 and y2 of each seg, in map units."""
        return self._tree.seg_ends()

    def seg_lines(self) -> NDArray[np.int32]:
        """Return each seg's linedef and side (0 front, 1 back); -1 and 0 for a miniseg."""
        return self._tree.seg_lines()

    def seg_partners(self) -> NDArray[np.int32]:
        """Return the seg on the other side of each seg, or -1. Only closed trees have any."""
        return self._tree.seg_partners()

    def subsectors(self) -> NDArray[np.int32]:
        """Return each subsector's first seg and its number of segs."""
        return self._tree.subsectors()

    def partitions(self) -> NDArray[np.float64]:
        """Return x, y, dx and dy of each node, in map units. The root is last."""
        return self._tree.partitions()

    def children(self) -> NDArray[np.int32]:
        """Return each node's front and back child: a node, or ~subsector if negative."""
        return self._tree.children()

    def boxes(self) -> NDArray[np.int32]:
        """Return top, bottom, left and right of each node's two children, in whole units."""
        if isinstance(self._origin, StoredTree):
            return self._origin.boxes.astype(np.int32)
        return self._tree.boxes()

    def depths(self) -> NDArray[np.int32]:
        """Return the number of nodes above each subsector."""
        return self._tree.depths()

    def subsector_sectors(self) -> NDArray[np.int32]:
        """Return each subsector's sector, as an engine takes it: from the first wall."""
        return subsector_sectors(self._level._level, self._tree).copy()

    def polygons(self) -> list[NDArray[np.float64]]:
        """Return each subsector's convex outline: rows of x and y in map units, clockwise."""
        tree = self._tree
        if self._is_closed:
            return np.split(tree.seg_ends()[:, :2].copy(), tree.starts[1:-1])

        self._require_sound()
        level = self._level._level
        cells = find_cells(level.lines, tree, level.bounds)
        corners = take(cells.corners, runs(cells.first, cells.count_of))
        points = np.column_stack([corners.x, corners.y]) / UNIT
        return np.split(points, starts_of(cells.count_of)[1:-1])

    def locate(self, points: ArrayLike) -> NDArray[np.int32]:
        """Return the subsector that an engine finds at each row of x and y, in map units."""
        try:
            fixed = to_fixed(table("points", points, (2,)).astype(np.float64), "point")
        except MapError:
            raise UsageError("points must be rows of x and y, from -32768 to 32767.") from None

        if isinstance(self._origin, StoredTree):
            arithmetic = arithmetic_of(self._level._source.format, self._origin.format)
            return locate(self._tree, fixed, arithmetic)
        return locate(self._fitted, fixed, PRECISE)

    def lumps(self, format: NodeFormatName) -> dict[str, bytes]:
        """Return the lumps that hold the tree in a node format, by name, to put in its map."""
        require_choice("format", format, NODE_FORMATS)
        source = self._level._source
        if format == self.format:
            return stored_lumps(source, NODE_FORMATS[format])

        original = MapState(source, self._level._level)
        return tree_lumps(original, self._search, NODE_FORMATS[format])

    def __repr__(self) -> str:
        return f"<Tree of {self.seg_count:,} segs and {self.subsector_count:,} subsectors>"

    @property
    def _is_closed(self) -> bool:
        if isinstance(self._origin, StoredTree):
            return self._origin.format.closed
        return self._tree.partners is not None

    @cached
    def _fitted(self) -> inner.Tree:
        """Return the tree with partitions that suit the engines' arithmetic."""
        tree, _ = fit_partitions(self._tree, False)
        return tree

    @cached
    def _search(self) -> Derived:
        """Return a search that gives this tree, from which every format is made."""
        if isinstance(self._origin, Derived):
            return self._origin

        # Stored vertices are rounded, so cut the lines afresh along the stored partitions.
        self._require_sound()
        guide = guide_to(self._tree, np.arange(self.subsector_count, dtype=np.int32))
        tuning = tuning_for("normal", self._level._source.format)
        return derive_tree(self._level._level, tuning, guide=guide)

    def _require_sound(self) -> None:
        """Refuse a stored tree whose subsectors have no one shape, or no sector."""
        if isinstance(self._origin, Derived):
            return

        tree = self._tree
        children = tree.children()[tree.top_down]
        visits = np.bincount(~children[children < 0], minlength=tree.subsector_count)
        is_aimless = (tree.nodes.dx == 0) & (tree.nodes.dy == 0)
        reaches_all = len(children) == len(is_aimless) == tree.subsector_count - 1
        is_tree = reaches_all and (visits <= 1).all() and not is_aimless.any()
        if not is_tree or tree_refusals(self._level._source, self._level._level, self._origin):
            raise LumpError(
                "the stored tree is damaged, as `check` shows. Use build_tree instead.",
                "damaged-tree",
            )
