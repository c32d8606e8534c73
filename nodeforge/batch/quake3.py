"""Compiling a Quake 3 map, from file to files."""

import contextlib
import os
import time
from pathlib import Path

from nodeforge.arguments import require_choice, require_type
from nodeforge.batch.plan import AnyPath, Inputs, as_paths, names_folder
from nodeforge.containers.disk import read_file, write_file, write_files
from nodeforge.core.threads import Progress, Threads, threads_for
from nodeforge.errors import MapError, UsageError, cause_of
from nodeforge.options import VIS_LEVELS, VisLevel
from nodeforge.quake3.formats.game import game_folders
from nodeforge.quake3.formats.ibsp import visible_share, write_ibsp
from nodeforge.quake3.formats.side_files import write_lin
from nodeforge.quake3.pipeline.stages import compile_map
from nodeforge.reports import Quake3Report


def compile_quake3(
    source: AnyPath,
    output: AnyPath,
    *,
    game: Inputs | None = None,
    vis: VisLevel = "full",
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Quake3Report:
    """Write a .bsp, with its .prt and .srf. A map that fails leaves them as they were."""
    require_choice("vis", vis, VIS_LEVELS)
    for name, value in (("source", source), ("output", output)):
        require_type(name, value, (str, os.PathLike), "a path")

    path = Path(source)
    threads = threads_for(jobs, progress)
    start = time.perf_counter()

    named_folders = None if game is None else as_paths(game)
    folders = game_folders(path, named_folders)
    target = _target(path, output)

    report = Quake3Report(path=str(path), output=str(target))
    try:
        _compile(path, target, folders, vis, threads, report)
    except Exception as error:
        report.cause = cause_of(error)

    report.seconds = time.perf_counter() - start
    return report


def _target(source: Path, output: AnyPath) -> Path:
    """Return the path of the .bsp, and refuse one that would overwrite the source."""
    target = Path(output, f"{source.stem}.bsp") if names_folder(output) else Path(output)
    if target.suffix.lower() != ".bsp":
        raise UsageError("the output's name must end in .bsp, or be that of a folder.")

    side_files = [target.with_suffix(suffix) for suffix in (".prt", ".srf", ".lin")]
    written = [os.path.realpath(path) for path in (target, *side_files)]
    if os.path.realpath(source) in written:
        raise UsageError(f"the output would overwrite {source}. Name another.")
    return target


def _compile(
    path: Path, target: Path, folders: list[Path], vis: str, threads: Threads, report: Quake3Report
) -> None:
    """Compile the map, write its files and fill in its report."""
    text = read_file(path)
    layout, bsp, side_files, _ = compile_map(text, folders, report.warnings, threads, vis=vis)

    # A map that leaks gets only a .lin, which editors draw as a line through the gap.
    trail = target.with_suffix(".lin")
    if layout.leak:
        write_file(trail, write_lin(layout.leak.trail))
        report.leak = [(x, y, z) for x, y, z in layout.leak.trail.tolist()]
        raise MapError(f"{layout.leak_message}. Follow {trail} in your editor, and close the gap.")

    assert bsp is not None  # only a leak stops a compile short
    beside = {target.with_suffix(suffix): chunks for suffix, chunks in side_files.items()}
    write_files({target: write_ibsp(bsp), **beside})

    # Editors would go on showing the leak in an old .lin.
    with contextlib.suppress(OSError):
        trail.unlink()

    report.brushes = len(bsp.brushes)
    report.surfaces = len(bsp.surfaces)
    report.leaves = len(bsp.leaves)
    report.clusters = layout.clusters.total
    report.portals = len(layout.clusters.portals.plane)
    report.areas = int(layout.area.max()) + 1
    report.visible_share = visible_share(bsp)
