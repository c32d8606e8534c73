"""All the checks of one .bsp."""

from nodeforge.core.arrays import Buffer
from nodeforge.core.findings import Severity
from nodeforge.quake3.checks.probes import check_collision, check_visibility
from nodeforge.quake3.checks.structure import unplayable, unsafe
from nodeforge.quake3.formats.ibsp import (
    Ibsp,
    read_entities,
    read_ibsp,
    read_visibility,
    visible_share,
)
from nodeforge.quake3.model.source import value_of
from nodeforge.reports import MapCheck


def check_bsp(name: str, data: Buffer, rays: int) -> MapCheck:
    bsp, result = read_ibsp(data), MapCheck(name=name, map_format="quake3", nodes="ibsp46")
    result.findings = unsafe(bsp) or unplayable(bsp)
    if result.ok:
        result.engines = ["ioquake3"]
        counted = ("nodes", "leaves", "brushes", "surfaces", "models")
        result.figures = {lump: len(getattr(bsp, lump)) for lump in counted} | {
            "clusters": int(bsp.leaves["cluster"].max()) + 1,
            "areas": int(bsp.leaves["area"].max()) + 1,
            "visible_share": visible_share(bsp),
        }
        result.findings += check_collision(bsp)
        if (rows := read_visibility(bsp)) is not None:
            result.findings += check_visibility(bsp, rows, rays, _severity_of_hiding(bsp))
    result.findings.sort(key=lambda finding: finding.severity != "fault")
    return result


def _severity_of_hiding(bsp: Ibsp) -> Severity:
    """An antiportal or a far plane asks for things in plain view to be hidden."""
    world = read_entities(bsp)[0]
    far = any(value_of(world, key) for key in ("_farplanedist", "fogclip", "distancecull"))
    return "warning" if far or b"antiportal" in bsp.shaders["name"].tobytes().lower() else "fault"
