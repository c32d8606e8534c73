"""Building one file, from disk to disk. This is the work that a worker is given."""

import os
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from nodeforge.batch.archive import Chunks, Walk
from nodeforge.batch.companions import beside_rmb, gwa_source, gwa_target, rmb_path, uses_rmb
from nodeforge.batch.earlier import EarlierOutput, note_kept_output
from nodeforge.batch.kinds import is_textmap, kind_of, kind_of_file, read_input
from nodeforge.batch.messages import failed_file, message
from nodeforge.batch.plan import settle_outputs
from nodeforge.batch.task import FileResult, Settings, Task
from nodeforge.containers.disk import (
    Chunk,
    FilePart,
    WriteError,
    companion,
    copy_file,
    digest_of,
    file_digest,
    is_same_file,
    joined,
    read_companion,
    read_file,
    read_named,
    read_start,
    write_files,
)
from nodeforge.core.arrays import Buffer
from nodeforge.core.threads import Threads
from nodeforge.doom.formats.demos import Demos
from nodeforge.doom.formats.rmb import read_rmb
from nodeforge.doom.formats.wad import is_wad
from nodeforge.doom.pipeline.context import Context
from nodeforge.doom.pipeline.wad import build_wad, maps_in, named_by
from nodeforge.errors import FileError, is_transient, message_of
from nodeforge.options import Options
from nodeforge.reports import FileReport, Message, add_messages


def build_file(settings: Settings, task: Task, threads: Threads) -> FileResult:
    """Build one file. A failure comes back as a report, and is never raised."""
    start = time.perf_counter()
    try:
        result = _build(task, settings, threads)
    except WriteError as error:
        result = FileResult([failed_file(task.source, message_of(error))], finished=False)
    except Exception as error:
        result = give_up(task, settings, message_of(error), retry=is_transient(error))

    result.reports[0].seconds = round(time.perf_counter() - start, 4)
    return result


def build_in_memory(
    data: bytes, name: str, options: Options, threads: Threads
) -> tuple[bytes, FileReport]:
    """Build a file's bytes. An archive's report takes in those of its members."""
    start = time.perf_counter()
    report = FileReport(path=name)
    settings = Settings(options, hashes=True)
    try:
        context = _with_rmb(Context(), Path(options.rmb) if options.rmb else None)
        chunks, members = _rebuild(data, settings, context, threads, report)
    except Exception as error:
        return data, failed_file(name, message_of(error), retry=is_transient(error))

    _note_result(report, data, chunks, settings)
    for member in members:
        report.maps += member.maps
        add_messages(report, *[_of_member(member.path, each) for each in member.messages])

    # Several members may have failed.
    report.cause = " ".join(each.text for each in report.messages if each.severity == "error")

    report.seconds = round(time.perf_counter() - start, 4)
    return (joined(chunks) if chunks else data), report


def _of_member(path: str, said: Message) -> Message:
    """Word a member's message for the report of its archive."""
    return replace(said, text=f"{path}: {said.text}", figures=said.figures | {"member": path})


def give_up(task: Task, settings: Settings, cause: Message, *, retry: bool) -> FileResult:
    """Report a file as failed. If it is missing from a mirror, copy it there as it is."""
    report = failed_file(task.source, cause, retry=retry)
    if task.mirrored:
        try:
            _fill_gap(task, settings, report)
        except FileError as error:
            if str(error) != cause.text:  # an unreadable file fails twice in the same words
                add_messages(report, message("not-copied", reason=message_of(error)))
    elif os.path.isfile(task.target) and not is_same_file(task.source, task.target):
        note_kept_output(report, task)

    return FileResult([report], finished=False)


def _fill_gap(task: Task, settings: Settings, report: FileReport) -> None:
    """Copy a failed file and its .gwa, unless that would replace an earlier output."""
    target = Path(task.target)
    if not settings.dry_run:
        settle_outputs(task)  # its worker may have been killed between the two

    if os.path.isfile(target) and file_digest(target) != file_digest(Path(task.source)):
        note_kept_output(report, task)
        return

    _copy(task, settings, report)

    gwa = gwa_source(task)
    lacks_gwa = task.with_gwa and os.path.isfile(gwa) and not os.path.exists(gwa_target(task))
    if lacks_gwa and not settings.dry_run:
        copy_file(gwa, gwa_target(task))


def _copy(task: Task, settings: Settings, report: FileReport) -> None:
    """Copy a file to its target, and say so in its report."""
    report.output = task.target
    if not settings.dry_run:
        digest = copy_file(Path(task.source), Path(task.target))
        report.input_sha256 = digest
        report.output_sha256 = digest


def _build(task: Task, settings: Settings, threads: Threads) -> FileResult:
    """Read a file, rebuild its maps and write it."""
    source = Path(task.source)
    target = Path(task.target)
    report = FileReport(path=task.source, status="unchanged")

    if task.excluded:
        add_messages(report, message("excluded"))
        _copy(task, settings, report)
        return FileResult([report], finished=True)

    if task.mirrored and not _may_hold_maps(source):
        if is_textmap(read_start(source), source.name):
            add_messages(report, message("loose-textmap"))
        _copy(task, settings, report)
        return FileResult([report], finished=True)

    data = read_input(source)
    is_in_place = is_same_file(source, target)
    if is_in_place and is_textmap(data, source.name):
        raise FileError(
            "a loose TEXTMAP is built into a WAD, which would replace the text. "
            "Name another output, such as -o map.wad.",
            "textmap-in-place",
        )

    chunks: Chunks
    member_reports: list[FileReport] = []
    try:
        context = _context_of(task, settings.options)
        context.editor = settings.editor
        if not isinstance(data, FilePart) and is_wad(data):
            chunks = _build_wad(data, settings, threads, report, context)
        else:
            chunks, member_reports = _rebuild(data, settings, context, threads, report)
    except FileError as error:
        # A damaged file would fail again, so it is finished once it has been copied.
        result = give_up(task, settings, message_of(error), retry=False)
        copied = bool(result.reports[0].output) and not result.reports[0].warnings
        return result._replace(finished=copied)

    files: dict[Path, Sequence[Chunk]] = {target: chunks or [data]}
    if context.new_gwa:
        files[gwa_target(task)] = context.new_gwa
    elif task.with_gwa and context.gwa is not None:
        files[gwa_target(task)] = [context.gwa]
    elif task.with_gwa and os.path.isfile(gwa_target(task)):
        add_messages(report, message("gwa-foreign"))
    elif (
        chunks
        and kind_of(data, name="") == "wad"
        and not _is_gwa(target)
        and os.path.isfile(gwa_target(task))
    ):
        add_messages(report, message("gwa-left", gwa=gwa_target(task).name))

    # Whatever is replaced on the strength of what it held must still hold that at the rename.
    as_read: dict[Path, Chunk | None] = {}
    reports = [report, *member_reports]
    if is_in_place:
        as_read[target] = data
        if task.with_gwa:
            as_read[gwa_target(task)] = context.gwa
    elif not all(each.ok for each in reports):
        earlier = EarlierOutput(task)
        if earlier.would_lose(reports, files):
            return FileResult(earlier.kept(reports), finished=False)
        as_read = earlier.as_read

    # This comes first, since the hashes may read a file that is about to be replaced.
    _note_result(report, data, chunks, settings)
    if not settings.dry_run:
        write_files(files, as_read)
    report.output = task.target

    retry = any(each.retry for file in reports for each in file.maps)
    return FileResult(reports, finished=not retry)


def _is_gwa(path: Path) -> bool:
    return path.suffix.lower() == ".gwa"


def _may_hold_maps(path: Path) -> bool:
    """Tell whether a file is a WAD or an archive. A .gwa is a WAD, but holds only GL nodes."""
    return not _is_gwa(path) and kind_of_file(path) is not None


def _rebuild(
    data: Chunk, settings: Settings, context: Context, threads: Threads, report: FileReport
) -> tuple[Chunks, list[FileReport]]:
    """Return a file's new bytes and, if it is an archive, the reports of its members."""
    member_reports: list[FileReport] = []

    def visit(path: str, wad: Buffer, wad_context: Context) -> Chunks:
        options = settings.options
        if not wad_context.in_archive:
            return _build_wad(wad, settings, wad_context.threads, report, wad_context)

        member_report = FileReport(path=path)
        if options.gwa:
            add_messages(member_report, message("gwa-in-archive"))
            options = _without_gwa(options)

        own_settings = settings._replace(options=options)
        chunks = _build_wad(wad, own_settings, wad_context.threads, member_report, wad_context)
        _note_result(member_report, wad, chunks, settings)
        member_reports.append(member_report)
        return chunks

    walk = Walk(visit, use_rmb=uses_rmb(settings.options), threads=threads)
    walk.finds_demos = settings.editor is None
    chunks = walk.file(report.path, data, context)
    add_messages(report, *walk.notices)
    member_reports = walk.in_order(member_reports)

    for path, cause in walk.failures:
        member_reports.append(failed_file(path, cause))
    return chunks, member_reports


def _build_wad(
    data: Buffer, settings: Settings, threads: Threads, report: FileReport, context: Context
) -> Chunks:
    """Build a WAD's maps, and draw those that the report's page will show."""
    context.old_figures = settings.old_figures
    chunks = build_wad(data, settings.options, threads, report, context)
    if settings.outlines:
        from nodeforge.batch.outline import add_outlines  # brings in Pillow

        add_outlines(report.maps, named_by(context, maps_in(data)))
    return chunks


def _without_gwa(options: Options) -> Options:
    """Return options that build the GL lumps which `gwa` implies, but keep them in the WAD."""
    gl = "v2" if options.gl == "auto" else options.gl
    return replace(options, gwa=False, gl=gl)


def _context_of(task: Task, options: Options) -> Context:
    """Gather the demos, the .gwa and the RMB options that go with a file."""
    context = Context(demos=task.demos or Demos())

    if task.with_gwa:
        # With `gwa`, the new file is made from the input's alone.
        context.gwa_is_earlier = not options.gwa and not os.path.isfile(gwa_source(task))
        wad = Path(task.target if context.gwa_is_earlier else task.source)
        context.gwa = read_companion(wad, ".gwa")
        context.gwa_name = companion(wad, ".gwa").name
    return _with_rmb(context, rmb_path(task, options))


def _with_rmb(context: Context, path: Path | None) -> Context:
    """Read an RMB file into the context, if there is one to use."""
    if path is None:
        return context
    if not os.path.isfile(path):
        raise FileError(
            f"there is no RMB file {os.fspath(path)}. Check the path.",
            "no-rmb-file",
            path=os.fspath(path),
        )

    def read_beside(name: str) -> Buffer | None:
        other = beside_rmb(path, name)
        return read_file(other) if os.path.exists(other) else None

    context.rmb = read_rmb(path.name, read_named(path))
    context.beside_rmb = read_beside
    return context


def _note_result(report: FileReport, data: Chunk, chunks: Chunks, settings: Settings) -> None:
    """Set a report's status, and its hashes if they are wanted, from the old and new bytes."""
    report.status = "built" if chunks else "unchanged"
    if not settings.hashes:
        return

    report.input_sha256 = digest_of([data])
    report.output_sha256 = digest_of(chunks) if chunks else report.input_sha256
