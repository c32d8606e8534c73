"""A whole benchmark: every builder on every WAD."""

import itertools
import math
import platform
import tempfile
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import joblib

from nodeforge.arguments import require_count
from nodeforge.batch.plan import Inputs
from nodeforge.bench.commands import OURS, label_of, likely_mistakes, words_of
from nodeforge.bench.corpus import Sample, find_wads, read_sample
from nodeforge.bench.judge import judge
from nodeforge.bench.race import race
from nodeforge.bench.results import Benchmark, Builder, FileResults, Result
from nodeforge.bench.scratch import ScratchRunner
from nodeforge.core.threads import Progress
from nodeforge.errors import FileError, UsageError
from nodeforge.version import VERSION


def bench(
    inputs: Inputs,
    commands: Sequence[str],
    *,
    rounds: int,
    timeout: float,
    as_is: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
    on_file: Callable[[FileResults], None] | None = None,
) -> Benchmark:
    """Race nodeforge and these commands on each WAD of the inputs, and judge their output."""
    require_count("--rounds", rounds, least=1)
    if jobs is not None:
        require_count("--jobs", jobs, least=1)
    if not 0 < timeout < math.inf:  # written so that NaN is refused too
        raise UsageError("--timeout must be a number of seconds above zero.")

    builders = _builders(commands, jobs)
    paths, unread = find_wads(inputs)
    benchmark = Benchmark(
        version=VERSION,
        machine=_machine(),
        rounds=rounds,
        timeout=timeout,
        as_is=as_is,
        builders=builders,
        unread=unread,
    )

    turns = itertools.count(1)

    def on_turn() -> None:
        if progress:
            progress("runs", next(turns), len(paths) * rounds * len(builders))

    for path in paths:
        try:
            sample = read_sample(path, as_is)
        except FileError as error:
            unread[path] = str(error)
            continue

        # A WAD of textures or music has nothing to build.
        if not sample.map_names:
            continue

        results = _race_on(sample, benchmark, jobs, on_turn)
        benchmark.files.append(FileResults(path=path, lines=sample.lines, results=results))
        if on_file:
            on_file(benchmark.files[-1])

    if not benchmark.files and not unread:
        raise UsageError("there is no WAD with a map in it. nodeforge generate makes some.")
    return benchmark


def _builders(commands: Sequence[str], jobs: int | None) -> list[Builder]:
    """Return nodeforge and then the user's builders, each once and with a label of its own."""
    # Most builders compute no sight, so by default neither do we.
    ours = f"{OURS} --reject zero"
    if jobs:
        ours += f" --jobs {jobs}"

    distinct: dict[tuple[str, ...], str] = {}
    for command in [ours, *commands]:
        distinct.setdefault(tuple(words_of(command)), command)
        if "{in}" not in command:
            raise UsageError(f"a command needs {{in}}, where the WAD's path goes: {command}")
        for mistake in likely_mistakes(command):
            warnings.warn(mistake, stacklevel=3)

    # Two builds of one program may differ only in their paths.
    labels = [label_of(command) for command in distinct.values()]
    return [
        Builder(label=label if labels.count(label) == 1 else command, command=command)
        for label, command in zip(labels, distinct.values(), strict=True)
    ]


def _machine() -> dict[str, str | int]:
    return {
        "system": platform.system(),
        "processor": platform.machine(),
        "cores": joblib.cpu_count(),
        "python": platform.python_version(),
    }


def _race_on(
    sample: Sample, benchmark: Benchmark, jobs: int | None, on_turn: Callable[[], None]
) -> list[Result]:
    """Race the builders on one WAD. Their output is judged afterward, so as not to slow them."""
    builders = benchmark.builders
    try:
        with tempfile.TemporaryDirectory(prefix="nodeforge-", ignore_cleanup_errors=True) as home:
            source = Path(home, "source")
            with source.open("wb") as file:
                file.writelines(sample.chunks)

            runners = [ScratchRunner(builder.command, Path(home)) for builder in builders]
            race(runners, source, benchmark.rounds, benchmark.timeout, on_turn=on_turn)

            return [
                judge(runner, builder.label, sample.map_names, jobs)
                for runner, builder in zip(runners, builders, strict=True)
            ]
    except OSError as error:
        raise FileError(
            f"cannot work in the temporary folder: {error.strerror}. "
            "Free some space, or name another folder in TMPDIR.",
            "no-scratch",
            reason=error.strerror,
        ) from error
