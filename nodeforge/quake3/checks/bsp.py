"""All the checks of one .bsp. Each is made only if those before it found no fault."""

from nodeforge.core.arrays import Buffer
from nodeforge.core.findings import faults_first
from nodeforge.quake3.checks.collision import check_collision
from nodeforge.quake3.checks.light import check_light
from nodeforge.quake3.checks.playable import unplayable
from nodeforge.quake3.checks.structure import unsafe
from nodeforge.quake3.checks.visibility import check_visibility
from nodeforge.quake3.formats.ibsp import Ibsp, read_ibsp, read_visibility, visible_share
from nodeforge.reports import MapCheck

_COUNTED_LUMPS = ("nodes", "leaves", "brushes", "surfaces", "models")


def check_bsp(name: str, data: Buffer, rays: int) -> MapCheck:
    """Check a .bsp, and return its findings and figures."""
    bsp = read_ibsp(data)
    result = MapCheck(name=name, map_format="quake3", nodes="ibsp46")

    result.findings = unsafe(bsp)
    if result.ok:
        result.findings += unplayable(bsp) + check_light(bsp)

    if result.verdict != "broken":
        result.engines = ["ioquake3"]

    # Points and rays rely on all that has been checked so far.
    if result.ok:
        result.figures = _figures(bsp)
        result.findings += check_collision(bsp)

        rows = read_visibility(bsp)
        if rows is not None:
            result.findings += check_visibility(bsp, rows, rays)

    result.findings = faults_first(result.findings)
    return result


def _figures(bsp: Ibsp) -> dict[str, float]:
    """Measure the size of a .bsp, and how much of it is visible at once."""
    figures: dict[str, float] = {lump: len(getattr(bsp, lump)) for lump in _COUNTED_LUMPS}
    figures["clusters"] = int(bsp.leaves["cluster"].max()) + 1
    figures["areas"] = int(bsp.leaves["area"].max()) + 1
    figures["visible_share"] = visible_share(bsp)
    return figures
