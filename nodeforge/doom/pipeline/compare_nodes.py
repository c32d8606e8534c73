"""Holding a new main tree to the old one, so that a rebuild leaves no working map worse.

Where the old nodes still fit the lines, they are the authority on how the map plays and on which
engines it is for. A new tree that differs is mended. Failing that, `auto` keeps the old nodes, and
a format that the user named is built with a warning.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from nodeforge.doom.bsp.efforts import FEWEST_SEGS
from nodeforge.doom.checks.play import describe_difference, partitions_hold_segs, play_probes
from nodeforge.doom.formats.leafs import read_leafs
from nodeforge.doom.formats.maps import with_built
from nodeforge.doom.formats.node_formats import NODE_FORMATS
from nodeforge.doom.formats.read_nodes import StoredTree, read_tree
from nodeforge.doom.model.limits import VANILLA
from nodeforge.doom.model.polyobjects import shared_subsectors
from nodeforge.doom.pipeline.limits import stored_counts, tree_counts
from nodeforge.doom.pipeline.notes import change, notice
from nodeforge.doom.pipeline.old_answers import Answers, with_old_answers
from nodeforge.doom.pipeline.original import Original
from nodeforge.doom.pipeline.stored_trees import NodeLumps
from nodeforge.doom.pipeline.trees import Trees
from nodeforge.errors import LimitError, LumpError
from nodeforge.options import Options

Store = Callable[[Trees], NodeLumps]
"""Turns a search's tree into the lumps of the format that the map is to get."""

_MAX_SETTLING = 4
_DIFFERENCES_NAMED = 3


class _Differences(NamedTuple):
    """How a new tree is worse than the old one, each as a phrase."""

    in_play: list[str]
    in_limits: list[str]

    @property
    def all(self) -> list[str]:
        return self.in_limits + self.in_play


def held_to_old_tree(
    original: Original, options: Options, new: NodeLumps, store: Store
) -> NodeLumps:
    """Return the new nodes, mended nodes or the old ones."""
    try:
        old = original.stored_tree
    except LumpError:
        return new

    comparison = _Comparison(original, old, is_named=options.nodes != "auto", store=store)
    differences = comparison.differences(new)

    # Most maps show no difference, so only now is it worth asking whether the old tree counts.
    if not differences.all or not _is_authority(original, old):
        return new

    mended = comparison.mended(new)
    if mended:
        text = f"the tree was adjusted, since otherwise {differences.all[0]}."
        return mended._replace(notes=mended.notes + notice(text))

    summary = "; ".join(differences.all)
    if _may_keep(options, old):
        text = f"the old nodes are kept, since with new ones {summary}."
        return NodeLumps({}, old.format, old.tree, notes=notice(text))

    text = f"with these nodes {summary}. --nodes keep avoids that."
    return new._replace(notes=new.notes + change(text))


class _Comparison:
    """Compares new trees of a map with its old one, and looks for one that is no worse."""

    def __init__(self, original: Original, old: StoredTree, is_named: bool, store: Store) -> None:
        self.original = original
        self.old = old
        self.is_named = is_named
        self.store = store

        level = original.level
        self.answers = Answers(
            level, play_probes(level), old.tree, original.source.format, old.format
        )

    def differences(self, new: NodeLumps) -> _Differences:
        return _Differences(self._in_play(new), self._in_limits(new))

    def mended(self, new: NodeLumps) -> NodeLumps | None:
        """Return nodes without a difference, if any can be found."""
        assert new.search
        searches = [new.search]

        # A console's tree has its own limit on a leaf, which the search for size would drop.
        if not self.original.source.is_console:
            searches.append(replace(new.search, tuning=FEWEST_SEGS))

        is_too_large = bool(self._in_limits(new))
        for trees in searches:
            try:
                if is_too_large and self._in_limits(self.store(trees)):
                    continue
                mended = self._settled(trees)
            except LimitError:
                continue

            if mended and not self.differences(mended).all:
                return mended

            # The long search is only for size.
            if not mended or not self._in_limits(mended):
                break
        return None

    def _settled(self, trees: Trees) -> NodeLumps | None:
        """Give the trees the old answers, in such a way that building again changes nothing.

        The next build will take this one's result for the old tree. So do that now, until the
        result is one that leads to itself.
        """
        layout = self.store(trees).format
        assert layout
        answers = self.answers
        previous = None
        for _ in range(_MAX_SETTLING):
            mended = with_old_answers(trees, layout, answers)
            if mended is None:
                return None
            nodes = self.store(mended)

            # Without a guide, only the answers were used, and those stay as they are.
            if mended.guide is None or (previous and previous.lumps == nodes.lumps):
                return nodes

            assert nodes.format
            result = with_built(self.original.source, nodes.lumps)
            written = read_tree(result, self.original.level_with(nodes.lumps), nodes.format)
            answers = answers.of(written.tree, nodes.format)
            previous = nodes
        return None

    def _in_play(self, new: NodeLumps) -> list[str]:
        assert new.tree and new.format and new.search
        level = self.original.level
        old_answers = self.answers
        new_answers = old_answers.of(new.tree, new.format)
        phrases = []

        polyobjects = new.search.polyobjects
        shared = shared_subsectors(new.tree, polyobjects)
        if shared and not shared_subsectors(self.old.tree, polyobjects):
            numbers = f"{shared[0].one.number} and {shared[0].other.number}"
            phrases.append(f"polyobjects {numbers} share a subsector")

        wrong = np.flatnonzero(old_answers.differ_from(new_answers))
        for probe in wrong[:_DIFFERENCES_NAMED].tolist():
            old_sector = int(old_answers.sectors[probe])
            new_sector = int(new_answers.sectors[probe])
            phrases.append(
                describe_difference(level, old_answers.probes, probe, old_sector, new_sector)
            )
        if len(wrong) > _DIFFERENCES_NAMED:
            phrases.append(f"{len(wrong) - _DIFFERENCES_NAMED:,} more places change")
        return phrases

    def _in_limits(self, new: NodeLumps) -> list[str]:
        assert new.format
        old_format = self.old.format

        # Whoever names a format chooses its engines. The report still lists those before and after.
        lost = [name for name in old_format.engines if name not in new.format.engines]
        if lost and not self.is_named:
            return [f"the map needs {new.format.label} nodes, which {lost[0]} engines cannot load"]

        if "vanilla" not in old_format.engines or "vanilla" not in new.format.engines:
            return []

        old_counts = stored_counts(self.old)
        return [
            f"{name} go from {old_counts[name]:,} to {count:,}, past vanilla's {VANILLA[name]:,}"
            for name, count in tree_counts(self.original, new).items()
            if old_counts[name] <= VANILLA[name] < count
        ]


def _is_authority(original: Original, old: StoredTree) -> bool:
    """Tell whether the old tree is a working one, and of these very lines."""
    if original.source.is_console:
        try:
            read_leafs(original.source, original.level, old)
        except LumpError:
            return False
    return original.unedited and partitions_hold_segs(old.tree)


def _may_keep(options: Options, old: StoredTree) -> bool:
    """Tell whether the old nodes are something that the options allow."""
    if options.nodes != "auto":
        return False
    if options.target != "any":
        return old.format.name in ("regular", "console")

    # A GL stream takes SSECTORS, so it can stand only beside nodes that do not need that lump.
    gl = NODE_FORMATS.get(options.gl)
    return not (gl and gl.is_gl_stream) or old.format.is_open_stream
