"""Building files, folders and archives."""

import functools
import os
from collections.abc import Callable, Iterable
from dataclasses import replace

from nodeforge.arguments import require_names, require_type
from nodeforge.batch.clashes import refuse_clashes, with_one_writer_each
from nodeforge.batch.companions import borrowed_wads, gwa_source, gwa_target, rmb_path
from nodeforge.batch.demos import with_loose_demos
from nodeforge.batch.file import build_file, give_up
from nodeforge.batch.plan import AnyPath, Inputs, as_globs, as_paths, plan_tasks
from nodeforge.batch.run import new_run, run_plan
from nodeforge.batch.task import Builder, FileResult, Settings, Task, Work
from nodeforge.containers.disk import digest_of
from nodeforge.core.threads import Progress, threads_on_demand
from nodeforge.doom.pipeline.context import Editor
from nodeforge.errors import UsageError
from nodeforge.options import NodesChoice, Options
from nodeforge.reports import BuildReport, FileReport, Message


def build(
    inputs: Inputs,
    output: AnyPath | None = None,
    *,
    options: Options | None = None,
    in_place: bool = False,
    jobs: int | None = None,
    dry_run: bool = False,
    timeout: float | None = None,
    memory_limit: int | None = None,
    cluster: str | None = None,
    report: AnyPath | None = None,
    exclude: str | Iterable[str] = (),
    progress: Progress | None = None,
    on_file: Callable[[FileReport], None] | None = None,
    old_figures: bool = True,
) -> BuildReport:
    """Rebuild the maps in the inputs. Bad files and maps are reported, not raised.

    With `on_file`, each file's report goes there as it is ready, and the result keeps only
    those that hold a failure. Files that match a glob of `exclude` are copied unexamined.
    Without `old_figures`, each map's `before` is left empty, unless its row is to be stored.
    """
    require_names(output=output)
    require_type("options", options, (Options, type(None)), "an Options")
    if (output is None) != in_place:
        raise UsageError("give either an output or in-place, and not both.")
    threads = threads_on_demand(jobs, progress)
    run = new_run(threads, timeout, memory_limit, cluster, report, on_file)

    options = options or Options()
    if options.rmb:
        # A cluster's workers start in folders of their own.
        options = replace(options, rmb=os.path.abspath(options.rmb))

    inputs = as_paths(inputs)
    exclude = as_globs(exclude)
    defaults = vars(Options())
    chosen = {name: value for name, value in vars(options).items() if value != defaults[name]}
    run = run.asked(inputs, output, in_place=in_place, dry_run=dry_run, **chosen, exclude=exclude)

    plan = plan_tasks(inputs, output, ignored=[report] if report else [], exclude=exclude)
    plan.tasks = with_loose_demos(with_one_writer_each(plan.tasks, options))
    refuse_clashes(plan, options, report)

    # Only the report and the resume state need hashes.
    hashes = bool(report) or any(task.state_folder for task in plan.tasks)
    settings = Settings(options, dry_run, hashes, outlines=run.has_page)
    settings = settings._replace(old_figures=old_figures or hashes)
    return run_plan(plan, _doom_builder(settings), run)


def build_for_editor(
    source: str,
    output: str,
    options: Options,
    udmf_nodes: NodesChoice,
    progress: Progress | None,
    on_file: Callable[[FileReport], None],
) -> BuildReport:
    """Build a file that an editor has just saved."""
    run = new_run(threads_on_demand(None, progress), None, None, None, None, on_file)
    plan = plan_tasks(source, output)
    plan.tasks = with_one_writer_each(plan.tasks, options)
    refuse_clashes(plan, options, None)

    hashes = any(task.state_folder for task in plan.tasks)
    settings = Settings(options, hashes=hashes, editor=Editor(udmf_nodes))
    return run_plan(plan, _doom_builder(settings), run)


def _doom_builder(settings: Settings) -> Builder:
    work = Work(
        name="build",
        run=functools.partial(build_file, settings),
        give_up=functools.partial(_give_up, settings),
        warm_up=functools.partial(_warm_up, settings.options),
        timeout_remedy="Raise --timeout, or use --reject zero.",
    )
    digest = functools.partial(_settings_digest, settings)
    return Builder("build", work, digest, dry_run=settings.dry_run)


def _give_up(settings: Settings, task: Task, cause: Message) -> FileResult:
    return give_up(task, settings, cause, retry=True)


def _warm_up(options: Options) -> None:
    from nodeforge.doom.pipeline.warm_up import build_sample  # only workers need this

    build_sample(options)


def _settings_digest(settings: Settings, task: Task) -> str:
    """Return a digest of the builder, the options and the task's other files."""
    from nodeforge.batch.state import builder_digest, short_digest  # one WAD has no resume state

    # An RMB file counts by its content, not by its path.
    options = settings.options
    digest = builder_digest(repr((replace(options, rmb=None), settings.editor)))
    if task.excluded:
        return digest + " excluded"

    # Of a demo, only where it starts counts, and its name, which the report gives.
    if task.demos and task.demos.starts:
        digest += digest_of([ascii(task.demos.starts).encode()])
    if task.demos and task.demos.has_own_routes:
        digest += " routes"

    others = []
    rmb = rmb_path(task, options)
    if rmb:
        others += [rmb, *borrowed_wads(rmb)]
    if task.with_gwa:
        others += [gwa_source(task), gwa_target(task)]
    return digest + "".join(map(short_digest, others))
