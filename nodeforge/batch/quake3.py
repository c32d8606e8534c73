"""Compiling Quake 3 maps: one, several, or folders of them."""

import functools
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from nodeforge.arguments import require_choice, require_count, require_names, require_type
from nodeforge.batch.plan import AnyPath, Inputs, as_globs, as_paths
from nodeforge.batch.quake3_file import Quake3Settings, compile_file, compile_in_batch, give_up
from nodeforge.batch.quake3_plan import plan_maps, task_of_one
from nodeforge.batch.run import new_run, run_plan
from nodeforge.batch.task import Builder, Task, Work
from nodeforge.core.threads import Progress, threads_for
from nodeforge.errors import UsageError
from nodeforge.options import (
    LIGHT_LEVELS,
    QUAKE3_FORMATS,
    VIS_LEVELS,
    LightLevel,
    Quake3Format,
    VisLevel,
)
from nodeforge.quake3.formats.game import Game, game_folders
from nodeforge.quake3.light.settings import MOST_BOUNCES, MOST_SAMPLES, LightOptions
from nodeforge.quake3.pipeline.warm_up import compile_sample
from nodeforge.reports import BuildReport, FileReport, Quake3Report


def compile_quake3(
    source: AnyPath,
    output: AnyPath,
    *,
    game: Inputs | None = None,
    format: Quake3Format = "quake3",
    vis: VisLevel = "full",
    light: LightLevel = "full",
    bounces: int = 0,
    samples: int = 2,
    dirt: bool = False,
    deluxe: bool = False,
    allow_leak: bool = False,
    mesh: AnyPath | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Quake3Report:
    """Write a .bsp, with its .prt, .srf and any mesh. A map that fails leaves them as they were."""
    for name, value in (("source", source), ("output", output)):
        require_type(name, value, (str, os.PathLike), "a path")
    require_names(mesh=mesh)
    threads = threads_for(jobs, progress)

    lit = _light_options(light, LightOptions(bounces, samples, dirt, deluxe))
    settings = _settings(game, format, vis, allow_leak, lit)
    task = task_of_one(Path(source), output, mesh)
    return compile_file(settings, task, threads).report


def build_quake3(
    inputs: Inputs,
    output: AnyPath,
    *,
    game: Inputs | None = None,
    format: Quake3Format = "quake3",
    vis: VisLevel = "full",
    light: LightLevel = "full",
    bounces: int = 0,
    samples: int = 2,
    dirt: bool = False,
    deluxe: bool = False,
    allow_leak: bool = False,
    mesh: AnyPath | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    memory_limit: int | None = None,
    cluster: str | None = None,
    report: AnyPath | None = None,
    exclude: str | Iterable[str] = (),
    progress: Progress | None = None,
    on_file: Callable[[FileReport], None] | None = None,
) -> BuildReport:
    """Compile the named maps, and every .map in the named folders. Bad maps are not raised.

    With `on_file`, each map's report goes there as it is ready, and the result keeps only
    those that hold a failure.
    """
    require_type("output", output, (str, os.PathLike), "a path")
    require_names(output=output, mesh=mesh)
    run = new_run(threads_for(jobs, progress), timeout, memory_limit, cluster, report, on_file)

    lit = _light_options(light, LightOptions(bounces, samples, dirt, deluxe))
    settings = _settings(game, format, vis, allow_leak, lit)
    if cluster and settings.game:
        # A cluster's workers start in folders of their own.
        settings = settings._replace(game=[folder.absolute() for folder in settings.game])

    inputs = as_paths(inputs)
    exclude = as_globs(exclude)
    run = run.asked(
        inputs,
        output,
        game=settings.game,
        format=format,
        vis=vis,
        light=light,
        **(lit._asdict() if lit else {}),
        allow_leak=allow_leak,
        mesh=mesh,
        exclude=exclude,
    )

    plan = plan_maps(inputs, output, mesh, report, exclude)

    # Only the report and the resume state need hashes.
    settings = settings._replace(hashes=bool(report or plan.state_folders()))
    return run_plan(plan, _quake3_builder(settings), run)


def _light_options(light: LightLevel, options: LightOptions) -> LightOptions | None:
    """Check the arguments that decide a map's light. Return None if it is to have none."""
    require_choice("light", light, LIGHT_LEVELS)
    require_count("bounces", options.bounces)
    require_count("samples", options.samples, least=1)
    require_type("dirt", options.dirt, bool, "True or False")
    require_type("deluxe", options.deluxe, bool, "True or False")
    if options.bounces > MOST_BOUNCES:
        raise UsageError(f"bounces must be {MOST_BOUNCES} or fewer.")
    if options.samples > MOST_SAMPLES:
        raise UsageError(f"samples must be {MOST_SAMPLES} or fewer.")

    if light == "full":
        return options._replace(bounces=int(options.bounces), samples=int(options.samples))
    if options != LightOptions():
        raise UsageError(
            "bounces, samples, dirt and deluxe need light. Drop them, or light the map."
        )
    return None


def _settings(
    game: Inputs | None,
    format: Quake3Format,
    vis: VisLevel,
    allow_leak: bool,
    light: LightOptions | None,
) -> Quake3Settings:
    """Check the arguments that decide what a map compiles to."""
    require_choice("format", format, QUAKE3_FORMATS)
    require_choice("vis", vis, VIS_LEVELS)
    require_type("allow_leak", allow_leak, bool, "True or False")

    folders = None if game is None else game_folders(Path(), as_paths(game))
    return Quake3Settings(folders, vis, allow_leak, light, format=format)


def _quake3_builder(settings: Quake3Settings) -> Builder:
    work = Work(
        name=f"quake3 {settings.vis} {settings.light}",
        run=functools.partial(compile_in_batch, settings),
        give_up=give_up,
        warm_up=functools.partial(compile_sample, settings.vis, settings.light),
        timeout_remedy="Raise --timeout, or use --vis fast.",
    )

    @functools.cache
    def game_in(*folders: Path) -> Game:
        with Game(folders) as game:  # its stamps need no open pk3
            return game

    def still_has(task: Task, stamps: dict[str, str]) -> bool:
        game = game_in(*settings.folders_of(task))
        return all(game.stamp_of(name) == stamp for name, stamp in stamps.items())

    return Builder("quake3", work, functools.partial(_settings_digest, settings), still_has)


def _settings_digest(settings: Quake3Settings, task: Task) -> str:
    """Return a digest of the builder, the options, and the outputs beside the .bsp."""
    from nodeforge.batch.state import builder_digest, short_digest  # one map has no resume state

    folders = [os.path.realpath(folder) for folder in settings.folders_of(task)]
    digest = builder_digest(
        repr((settings.format, settings.vis, settings.allow_leak, settings.light, folders))
    )
    return digest + "".join(short_digest(Path(path)) for path in task.side_files)
