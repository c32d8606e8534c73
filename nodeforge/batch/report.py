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
from nodeforge.reports import SCHEMA_VERSION, FileCheck, FileReport, MapCheck, MapReport

Row = dict[str, Any]
Writer = Callable[[FileReport | FileCheck], None]

_ROWS_GO_HERE = "<!-- rows -->"  # in report.html

# The keys of a row that the page shows. A last column holds all the row's messages.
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


def rows_of(file: FileReport | FileCheck) -> Iterator[Row]:
    """Yield a row for each map, or one for a file that failed. A run's rows have the same keys."""
    return _check_rows(file) if isinstance(file, FileCheck) else _build_rows(file)


def _check_rows(file: FileCheck) -> Iterator[Row]:
    for each in [MapCheck(name="")] if file.cause else file.maps:
        row = asdict(each)
        del row["name"]
        if file.cause:
            row["verdict"] = "broken"
        yield {
            "schema": SCHEMA_VERSION,
            "file": file.path,
            "map": each.name or None,
            "status": "failed" if file.cause else "checked",
            "cause": file.cause,
            **row,
        }


def _build_rows(file: FileReport) -> Iterator[Row]:
    maps = file.maps
    if file.status == "failed":
        failure = MapReport(
            name="", status="failed", cause=file.cause, retry=file.retry, seconds=file.seconds
        )
        maps = [failure]

    for each in maps:
        row = asdict(each)
        del row["name"]
        yield {
            "schema": SCHEMA_VERSION,
            "file": file.path,
            "map": each.name or None,
            **row,
            "warnings": file.warnings + each.warnings,
            "input_sha256": file.input_sha256,
            "output_sha256": file.output_sha256,
            "resumed": file.resumed,
        }


@contextlib.contextmanager
def report_writer(path: AnyPath) -> Iterator[Writer]:
    """Yield a function that adds one file's rows to the report.

    Rows go to disk as they come, in two temporary files so that the failures can come first.
    The report takes its name only when the run has ended.
    """
    is_page = Path(path).suffix.lower() in (".html", ".htm")
    totals: Counter[str] = Counter()

    with tempfile.TemporaryFile() as failures, tempfile.TemporaryFile() as others:

        def write(file: FileReport | FileCheck) -> None:
            for row in rows_of(file):
                totals[row["status"]] += 1
                text = _table_row(row) if is_page else json.dumps(row) + "\n"
                spool = failures if row["status"] == "failed" else others
                spool.write(text.encode(errors="backslashreplace"))

        # If the report cannot be written, fail before the run and not hours later.
        with replacing(Path(path), probe=True):
            pass

        yield write

        around_rows = _empty_page(totals) if is_page else ""
        head, _, tail = around_rows.partition(_ROWS_GO_HERE)
        with replacing(Path(path)) as out:
            out.write(head.encode())
            for spool in (failures, others):
                spool.seek(0)
                shutil.copyfileobj(spool, out)
            out.write(tail.encode())


def _table_row(row: Row) -> str:
    """Return a row as HTML."""
    limits = [f"past vanilla: {limit}" for limit in row.get("limits_passed", [])]
    found = [finding["message"] for finding in row.get("findings", [])]
    messages = [row["cause"], *found, *row.get("warnings", []), *limits, *row.get("notices", [])]
    notes = "\n".join(message for message in messages if message)

    # A zero or a null is left blank.
    texts = [str(row.get(key) or "") for key in _COLUMNS]
    cells = "".join(f"<td>{html.escape(text)}" for text in (*texts, notes))
    return f'<tr class="{row["status"]}">{cells}\n'


def _empty_page(totals: Counter[str]) -> str:
    """Return the page with its totals and headings, but without its rows."""
    counts = [f"{count:,} {status}" for status, count in sorted(totals.items())]
    names = [key.removeprefix("map_") for key in _COLUMNS]
    headings = [f"<th><button>{name}</button>" for name in (*names, "notes")]

    template = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    return string.Template(template).substitute(
        totals=", ".join(counts) or "no maps",
        headings="".join(headings),
        schema=SCHEMA_VERSION,
    )
