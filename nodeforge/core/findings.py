"""Making findings."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nodeforge.reports import Finding

Severity = Literal["fault", "warning"]
Position = tuple[float, float]

MAX_OF_A_KIND = 100
UNIT = 1 << 16


def finding(severity: Severity, code: str, message: str, at: Position | None = None) -> Finding:
    """`at` is fixed point."""
    units = None if at is None else (float(at[0]) / UNIT, float(at[1]) / UNIT)
    return Finding(severity=severity, code=code, message=message, at=units)


def findings(
    severity: Severity,
    code: str,
    which: NDArray[Any],
    describe: Callable[[int], tuple[str, Position | None]],
) -> list[Finding]:
    """Describe the first of the flagged or listed records, and count the rest."""
    rows = np.flatnonzero(which) if which.dtype == np.bool_ else which
    found = [finding(severity, code, *describe(row)) for row in rows[:MAX_OF_A_KIND].tolist()]
    if len(rows) > MAX_OF_A_KIND:
        found.append(finding(severity, code, f"{len(rows) - MAX_OF_A_KIND:,} more of this kind"))
    return found
