"""The report as one self-contained page.

The totals are plain HTML. The rows are JSON, a line for each file, which is deflated as it comes
and put into the page in base64. That keeps the page small, and keeps users' text out of its
markup. report.js unpacks the rows, and draws only those in view.
"""

import base64
import html
import json
import string
import zlib
from collections import Counter
from importlib import resources
from typing import IO, Any

from nodeforge.batch.causes import Cause
from nodeforge.batch.totals import Entry, Totals, maps_of
from nodeforge.core.wording import counted
from nodeforge.reports import SCHEMA_VERSION, FileCheck, FileReport, MapCheck, MapReport
from nodeforge.version import VERSION

_ROWS_GO_HERE = "<!-- rows -->"  # in report.html
_BASE64_CHUNK = 3 << 16  # bytes; a multiple of three needs no padding

# Findings of one code that the page keeps for a map. More would bury the other codes.
_SHOWN_OF_A_KIND = 3

# The figures that the page shows, in the order of FIGURES in report.js.
_FIGURES = (
    "nodes",
    "segs",
    "subsectors",
    "vertices",
    "mean_depth",
    "blockmap_bytes",
    "reject_bytes",
    "visible_pairs",
    "limits_passed",
    "engines",
)

# A Quake 3 map has these after them.
_QUAKE3_FIGURES = ("brushes", "surfaces", "leaves", "clusters", "portals", "areas", "visible_share")


class Page:
    """Turns files into packed rows as they come, and at the end puts the page around them."""

    def __init__(self, command: str) -> None:
        self._totals = Totals()
        self._packer = zlib.compressobj()
        self._command = command
        self._maps = 0
        self._files_with_maps = 0

    def pack(self, file: FileReport | FileCheck) -> bytes:
        """Count a file, and return the next bytes of the packed rows."""
        whole, entries = self._totals.add(file)
        self._maps += len(entries)
        self._files_with_maps += bool(entries)

        # What is true of the whole file has a row of its own, with no map's name.
        rows = [[None, whole.outcome, _notes(whole)]] if whole.outcome or whole.notes else []
        rows += [_map_row(each, entry) for each, entry in zip(maps_of(file), entries, strict=True)]
        if not rows:
            return b""

        line = json.dumps([file.path, rows], separators=(",", ":")) + "\n"
        return self._packer.compress(line.encode())

    def last_bytes(self) -> bytes:
        """Return the end of the packed rows."""
        return self._packer.flush()

    def write(self, packed: IO[bytes], out: IO[bytes]) -> None:
        """Write the page, with the rows that were packed."""
        head, _, tail = self._without_rows().partition(_ROWS_GO_HERE)
        out.write(head.encode(errors="backslashreplace"))
        while chunk := packed.read(_BASE64_CHUNK):
            out.write(base64.b64encode(chunk))
        out.write(tail.encode())

    def _without_rows(self) -> str:
        outcomes = [_tile(outcome, text) for outcome, text in self._totals.by_outcome().items()]
        causes = [_cause_line(cause) for cause in self._totals.causes.worst_first()]

        return string.Template(_resource("report.html")).substitute(
            schema=SCHEMA_VERSION,
            version=VERSION,
            command=self._command,
            extent=f"{counted(self._maps, 'map')} in {counted(self._files_with_maps, 'file')}",
            outcomes="\n".join(outcomes),
            causes="\n".join(causes),
            style=_resource("report.css"),
            script=_resource("report.js"),
        )


def _resource(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text("utf-8")


def _map_row(result: MapReport | MapCheck, entry: Entry) -> list[Any]:
    """Return a map's row, in the order in which `toRow` in report.js reads it."""
    if isinstance(result, MapCheck):
        before = {}
        passed = [f"{name} {-room:,} over" for name, room in result.headroom.items() if room < 0]
        after: dict[str, Any] = {**result.figures, "nodes": result.nodes}
        after |= {"limits_passed": passed, "engines": result.engines}
    else:
        before = result.before
        after = result.after or _stored_figures(result)

    # A map that failed is counted as that, and not as broken too.
    verdict = "" if entry.outcome == "failed" else result.verdict
    notes = _notes(entry, are_findings=isinstance(result, MapCheck))
    row = [result.name, entry.outcome, notes, verdict, result.map_format]
    names = _FIGURES + _QUAKE3_FIGURES if result.map_format == "quake3" else _FIGURES
    return [*row, _in_order(before, names), _in_order(after, names)]


def _stored_figures(result: MapReport) -> dict[str, Any]:
    """Return the figures of a map with no `after`, as in the resume state of release 0.1."""
    if not result.subsectors:
        return {}
    return {name: getattr(result, name, None) for name in _FIGURES}


def _in_order(figures: dict[str, Any], names: tuple[str, ...]) -> list[Any]:
    return [figures.get(name) for name in names] if figures else []


def _notes(entry: Entry, are_findings: bool = False) -> list[tuple[int, str]]:
    """Return each message with its cause's number, but only the first few findings of a code."""
    seen: Counter[int] = Counter()
    notes = []
    for note, cause in zip(entry.notes, entry.causes, strict=True):
        seen[cause] += 1
        if not are_findings or seen[cause] <= _SHOWN_OF_A_KIND:
            notes.append((cause, note.message))
        elif seen[cause] == _SHOWN_OF_A_KIND + 1:
            notes.append((cause, f"more of this kind ({note.code}) are in check --json"))
    return notes


def _tile(outcome: str, text: str) -> str:
    """Return the button that gives an outcome's total."""
    count, words = text.split(" ", 1)
    content = f"<strong>{count}</strong> {words}"
    return f'<button class="tile {outcome}" value="{outcome}">{content}</button>'


def _cause_line(cause: Cause) -> str:
    """Return the button that gives a cause's total."""
    severity = cause.first.severity
    wording = html.escape(cause.wording)
    return (
        f'<button class="cause" value="{cause.number}" data-severity="{severity}">'
        f'<span class="number">{cause.extent}</span> '
        f'<span class="badge {severity}">{severity}</span> '
        f'<span title="{wording}">{wording}</span> '
        f'<span class="faint">first in {html.escape(cause.place)}</span></button>'
    )
