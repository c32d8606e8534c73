"""What each kind of picture puts on the axes. Each returns its caption."""

from typing import Any

import numpy as np
from matplotlib.collections import LineCollection, PolyCollection

from nodeforge.core.arrays import NONE, Floats, following, runs, starts_of, take
from nodeforge.core.wording import counted
from nodeforge.doom.bsp.cells import find_cells
from nodeforge.doom.model.blockmap import Blockmap
from nodeforge.doom.model.level import Level
from nodeforge.doom.model.locate import subsector_sectors
from nodeforge.doom.model.tree import Tree
from nodeforge.doom.model.units import UNIT
from nodeforge.draw.sheet import AMBER, BLUE, FLOOR, GREY, INK, RED, SEEN
from nodeforge.reports import Finding

_PASTELS = np.array(["#dbe9f6", "#fde9cf", "#dff0d8", "#efe0f3", "#fdf6c9", "#d8f0ef", "#f9dfe1"])
_LABELLED = 12


def weight_for(level: Level) -> float:
    """Thin the strokes as a map gets busier."""
    return float(np.clip(45 / level.line_count**0.5, 0.2, 1.3))


def draw_lines(axes: Any, level: Level) -> None:
    ends = (np.column_stack(level.lines[:4]) / UNIT).reshape(-1, 2, 2)
    wall, weight = level.lines.back == NONE, weight_for(level)
    for rows, colour, width in ((~wall, GREY, 0.7), (wall, INK, 1.3)):
        axes.add_collection(
            LineCollection(list(ends[rows]), colors=colour, linewidths=width * weight, zorder=3)
        )


def _fill_subsectors(axes: Any, level: Level, tree: Tree, colours: Any) -> Floats:
    """Return the stretches of partition that bound them."""
    cells = find_cells(level.lines, tree, level.bounds)
    corners, starts = (
        take(cells.corners, runs(cells.first, cells.count_of)),
        starts_of(cells.count_of),
    )
    points = np.column_stack(corners[:2]).astype(np.float64) / UNIT
    polygons = np.split(points, starts[1:-1])
    axes.add_collection(
        PolyCollection(polygons, facecolors=colours, edgecolors=colours, linewidths=0.3)
    )
    edges: Floats = np.stack([points, points[following(starts)]], axis=1)[corners.border % 2 == 0]
    return edges


def draw_tree(axes: Any, level: Level, tree: Tree) -> str:
    colours = _PASTELS[np.arange(tree.subsector_count) * 3 % len(_PASTELS)]
    partitions, weight = _fill_subsectors(axes, level, tree, colours), weight_for(level)
    axes.add_collection(
        LineCollection(
            list(partitions), colors=BLUE, linewidths=0.5 * weight, alpha=0.7, label="partition"
        )
    )
    segs = take(tree.segs, tree.segs.side != NONE)
    x1, y1, x2, y2 = take(level.lines, segs.side >> 1)[:4]
    cut = ((segs.x1 != x1) | (segs.y1 != y1)) & ((segs.x1 != x2) | (segs.y1 != y2))
    axes.scatter(
        segs.x1[cut] / UNIT,
        segs.y1[cut] / UNIT,
        10 * weight**2,
        RED,
        linewidths=0,
        zorder=4,
        label="split",
    )
    sizes = counted(tree.seg_count, "seg"), counted(tree.subsector_count, "subsector")
    return f"{', '.join(sizes)}, mean depth {tree.depths().mean():.1f}"


def draw_blockmap(axes: Any, blockmap: Blockmap) -> str:
    load = np.diff(blockmap.starts)[blockmap.lists].reshape(blockmap.rows, blockmap.columns)
    (x, y), style = (
        blockmap.origin,
        {"cmap": "YlOrRd", "origin": "lower", "interpolation": "nearest", "vmin": 0},
    )
    image = axes.imshow(
        np.where(load, load, np.nan),
        extent=(x, x + 128 * blockmap.columns, y, y + 128 * blockmap.rows),
        **style,
    )
    axes.figure.colorbar(image, label="lines in the block", shrink=0.5)
    fullest = counted(int(load.max()), "line")
    return f"{blockmap.columns} by {blockmap.rows} blocks, at most {fullest} in one"


def draw_sight(axes: Any, level: Level, tree: Tree, sector: int, seen: Any) -> str:
    sectors = subsector_sectors(level, tree)
    _fill_subsectors(
        axes,
        level,
        tree,
        np.where(sectors == sector, AMBER, np.where(seen[sectors], SEEN, FLOOR)),
    )
    for colour, label in ((AMBER, f"sector {sector}"), (SEEN, "may be seen"), (FLOOR, "hidden")):
        axes.scatter([], [], 80, colour, marker="s", label=label)
    return f"sector {sector} sees {seen.sum():,} of {counted(len(seen), 'sector')}"


def draw_findings(axes: Any, level: Level, tree: Tree, findings: list[Finding]) -> str:
    _fill_subsectors(axes, level, tree, FLOOR)
    kinds = dict.fromkeys((each.severity, each.code) for each in findings if each.at)
    for index, (severity, code) in enumerate(list(kinds)[:_LABELLED]):
        x, y = np.array([each.at for each in findings if each.at and each.code == code]).T
        colour, marker = RED if severity == "fault" else AMBER, "osD^vP"[index % 6]
        axes.scatter(
            x,
            y,
            90,
            "none",
            marker=marker,
            edgecolors=colour,
            linewidths=1.6,
            zorder=5,
            label=f"{code} ({len(x)})",
        )
    faults = sum(each.severity == "fault" for each in findings)
    return f"{counted(faults, 'fault')}, {counted(len(findings) - faults, 'warning')}"
