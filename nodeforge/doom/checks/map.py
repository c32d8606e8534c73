"""All the checks of one map."""

import contextlib
from collections.abc import Iterator

from nodeforge.core.findings import finding
from nodeforge.core.wording import listed
from nodeforge.doom.checks.blocks import check_blockmap
from nodeforge.doom.checks.clashes import clash_findings, find_clashes
from nodeforge.doom.checks.consoles import past_console
from nodeforge.doom.checks.engines import engines_for
from nodeforge.doom.checks.grid import grid_of
from nodeforge.doom.checks.outlines import check_outlines
from nodeforge.doom.checks.probes import check_probes, probes_of
from nodeforge.doom.checks.sectors import open_ends, unclosed_findings, unsound_sectors
from nodeforge.doom.checks.segs import check_segs, count_off_line, measure_fit
from nodeforge.doom.checks.sight import check_reject
from nodeforge.doom.checks.structure import check_angles, check_nodes, check_subsectors
from nodeforge.doom.checks.udmf import check_keys
from nodeforge.doom.checks.views import check_views
from nodeforge.doom.formats.blockmap import blockmap_format_of, read_blockmap
from nodeforge.doom.formats.leafs import read_leafs
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.formats.looks import read_looks
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import MAGICS, NodeFormat, main_format, second_format
from nodeforge.doom.formats.read_nodes import StoredTree, read_tree
from nodeforge.doom.model import locate
from nodeforge.doom.model.effects import NO_BLOCKS, NO_SEGS, OPAQUE
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import VANILLA, level_counts, reject_size
from nodeforge.doom.model.lump import TEN_LUMPS
from nodeforge.doom.model.reject import count_visible
from nodeforge.errors import LumpError, MapError
from nodeforge.options import DEFAULT_RAYS, DEFAULT_VIEWPOINTS
from nodeforge.reports import Finding, MapCheck


def check_map(
    source: MapLumps, rays: int = DEFAULT_RAYS, viewpoints: int = DEFAULT_VIEWPOINTS
) -> MapCheck:
    result = MapCheck(name=source.name, map_format=source.format)
    try:
        level = read_level(source)
    except MapError as error:
        result.findings.append(finding("fault", "unreadable", str(error)))
        return result
    if level is None:
        result.findings.append(finding("warning", "empty-map", "the map has no linedefs"))
    else:
        # On a line that does something, a tag of 997 to 999 is likely an ordinary tag.
        level = level.with_optional_effects(level.actions.special == 0)
        _Inspection(source, level, result, viewpoints).run(rays)
        blockmap = source.data("BLOCKMAP")
        kind = blockmap_format_of(blockmap) if blockmap else ""
        result.engines = engines_for(result, kind, level.namespace)
    result.findings.sort(key=lambda each: each.severity != "fault")
    return result


class _Inspection:
    """Holds what several checks share, and gathers their findings and figures."""

    def __init__(self, source: MapLumps, level: Level, result: MapCheck, viewpoints: int) -> None:
        self.viewpoints = viewpoints
        self.source, self.level, self.result = source, level, result
        self.counts = level_counts(level)
        self.grid = grid_of(level)
        self.clashes, self.ends = find_clashes(level, self.grid), open_ends(level)
        self.unsound = unsound_sectors(level, self.grid, self.clashes, self.ends)
        self.probes = probes_of(level, self.grid)

    def run(self, rays: int) -> None:
        source, result = self.source, self.result
        main, second = main_format(source), second_format(source)
        result.nodes, result.gl = main.name if main else "", second.name if second else ""
        result.figures |= {"lines": self.level.line_count, "sectors": self.level.sector_count}
        result.findings += self._map_itself()
        if not main and not second:
            result.findings.append(finding("fault", "no-nodes", "the map has no nodes"))
        for layout, prefix in ((main, ""), (second, "gl_")):
            if layout:
                result.findings += self._tree(layout, prefix)
        result.findings += [*self._blockmap(), *self._reject(rays)]
        if source.format != "udmf":
            result.headroom = {name: VANILLA[name] - count for name, count in self.counts.items()}

    def _map_itself(self) -> Iterator[Finding]:
        yield from unclosed_findings(self.level, self.ends)
        yield from clash_findings(self.clashes)
        for warning in self.level.warnings:
            yield finding("warning", "bad-record", warning)
        if (marked := self.level.lines_with(NO_SEGS | NO_BLOCKS | OPAQUE)).any():
            yield finding(
                "warning",
                "deliberate",
                f"{listed('linedef', marked)}: marked to be left out of a lump, or to block sight",
            )
        if (blind := self.level.sectors.blind).any():
            yield finding("warning", "deliberate", f"{listed('sector', blind)}: marked to be blind")
        if self.level.namespace == "dsda":
            yield from check_keys(self.source.data("TEXTMAP"))
        elif self.source.format != "udmf" and tuple(self.source.own)[:10] != TEN_LUMPS:
            yield finding("fault", "lump-order", "the map's ten lumps are missing or out of order")

    def _tree(self, layout: NodeFormat, prefix: str) -> Iterator[Finding]:
        level = self.level
        try:
            stored = read_tree(self.source, level, layout)
        except LumpError as error:
            yield finding("fault", "bad-nodes", str(error))
            return
        tree, fit = stored.tree, measure_fit(level, stored.tree)
        if layout.name == "regular" and bytes(self.source.data("NODES")[:4]) in MAGICS:
            yield finding("fault", "false-magic", "ports will take these nodes for extended ones")
        yield from check_nodes(stored)
        yield from check_subsectors(level, stored)
        yield from check_segs(level, tree, fit)
        yield from check_angles(level, stored)
        if layout.closed:
            yield from check_outlines(level, stored, self.unsound)
        elif self.source.is_console:
            yield from self._leafs(stored)
        found, misplaced = check_probes(
            level, tree, self._arithmetic(layout), self.probes, self.unsound
        )
        yield from found
        if layout.name == "regular":
            looks = read_looks(self.source)
            found, frames = check_views(level, stored, looks, self.probes, self.viewpoints)
            self.result.figures |= frames
            yield from found
        figures = {"misplaced": misplaced, "off_line": count_off_line(tree, fit)}
        self._record(stored, prefix, figures)

    def _leafs(self, walls: StoredTree) -> Iterator[Finding]:
        for problem in past_console(self.source, self.level, walls):
            yield finding("fault", "console", problem)
        with contextlib.suppress(LumpError):  # which has just been reported
            leaves = read_leafs(self.source, self.level, walls)
            yield from check_outlines(self.level, leaves, self.unsound)
            yield from check_segs(self.level, leaves.tree, measure_fit(self.level, leaves.tree))

    def _record(self, stored: StoredTree, prefix: str, more: dict[str, int]) -> None:
        tree, depths = stored.tree, stored.tree.depths()
        sizes = {"segs": tree.seg_count, "subsectors": tree.subsector_count}
        figures = {**sizes, "mean_depth": float(depths.mean()), "max_depth": int(depths.max())}
        self.result.figures["probes"] = len(self.probes.sector)
        self.result.figures |= {prefix + name: value for name, value in (figures | more).items()}
        if not prefix:
            self.counts |= {**sizes, "vertices": stored.vertex_count}

    def _arithmetic(self, layout: NodeFormat) -> int:
        if self.source.is_console:
            return locate.CONSOLE
        if layout.home == "gl":
            return locate.GZDOOM
        precise = self.source.format == "udmf" or not layout.whole_partitions
        return locate.PRECISE if precise else locate.VANILLA

    def _blockmap(self) -> Iterator[Finding]:
        data = self.source.data("BLOCKMAP")
        if not data:
            if self.source.format != "udmf":
                yield finding(
                    "warning", "no-blockmap", "BLOCKMAP is empty, which vanilla cannot play"
                )
            return
        try:
            stored = read_blockmap(data, self.level.line_count)
        except LumpError as error:
            yield finding("fault", "bad-blockmap", str(error))
            return
        found, missing = check_blockmap(self.level, stored.blockmap)
        yield from found
        if not stored.leading_zeros:
            message = "some block lists do not start with 0, so Boom and MBF skip a line of them"
            yield finding("warning", "blockmap-zero", message)
        self.counts["blockmap offset"] = stored.last_offset
        self.result.figures |= {"blockmap_bytes": len(data), "blockmap_missing": missing}

    def _reject(self, rays: int) -> Iterator[Finding]:
        size, wanted = len(self.source.data("REJECT")), reject_size(self.level.sector_count)
        if size >= wanted:
            data = self.source.data("REJECT")[:wanted]
            self.result.figures["visible_pairs"] = count_visible(data, self.level.sector_count)
            yield from check_reject(self.level, self.grid, data, rays)
        if 0 < size < wanted:
            message = f"REJECT has {size} of its {wanted} bytes, and vanilla reads past the end"
            yield finding("fault", "reject-size", message)
        elif size != wanted and (size or self.source.format != "udmf"):
            yield finding("warning", "reject-size", f"REJECT has {size} bytes, not {wanted}")
