"""Testing a REJECT with rays. Each pair that it wrongly hides comes with a line as witness."""

import math
from typing import NamedTuple

import numpy as np

from nodeforge.core.arrays import NONE, Buffer, Bytes, Flags, Floats, Indices, Wide, wide
from nodeforge.core.findings import Position, Severity, finding, findings
from nodeforge.core.jit import kernel, step
from nodeforge.core.lookup import Lookup, empty_lookup, intern
from nodeforge.doom.checks.grid import LineGrid, Trace, first_hit
from nodeforge.doom.model.effects import OPAQUE
from nodeforge.doom.model.geometry import length
from nodeforge.doom.model.level import Level, Lines, ray_of, sector_of
from nodeforge.doom.model.reject import HAND_MADE_SHARE, as_bytes, hides, is_lopsided, is_uniform
from nodeforge.doom.model.units import UNIT
from nodeforge.reports import Finding

_BATCH = 1 << 15
_MAX_PAIRS = 1 << 16
_MAX_ALONG = 512  # sectors noted along one ray


class _Scene(NamedTuple):
    lines: Lines
    walls: Lines  # the same, but the lines that do not block have no sides
    grid: LineGrid
    drawn: Wide  # the lines that rays start from
    blind: Flags  # by sector


class _Hunt(NamedTuple):
    table: Bytes
    met: Flags  # by pair, or by its hash in a large map: some ray has joined it
    along: Indices
    found: Lookup  # the hidden pairs, in the order of `witnesses`
    witnesses: Floats


def check_reject(level: Level, grid: LineGrid, data: Buffer, rays: int) -> list[Finding]:
    table, size, lines = as_bytes(data), level.sector_count, level.lines
    drawn = np.flatnonzero(level.has_length)
    if not table.any() or not len(drawn):
        return []
    walls = lines._replace(
        front=np.where((lines.back == NONE) | level.lines_with(OPAQUE), lines.front, NONE),
        back=lines.back * 0 + NONE,
    )
    met, along = np.zeros(min(size * size, 1 << 28), np.bool_), np.empty(_MAX_ALONG, np.int32)
    hunt = _Hunt(table, met, along, empty_lookup(_MAX_PAIRS), np.empty((_MAX_PAIRS, 4)))
    random = np.random.Generator(np.random.PCG64(size))
    for done in range(0, rays, _BATCH):
        _shoot(
            _Scene(lines, walls, grid, drawn, level.sectors.blind),
            size,
            random.random((min(_BATCH, rays - done), 5)),
            hunt,
        )
    count = int(hunt.found.used[0])
    used = np.isin(np.arange(size), level.side_sectors) & ~level.sectors.blind
    hides_much = count == _MAX_PAIRS or count > HAND_MADE_SHARE * met.sum()
    hand_made = not is_uniform(table, size) and (hides_much or is_lopsided(table, used))

    def describe(row: int) -> tuple[str, Position]:
        x, y, dx, dy = hunt.witnesses[row]
        pair = f"sector {hunt.found.second[row]} from sector {hunt.found.first[row]}"
        line = f"through ({x / UNIT:.4f}, {y / UNIT:.4f}) heading ({dx:.8f}, {dy:.8f})"
        return f"REJECT hides {pair}, but the line {line} joins them", (x, y)

    severity: Severity = "warning" if hand_made else "fault"
    notes = [finding("warning", "reject-hand-made", "REJECT looks hand-made")] if hand_made else []
    return notes + findings(severity, "reject-hides", np.arange(count), describe)


@step
def _aim(scene: _Scene, dice: Floats, ray: int) -> Trace:
    """Half the rays pass anywhere. The rest all but touch two corners, as narrow views must."""
    x, y, dx, dy = ray_of(scene.lines, scene.drawn[math.floor(dice[ray, 0] * len(scene.drawn))])
    share, turn = dice[ray, 1], 2 * math.pi * dice[ray, 2]
    heading_x, heading_y = math.cos(turn), math.sin(turn)
    nudge = UNIT * (dice[ray, 3] - 0.5) / 4
    if ray & 1:
        share = 1.0 if share > 0.5 else 0.0
    start_x, start_y = x + share * dx + nudge * heading_y, y + share * dy - nudge * heading_x
    trace = Trace(start_x, start_y, heading_x, heading_y)
    side = first_hit(scene.walls, scene.grid, trace, 0.0)[1] if ray & 1 else NONE
    if side == NONE:
        return trace
    x, y, dx, dy = ray_of(scene.lines, side >> 1)
    nudge, far = UNIT * (dice[ray, 4] - 0.5) / 4, ray >> 1 & 1
    to_x, to_y = (
        x + far * dx + nudge * heading_y - start_x,
        y + far * dy - nudge * heading_x - start_y,
    )
    size = max(length(to_x, to_y), 1.0)
    return Trace(start_x, start_y, to_x / size, to_y / size)


@step
def _sectors_along(scene: _Scene, trace: Trace, along: Indices, count: int) -> int:
    """Add the sector on each side of every line met before the first wall."""
    end, after = first_hit(scene.walls, scene.grid, trace, 0.0)[0], 0.0
    for _ in range(_MAX_ALONG):
        after, side = first_hit(scene.lines, scene.grid, trace, after)
        # A line that the ray meets together with a wall may lie behind it.
        if (
            side == NONE
            or (after > end - 1.0 and scene.lines.back[side >> 1] != NONE)
            or after > end
        ):
            break
        behind = sector_of(scene.lines, side ^ 1) if after < end else NONE
        for sector in (sector_of(scene.lines, side), behind):
            if sector != NONE and count < len(along) and (not count or along[count - 1] != sector):
                along[count], count = sector, count + 1
    return count


@kernel
def _shoot(scene: _Scene, size: int, dice: Floats, hunt: _Hunt) -> None:
    for ray in range(len(dice)):
        trace = _aim(scene, dice, ray)
        count = 0
        for way in (1.0, -1.0):
            ahead = Trace(trace.x, trace.y, way * trace.dx, way * trace.dy)
            count = _sectors_along(scene, ahead, hunt.along, count)
        for one in range(count):
            for other in range(count):
                looker, target = wide(hunt.along[one]), wide(hunt.along[other])
                pair, row = looker * size + target, wide(hunt.found.used[0])
                hunt.met[pair if pair < len(hunt.met) else pair % len(hunt.met)] = True
                wrong = not scene.blind[looker] and hides(hunt.table, size, looker, target)
                if wrong and row < _MAX_PAIRS and intern(hunt.found, looker, target, row) == row:
                    for column in range(4):
                        hunt.witnesses[row, column] = trace[column]
