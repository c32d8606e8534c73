"""Whether the engine can use a .bsp's light. Where it cannot, it draws the map without a word."""

import re
from collections.abc import Iterator

import numpy as np

from nodeforge.core.arrays import Flags, starts_of
from nodeforge.core.findings import finding
from nodeforge.quake3.checks import kinds
from nodeforge.quake3.checks.structure import report
from nodeforge.quake3.formats import ibsp
from nodeforge.quake3.formats.ibsp import Ibsp, read_entity_pairs
from nodeforge.reports import Finding

_WORLD = 0  # the first model
_GRID_CELL = (64, 64, 128)
_LEADING_NUMBER = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)", re.ASCII)


def check_light(bsp: Ibsp) -> list[Finding]:
    """Check the lightmaps and the light grid. The file's indices must be safe."""
    return [*check_lightmaps(bsp), *_check_grid(bsp)]


def shows_lightmap(bsp: Ibsp) -> Flags:
    """Tell which surfaces are drawn with one of the file's own lightmaps."""
    page = bsp.surfaces["lightmap"]
    shows: Flags = _heeds_its_page(bsp) & (page >= 0) & (page < len(bsp.lightmaps))
    return shows


def check_lightmaps(bsp: Ibsp) -> Iterator[Finding]:
    """Find the surfaces whose page does not exist, or whose vertices lie off it."""
    page = bsp.surfaces["lightmap"]
    count = len(bsp.lightmaps)
    lacking = _heeds_its_page(bsp) & (page >= count)
    if count:
        complaint = f"its lightmap is not one of the {count:,} in the file"
        yield from report(kinds.BAD_LIGHTMAP, "surface", lacking, complaint)
    else:
        complaint = "it names a lightmap, but the file has none"
        yield from report(kinds.NO_LIGHTMAPS, "surface", lacking, complaint)

    no_meaning = _heeds_its_page(bsp) & (page < ibsp.VERTEX_LIT)
    yield from report(
        kinds.BAD_LIGHTMAP, "surface", no_meaning, "its lightmap's number is below -3"
    )

    # A NaN is not on the page either.
    coordinates = bsp.vertices["lightmap"]
    on_page = np.asarray(((coordinates >= 0) & (coordinates <= 1)).all(axis=1))
    strays_before = starts_of(~on_page)

    first, vertex_count = (bsp.surfaces["vertices"] * shows_lightmap(bsp)[:, None]).T
    first = np.where(vertex_count > 0, first, 0)  # a run of no vertices may start anywhere
    has_stray = strays_before[first + vertex_count] > strays_before[first]
    complaint = "a vertex's lightmap coordinates are not from 0 to 1"
    yield from report(kinds.BAD_LIGHTMAP, "surface", has_stray, complaint)


def _heeds_its_page(bsp: Ibsp) -> Flags:
    """The engine lights the other types of surface by their vertices, whatever they name."""
    return np.isin(bsp.surfaces["type"], (ibsp.PLANAR, ibsp.PATCH))


def _check_grid(bsp: Ibsp) -> Iterator[Finding]:
    """Check that any grid has a point at each corner of a cell in the world's box."""
    if not len(bsp.light_grid):
        return

    # Like the engine, this works in float32. A cell of no size gives no count that could match.
    with np.errstate(all="ignore"):
        low, high = bsp.models["box"][_WORLD] / np.array(_grid_cell(bsp), np.float32)
        wanted = (np.floor(high) - np.ceil(low) + 1).prod(dtype=np.float64)

    if wanted != len(bsp.light_grid):
        yield finding(
            kinds.LIGHT_GRID_SIZE,
            f"the light grid has {len(bsp.light_grid):,} points, "
            f"but the world's box and its gridsize make {wanted:,.0f}",
        )


def _grid_cell(bsp: Ibsp) -> list[float]:
    """Read worldspawn's gridsize as the engine does: as many of three numbers as it starts with."""
    cell: list[float] = list(_GRID_CELL)
    entities = read_entity_pairs(bsp)
    values = [value for key, value in (entities or [[]])[0] if key.lower() == "gridsize"]

    for value in values:
        position = 0
        for axis in range(len(cell)):
            if found := _LEADING_NUMBER.match(value, position):
                cell[axis] = float(found[1])
                position = found.end()
    return cell
