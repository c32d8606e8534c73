"""Compiling one Quake 3 map, from disk to disk. This is the work that a worker is given."""

import contextlib
import time
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from nodeforge.batch.plan import settle_outputs
from nodeforge.batch.quake3_plan import mesh_of
from nodeforge.batch.task import FileResult, Task
from nodeforge.containers.disk import digest_of, read_file, write_file, write_files
from nodeforge.core.arrays import Buffer
from nodeforge.core.messages import extended
from nodeforge.core.threads import Threads
from nodeforge.errors import MapError, is_transient, message_of
from nodeforge.quake3.formats.game import game_folders
from nodeforge.quake3.formats.ibsp import visible_share, write_ibsp
from nodeforge.quake3.formats.side_files import write_lin
from nodeforge.quake3.light.settings import LightOptions
from nodeforge.quake3.model.games import GAMES
from nodeforge.quake3.pipeline.stages import Compiled, compile_map
from nodeforge.reports import FileReport, MapReport, Message, Quake3Report

# The members of a `Quake3Report` that a batch gives as a compiled map's figures.
_FIGURES = ("brushes", "surfaces", "leaves", "clusters", "portals", "areas", "visible_share")


class Quake3Settings(NamedTuple):
    """What to do with every map of a run."""

    game: list[Path] | None  # with none, each map's is the folder above its own
    vis: str
    allow_leak: bool
    light: LightOptions | None = None
    hashes: bool = False  # put the SHA-256 of the .map and the .bsp in the reports
    format: str = "quake3"  # a key of `GAMES`

    def folders_of(self, task: Task) -> list[Path]:
        return game_folders(Path(task.source), None) if self.game is None else self.game


class Attempt(NamedTuple):
    """What compiling one map gave."""

    report: Quake3Report
    retry: bool = False  # a crash caused the failure, so a later run may get past it
    game_stamps: dict[str, str] | None = None
    input_sha256: str = ""
    output_sha256: str = ""


def compile_file(settings: Quake3Settings, task: Task, threads: Threads) -> Attempt:
    """Compile a map and write its files. A failure comes back in the report, and is not raised."""
    start = time.perf_counter()
    report = Quake3Report(path=task.source, output=task.target)
    try:
        attempt = _compile(settings, task, threads, report)
    except Exception as error:
        cause = message_of(error)
        report.cause = cause.text
        report.messages.append(cause)
        attempt = Attempt(report, retry=is_transient(error))

    report.warnings = [each.text for each in report.messages if each.severity == "warning"]
    report.seconds = time.perf_counter() - start
    return attempt


def compile_in_batch(settings: Quake3Settings, task: Task, threads: Threads) -> FileResult:
    """Compile a map, and report it as a build reports a file of one map."""
    return _as_file_result(compile_file(settings, task, threads), settings.format)


def give_up(task: Task, cause: Message) -> FileResult:
    """Report a map whose worker was lost. The end of the run settles what that was writing."""
    report = Quake3Report(path=task.source, output=task.target, cause=cause.text, messages=[cause])
    return _as_file_result(Attempt(report, retry=True))


def _compile(
    settings: Quake3Settings, task: Task, threads: Threads, report: Quake3Report
) -> Attempt:
    """Compile the map, write its files and fill in its report."""
    text = read_file(Path(task.source))
    compiled = compile_map(
        text,
        settings.folders_of(task),
        report.messages,
        threads,
        vis=settings.vis,
        light=settings.light,
        allow_leak=settings.allow_leak,
        game_format=GAMES[settings.format],
    )
    layout = compiled.layout
    bsp = compiled.bsp

    target = Path(task.target)
    trail = target.with_suffix(".lin")
    settle_outputs(task)  # an earlier run may have been killed among them

    if layout.leak and layout.leak_message:
        report.leak = [(x, y, z) for x, y, z in layout.leak.trail.tolist()]
        remedy = f". Follow {trail} in your editor, and close the gap."
        advice = extended(layout.leak_message, remedy, trail=str(trail))

        # A map that a leak stops gets only a .lin, which editors draw as a line through the gap.
        if bsp is None:
            write_file(trail, write_lin(layout.leak.trail))
            raise MapError(advice.text, advice.code, **advice.figures)
        report.messages.append(advice)

    assert bsp is not None  # only a leak stops a compile short
    files = _files_of(task, compiled, GAMES[settings.format].version)
    write_files(files)

    # Editors would go on showing the leak in an old .lin.
    if not layout.leak:
        with contextlib.suppress(OSError):
            trail.unlink()

    report.brushes = len(bsp.brushes)
    report.surfaces = len(bsp.surfaces)
    report.leaves = len(bsp.leaves)
    report.clusters = layout.clusters.total
    report.portals = len(layout.clusters.portals.plane)
    report.areas = int(layout.area.max()) + 1
    report.visible_share = visible_share(bsp)

    attempt = Attempt(report, game_stamps=compiled.game_stamps)
    if not settings.hashes:
        return attempt
    return attempt._replace(input_sha256=digest_of([text]), output_sha256=digest_of(files[target]))


def _files_of(task: Task, compiled: Compiled, version: int) -> dict[Path, Sequence[Buffer]]:
    """Return the content of each of a map's outputs, in the task's order."""
    assert compiled.bsp is not None
    target = Path(task.target)

    files: dict[Path, Sequence[Buffer]] = {target: write_ibsp(compiled.bsp, version)}
    for suffix, chunks in compiled.side_files.items():
        files[target.with_suffix(suffix)] = chunks
    if compiled.layout.leak:
        files[target.with_suffix(".lin")] = write_lin(compiled.layout.leak.trail)

    mesh = mesh_of(task)
    if mesh:
        from nodeforge.quake3.pipeline.export import mesh_files  # most compiles want no mesh

        for name, data in mesh_files(compiled.bsp, mesh).items():
            files[mesh.with_name(name)] = [data]
    return files


def _as_file_result(attempt: Attempt, format: str = "quake3") -> FileResult:
    """Put an attempt in the form that reports, totals and the resume state take."""
    report = attempt.report
    seconds = round(report.seconds, 4)

    members = asdict(report)
    figures = {name: members[name] for name in _FIGURES if report.ok}
    if report.leak:
        figures["leak"] = [list(point) for point in report.leak]

    result = MapReport(
        name=Path(report.path).stem,
        status="built" if report.ok else "failed",
        cause=report.cause,
        retry=attempt.retry,
        map_format="quake3",
        nodes=f"ibsp{GAMES[format].version}" if report.ok else "",
        warnings=report.warnings,
        messages=report.messages,
        seconds=seconds,
        after=figures,
    )
    file = FileReport(
        path=report.path,
        output=report.output if report.ok else "",
        status="built" if report.ok else "unchanged",
        maps=[result],
        input_sha256=attempt.input_sha256,
        output_sha256=attempt.output_sha256,
        seconds=seconds,
    )

    # A map that failed has no .bsp for the resume state to vouch for, so each run tries it again.
    return FileResult([file], finished=report.ok, uses=attempt.game_stamps)
