"""Making the findings that `check` reports. Each game lists its own kinds in `checks/kinds.py`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nodeforge.reports import Finding

Position = tuple[float, float]
"""An x and a y in map units."""

Description = tuple[str, Position | None]
"""A finding's message, and its position if it has one."""

MAX_OF_A_KIND = 100
"""So many findings of one kind are described. More would only bury the other kinds."""


class Kind(NamedTuple):
    """One kind of finding. A code that comes with two severities is two kinds."""

    code: str
    severity: Literal["fault", "warning"]
    meaning: str  # as docs/findings.md gives it
    breaks: bool = False  # it stops an engine, unless the map is not meant for that engine


def finding(kind: Kind, message: str, at: Position | None = None) -> Finding:
    """Make one finding."""
    if at is not None:
        x, y = at
        at = (float(x), float(y))  # reports hold no numpy numbers

    return Finding(
        severity=kind.severity, code=kind.code, message=message, at=at, breaks=kind.breaks
    )


def findings(
    kind: Kind, which: NDArray[Any], describe: Callable[[int], Description]
) -> list[Finding]:
    """Make a finding for each of the first records, and one more that counts the rest.

    `which` holds either a flag for every record, or the numbers of the records.
    """
    rows = np.flatnonzero(which) if which.dtype == np.bool_ else which

    found = []
    for row in rows[:MAX_OF_A_KIND].tolist():
        message, at = describe(row)
        found.append(finding(kind, message, at))

    left_out = len(rows) - MAX_OF_A_KIND
    if left_out > 0:
        found.append(replace(finding(kind, f"{left_out:,} more of this kind"), count=left_out))
    return found


def faults_first(found: list[Finding]) -> list[Finding]:
    """Put the faults that break a map first, then other faults, then warnings."""
    return sorted(found, key=lambda each: (not each.breaks, each.severity != "fault"))
