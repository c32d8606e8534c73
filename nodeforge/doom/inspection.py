"""All the checks of one map, in order: the map itself, its trees, BLOCKMAP and REJECT."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from nodeforge.core.arrays import Flags
from nodeforge.core.findings import faults_first, finding
from nodeforge.core.wording import listed
from nodeforge.doom.checks import kinds
from nodeforge.doom.checks.angles import check_angles
from nodeforge.doom.checks.blocks import check_blockmap
from nodeforge.doom.checks.clashes import clash_findings, find_clashes
from nodeforge.doom.checks.consoles import large_leaves, large_lumps, many_edges
from nodeforge.doom.checks.extent import extent_warnings
from nodeforge.doom.checks.grid import grid_of
from nodeforge.doom.checks.outlines import check_outlines
from nodeforge.doom.checks.probes import check_probes, probes_of
from nodeforge.doom.checks.reject import check_reject
from nodeforge.doom.checks.renderer import Renderer, scenery_of
from nodeforge.doom.checks.samples import ray_count, viewpoint_count
from nodeforge.doom.checks.sectors import open_ends, unclosed_findings, unsound_sectors
from nodeforge.doom.checks.segs import check_segs, count_off_line, drawn_sides, measure_fit
from nodeforge.doom.checks.specks import speck_findings
from nodeforge.doom.checks.stops import (
    check_stops_in_play,
    overfull_directory,
    overfull_tables,
    table_findings,
)
from nodeforge.doom.checks.structure import check_nodes, check_subsectors
from nodeforge.doom.checks.switches import check_switches
from nodeforge.doom.checks.udmf import check_keys
from nodeforge.doom.checks.ways import check_exit, check_multiplayer_starts, may_add_exits
from nodeforge.doom.formats.blockmap import blockmap_format_of, read_blockmap
from nodeforge.doom.formats.disorder import disorder_of
from nodeforge.doom.formats.leafs import read_leafs
from nodeforge.doom.formats.levels import read_level
from nodeforge.doom.formats.looks import read_looks
from nodeforge.doom.formats.maps import MapLumps
from nodeforge.doom.formats.node_formats import NodeFormat, main_format, second_format
from nodeforge.doom.formats.read_nodes import StoredTree, read_tree
from nodeforge.doom.formats.wad import Wad
from nodeforge.doom.model.effects import NO_BLOCKS, NO_SEGS, OPAQUE
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.limits import (
    EXTENTS,
    VANILLA,
    extent_counts,
    level_counts,
    past_vanilla,
    reject_size,
)
from nodeforge.doom.model.lump import TEN_LUMPS
from nodeforge.doom.model.reject import count_visible
from nodeforge.doom.play.busiest import check_views
from nodeforge.doom.play.engines import (
    MapFacts,
    engines_that_load,
    facts_of,
    ports_replace_blockmap,
)
from nodeforge.doom.play.hand_made import is_hand_made
from nodeforge.doom.play.loading import DAMAGED_NODES, UNLOADABLE, tree_refusals
from nodeforge.doom.play.places import arithmetic_of, check_polyobjects
from nodeforge.doom.play.verdict import (
    as_flaw,
    check_starts,
    meant_for,
    settle_breaks,
)
from nodeforge.errors import LimitError, LumpError, MapError
from nodeforge.options import DEFAULT_RAYS, DEFAULT_VIEWPOINTS
from nodeforge.reports import Finding, MapCheck

# GZDoom finds V1 too coarse, and V4 has no partners.
_GL_NOT_IN_GZDOOM = ("v1", "v4")


class WadFacts(NamedTuple):
    """What the rest of a WAD means for each of its maps."""

    overfull: Mapping[str, int] = {}  # its count of lumps, if vanilla refuses that
    may_add_exits: bool = False

    @classmethod
    def of(cls, wad: Wad) -> "WadFacts":
        return cls(overfull_directory(wad), may_add_exits(wad.lumps))


_ALONE = WadFacts()


def check_map(
    source: MapLumps,
    rays: int = DEFAULT_RAYS,
    viewpoints: int = DEFAULT_VIEWPOINTS,
    wad: WadFacts = _ALONE,
) -> MapCheck:
    """Check a map, and return its findings, its figures and the engines that load it."""
    result = MapCheck(name=source.name, map_format=source.format)
    try:
        level = read_level(source)
    except MapError as error:
        result.findings.append(finding(kinds.UNREADABLE, str(error)))
        return result

    if level is None:
        result.findings.append(finding(kinds.EMPTY_MAP, "the map has no linedefs"))
        return result

    # On a line that does something, a tag of 997 to 999 is likely an ordinary tag.
    level = level.with_optional_effects(level.actions.special == 0)

    rays = ray_count(rays, level.line_count)
    viewpoints = viewpoint_count(viewpoints, level.line_count)
    try:
        _Inspection(source, level, result, viewpoints, wad).run(rays)
    except LimitError as error:
        result.findings.append(finding(kinds.PAST_LIMIT, str(error)))
    result.findings = faults_first(result.findings)
    return result


class _Inspection:
    """Holds what several checks share, and gathers their findings and figures in `result`."""

    def __init__(
        self, source: MapLumps, level: Level, result: MapCheck, viewpoints: int, wad: WadFacts
    ) -> None:
        self.source = source
        self.level = level
        self.result = result
        self.viewpoints = viewpoints
        self.wad = wad
        self.is_binary = source.format != "udmf"

        # What vanilla limits. The main tree and BLOCKMAP add their counts as they are read.
        self.overfull = overfull_tables(source, level)
        if source.format in ("doom", "hexen"):
            self.overfull |= wad.overfull
        self.counts = level_counts(level) | extent_counts(level) | self.overfull

        # What the lines alone say, to judge the built lumps by.
        self.grid = grid_of(level)
        self.clashes = find_clashes(level, self.grid)
        self.open_ends = open_ends(level)
        self.unsound = unsound_sectors(level, self.grid, self.clashes, self.open_ends)
        self.probes = probes_of(level, self.grid)

    def run(self, rays: int) -> None:
        """Make every check."""
        result = self.result
        result.figures["lines"] = self.level.line_count
        result.figures["sectors"] = self.level.sector_count
        result.findings += self._check_map_itself()

        main = main_format(self.source)
        second = second_format(self.source)
        of_main = list(self._check_tree(main, is_main=True)) if main else []
        result.findings += of_main
        if main:
            result.nodes = main.name
        if second:
            result.gl = second.name
            # An engine that cannot use these GL nodes has the main tree, or builds its own.
            result.findings += map(as_flaw, self._check_tree(second, is_main=False))
            if second.name in _GL_NOT_IN_GZDOOM:
                message = f"GZDoom refuses {second.label} nodes, and builds its own. Use --gl v2."
                result.findings.append(finding(kinds.GL_VERSION, message))
        if not main and not second:
            result.findings.append(finding(kinds.NO_NODES, "the map has no nodes"))

        result.findings += self._check_blockmap()
        result.findings += [
            finding(kinds.TOO_WIDE, each.text) for each in extent_warnings(self.counts)
        ]
        result.findings += self._check_reject(rays)

        if self.is_binary:
            result.headroom = {
                name: VANILLA[name] - count
                for name, count in self.counts.items()
                if name not in EXTENTS
            }

        facts = self._facts(main, of_main)
        result.engines = self._engines(facts)

        intended = meant_for(facts, has_gl_tree=second is not None)
        result.findings = settle_breaks(result.findings, intended)
        if not intended:
            result.findings.append(finding(kinds.NO_ENGINE, _describe_formats(facts)))

    def _check_map_itself(self) -> Iterator[Finding]:
        """Check what the map's author made, which no builder changes."""
        level = self.level
        yield from unclosed_findings(level, self.open_ends)
        yield from clash_findings(self.clashes)
        yield from speck_findings(level)
        yield from self._check_play()
        for each in level.messages:
            if each.severity == "warning":
                yield finding(kinds.BAD_RECORD, each.text)

        marked = level.lines_with(NO_SEGS | NO_BLOCKS | OPAQUE)
        if marked.any():
            which = listed("linedef", marked)
            message = f"{which}: marked to be left out of a lump, or to block sight"
            yield finding(kinds.DELIBERATE, message)

        if level.sectors.blind.any():
            which = listed("sector", level.sectors.blind)
            yield finding(kinds.DELIBERATE, f"{which}: marked to be blind")

        if self.source.format in ("doom", "hexen"):
            yield from check_switches(self.source, level)
        if level.namespace == "dsda":
            yield from check_keys(self.source.data("TEXTMAP"))

        yield from self._check_lump_order()

    def _check_play(self) -> Iterator[Finding]:
        """Check that players can enter the map and leave it, and that vanilla does not stop."""
        source = self.source
        level = self.level
        yield from check_starts(level)
        if source.is_console:
            return

        yield from check_multiplayer_starts(level)
        if not self.wad.may_add_exits:
            yield from check_exit(source, level)

        yield from table_findings(self.overfull)
        if source.format == "doom":
            yield from check_stops_in_play(source, level)

    def _check_lump_order(self) -> Iterator[Finding]:
        """Check that engines find the map's lumps, by position and by name."""
        disorder = disorder_of(self.source)
        if disorder.out_of_order or (disorder.misplaced and self.source.is_console):
            message = disorder.strangers or "the map's lumps are missing or out of order"
            yield finding(kinds.LUMP_ORDER, message)
        elif disorder.misplaced:
            absent = ", ".join(name for name in TEN_LUMPS if name not in self.source.own)
            message = f"the map has no {absent}, so only engines that find lumps by name load it"
            yield as_flaw(finding(kinds.LUMP_ORDER, message))
        if disorder.misnamed:
            yield finding(kinds.LUMP_NAME, disorder.misnamed)
        if disorder.gl:
            causes = filter(None, (disorder.gl, disorder.strangers))
            yield finding(kinds.GL_GROUP, "; ".join(causes))

    def _check_tree(self, layout: NodeFormat, is_main: bool) -> Iterator[Finding]:
        """Check the main tree, or the GL tree beside it."""
        level = self.level
        try:
            stored = read_tree(self.source, level, layout)
        except LumpError as error:
            yield finding(kinds.BAD_NODES, str(error))
            return

        yield from tree_refusals(self.source, level, stored)

        tree = stored.tree
        fit = measure_fit(level, tree)
        yield from check_nodes(stored)
        yield from check_subsectors(level, stored)
        yield from check_segs(level, tree, fit, self._drawn_sides())
        yield from check_angles(level, stored)
        if is_main:
            yield from check_polyobjects(level, tree)

        if layout.closed:
            yield from check_outlines(level, stored, self.unsound)
        elif self.source.is_console:
            yield from self._check_leafs(stored)

        arithmetic = arithmetic_of(self.source.format, layout)
        found, misplaced = check_probes(level, tree, arithmetic, self.probes, self.unsound)
        yield from found

        # Vanilla reads no other format.
        if layout.name == "regular":
            renderer = Renderer.of(scenery_of(level, read_looks(self.source)), stored)
            found, figures = check_views(self.source, renderer, self.probes, self.viewpoints)
            self.result.figures |= figures
            yield from found

        self._note_figures(stored, is_main, misplaced, count_off_line(tree, fit))

    def _drawn_sides(self) -> Flags | None:
        """Flag the sides that have something to draw, in the formats whose textures we read."""
        is_read = self.source.format in ("doom", "hexen")
        return drawn_sides(self.source, self.level) if is_read else None

    def _check_leafs(self, walls: StoredTree) -> Iterator[Finding]:
        """Check a console's limits, and the outlines in its LEAFS."""
        for problem in large_lumps(self.source):
            yield finding(kinds.CONSOLE, problem)

        try:
            leaves = read_leafs(self.source, self.level, walls)
        except LumpError as error:
            yield finding(kinds.CONSOLE, str(error).rstrip("."))
            return

        for problem in many_edges(leaves.tree):
            yield finding(kinds.CONSOLE, problem)

        # A crowded leaf matters only once it is in view, as too many visplanes do.
        for problem in large_leaves(self.source, leaves.tree):
            yield as_flaw(finding(kinds.CONSOLE, problem))

        yield from check_outlines(self.level, leaves, self.unsound)
        yield from check_segs(self.level, leaves.tree, measure_fit(self.level, leaves.tree))

    def _note_figures(
        self, stored: StoredTree, is_main: bool, misplaced: int, off_line: int
    ) -> None:
        """Add a tree's figures to the result."""
        tree = stored.tree
        depths = tree.depths()
        figures = {
            "segs": tree.seg_count,
            "subsectors": tree.subsector_count,
            "mean_depth": float(depths.mean()),
            "max_depth": int(depths.max()),
            "misplaced": misplaced,
            "off_line": off_line,
        }

        prefix = "" if is_main else "gl_"
        self.result.figures["probes"] = len(self.probes.sector)
        self.result.figures |= {prefix + name: value for name, value in figures.items()}

        if is_main:
            self.counts["segs"] = tree.seg_count
            self.counts["subsectors"] = tree.subsector_count
            self.counts["vertices"] = stored.vertex_count

    def _check_blockmap(self) -> Iterator[Finding]:
        """Check that BLOCKMAP is there, can be read, and lists every line."""
        data = self.source.data("BLOCKMAP")
        if not data:
            if self.is_binary:
                yield finding(kinds.NO_BLOCKMAP, "BLOCKMAP is empty, which vanilla cannot play")
            return

        # A map whose BLOCKMAP ports throw away is meant for them, as one with an empty lump is.
        is_unused = blockmap_format_of(data) == "regular" and ports_replace_blockmap(len(data))
        try:
            stored = read_blockmap(data, self.level.line_count)
        except LumpError as error:
            damage = finding(kinds.BAD_BLOCKMAP, str(error))
            yield as_flaw(damage) if is_unused else damage
            return

        found, missing = check_blockmap(self.source, self.level, stored.blockmap)
        yield from map(as_flaw, found) if is_unused else found
        if not stored.blockmap.leading_zeros:
            message = (
                "some block lists do not start with 0, so a line of each is skipped by Boom, MBF "
                "and Odamex, and by DSDA-Doom and Woof when they imitate the first two"
            )
            yield finding(kinds.BLOCKMAP_ZERO, message)

        self.counts["blockmap offset"] = stored.last_offset
        self.counts |= extent_counts(self.level, stored.blockmap.origin)
        self.result.figures["blockmap_bytes"] = len(data)
        self.result.figures["blockmap_missing"] = missing

    def _check_reject(self, rays: int) -> Iterator[Finding]:
        """Check that REJECT hides no visible pair, and has the right size."""
        data = self.source.data("REJECT")
        size = len(data)
        wanted = reject_size(self.level.sector_count)

        if size >= wanted:
            table = data[:wanted]
            self.result.figures["visible_pairs"] = count_visible(table, self.level.sector_count)
            by_hand = is_hand_made(self.source, self.level)
            yield from check_reject(self.level, self.grid, table, rays, by_hand, self.unsound)

        is_optional = size == 0 and not self.is_binary
        if 0 < size < wanted:
            message = f"REJECT has {size} of its {wanted} bytes, and vanilla reads past the end"
            yield finding(kinds.REJECT_SHORT, message)
        elif size == 0 and not is_optional:
            message = (
                "REJECT is empty, which blinds some monsters in vanilla, Chocolate Doom and Crispy "
                "Doom, and in DSDA-Doom and Woof when they imitate vanilla. "
                "Use --reject zero or full."
            )
            yield finding(kinds.REJECT_EMPTY_OR_LONG, message)
        elif size > wanted:
            yield finding(kinds.REJECT_EMPTY_OR_LONG, f"REJECT has {size} bytes, not {wanted}")

    def _facts(self, main: NodeFormat | None, of_main: list[Finding]) -> MapFacts:
        """Gather what decides which engines load the map. Every other check must have been made."""
        codes = {each.code for each in self.result.findings}
        leading_zeros = kinds.BLOCKMAP_ZERO.code not in codes
        shared = kinds.POLYOBJECT_SHARED.code in codes
        facts = facts_of(self.source, self.level, main, self.counts, leading_zeros, shared)
        return facts._replace(
            damaged_nodes=any(each.code in DAMAGED_NODES for each in of_main),
            damaged_blockmap=kinds.BAD_BLOCKMAP.code in codes,
        )

    def _engines(self, facts: MapFacts) -> list[str]:
        """Name the engines that load the map."""
        # A console loads a map with a crowded leaf, which is why that finding does not break it.
        found = self.result.findings
        codes = {each.code for each in found if each.breaks or each.code != kinds.CONSOLE.code}
        return [] if codes & UNLOADABLE else engines_that_load(facts)


def _describe_formats(facts: MapFacts) -> str:
    """Say what it is about a map that no engine takes."""
    nodes = facts.nodes.name if facts.nodes else "no"
    formats = f"a {facts.map_format} map with {nodes} nodes and {facts.blockmap or 'no'} BLOCKMAP"
    return ", ".join([f"no engine loads {formats}", *past_vanilla(facts.counts)])
