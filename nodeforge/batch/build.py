"""Building files."""

from pathlib import Path, PureWindowsPath

from nodeforge.batch.plan import AnyPath, Inputs, Task, plan_tasks
from nodeforge.containers.disk import companion, read_companion, read_file, write_file
from nodeforge.errors import FileError, UsageError, describe_crash
from nodeforge.formats.rmb import read_rmb
from nodeforge.model.crew import Crew, Progress, all_cores
from nodeforge.options import Options
from nodeforge.pipeline.context import Context
from nodeforge.pipeline.wad import build_wad
from nodeforge.reports import BuildReport, FileReport


def build(
    inputs: Inputs,
    output: AnyPath | None = None,
    *,
    options: Options | None = None,
    in_place: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> BuildReport:
    """Rebuild the maps in the inputs. Bad files and maps are reported, not raised."""
    crew = Crew(job_count(jobs), progress)
    tasks = plan_tasks(inputs, output, in_place)
    return BuildReport(files=[build_file(task, options or Options(), crew) for task in tasks])


def job_count(jobs: int | None) -> int:
    if jobs is not None and jobs < 1:
        raise UsageError("jobs must be 1 or more.")
    return jobs or all_cores()


def _context_of(task: Task, options: Options) -> Context:
    context = Context(gwa=read_companion(task.target, ".gwa"))
    path = Path(options.rmb) if options.rmb else companion(task.source, ".rej")
    if options.reject in ("auto", "full") and (options.rmb or path.is_file()):
        if not path.is_file():
            raise FileError(f"there is no RMB file {path}. Check the path.")
        context.rmb = read_rmb(path.name, read_file(path))
        context.beside_rmb = lambda name: read_file(path.parent / PureWindowsPath(name).name)
    return context


def build_file(task: Task, options: Options, crew: Crew) -> FileReport:
    report = FileReport(path=str(task.source))
    try:
        data = read_file(task.source)
        context = _context_of(task, options)
        chunks = build_wad(data, options, crew, report, context)
        if context.new_gwa:
            write_file(companion(task.target, ".gwa"), context.new_gwa)
        write_file(task.target, chunks or [data])
    except Exception as error:
        cause = str(error) if isinstance(error, FileError) else describe_crash(error)
        return FileReport(path=report.path, status="failed", cause=cause)
    report.output, report.status = str(task.target), "built" if chunks else "unchanged"
    return report
