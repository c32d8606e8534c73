"""What each kind of picture of a Doom map puts on the axes. Each returns its caption."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection

from nodeforge.core.arrays import NONE, Flags, Floats, following, take
from nodeforge.core.wording import counted
from nodeforge.doom.model.blockmap import BLOCK, Blockmap
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.locate import subsector_sectors
from nodeforge.doom.model.sides import line_of
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import UNIT
from nodeforge.draw.labels import Labeller
from nodeforge.draw.scene import Scene, polygons_of
from nodeforge.draw.sheet import AMBER, BLUE, FLOOR, GREY, INK, RED, SEEN
from nodeforge.reports import Finding, count_findings

_PASTELS = np.array(["#dbe9f6", "#fde9cf", "#dff0d8", "#efe0f3", "#fdf6c9", "#d8f0ef", "#f9dfe1"])
_PASTEL_STRIDE = 3  # so that subsectors with near numbers, often neighbours, differ clearly

_MOST_KINDS = 12  # of finding in one picture, beyond which the legend would crowd the map
_MARKERS = "osD^vP"

# What is drawn over what. Fills and partitions are lower.
_LINES_LAYER = 3
_SPLITS_LAYER = 4
_FINDINGS_LAYER = 5


def draw_lines(axes: Any, scene: Scene, weight: float) -> None:
    """Draw the linedefs: two-sided ones thin and grey, and walls dark."""
    is_wall = scene.level.lines.back == NONE
    for rows, colour, width in ((~is_wall, GREY, 0.7), (is_wall, INK, 1.3)):
        ends = scene.line_ends[rows & scene.line_is_in_view]
        strokes = LineCollection(
            list(ends), colors=colour, linewidths=width * weight, zorder=_LINES_LAYER
        )
        axes.add_collection(strokes)


def fill_subsectors(axes: Any, scene: Scene, tree: Tree, colours: Any) -> Floats:
    """Fill each subsector with its colour, and return the stretches of partition between them."""
    points, starts, borders = polygons_of(scene.level, tree)

    # A thin edge in the same colour hides the hairline between two fills.
    polygons = np.split(points, starts[1:-1])
    fills = PolyCollection(polygons, facecolors=colours, edgecolors=colours, linewidths=0.3)
    axes.add_collection(fills)
    scene.clip_to_floor(axes, fills)

    # A stretch of partition bounds a subsector on each side. Take it once, from its front.
    edges: Floats = np.stack([points, points[following(starts)]], axis=1)
    in_front_of_partition = borders % 2 == 0
    stretches: Floats = edges[in_front_of_partition]
    return stretches


def draw_tree(axes: Any, scene: Scene, tree: Tree) -> str:
    """Draw the subsectors, the partitions between them, and where lines were split."""
    pastel = np.arange(tree.subsector_count) * _PASTEL_STRIDE % len(_PASTELS)
    partitions = fill_subsectors(axes, scene, tree, _PASTELS[pastel])

    weight = scene.weight
    strokes = LineCollection(
        list(partitions), colors=BLUE, linewidths=0.5 * weight, alpha=0.7, label="partition"
    )
    axes.add_collection(strokes)
    scene.clip_to_floor(axes, strokes)

    x, y = _splits(scene.level, tree)
    axes.scatter(x, y, s=10 * weight**2, c=RED, linewidths=0, zorder=_SPLITS_LAYER, label="split")

    segs = counted(tree.seg_count, "seg")
    subsectors = counted(tree.subsector_count, "subsector")
    return f"{segs}, {subsectors}, mean depth {tree.depths().mean():.1f}"


def _splits(level: Level, tree: Tree) -> tuple[Floats, Floats]:
    """Return x and y, in map units, of the segs that start at neither end of their linedef."""
    segs = take(tree.segs, tree.segs.side != NONE)
    lines = take(level.lines, line_of(segs.side))

    at_start = (segs.x1 == lines.x1) & (segs.y1 == lines.y1)
    at_end = (segs.x1 == lines.x2) & (segs.y1 == lines.y2)
    is_split = ~at_start & ~at_end
    return segs.x1[is_split] / UNIT, segs.y1[is_split] / UNIT


def draw_blockmap(axes: Any, blockmap: Blockmap) -> str:
    """Colour each block by the number of lines in it. Empty blocks stay blank."""
    list_lengths = np.diff(blockmap.starts)
    line_counts = list_lengths[blockmap.lists].reshape(blockmap.rows, blockmap.columns)

    west, south = blockmap.origin
    block_size = BLOCK // UNIT
    east = west + block_size * blockmap.columns
    north = south + block_size * blockmap.rows

    image = axes.imshow(
        np.where(line_counts > 0, line_counts, np.nan),
        extent=(west, east, south, north),
        cmap="YlOrRd",
        origin="lower",
        interpolation="nearest",
        vmin=0,
    )
    axes.figure.colorbar(image, label="lines in the block", shrink=0.5)

    fullest = counted(int(line_counts.max()), "line")
    return f"{blockmap.columns} by {blockmap.rows} blocks, at most {fullest} in one"


def draw_sight(axes: Any, scene: Scene, tree: Tree, sector: int, seen: Flags) -> str:
    """Colour one sector, and those that it may see. `seen` is by sector."""
    sectors = subsector_sectors(scene.level, tree)
    colours = np.where(seen[sectors], SEEN, FLOOR)
    colours = np.where(sectors == sector, AMBER, colours)
    fill_subsectors(axes, scene, tree, colours)

    # These plot nothing, but give the legend its squares.
    for colour, label in ((AMBER, f"sector {sector}"), (SEEN, "may be seen"), (FLOOR, "hidden")):
        axes.scatter([], [], s=80, c=colour, marker="s", label=label)

    return f"sector {sector} sees {seen.sum():,} of {counted(len(seen), 'sector')}"


def draw_findings(
    axes: Any, scene: Scene, findings: list[Finding], labeller: Labeller | None
) -> str:
    """Mark each finding that has a place: faults in red, and warnings in amber."""
    fill_subsectors(axes, scene, scene.exact_tree, FLOOR)

    kinds = dict.fromkeys((finding.severity, finding.code) for finding in findings if finding.at)
    for index, (severity, code) in enumerate(list(kinds)[:_MOST_KINDS]):
        alike = [each for each in findings if (each.severity, each.code) == (severity, code)]
        spots = np.array([each.at for each in alike if each.at])
        colour = RED if severity == "fault" else AMBER

        total = count_findings(alike)
        marked = "" if len(spots) == total else f", {len(spots)} marked"
        axes.scatter(
            *spots.T,
            s=90,
            c="none",
            marker=_MARKERS[index % len(_MARKERS)],
            edgecolors=colour,
            linewidths=1.6,
            zorder=_FINDINGS_LAYER,
            label=f"{code} ({total:,}{marked})",
        )
        if labeller:
            labeller.label_findings(spots, code, colour)

    faults = count_findings(each for each in findings if each.severity == "fault")
    warnings = count_findings(findings) - faults
    return f"{counted(faults, 'fault')}, {counted(warnings, 'warning')}"
