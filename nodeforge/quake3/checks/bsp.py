"""All the checks of one .bsp. Each is made only if those before it found no fault."""

from nodeforge.core.arrays import Buffer
from nodeforge.core.findings import faults_first, finding
from nodeforge.quake3.checks import kinds
from nodeforge.quake3.checks.collision import check_collision
from nodeforge.quake3.checks.light import check_light
from nodeforge.quake3.checks.playable import unplayable
from nodeforge.quake3.checks.structure import unsafe
from nodeforge.quake3.checks.visibility import check_visibility
from nodeforge.quake3.formats.ibsp import (
    Ibsp,
    read_ibsp,
    read_version,
    read_visibility,
    visible_share,
)
from nodeforge.quake3.model.games import GAMES, QUAKE_3, GameFormat
from nodeforge.reports import MapCheck

_COUNTED_LUMPS = ("nodes", "leaves", "brushes", "surfaces", "models")


def check_bsp(name: str, data: Buffer, rays: int, format: str | None = None) -> MapCheck:
    """Check a .bsp for the game that `format` names, and return its findings and figures."""
    bsp = read_ibsp(data)
    version = read_version(data)
    game = GAMES[format] if format else _game_of(version)
    result = MapCheck(name=name, map_format="quake3", nodes=f"ibsp{version}")

    result.findings = unsafe(bsp)
    if version != game.version:
        complaint = f"it is IBSP {version}, and {game.title} loads IBSP {game.version}"
        result.findings.append(finding(kinds.WRONG_GAME, complaint))
    if result.ok:
        result.findings += unplayable(bsp, game) + check_light(bsp)

    if result.verdict != "broken":
        result.engines = ["ioquake3" if game is QUAKE_3 else game.title]

    # Points and rays rely on all that has been checked so far.
    if result.ok:
        result.figures = _figures(bsp)
        result.findings += check_collision(bsp)

        rows = read_visibility(bsp)
        if rows is not None:
            result.findings += check_visibility(bsp, rows, rays)

    result.findings = faults_first(result.findings)
    return result


def _game_of(version: int) -> GameFormat:
    """Return the game to judge a .bsp by. Of those with version 47, this one allows the most."""
    return QUAKE_3 if version == QUAKE_3.version else GAMES["et"]


def _figures(bsp: Ibsp) -> dict[str, float]:
    """Measure the size of a .bsp, and how much of it is visible at once."""
    figures: dict[str, float] = {lump: len(getattr(bsp, lump)) for lump in _COUNTED_LUMPS}
    figures["clusters"] = int(bsp.leaves["cluster"].max()) + 1
    figures["areas"] = int(bsp.leaves["area"].max()) + 1
    figures["visible_share"] = visible_share(bsp)
    return figures
