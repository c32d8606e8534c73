"""The report of a run: JSON Lines for programs, or one page for people."""

import contextlib
import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any

from nodeforge.batch.page import Page
from nodeforge.batch.plan import AnyPath, names_page
from nodeforge.batch.task import Request
from nodeforge.containers.disk import replacing
from nodeforge.errors import FileError
from nodeforge.reports import SCHEMA_VERSION, FileCheck, FileReport, MapCheck, MapReport

Row = dict[str, Any]
Writer = Callable[[FileReport | FileCheck], None]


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
            "messages": [asdict(said) for said in file.messages],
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
            "messages": [asdict(said) for said in file.messages] + row["messages"],
            "input_sha256": file.input_sha256,
            "output_sha256": file.output_sha256,
            "resumed": file.resumed,
        }


@contextlib.contextmanager
def report_writer(path: AnyPath, command: str, request: Request) -> Iterator[Writer]:
    """Yield a function that adds one file's rows to the report.

    Rows go to disk as they come. The report takes its name only when the run has ended.
    """
    target = Path(path)

    # If the report cannot be written, fail before the run and not hours later.
    with replacing(target, probe=True):
        pass

    writer = _page_writer(target, command, request) if names_page(path) else _lines_writer(target)
    with writer as write:
        yield write


@contextlib.contextmanager
def _lines_writer(target: Path) -> Iterator[Writer]:
    """Write JSON Lines. The failures have a spool of their own, so that they can come first."""
    with _spool(target) as failures, _spool(target) as others:

        def write(file: FileReport | FileCheck) -> None:
            for row in rows_of(file):
                spool = failures if row["status"] == "failed" else others
                with _spooling(target):
                    spool.write(json.dumps(row).encode() + b"\n")

        yield write

        with _spooling(target):
            failures.seek(0)
            others.seek(0)
        with replacing(target) as out:
            shutil.copyfileobj(failures, out)
            shutil.copyfileobj(others, out)


@contextlib.contextmanager
def _page_writer(target: Path, command: str, request: Request) -> Iterator[Writer]:
    """Write the page. Its rows wait in a spool, since the totals come before them."""
    page = Page(command, request)
    with _spool(target) as spool:

        def write(file: FileReport | FileCheck) -> None:
            with _spooling(target):
                spool.write(page.pack(file))

        yield write

        with _spooling(target):
            spool.write(page.last_bytes())
            spool.seek(0)
        with replacing(target) as out:
            page.write(spool, out)


@contextlib.contextmanager
def _spool(target: Path) -> Iterator[IO[bytes]]:
    """Yield a nameless file beside the report. The system's temporary folder may be in memory."""
    with _spooling(target):
        spool = tempfile.TemporaryFile(dir=target.resolve().parent)  # noqa: SIM115

    try:
        yield spool
    finally:
        # Closing tries a failed write again, and that error would hide the message.
        with contextlib.suppress(OSError):
            spool.close()


@contextlib.contextmanager
def _spooling(target: Path) -> Iterator[None]:
    """Turn any failure to write a spool into a message."""
    try:
        yield
    except OSError as error:
        raise FileError(
            f"cannot write the report {target}: {error.strerror}. The files that were finished "
            "stay so. Free some space or choose another --report, and run the command again.",
            "cannot-write",
            path=str(target),
            reason=error.strerror,
        ) from error
