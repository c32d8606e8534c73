"""The report as one self-contained page.

The totals are plain HTML. The rows are JSON, a line for each file, which is deflated as it comes
and put into the page in base64. That keeps the page small, and keeps users' text out of its
markup. The scripts in web/ unpack the rows, and draw only those in view.
"""

import base64
import html
import json
import math
import os
import shlex
import string
import zlib
from collections import Counter
from collections.abc import Mapping
from datetime import datetime
from importlib import resources
from typing import IO, Any

from nodeforge.batch.causes import Cause
from nodeforge.batch.task import Request
from nodeforge.batch.totals import Entry, Totals, maps_of
from nodeforge.core.wording import counted
from nodeforge.reports import SCHEMA_VERSION, FileCheck, FileReport, MapCheck, MapReport
from nodeforge.version import VERSION

_ROWS_GO_HERE = "<!-- rows -->"  # in page.html
_BASE64_CHUNK = 3 << 16  # bytes; a multiple of three needs no padding

# They are joined into one module, so each may use what those before it define.
_SCRIPTS = ("rows.js", "columns.js", "detail.js", "export.js", "list.js", "controls.js")

# The bytes that a page spends on outlines. Maps that are `ok` stop at half, which leaves room for
# worse ones that come later.
_OUTLINE_BUDGET = 4_000_000

_SHOWN_INPUTS = 8  # a shell's * can name thousands

# Findings of one code that the page keeps for a map. More would bury the other codes.
_SHOWN_OF_A_KIND = 3

# The figures that the page shows, in the order of FIGURES in rows.js.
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

    def __init__(self, command: str, request: Request) -> None:
        self._totals = Totals()
        self._packer = zlib.compressobj()
        self._command = command
        self._request = request
        self._started = datetime.now().astimezone()
        self._outline_bytes = 0
        self._maps = 0
        self._files_with_maps = 0

    def pack(self, file: FileReport | FileCheck) -> bytes:
        """Count a file, and return the next bytes of the packed rows."""
        whole, entries = self._totals.add(file)
        self._maps += len(entries)
        self._files_with_maps += bool(entries)

        # What is true of the whole file has a row of its own, with no map's name.
        rows: list[list[Any]] = []
        if whole.outcome or whole.notes:
            rows.append([None, whole.outcome, _notes(whole)])
        for result, entry in zip(maps_of(file), entries, strict=True):
            rows.append([*_map_row(result, entry), self._afforded_outline(result)])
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

    def _afforded_outline(self, result: MapReport | MapCheck) -> dict[str, Any] | str | None:
        """Return a map's outline, and count its bytes against the page's budget."""
        if not result.outline:
            return None

        budget = _OUTLINE_BUDGET // 2 if result.verdict == "ok" else _OUTLINE_BUDGET
        spent = self._outline_bytes + len(result.outline["png"])
        if spent > budget:
            return "over budget"

        self._outline_bytes = spent
        return result.outline

    def _facts(self) -> str:
        """Return what was run, when and where, as the items of a description list."""
        inputs, output, options = self._request
        words = ["nodeforge", self._command]
        words += [shlex.quote(str(each)) for each in inputs[:_SHOWN_INPUTS]]
        if len(inputs) > _SHOWN_INPUTS:
            words.append(f"(and {len(inputs) - _SHOWN_INPUTS:,} more)")
        if output is not None:
            words += ["-o", shlex.quote(os.fspath(output))]

        facts = {
            "Command": " ".join(words + _as_flags(options)),
            "Run in": os.path.abspath("."),
            "Output": "" if output is None else os.path.abspath(output),
            "Started": f"{self._started:%Y-%m-%d %H:%M %z}",
            "Version": VERSION,
        }
        return "\n".join(
            f"<div><dt>{name}</dt> <dd>{html.escape(text)}</dd></div>"
            for name, text in facts.items()
            if text
        )

    def _without_rows(self) -> str:
        is_dry_run = self._request.options.get("dry_run", False)
        totals = self._totals.by_outcome()
        if is_dry_run and "built" in totals:
            totals["built"] = totals["built"].replace("built", "would be built")

        outcomes = [_tile(outcome, text) for outcome, text in totals.items()]
        causes = [_cause_line(cause) for cause in self._totals.causes.worst_first()]

        return string.Template(_resource("page.html")).substitute(
            schema=SCHEMA_VERSION,
            facts=self._facts(),
            dry_run="This was a dry run: nothing was written." if is_dry_run else "",
            command=self._command,
            extent=f"{counted(self._maps, 'map')} in {counted(self._files_with_maps, 'file')}",
            outcomes="\n".join(outcomes),
            causes="\n".join(causes),
            style=_resource("page.css"),
            script="\n".join(map(_resource, _SCRIPTS)),
        )


def _resource(name: str) -> str:
    return resources.files(__package__).joinpath("web", name).read_text("utf-8")


def _as_flags(options: Mapping[str, Any]) -> list[str]:
    """Spell the options that were given as the command line does."""
    flags = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if isinstance(value, tuple):
            value = ",".join(value)
        if name == "memory_limit" and value:
            value = f"{value / 2**20:.10g}M"

        for each in value if isinstance(value, list) else [value]:
            if each is True:
                flags.append(flag)
            elif each is not None and each is not False:
                flags += [flag, shlex.quote(str(each))]
    return flags


def _map_row(result: MapReport | MapCheck, entry: Entry) -> list[Any]:
    """Return a map's row, in the order in which `toRow` in rows.js reads it."""
    if isinstance(result, MapCheck):
        before = {}
        seconds = None
        passed = [f"{name} {-room:,} over" for name, room in result.headroom.items() if room < 0]
        after: dict[str, Any] = {**result.figures, "nodes": result.nodes}
        after["engines"] = result.engines
        if result.map_format != "quake3":
            after["limits_passed"] = passed
    else:
        before = result.before
        seconds = result.seconds
        after = result.after or _stored_figures(result)

    # A map that failed is counted as that, and not as broken too.
    verdict = "" if entry.outcome == "failed" else result.verdict
    notes = _notes(entry)
    row = [result.name, entry.outcome, notes, verdict, result.map_format]
    names = _FIGURES + _QUAKE3_FIGURES if result.map_format == "quake3" else _FIGURES
    return [*row, _in_order(before, names), _in_order(after, names), seconds]


def _stored_figures(result: MapReport) -> dict[str, Any]:
    """Return the figures of a map with no `after`, as in the resume state of release 0.1."""
    if not result.subsectors:
        return {}
    return {name: getattr(result, name, None) for name in _FIGURES}


def _in_order(figures: dict[str, Any], names: tuple[str, ...]) -> list[Any]:
    return [figures.get(name) for name in names] if figures else []


def _notes(entry: Entry) -> list[list[Any]]:
    """Return each message as `toNote` in rows.js reads it.

    After the first few findings of a code, one note stands for the rest and has all their places.
    """
    seen: Counter[int] = Counter()
    places_of_rest: dict[int, list[tuple[float, float]]] = {}
    notes = []
    for note, cause in zip(entry.notes, entry.causes, strict=True):
        places = [note.at] if note.at and all(map(math.isfinite, note.at)) else []
        manual = "findings" if note.is_finding else "messages"

        seen[cause] += 1
        if not note.is_finding or seen[cause] <= _SHOWN_OF_A_KIND:
            notes.append([cause, note.message, note.code, manual, places])
        elif cause in places_of_rest:
            places_of_rest[cause] += places
        else:
            places_of_rest[cause] = places
            notes.append(
                [cause, "more of this kind are in check --json", note.code, manual, places]
            )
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
        f'<button class="cause" value="{cause.number}" data-severity="{severity}" '
        f'data-name="{severity}:{html.escape(cause.first.code) or cause.number}">'
        f'<span class="number">{cause.extent}</span> '
        f'<span class="badge {severity}">{severity}</span> '
        f'<span class="wording" title="{wording}">{wording}</span> '
        f'<span class="faint">first in {html.escape(cause.place)}</span></button>'
    )
