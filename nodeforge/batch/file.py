"""Building one file, from disk to disk. This is the work that a worker is given."""

import hashlib
import os
import time
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from nodeforge.batch.archive import Chunks, Walk
from nodeforge.batch.kinds import kind_of
from nodeforge.batch.plan import Task
from nodeforge.containers.disk import (
    companion,
    copy_file,
    read_companion,
    read_file,
    read_start,
    write_file,
)
from nodeforge.core.arrays import Buffer
from nodeforge.core.threads import Threads
from nodeforge.doom.formats.rmb import read_rmb
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.wad import build_wad
from nodeforge.errors import FileError, cause_of, is_transient
from nodeforge.options import Options
from nodeforge.reports import FileReport


class Orders(NamedTuple):
    options: Options
    dry_run: bool = False
    hashes: bool = False


class Limits(NamedTuple):
    """How a file's worker process is to run, and where."""

    seconds: float | None = None
    memory: int | None = None  # bytes resident
    cluster: str | None = None
    announce: bool = False  # say so if a worker has to compile
    threads: int = 1


class Done(NamedTuple):
    reports: list[FileReport]  # the file's own, then those of the WADs in it
    settled: bool  # running again would give the same, so a resumed run need not


def build_file(task: Task, orders: Orders, threads: Threads) -> Done:
    """Never raises: a failure is a report, and the file is copied if it is being mirrored."""
    start = time.perf_counter()
    try:
        done = _build(task, orders, threads)
    except Exception as error:
        done = give_up(task, orders, cause_of(error), retry=is_transient(error))
    done.reports[0].seconds = round(time.perf_counter() - start, 4)
    return done


def give_up(task: Task, orders: Orders, cause: str, *, retry: bool) -> Done:
    report = FileReport(path=task.source, status="failed", cause=cause, retry=retry)
    try:
        if task.mirrored:
            _copy(task, orders, report)
    except FileError as error:
        report.warnings += [] if str(error) == cause else [f"it could not be copied: {error}"]
    return Done([report], settled=False)


def rmb_path(task: Task, options: Options) -> Path | None:
    if options.reject not in ("auto", "full") or options.repair:
        return None
    if options.rmb:
        return Path(options.rmb)
    path = companion(Path(task.source), ".rej")
    return path if path.is_file() and path != Path(task.source) else None


def _copy(task: Task, orders: Orders, report: FileReport) -> None:
    report.output = task.target
    if not orders.dry_run:
        report.input_sha256 = report.output_sha256 = copy_file(Path(task.source), Path(task.target))


def _build(task: Task, orders: Orders, threads: Threads) -> Done:
    source, target = Path(task.source), Path(task.target)
    reports = [report := FileReport(path=task.source, status="unchanged")]
    is_gwa = source.suffix.lower() == ".gwa"
    if task.mirrored and (is_gwa or not kind_of(read_start(source), source.name)):
        rebuilt_with_its_wad = is_gwa and orders.options.gwa and companion(source, ".wad").exists()
        if not rebuilt_with_its_wad:
            _copy(task, orders, report)
        return Done(reports, settled=True)
    data = read_file(source)
    try:
        context = _context_of(task, orders.options)
        chunks = _rebuild(data, orders, context, threads, reports)
    except FileError as error:
        done = give_up(task, orders, str(error), retry=False)
        return done._replace(settled=task.mirrored and not done.reports[0].warnings)
    if not orders.dry_run:
        if context.new_gwa:
            write_file(companion(target, ".gwa"), context.new_gwa)
        write_file(target, chunks or [data])
    report.output, report.status = task.target, "built" if chunks else "unchanged"
    if orders.hashes:
        _add_hashes(report, data, chunks)
    return Done(reports, settled=not any(m.retry for r in reports for m in r.maps))


def _rebuild(
    data: bytes, orders: Orders, context: Context, threads: Threads, reports: list[FileReport]
) -> Chunks:
    options = orders.options

    def visit(path: str, wad: Buffer, around: Context) -> Chunks:
        if not around.in_archive:
            return build_wad(wad, options, threads, reports[0], around)
        report = FileReport(path=path)
        if options.gwa:
            report.notices.append("in an archive, GL lumps go in the WAD itself.")
        inside = replace(options, gwa=False, gl="v2" if options.gl == "auto" else options.gl)
        chunks = build_wad(wad, inside if options.gwa else options, threads, report, around)
        report.status = "built" if chunks else "unchanged"
        if orders.hashes:
            _add_hashes(report, wad, chunks)
        reports.append(report)
        return chunks

    walk = Walk(visit, use_rmb=options.reject in ("auto", "full") and not options.repair)
    chunks = walk.file(reports[0].path, data, context)
    reports += [FileReport(path=path, status="failed", cause=why) for path, why in walk.failures]
    return chunks


def _context_of(task: Task, options: Options) -> Context:
    gwa = read_companion(Path(task.target), ".gwa") or read_companion(Path(task.source), ".gwa")
    context = Context(gwa=gwa)
    if path := rmb_path(task, options):
        if not path.is_file():
            raise FileError(f"there is no RMB file {os.fspath(path)}. Check the path.")
        folder = path.parent
        context.rmb = read_rmb(path.name, read_file(path))
        context.beside_rmb = lambda name: read_file(folder / PureWindowsPath(name).name)
    return context


def _add_hashes(report: FileReport, data: Buffer, chunks: Chunks) -> None:
    digest = hashlib.sha256()
    for chunk in chunks or ():
        digest.update(chunk)
    report.input_sha256 = hashlib.sha256(data).hexdigest()
    report.output_sha256 = digest.hexdigest() if chunks else report.input_sha256
