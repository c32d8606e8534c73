"""The report of a run: JSON Lines for programs, or one page for people."""

import contextlib
import html
import json
import shutil
import string
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import asdict
from importlib import resources
from pathlib import Path
from typing import Any

from nodeforge.batch.plan import AnyPath
from nodeforge.containers.disk import replacing
from nodeforge.reports import SCHEMA_VERSION, FileReport, MapReport

Row = dict[str, Any]
Writer = Callable[[FileReport], None]

_COLUMNS = (
    "status",
    "file",
    "map",
    "map_format",
    "nodes",
    "lines",
    "segs",
    "subsectors",
    "seconds",
)


def rows_of(file: FileReport) -> Iterator[Row]:
    """Yield a row for each map, or one for a file that failed. All rows have the same keys."""
    failure = MapReport(
        name="", status="failed", cause=file.cause, retry=file.retry, seconds=file.seconds
    )
    for each in [failure] if file.status == "failed" else file.maps:
        row = asdict(each)
        yield {
            "schema": SCHEMA_VERSION,
            "file": file.path,
            "map": row.pop("name") or None,
            **row,
            "warnings": file.warnings + each.warnings,
            "input_sha256": file.input_sha256,
            "output_sha256": file.output_sha256,
            "resumed": file.resumed,
        }


@contextlib.contextmanager
def report_writer(path: AnyPath) -> Iterator[Writer]:
    """Rows go to disk as they come. The report takes its name only when the run has ended."""
    page = Path(path).suffix.lower() in (".html", ".htm")
    totals: Counter[str] = Counter()
    with tempfile.TemporaryFile() as failures, tempfile.TemporaryFile() as others:

        def write(file: FileReport) -> None:
            for row in rows_of(file):
                totals[row["status"]] += 1
                text = _table_row(row) if page else json.dumps(row) + "\n"
                spool = failures if row["status"] == "failed" else others
                spool.write(text.encode(errors="backslashreplace"))

        with replacing(Path(path), probe=True):  # fail now, not at the end of the night
            pass
        yield write
        head, tail = _page(totals).split("<!-- rows -->") if page else ("", "")
        with replacing(Path(path)) as out:
            out.write(head.encode())
            for spool in (failures, others):
                spool.seek(0)
                shutil.copyfileobj(spool, out)
            out.write(tail.encode())


def _table_row(row: Row) -> str:
    passed = [f"past vanilla: {limit}" for limit in row["limits_passed"]]
    notes = "\n".join(filter(None, [row["cause"], *row["warnings"], *passed, *row["notices"]]))
    cells = "".join(
        f"<td>{html.escape(str(text or ''))}" for text in (*map(row.get, _COLUMNS), notes)
    )
    return f'<tr class="{row["status"]}">{cells}\n'


def _page(totals: Counter[str]) -> str:
    template = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    names = (*(name.removeprefix("map_") for name in _COLUMNS), "notes")
    return string.Template(template).substitute(
        totals=", ".join(f"{count:,} {status}" for status, count in sorted(totals.items()))
        or "no maps",
        headings="".join(f"<th><button>{name}</button>" for name in names),
        schema=SCHEMA_VERSION,
    )
