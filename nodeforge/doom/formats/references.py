"""Following linedefs to their sectors, the way ports read a map with broken references."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.core.arrays import NONE, Bytes, Wide
from nodeforge.core.jit import kernel, step
from nodeforge.core.messages import some
from nodeforge.doom.model.level import Lines, Points, require_vertices
from nodeforge.doom.model.messages import message
from nodeforge.errors import MapError
from nodeforge.reports import Message

Pair = tuple[NDArray[Any], NDArray[Any]]

# What can be wrong with a record, as bits. The first is a sidedef's, and the others a linedef's.
_BAD_SECTOR = 1 << 0
_BAD_VERTEX = 1 << 1
_BAD_FRONT = 1 << 2
_BAD_BACK = 1 << 3
_NO_FRONT = 1 << 4
_NO_LENGTH = 1 << 5

_COMPLAINTS = {
    _BAD_SECTOR: ("sidedef", "missing-sector"),
    _BAD_FRONT: ("linedef", "missing-front"),
    _BAD_BACK: ("linedef", "missing-back"),
    _NO_FRONT: ("linedef", "no-front"),
    _NO_LENGTH: ("linedef", "no-length"),
}


class _References(NamedTuple):
    """The numbers that a map's records hold, none of them tested yet."""

    v1: Wide  # these four by linedef
    v2: Wide
    front: Wide
    back: Wide
    sector: Wide  # by sidedef
    no_sidedef: int  # what `front` or `back` holds where a line has no such side
    sector_count: int


def resolve_lines(
    vertices: Points,
    ends: Pair,
    sides: Pair,
    side_sectors: NDArray[Any],
    sector_count: int,
    no_sidedef: int = NONE,
) -> tuple[Lines, list[Message]]:
    """Return the lines with their sectors, and a warning for each kind of broken reference.

    `ends` holds each linedef's two vertices, and `sides` its front and back sidedef.
    """
    if not sector_count:
        raise MapError(
            "it has linedefs but no sector. Give the lines a sector in your editor.", "no-sectors"
        )

    v1, v2, front, back, sector = (each.astype(np.int64) for each in (*ends, *sides, side_sectors))
    references = _References(v1, v2, front, back, sector, no_sidedef, sector_count)

    lines = Lines(*np.empty((4, len(v1)), np.int64), *np.empty((4, len(v1)), np.int32))
    faults = {"sidedef": np.empty(len(sector), np.uint8), "linedef": np.empty(len(v1), np.uint8)}
    found = _resolve(vertices, references, lines, faults["sidedef"], faults["linedef"])
    if found & _BAD_VERTEX:
        require_vertices(len(vertices.x), *ends)

    warnings = [
        message(code, which=some(record, (faults[record] & fault) != 0))
        for fault, (record, code) in _COMPLAINTS.items()
        if found & fault
    ]
    return lines, warnings


@step
def _is_below(number: int, count: int) -> bool:
    """Tell whether a number is that of one of `count` records."""
    return (number >= 0) & (number < count)


@step
def _sector_behind(references: _References, sidedef: int, fault: int) -> tuple[int, int]:
    """Return a sidedef's sector or NONE, and `fault` if the sidedef should exist but does not."""
    if not _is_below(sidedef, len(references.sector)):
        return NONE, (0 if sidedef == references.no_sidedef else fault)
    if sidedef == references.no_sidedef:
        return NONE, 0

    sector = references.sector[sidedef]
    return (sector if _is_below(sector, references.sector_count) else 0), 0


@step
def _resolve_line(vertices: Points, references: _References, line: int, out: Lines) -> int:
    """Fill one row of `out`, and return the linedef's faults."""
    v1 = references.v1[line]
    v2 = references.v2[line]
    if not _is_below(v1, len(vertices.x)) or not _is_below(v2, len(vertices.x)):
        return _BAD_VERTEX

    out.v1[line] = v1
    out.v2[line] = v2
    out.x1[line] = vertices.x[v1]
    out.y1[line] = vertices.y[v1]
    out.x2[line] = vertices.x[v2]
    out.y2[line] = vertices.y[v2]
    out.front[line], front_fault = _sector_behind(references, references.front[line], _BAD_FRONT)
    out.back[line], back_fault = _sector_behind(references, references.back[line], _BAD_BACK)

    faults = front_fault | back_fault
    if references.front[line] == references.no_sidedef:
        faults |= _NO_FRONT
    if (vertices.x[v1] == vertices.x[v2]) & (vertices.y[v1] == vertices.y[v2]):
        faults |= _NO_LENGTH
    return faults


@kernel
def _resolve(
    vertices: Points, references: _References, out: Lines, side_faults: Bytes, line_faults: Bytes
) -> int:
    """Fill `out` and each record's faults, and return the union of all the faults."""
    found = 0
    for sidedef in range(len(side_faults)):
        exists = _is_below(references.sector[sidedef], references.sector_count)
        faults = 0 if exists else _BAD_SECTOR
        side_faults[sidedef] = faults
        found |= faults

    for line in range(len(line_faults)):
        faults = _resolve_line(vertices, references, line, out)
        line_faults[line] = faults
        found |= faults
    return found
